"""A tape at work on any source of rows."""

from functools import partial
from itertools import pairwise
from struct import pack
from typing import Any

import numpy as np

from gradfit.data.rows import WIDE, Columns, Rows, Source, pack_columns
from gradfit.engine.gram import factor
from gradfit.engine.interpreter import Job, evaluate
from gradfit.engine.screening import score_fit, scratch_size
from gradfit.engine.survey import BINS, bin_residuals
from gradfit.engine.sweep import SUMS, merge, summary_size, sweep_more, sweep_products
from gradfit.engine.tape import Tape
from gradfit.jit.kernels import address
from gradfit.threads import check_in, in_parallel

Scoring = tuple[int, float, int, float]  # a job's loss, scale, plain and level
PLAIN_SQUARES = (0, 1.0, 0, 0.0)
_FEW_COLUMNS = 12
_CALL_WORK = 2_000_000_000  # operations in one compiled call, about a tenth of a second


def point_at(job: Job, rows: Rows, scoring: Scoring) -> Job:
    job.columns, job.target, job.weighted = rows.packed, rows.inputs, rows.weighted
    job.loss, job.scale, job.plain, job.level = scoring
    return job


@np.errstate(all="ignore")
def _added(summaries: list[np.ndarray]) -> np.ndarray:
    return sum(summaries[1:], summaries[0])


class Program:
    """A tape, ready to run. It keeps idle jobs, so that each thread that runs it finds its memory ready."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self._idle: list[Job] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.tape,)

    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        task = partial(self.sweep, point.copy(), width, scoring)
        if width > (_FEW_COLUMNS if isinstance(source, Rows) else WIDE):  # a second pass over a file is dear
            summary = _added(source.map(partial(task, products=True), _added, width))
            probe = np.empty(width + 1)
            if factor(address(summary[SUMS:]), width + 1, address(probe)):
                return summary
        return merge(source.map(task, partial(merge, width=width), width), width)

    def sweep(
        self,
        point: np.ndarray,
        width: int,
        scoring: Scoring,
        rows: Rows,
        begin: int,
        end: int,
        products: bool = False,
    ) -> np.ndarray:
        summary = np.zeros(summary_size(width))
        step = (_CALL_WORK // (width**2 + 5 * len(self.tape.code) + 1) + 256) & -256
        kernel = sweep_products if products else sweep_more
        for first in range(begin, end, step):
            check_in()
            self._run(kernel, rows, scoring, point, first, min(first + step, end), width, address(summary))
        return summary

    def sweep_between(
        self, edges: np.ndarray, rows: Rows, point: np.ndarray, width: int, scoring: Scoring
    ) -> np.ndarray:
        """A summary of the rows from each edge to the next."""
        spans = list(pairwise(edges.tolist()))
        if rows.count > rows.chunk(width) // 2:
            return np.array(in_parallel(lambda span: self.sweep(point, width, scoring, rows, *span), spans))
        out, job, values = (
            np.zeros((len(spans), summary_size(width))),
            point_at(self._job(), rows, scoring),
            point.tobytes(),
        )
        first = address(out)
        for k, span in enumerate(spans):
            sweep_more(job, values, *span, width, first + k * out.strides[0])
        self._idle.append(job)
        return out

    def residual_bins(self, source: Source, point: np.ndarray, scoring: Scoring) -> np.ndarray:
        """The count, sum and sum of squares of the residuals in equal bins along the first column."""
        parts = source.map(partial(self._bin, point.copy(), scoring, *source.extent[0]))
        return np.sum(parts, axis=0)[: 3 * BINS].reshape(BINS, 3).T

    def _bin(
        self, point: np.ndarray, scoring: Scoring, low: float, high: float, rows: Rows, *span: int
    ) -> Any:
        out = np.zeros(3 * BINS + SUMS)
        self._run(bin_residuals, rows, scoring, point, *span, low, high, address(out))
        return out

    def score_residuals(
        self, rows: Rows, point: np.ndarray, scoring: Scoring, fitted: int, even: bool
    ) -> float:
        """From 1 up, the noise is not white."""
        job = self._job()
        if getattr(job, "scratch_rows", 0) < rows.count:  # a short fit cannot afford to make it anew
            job.scratch_rows, job.arrays.scratch = rows.count, np.empty(scratch_size(rows.count))
            job.scratch = address(job.arrays.scratch)
        score = score_fit(
            point_at(job, rows, scoring), point.tobytes(), 0, rows.count, fitted, even, job.scratch
        )
        self._idle.append(job)
        return score

    def evaluate(self, columns: Columns, point: np.ndarray, width: int = 0) -> np.ndarray:
        """The value, then `width` derivatives, each a row."""
        count, job = len(columns[0]), self._job()
        out = np.empty((width + 1, count))
        if count * len(self.tape.code) > 1_000_000:
            rows, output = Rows(columns, len(columns)), (width, address(out), count)
            rows.map(lambda _, *span: self._run(evaluate, rows, PLAIN_SQUARES, point, *span, *output))
        elif count:
            job.columns, point = pack_columns(columns), np.ascontiguousarray(point)
            evaluate(job, address(point), 0, count, width, address(out), count)
        self._idle.append(job)
        return out

    def values(self, point: Any, x: np.ndarray) -> np.ndarray:
        """`evaluate` for the value alone on one short column, where the call is most of the cost.

        `point` is given as bytes, which need no look-up of their address.
        """
        count, job = len(x), self._job()
        out, job.columns = np.empty(count), pack("2q", address(x), x.strides[0] // 8)
        evaluate(job, point, 0, count, 0, address(out), 0)
        self._idle.append(job)
        return out

    def callees(self) -> list[Any]:
        """The routines of its idle jobs, as their last run left them."""
        return [callee for job in self._idle for callee in job.arrays.at_work]

    def _job(self) -> Job:
        try:
            return self._idle.pop()
        except IndexError:
            return Job.of(self.tape)

    def _run(self, kernel: Any, rows: Rows, scoring: Scoring, point: np.ndarray, *arguments: Any) -> None:
        point = np.ascontiguousarray(point, np.float64)
        self.run_at(kernel, rows, scoring, address(point), *arguments)

    def run_at(self, kernel: Any, rows: Rows, scoring: Scoring, *arguments: Any) -> None:
        job = self._job()
        kernel(point_at(job, rows, scoring), *arguments)
        self._idle.append(job)
