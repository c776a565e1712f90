"""`Fit`, the result of a fit."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradfit.data.clock import Clock
from gradfit.descent.methods import Descent
from gradfit.engine.estimate import Step
from gradfit.errors import InputError, Note
from gradfit.files import PathLike
from gradfit.inference import profile, quality
from gradfit.inference.diagnosis import diagnose
from gradfit.inference.parts import outputs_of, parts_of, with_states
from gradfit.inference.quantity import derive
from gradfit.inference.solution import Candidate, Solution
from gradfit.results import text
from gradfit.results.bootstrap import Bootstrap
from gradfit.results.equation import equation
from gradfit.results.part import Part, Parts
from gradfit.results.tables import Results, as_frame, as_texts, check_table_output
from gradfit.results.trial import LossMap, Trial, loss_map
from gradfit.results.unknowns import Unknowns
from gradfit.tables.arrays import FLOAT
from gradfit.text import for_terminal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHORT = 4_096


class Fit:
    """A fitted model. It cannot be changed: each dict, list and array that it gives is a fresh one."""

    _solution: Solution

    def __init__(self, solution: Solution) -> None:
        self.__dict__["_solution"] = solution

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Fit cannot be changed. Fit again for another result.")

    def __getstate__(self) -> dict[str, Any]:
        """The parts hold graphs, which are quicker made again than sent."""
        return {name: value for name, value in vars(self).items() if name not in ("_outputs", "_parts")}

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    @property
    def params(self) -> dict[str, float]:
        """The values by name, in order of first appearance."""
        return self._solution.params()

    @property
    def errors(self) -> dict[str, float]:
        """Standard errors: zero for a fixed parameter, infinite for one that the data cannot determine."""
        return self._solution.errors()

    @property
    def covariance(self) -> np.ndarray:
        errors = np.array(list(self.errors.values()))
        with np.errstate(all="ignore"):
            matrix = self._solution.correlation * errors * errors[:, None]
            np.fill_diagonal(matrix, errors**2)
        matrix[errors == 0] = matrix[:, errors == 0] = 0.0
        return matrix

    @property
    def correlation(self) -> np.ndarray:
        return self._solution.correlation.copy()

    @property
    def derived(self) -> dict[str, tuple[float, float]]:
        """A named model's own quantities and the definitions that use no column, each as (value, error)."""
        return {name: self.derive(name) for name in self._solution.model.derived}

    @property
    def noise_params(self) -> dict[str, tuple[float, float]]:
        """The noise's own parameters, such as `rho`, each as (value, error)."""
        return self._solution.noise_params()

    @property
    def residuals(self) -> np.ndarray:
        """y - prediction, for each row that was used. Several outputs follow one another."""
        return np.concatenate([part.residuals for part in self._outputs.values()])

    @cached_property
    def _outputs(self) -> dict[str, Part]:
        return {name: Part(name, curves) for name, curves in outputs_of(self._solution).items()}

    def _each(self, answer: Callable[[Part], Any]) -> Any:
        """For the one output, or a dict by name for several."""
        answers = {name: answer(part) for name, part in self._outputs.items()}
        return answers if len(answers) > 1 else answers.popitem()[1]

    @property
    def outputs(self) -> list[str]:
        """The names of what was fitted to data."""
        return list(self._outputs)

    @property
    def hidden_states(self) -> list[str]:
        """The names of the states of differential equations that were not measured."""
        return [name for name in with_states(self._solution) if name not in self._outputs]

    @property
    def parts(self) -> dict[str, Part]:
        """Each output, definition and component, by name."""
        return Parts(self._parts)

    @cached_property
    def _parts(self) -> dict[str, Part]:
        return {name: Part(name, curves) for name, curves in parts_of(self._solution).items()}

    @property
    def rss(self) -> float:
        return self._solution.estimate.rss

    @property
    def mse(self) -> float:
        return self.rss / self._solution.estimate.rows

    @property
    def r2(self) -> float:
        return quality.r2(self._solution)

    @property
    def dof(self) -> int:
        return self._solution.dof

    @property
    def residual_sd(self) -> float:
        return quality.residual_sd(self._solution)

    @property
    def reduced_chi2(self) -> float:
        return quality.reduced_chi2(self._solution)

    @property
    def chi2_p_value(self) -> float:
        """The chance of a χ² as large or larger, where `sigma` is stated. Otherwise NaN."""
        return quality.Score.of(self._solution).chi2_p_value

    @property
    def aicc(self) -> float:
        return quality.Score.of(self._solution).aicc

    @property
    def bic(self) -> float:
        return quality.Score.of(self._solution).bic

    @property
    def status(self) -> str:
        return self._solution.estimate.status_name

    @property
    def converged(self) -> bool:
        """True only where the end point was checked to be a minimum."""
        return self._solution.estimate.converged

    @property
    def least_loss(self) -> float:
        """The mean loss at the minimum, which a descent method may have stopped short of."""
        solution = self._solution
        return quality.excess_loss(solution)[1] if solution.method else self.at({}).loss

    @cached_property
    def _notes(self) -> tuple[Note, ...]:
        return diagnose(self._solution)

    @property
    def notes(self) -> list[Note]:
        return list(self._notes)

    @property
    def history(self) -> list[Step]:
        """The start, then each step or epoch; a long run is thinned."""
        return [self._solution.step(entry) for entry in self._solution.estimate.history]

    @cached_property
    def equation(self) -> str:
        """A formula with enough digits to reproduce the curve."""
        return equation(self._solution)

    @property
    def ranking(self) -> list[Candidate]:
        """The candidates that `poly` or `auto` compared, the chosen one first."""
        return list(self._solution.ranking.candidates)

    @property
    def inputs(self) -> list[str]:
        """The columns that the model reads, as the table names them."""
        return list(self._ranges)

    @property
    def variables(self) -> list[str]:
        """The formula's names for the `inputs`."""
        return [symbol for symbol, _ in self._ranges.values()]

    @property
    def target(self) -> str:
        return self._solution.target

    @property
    def fixed(self) -> list[str]:
        return list(self._solution.parameters.fixed)

    @property
    def method(self) -> Descent | None:
        """None stands for the default solver."""
        return self._solution.method

    @property
    def rows(self) -> dict[str, int]:
        """How many were read, used, excluded and missing."""
        return self._solution.counts._asdict()

    @property
    def clocks(self) -> dict[str, Clock]:
        """The origin and unit of each column of dates or durations."""
        return dict(self._solution.origin.clocks)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The least and the greatest value of each input, over the rows used."""
        return {name: ends for name, (_, ends) in self._ranges.items()}

    @cached_property
    def _ranges(self) -> dict[str, tuple[str, tuple[float, float]]]:
        """Each input's symbol and range, over all outputs."""
        found: dict[str, tuple[str, tuple[float, float]]] = {}
        for curve, *_ in outputs_of(self._solution).values():
            for name, symbol, ends in zip(curve.columns, curve.model.columns, curve.extent.tolist()):
                ends += found[name][1] if name in found else ()
                found[name] = symbol, (min(ends), max(ends))
        return found

    @property
    def knows_new_noise(self) -> bool:
        """Whether a prediction band can do without `sigma`."""
        return all(part.knows_new_noise for part in self._outputs.values())

    def extrapolates(self, x: Any) -> Any:
        """Whether any input lies outside its range, at each point."""
        return self._each(lambda part: part.extrapolates(x))

    def at(self, values: dict[str, float]) -> Trial:
        """The curve and the loss with other values for some parameters, and no new fit."""
        return Trial(self._solution, values)

    def loss_map(self) -> LossMap:
        """The loss around the descent, with its path."""
        return loss_map(self._solution)

    def explain(self) -> str:
        """The loss, its gradient, the update rule and the first steps."""
        from gradfit.results.explain import explain

        return for_terminal(explain(self._solution))

    def predict(self, x: Any) -> Any:
        """The left side as written, at values or at a dict or frame of columns. Several outputs give a dict."""
        is_short = type(x) is np.ndarray and x.dtype is FLOAT and x.ndim == 1 and len(x) < _SHORT
        if is_short and not x.strides[0] % 8 and (curve := self._solution.quick_curve):
            return curve(x)
        return self._each(lambda part: part.predict(x))

    def band(
        self, x: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None
    ) -> tuple[Any, Any]:
        """(low, high) for the curve, or with kind="prediction" for a new point whose noise is `sigma`."""
        return self._each(
            lambda part: part.band(x, kind, level, sigma.get(part.name) if isinstance(sigma, dict) else sigma)
        )

    def interval(self, name_or_expression: str, level: float = 0.95) -> tuple[float, float]:
        """(low, high) by profile. An open end is infinite, or the parameter's bound."""
        return profile.interval(self._solution, name_or_expression, level)

    def bootstrap(self, n: int = 1000, seed: Any = 0) -> Bootstrap:
        """Fit again to `n` sets of data, simulated about the curve with the fit's own kind of noise."""
        return Bootstrap(self._solution, n, seed)

    def derive(self, expression: str) -> tuple[float, float]:
        """(value, error) of a formula in the parameters."""
        return derive(self._solution, expression)

    def invert(
        self, y: Any, kind: str = "confidence", level: float = 0.95, sigma: Any = None
    ) -> tuple[Any, Any, Any]:
        """(x, low, high) at which the curve is y. Use kind="prediction" if y is one noisy measurement."""
        return self._only_output.invert(y, kind, level, sigma)

    def unknowns(
        self,
        data: Any,
        y: Any = None,
        *,
        by: Any = None,
        dilution: Any = None,
        level: float = 0.95,
        sigma: Any = None,
    ) -> Unknowns:
        """Read samples off this curve as a standard curve.

        data: a file's name, a table, or the readings themselves.
        y: the column of readings, or several of replicates; by default as in the fit.
        by: the column that names the samples, whose rows are replicates; by default `sample`, if there is one.
        dilution: a column or a number that multiplies each result; by default `dilution`, if there is one.
        """
        return self._only_output.unknowns(data, y, by=by, dilution=dilution, level=level, sigma=sigma)

    @property
    def _only_output(self) -> Part:
        first, *others = self._outputs.values()
        if others:
            raise InputError(
                f"The model has several outputs, so invert one, as in fit.parts[{first.name!r}].invert."
            )
        return first

    def plot(self, path: PathLike | None = None, *, ax: "Axes | None" = None, **options: Any) -> "Figure":
        """The data, the curve with its band, and the residuals; and any states that were not measured.

        With `path`, the figure is also written. `options` are xlabel, ylabel, title, size, dpi, replicates,
        band, level, log_x, log_y and components.
        """
        from gradfit.pictures.outputs import plot_outputs

        shown = outputs_of if ax is not None or options.get("components") is False else with_states
        return plot_outputs(shown(self._solution), path, ax=ax, **options)

    def contour(
        self,
        first: str,
        second: str,
        path: PathLike | None = None,
        *,
        ax: "Axes | None" = None,
        levels: float | Sequence[float] = (0.68, 0.95),
        **options: Any,
    ) -> "Figure":
        """The joint confidence regions of two parameters, by profile. With `path`, the figure is also written.

        `options` are xlabel, ylabel, title, size and dpi.
        """
        from gradfit.pictures.region import plot_regions

        return plot_regions(self._solution, (first, second), path, ax, levels, **options)

    def animate(self, path: PathLike | None = None, **options: Any) -> Any:
        """The descent as a GIF or an MP4. What it returns plays in a notebook."""
        return animate_descents([self], path, **options)

    def report(self, path: PathLike) -> None:
        """One HTML file that works offline."""
        from gradfit.results.page import write_report

        write_report(self._solution, self.equation, self._notes, path)

    def _results(self, derive: str | Sequence[str], level: float, only: str | Sequence[str] = ()) -> Results:
        solution, params, errors = self._solution, self.params, self.errors
        names = list(dict.fromkeys([*(as_texts(only) or [*params, *self.derived]), *as_texts(derive)]))
        pairs = {
            name: (params[name], errors[name]) if name in params else self.derive(name) for name in names
        }
        find = profile.interval if solution.problem else profile.interval_by_error
        numbers = np.array([[*pairs[name], *find(solution, name, level)] for name in names]).T
        return Results(
            names, numbers[..., None], level, {}, np.array([self.status]), solution.problem is None
        )

    def to_frame(
        self, library: str | None = None, *, derive: str | Sequence[str] = (), level: float = 0.95
    ) -> Any:
        """A row for each parameter, derived quantity and formula of `derive`: name, value, error, low and high."""
        return as_frame(self._results(derive, level).long(), library)

    def write(
        self,
        path: PathLike,
        *,
        derive: str | Sequence[str] = (),
        only: str | Sequence[str] = (),
        level: float = 0.95,
    ) -> None:
        """The same table as .csv or .xlsx; or as .md or .tex, rounded by the errors. `only` chooses its rows."""
        check_table_output(path, self._solution.origin.paths)
        self._results(derive, level, only).write(path, self._solution.origin.paths)

    def save(self, path: PathLike) -> None:
        """Versioned JSON, without the rows. `gradfit.load` reads it."""
        from gradfit.results import saved

        saved.write(
            saved.document_of(self._solution, self.equation, self._notes), path, self._solution.origin.paths
        )

    def __str__(self) -> str:
        return text.report(self._solution, self.equation, self._notes)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from gradfit.results.page import summary_html

        return summary_html(self._solution, self.equation, self._notes)


def plot_descents(fits: Sequence[Fit], path: PathLike | None = None, **options: Any) -> "Figure":
    """Runs of several methods on one problem, side by side."""
    from gradfit.pictures import animation

    return animation.plot_descents([fit._solution for fit in fits], path, **options)


def animate_descents(fits: Sequence[Fit], path: PathLike | None = None, **options: Any) -> Any:
    from gradfit.pictures import animation

    return animation.animate_fits([fit._solution for fit in fits], path, **options)


def fit_of(solution: Solution) -> Fit:
    """One from a file comes with its notes, since they need the rows, and mostly with its equation."""
    from gradfit.results.saved import SavedSolution

    fit = Fit(solution)
    if isinstance(solution, SavedSolution):
        fit.__dict__.update(
            {"equation": solution.equation} if solution.equation else {}, _notes=solution.notes
        )
    return fit
