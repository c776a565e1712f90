"""The annotations of compiled code, beside `int`, `float`, `bool` and the structs."""

from typing import Annotated, Any

Doubles = Annotated[Any, "pointer to float64"]
Integers = Annotated[Any, "pointer to int64"]
Packed = Annotated[Any, "pointer to int64, given from Python as bytes"]
Lanes = Annotated[Any, "WIDTH float64 values in one vector"]
Mask = Annotated[Any, "a truth value in each lane"]
WIDTH = 8
