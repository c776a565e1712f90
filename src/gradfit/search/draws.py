"""Drawing candidates: each parameter gets a value at which its term matters somewhere among the rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gradfit import ordered
from gradfit.data.rows import Rows
from gradfit.formula.graph import Node, evaluate_all, walk
from gradfit.search.features import prominences
from gradfit.search.sites import Site, drawing_order
from gradfit.solvers.periodogram import Periodogram, most_cycles
from gradfit.solvers.problem import Problem
from gradfit.solvers.series import curve_numbers

# Each candidate looks at the data through five rows. A term is measured between the first two.
FOCUS, OTHER, NEXT, FIRST, LAST = range(5)


class Sampler:
    """A source of candidates. `rows` are sorted by their curve and first column, and stand for `rows_in_all`."""

    column = 0  # whose scale the draws take that have no site

    def __init__(self, problem: Problem, rows: Rows, rows_in_all: int, cycle_limit: float) -> None:
        self.parameters, self.rows, self.limits = problem.parameters, rows, problem.limits
        self.cache = problem.evaluator.cache
        self.rows_in_all, self.cycle_limit = rows_in_all, cycle_limit
        self.random = np.random.default_rng(0)
        self.columns = {name: k for k, name in enumerate(problem.model.columns)}
        self.model, self.looks_further = problem.model, False
        self.curves = curve_numbers(rows) if self.model.is_stacked else np.zeros(rows.count, int)
        self.firsts, self.ends = (self.curves.searchsorted(self.curves, side) for side in ("left", "right"))
        parts = np.split(rows.y, ordered.distinct(self.firsts)[1:])
        self.features = np.concatenate([y - ordered.median(y) for y in parts])
        self.attend(self.features)

    def attend(self, residuals: np.ndarray) -> None:
        """Aim the next draws at what the best curve so far leaves unexplained."""
        self.signal = np.nan_to_num(residuals * self.rows.weights, posinf=0.0, neginf=0.0)
        self.signal /= np.abs(self.signal).max() or 1.0
        window = np.ones(1 + 2 * (self.rows.count // 100))
        self.interest = np.convolve(self.signal, window, "same") ** 2 + 1e-30
        if self.looks_further:  # a narrow or weak feature gets few draws by its squares alone
            sharp = np.abs(prominences(self.signal)).max(axis=0) ** 6
            self.interest = self.interest / self.interest.sum() + 2 * sharp / (sharp.sum() or 1.0)
        self.cycles: dict[Any, tuple[np.ndarray, float]] = {}

    def draw(self, base: np.ndarray, names: tuple[str, ...], count: int) -> np.ndarray:
        """`count` copies of the point `base`, or that many points, with new values for `names`."""
        parameters = self.parameters
        self.points, self.count = np.broadcast_to(base, (count, base.shape[-1])).copy(), count
        self.foci: dict[int, np.ndarray] = {}
        self.pairing: np.ndarray | None = None
        if ("sites", names) not in self.cache:
            self.cache["sites", names] = drawing_order(parameters.roles, names)
        with np.errstate(all="ignore"):
            for name, sites in self.cache["sites", names]:
                self.points[:, parameters.places[name]] = self._bounded(
                    self._values(name, sites), parameters.places[name]
                )
        return self.points

    def shake(self, base: np.ndarray, names: tuple[str, ...], count: int) -> np.ndarray:
        """Copies of `base` with those parameters moved a little, together, alike or against each other."""
        places = [self.parameters.places[name] for name in names]
        reach = np.subtract(*np.percentile(self.draw(base, names, count)[:, places], [75, 25], axis=0))
        moves = np.where(self.random.random((count, 1)) < 0.5, reach.min(), reach) * self.random.integers(
            -1, 2, (count, len(places))
        )
        points = np.tile(base, (count, 1))
        points[:, places] += moves * self._log_uniform(0.2 / self.rows.count, 0.5)[:, None]
        points[:, places] = points[:, places].clip(*self.limits[:, places])
        return points

    def _values(self, name: str, sites: Sequence[Site]) -> np.ndarray:
        values = np.full(self.count, np.nan)
        if sites:
            shares = np.cumsum([0.4**site.rank for site in sites])
            chosen = shares.searchsorted(self.random.random(self.count) * shares[-1])
            self._choose_rows(name, sites)
            for k, site in enumerate(sites):
                values = np.where(chosen == k, self._from_site(name, site), values)
        lost = ~np.isfinite(values)
        return np.where(lost, self._blind(), values) if lost.any() else values

    def _choose_rows(self, name: str, sites: Sequence[Site]) -> None:
        """A width is measured from the row at which its position was drawn."""
        count, own = self.count, self._rows_with(name)
        near = 0
        for site in sites:
            for node in (site.partner, *[link[2] for link in site.links]):
                near |= node.uses if node else 0
        focus = next((focus for bit, focus in self.foci.items() if bit & near), None)
        self.is_tied = focus is not None
        if focus is None:
            anywhere = own[self.random.integers(len(own), size=count)]
            is_phase = self.looks_further and sites[0].kind == "angle" and not sites[0].by_row
            if sites[0].kind in ("position", "crossing") or is_phase:
                interest = self.interest[own].cumsum()
                telling = own[interest.searchsorted(self.random.random(count) * interest[-1])]
                focus = self.foci[self.parameters.hints.graph.name(name).uses] = self._either(
                    telling, anywhere
                )
            else:
                focus = self._either(self.firsts[anywhere], self.ends[anywhere] - 1, anywhere)
        first, last = self.firsts[focus], self.ends[focus] - 1
        near_by = self._log_uniform(1, (last - first).max() + 1)
        distance = self._either(near_by, 1 + (last - first) * self.random.random(count) ** 1.5).astype(int)
        distance *= np.where(self.random.random(count) * (last - first) < focus - first, -1, 1)
        anchors = np.array(
            [focus, (focus + distance).clip(first, last), np.minimum(focus + 1, last), first, last]
        )
        self.anchored = np.asarray(self.rows.columns)[:, anchors]

    def _rows_with(self, name: str) -> np.ndarray:
        """Those of the curves that the parameter changes."""
        own = (
            np.flatnonzero(np.isin(self.curves, self.model.curves_with(name)))
            if self.model.is_stacked
            else ()
        )
        return np.asarray(own) if len(own) else np.arange(self.rows.count)

    def _from_site(self, name: str, site: Site) -> np.ndarray:
        nodes = [node for node in (site.partner, *[link[2] for link in site.links]) if node]
        values = evaluate_all(walk(*nodes), self._lookup)
        partner = np.broadcast_to(values[site.partner], (5, self.count)) if site.partner else None
        if site.kind == "top":
            return _invert(site, values, self.anchored[self.rows.inputs, OTHER], OTHER, True)
        if site.kind == "position":
            return self._position(site, values, partner)
        if site.kind == "crossing":
            assert partner is not None
            at_row, at_next = (_invert(site, values, partner[k], k, True) for k in (FOCUS, NEXT))
            among = at_row + self._uniform(0, 1) * (at_next - at_row)
            return self._either(among, self._from_site(name, replace(site, kind="balance")))
        if site.kind == "balance":
            assert partner is not None
            size = (
                self._log_uniform(0.1, 10)
                if site.by_row
                else self._either(self._uniform(0, 1), self._log_uniform(0.02, 50))
            )
            return self._signed(_invert(site, values, partner[OTHER] * size, OTHER), 0.75)
        size = self._either(self._log_uniform(0.02, 0.3), self._log_uniform(0.3, 5))
        if site.kind == "exponent":
            return self._exponent(site, values, partner, size)
        if not site.by_row:
            reach = self._uniform(-math.pi, math.pi) if site.kind == "angle" else self._signed(size, 0.5)
            plain = _invert(site, values, reach, FOCUS, site.kind != "angle")
            if site.kind != "angle" or not self.looks_further:
                return plain
            # A narrow pulse is met only by a phase that puts a crest or a zero on a row that stands out.
            quarters = self.random.integers(4, size=self.count) * (math.pi / 2)
            return self._either(plain, _invert(site, values, quarters, FOCUS, True))
        unit = _forward(site, values, (5, self.count))
        if site.kind == "angle":
            turn = self._turns(name, site) / np.abs(unit[LAST] - unit[FIRST])
            return self._signed(
                _invert(site, values, turn * unit[OTHER], OTHER),
                0.85 if self.rows.inputs == 1 + self.model.is_stacked else 0.6,
            )
        spread = size * unit[OTHER] / np.abs(unit[OTHER] - unit[FOCUS])
        return self._signed(_invert(site, values, self._either(spread, size * np.sign(spread)), OTHER), 0.7)

    def _position(self, site: Site, values: dict[Node, Any], partner: Any) -> np.ndarray:
        """Among the rows, beyond either end, or of the partner's size and either sign."""
        inside = partner[FOCUS] + self._uniform(0, 1) * (partner[NEXT] - partner[FOCUS])
        if self.is_tied:  # the partner vanishes at the focus, as |x - m| does
            inside = partner[OTHER] * self._uniform(0.9, 1.1)
        low, high = partner.min(axis=0), partner.max(axis=0)
        beyond = (high - low) * self._log_uniform(0.002, 20 if site.is_edge else 2)
        outside = self._either(low - beyond, high + beyond)
        alike = partner[OTHER] * self._log_uniform(0.3, 3) * self._either(-1.0, 1.0)
        if any(link[:2] == ("pow", 0) for link in site.links):  # a square cannot cancel a square
            target = self._either(alike, inside)
        else:
            elsewhere = self._either(outside, alike)
            target = self._either(inside, elsewhere, *[elsewhere if site.is_edge else inside] * 2)
        return _invert(site, values, site.cancels * target, FOCUS, True)

    def _exponent(self, site: Site, values: dict[Node, Any], base: Any, size: np.ndarray) -> np.ndarray:
        plain = _invert(site, values, self._signed(self._log_uniform(0.25, 5), 0.6), OTHER, not site.by_row)
        if base is None:
            return np.where(self.random.random(self.count) < 0.7, np.abs(plain), plain)
        unit = _forward(site, values, (5, self.count))
        growth = unit * np.log(np.abs(base))
        spread = _invert(site, values, size * unit[OTHER] / np.abs(growth[OTHER] - growth[FOCUS]), OTHER)
        keeps_plain = ~np.isfinite(spread) | (self.random.random(self.count) < (0.1 if site.by_row else 0.6))
        return np.where(keeps_plain, plain, self._signed(spread, 0.6))

    def _turns(self, name: str, site: Site) -> np.ndarray:
        """The angle to turn between the first row and the last: a peak of the periodogram, or any."""
        if (name, site) not in self.cycles:
            own = self._rows_with(name)[0]
            part, count = slice(self.firsts[own], self.ends[own]), self.ends[own] - self.firsts[own]
            first = self.parameters.by_name(self.points[0]) | {
                symbol: column[part] for symbol, column in zip(self.columns, self.rows.columns)
            }
            nodes = walk(*[link[2] for link in site.links if link[2]])
            clock = _forward(site, evaluate_all(nodes, first.__getitem__), (count,))
            self.cycles[name, site] = self._likely_cycles(clock, self.signal[part])
        peaks, most = self.cycles[name, site]
        ranks = (len(peaks) * self.random.random(self.count) ** 3).astype(int)
        peak = peaks[ranks] + self._uniform(-0.15, 0.15) * self._either(1.0, 0.3)
        # A square or a modulus doubles a wave's frequency, and a harmonic may outweigh its fundamental.
        related = peak * self._either(0.5, 0.5, 1 / 3, 2.0)
        slow = self._either(self._log_uniform(0.1, 6), self._uniform(0, 6))
        cycles = self._either(peak, peak, related, slow, self._log_uniform(0.1, max(most, 1)))
        if self.parameters.roles.has_sidebands:
            cycles = self._or_from_sidebands(cycles, peaks[:6])
        return 2 * math.pi * cycles

    def _likely_cycles(self, clock: np.ndarray, signal: np.ndarray) -> tuple[np.ndarray, float]:
        """Between the first row and the last: the likely counts, the likeliest first, and the most."""
        if not (np.isfinite(clock).all() and np.ptp(clock) > 0):
            return np.ones(1), self.rows.count / 2
        rows = self.rows_in_all * len(clock) // self.rows.count
        most = min(
            most_cycles(clock, rows, self.looks_further), self.cycle_limit * (16 if self.looks_further else 1)
        )
        periodogram, ends = Periodogram(clock, signal, most), abs(clock[-1] - clock[0]) / np.ptp(clock)
        peaks = periodogram.peaks()
        if self.looks_further:
            peaks = np.concatenate([peaks[:2], periodogram.fundamentals(), peaks[2:]])
            peaks = (
                np.concatenate([periodogram.peaks(), peaks]) if self.parameters.roles.has_sidebands else peaks
            )
        return ends * peaks, ends * most

    def _or_from_sidebands(self, cycles: np.ndarray, peaks: np.ndarray) -> np.ndarray:
        """Waves that multiply or modulate each other show only sums and differences, from which half are drawn.

        All angles of a candidate set out from one peak.
        """
        if self.pairing is None:
            self.pairing = self.random.random((2, self.count))
        shares = np.array([self.pairing[0], self.random.random(self.count)])
        one, other = peaks[(len(peaks) * shares**2).astype(int)]
        found = self._either(
            (one + other) / 2, (one + other) / 2, np.abs(one - other) / 2, np.abs(one - other)
        )
        return np.where((self.pairing[1] < 0.5) & (found > 0), found, cycles)

    def _blind(self) -> np.ndarray:
        """For a parameter with no site: near 1, or near a scale of the data or its inverse."""
        x, y = self.rows.columns[self.column], self.rows.y
        span, height = np.ptp(x) or 1.0, np.ptp(y) or abs(y[0]) or 1.0
        scales = np.array([1.0, 1.0, span, 1 / span, height, height / span, height * span])
        scaled = scales[self.random.integers(len(scales), size=self.count)] * self._log_uniform(0.03, 30)
        row = self.random.integers(len(x), size=self.count)
        return self._either(
            self._either(x[row], y[row]),
            *[self._signed(size, 0.8) for size in (scaled, scaled, scaled * self._log_uniform(1e-4, 1e4))],
        )

    def _bounded(self, values: np.ndarray, place: int) -> np.ndarray:
        low, high = self.limits[:, place]
        if low == -math.inf and high == math.inf:
            return values
        if math.isfinite(high - low):
            logarithmic = self._log_uniform(low, high) if low > 0 else self._uniform(low, high)
            within = self._either(logarithmic, self._uniform(low, high))
        else:
            edge, side = (low, 1) if math.isfinite(low) else (high, -1)
            within = edge + side * np.abs(values - edge)
        values = np.where((low <= values) & (values <= high), values, -values)
        return np.where((low <= values) & (values <= high), values, within)

    def _lookup(self, name: str) -> np.ndarray:
        return (
            self.anchored[self.columns[name]]
            if name in self.columns
            else self.points[:, self.parameters.places[name]]
        )

    def _uniform(self, low: float, high: float) -> np.ndarray:
        return low + (high - low) * self.random.random(self.count)

    def _log_uniform(self, low: float, high: float) -> np.ndarray:
        return np.exp(self._uniform(math.log(low), math.log(high)))

    def _signed(self, values: np.ndarray, positive: float) -> np.ndarray:
        return np.copysign(values, positive - self.random.random(self.count))

    def _either(self, *options: Any) -> np.ndarray:
        """For each candidate, one of the options. Uneven shares were tried, and solved no more."""
        picks = (self.random.random(self.count) * len(options)).astype(int)
        return np.where(picks, options[1], options[0]) if len(options) == 2 else np.choose(picks, options)


def _forward(site: Site, values: dict[Any, Any], shape: tuple[int, ...]) -> Any:
    """The parameter's term at the site if the parameter were 1, without the terms added to it."""
    term: Any = np.float64(1.0)
    for op, place, other in site.links:
        if op == "mul":
            term = term * values[other]
        elif op == "div":
            term = values[other] / term if place else term / values[other]
        elif (op, place) == ("pow", 0):
            term = np.abs(term) ** values[other]
        elif op in ("sqrt", "abs"):
            term = np.abs(term) ** (0.5 if op == "sqrt" else 1.0)
    return np.broadcast_to(term, shape)


def _invert(site: Site, values: dict[Node, Any], target: Any, anchor: int, with_sums: bool = False) -> Any:
    """The parameter's value at which its term at the site is `target`, at one of the five rows."""
    for op, place, node in reversed(site.links):
        other: Any = values[node] if node else 0.0
        other = other[anchor] if np.ndim(other) == 2 else other
        if op in ("add", "sub") and not with_sums:
            other = 0.0
        if op == "add":
            target = target - other
        elif op == "sub":
            target = other - target if place else target + other
        elif op == "mul":
            target = target / other
        elif op == "div":
            target = other / target if place else target * other
        elif op == "pow":
            target = np.log(np.abs(target)) / np.log(other) if place else np.abs(target) ** (1 / other)
        elif op in _INVERSES:
            target = _INVERSES[op](target)
    return target


_INVERSES: dict[str, Any] = {
    "neg": np.negative,
    "sqrt": np.square,
    "exp": lambda value: np.log(np.abs(value)),
    "log": np.exp,
    "log10": lambda value: 10.0**value,
}
