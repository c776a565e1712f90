"""Many fitted curves, and which of them have notes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.engine.state import BUDGET_SPENT
from gradfit.errors import Note
from gradfit.inference.diagnosis import diagnose
from gradfit.inference.outcomes import Outcomes
from gradfit.inference.solution import Origin, Solution
from gradfit.models.constraints import Constraints
from gradfit.models.model import Model
from gradfit.noise import Noise
from gradfit.solvers.batch import is_weak, suspicion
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
    "at_bound": "ended on a bound; use their profile intervals",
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


@dataclass(frozen=True)
class Collection:
    """All that `fit_many` found. `keys` are the curves' labels by column, and `solution_of` gives one in full."""

    model: Model
    constraints: Constraints
    noise: Noise
    shared: Names
    shape: tuple[int, ...]
    keys: dict[str, np.ndarray] | None
    origin: Origin
    date_origins: dict[str, np.ndarray]
    outcomes: Outcomes
    solution_of: Callable[[int], Solution | None]

    def clock_lines(self) -> Iterator[str]:
        for name, clock in self.origin.clocks.items():
            own = f"{clock.unit} since each curve's own first date ({name}_origin)"
            yield f"{name} is in {own if name in self.date_origins else clock}"

    def diagnose(self, keys: Callable[[], list[Any]]) -> list[Note]:
        status, joint = self.outcomes.heads.status, self.outcomes.joint
        overall = [note for note in diagnose(joint) if note not in joint.origin.notes] if joint else []
        doubts = np.flatnonzero((status < BUDGET_SPENT) & self._are_in_doubt())
        examined = doubts[np.linspace(0, len(doubts) - 1, min(len(doubts), _MOST_DIAGNOSED)).astype(int)]
        noted: dict[str, list[int]] = {
            code: [] for code in _SUMMARIES if code not in [note.code for note in overall]
        }
        for index in examined:
            solution = self.solution_of(index)
            for code in {note.code for note in diagnose(solution)} & noted.keys() if solution else ():
                noted[code].append(index)
        some = "" if len(examined) == len(doubts) else f" examined (of {len(doubts):,} in doubt)"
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
        heads = self.outcomes.heads
        by_chance = (
            _CHANCE * len(status) + 4 * (_CHANCE * len(status)) ** 0.5 if len(status) > _ALL_DIAGNOSED else 0
        )
        for (code, text), marked in zip(_ALLOWED.items(), (heads.is_uneven, heads.is_correlated)):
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
        heads, values = self.outcomes.heads, dict(zip(self.model.parameters, self.outcomes.values))
        if len(heads.status) <= _ALL_DIAGNOSED:
            return True
        doubts = [
            is_weak(heads),
            suspicion(heads) > _CLEAR_SUSPICION,
            heads.start_replaced,
            heads.is_ambiguous,
            heads.rows <= heads.rank,
        ]
        doubts += [
            np.isin(values[name], ends)
            for name, ends in self.constraints.with_ranges(self.model.entry.ranges).items()
        ]
        doubts += [(self.outcomes.errors > np.abs(self.outcomes.values)).sum(axis=0) > 1]
        if self.noise.is_known:
            dof = heads.rows - heads.rank
            doubts.append(np.abs(np.cbrt(heads.pearson / dof) - 1) > _CLEAR_Z * np.sqrt(2 / (9 * dof)))
        return np.any(doubts, axis=0)
