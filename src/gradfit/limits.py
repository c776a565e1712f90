"""Sizes past which input is refused at once. Each lies well above real use."""

FORMULA_LENGTH = 100_000
NESTING = 100
PARAMETERS = 2_500
DEGREE = 50
TAYLOR_ORDER = 50
