"""Python functions as models."""

from collections.abc import Callable
from typing import Any

from gradfit.api.options import Options
from gradfit.data.binding import Binding, Names
from gradfit.tables.table import Table


def bind_function(
    function: Callable[..., Any], table: Table, x: Names, y: Names, options: Options
) -> tuple[Table, Binding]:
    raise NotImplementedError
