"""From the text of options to numbers, names, bounds and methods."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields
from typing import Any, TypeVar

from gradfit.cli.commands import Batching, Command, Descending, Texts
from gradfit.descent.methods import Descent, as_method
from gradfit.errors import InputError
from gradfit.formula.parser import parse_expression

Value = TypeVar("Value")

_BRACKETS = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"  # up to three deep
_ITEM = re.compile(rf"(?:`[^`]*`|{_BRACKETS}|[^,])+")  # a comma in backticks or brackets does not part items
_NAMED = re.compile(r"(\s*`[^`]*`\s*|[^=<>!`]+)=(?!=)(.*)")


def items(texts: Texts, whole: Collection[str] = ()) -> list[str]:
    """The comma-separated parts of a repeated option. A text that is one of `whole` stays in one piece."""
    return [
        item.strip() for text in texts or () for item in ([text] if text in whole else _ITEM.findall(text))
    ]


def names(texts: Texts, whole: Collection[str] = ()) -> list[str]:
    return [item if item in whole else item.strip("`") for item in items(texts, whole)]


def number(text: str, option: str) -> float:
    """A number, or a formula with no names, such as pi/2."""
    try:
        return float(text)
    except ValueError:
        try:
            root = parse_expression(text).right
        except InputError:
            root = None
    if root is None or root.op != "number":
        raise InputError(f"{option} needs a number, not {text.strip()!r}. Write it like 1.5, 2e-3 or pi/2.")
    return root.value


def number_or_text(text: str | None) -> float | str | None:
    try:
        return text if text is None else float(text)
    except ValueError:
        return text


def pairs(texts: Texts) -> Iterator[tuple[str, str]]:
    """Each item's name, which is empty if it has none, and its value."""
    for item in items(texts):
        name, _, value = item.rpartition("=")
        yield name.strip().strip("`"), value.strip()


def named(texts: Texts, option: str, convert: Callable[[str, str], Value]) -> dict[str, Value] | None:
    found: dict[str, Value] = {}
    for name, value in pairs(texts):
        if not name:
            raise InputError(
                f"{value!r} in {option} has no name. Write name=value, and decimals with a point."
            )
        if name in found:
            raise InputError(f"{option} gives {name} twice. Give it once.")
        found[name] = convert(value, option)
    return found or None


def by_name(texts: Texts, option: str, columns: Collection[str], what: str) -> Any:
    """One number, column or formula; or one for each input or output named, whichever `what` says."""
    if texts and len(texts) == 1 and (texts[0] in columns or not _NAMED.match(texts[0])):
        return number_or_text(texts[0])
    matches = [_NAMED.match(item) for item in items(texts)]
    found = {
        match[1].strip().strip("`"): number_or_text(match[2].strip())
        for match in matches
        if match and match[2].strip()
    }
    if len(found) < len(matches):
        raise InputError(f"{option} has several values, so name each {what} once, as in t=0.1,u=0.2.")
    return found or None


def span(text: str, option: str) -> tuple[float | None, float | None]:
    if text.count(":") != 1:
        raise InputError(f"{option} needs low:high, not {text!r}. Write it like tau=0:10, tau=0: or tau=:10.")
    low, high = (number(side, option) if side.strip() else None for side in text.split(":"))
    return low, high


def prior(text: str, option: str) -> tuple[float, float]:
    parts = re.split(r":|±|\+/?-", text)
    if len(parts) != 2:
        raise InputError(f"{option} needs mean:sd, not {text!r}. Write it like k=2.5:0.1.")
    return number(parts[0], option), number(parts[1], option)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given(command: Command, *options: str) -> list[str]:
    """Those of the options that the user typed."""
    values = {name: getattr(command, name, None) for name in options}
    switches = {field.name for field in fields(command) if field.default is False}
    return [name for name, value in values.items() if (value if name in switches else value is not None)]


def typed(command: Command, *options: str) -> dict[str, Any]:
    """What was not typed is left to the library's defaults."""
    return {name: getattr(command, name) for name in given(command, *options)}


def refuse(command: Command, options: Collection[str], reason: str) -> None:
    """An option that would have no effect is a mistake, and is never passed over."""
    for name in given(command, *options):
        opposites = {"shuffle": "no_shuffle", "day_first": "month_first"}
        raise InputError(f"{flag(opposites[name] if getattr(command, name) is False else name)} {reason}")


def methods(command: Descending) -> list[Descent | None]:
    """Each method named, at each learning rate. None stands for the default solver."""
    kinds = [as_method(name) for name in items(command.method)] or [None]
    options = [field.name for field in fields(Batching) if field.name != "method"]
    if not any(kinds):
        idle = [name for name in options if name != "seed" or not given(command, "bootstrap")]
        refuse(command, idle, "is for a descent method, not the default solver. Add --method, such as gd.")
    if not any(hasattr(kind, "momentum") for kind in kinds):
        refuse(command, ["momentum"], "is only for the methods momentum and nesterov. Choose one of those.")
    settings: dict[str, Any] = {name: getattr(command, name) for name in given(command, *options)}
    rates: list[Any] = [number(text, "--learning-rate") for text in items(command.learning_rate)] or [None]

    def configured(kind: Descent, rate: float | None) -> Descent:
        own = {name: value for name, value in settings.items() if hasattr(kind, name)}
        own["learning_rate"] = rate
        return type(kind)(**own)

    chosen = list(dict.fromkeys(kind and configured(kind, rate) for kind in kinds for rate in rates))
    if settings.get("shuffle") and not any(method and method.batch_size for method in chosen):
        raise InputError(
            "--shuffle changes nothing when each step uses all rows. Add --batch-size, or use sgd."
        )
    return chosen
