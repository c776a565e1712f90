"""A curve that begins at zero, convolved with an instrument's measured response."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from struct import pack
from typing import Any

import numpy as np

from gradfit.engine.interpreter import Callee, Job, aligned
from gradfit.engine.tape import Tape, build_tape
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, Routine, names_in
from gradfit.formula.structure import terms
from gradfit.jit.kernels import address
from gradfit.jit.lanes import WIDTH

MOST_POINTS = 4_000_000  # of a response's grid
_MARGIN = 4  # points of the grid on each side, into which sharpening may reach
_FINEST = 8  # times as many points as uneven rows
_FAINT = 1e-17  # of the peak; tails below it are lost in rounding
_ROUNDED = 0.05  # of a step, by which an x that was written with few digits may lie off the grid


@dataclass(frozen=True)
class Response:
    """Values on an even grid from `origin`, as bytes so that equal responses share a model.

    `reach` is the number of steps from there to the last row.
    """

    origin: float
    step: float
    values: bytes
    reach: int

    @classmethod
    @np.errstate(over="ignore")
    def of(cls, name: str, x: np.ndarray, measured: np.ndarray) -> "Response":
        """From a table's columns. A row that lacks its response is bridged, and replicates must agree."""
        last = x.max(where=np.isfinite(x), initial=-np.inf)
        known = np.isfinite(x) & ~np.isnan(measured)
        x, first, which = np.unique(x[known], return_index=True, return_inverse=True)
        values = measured[known][first]
        if (values[which] != measured[known]).any():
            raise InputError(
                f"{name} has several values at one x, so fit the curve of each response by itself."
            )
        if len(x) < 2 or not 0 < values.sum() < np.inf:
            raise InputError(f"The response {name} needs two rows or more, and a finite area above zero.")
        gaps, span = np.diff(x), x[-1] - x[0]
        count = int(min(np.rint(gaps / np.median(gaps)).sum(), _FINEST * len(x)))
        places = (x - x[0]) * (count / span)
        if np.abs(places - np.rint(places)).max() < _ROUNDED and np.diff(np.rint(places)).all():
            values = np.interp(np.arange(count + 1), np.rint(places), values)
        else:
            from scipy.interpolate import PchipInterpolator

            count = int(np.ceil(min(span / gaps.min(), _FINEST * len(x))))
            values = PchipInterpolator(x, values)(np.linspace(x[0], x[-1], count + 1))
        step, (begin, end) = span / count, np.flatnonzero(np.abs(values) > _FAINT * values.max())[[0, -1]]
        origin = float(x[0] + begin * step)
        if not (reach := (last - origin) / step) < MOST_POINTS:
            raise InputError(f"The rows span over {MOST_POINTS:,} of {name}'s steps. Give it a coarser grid.")
        return cls(origin, float(step), values[begin : end + 1].tobytes(), int(reach))

    @property
    def peak(self) -> float:
        return self.origin + self.step * int(np.frombuffer(self.values).argmax())

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"values": np.frombuffer(self.values)}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Response":
        values = np.array(saved["values"], np.float64).ravel()
        response = cls(float(saved["origin"]), float(saved["step"]), values.tobytes(), int(saved["reach"]))
        is_sound = 0 < values.sum() < np.inf and 0 < response.step < np.inf and np.isfinite(response.origin)
        if not (is_sound and len(values) - 2 <= response.reach < MOST_POINTS):
            raise ValueError("wrong response")
        return response

    @cached_property
    def layout(self) -> dict[str, Any]:
        """The fields of a `Convolver` that depend on the response alone."""
        from gradfit.engine.convolution import BLUR, gauss_rule
        from gradfit.engine.fourier import transform

        values = _sharpened(np.pad(np.frombuffer(self.values), _MARGIN), BLUR)
        page = (self.reach * 33 // 32 + 4 * WIDTH) & -WIDTH  # with room for a shift
        size = (len(values) + WIDTH) & -WIDTH
        length = 1 << (page + size + 3 * WIDTH).bit_length()
        roots, spectrum = transform(values / values.sum(), length)
        grid = {"origin": self.origin - _MARGIN * self.step, "step": self.step, "rule": gauss_rule()}
        sizes = {"response_length": size, "page_length": page, "length": length}
        return grid | sizes | {"roots": roots, "spectrum": spectrum}


def _sharpened(values: np.ndarray, blur: float) -> np.ndarray:
    """With a blur of that variance undone, to fourth order. No point gives away more than it has."""
    flow = blur / 2 * np.diff(values)
    flow[1:-1] -= (blur / 24 + blur**2 / 8) * np.diff(values, 3)
    spare = np.abs(values) / 2
    flow = flow.clip(-spare[1:], spare[:-1])
    return values - np.diff(flow, prepend=0.0, append=0.0)


def convolved(curve: Node, x: Node, place: Node, response: Response) -> Node:
    """The convolution of a curve in `x`, at `place`. Factors come out of it, so that they stay linear."""
    whole = x.graph.zero
    for sign, term in terms(curve):
        factor = x.graph.number(sign)
        while term.op in ("mul", "div") and not all(arg.uses & x.uses for arg in term.args):
            first, second = term.args
            if not second.uses & x.uses:
                factor, term = factor.apply(term.op, second), first
            elif term.op == "mul":
                factor, term = factor * first, second
            elif first is not x.graph.one:
                factor, term = factor * first, 1 / second
            else:
                break
        if not term.uses & x.uses:
            factor, term = factor * term, x.graph.one
        if len(terms(term)) > 1:
            whole += factor * convolved(term, x, place, response)
        else:
            routine = Convolution(term, x.value, response)
            whole += factor * x.graph.call(routine, 0, [place, *map(x.graph.name, routine.names)])
    return whole


class Convolution(Routine):
    """Its arguments are the place, then the curve's parameters. Its results are those of a `Convolver`."""

    def __init__(self, curve: Node, column: str, response: Response) -> None:
        self.curve, self.column, self.response = curve, column, response
        self.names = [name for name in names_in(curve) if name != column]
        self.cost = (
            5 * (1 + len(self.names)) * (1 + response.reach // 400)
        )  # a search sees a few hundred rows

    def partials(self, node: Node) -> Sequence[Node | float]:
        if node.value[1]:
            raise InputError(
                "A convolution has no second derivative, so it cannot stand in a shape or with sigma_x."
            )
        return [node.graph.call(self, result, node.args) for result in (1, *range(2, 2 * len(node.args), 2))]

    @cached_property
    def tape(self) -> Tape:
        return build_tape([self.curve, *differentiate(self.curve, self.names)], self.names, [self.column])

    def start(self, operands: Sequence[tuple[int, int]], block: int) -> Callee:
        from gradfit.engine.convolution import CELLS, NODES, Convolver, read_off

        layout, signals, job = self.response.layout, len(operands), Job.of(self.tape)
        lags = aligned(CELLS * NODES + layout["length"])
        job.columns = pack("2q", address(lags), 1)
        return Convolver(
            kernel=read_off.address,  # type: ignore[attr-defined]
            job=job,
            operands=np.array(operands, np.int64),
            point=np.zeros(signals),
            signals=signals,
            lags=lags,
            curves=aligned(signals * len(lags)),
            tables=aligned(signals * layout["length"]),
            page=-1,
            is_ready=np.zeros(signals, np.int64),
            **layout,
        )
