"""The options of a fit, checked once, whichever interface they came through."""

from collections.abc import Callable
from typing import Any

from gradfit.data.binding import Binding, Names
from gradfit.data.noisy_inputs import by_name
from gradfit.data.rows import Source
from gradfit.data.selection import Selection
from gradfit.descent.methods import as_method
from gradfit.engine.estimate import Step
from gradfit.errors import InputError
from gradfit.models.constraints import Constraints
from gradfit.models.kinds import kind_of
from gradfit.models.model import Model
from gradfit.models.orthogonal import orthogonal
from gradfit.noise import LOSSES
from gradfit.solvers.problem import Problem, Watcher
from gradfit.tables.table import Table

Callback = Callable[[Step], Any] | None


class Request:
    """What a user asks of a fit, apart from the model and the table. `uncertainty` is sigma or the weights."""

    noisy_inputs: tuple[int, ...] = ()  # their places among the columns of the model, once that is bound

    def __init__(
        self,
        constraints: Constraints,
        sigma: Any = None,
        weights: Any = None,
        where: Any = None,
        loss: Any = "squares",
        method: Any = "auto",
        callback: Callback = None,
        noise: Any = "white",
        sigma_x: Any = None,
    ) -> None:
        kind = LOSSES.get(loss.lower()) if isinstance(loss, str) else None
        if kind is None:
            raise InputError(f"Unknown loss {loss!r}. Use one of: {', '.join(LOSSES)}.")
        if sigma is not None and weights is not None:
            raise InputError("Give sigma or weights, not both: sigma if the noise is known, else weights.")
        if sigma is not None and kind.power:
            raise InputError(
                f"The {loss} loss sets each row's noise itself. Leave sigma out, or give weights."
            )
        if callback is not None and not callable(callback):
            raise InputError("callback must be a function that takes an entry of the history.")
        if not isinstance(noise, str) or noise not in ("auto", "white"):
            raise InputError(f"Unknown noise {noise!r:.60}. Use auto or white.")
        weighting = "sigma" if sigma is not None else "weights" if weights is not None else ""
        self.noise = kind(weighting, is_tested=noise == "auto")
        self.sigma_x = by_name(sigma_x)
        if self.sigma_x and sigma is None:
            raise InputError(
                "sigma_x needs sigma, the noise in y, beside it; if only their ratio is known, add noise='scaled'."
            )
        if self.sigma_x and as_method(method):
            raise InputError("sigma_x is fitted by the default method, so leave the method out.")
        self.uncertainty, self.where = weights if sigma is None else sigma, where
        self.constraints, self.method, self.callback = constraints, as_method(method), callback

    def but(self, **changes: Any) -> "Request":
        other = object.__new__(Request)
        other.__dict__.update(self.__dict__, **changes)
        return other

    def bind(
        self, given: Any, table: Table, x: Names, y: Names, by: Names = ()
    ) -> tuple[Table, Model, Selection]:
        """The model that was given, with its names placed in the table, and how to read its rows."""
        table, model, binding = kind_of(given).bind(
            given, table, x, y, self.constraints, (self.uncertainty, *self.sigma_x.values(), *by)
        )
        selection = self.selection(model, binding, table.names)
        self.noisy_inputs = tuple(selection.sigma_x)
        return table, model, selection

    def selection(self, model: Model, binding: Binding, names: Names) -> Selection:
        return Selection(
            binding, names, self.noise, self.uncertainty, self.where, model.rows_independent, self.sigma_x
        )

    def problem(self, model: Model, source: Source, as_written: bool = False) -> Problem:
        evaluator = model.evaluator(self.constraints.fixed_among(model.parameters), as_written)
        if self.noisy_inputs:
            evaluator = orthogonal(evaluator, self.noisy_inputs)
        return Problem(evaluator, source, self.noise, self.constraints)

    def watcher(self, problem: Problem) -> Watcher | None:
        def watch(entry: Any) -> Any:
            assert self.callback
            return self.callback(
                Step(int(entry[0]), float(entry[1]), problem.parameters.named(problem.point(entry[2:])))
            )

        return self.callback and watch
