"""A tape at work on any source of rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gradfit.data.rows import Rows, Source, pack_columns
from gradfit.engine.interpreter import Job, evaluate
from gradfit.engine.native import address
from gradfit.engine.survey import BINS, bin_residuals
from gradfit.engine.sweep import SUMS, merge, summary_size, sweep
from gradfit.engine.tape import Tape


class Scoring(NamedTuple):
    """The loss, as a `Job` needs to know it."""

    loss: int = 0
    scale: float = 1.0
    plain: int = 0
    level: float = 0.0


def point_at(job: Job, rows: Rows, scoring: tuple[int, float, int, float]) -> Job:
    job.columns, job.target, job.weighted = rows.packed, rows.inputs, rows.weighted
    job.loss, job.scale, job.plain, job.level = scoring
    return job


class Program:
    """Keeps idle jobs, so that each thread that runs the tape finds its memory ready."""

    def __init__(self, tape: Tape) -> None:
        self.tape = tape
        self._idle: list[Job] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.tape,)

    def summarise(self, source: Source, point: np.ndarray, width: int, scoring: Scoring) -> np.ndarray:
        return merge(
            source.map(partial(self.sweep, point.copy(), width, scoring), partial(merge, width=width)), width
        )

    def sweep(
        self, point: np.ndarray, width: int, scoring: Scoring, rows: Rows, begin: int, end: int
    ) -> np.ndarray:
        summary = np.empty(summary_size(width))
        self._run(sweep, rows, scoring, point, begin, end, width, address(summary))
        return summary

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

    def evaluate(self, columns: Sequence[np.ndarray], point: np.ndarray, width: int = 0) -> np.ndarray:
        """The value, then `width` derivatives, each a row."""
        count, job = len(columns[0]), self._job()
        out = np.empty((width + 1, count))
        if count * len(self.tape.code) > 1_000_000:
            rows = Rows(columns, len(columns))
            rows.map(lambda _, *span: self._run(evaluate, rows, Scoring(), point, *span, width, address(out), count))
        elif count:
            job.columns, point = pack_columns(columns), np.ascontiguousarray(point, np.float64)
            evaluate(job, address(point), 0, count, width, address(out), count)
        self._idle.append(job)
        return out

    def _job(self) -> Job:
        try:
            return self._idle.pop()
        except IndexError:
            return Job.of(self.tape)

    def _run(self, kernel: Any, rows: Rows, scoring: Scoring, point: np.ndarray, *arguments: Any) -> None:
        job, point = self._job(), np.ascontiguousarray(point, np.float64)
        kernel(point_at(job, rows, scoring), address(point), *arguments)
        self._idle.append(job)
