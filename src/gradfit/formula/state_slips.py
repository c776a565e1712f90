"""Differential equations that are written as in a book, with more than the derivative on the left."""

import re
from collections.abc import Callable

from gradfit.errors import InputError
from gradfit.formula.state_sides import sides_of, sign_in
from gradfit.formula.statements import split
from gradfit.formula.tokens import error_at

# Over a left side's tokens, with spaces between them.
_DERIVATIVES = (
    re.compile(r"(?P<state>\w+) '"),
    re.compile(r"\b(?P<whole>d(?: \^ \d |\d)?(?P<state>[^\W\d]\w*))(?: \( \w+ \))? / d[^\W\d]"),
)
_RUN_TOGETHER = re.compile(r"^(?P<whole>d(?P<state>\w+?)_?dt)$")


def misplaced_derivative(text: str, is_column: Callable[[str], bool], has_y: bool) -> InputError | None:
    """For a model that was refused. With a y, any one name may stand on the left."""
    try:
        statements = split(text)
    except InputError:
        return None
    names = [token.text for tokens in statements for token in tokens]
    for tokens, side in zip(statements, sides_of(statements, is_column)):
        left = " ".join("'" if token.kind == "prime" else token.text for token in tokens[: sign_in(tokens)])
        for pattern in () if side else _DERIVATIVES if has_y else (*_DERIVATIVES, _RUN_TOGETHER):
            if not (found := pattern.search(left)):
                continue
            state, whole = found["state"], found.groupdict().get("whole")
            is_name = whole and (is_column(whole) or names.count(whole) > 1)
            if not is_name and (names.count(state) > (not whole) or is_column(state)):
                return error_at(
                    text,
                    tokens[0].begin,
                    f"Write the highest derivative alone on the left, as in d{state}/dt = … or {state}'' = …, "
                    "and all else on the right.",
                )
    return None
