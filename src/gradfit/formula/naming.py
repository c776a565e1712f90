"""From a model's name, or a sum of names, to its formula."""

import re
from collections import Counter

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.catalogue import CATALOGUE, NICKNAMES, Entry
from gradfit.formula.parser import nearest_model, parse
from gradfit.formula.printing import replace_names
from gradfit.formula.structure import terms

_LEVELS = ("offset", "const", "background", "baseline", "intercept", "level")  # may be added as parameters
_SUM_OF_WORDS = re.compile(r"[\w\s+–-]+")
# No formula reads like 5pl, 3-PL, 2compartment or "hill equation". But 2x and 1e3 are slips in one.
_MEANT_AS_NAME = re.compile(r"[0-9]+(?i:[\s-]*pl|p|[a-z_]{3,})|(?:[\w-]+\s+)*[^\W\d]{3,}\s+[^\W\d]{3,}")


def suggestion(word: str) -> str:
    near = nearest_model(word)
    return f"Did you mean the model {near}?" if near else "The command 'gradfit models' lists them."


def split_sides(text: str) -> tuple[str, str]:
    """The left side with its `=`, or nothing, and the right side."""
    left, equals, right = text.rpartition("=")
    return f"{left}= " if equals else "", right.strip()


def named_model(text: str, columns: int = 1) -> Entry | None:
    """The whole model that `text` names, its offset included, or None if `text` is a formula."""
    if len(text) > limits.FORMULA_LENGTH:
        return None
    left, right = split_sides(text)
    if not _SUM_OF_WORDS.fullmatch(right):
        return None
    words = [word.strip() for word in right.split("+")]
    entries = [_look_up(word, columns) for word in words]
    unknown = [word for entry, word in zip(entries, words) if not entry]
    if len(unknown) == 1 and _MEANT_AS_NAME.fullmatch(unknown[0]):
        raise InputError(
            f"{unknown[0]} is not the name of a model. {suggestion(unknown[0])} "
            "Any other is written as a formula, with * to multiply."
        )
    if not any(entries) or not all(entry or word.isidentifier() for entry, word in zip(entries, words)):
        return None
    for entry, word in zip(entries, words):
        if not entry and len(word) > 3 and word.lower() not in _LEVELS:
            raise InputError(f"{word} is not the name of a model. {suggestion(word)}")
    if len(words) > limits.PARAMETERS:
        raise InputError(f"A model may have at most {limits.PARAMETERS:,} parameters. Use fewer terms.")
    parts = _numbered([entry or Entry(word, "") for entry, word in zip(entries, words)])
    formulas = [part.formula for part in parts]
    if not any(node.op == "name" for text in formulas for _, node in terms(parse(text).right)):
        formulas += [part.offset for part in parts if part.offset][:1]
    derived = {name: text for part in parts for name, text in part.derived.items()}
    ranges = {name: span for part in parts for name, span in part.ranges.items()}
    peaks = tuple(peak for part in parts for peak in part.peaks)
    rises = tuple(rise for part in parts for rise in part.rises if len(parts) > 1)  # alone, y sets the sign
    return Entry(left + " + ".join(formulas), right, "", derived, parts[0].upright, ranges, peaks, rises)


def _look_up(word: str, columns: int) -> Entry | None:
    name = re.sub(r"[\s–-]+", "_", word.lower())
    name = NICKNAMES.get(name, name)
    if name == "line" and columns > 1:
        return Entry(" + ".join([f"w{k}*x{k}" for k in range(1, columns + 1)] + ["b"]), "")
    if not re.fullmatch("poly[0-9]+", name):
        return CATALOGUE.get(name)
    if len(name) > 10 or int(name[4:]) > limits.DEGREE:
        raise InputError(f"A polynomial's degree may be at most {limits.DEGREE}. Choose a lower one.")
    powers = ["a0", "a1*x", *[f"a{k}*x^{k}" for k in range(2, limits.DEGREE + 1)]]
    return Entry(" + ".join(powers[: int(name[4:]) + 1]), "")


def _numbered(parts: list[Entry]) -> list[Entry]:
    """Number the parameters of those models whose names would collide."""
    names = [[name for name in (*parse(part.formula).names, *part.derived) if name != "x"] for part in parts]
    uses = Counter(name for own in names for name in own)
    numbered, number = [], 0
    for part, own in zip(parts, names):
        if any(uses[name] > 1 for name in own):
            number += 1
            new = {name: f"{name}{number}" for name in own}
            if any(name[-1].isdigit() or new[name] in uses for name in own):
                new = {name: f"{name}_{number}" for name in own}
            part = Entry(
                replace_names(parse(part.formula), new),
                part.about,
                part.offset,
                {new[name]: replace_names(parse(text), new) for name, text in part.derived.items()},
                ranges={new[name]: span for name, span in part.ranges.items()},
                peaks=tuple((new[height], new[centre], new[width]) for height, centre, width in part.peaks),
                rises=tuple((new[size], new[rate]) for size, rate in part.rises),
            )
        numbered.append(part)
    return numbered
