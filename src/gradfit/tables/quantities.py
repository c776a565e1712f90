"""Arrays that carry a unit of pint, which is never imported."""

from typing import Any

import numpy as np

from gradfit.errors import InputError


def unit_of(values: Any) -> str | None:
    """The unit in symbols, also of an xarray that wraps a quantity, or of a list by its first member."""
    quantity = None if type(values) is np.ndarray else _quantity_in(values)
    return None if quantity is None else f"{quantity.units:~C}"


def in_unit(unit: str | None, values: Any, name: str, is_difference: bool = False) -> Any:
    """The magnitudes in `unit`. Plain numbers are taken to be in it already.

    A difference, such as a sigma, is converted without the offset between °C and K.
    """
    if unit is None or (quantity := _quantity_in(values)) is None:
        return values
    if isinstance(values, list | tuple):
        return [in_unit(unit, part, name, is_difference) for part in values]
    try:
        if not is_difference:
            return quantity.m_as(unit)
        zero, one = (type(quantity)(size, unit) for size in (0.0, 1.0))
        return (quantity - type(quantity)(0.0, quantity.units)).m_as((one - zero).units)
    except (TypeError, AttributeError, ValueError) as error:  # another dimension, or an unknown unit
        raise InputError(
            f"{name} is in {unit_of(quantity) or 'no unit'}, which cannot be converted to {unit or 'a pure number'}. "
            "Correct its unit."
        ) from error


def _quantity_in(values: Any) -> Any:
    while isinstance(values, list | tuple) and values:
        values = values[0]
    if hasattr(type(values), "coords"):
        values = getattr(values, "data", None)
    return values if hasattr(type(values), "m_as") else None
