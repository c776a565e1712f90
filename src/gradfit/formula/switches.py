"""Rates with a switch in place of each comparison and corner, so that they are smooth while the switches stand."""

from collections.abc import Sequence

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, graft, walk

IS_STEPPING = " is stepping"  # 1 during a step, and 0 at an event, where states may leap past a threshold


class Switches:
    """The new `rates`. Each switch should stand as its entry of `conditions` says, which changes where its entry
    of `gaps` passes zero. `moving` are the states, then the time.
    """

    def __init__(self, rates: Sequence[Node], moving: Sequence[str]) -> None:
        self.graph, self.moving = rates[0].graph, moving
        self.conditions: list[Node] = []
        self._jumping: set[Node] = set()  # the switches at which a rate may jump
        new, bits = dict[Node, Node](), self.graph.bits(moving)
        for node in walk(*rates):
            new[node] = node.with_args([new[a] for a in node.args]) if node.args else node
            if new[node].op == node.op and node.args and new[node].uses & bits:
                new[node] = self._switched(new[node], bits)
        self.rates = plain = [new[rate] for rate in rates]
        self.gaps = [condition.args[0] - condition.args[1] for condition in self.conditions]
        for k in range(len(self.conditions)):
            if self._position(k) in self._jumping:
                self._allow_sliding(k, plain)

    @property
    def names(self) -> list[str]:
        return [self._position(k).value for k in range(len(self.conditions))]

    def _position(self, number: int) -> Node:
        return self.graph.name(f" switch {number}")

    def _switch(self, condition: Node, jumps: bool = False) -> Node:
        if condition not in self.conditions:
            self.conditions.append(condition)
        position = self._position(self.conditions.index(condition))
        self._jumping |= {position} if jumps else set()
        return position

    def _switched(self, node: Node, moving: int) -> Node:
        a, b = node.args[0], node.args[-1]
        if node.op in ("less", "less_equal"):
            return self._switch(node, jumps=True)
        if node.op == "sign" and not a.uses & self.graph.bits(self.moving[:-1]):  # an input may rest at zero
            return self._switch(self.graph.zero.apply("less", a)) - self._switch(a.apply("less", 0))
        if node.op == "sign":  # a state rests there by sliding
            return self._switch(a.apply("less", 0), jumps=True).apply("where", -1, 1)
        if node.op in ("min", "max"):
            return self._switch(a.apply("less", b)).apply("where", *((a, b) if node.op == "min" else (b, a)))
        if node.op == "abs":
            return self._switch(a.apply("less", 0)).apply("where", -a, a)
        is_root = node.op == "sqrt" or (node.op == "pow" and (b.uses or b.value % 1))
        if is_root and a.uses & moving:  # a state that runs out may end a rounding error below zero
            is_spent = a.apply("less", 0) * (1 - node.apply("equal", node))
            return is_spent.apply("where", 0, node)
        return node

    def _allow_sliding(self, number: int, plain: list[Node]) -> None:
        """Where the rates on both sides push the states back, as dry friction or a thermostat does, they slide
        along the threshold under the blend of the two that keeps them there (Filippov). That is a further switch.
        """
        graph, position, gap = self.graph, self._position(number), self.gaps[number]
        *slopes, by_time = differentiate(gap, self.moving)
        below, above = (graft(plain, graph, {position: side}) for side in (graph.one, graph.zero))
        rise, fall = (sum(map(Node.times, slopes, rates), by_time) for rates in (below, above))
        if rise is fall:
            return
        slides, comparison = self._position(len(self.conditions)), self.conditions[number]
        is_pushed_up, share = graph.zero.apply("less", rise), fall / (fall - rise)
        holds = is_pushed_up * fall.apply("less", 0) * graph.name(IS_STEPPING)
        self.conditions[number] = slides.apply(
            "where", holds.apply("where", position, 1 - is_pushed_up), comparison
        )
        self.conditions.append(holds * slides.apply("where", 1, 1 - comparison.apply("equal", position)))
        self.gaps[number] = slides.apply("where", rise * fall, gap)
        self.gaps.append(self.gaps[number])
        self.rates = [
            rate if low is high else slides.apply("where", rate - own + (high + share * (low - high)), rate)
            for rate, own, low, high in zip(self.rates, plain, below, above)
        ]
