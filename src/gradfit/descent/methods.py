"""The descent methods and their settings."""

import math
import numbers
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar

from gradfit.errors import InputError


@dataclass(frozen=True)
class Descent:
    """A descent method and its settings.

    With a `learning_rate` the rule runs as in the textbook; without one it tunes itself.
    `batch_size=None` takes all rows for each step. The rate in epoch k, from 0, is
    `learning_rate/(1 + decay*k)`. `ridge` times the sum of the squared parameters is added to the
    mean loss, a bare added constant aside.
    """

    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    shuffle: bool = True
    seed: int = 0
    decay: float = 0.0
    ridge: float = 0.0

    rule: ClassVar[str] = "plain"
    update: ClassVar[str] = "θ ← θ - rate*g"
    looks_ahead: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value, (kind, low, high, words) = getattr(self, field.name), _RANGES[field.name]
            is_left_out = value is None and field.name in _OPTIONAL
            if not is_left_out and not (isinstance(value, kind) and low <= value < high):
                raise InputError(f"{field.name} must be {words}, not {value!r}.")
        if self.decay and self.learning_rate is None:
            raise InputError("decay needs a learning_rate. Without one, the method decays its own step.")

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def memory(self) -> tuple[float, float, float]:
        """How much of the past gradient and of its square the rule keeps, and the guard on its divisor."""
        return 0.0, 0.0, 0.0

    @property
    def lookahead(self) -> float:
        """The share of the last step by which the gradient is taken ahead."""
        return self.memory[0] if self.looks_ahead else 0.0

    @property
    def description(self) -> str:
        rate = f"learning rate {self.learning_rate:g}" if self.learning_rate else "self-tuned"
        return f"{self.name} ({rate})"

    def batch_of(self, rows: int) -> int:
        return min(self.batch_size or rows, rows)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}


@dataclass(frozen=True)
class GD(Descent):
    """Gradient descent on all rows."""


@dataclass(frozen=True)
class SGD(Descent):
    """Stochastic gradient descent, one row a step unless `batch_size` says otherwise."""

    batch_size: int | None = 1


@dataclass(frozen=True)
class Momentum(Descent):
    """Polyak's heavy ball."""

    momentum: float = 0.9
    rule = "momentum"
    update = "m ← momentum*m + rate*g;  θ ← θ - m"

    @property
    def memory(self) -> tuple[float, float, float]:
        return self.momentum, 0.0, 0.0


@dataclass(frozen=True)
class Nesterov(Momentum):
    """Momentum, with the gradient taken where the velocity is about to lead."""

    update = "m ← momentum*m + rate*g(θ - momentum*m);  θ ← θ - m"
    looks_ahead = True


@dataclass(frozen=True)
class Adagrad(Descent):
    """The method in which each parameter's step shrinks with the sum of its squared gradients."""

    epsilon: float = 1e-8
    rule = "adagrad"
    update = "v ← v + g²;  θ ← θ - rate*g/(√v + ε)"

    @property
    def memory(self) -> tuple[float, float, float]:
        return 0.0, 0.0, self.epsilon


@dataclass(frozen=True)
class RMSprop(Descent):
    """The method in which each parameter's step shrinks with a moving mean of its squared gradients."""

    rho: float = 0.9
    epsilon: float = 1e-8
    rule = "rmsprop"
    update = "v ← ρ*v + (1 - ρ)*g²;  θ ← θ - rate*g/(√v + ε)"

    @property
    def memory(self) -> tuple[float, float, float]:
        return 0.0, self.rho, self.epsilon


@dataclass(frozen=True)
class Adam(Descent):
    """The method with moving means of the gradient and of its square, corrected for their start at zero."""

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    rule = "adam"
    update = (
        "m ← β₁*m + (1 - β₁)*g;  v ← β₂*v + (1 - β₂)*g²;  θ ← θ - rate*(m/(1 - β₁ᵗ))/(√(v/(1 - β₂ᵗ)) + ε)"
    )

    @property
    def memory(self) -> tuple[float, float, float]:
        return self.beta1, self.beta2, self.epsilon


METHODS = {
    method.__name__.lower(): method for method in (GD, SGD, Momentum, Nesterov, Adagrad, RMSprop, Adam)
}

_OPTIONAL = ("learning_rate", "epochs", "batch_size")
_RANGES: dict[str, tuple[Any, float, float, str]] = {
    **dict.fromkeys(("learning_rate", "epsilon"), (numbers.Real, 5e-324, math.inf, "a positive number")),
    **dict.fromkeys(("epochs", "batch_size"), (numbers.Integral, 1, 2**62, "a whole number from 1")),
    **dict.fromkeys(("decay", "ridge"), (numbers.Real, 0, math.inf, "zero or a positive number")),
    **dict.fromkeys(("momentum", "rho", "beta1", "beta2"), (numbers.Real, 0, 1, "at least 0 and below 1")),
    "seed": (numbers.Integral, 0, 2**62, "a whole number from 0"),
    "shuffle": (numbers.Integral, 0, 2, "True or False"),
}


def method_from_json(document: dict[str, Any]) -> Descent:
    settings = dict(document)
    return METHODS[settings.pop("name").lower()](**settings)


def method_label(method: Descent | None) -> str:
    if method is None:
        return "auto"
    return method.name.lower() + (f" {method.learning_rate:g}" if method.learning_rate else "")


def as_method(method: Any) -> Descent | None:
    """None stands for the default solver."""
    if isinstance(method, str):
        if method.lower() in ("auto", "lm"):
            return None
        method = METHODS.get(method.lower(), method)
    if isinstance(method, type) and issubclass(method, Descent):
        return method()
    if isinstance(method, Descent):
        return method
    raise InputError(f"Unknown method {method!r}. Use one of: auto, {', '.join(METHODS)}.")
