"""The words after `gradfit fit`: a table and its model, or several such pairs. A model may be in a file."""

import os
import re
from typing import NamedTuple

from gradfit import limits
from gradfit.errors import InputError

_FILE_NAME = re.compile(r"[^=]*\.[A-Za-z]\w{1,6}")
_OF_A_STATEMENT = re.compile(r"[=~(*^\[]|(?<![eE])\+|^\s*-\s")
_MOST_BYTES = 4 * limits.FORMULA_LENGTH  # UTF-8 takes up to four for a character


class Pair(NamedTuple):
    """`model_file` is where the model's text came from, if from a file."""

    table: str
    model: str
    model_file: str | None


def pairs_in(words: list[str]) -> list[Pair]:
    """The shell splits a formula, and expands a pattern, unless it is in quotes."""
    first, *rest = words
    pairs = [_pair(first, rest[0] if rest else "line")]
    tables, models = rest[1::2], rest[2::2]
    if not all(_FILE_NAME.fullmatch(word) or os.path.isfile(word) for word in tables) or any(
        map(_is_other_file, models)
    ):
        raise InputError(f"Got {len(rest)} words as the model: {' '.join(rest)}. Put a formula in quotes.")
    if len(tables) > len(models):
        raise InputError(f"{tables[-1]} has no model. Write each table with its own: FILE MODEL FILE MODEL.")
    return pairs + list(map(_pair, tables, models))


def condition_in(word: str | None) -> tuple[str | None, str | None]:
    """The value of --where, and its file if it has one: a long list of rows would not fit on a command line."""
    if word is None or not _is_text_file(word):
        return word, None
    try:
        with open(path := os.path.expanduser(word), encoding="utf-8-sig") as file:
            return file.read().strip(), path
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read the condition in {word}. Check its name, and that it is UTF-8."
        ) from error


def _is_text_file(word: str) -> bool:
    return word.lower().endswith(".txt")


def _is_other_file(word: str) -> bool:
    return os.path.isfile(word) and "." in word and not _is_text_file(word)


def _pair(table: str, word: str) -> Pair:
    if _is_other_file(word):
        raise _not_a_model(word)
    if not _is_text_file(word) or ("=" in word and not os.path.exists(word)):
        return Pair(table, word.strip(), None)
    path = os.path.expanduser(word)
    return Pair(table, _read_model(path), path)


def _not_a_model(path: str) -> InputError:
    return InputError(
        f'{path} is a file, not a model. For several files, quote a pattern: "runs/*.csv". '
        "A model's own file holds statements, and ends in .txt."
    )


def _read_model(path: str) -> str:
    if not os.path.isfile(path):
        raise InputError(f"There is no model file {path}. Check its name, or give the formula in quotes.")
    try:
        with open(path, "rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
    text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace")).rstrip()
    lines = [code for line in text.split("\n") if (code := line.partition("#")[0].strip("\0 \t"))]
    if _are_data(lines):
        raise _not_a_model(path)
    if len(content) > _MOST_BYTES or len(text) > limits.FORMULA_LENGTH:
        raise InputError(f"{path} is longer than a model's {limits.FORMULA_LENGTH:,} characters. Shorten it.")
    if any("\0" in line or "\ufffd" in line for line in lines):  # a comment may be in any encoding
        raise InputError(f"{path} is not UTF-8 text. Save it in that encoding.")
    if not lines:
        raise InputError(f"{path} holds no model. Write its statements there, one on each line.")
    if len(lines) == 1 and re.fullmatch(r"[\w +-]+", lines[0]):
        return lines[0]  # a name such as auto must stand alone
    # Errors count lines from the first that is not blank, so a comment holds the place of the first.
    return text if text.partition("\n")[0].strip() else "#" + text


def _are_data(lines: list[str]) -> bool:
    """Whether most lines hold digits, and nothing of a statement."""
    rows = sum(bool(re.search(r"\d", line)) and not _OF_A_STATEMENT.search(line) for line in lines)
    return len(lines) > 1 and 2 * rows >= len(lines)
