"""Many fitted curves, and which of them have notes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.data.curves import Curves
from gradfit.engine.state import BUDGET_SPENT
from gradfit.errors import InputError, Note
from gradfit.inference.diagnosis import diagnose
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.quality import Score
from gradfit.inference.solution import Origin, Solution
from gradfit.models.constraints import Ranges
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.noise import Noise
from gradfit.solvers.batch import Batch, is_weak, suspicion
from gradfit.text import listing

_ALL_DIAGNOSED = (
    24  # among more curves, chance alone would earn some a note, so only clear doubts are followed up
)
_MOST_DIAGNOSED = 1_000
_CLEAR_SUSPICION, _CLEAR_Z = 2.0, 4.5
_SUMMARIES = {
    "misfit": "leave residuals with structure, or show little more than noise; plot them",
    "undetermined": "hardly determine some parameter; see their errors",
    "no_errors": "have as many rows as parameters, and so no errors",
    "at_bound": "ended on a bound; use their intervals",
    "equivalent": "are drawn as well by other values; see their notes",
    "start_replaced": "ended poorly from the start, so a start was searched for",
    "chi2": "have a reduced chi-square far from 1, so sigma or the model is wrong",
    "overdispersed": "scatter more than the noise of counts allows, so their errors are too small",
    "noise_misfit": "have residuals that do not vary in size as the stated noise does",
    "prior_conflict": "contradict a prior",
}
_ALLOWED = {
    "uneven_noise": "have uneven noise, which their errors allow for; see their notes",
    "correlated_noise": "have correlated noise, which their errors allow for; see their notes",
}
_CHANCE = 0.003  # the share of curves with white noise that get such a mark


class CurveSource:
    """Where a collection's curves are kept: with their rows, or in a saved file."""

    inputs: Sequence[str] = ()  # as the table names them
    noisy_inputs: Names = ()
    is_fitted_alone = False  # whether each curve has priors, a noise model or a descent of its own
    saved_score: Score | None = None
    saved_notes: list[Note] | None = None

    def solution_of(self, index: int) -> Solution | None:
        """One curve in full, if it has a fit."""
        raise NotImplementedError

    def slabs(self) -> Iterator[tuple[np.ndarray, Curves]]:
        """The rows, a part at a time, each with the places of its curves."""
        return iter(())

    def batches(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, Batch]]:
        """The problems of the curves marked, with their places, unless each must be solved alone."""
        return iter(())

    def sharing(self, names: Sequence[str]) -> "Collection":
        """The curves that have a fit, fitted again with those parameters in common too."""
        raise InputError("Saved fits hold no rows, which this test needs. Fit the data again, or use ratio.")


@dataclass(frozen=True)
class Collection:
    """All that `fit_many` found.

    `keys` are the labels of a table's curves, by column, and `axes` the coordinates of a labelled array's, by
    dimension. `ranges` are the bounds, with a named model's own.
    """

    model: Model
    parameters: Parameters
    ranges: Ranges
    noise: Noise
    shared: Names
    shape: tuple[int, ...]
    keys: dict[str, np.ndarray] | None
    axes: dict[str, np.ndarray]
    origin: Origin
    date_origins: dict[str, np.ndarray]
    outcomes: Outcomes
    source: CurveSource

    def __len__(self) -> int:
        return math.prod(self.shape)

    @property
    def own(self) -> list[str]:
        """The parameters that are fitted to each curve."""
        common = {*self.shared, *self.parameters.fixed}
        return [name for name in self.model.parameters if name not in common]

    @property
    def positions(self) -> dict[str, np.ndarray]:
        """Each curve's index along each axis."""
        names = [f"axis{k}" for k in range(len(self.shape))] if len(self.shape) > 1 else ["curve"]
        return dict(zip(names, np.indices(self.shape or (1,)).reshape(len(names), -1)))

    @property
    def key_columns(self) -> dict[str, np.ndarray]:
        """What names each curve: its labels in a table, its coordinates, or else its position."""
        if self.keys:
            return {name: column.copy() for name, column in self.keys.items()}
        positions = self.positions
        return {name: own[at] for (name, own), at in zip(self.axes.items(), positions.values())} or positions

    def clock_lines(self) -> Iterator[str]:
        for name, clock in self.origin.clocks.items():
            own = f"{clock.unit} since each curve's own first date ({name}_origin)"
            yield f"{name} is in {own if name in self.date_origins else clock}"

    def examined(self) -> tuple[np.ndarray, int]:
        """The curves whose notes are worked out, and how many are in doubt."""
        doubts = np.flatnonzero((self.outcomes.estimates.status < BUDGET_SPENT) & self._are_in_doubt())
        spread = np.linspace(0, len(doubts) - 1, min(len(doubts), _MOST_DIAGNOSED)).astype(int)
        return doubts[spread], len(doubts)

    def diagnose(self, keys: Callable[[], list[Any]]) -> list[Note]:
        if self.source.saved_notes is not None:
            return self.source.saved_notes
        status, joint = self.outcomes.estimates.status, self.outcomes.joint
        overall = [note for note in diagnose(joint) if note not in joint.origin.notes] if joint else []
        examined, in_doubt = self.examined()
        noted: dict[str, list[int]] = {
            code: [] for code in _SUMMARIES if code not in [note.code for note in overall]
        }
        for index in examined:
            solution = self.source.solution_of(index)
            for code in {note.code for note in diagnose(solution)} & noted.keys() if solution else ():
                noted[code].append(index)
        some = "" if len(examined) == in_doubt else f" examined (of {in_doubt:,} that look unusual)"
        total = len(examined) if some else len(status)
        lines = [
            (
                "curves_failed",
                np.flatnonzero(status >= BUDGET_SPENT),
                f"{len(status):,} curves could not be fitted; see their status",
            )
        ]
        lines += [
            (code, np.array(curves), f"{total:,} curves{some} {_SUMMARIES[code]}")
            for code, curves in noted.items()
        ]
        estimates = self.outcomes.estimates
        by_chance = (
            _CHANCE * len(status) + 4 * (_CHANCE * len(status)) ** 0.5 if len(status) > _ALL_DIAGNOSED else 0
        )
        for (code, text), marked in zip(_ALLOWED.items(), (estimates.is_uneven, estimates.is_correlated)):
            if marked.sum() > by_chance and not joint:
                lines.append((code, np.flatnonzero(marked), f"{len(status):,} curves {text}"))
        labels = keys() if any(len(curves) for _, curves, _ in lines) else []
        notes = [
            Note(code, f"{len(curves):,} of {text}: {listing([str(labels[index]) for index in curves], 6)}.")
            for code, curves, text in lines
            if len(curves)
        ]
        return [*self.origin.notes, *overall, *notes]

    @np.errstate(all="ignore")
    def _are_in_doubt(self) -> Any:
        """From the sums alone, which curves may have a note."""
        estimates, values = self.outcomes.estimates, dict(zip(self.model.parameters, self.outcomes.values))
        if len(estimates.status) <= _ALL_DIAGNOSED:
            return True
        doubts = [
            is_weak(estimates),
            suspicion(estimates) > _CLEAR_SUSPICION,
            estimates.start_replaced,
            estimates.is_ambiguous,
            estimates.rows <= estimates.rank,
        ]
        doubts += [np.isin(values[name], ends) for name, ends in self.ranges.items()]
        doubts += [(self.outcomes.errors > np.abs(self.outcomes.values)).sum(axis=0) > 1]
        if self.noise.is_known:
            dof = estimates.rows - estimates.rank
            doubts.append(np.abs(np.cbrt(estimates.pearson / dof) - 1) > _CLEAR_Z * np.sqrt(2 / (9 * dof)))
        return np.any(doubts, axis=0)
