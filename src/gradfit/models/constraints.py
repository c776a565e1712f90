"""What the user says about parameters by name: starts, bounds and fixed values."""

import copy
import math
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from gradfit.errors import InputError
from gradfit.text import listing

Ranges = Mapping[str, tuple[float, float]]


class Constraints:
    """Starts, bounds and fixed values, checked against each other.

    Equal bounds count as a fixed value, and a fixed parameter needs no start and no bounds. For many curves,
    `as_start` makes each start an array.
    """

    is_lenient = False

    def __init__(
        self, start: Any = None, bounds: Any = None, fixed: Any = None, as_start: Callable[[Any], Any] = float
    ) -> None:
        self.start = {} if start is None else named_numbers(start, "start", as_start)
        self.fixed = {} if fixed is None else named_numbers(fixed, "fixed")
        self.bounds = {} if bounds is None else _bounds(bounds)
        self.names = (*self.start, *self.fixed, *self.bounds)
        self.patterns: Any = None
        if any(map(_is_pattern, self.names)):
            self.patterns = self.start, self.bounds, self.fixed, as_start
            self.start, self.bounds, self.fixed = (
                {name: value for name, value in part.items() if not _is_pattern(name)}
                for part in self.patterns[:3]
            )
            self.names = (*self.start, *self.fixed, *self.bounds)
        if self.fixed or self.bounds:
            self._reconcile()

    @classmethod
    def by_position(cls, names: tuple[str, ...], start: list[float], bounds: list[Any]) -> "Constraints":
        """For all of the names, or for none. A finite start alone needs none of the checks."""
        if bounds or not math.isfinite(sum(start)):
            return cls(dict(zip(names, start)), dict(zip(names, bounds)) or None)
        plain = cls.__new__(cls)
        plain.start, plain.fixed, plain.bounds, plain.patterns = dict(zip(names, start)), {}, {}, None
        plain.names = names if start else ()
        return plain

    def leniently(self) -> "Constraints":
        """For a model whose count of components is open, in which a pattern may match nothing."""
        other = copy.copy(self)
        other.is_lenient = True
        return other

    def matched(self, parameters: tuple[str, ...]) -> "Constraints":
        """With each key that ends in * given to the parameters that begin so. A longer key wins."""
        if not self.patterns:
            return self
        *parts, as_start = self.patterns
        found = []
        for part in parts:
            own: dict[str, Any] = {}
            for pattern in sorted(filter(_is_pattern, part), key=len):
                names = [name for name in parameters if name.startswith(pattern[:-1])]
                if not (names or self.is_lenient):
                    raise InputError(f"{pattern!r} matches no parameter. They are: {listing(parameters)}.")
                own |= dict.fromkeys(names, part[pattern])
            found.append(own | {name: value for name, value in part.items() if not _is_pattern(name)})
        # What is said of one parameter by name outweighs a pattern in another option.
        start, bounds, fixed = found
        fixed = {name: value for name, value in fixed.items() if name in parts[2] or name not in parts[0]}
        bounds = {name: pair for name, pair in bounds.items() if name in parts[1] or name not in parts[2]}
        return Constraints(start, bounds, fixed, as_start)

    def _reconcile(self) -> None:
        for name, (low, high) in self.bounds.items():
            for kind, values in (("start", self.start), ("fixed value", self.fixed)):
                if name in values and not _is_within(values[name], low, high):
                    value = np.min(values[name]) if np.min(values[name]) < low else np.max(values[name])
                    raise InputError(
                        f"The {kind} of {name}, {value:g}, is outside its bounds ({low:g}, {high:g}). Change one."
                    )
            if low == high:
                self.fixed[name] = low
        self.start = {name: value for name, value in self.start.items() if name not in self.fixed}
        self.bounds = {name: pair for name, pair in self.bounds.items() if name not in self.fixed}

    def with_start(self, start: dict[str, float]) -> "Constraints":
        return Constraints(start, self.bounds, self.fixed)

    def with_fixed(self, values: dict[str, float]) -> "Constraints":
        bounds = {name: pair for name, pair in self.bounds.items() if name not in values}
        return Constraints(self.start, bounds, self.fixed | values, np.asarray)

    def only(self, is_wanted: Callable[[str], bool]) -> "Constraints":
        """Those on some of the names."""
        other = Constraints()
        other.start, other.fixed, other.bounds = (
            {name: value for name, value in part.items() if is_wanted(name)}
            for part in cast(list[dict[str, Any]], [self.start, self.fixed, self.bounds])
        )
        other.names = tuple(filter(is_wanted, self.names))
        return other

    def fixed_among(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name in self.fixed) if self.fixed else ()

    def with_ranges(self, natural: Ranges) -> Ranges:
        """The bounds, and a named model's own ranges where neither a bound nor a start says otherwise."""
        started = natural.keys() & self.start.keys()
        ruled_out = {name for name in started if not _is_within(self.start[name], *natural[name])}
        return {name: span for name, span in natural.items() if name not in ruled_out} | self.bounds

    def are_broken_by(self, values: Mapping[str, Any]) -> Any:
        broken = [(values[name] < low) | (values[name] > high) for name, (low, high) in self.bounds.items()]
        return np.any(broken, axis=0)


def _is_pattern(key: object) -> bool:
    return isinstance(key, str) and key.endswith("*")


def _is_within(value: Any, low: float, high: float) -> Any:
    return low <= value <= high if type(value) is float else ((low <= value) & (value <= high)).all()


def named_numbers(given: Any, what: str, convert: Callable[[Any], Any] = float) -> dict[str, Any]:
    try:
        values = {name: convert(value) for name, value in given.items()}
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must give a number for each name, as in {what}={{'a': 1.5}}.") from error
    if convert is not float or not math.isfinite(sum(values.values())):
        for name, value in values.items():
            for wrong in np.ravel(value)[~np.isfinite(np.ravel(value))]:
                raise InputError(f"{what} gives {name} the value {wrong}. Give a finite number.")
    return values


def _bounds(given: Mapping[str, Any]) -> dict[str, tuple[float, float]]:
    try:
        bounds = {
            name: (-math.inf if low is None else float(low), math.inf if high is None else float(high))
            for name, (low, high) in given.items()
        }
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            "bounds must give (low, high) for each name, as in bounds={'a': (0, None)}."
        ) from error
    for name, (low, high) in bounds.items():
        if not low <= high or low == math.inf or high == -math.inf:
            raise InputError(
                f"The bounds of {name}, ({low:g}, {high:g}), leave no value. Put the lower one first."
            )
    return bounds
