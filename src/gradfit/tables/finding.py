"""Finding every table among a file's rows. A table is a run of rows of one shape, with its header above it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile

from gradfit.errors import InputError
from gradfit.tables.heading import Heading, HeadingFinder
from gradfit.tables.layout import Layout
from gradfit.tables.rows import Row, Shape

LOOK_AHEAD = 200  # rows that show the shape of a run
LIST_ROWS = 10  # that show a list of settings


def find_tables(rows: Sequence[Row], wanted: Collection[str], header: int | None = None) -> list[Layout]:
    """The tables in order. `header` is the number of a row of names, or 0 if there is none."""
    _unmark_labels(rows)
    runs = _runs(rows, wanted) or _all_text(rows, wanted)
    for run in runs if header == 0 else ():
        _behead(run)
    longest = max(runs, key=lambda run: (run.size * len(run.shape.numeric), run.start), default=None)
    forms = {run.shape.form for run in runs if not _is_settings(run, run is longest)}
    tables = [run for run in runs if run.shape.form in forms] or ([longest] if longest else [])
    if header:
        headed = _head_at(header, rows, runs, tables)
        tables = sorted({*(tables if forms else ()), headed}, key=lambda run: run.start)
    for number, table in enumerate(tables, 1):
        table.number = number
    return tables


def _runs(rows: Sequence[Row], wanted: Collection[str]) -> list[Layout]:
    runs: list[Layout] = []
    gap: list[Row] = []  # the lines since the last row of data
    position = 0
    while position < len(rows):
        row, last = rows[position], runs[-1] if runs else None
        if not row.has_data or (
            last and not gap and _is_title(row, last, rows[position + 1 : position + LIST_ROWS])
        ):
            gap.append(row)
        elif last and not gap:
            last.extend([row])
        else:
            run = _run_from(rows, position)
            if last and _goes_on(last, gap, run):
                if _starts_over(last, row):
                    last.remarks[:] = [
                        f"The first column starts over in row {row.index + 1}; it is one table."
                    ]
                last.extend([*gap, row])
            else:
                if last and len(last.rows) < 2 and not (last.rows and last.heading.rows and gap[0].blank):
                    runs.pop()  # a lone row is a setting, or part of the next heading
                    gap = sorted([*last.above[-LOOK_AHEAD:], *last.rows, *last.skipped, *gap], key=_index)
                runs.append(Layout(gap, run, wanted))
                position += len(run) - 1
            gap = []
        position += 1
    return _finished(runs, gap, wanted)


def _run_from(rows: Sequence[Row], start: int) -> Sequence[Row]:
    stop, limit = start + 1, min(len(rows), start + LOOK_AHEAD)
    while stop < limit and rows[stop].has_data:
        if rows[stop].label and stop - start > 2 and not rows[stop - 1].label:
            break  # perhaps a title
        stop += 1
    return rows[start:stop]


def _finished(runs: list[Layout], end: list[Row], wanted: Collection[str]) -> list[Layout]:
    """Lay each run out again, now that all of its rows are known."""
    finished: list[Layout] = []
    for run in runs:
        table = run
        if run.rows and Shape.of(run.rows) != run.finder.shape:
            table = Layout(run.above, run.rows, wanted)
            if run.heading.header and (not table.heading.header or table.heading.header in run.rows):
                _behead(table)
                table.head_with(run.heading)
            table.skipped += run.skipped
            table.remarks = run.remarks
        before, header = finished[-1] if finished else None, table.heading.header
        has_own = header and (not header.values or table.finder.numbers_columns(header))
        if before and before.shape.form == table.shape.form and before.heading.names and not has_own:
            table.heading = replace(before.heading, rows=table.heading.rows)  # a section under one header
        finished.append(table)
    for table, after in zip(finished, [*finished[1:], None]):
        table.close([row for row in after.above if row.index < after.top] if after else end)
    return finished


def _is_title(row: Row, table: Layout, following: Sequence[Row]) -> bool:
    """Whether a row like `Scan 2` ends the table, though it holds a number. `oops,2` is a faulty row."""
    shape = table.shape
    if not row.label[:1].isalpha() or row.lead in shape.text or table.repeats_heading(row):
        return False
    misfit = len(row.cells) != shape.width if row.line is not None else row.extent > table.width
    sparse = 2 * len(row.values & shape.numeric) < len(shape.numeric) > 2 and len(row.words) > 1
    # Settings below a table have labels that differ, and the data do not go on after them.
    labels = [row.label, *(other.label for other in takewhile(lambda other: other.has_data, following))]
    in_a_list = row.lead in shape.numeric and all(labels) and len(set(labels)) > 1
    recurs = any(row.label == other.label for other in table.above[-LIST_ROWS:])
    return recurs or (row.lead <= min(shape.numeric) and (misfit or sparse or in_a_list))


def _goes_on(table: Layout, gap: list[Row], run: Sequence[Row]) -> bool:
    """Whether a run continues the table: it is alike, and nothing between them opens another."""
    between = [row for row in gap if not row.blank and not table.repeats_heading(row)]
    doubtful = [row for row in between if not row.comment]
    if any(map(table.repeats_heading, [*gap, run[0]])) and all(row.is_lone for row in doubtful):
        data = [row for row in run if not table.repeats_heading(row)]
        return not between and (not data or _is_alike(table, data))
    if not all(_is_faulty_row(row, table, gap) for row in doubtful):
        return False
    lost_labels = len(run) > 2 and table.rows and table.rows[-1].label and not any(row.label for row in run)
    words = frozenset().union(*(row.words for row in doubtful))
    if words and (
        (lost_labels and not all(map(table.shape.admits, doubtful)))
        or run[0].values & (table.shape.text | words) - table.shape.numeric
    ):
        return False
    header, first = table.heading.header, run[0]
    numbered = bool(header and header.has_data)
    if HeadingFinder(Shape.of(run), ()).numbers_columns(first, beyond_doubt=not numbered):
        return False
    if header and numbered and first.label == header.label != "":
        return False
    remarks = {_topic(row) for row in between if row.comment}
    if remarks and (header is None or header.comment):  # then comments are all that could part two tables
        recurs = remarks & {_topic(row) for row in table.above[-LOOK_AHEAD:]}
        return not recurs and not _starts_over(table, first) and _is_alike(table, run)
    return _is_alike(table, run)


def _is_alike(table: Layout, run: Sequence[Row]) -> bool:
    old, new = table.shape, Shape.of(run)
    lone = len(run) == 1 and len(table.rows) > 1
    if run[0].line is not None and new.width != old.width:
        return False
    if new.numeric & old.text and len(run) >= len(table.rows):
        return False
    if len(run) > 1 and run[0].lead in new.text & old.numeric:
        return False
    is_title = run[0].is_lone and (len(run[0].cells) == 1 or run[0].lead < min(old.used))
    if lone and (is_title or run[0].is_setting) and len(old.numeric) > 1 and not table.is_double_spaced:
        return False
    return (
        max(new.used) < max(table.width, old.width) if table.heading.names or lone else new.width == old.width
    )


def _is_faulty_row(row: Row, table: Layout, gap: list[Row]) -> bool:
    """Whether a line between two runs is a row of data that has no values."""
    if table.shape.admits(row) and not row.values:
        has_gaps = any(other.values < table.shape.numeric for other in table.rows[-LOOK_AHEAD:])
        return not (row.words and row.is_lone and gap[0].blank) or table.is_double_spaced or has_gaps
    return table.shape.admits_faulty(row) and not gap[0].blank and not table.finder.count_wanted(row)


def _starts_over(table: Layout, row: Row) -> bool:
    first = min(table.shape.used)
    ends = [other.cells[first : first + 1] for other in table.rows[:1] + table.rows[-1:]]
    return first in row.values and len(table.rows) > 1 and ends[0] == row.cells[first : first + 1] != ends[1]


def _topic(comment: Row) -> str:
    """What a comment is about: `# Region` for `# Region: second`, and `# run` for `# run 2`."""
    return re.split(r"[:=\d]", comment.text)[0]


def _is_settings(run: Layout, is_longest: bool) -> bool:
    """Whether a run is a list like `Gain, 2`, or a lone row, and so no table if the file has another."""
    numeric = run.shape.numeric
    if sum(2 * len(row.values) >= len(run.shape.complete) for row in run.rows) < 2:
        return True
    is_uneven = 4 * sum(
        not (row.values and run.shape.admits(row)) or row.extent > run.width for row in run.rows
    ) >= len(run.rows)
    if 2 * sum(bool(row.label) for row in run.rows) <= len(run.rows):
        return is_uneven and not is_longest and len(run.shape.text) >= len(numeric)  # prose
    if len(numeric) < 2 or any(cell.endswith((":", "=")) for cell in run.rows[0].cells):
        return True
    return [not is_longest, not run.heading.names, is_uneven].count(True) > 1


def _behead(run: Layout) -> None:
    run.rows[:0] = [row for row in run.heading.rows if row.values >= run.shape.complete]
    run.above = [row for row in run.above if not run.rows or row.index < run.rows[0].index]
    run.head_with(Heading())


def _head_at(number: int, rows: Sequence[Row], runs: list[Layout], tables: list[Layout]) -> Layout:
    """Make that row the header of the table below it."""
    header = next((row for row in rows if row.index == number - 1 and not row.blank), None)
    below = [run for run in runs if run.stop > number and run.rows]
    if header is None or not below:
        raise InputError(f"Row {number} is empty or has no data below it. Give another header= (--header).")
    table = max(below, key=lambda run: run.start <= number + 1 or run in tables)
    _behead(table)
    around = [row for row in table.above if row.index > header.index]
    table.head_with(table.finder.headed_by(header, [header], around))
    return table


def _all_text(rows: Sequence[Row], wanted: Collection[str]) -> list[Layout]:
    """A file without numbers is one table, or a header alone."""
    content = [row for row in rows if row.is_content]
    if not content:
        return []
    header = max(content, key=lambda row: len(row.words))
    table = Layout([], content, wanted)
    table.head_with(Heading([header], header, table.finder.cells(header)))
    return [table]


def _unmark_labels(rows: Sequence[Row]) -> None:
    """Where the first column is text, the id `#7` and the label `% fat` begin rows of data."""
    data = [row for row in rows if row.has_data]
    if 2 * sum(0 in row.values for row in data) > len(data):
        return
    shape = Shape.of(data) if data else None
    top = next((row.index for row in rows if row.is_content), 0) if data else -1
    for row in rows:
        if row.comment and row.values and row.index > top and not re.match(r"#(?: |$)", row.cells[0]):
            is_data = (
                max(shape.numeric) < row.extent <= shape.width if shape else re.match(r"#\w", row.cells[0])
            )
            row.comment = not is_data


def _index(row: Row) -> int:
    return row.index
