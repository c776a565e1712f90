"""A loop within a graph: a step on a few values in each row, taken until they have settled."""

from collections.abc import Callable, Sequence
from struct import pack

import numpy as np

from gradfit.engine.interpreter import Callee, Job, aligned
from gradfit.engine.tape import Tape, build_tape
from gradfit.formula.graph import Graph, Node, Routine, graft, walk
from gradfit.jit.kernels import address

_BLOCK = 128  # rows that wait for the slowest among them


def settle(first: Sequence[Node], step: Callable[..., Sequence[Node]], most_turns: int) -> list[Node]:
    """The last state, as nodes whose derivatives count as zero.

    `step` takes a state's entries and gives the next ones. The last entry says that a row has settled.
    """
    graph = first[0].graph
    state = [graph.name(f" state {k}") for k in range(len(first))]
    following, changing = step(*state), graph.bits(node.value for node in state)
    # What does not change from turn to turn is worked out once, by the calling tape.
    below = [arg for node in walk(*following) if node.uses & changing for arg in node.args]
    operands = [
        node for node in dict.fromkeys([*below, *following]) if node.uses and not node.uses & changing
    ]
    inner = Graph()
    names = {node: inner.name(str(k)) for k, node in enumerate([*state, *operands])}
    routine = Iteration(graft(following, inner, names), most_turns)
    return [graph.call(routine, k, [*first, *operands]) for k in range(len(first))]


class Iteration(Routine):
    """`following` is the next state. Its names are numbers: the state's entries, then the other operands."""

    def __init__(self, following: list[Node], most_turns: int) -> None:
        self.following, self.most_turns = following, most_turns
        self.cost = len(walk(*following))
        self._tapes: dict[tuple[int, ...], Tape] = {}

    def start(self, operands: Sequence[tuple[int, int]], block: int) -> Callee:
        from gradfit.engine.iteration import Loop, iterate

        size, state = len(self.following), aligned(len(self.following) * block)
        columns = {k: (address(state[k * block :]), 1) for k in range(size)}
        columns |= {k: operand for k, operand in enumerate(operands) if k >= size and operand[1]}
        scalars = tuple(k for k in range(len(operands)) if k not in columns)
        if scalars not in self._tapes:
            self._tapes[scalars] = build_tape(
                self.following, [*map(str, scalars)], [*map(str, columns)], _BLOCK
            )
        job = Job.of(self._tapes[scalars])
        job.columns = pack(
            f"{2 * len(columns)}q", *[number for column in columns.values() for number in column]
        )
        return Loop(
            kernel=iterate.address,  # type: ignore[attr-defined]
            job=job,
            first=np.array(operands[:size], np.int64),
            scalars=np.array([*[operands[k][0] for k in scalars], 0], np.int64),
            point=np.empty(len(scalars) + 1),
            state=state,
            size=size,
            stride=block,
            most_turns=self.most_turns,
        )
