"""Waves along several clocks at once: across the inputs, or with a frequency that changes."""

import numpy as np

from gradfit.formula.graph import Node, evaluate
from gradfit.formula.patterns import rates_of
from gradfit.search.draws import Sampler
from gradfit.search.matching import Matcher
from gradfit.solvers.periodogram import JointPeriodogram, most_cycles


class WaveSampler:
    """Candidates whose angles turn as the peaks of a joint periodogram do."""

    def __init__(self, sampler: Sampler, names: tuple[str, ...]) -> None:
        self.sampler, self.names, parameters = sampler, names, sampler.parameters
        rates = [rates_of(angle, parameters.roles) for angle in parameters.roles.angles]
        self.clocks: list[Node] = list(dict.fromkeys(clock for own in rates for clock in own))[:3]
        self.angles = [
            ([self.clocks.index(clock) for clock in own], Matcher(parameters, list(own.values()), names))
            for own in rates
            if own and len(self.clocks) > 1 and set(own) <= set(self.clocks)
        ]

    def draw(self, base: np.ndarray, names: tuple[str, ...], count: int) -> np.ndarray:
        sampler, own = self.sampler, slice(self.sampler.ends[0])
        values = dict(zip(sampler.columns, sampler.rows.x)) | sampler.parameters.by_name(base)
        clocks = [evaluate(clock, values)[own] for clock in self.clocks]
        angles = [(places, matcher) for places, matcher in self.angles if set(matcher.names) <= set(names)]
        if not (angles and np.isfinite(clocks).all() and np.ptp(clocks, axis=1).all() and len(clocks[0]) > 8):
            return np.empty((0, len(base)))
        most = [most_cycles(clock, len(clock)) for clock in clocks]
        periodogram, points = (
            JointPeriodogram(clocks, sampler.signal[own], most),
            sampler.draw(base, names, count),
        )
        for places, matcher in angles:
            signs = np.where(sampler.random.random((count, 1)) < 0.5, -1, 1)
            rates = periodogram.rates(sampler.random, count)[:, places] * signs
            # A square or a modulus has doubled the angle; but a harmonic may also outweigh its fundamental.
            points = matcher.match(points, rates * sampler.random.choice([1, 1, 1, 0.5], (count, 1)))
        return points
