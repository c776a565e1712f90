"""Many curves' results as an xarray Dataset."""

from typing import Any

import numpy as np

from gradfit.engine.state import STATUSES
from gradfit.errors import InputError
from gradfit.inference.collection import Collection


def as_dataset(curves: Collection, columns: dict[str, np.ndarray], labels: int) -> Any:
    """The first `labels` of the columns name the curves, and become the dimensions."""
    try:
        import xarray
    except ImportError as error:
        raise InputError("to_xarray needs xarray. Install it with: pip install xarray") from error

    names = list(columns)[:labels]
    results = dict(list(columns.items())[labels:])
    results[[*results][-1]] = np.array(STATUSES)[
        curves.outcomes.estimates.status
    ]  # objects would cost xarray time
    if curves.keys:
        keys = {name: ("", columns[name]) for name in names}
        flat = xarray.Dataset({name: ("", column) for name, column in results.items()}, keys)
        found = (
            flat.swap_dims({"": names[0]}) if labels == 1 else flat.set_index({"": tuple(names)}).unstack()
        )
    else:
        dimensions = names[: len(curves.shape)]
        variables = {name: (dimensions, column.reshape(curves.shape)) for name, column in results.items()}
        found = xarray.Dataset(variables, curves.axes)
    return found.assign_attrs(model=curves.model.shown)
