"""From a model's name, or a sum of names, to its formula."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from gradfit import limits
from gradfit.errors import InputError
from gradfit.formula.catalogue import CATALOGUE, NICKNAMES, Entry
from gradfit.formula.parser import is_model_name, nearest_model, parse, parse_statements
from gradfit.formula.printing import replace_names
from gradfit.formula.state_sides import sides_of
from gradfit.formula.statements import split
from gradfit.formula.structure import terms

X_RANGE = ("x_from", "x_to")  # in a named model, until the rows give their values
_LEVELS = ("offset", "const", "background", "baseline", "intercept", "level")  # may be added as parameters
_FURTHER = re.compile("(?i)~|[+]=|convolve|held|interpolated|spline[0-9]+|(?:.*[.])?wofz")
_SUM_OF_WORDS = re.compile(r"[\w\s+–-]+")
# No formula reads like 5pl, 3-PL, 2compartment or "hill equation". But 2x and 1e3 are slips in one.
_MEANT_AS_NAME = re.compile(r"[0-9]+(?i:[\s-]*pl|p|[a-z_]{3,})|(?:[\w-]+\s+)*[^\W\d]{3,}\s+[^\W\d]{3,}")


def suggestion(word: str) -> str:
    near = nearest_model(word)
    if near == word.lower() and near in ("auto", "poly"):
        return f"Alone, {near} chooses a whole model. In a sum, write a term such as gaussian[auto] or poly2."
    return f"Did you mean the model {near}?" if near else "The command 'gradfit models' lists them."


def split_sides(text: str) -> tuple[str, str]:
    """The left side with its `=`, or nothing, and the right side."""
    left, equals, right = text.replace("~", "=").rpartition("=") if "`" not in text else text.rpartition("=")
    return f"{left}= " if equals else "", right.strip()


@lru_cache(maxsize=256)
def is_plain(text: str) -> bool:
    """Whether the text is one explicit real formula, or a sum of named models, whatever the table holds."""
    try:
        tokens, *others = split(text)
    except InputError:  # as a name it may have dashes; if not, the parser will say what is wrong
        return not {";", "#"}.intersection(text)
    if others or any(
        _FURTHER.fullmatch(token.text) or token.kind in ("imaginary", "counted", "prime") for token in tokens
    ):
        return False
    if text[: tokens[0].begin].strip() or text[tokens[-1].end :].strip() or "#" in text:
        return False
    if named_model(text):
        return True
    is_of_state = any(sides_of([tokens], lambda _: False))
    formula = parse_statements(text)[0] if is_of_state else parse(text)  # which the binding will want
    is_explicit = not formula.sign or (
        formula.name is not None and {formula.name, "y"}.isdisjoint(formula.names)
    )
    return is_explicit and not any(map(is_model_name, formula.names))


def named_model(text: str, columns: int = 1) -> Entry | None:
    """The whole model that `text` names, its offset included, or None if `text` is a formula."""
    if len(text) > limits.FORMULA_LENGTH:
        return None
    left, right = split_sides(text)
    if not _SUM_OF_WORDS.fullmatch(right):
        return None
    words = [word.strip() for word in right.split("+")]
    entries = [look_up(word, columns) for word in words]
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
    parts = numbered([entry or Entry(word, "") for entry, word in zip(entries, words)])
    formulas = [part.formula for part in parts]
    if not any(map(has_level, formulas)):
        formulas += [part.offset for part in parts if part.offset][:1]
    return replace(together(parts), formula=left + " + ".join(formulas), about=right)


def has_level(formula: str) -> bool:
    return formula.startswith("spline(") or any(node.op == "name" for _, node in terms(parse(formula).right))


def together(parts: Sequence[Entry]) -> Entry:
    """What is known of several models that have been `numbered`, with no formula."""
    return Entry(
        "",
        "",
        derived={name: text for part in parts for name, text in part.derived.items()},
        upright=parts[0].upright if parts else None,
        ranges={name: span for part in parts for name, span in part.ranges.items()},
        peaks=tuple(peak for part in parts for peak in part.peaks),
        rises=tuple(
            rise for part in parts for rise in part.rises if len(parts) > 1
        ),  # alone, y sets the sign
        two_sided=tuple(name for part in parts for name in part.two_sided),
        parts={name: text for part in parts for name, text in part.parts.items()},
    )


def look_up(word: str, columns: int = 1) -> Entry | None:
    """With itself as its one part, under the name that was written."""
    written = re.sub(r"[\s–-]+", "_", word.lower())
    entry = _entry(NICKNAMES.get(written, written), columns)
    return entry and replace(entry, parts={written: entry.formula})


def _entry(name: str, columns: int) -> Entry | None:
    if name == "line" and columns > 1:
        return Entry(" + ".join([f"w{k}*x{k}" for k in range(1, columns + 1)] + ["b"]), "")
    if not (family := re.fullmatch("(poly|spline)([0-9]+)", name)):
        return CATALOGUE.get(name)
    size = int(family[2][:9])
    if family[1] == "spline":
        if not 2 <= size <= limits.KNOTS:
            raise InputError(f"A spline has from 2 to {limits.KNOTS} knots. Choose a number between those.")
        return Entry(f"spline({', '.join(['x', *X_RANGE, *[f's{k + 1}' for k in range(size)]])})", "")
    if size > limits.DEGREE:
        raise InputError(f"A polynomial's degree may be at most {limits.DEGREE}. Choose a lower one.")
    powers = ["a0", "a1*x", *[f"a{k}*x^{k}" for k in range(2, limits.DEGREE + 1)]]
    return Entry(" + ".join(powers[: size + 1]), "")


def parameters_in(formula: str) -> tuple[str, ...]:
    """The names other than x in a named model's formula, in order."""
    return tuple(name for name in parse(formula).names if name != "x")


def own_names(part: Entry) -> list[str]:
    return [name for name in (*parse(part.formula).names, *part.derived) if name not in ("x", *X_RANGE)]


def numbered(parts: Sequence[Entry], taken: Iterable[str] = ()) -> list[Entry]:
    """Number the parameters of those models whose names would collide, with each other or with those `taken`."""
    names = list(map(own_names, parts))
    uses = Counter(name for own in (*names, set(taken)) for name in own)
    found, number = [], 0
    for part, own in zip(parts, names):
        if any(uses[name] > 1 for name in own):
            number += 1
            new = {name: f"{name}{number}" for name in own}
            if any(name[-1].isdigit() or new[name] in uses for name in own):
                new = {name: f"{name}_{number}" for name in own}
            labels = {name: f"{name}{'_' * name[-1].isdigit()}{number}" for name in part.parts}
            part = renamed(part, new, labels)
        found.append(part)
    return found


def renamed(entry: Entry, names: Mapping[str, str], labels: Mapping[str, str]) -> Entry:
    """With other `names` for some parameters and derived quantities, and other `labels` for some parts."""

    def new(name: str) -> str:
        return names.get(name, name)

    def text(formula: str) -> str:
        return formula and replace_names(parse(formula), names)

    return replace(
        entry,
        formula=text(entry.formula),
        derived={new(name): text(formula) for name, formula in entry.derived.items()},
        upright=entry.upright and (text(entry.upright[0]), new(entry.upright[1])),
        ranges={new(name): span for name, span in entry.ranges.items()},
        peaks=tuple((new(height), new(centre), new(width)) for height, centre, width in entry.peaks),
        rises=tuple((new(size), new(rate)) for size, rate in entry.rises),
        two_sided=tuple(map(new, entry.two_sided)),
        parts={labels.get(name, name): text(formula) for name, formula in entry.parts.items()},
    )
