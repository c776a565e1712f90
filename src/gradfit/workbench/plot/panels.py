"""Which panels show a fit, by the kind of each output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gradfit.errors import InputError
from gradfit.workbench.left_out import as_mask
from gradfit.workbench.plot.series import Agreement, Curve, Nyquist, Outline, Series, as_floats
from gradfit.workbench.solving import Solved
from gradfit.workbench.store import Opened, bare_name
from gradfit.workbench.work import Recipe

MOST_GROUPS = 48  # that are drawn together; of more, only the one that is looked at


@dataclass(eq=False)
class Panel:
    """Series on one pair of axes. `column` is the table's column along x, if one is."""

    x_name: str
    y_name: str
    series: list[Series]
    column: str = ""
    has_dates: bool = False
    is_square: bool = False  # with one unit along both axes
    source: str = ""  # the file's name, among several tables

    @property
    def has_residuals(self) -> bool:
        return self.series[0].residuals is not None

    @cached_property
    def prefers_log_x(self) -> bool:
        """For an x that is spread like a dilution series, which a plain axis would crowd at one end."""
        x = self.series[0].x
        levels = np.unique(x[:: 1 + len(x) // 1000])
        if not self.column or self.has_dates or len(levels) < 5 or not levels[0] >= 0:
            return False
        low, middle, high = np.quantile(levels[levels > 0], [0, 0.5, 1])
        return bool(100 * low <= high and low * (high / low) ** 0.25 < middle < 0.15 * high)


def panels_of(solved: Solved, group: str) -> list[Panel]:
    """One or two for each output. Groups share them."""
    for labels in (solved.numbers, solved.groups):
        if 0 < len(labels) <= MOST_GROUPS:  # those with a fit come first, and decide the kind of panel
            return _panels(solved, tuple(sorted(labels, key=lambda label: label not in solved.groups)))
    return _panels(solved, (solved.label(group),))


@lru_cache(maxsize=3)  # zooming draws the same again, and a million rows take a while
def _panels(solved: Solved, labels: tuple[str, ...]) -> list[Panel]:
    fits, panels = [solved.fit(label) for label in labels], []  # a group without a fit borrows the first
    for output in fits[0].outputs:
        number = fits[0].parts[output].table
        points = [part.points(solved.opened[number].table) for part in fits[0].parts[output].real_parts]
        before = sum(own.size for own in solved.opened[:number])
        each = []
        for label, fit in zip(labels, fits):
            chosen = [
                _among(own, solved.rows_of(label)[own.rows]) if solved.groups else own for own in points
            ]
            has_fit = not solved.groups or label in solved.groups
            if not (has_fit or all(len(own.rows) for own in chosen)):
                continue
            each.append(list(_of_output(fit, fit.parts[output], chosen, solved.opened[number].table.units)))
            for panel in each[-1]:
                panel.series = panel.series if has_fit else _without_model(panel.series)
                for series in panel.series:
                    series.rows = series.rows + before
                    if len(labels) > 1:
                        series.name, series.hue = label, solved.numbers[label]
        for first, *others in zip(*each):
            first.series += [series for panel in others for series in panel.series]
            if len(solved.opened) > 1:
                first.source = bare_name(solved.recipe.datasets[number].file.name)
            panels.append(first)
    return panels


def _without_model(series: list[Series]) -> list[Series]:
    """The points alone. Those that are placed by a prediction have no place."""
    return [
        Series(own.rows, own.x, own.y, own.used, sigma=own.sigma, sigma_x=own.sigma_x, sides=own.sides)
        for own in series
        if not isinstance(own, Agreement)
    ]


def _among(points: Any, chosen: np.ndarray) -> Any:
    def some(values: Any) -> Any:
        if isinstance(values, dict):
            return {name: column[chosen] for name, column in values.items()}
        return None if values is None else values[chosen]

    return points._make(map(some, points))


def _of_output(fit: Any, output: Any, points: list[Any], units: dict[str, str]) -> Iterator[Panel]:
    def named(column: str) -> str:
        clock = output.clocks.get(column)
        unit = units.get(column) if clock is None else "" if clock.origin else clock.unit
        return f"{column} ({unit})" if unit else column

    parts, first, column = output.real_parts, points[0], output.inputs[0]
    if output.is_shape:
        yield _of_shape(fit, output, first, list(map(named, output.inputs)))
    elif len(output.inputs) > 1:
        for part, own in zip(parts, points):
            yield Panel(f"predicted {part.target}", f"observed {part.target}", [_measured(fit, part, own)])
    else:
        curves = [_measured(fit, part, own) for part, own in zip(parts, points)]
        if len(parts) > 1:
            yield _of_plane(fit, parts, *points)
            for hue, (curve, part) in enumerate(zip(curves, parts)):
                curve.name, curve.hue = part.target, hue
        has_dates = column in output.clocks and bool(output.clocks[column].origin)
        yield Panel(named(column), ", ".join(named(part.target) for part in parts), curves, column, has_dates)


def _measured(fit: Any, part: Any, points: Any) -> Series:
    column = part.inputs[0]
    inputs = points.inputs or {column: points.rows + 1.0}  # a constant is drawn along its rows
    predicted = part.predict(inputs)
    common = dict(zip(("residuals", "residual_name"), part.scaled(points, predicted)))
    common |= {"sigma": points.sigma, "sides": points.sides, "fit": fit, "parts": [part]}
    if len(inputs) > 1:
        return Agreement(points.rows, predicted, points.y, points.used, inputs=inputs, **common)
    x, sigma_x = as_floats(inputs[column], part.clocks.get(column)), points.sigma_x.get(column)
    sigma_x = sigma_x if inputs[column].dtype.kind != "M" else None
    return Curve(points.rows, x, points.y, points.used, sigma_x=sigma_x, **common)


def _of_plane(fit: Any, parts: list[Any], real: Any, imag: Any) -> Panel:
    """Values that lie mostly below the real axis, as impedances do, are flipped."""
    rows, mine, theirs = np.intersect1d(real.rows, imag.rows, return_indices=True)
    sign = -1 if (imag.y < 0).mean() > 0.8 else 1
    series = Nyquist(
        rows, real.y[mine], sign * imag.y[theirs], real.used[mine], fit=fit, parts=parts, sign=sign
    )
    return Panel(parts[0].target, "−" * (sign < 0) + parts[1].target, [series], is_square=True)


def _of_shape(fit: Any, shape: Any, points: Any, names: list[str]) -> Panel:
    x, y, *others = map(as_floats, points.inputs.values())
    distances, model = shape.predict(points.inputs), {"fit": fit, "parts": [shape]}
    if others:
        series = Agreement(points.rows, x, distances, points.used, inputs=points.inputs, **model)
        return Panel(names[0], "distance", [series])
    outline = Outline(points.rows, x, y, points.used, residuals=distances, residual_name="distance", **model)
    return Panel(names[0], names[1], [outline], is_square=True)


def unmeasured(panel: Panel, group: str) -> Panel | None:
    """The states of differential equations that have no data of their own."""
    host = next((series for series in panel.series if series.name == group), panel.series[0])
    if not isinstance(host, Curve):
        return None
    fit, none = host.fit, np.empty(0)
    curves: list[Series] = [
        Curve(
            none.astype(int), none, none, none > 0, part.name, hue + len(panel.series), fit=fit, parts=[part]
        )
        for hue, part in enumerate(fit.parts[name] for name in fit.hidden_states)
    ]
    names = ", ".join(curve.name for curve in curves)
    return Panel(panel.x_name, f"{names} (not measured)", curves, "", panel.has_dates) if curves else None


def bare_panels(opened: Sequence[Opened], recipe: Recipe, number: int) -> list[Panel]:
    """The data alone, where there is no fit: the columns that were chosen, or else the first two."""
    own, dataset = opened[number], recipe.datasets[number]
    spare = [name for name in own.numeric if name not in (*dataset.x, *dataset.y, recipe.by, recipe.sigma)]
    try:
        x_name, y_name = [chosen[0] if chosen else spare.pop(0) for chosen in (dataset.x, dataset.y)]
        x, y = own.table.numbers(x_name), own.table.numbers(y_name)
    except (InputError, IndexError):
        return []
    rows = np.flatnonzero((x == x) & (y == y))
    before = sum(other.size for other in opened[:number])
    used = ~as_mask(recipe.left_out, before + own.size)[before + rows]
    series = Series(before + rows, as_floats(x)[rows], as_floats(y)[rows], used)
    return [Panel(x_name, y_name, [series], x_name, x.dtype.kind == "M")]
