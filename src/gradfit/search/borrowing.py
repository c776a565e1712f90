"""The search for many curves. Each tries the solutions of others first, and is searched itself if in doubt."""

import numpy as np

from gradfit.engine.estimate import Estimate
from gradfit.engine.state import DIVERGED
from gradfit.search.aliases import may_be_aliased
from gradfit.search.approach import approach, feasible
from gradfit.search.forms import standardise, tie_margin
from gradfit.search.plausibility import (
    are_other_values,
    belies_its_name,
    disfavour,
    implausibility,
    may_have_twins,
)
from gradfit.search.state_finder import finder_for
from gradfit.solvers.batch import Batch, is_weak, suspicion
from gradfit.solvers.bulk import screen
from gradfit.solvers.problem import Problem

FEW = 24  # curves that are simply searched one by one
_PILOTS, _FIRST_PILOTS = 256, 6
_LIBRARY, _LIBRARY_FOR_STATES = 20, 4  # to screen a candidate with states costs half a sweep
_CHOICES = (12, 48, 48, 48, 48)  # solutions of others that a suspect tries, in each round
# Searches in a row that lower no loss, after which borrowing is trusted for the other curves of that kind.
_PROOF_FOR_WEAK, _PROOF_FOR_SUSPECT, _PROOF_FOR_SOUND, _PROOF_AMONG_RIVALS = 150, 12, 4, 30
# After this many searches a gain counts only if it is significant, or an image's empty pixels would take hours.
_EXACTING_SEARCHES = 1_000


class Borrower:
    """A batch's search in progress: the `best` estimate of each curve so far, and which were `searched`."""

    def __init__(self, batch: Batch, patience: int) -> None:
        self.batch, self.parameters, self.patience = batch, batch.parameters, patience
        self.best, self.searched = batch.unsolved(), np.zeros(len(batch), bool)
        self.rivals: list[np.ndarray] = []  # other minima of searched curves that came close, or tied
        self.random = np.random.default_rng(0)

    def find(self) -> Estimate:
        if len(self.batch) <= FEW:
            self._search(np.arange(len(self.batch)))
            return self.best
        self._gather()
        weak, doubts = is_weak(self.best), suspicion(self.best)
        for kind, proof in ((weak, _PROOF_FOR_WEAK), (~weak & (doubts > 1), _PROOF_FOR_SUSPECT)):
            self._audit(np.flatnonzero(kind)[np.argsort(-doubts[kind], kind="stable")], proof)
        order = np.argsort(self._least_t_ratio())
        has_gained = self._audit(order, _PROOF_FOR_SOUND)
        probes = np.zeros(len(order), bool)
        probes[order[:_PILOTS]] = probes[:: len(order) // (3 * _PILOTS) + 1] = True
        if self._try_rivals(probes) or has_gained:
            self._try_rivals(~probes)
            self._audit(self.random.permutation(order), _PROOF_AMONG_RIVALS)
        self._settle_signs()
        return self.best

    def _try_rivals(self, marked: np.ndarray) -> bool:
        """Searches found other minima nearly as low. Those curves try them too; says whether any came close."""
        parameters, chosen = self.parameters, np.flatnonzero(marked & ~self.searched & self.best.converged)
        if not (self.rivals and len(chosen)):
            return False
        batch, rivals = (
            self.batch.take(chosen),
            self._spread_out(np.array(self.rivals)),
        )
        ours = standardise(batch, self.best.take(chosen))
        theirs = standardise(batch, self._descend(chosen, rivals, np.arange(len(rivals))[None]))
        is_lower, is_other = (
            theirs.is_better(ours, 1e-6),
            are_other_values(parameters, ours.point, theirs.point, ours.errors),
        )
        ties = ~(is_lower | ours.is_better(theirs, 1e-6)) & is_other
        scores = disfavour(batch, ours.point), disfavour(batch, theirs.point)
        ours.unless(is_lower | (ties & (scores[1] < scores[0])), theirs)
        ours.is_ambiguous = ties & (scores[0].astype(int) == scores[1].astype(int)) & (ours.rank == ours.size)
        self.best.put(chosen, ours)
        if self.best.is_ambiguous.any():
            self._audit(chosen[~ties], _PROOF_FOR_WEAK)
        return bool((is_lower | (is_other & ~ours.is_better(theirs, 9 / batch.rows_per_curve))).any())

    def _settle_signs(self) -> None:
        """Where a search might prefer other signs, a pattern of them is accepted only once a search has kept it."""
        batch, best = self.batch, self.best
        is_open = may_have_twins(batch, best.point) | belies_its_name(batch, best.point)
        chosen = np.flatnonzero(is_open & ~self.searched & best.converged)
        if not len(chosen):
            return
        best.put(chosen, standardise(batch.take(chosen), best.take(chosen)))
        patterns = self._patterns(best.point)
        for pattern in np.setdiff1d(patterns[chosen], patterns[self.searched]):
            for index in chosen[patterns[chosen] == pattern]:
                self._search(np.array([index]))
                if self._patterns(best.point[[index]])[0] == pattern:
                    break

    def _patterns(self, points: np.ndarray) -> np.ndarray:
        """A number for each pattern of signs, which is negative where terms belie their names."""
        scores = 1 + implausibility(self.parameters, points)
        return np.where(belies_its_name(self.batch, points), -scores, scores)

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
        self.searched[chosen], self.rivals = pilots.searched, pilots.rivals
        sound = pilots.best.point[~is_weak(pilots.best)]
        return self._spread_out(sound if len(sound) else pilots.best.point)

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
        ends.put(aliased, Estimate.blank(ends.point[aliased], ends.size))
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
        finder = finder_for(problem, patience=self.patience)
        found = finder.find()
        if not is_weak(found):
            self.rivals += found.equivalents or finder.rivals[:2]
        is_odd = belies_its_name(problem, borrowed.point[None])[0]
        return borrowed if borrowed.is_better(found, tie_margin(problem)) and not is_odd else found

    def _audit(self, order: np.ndarray, proof: int, most: int | None = None) -> bool:
        """Search those curves in turn, until `proof` of them in a row gain nothing. Says whether any gained."""
        fruitless, gains = 0, 0
        for done, index in enumerate(order[~self.searched[order]][:most]):
            before = self.best.take([index])
            self._search(np.array([index]))
            margin = 1e-6 if done < _EXACTING_SEARCHES else 25 / before.rows.clip(8)
            if self.best.take([index]).is_better(before, margin)[0]:
                fruitless, gains = 0, gains + 1
            elif (fruitless := fruitless + 1) >= proof:
                break
        return gains > 0

    @np.errstate(all="ignore")
    def _least_t_ratio(self) -> np.ndarray:
        """How clearly each curve shows its faintest term or scale, which is where another minimum may lie."""
        roles = self.parameters.roles
        places = [k for term in roles.amplitudes for k in term] + [
            self.parameters.places[name] for name in roles.scales
        ]
        return np.abs(self.best.point[:, places] / self.best.errors[:, places]).min(axis=1, initial=np.inf)

    def _spread_out(self, points: np.ndarray) -> np.ndarray:
        """Points that cover the others, by the ranks of their nonlinear parameters: each is the farthest left."""
        linear, size = self.parameters.linear, self.parameters.size
        most = _LIBRARY_FOR_STATES if self.batch.model.has_states else _LIBRARY
        ranks = points[:, linear:size].argsort(axis=0).argsort(axis=0) / len(points) - 0.5
        chosen = [int((ranks**2).sum(axis=1).argmin())]
        distances = np.full(len(points), np.inf)
        while len(chosen) < min(len(points), most, 5 * (size - linear)):
            distances = np.minimum(distances, ((ranks - ranks[chosen[-1]]) ** 2).sum(axis=1))
            chosen.append(int(distances.argmax()))
        return points[chosen]
