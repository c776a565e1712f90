"""Lines whose places share parameters, such as a comb or a band. A descent locks on to them misnumbered.

So runs of lines are laid on runs of the data's peaks, or on each other's places, in every numbering.
"""

import numpy as np

from gradfit.formula.graph import evaluate
from gradfit.formula.patterns import Lines
from gradfit.search.draws import Sampler
from gradfit.search.features import peak_rows
from gradfit.search.matching import Matcher


class LineSampler:
    """Candidates with `names` drawn, among them some that place the `lines`."""

    def __init__(self, sampler: Sampler, lines: Lines, names: tuple[str, ...]) -> None:
        self.sampler, self.names, self.random = sampler, names, sampler.random
        self.matcher, self.count = Matcher(sampler.parameters, lines.places, names), len(lines.places)
        self.clock_node = lines.clock

    def on_peaks(self, base: np.ndarray, count: int) -> np.ndarray:
        sampler = self.sampler
        columns = dict(zip(sampler.columns, sampler.rows.x)) | sampler.parameters.by_name(base)
        own = slice(sampler.ends[0])
        strongest = peak_rows(sampler.features[own] * sampler.rows.weights[own], self.count + 2)
        peaks = evaluate(self.clock_node, columns)[strongest]
        points, targets = sampler.draw(base, self.names, count), np.full((count, self.count), np.nan)
        for target in targets:
            # People write lines in order. Only of a few are all orders worth trying.
            is_shuffled = self.count <= 6 and self.random.random() < 0.3
            order = self.random.permutation(self.count) if is_shuffled else np.arange(self.count)
            seen = np.sort(
                peaks[: self.random.integers(min(self.count // 2 + 1, len(peaks)), len(peaks) + 1)]
            )
            self._lay(target, order[:: self.random.choice([1, 1, -1])], seen)
        points = self.matcher.match(points, targets)
        others = tuple(name for name in self.names if name not in self.matcher.names)
        return sampler.draw(points.repeat(3, axis=0), others, 3 * count)

    def _lay(self, target: np.ndarray, order: np.ndarray, seen: np.ndarray) -> None:
        longest = min(len(order), len(seen))
        shortest = longest if self.random.random() < 0.5 else min(len(self.matcher.names), longest)
        length = self.random.integers(shortest, longest + 1)
        line, peak = (self.random.integers(size - length + 1) for size in (len(order), len(seen)))
        target[order[line : line + length]] = seen[peak : peak + length]

    def renumbered(self, point: np.ndarray) -> np.ndarray:
        """Each line where a neighbour was; or where every second was, and the other way round."""
        places = self.matcher.values(point[None])[0, :, 0]
        order, ranks, targets = places.argsort(), np.arange(self.count), []
        for stride in (1, -1, 2, 0.5):
            for shift in range(-self.count, 2 * self.count):
                taken = stride * ranks + shift / (2 if stride == 0.5 else 1)
                is_inside = (taken >= 0) & (taken < self.count) & (taken % 1 == 0)
                if is_inside.sum() >= max(1, min(len(self.matcher.names), self.count - 1)):
                    targets.append(np.full(self.count, np.nan))
                    targets[-1][order[is_inside]] = places[order[taken[is_inside].astype(int)]]
        return self.matcher.match(np.tile(point, (len(targets), 1)), np.array(targets))
