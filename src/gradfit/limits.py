"""Sizes past which input is refused at once. Each lies well above real use."""

FORMULA_LENGTH = 100_000
NESTING = 100
PARAMETERS = 2_500
DEGREE = 50
KNOTS = 50
OUTPUTS = 200
TAYLOR_ORDER = 50
TRANSPOSED = 20_000  # rows that become columns
UNPACKED_BYTES = 500_000_000  # of a compressed file
STATES = 100
STEPS, STEPS_FOR_AN_EVENT = 20_000, 20  # of one integration
EVENTS = 100_000  # doses and values of inputs, in one experiment
