"""The left sides that speak of a state: dA/dt, A'', A(0), and A before +=."""

import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from gradfit.formula.tokens import Token

INPUTS = ("held", "interpolated")  # the functions that say how a column goes between its rows
RATE, INITIAL, DOSE = "rate", "initial value", "dose"
# Over the tokens' spellings, in which each quoted name is a backtick: dA/dt, d^2A/dt^2, d²A/dt², d2A/dt2.
_LEIBNIZ = re.compile(
    r"d(?P<order>\^\d|\d(?=.*\d$))?(?P<state>`|[^\W\d]\w*)/d(?P<time>`|[^\W\d]\w*?)(?P<again>(?(order)\^?\d))"
)


class StateSide(NamedTuple):
    """Which `part` of a `state` a statement gives. `order` counts the primes.

    `time` is the t of dA/dt, and `since` holds the tokens in the brackets of A(0).
    """

    part: str
    state: Token
    order: int = 0
    time: Token | None = None
    since: Sequence[Token] = ()

    @property
    def name(self) -> str:
        return self.state.text + "'" * self.order


def sides_of(statements: list[list[Token]], is_column: Callable[[str], bool]) -> list[StateSide | None]:
    """A ratio of two columns whose names begin with d is no rate."""
    rates = [_rate(tokens, is_column) for tokens in statements]
    states = {rate.state.text for rate in rates if rate}
    return [rate or _initial_or_dose(tokens, states) for rate, tokens in zip(rates, statements)]


def sign_in(tokens: Sequence[Token]) -> int:
    """The place of the sign that parts the sides, or 0."""
    return next((k for k, t in enumerate(tokens) if t.kind == "sign" and t.text in ("=", "+=", "~")), 0)


def _rate(tokens: list[Token], is_column: Callable[[str], bool]) -> StateSide | None:
    left = tokens[: sign_in(tokens)]
    if not 2 <= len(left) <= 10 or tokens[len(left)].text != "=":
        return None
    if [token.kind for token in left] in (["name", "prime"], ["quoted", "prime"]):
        return StateSide(RATE, left[0], len(left[1].text))
    words = [{"quoted": "`", "raised": f"^{token.text}"}.get(token.kind, token.text) for token in left]
    match = _LEIBNIZ.fullmatch("".join(words))
    if not match or (len(left) == 3 and is_column(left[0].text) and is_column(left[2].text)):
        return None
    order = (match["order"] or "1")[-1]
    if order == "0" or order != (match["again"] or "1")[-1]:
        return None
    state, time = (_within(left, words, *match.span(group)) for group in ("state", "time"))
    return StateSide(RATE, state, int(order), time)


def _within(tokens: list[Token], words: list[str], begin: int, end: int) -> Token:
    """The part of a token that lies at those places of the joined words."""
    k = 0
    while begin >= len(words[k]):
        k, begin, end = k + 1, begin - len(words[k]), end - len(words[k])
    first = tokens[k].begin
    return tokens[k] if words[k] == "`" else Token("name", words[k][begin:end], first + begin, first + end)


def _initial_or_dose(tokens: list[Token], states: Container[str]) -> StateSide | None:
    sign = sign_in(tokens)
    if not sign or tokens[0].kind not in ("name", "quoted"):
        return None
    order = len(tokens[1].text) if tokens[1].kind == "prime" else 0
    rest = tokens[1 + bool(order) : sign]
    if tokens[sign].text == "+=" and not rest:
        return StateSide(DOSE, tokens[0], order)
    is_call = len(rest) > 2 and (rest[0].text, rest[-1].text, tokens[sign].text) == ("(", ")", "=")
    is_meant = tokens[0].text in states or (bool(states) and len(rest) == 3 and rest[1].kind == "number")
    return StateSide(INITIAL, tokens[0], order, since=rest[1:-1]) if is_call and is_meant else None
