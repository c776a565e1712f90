"""Cutting a formula's text into tokens, and pointing at a place in it."""

import re
from functools import lru_cache
from typing import NamedTuple

from gradfit import limits
from gradfit.errors import InputError

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_WORD = rf"[^\W\d{_RAISED}][^\W{_RAISED}]*"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?"
_NUMBERED_MODEL = r"[45][pP][lL]\b"
_TOKEN = re.compile(
    rf"""(?P<imaginary>{_NUMBER}[jJ]\b)
       |(?P<counted>(?:{_WORD}|{_NUMBERED_MODEL})\[\ *\w+\ *\])
       |(?P<name>{_WORD}(?:\.{_WORD})*|{_NUMBERED_MODEL})
       |(?P<number>{_NUMBER})
       |(?P<comment>\#[^\r\n]*)
       |(?P<prime>(?<=[\w`])['′’″]+)
       |(?P<sign>\*\*|[<>=!+]=|[-+*/^(),<>=&|−×·÷≤≥≠;~])
       |(?P<quoted>`(?:[^`]|``)+`)
       |(?P<text>"[^"]*"|'[^']*')
       |(?P<raised>⁻?[{_RAISED}]+)
       |(?P<stray>\S)""",
    re.VERBOSE,
)
_PLAIN_NAME = re.compile(_WORD)
_SPELLINGS = {"**": "^", "−": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="}
_SPELLINGS |= {"and": "&", "or": "|", "not": "not"}
_PLAIN_DIGITS = str.maketrans(_RAISED + "⁻−", "0123456789--")
CONSTANT_NAMES = frozenset({"pi", "π", "np.pi", "numpy.pi", "math.pi"})
_FOR_STRAYS = dict.fromkeys("`'\"", "Close the quote.")
_FOR_STRAYS |= dict.fromkeys("[]{}", "Use round brackets, or write a count as gaussian[3] or gaussian[auto].")


class Token(NamedTuple):
    """A number, a name or a sign, and where it stands in the text."""

    kind: str
    text: str
    begin: int
    end: int


@lru_cache(maxsize=16)  # each kind of model looks at a new text
def tokenize(text: str) -> list[Token]:
    if len(text) > limits.FORMULA_LENGTH:
        raise InputError(
            f"The formula has {len(text):,} characters, and the limit is {limits.FORMULA_LENGTH:,}. Shorten it."
        )
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup or "", match.group()
        if kind == "comment":
            continue
        if word in _SPELLINGS:
            kind, word = "sign", _SPELLINGS[word]
        elif kind == "quoted":
            word = word[1:-1].replace("``", "`")
        elif kind in ("number", "raised", "imaginary"):
            word = word.translate(_PLAIN_DIGITS)
        elif kind == "prime":
            word = "'" * (len(word) + word.count("″"))
        elif kind == "stray":
            remedy = _FOR_STRAYS.get(word, "Quote an odd column name in backticks.")
            if text.startswith((".*", "./", ".^"), match.start()):
                remedy = "Leave it out: every operator works row by row."
            raise error_at(text, match.start(), f"The character {word!r} has no meaning here. {remedy}")
        tokens.append(Token(kind, word, *match.span()))
    tokens.append(Token("end", "", len(text), len(text)))
    return tokens


def quote_as_base(name: str) -> str:
    """For a name that may stand under a power, where a bare `e` is Euler's number."""
    return "`e`" if name == "e" else quote(name)


def error_at(text: str, place: int, message: str) -> InputError:
    """In a text of several lines it gives the line's number, counted from the first that is not blank."""
    first, last = text.rfind("\n", 0, place) + 1, (text + "\n").find("\n", place)
    begin = max(first, place - 60)
    excerpt = "".join(c if c.isprintable() else " " for c in text[begin : min(last, place + 40)])
    if "\n" in text.strip():
        line = (text[:place] + "^").lstrip().count("\n") + 1
        message = f"Line {line}: {message}"
    error = InputError(f"{message}\n  {excerpt}\n  {' ' * (place - begin)}^")
    error.place = text, place
    return error


def quote(name: str) -> str:
    """A column's name as a formula must spell it."""
    plain = _PLAIN_NAME.fullmatch(name) and name not in CONSTANT_NAMES and name not in _SPELLINGS
    return name if plain else "`" + name.replace("`", "``") + "`"
