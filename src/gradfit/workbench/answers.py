"""What the library says of a fit, in the words and digits that the screen shows."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from gradfit.errors import InputError
from gradfit.workbench.call import number, number_or_text

_FAR = 0.1  # the share of the least loss by which a descent may end above it
_OF_THE_COMMAND = re.compile(r" \(--[^()]*\)| or --by| gradfit show prints their first rows\.")
_ARGUMENT = re.compile(r"(?<= )(x|y|by|missing|header|table|sheet|separator|decimal|encoding)=(?=[ ,.])")
_ON_THE_SCREEN = {  # what the library says, and how it is done here
    r"fit them with fit_many": "choose their column as the group",
    r"(use|fit each( series apart)? with) fit_many( with by=)?": "choose a group",
    r"Use sheet= for another": "The table menu has the others",
    r"give encoding=|give its encoding, as in encoding=\S+(?=\.)": "give the encoding under Reading the file",
    r"trials= or --trials": "the trials menu",
    r"Say so with [xy]=( and y=)?": "Choose under Data",
}


class Quantity(NamedTuple):
    """A value and its error, also as rounded text. One that cannot be worked out has a `problem`."""

    name: str
    value: float = math.nan
    error: float = math.nan
    shown: str = ""
    shown_error: str = ""
    problem: str = ""

    def text(self, fixed: Collection[str]) -> str:
        return f"{self.value:.10g} (fixed)" if self.name in fixed else f"{self.shown} ± {self.shown_error}"


def in_words(message: object) -> str:
    """A message of the library, without the command's options and Python's arguments."""
    text = _OF_THE_COMMAND.sub("", str(message))
    for pattern, words in _ON_THE_SCREEN.items():
        text = re.sub(pattern, words, text)
    return _ARGUMENT.sub(r"\1", text)


def tidied(number: str) -> str:
    return re.sub(r"e\+?(-?)0?", r"e\1", number).replace("inf", "∞").replace("nan", "?")


def quantity(name: str, value: float, error: float) -> Quantity:
    from gradfit.results.text import with_error  # late, since it loads the engine

    shown, shown_error = with_error(value, error)
    return Quantity(name, value, error, tidied(shown), tidied(shown_error))


def parameters(fit: Any) -> list[Quantity]:
    errors = fit.errors
    return [quantity(name, value, errors[name]) for name, value in fit.params.items()]


def derived(fit: Any, expressions: tuple[str, ...]) -> list[Quantity]:
    """The model's own quantities, then the user's."""
    found = [quantity(name, *pair) for name, pair in fit.derived.items() if name not in expressions]
    for expression in expressions:
        try:
            found.append(quantity(expression, *fit.derive(expression)))
        except InputError as error:
            found.append(Quantity(expression, problem=str(error).partition("\n")[0]))
    return found


def between(low: Any, high: Any) -> str:
    """Both ends with the digits that their distance warrants."""
    if np.asarray(low).dtype.kind in "Mm":
        return f"{cell(low)} to {cell(high)}"
    low, high = float(low), float(high)
    reach = (high - low) / 4 if math.isfinite(high - low) else math.nan
    ends = [quantity("", end, reach).shown if reach > 0 else tidied(f"{end:.4g}") for end in (low, high)]
    return " to ".join(ends)


def is_above_minimum(fit: Any) -> bool:
    """Whether a descent ran out of epochs far from the least loss."""
    return bool(fit.status == "epochs_done" and fit.at({}).loss - fit.least_loss > _FAR * abs(fit.least_loss))


def intervals(fit: Any, names: list[str], level: float) -> dict[str, str]:
    """Far from the minimum a profile need not even hold the value, so none is asked for."""
    found = dict.fromkeys(names, "no interval")
    if not is_above_minimum(fit):
        for name in names:
            with suppress(InputError):
                found[name] = between(*fit.interval(name, level))
    return found


def cell(value: Any) -> str:
    """A number, a date or a label."""
    if value is None or value != value:
        return ""
    if isinstance(value, np.datetime64):
        return str(value.astype("M8[s]")).removesuffix("T00:00:00").replace("T", " ")
    if isinstance(value, np.timedelta64):
        return str(value.astype("m8[s]").item())
    return f"{value:.8g}" if isinstance(value, float) else str(value)


def quality(fit: Any, has_known_noise: bool) -> list[tuple[str, str]]:
    """Several outputs each have their own scatter, among the noise's parameters."""
    measures = {"R²": r_squared(fit.r2)}
    if has_known_noise:
        measures["reduced χ²"] = f"{fit.reduced_chi2:.4g}"
    elif len(fit.outputs) == 1:
        measures["residual SD"] = f"{fit.residual_sd:.4g}"
    measures |= {"AICc": f"{fit.aicc:.1f}", "points": f"{fit.rows['used']:,}"}
    return [(name, tidied(text)) for name, text in measures.items()]


def r_squared(r2: float) -> str:
    """With enough digits to show how far it is from 1."""
    gap = abs(1 - r2)
    return f"{r2:.{max(4, 1 - math.floor(math.log10(gap))) if 1e-9 < gap < 1 else 4}g}"


def real_outputs(fit: Any) -> list[Any]:
    parts = fit.parts
    return [part for name in fit.outputs for part in parts[name].real_parts]


def predictions(fit: Any, typed: Mapping[str, str], level: float) -> Iterator[tuple[str, str]]:
    """Lines of a label and a value, for each output whose inputs are typed."""
    for part in real_outputs(fit):
        if not all(typed.get(name, "").strip() for name in part.inputs):
            continue
        at = {name: _input(typed[name], name, part.clocks.get(name)) for name in part.inputs}
        bands = {label: part.band(at, kind, level) for label, kind in _bands(part).items()}
        low, high = bands["the curve"]
        shown = quantity("", part.predict(at), (high - low) / 4).shown.replace("?", "no value")
        yield (
            "distance" if part.is_shape else part.target,
            shown + " (extrapolated)" * bool(part.extrapolates(at)),
        )
        yield from ((f"  {label}", between(*ends)) for label, ends in bands.items())


def inversions(fit: Any, typed: str, level: float) -> Iterator[tuple[str, str]]:
    y, parts = number(typed, "Inverting"), real_outputs(fit)
    for part in parts:
        label = part.inputs[0] + f" from {part.target}" * (len(parts) > 1)
        try:
            found = {words: part.invert(y, kind, level) for words, kind in _bands(part).items()}
        except InputError as error:
            if len(parts) == 1:
                raise
            yield label, str(error).partition(". ")[0]
            continue
        x, low, high = found["the curve"]
        yield label, quantity("", x, (high - low) / 4).shown if isinstance(x, float) else cell(x)
        yield from ((f"  {words}", between(*ends[1:])) for words, ends in found.items())


def _bands(part: Any) -> dict[str, str]:
    return {"the curve": "confidence"} | ({"a new point": "prediction"} if part.knows_new_noise else {})


def _input(text: str, name: str, clock: Any) -> Any:
    if not (clock and clock.origin) or isinstance(number_or_text(text), float):
        return number(text, name)
    try:
        return np.datetime64(text.strip())
    except ValueError:
        raise InputError(f"{name} needs a date, not {text[:30]!r}. Write it like 2024-01-31.") from None
