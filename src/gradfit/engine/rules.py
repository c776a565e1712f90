"""The update rules, as their papers give them.

Each takes the gradient g, its two memories m and v, and the run's settings, and returns the amount to
subtract from the parameters with the new memories.
"""

from gradfit.engine.interpreter import Job
from gradfit.jit.kernels import Doubles, Integers, Struct, choice, inline, struct
from gradfit.jit.lanes import Lanes, sqrt

Update = tuple[Lanes, Lanes, Lanes]


@struct
class Run(Struct):
    """A descent in progress. Vectors of parameters are padded with zeros to whole lanes."""

    job: Job  # gives the value and the derivatives, or for `by_rows` the offset and the basis
    scorer: Job
    size: int
    rows: int
    batch: int
    by_rows: int  # a linear model with small batches: its rows are computed once for a whole block
    plain_columns: Integers  # for `by_rows`: the column that is each derivative, or -1
    adjacent: int  # how many of the first of those lie side by side in memory
    is_plain: int  # plain steps on squares, one row at a time
    rule: int
    base_rate: float
    rate: float
    decay: float
    beta1: float
    beta2: float
    beta1_power: float
    beta2_power: float
    epsilon: float
    lookahead: float  # the share of the last step by which the gradient is taken ahead
    constrained: int  # whether there are bounds, a ridge or a look ahead
    ridge: Doubles
    lower: Doubles
    upper: Doubles
    whitened: int
    whitening: Doubles  # its rows are the directions along which the rule works
    gain: float  # on the whitened gradient

    point: Doubles
    probe: Doubles
    inputs: Doubles
    gradient: Doubles
    step: Doubles
    m: Doubles
    v: Doubles
    block: Doubles
    columns: Doubles  # room for a block of eight
    laid: int
    summary: Doubles
    shuffle: int
    runs: Integers
    run_length: int
    random: int
    position: int
    filled: int
    running_loss: float
    exact_loss: int  # whether each epoch's loss gets a pass of its own
    ceiling: float  # a loss that means divergence
    epoch: int
    status: int
    best: Doubles  # an entry as in the history: the epoch, the loss, the parameters
    history: Doubles
    entries: int
    spacing: int


def plain(g: Lanes, m: Lanes, v: Lanes, run: Run) -> Update:
    return run.rate * g, m, v


def momentum(g: Lanes, m: Lanes, v: Lanes, run: Run) -> Update:
    m = run.beta1 * m + run.rate * g
    return m, m, v


def adagrad(g: Lanes, m: Lanes, v: Lanes, run: Run) -> Update:
    v = v + g * g
    return run.rate * g / (sqrt(v) + run.epsilon), m, v


def rmsprop(g: Lanes, m: Lanes, v: Lanes, run: Run) -> Update:
    v = run.beta2 * v + (1.0 - run.beta2) * g * g
    return run.rate * g / (sqrt(v) + run.epsilon), m, v


def adam(g: Lanes, m: Lanes, v: Lanes, run: Run) -> Update:
    m = run.beta1 * m + (1.0 - run.beta1) * g
    v = run.beta2 * v + (1.0 - run.beta2) * g * g
    return run.rate * (m / (1.0 - run.beta1_power)) / (sqrt(v / (1.0 - run.beta2_power)) + run.epsilon), m, v


_TABLE = (plain, momentum, adagrad, rmsprop, adam)
RULES = {rule.__name__: code for code, rule in enumerate(_TABLE)}
apply_rule = choice([inline(rule) for rule in _TABLE])
