"""The search for many curves. Each tries the solutions of others first, and is searched itself if in doubt."""

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import DIVERGED
from gradfit.search.approach import approach, feasible
from gradfit.search.finder import Finder
from gradfit.search.forms import standardise
from gradfit.search.frequencies import may_be_aliased
from gradfit.search.plausibility import are_other_values, cancelling_peaks, implausibility, may_have_twins
from gradfit.solvers.batch import Batch, is_weak, suspicion
from gradfit.solvers.bulk import screen
from gradfit.solvers.problem import Problem

FEW = 24  # curves that are simply searched one by one
_PILOTS, _FIRST_PILOTS = 256, 6
_LIBRARY = 20
_CHOICES = (12, 48, 48, 48, 48)  # solutions of others that a suspect tries, in each round
# Searches in a row that lower no loss, after which borrowing is trusted for the other curves of that kind.
_PROOF_FOR_WEAK, _PROOF_FOR_SUSPECT, _PROOF_FOR_SOUND = 150, 12, 4
# After this many searches a gain counts only if it is significant, or an image's empty pixels would take hours.
_EXACTING_SEARCHES = 1_000


class Borrower:
    """A batch's search in progress: the `best` estimate of each curve so far, and which were `searched`."""

    def __init__(self, batch: Batch, patience: int) -> None:
        self.batch, self.parameters, self.patience = batch, batch.parameters, patience
        self.best, self.searched = batch.unsolved(), np.zeros(len(batch), bool)
        self.twins: list[np.ndarray] = []  # the other values of searched curves that have any
        self.random = np.random.default_rng(0)

    def find(self) -> Estimate:
        if len(self.batch) <= FEW:
            self._search(np.arange(len(self.batch)))
            return self.best
        self._gather()
        weak, doubts = is_weak(self.best), suspicion(self.best)
        order = np.argsort(-doubts, kind="stable")
        self._audit(order[weak[order]], _PROOF_FOR_WEAK)
        self._audit(order[~weak[order] & (doubts[order] > 1)], _PROOF_FOR_SUSPECT)
        self._audit(np.argsort(self._least_t_ratio(), kind="stable"), _PROOF_FOR_SOUND)
        self._settle_branches()
        return self.best

    def _settle_branches(self) -> None:
        """Where other values draw the same curve, give every curve the set that its own search would."""
        batch, best, parameters = self.batch, self.best, self.parameters
        is_open = may_have_twins(batch, best.point) | cancelling_peaks(batch, best.point).any(axis=1)
        chosen = np.flatnonzero(is_open & ~self.searched & best.converged)
        if not len(chosen):
            return
        best.put(chosen, ours := standardise(batch.take(chosen), best.take(chosen)))
        if self.twins:
            twins = _spread_out(np.array(self.twins), parameters.linear, parameters.size)
            theirs = standardise(
                batch.take(chosen), self._descend(chosen, twins, np.arange(len(twins))[None])
            )
            scores = implausibility(parameters, ours.point), implausibility(parameters, theirs.point)
            ties = ~ours.is_better(theirs, 1e-6) & are_other_values(
                parameters, ours.point, theirs.point, ours.errors
            )
            best.put(chosen, ours.unless(ties & (scores[1] < scores[0]), theirs))
            is_ambiguous = best.is_ambiguous
            is_ambiguous[chosen] = ties & (scores[0].astype(int) == scores[1].astype(int))
            best.is_ambiguous = is_ambiguous
            self._audit(chosen[~ties], _PROOF_FOR_WEAK)
        # A pattern of signs is accepted once a search has kept it.
        patterns = self._patterns(best.point)
        for pattern in np.setdiff1d(patterns[chosen], patterns[self.searched]):
            for index in chosen[(patterns[chosen] == pattern) & ~self.searched[chosen]]:
                self._search(np.array([index]))
                if self._patterns(best.point[[index]])[0] == pattern:
                    break

    def _patterns(self, points: np.ndarray) -> np.ndarray:
        """A number for each pattern of signs, which is negative where peaks cancel."""
        scores = 1 + implausibility(self.parameters, points)
        return np.where(cancelling_peaks(self.batch, points).any(axis=1), -scores, scores)

    def _gather(self) -> None:
        """Give every curve the best that others' solutions lead to."""
        library = self._library()
        self._borrow(np.flatnonzero(~self.searched), library, np.arange(len(library))[None])
        for choices in _CHOICES:
            is_suspect = (is_weak(self.best) | (suspicion(self.best) > 1)) & ~self.searched
            suspects, lenders = np.flatnonzero(is_suspect), np.flatnonzero(~is_suspect)
            if not len(suspects) or not len(lenders):
                break
            picks = lenders[
                self.random.integers(len(lenders), size=(len(suspects), min(choices, 2 * len(lenders))))
            ]
            if choices == _CHOICES[0]:  # neighbours in an image or on a plate are often alike
                picks[:, :2] = lenders.take(
                    lenders.searchsorted(suspects)[:, None] + np.array([-1, 0]), mode="clip"
                )
            if self._borrow(suspects, self.best.point, picks).mean() <= 0.003:
                break

    def _library(self) -> np.ndarray:
        """A few solutions that differ as much as they can, from a sample of the curves."""
        count = len(self.batch)
        if count <= 2 * _PILOTS:
            self._search(self.random.choice(count, _FIRST_PILOTS, replace=False))
            return self.best.point[self.searched]
        chosen = np.sort(self.random.choice(count, _PILOTS, replace=False))
        pilots = Borrower(self.batch.take(chosen), self.patience)
        pilots._gather()
        pilots._audit(np.flatnonzero(is_weak(pilots.best)), _PROOF_FOR_SUSPECT, most=FEW)
        self.best.put(chosen, pilots.best)
        self.searched[chosen], self.twins = pilots.searched, pilots.twins
        sound = pilots.best.point[~is_weak(pilots.best)]
        return _spread_out(
            sound if len(sound) else pilots.best.point, self.parameters.linear, self.parameters.size
        )

    def _descend(self, chosen: np.ndarray, candidates: np.ndarray, picks: np.ndarray) -> Estimate:
        """From whichever of its picks suits each curve best."""
        batch = self.batch.take(chosen)
        squares = batch.stand_in()
        points, _ = screen(squares, candidates, np.broadcast_to(picks, (len(chosen), picks.shape[1])))
        if held := [name for name in self.parameters.nonlinear if name in batch.start]:
            points[:, [self.parameters.places[name] for name in held]] = np.transpose(
                [batch.start[name] for name in held]
            )
            points, _ = screen(squares, points)
        ends = approach(batch.but(budget=100), feasible(batch, points), projected=1)
        aliased = np.flatnonzero(
            may_be_aliased(batch, ends.point)
        )  # a full search knows when to believe them
        ends.put(aliased, Estimate.blank(ends.point[aliased], ends.size, False))
        return ends

    def _borrow(self, chosen: np.ndarray, candidates: np.ndarray, picks: np.ndarray) -> np.ndarray:
        """Keep the descents that end lower, and say which do."""
        ends = self._descend(chosen, candidates, picks)
        if (self.best.status[chosen] == DIVERGED).all():
            self.best.put(chosen, ends)
            return np.ones(len(chosen), bool)
        gained = ends.is_better(self.best.take(chosen), 1e-6)
        self.best.put(chosen[gained], ends.take(gained))
        return gained

    def _search(self, chosen: np.ndarray) -> None:
        found = self.batch.take(chosen).amend_each(self.best.take(chosen), True, self._search_one)
        self.best.put(chosen, found)
        self.searched[chosen] = True

    def _search_one(self, problem: Problem, borrowed: Estimate) -> Estimate:
        found = Finder(problem, patience=self.patience).find()
        self.twins += found.equivalents
        cancels = cancelling_peaks(problem, borrowed.point[None]).any()
        return borrowed if borrowed.is_better(found, 1e-6) and not cancels else found

    def _audit(self, order: np.ndarray, proof: int, most: int | None = None) -> None:
        """Search those curves in turn, until `proof` of them in a row gain nothing."""
        fruitless = 0
        for done, index in enumerate(order[~self.searched[order]][:most]):
            before = self.best.take([index])
            self._search(np.array([index]))
            margin = 1e-6 if done < _EXACTING_SEARCHES else 25 / before.rows.clip(8)
            fruitless = 0 if self.best.take([index]).is_better(before, margin)[0] else fruitless + 1
            if fruitless >= proof:
                break

    @np.errstate(all="ignore")
    def _least_t_ratio(self) -> np.ndarray:
        """How clearly each curve shows its faintest term or scale, which is where another minimum may lie."""
        roles = self.parameters.roles
        places = [k for term in roles.amplitudes for k in term] + [
            self.parameters.places[name] for name in roles.scales
        ]
        return np.abs(self.best.point[:, places] / self.best.errors[:, places]).min(axis=1, initial=np.inf)


def _spread_out(points: np.ndarray, linear: int, size: int) -> np.ndarray:
    """Points that cover the others, by the ranks of their nonlinear parameters: each is the farthest left."""
    ranks = points[:, linear:size].argsort(axis=0).argsort(axis=0) / len(points) - 0.5
    chosen = [int((ranks**2).sum(axis=1).argmin())]
    distances = np.full(len(points), np.inf)
    while len(chosen) < min(len(points), _LIBRARY, 7 * (size - linear)):
        distances = np.minimum(distances, ((ranks - ranks[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(distances.argmax()))
    return points[chosen]
