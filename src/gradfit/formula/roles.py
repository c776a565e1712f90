"""What each nonlinear parameter does, read from where it stands in the graph."""

from collections.abc import Sequence
from functools import cached_property, reduce
from operator import or_

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, walk
from gradfit.formula.operations import JUMPS, KINKS, PERIODIC, PROFILES
from gradfit.formula.structure import curved_names, factors_of, terms

MEETINGS = frozenset({"add", "sub", "min", "max", "less", "less_equal", "equal"})
_SPINE = frozenset({"add", "sub", "neg", "mul", "div", "where"})


class Roles:
    """The hints that a formula gives to the search, the standard form and the diagnosis."""

    def __init__(
        self, root: Node, columns: Sequence[str], linear: Sequence[str], nonlinear: Sequence[str]
    ) -> None:
        self.linear = linear
        self.root, self.graph, self.nonlinear = root, root.graph, tuple(nonlinear)
        self.by_row = self.graph.bits(columns)
        self.nodes = walk(root)
        self.users: dict[Node, list[tuple[Node, int]]] = {node: [] for node in self.nodes}
        for node in self.nodes:
            for place, arg in enumerate(node.args):
                self.users[arg].append((node, place))
        curved = self.among(curved_names(self.nodes))
        self.scales = [name for name in curved if self._is_scale(self.graph.name(name))]
        self.positions = [name for name in curved if name not in self.scales]  # phases too

    def _is_scale(self, leaf: Node) -> bool:
        """A width, rate or exponent, as against a position or a phase, for which zero is nothing special."""
        reached = [leaf]
        for node in reached:
            for user, place in self.users.get(node, ()):
                if user.uses & self.by_row:
                    if user.op in MEETINGS:
                        return False
                elif user.op in ("mul", "div", "neg", "add", "sub"):
                    if user not in reached:
                        reached.append(user)
                elif user.op not in ("sqrt", "abs", *PROFILES) and (user.op, place) != ("pow", 0):
                    return False
        return True

    def among(self, bits: int) -> tuple[str, ...]:
        return tuple(name for name in self.nonlinear if self.graph.name(name).uses & bits)

    @cached_property
    def breaks(self) -> tuple[str, ...]:
        """Parameters that place a jump or a kink among the rows."""
        bits = 0
        for node in self.nodes:
            if (node.op in JUMPS or node.op in KINKS) and node.uses & self.by_row:
                bits |= node.uses
        return self.among(bits)

    @cached_property
    def thresholds(self) -> tuple[str, ...]:
        """Those of the breaks that have no gradient."""
        jacobian = differentiate(self.root, self.breaks)
        return tuple(name for name, column in zip(self.breaks, jacobian) if column is self.graph.zero)

    @cached_property
    def amplitudes(self) -> list[list[int]]:
        """For each nonlinear shape, the places of the linear parameters that multiply it."""
        shapes: dict[tuple[str, ...], list[int]] = {}
        for k, column in enumerate(differentiate(self.root, self.linear)):
            if shape := self.among(column.uses):
                shapes.setdefault(shape, []).append(k)
        return list(shapes.values())

    @cached_property
    def repeats(self) -> bool:
        """Whether a nonlinear parameter acts in more than one place, as it must for two sets of values to agree."""
        return any(len(users) > 1 and self.among(node.uses) for node, users in self.users.items())

    @cached_property
    def signed(self) -> list[str]:
        """The parameters whose sign means something: not phases, and not logarithms such as a in exp(a)."""

        def is_logarithm(name: str) -> bool:
            reached = [self.graph.name(name)]
            for node in reached:
                for user, place in self.users.get(node, ()):
                    if user.op in ("add", "sub", "neg") and user is not self.root:
                        reached.append(user)
                    elif (user.op, place) not in (("exp", 0), ("pow", 1)) or (
                        user.op == "pow" and user.args[0].uses
                    ):
                        return False
            return True

        return [
            *self.linear,
            *[name for name in self.nonlinear if name not in self.phases and not is_logarithm(name)],
        ]

    @cached_property
    def differences(self) -> list[Node]:
        """Those between parameters, such as ka - ke."""
        return [
            node
            for node in self.nodes
            if node.op == "sub" and not node.uses & self.by_row and all(arg.uses for arg in node.args)
        ]

    @cached_property
    def doses(self) -> set[str]:
        """Parameters that scale a column in a logarithm or under a fitted power, as an EC50 does."""
        bases = [
            node.args[0]
            for node in self.nodes
            if node.op in ("log", "log10") or (node.op == "pow" and self.among(node.args[1].uses))
        ]
        factors = [part for base in bases if base.uses & self.by_row for part in factors_of(base)]
        return {part.value for part in factors if part.op == "name" and part.value in self.nonlinear}

    @cached_property
    def paired_rates(self) -> list[tuple[str, ...]]:
        """The two parameters of each such difference, which may be able to trade places."""
        return [names for node in self.differences if len(names := self.among(node.uses)) == 2]

    @cached_property
    def has_exponential(self) -> bool:
        """Whether a column reaches an exponent with no position taken from it first, as in exp(-k*x)."""
        unshifted = {node for node in self.nodes if node.op == "name" and node.uses & self.by_row}
        for node in self.nodes:
            is_shift = node.op in ("add", "sub") and any(
                arg.op == "name" and arg in unshifted for arg in node.args
            )
            if not unshifted.isdisjoint(node.args) and not (is_shift and node.uses & ~self.by_row):
                unshifted.add(node)
        return any(node.op in ("exp", "pow") and node.args[-1] in unshifted for node in self.nodes)

    @cached_property
    def divisors(self) -> list[Node]:
        """Those whose zeros, the poles of the curve, move with the parameters."""
        found = [
            node.args[1] for node in self.nodes if node.op == "div" and node.args[1].op in ("add", "sub")
        ]
        return [node for node in found if node.uses & self.by_row and self.among(node.uses)]

    @cached_property
    def has_jumps(self) -> bool:
        return any(node.op in JUMPS for node in self.nodes)

    @cached_property
    def angles(self) -> list[Node]:
        """Scaled so that 2π is a whole period."""

        def loses_sign(user: Node) -> bool:
            return user.op == "abs" or (
                user.op == "pow" and user.args[1].op == "number" and user.args[1].value % 2 == 0
            )

        waves = [(node, [user for user, _ in self.users[node]]) for node in self.nodes if node.op in PERIODIC]
        periodic = [
            node.args[0] * (2 if node.op == "tan" or (users and all(map(loses_sign, users))) else 1)
            for node, users in waves
        ]
        return [angle for angle in dict.fromkeys(periodic) if self.among(angle.uses)]

    @cached_property
    def phases(self) -> dict[str, Node]:
        """Parameters that shift an angle, each with the angle's change for a unit of it."""
        found: dict[str, Node] = {}
        for angle in self.angles:
            names = self.among(angle.uses)
            for name, slope in zip(names, differentiate(angle, names)):
                if slope is not self.graph.zero and not slope.uses & (
                    self.by_row | self.graph.name(name).uses
                ):
                    found.setdefault(name, slope)
        return found

    @cached_property
    def components(self) -> list[tuple[str, ...]]:
        """The nonlinear parameters of each term and factor outside all functions, from left to right."""
        found: dict[tuple[str, ...], None] = {}
        seen, waiting = set(), [self.root]
        while waiting:
            node = waiting.pop()
            if node in seen:
                continue
            seen.add(node)
            if node.op not in ("add", "sub"):
                found[self.among(node.uses)] = None
            if node.op in _SPINE:
                parts = [term for _, term in terms(node)] if node.op in ("add", "sub") else node.args
                waiting += reversed(parts[:1] if node.op == "div" else parts)
                found |= {self.among(node.args[1].uses): None} if node.op == "div" else {}
        return [names for names in found if 0 < len(names) < len(self.nonlinear)]

    @cached_property
    def twins(self) -> list[tuple[tuple[str, ...], tuple[str, ...]]]:
        """Pairs of components that may be able to trade places, by the parameters that are theirs alone."""
        pairs: dict[tuple[tuple[str, ...], tuple[str, ...]], None] = {}
        for k, one in enumerate(self.components):
            for other in self.components[k + 1 :]:
                own = tuple(n for n in one if n not in other), tuple(n for n in other if n not in one)
                kinds = [[name in self.scales for name in names] for names in own]
                if own[0] and kinds[0] == kinds[1] and own[::-1] not in pairs:
                    pairs[own] = None
        return list(pairs)

    @cached_property
    def ordering(self) -> dict[tuple[tuple[str, ...], tuple[str, ...]], tuple[str, str]]:
        """What puts each pair of twins in order: their positions if they have any, else their first scales."""
        found = {}
        for pair in self.twins:
            matched = [names for names in zip(*pair) if names[0] not in self.phases] or list(zip(*pair))
            found[pair] = min(
                matched, key=lambda names: (names[0] not in self.positions, names[0] not in self.scales)
            )
        return found

    @cached_property
    def has_sidebands(self) -> bool:
        """Whether a wave multiplies or modulates another that has parameters of its own."""
        waves: dict[Node, int] = {}  # the parameters of the waves below each node
        for node in self.nodes:
            below = [waves[arg] for arg in node.args]
            is_wave = node.op in PERIODIC and bool(node.uses & self.by_row)
            if (is_wave and below[0]) or (node.op in ("mul", "div") and all(below) and below[0] != below[1]):
                return True
            waves[node] = self.graph.bits(self.among(node.uses)) if is_wave else reduce(or_, below, 0)
        return False
