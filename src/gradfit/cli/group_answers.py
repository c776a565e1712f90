"""What `gradfit fit` is asked of many curves. The answers come for JSON, as text and as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gradfit.cli import points, values
from gradfit.cli.answers import Questions, answer_cells
from gradfit.errors import InputError
from gradfit.results.fits import Fits
from gradfit.results.fits_text import SHOWN, more_text
from gradfit.results.tables import rounded
from gradfit.tables.typesetting import Figures, plain
from gradfit.text import counted, listing


class GroupAnswers:
    """`json` holds a list for each answer, in the order of the curves. `blocks` are for the terminal."""

    def __init__(self, questions: Questions, fits: Fits) -> None:
        command, self.fits, self.level = questions.command, fits, questions.level
        self.json: dict[str, Any] = {}
        self.blocks: list[str] = []
        self.cells: list[tuple[str, Any]] = []
        if command.intervals:
            self._add_intervals(list(fits.summary(questions.formulas)), list(fits.shared))
        if command.predict or command.invert or command.bootstrap is not None:
            self._add_of_each([fit and questions.of_curve(fit, is_one_of_many=True) for fit in fits])
        asked = values.items(command.differs)
        for name in asked:
            found = fits.differs() if name == "all" and name not in fits.params else fits.differs(name)
            self._add(
                "differs", {"name": name, **found._asdict(), "sentence": found.sentence}, found.sentence
            )
        # Of two groups, how much they differ is the next question.
        implied = [name for name in asked if name != "all"] if len(fits) == 2 and not command.ratio else []
        implied = [name for name in implied if not name.startswith("log")]  # whose ratio means nothing
        for text in [*(command.ratio or ()), *implied]:
            self._add_ratios(text)
        if self.json.keys() - {"differs"}:
            self.json["level"] = self.level

    def _add(self, kind: str, record: dict[str, Any], text: str) -> None:
        self.json.setdefault(kind, []).append(record)
        self.blocks.append(text)

    def _add_intervals(self, own: list[str], shared: list[str]) -> None:
        fits, rows = self.fits, []
        ends = {name: fits.interval(name, self.level) for name in [*shared, *own]}
        self.json["intervals"] = {name: np.transpose(pair) for name, pair in ends.items()}
        for name, pair in ends.items():
            self.cells += zip((f"{name}_low", f"{name}_high"), pair)
            numbers = np.transpose([*fits.derive(name), *pair])
            first = int(np.isnan(numbers[:, 0]).argmin())
            labelled = [("(shared)", numbers[first])] if name in shared else zip(fits.labels[:SHOWN], numbers)
            rows += [[name, label, *rounded(*each.tolist())] for label, each in labelled]
        self._add_table(["name", "curve", "value", "error", f"{100 * self.level:g}% interval"], rows)

    def _add_table(self, heading: list[str], rows: list[list[str]]) -> None:
        self.blocks.append("\n".join(filter(None, [plain([heading, *rows]), more_text(len(self.fits))])))

    def _add_of_each(self, answers: Sequence[Any]) -> None:
        _check_invertible([record for own in answers if own for record in own.get("inversions", ())])
        cells = [dict(answer_cells(own)) if own else {} for own in answers]
        self.cells += [
            (name, [own.get(name) for own in cells]) for name in {k: 0 for own in cells for k in own}
        ]
        first: dict[str, Any] = next(filter(None, answers), {})
        self.json |= {kind: [own and own[kind] for own in answers] for kind in first}
        shown = [(label, own) for label, own in zip(self.fits.labels[:SHOWN], answers) if own]
        percent = f"{100 * self.level:g}%"
        for k, record in enumerate(first.get("predictions", ())):
            heading = [f"{record['part']} at {points.place(record)}", "value"]
            heading += [f"{percent} confidence band", f"{percent} prediction band", ""]
            self._add_table(
                heading, [[label, *_cells(own["predictions"][k], "value")] for label, own in shown]
            )
        for k, record in enumerate(first.get("inversions", ())):
            heading = [f"{record['part']} = {record['y']:.12g}", record["input"]]
            heading += [f"{percent} from the curve alone", f"{percent} for one measurement", ""]
            self._add_table(heading, [[label, *_cells(own["inversions"][k], "x")] for label, own in shown])
        if "bootstrap" in first:
            rows = [
                [name, label, Figures(" to ".join(points.rounded(*own["bootstrap"]["intervals"][name])))]
                for name in first["bootstrap"]["intervals"]
                for label, own in shown
            ]
            self._add_table(["name", "curve", f"{percent} bootstrap interval"], rows)
            failed = sum(own["bootstrap"]["failed"] for own in answers if own)
            self.blocks[-1] += (
                f"\nFrom {counted(first['bootstrap']['n'], 'refit')} of each; {failed:,} failed in all."
            )

    def _add_ratios(self, text: str) -> None:
        """NAME=A/B, or NAME for each curve over the first."""
        keys, (name, _, groups) = dict(zip(self.fits.labels, self.fits.keys)), text.partition("=")
        first, *others = keys
        pairs = [(label, first) for label, own in zip(others, self.fits.rss[1:]) if own == own]
        if groups:  # a label may hold a slash too
            cuts = [
                (groups[:k].strip(), groups[k + 1 :].strip()) for k, sign in enumerate(groups) if sign == "/"
            ]
            pairs = [(a, b) for a, b in cuts if a in keys and b in keys][:1]
        if not pairs:
            raise InputError(f"--ratio needs two curves, as in {name}=A/B. There are: {listing(list(keys))}.")
        lines = []
        for a, b in pairs:
            found = self.fits.ratio(name.strip(), keys[a], keys[b], self.level)
            record = {"name": name.strip(), "of": keys[a], "over": keys[b]} | dict(
                zip(("value", "low", "high"), found)
            )
            self.json.setdefault("ratios", []).append(record)
            value, low, high = points.rounded(*found)
            ends = f"{low} to {high}" if np.isfinite(found[1:]).any() else "open at both ends"
            lines.append(
                f"{record['name']} of {a} is {value} times that of {b} ({100 * self.level:g}% interval {ends})."
            )
        self.blocks.append("\n".join(lines))


def _miss(problem: str) -> str:
    """In a few words, if the problem is that this curve has no single x for the reading."""
    if "never reaches" in problem:
        return "never reached"
    return "reached twice: narrow it with --where" if "more than one x" in problem else ""


def _check_invertible(records: list[dict[str, Any]]) -> None:
    """Any other problem that all curves have lies in the question."""
    if records and all(record["problem"] and not _miss(record["problem"]) for record in records):
        raise InputError(records[0]["problem"])


def _cells(record: dict[str, Any], key: str) -> list[str]:
    """The answer, its two ranges, and a remark."""
    if problem := record.get("problem"):
        return ["", "", "", _miss(problem) or problem]
    ranges = [record.get(kind) for kind in points.BANDS]
    texts = iter(points.rounded(record[key], *[end for ends in ranges for end in ends or ()]))
    cells = [next(texts), *[f"{next(texts)} to {next(texts)}" if ends else "" for ends in ranges]]
    return [*map(Figures, cells), "extrapolation" if record.get("extrapolation") else ""]
