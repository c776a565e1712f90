"""Graph to tape: a flat list of instructions on slots of memory, which the interpreter runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradfit.formula.graph import Node, Routine, walk
from gradfit.formula.operations import OPERATIONS
from gradfit.jit.lanes import WIDTH

OPCODES = {name: code for code, name in enumerate(OPERATIONS)}
LOAD, CALL = len(OPCODES), len(OPCODES) + 1
INSTRUCTION = 5  # opcode, result, three operands
CACHE_DOUBLES = 100_000  # a block's slots should stay in the second-level cache


@dataclass(frozen=True)
class Tape:
    """A graph as instructions for the interpreter.

    Operands are offsets into one workspace: first the scalars, one `Lanes` each, then a block a slot.
    Instructions before `once` use no column. Those before `stops[k]` give the value and k derivatives.
    `calls` are the routines that it calls, each with its operands.
    """

    code: np.ndarray
    once: int
    stops: np.ndarray
    outputs: np.ndarray
    constants: np.ndarray
    inputs: int
    scalar_space: int
    space: int
    block: int
    calls: tuple[tuple[Routine, tuple[int, ...]], ...]


def build_tape(
    outputs: Sequence[Node], inputs: Sequence[str], columns: Sequence[str], longest: int = 256
) -> Tape:
    """`inputs` are the names whose values a sweep is given, and `columns` those that it reads from rows.

    On a block of just one `Lanes`, a name may be both: its caller then writes the rows into the input's slot.
    """
    outputs = _with_cheap_powers(outputs)
    graph = outputs[0].graph
    by_row = graph.bits(columns)
    order, stops = _schedule(outputs, by_row, set(map(graph.name, inputs)))
    scalars = [node for node in walk(*outputs) if not node.uses & by_row]
    numbers = [node for node in scalars if node.op == "number"]
    once = [node for node in scalars if node.args]
    offsets = {node: WIDTH * i for i, node in enumerate([*map(graph.name, inputs), *numbers, *once])}
    scalar_space = WIDTH * len(offsets)

    slots, count = _assign_slots(order, outputs)
    block = next((size for size in (longest, 128) if size * (count + len(outputs)) <= CACHE_DOUBLES), 64)
    offsets |= {node: scalar_space + slot * (block + WIDTH) for node, slot in slots.items()}
    places = {name: i for i, name in enumerate(columns)}
    code: list[int] = []
    calls: dict[tuple[Routine, tuple[Node, ...]], int] = {}
    results: dict[Routine, set[int]] = {}
    for node in (*once, *order):
        if node.op == "call":
            routine, result = node.value
            results.setdefault(routine, set()).add(result)
            is_first = (routine, node.args) not in calls
            code += [
                CALL,
                offsets[node],
                calls.setdefault((routine, node.args), len(calls)),
                result,
                is_first,
            ]
        elif node.args:
            code += [OPCODES[node.op], offsets[node], *[offsets[a] for a in node.args], 0, 0][:INSTRUCTION]
        else:
            code += [LOAD, offsets[node], places[node.value], 0, 0]
    return Tape(
        code=np.array(code, np.int64),
        once=len(once),
        stops=np.array([len(once) + stop for stop in stops], np.int64),
        outputs=np.array([offsets[node] for node in outputs], np.int64),
        constants=np.array([node.value for node in numbers], np.float64),
        inputs=len(inputs),
        scalar_space=scalar_space,
        space=scalar_space + count * (block + WIDTH),
        block=block,
        calls=tuple(
            (routine.giving(results[routine]), tuple(offsets[a] for a in args)) for routine, args in calls
        ),
    )


def _with_cheap_powers(outputs: Sequence[Node]) -> list[Node]:
    """Small whole and half powers become products and square roots. Others share a logarithm with their derivative."""
    nodes = walk(*outputs)
    new = {node: node for node in nodes}
    logged = {node.args[0] for node in nodes if node.op == "log"}
    for node in nodes:
        args = tuple([new[a] for a in node.args])
        is_fixed_power = node.op == "pow" and args[1].op == "number"
        if is_fixed_power and abs(args[1].value) <= 64 and args[1].value % 0.5 == 0:
            new[node] = _by_products(args[0], args[1].value)
        elif node.op == "pow" and node.args[0] in logged:
            new[node] = args[1].times(args[0].apply("log")).apply("exp")
        elif args != node.args:
            new[node] = node.with_args(args)
    return [new[node] for node in outputs]


def _by_products(base: Node, exponent: float) -> Node:
    if exponent < 0:
        return 1 / _by_products(base, -exponent)
    if exponent % 1:
        return _by_products(base, exponent - 0.5) * base.apply("sqrt")
    if exponent < 2:
        return base**exponent
    return _by_products(base, exponent // 2) * _by_products(base, exponent - exponent // 2)


def _schedule(outputs: Sequence[Node], by_row: int, done: set[Node]) -> tuple[list[Node], list[int]]:
    """The nodes that use a column, each as late as it can be, and how many each output needs."""
    order: list[Node] = []
    stops = []
    for output in outputs:
        waiting = [(output, False)]
        while waiting:
            node, ready = waiting.pop()
            if ready:
                order.append(node)
            elif node.uses & by_row and node not in done:
                done.add(node)
                waiting.append((node, True))
                waiting += [(arg, False) for arg in reversed(node.args)]
        stops.append(len(order))
    return order, stops


def _assign_slots(order: Sequence[Node], outputs: Sequence[Node]) -> tuple[dict[Node, int], int]:
    """A slot is used again once its value has been read for the last time."""
    last_reader: dict[Node, Node | None] = {arg: node for node in order for arg in node.args}
    last_reader |= dict.fromkeys(outputs)
    slots: dict[Node, int] = {}
    free: list[int] = []
    count = 0
    for node in order:
        for arg in node.args:
            if last_reader[arg] is node and arg in slots:
                last_reader[arg] = None
                free.append(slots[arg])
        if free:
            slots[node] = free.pop()
        else:
            slots[node], count = count, count + 1
    return slots, count
