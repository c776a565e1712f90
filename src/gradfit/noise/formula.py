"""Normal noise whose size is a formula, with parameters of its own that are fitted along with the curve."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from gradfit.errors import InputError, Note
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, evaluate_all, walk
from gradfit.formula.parser import parse_expression
from gradfit.noise.base import Doubt, Totals, around
from gradfit.noise.squares import Squares

Columns = np.ndarray | Sequence[np.ndarray]  # of rows: the inputs, y, the weights' roots and any others
PREDICTION = "prediction"
_LARGEST_LOG = 709.0  # of a float64
_LEAST_SQUARE = 1e-200  # stands in for zero, where the slope by a square is 0/0


class Innovations(NamedTuple):
    """What is new in each row, in units of its standard deviation s: independent, if the noise is as stated.

    The Jacobians have a row for each free parameter of the noise, and then for each of the model's.
    """

    z: np.ndarray
    z_jacobian: np.ndarray
    log_s: np.ndarray
    log_s_jacobian: np.ndarray


class Doubts:
    """How far the errors of the parameters, the curve and a new point can be trusted.

    Only intervals and bands need them, and they cost more than the fit, so `find` gives them when they are wanted.
    """

    def __init__(self, find: Callable[[], Sequence[Doubt]]) -> None:
        self.find = find

    @classmethod
    def of(cls, *known: Doubt) -> "Doubts":
        return cls(partial(tuple, known))

    @cached_property
    def found(self) -> Sequence[Doubt]:
        return self.find()


_NO_DOUBTS = Doubts.of(Doubt(), Doubt(), Doubt())


@dataclass(frozen=True, eq=False)
class NoiseFormula(Squares):
    """Normal noise whose standard deviation is the formula `text`, times sigma if that is given.

    `places` are those of the formula's columns in the rows, of which the first `inputs` are the model's.
    `point` holds the free parameters as the solver does: the logarithms of the `factors`, and the squares of those
    in `squared`. Once fitted, `params` has their values and errors, the `doubts` say how far the errors that
    follow can be trusted, and `baseline` is -2 log-likelihood less the loss.
    """

    text: str = "1"
    places: Mapping[str, int] = field(default_factory=dict)
    inputs: int = 1
    fixed: Mapping[str, float] = field(default_factory=dict)
    factors: tuple[str, ...] = ()
    squared: tuple[str, ...] = ()
    point: tuple[float, ...] = ()
    params: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    doubts: Doubts = _NO_DOUBTS
    baseline: float = 0.0
    firsts: Any = (0,)  # the first row of each curve, where the rows are of several

    kind: ClassVar[str] = "formula"  # in a saved fit
    extra_names: ClassVar[tuple[str, ...]] = ()  # parameters that are not in the formula
    minimised = "-2 log-likelihood"
    row_loss, row_psi = "(z² + 2*log(σ/σ₀))", "((1 - z²)*∂σ/∂f - z)/σ"
    residual_name = "standardised"
    is_quadratic, has_own_likelihood = False, True

    @property
    def of_curve(self) -> Doubt:
        return self.doubts.found[1]

    @property
    def of_point(self) -> Doubt:
        return self.doubts.found[2]

    @cached_property
    def names(self) -> tuple[str, ...]:
        found = parse_expression(self.text).names
        return (*self.extra_names, *[n for n in found if n != PREDICTION and n not in self.places])

    @cached_property
    def free(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.fixed)

    @property
    def is_known(self) -> bool:
        return not self.free

    @property
    def size_text(self) -> str:
        factor = {"": "", "weights": "/sqrt(weight)"}.get(self.weighting, "*sigma")
        return f"{self.text}{factor}".removeprefix("1*")

    def about(self) -> str:
        return f"normal noise of SD {self.size_text}"

    def describe(self, totals: Totals) -> str:
        return f"{self.minimised} of {self.about()}"

    def legend_lines(self) -> list[str]:
        return [
            f"z = (y - f)/σ, where σ = {self.size_text}, and σ₀ is a constant that keeps J near 1.",
            "Any parameters of the noise descend along with θ; the steps below hold them at their fitted values.",
        ]

    def weight_text(self) -> str:
        return ""

    # The parameters

    def at(self, point: np.ndarray) -> Self:
        """With other values. Every sweep asks for this, so unlike `replace` it keeps what is cached."""
        moved = object.__new__(type(self))
        moved.__dict__.update(self.__dict__, point=tuple(point.tolist()))
        return moved

    def to_solver(self, name: str, value: float) -> float:
        if name in self.factors:
            return math.log(value) if value > 0 else -math.inf
        return (value * value if value > 0 else 0.0) if name in self.squared else value

    def to_user(self, name: str, coordinate: float) -> float:
        if name in self.factors:
            return math.exp(min(coordinate, _LARGEST_LOG))
        return math.sqrt(max(coordinate, 0.0)) if name in self.squared else coordinate

    def error(self, name: str, coordinate: float, error: float) -> float:
        """Of the user's value. A root has no slope at zero, so near there it is the reach of one error."""
        value = self.to_user(name, coordinate)
        if name in self.squared:
            return min(error / (2 * value), math.sqrt(error)) if value else math.sqrt(error)
        return error * value if name in self.factors else error

    def suited_to_rows(self, columns: Columns) -> Self:
        """With all that follows from the rows alone."""
        return self

    def first_values(self, standardised: np.ndarray) -> dict[str, float]:
        """A start for the `extra_names`, from residuals of a plain fit."""
        return {}

    def parameters(self, totals: Totals, dof: Any) -> dict[str, tuple[float, float]]:
        return dict(self.params)

    @property
    def counted(self) -> int:
        return len(self.free) - (0 if self.weighting == "sigma" else 1)

    # The likelihood

    def _size_and_slopes(self, predicted: np.ndarray, columns: Any, names: tuple[str, ...]) -> np.ndarray:
        """The formula's value, then its derivatives by those names, each a row."""
        values: dict[str, Any] = {PREDICTION: predicted, **self.fixed, **dict(zip(self.free, self.point))}
        values |= {name: math.sqrt(max(values[name], _LEAST_SQUARE)) for name in self.squared}
        values |= {name: self.to_user(name, values[name]) for name in self.factors}
        by_coordinate = {name: values[name] for name in self.factors} | {
            name: 0.5 / values[name] for name in self.squared
        }
        values |= {name: columns[place] for name, place in self.places.items()}
        roots, nodes = _with_derivatives(self.text, names)
        found = evaluate_all(nodes, lambda name: np.asarray(values[name], float))
        table = np.empty((len(roots), len(predicted)))
        for row, name, root in zip(table, ("", *names), roots):
            row[:] = found[root] * by_coordinate.get(name, 1.0)
        return table

    def sizes(self, predicted: np.ndarray, columns: Any) -> np.ndarray:
        return np.abs(self._size_and_slopes(predicted, columns, ())[0])

    def innovations(self, columns: Columns, curve: np.ndarray) -> Innovations:
        """`curve` holds the model's values and then its Jacobian."""
        table = self._size_and_slopes(curve[0], columns, (*self.free, PREDICTION))
        first, relative = len(self.point), table[1:] / table[0]
        log_s_jacobian = np.empty((first + len(curve) - 1, curve.shape[1]))
        log_s_jacobian[:first] = relative[:-1]
        np.multiply(relative[-1], curve[1:], out=log_s_jacobian[first:])
        s = np.abs(table[0]) / columns[self.inputs + 1]
        z = (columns[self.inputs] - curve[0]) / s
        z_jacobian = -z * log_s_jacobian
        z_jacobian[first:] -= curve[1:] * (1 / s)
        return Innovations(z, z_jacobian, np.log(s), log_s_jacobian)

    def terms(self, columns: Columns, new: Innovations) -> tuple[float, np.ndarray]:
        """-2 log-likelihood, and columns of [Jacobian | residual] that have its slope and its curvature."""
        count = len(new.z)
        matrix = np.empty((len(new.z_jacobian) + 1, 2 * count))
        matrix[:-1, :count], matrix[-1, :count] = -new.z_jacobian, new.z
        matrix[:-1, count:], matrix[-1, count:] = new.log_s_jacobian, -1.0
        return float((new.z * new.z + 2 * new.log_s).sum()) + count * math.log(2 * math.pi), matrix

    def squares(self, columns: Columns, new: Innovations) -> float:
        """Chi-square."""
        return float((new.z * new.z).sum())

    def residuals(self, columns: Columns, predicted: np.ndarray) -> np.ndarray:
        """One for each row. They are independent and standard normal, if the noise is as stated."""
        return self.innovations(columns, predicted[None]).z

    def restate(self, totals: Totals, columns: Columns) -> None:
        """Correct the sums of squares, which were taken as if rows were independent."""

    def chi2(self, totals: Totals) -> float:
        return totals.pearson

    def likelihood_constant(self, y: np.ndarray, weights: np.ndarray) -> float:
        return 0.0

    def deviance(self, totals: Totals) -> float:
        return totals.merit + self.baseline

    # What follows from the fit

    def doubt(self, dof: float) -> Doubt:
        """For one unknown size of noise, this is the textbook's."""
        return self.of_curve if dof > 0 else super().doubt(dof)

    def allowed_rise(self, reach: float, totals: Totals) -> float:
        """That of Student's t at the same level, as the likelihood of one unknown size of noise would have it."""
        from scipy.special import stdtr, stdtrit

        factor, freedom = self.doubts.found[0]
        t = float(stdtrit(freedom, stdtr(self.of_curve.freedom, -reach / self.of_curve.factor)))
        square = t * t if freedom == math.inf else freedom * math.log1p(t * t / freedom)
        return (factor * totals.error_scale) ** 2 * square

    def knows_new_noise(self, common_weight: float | None) -> bool:
        return common_weight is not None and all(place < self.inputs for place in self.places.values())

    def prediction_band(self, values: Any, errors: Any, scale: Any, level: float, quantile: float) -> Any:
        """The curve's error and a point's noise each take their own quantile."""
        if scale is None:
            raise InputError(
                "The noise depends on more than the model's inputs. Give a new point's as sigma."
            )
        own = self.of_point.quantile(level) / quantile if quantile < math.inf else 1.0
        return around(values, np.hypot(errors, own * scale), quantile)

    def draw(self, random: np.random.Generator, shape: tuple[int, int], residuals: Any) -> np.ndarray:
        return random.standard_normal(shape)

    def redrawn(
        self, random: np.random.Generator, columns: Columns, curve: np.ndarray, scale: float
    ) -> np.ndarray:
        """The rows' columns with a new y about the curve. Unlike `simulate`, this can read and change them all."""
        matrix, draws = np.array(columns), self.draw(random, (1, len(curve)), None)[0]
        matrix[self.inputs] = curve + scale * self.sizes(curve, columns) / matrix[self.inputs + 1] * draws
        return matrix

    def scatter_note(self, ratio: float, verdict: str) -> Note | None:
        text = f"Reduced chi-square is {ratio:.3g}, far from 1: the model misses, or the stated noise is {verdict}."
        return Note("chi2", f"{text} Give the noise a factor to fit.")

    def to_json(self) -> dict[str, Any]:
        kept = ("text", "places", "fixed", "params", "of_curve", "of_point", "baseline")
        return {"kind": self.kind} | {name: getattr(self, name) for name in kept}

    @classmethod
    def from_json(cls, document: Mapping[str, Any], weighting: str, inputs: int) -> Self:
        """Without rows, only the formula is evaluated, and that takes the user's own values."""
        params = {name: (float(value), float(error)) for name, (value, error) in document["params"].items()}
        noise = cls(
            weighting,
            text=document["text"],
            places={name: int(place) for name, place in document["places"].items()},
            inputs=inputs,
            fixed={name: params[name][0] for name in document["fixed"]},
            params=params,
            doubts=Doubts.of(
                Doubt(), *[Doubt(*map(float, document[key])) for key in ("of_curve", "of_point")]
            ),
            baseline=float(document["baseline"]),
        )
        if (
            set(noise.names) != set(params)
            or not min(*noise.of_curve, *noise.of_point) > 0
            or min(noise.places.values(), default=0) < 0
        ):
            raise ValueError("wrong noise")
        return replace(noise, point=tuple(params[name][0] for name in noise.free))


@lru_cache(maxsize=64)
def _with_derivatives(text: str, names: tuple[str, ...]) -> tuple[list[Node], list[Node]]:
    root = parse_expression(text).right
    roots = [root, *differentiate(root, names)]
    return roots, walk(*roots)
