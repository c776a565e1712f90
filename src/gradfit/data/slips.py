"""A misspelt output or tie would pass for a definition that does nothing, so those are refused."""

from collections import Counter
from collections.abc import Mapping, Sequence

from gradfit.data.matching import near_misses
from gradfit.formula.parser import Formula
from gradfit.formula.tokens import quote
from gradfit.text import listing


def check_outputs(idle: Mapping[str, Formula], unused_columns: Sequence[str]) -> None:
    """`idle` are the definitions that nothing uses."""
    if slip := near_misses(list(idle), unused_columns):
        raise idle[slip[0]].fail(
            f"{slip[0]} is not a column. Did you mean {quote(slip[1])}? If it is a definition, rename it."
        )


def check_ties(
    statements: Sequence[Formula], idle: Mapping[str, Formula], constant: Sequence[Formula], own: set[str]
) -> None:
    """`own` are the names of the named models, and `constant` the definitions that use no column."""
    for name, statement in idle.items():
        meant = _like(name, own)
        is_summary = name == _stem(name) and len(set(meant).intersection(statement.names)) >= min(
            2, len(meant)
        )
        if own and (statement.right.op == "number" or (meant and not is_summary)):
            raise statement.fail(
                f"{name} is not a parameter of the named models. To tie one, use: {listing(meant or sorted(own))}. "
                "If it is a definition, use it or rename it."
            )
    mentions = Counter(name for statement in statements for name in (*statement.names, statement.name))
    for tie in [statement for statement in constant if statement.name in own]:
        for token in tie.mentions:
            if token.text not in own and mentions[token.text] == 1 and (meant := _like(token.text, own)):
                raise tie.fail(
                    f"{token.text} would be a new parameter, and the tie would hold nothing. "
                    f"Use one of: {listing(meant)}; or choose a name unlike those.",
                    token,
                )


def _stem(name: str) -> str:
    return name.rstrip("0123456789_")


def _like(name: str, own: set[str]) -> list[str]:
    """Those that differ from the name only in their number, or by a slip of the hand."""
    stems = {_stem(other) for other in own if len(_stem(other)) > 1}
    slip = near_misses([_stem(name)], sorted(stems))
    stem = _stem(name) if _stem(name) in stems else slip and slip[1]
    return sorted(other for other in own if _stem(other) == stem)
