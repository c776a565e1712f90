"""Where one statement ends and the next begins."""

from functools import lru_cache
from itertools import pairwise

from gradfit.errors import InputError
from gradfit.formula.state_sides import sign_in
from gradfit.formula.tokens import Token, tokenize


@lru_cache(maxsize=16)
def split(text: str) -> list[list[Token]]:
    """Each statement's tokens, with an end of its own. A line that cannot begin one continues the one before."""
    statements: list[list[Token]] = []
    is_closed = True
    for line in _lines(text):
        if _is(line[0], ";"):
            line, is_closed = line[1:], True
        if line and (is_closed or _begins(line, statements[-1])):
            statements.append([])
        if line:
            statements[-1] += line
            is_closed = False
    if not statements:
        raise InputError("The model is empty. Write a formula, or the name of a model.")
    return [[*tokens, Token("end", "", tokens[-1].end, tokens[-1].end)] for tokens in statements]


def _lines(text: str) -> list[list[Token]]:
    """A semicolon, too, begins a line."""
    tokens = tokenize(text)[:-1]
    lines = [tokens[:1]] if tokens else []
    for before, token in pairwise(tokens):
        if _is(token, ";") or not {"\n", "\r"}.isdisjoint(text[before.end : token.begin]):
            lines.append([])
        lines[-1].append(token)
    return lines


def _begins(line: list[Token], before: list[Token]) -> bool:
    if sign_in(line) and sign_in(before):
        return True
    # Otherwise it does where an operator would be missing between the two.
    has_ended = before[-1].kind != "sign" or _is(before[-1], ")")
    has_begun = line[0].kind not in ("sign", "raised") or _is(line[0], "(")
    return has_ended and has_begun and not sum(_is(token, "(") - _is(token, ")") for token in before)


def _is(token: Token, *signs: str) -> bool:
    return token.kind == "sign" and token.text in signs
