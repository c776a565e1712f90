"""Values of parameters at which some expressions of them reach targets, for many candidates at once."""

from collections.abc import Sequence

import numpy as np

from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, evaluate_all, walk
from gradfit.models.parameters import Parameters

_STEPS = 12


class Matcher:
    """Gauss–Newton on `expressions`, which use no column, in those of `names` that they hold."""

    def __init__(self, parameters: Parameters, expressions: Sequence[Node], names: Sequence[str]) -> None:
        uses, graph = 0, expressions[0].graph
        for expression in expressions:
            uses |= expression.uses
        own = [name for name in names if graph.name(name).uses & uses]
        self.parameters, self.names, self.places = parameters, own, [parameters.places[name] for name in own]
        self.table = [[expression, *differentiate(expression, own)] for expression in expressions]
        self.nodes = walk(*[node for row in self.table for node in row])
        self.is_linear = not any(node.uses & graph.bits(own) for row in self.table for node in row[1:])

    def values(self, points: np.ndarray) -> np.ndarray:
        """By candidate and expression: the value, then its derivatives."""
        found = evaluate_all(self.nodes, self.parameters.by_name(points).__getitem__)
        table = np.empty((len(self.table), len(self.names) + 1, len(points)))
        for row, nodes in zip(table, self.table):
            for entry, node in zip(row, nodes):
                entry[:] = found[node]
        return table.transpose(2, 0, 1)

    @np.errstate(all="ignore")
    def match(self, points: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """From each point to its row of targets, in which NaN leaves an expression free."""
        is_set, best, least = targets == targets, points.copy(), np.full(len(points), np.inf)
        trial, steps = points.copy(), np.zeros((len(points), len(self.names)))
        for _ in range((2 if self.is_linear else _STEPS) if self.names else 0):
            table = self.values(trial)
            gaps, jacobian = (
                np.where(is_set, targets - table[..., 0], 0.0),
                table[..., 1:] * is_set[..., None],
            )
            squares = np.vecdot(gaps, gaps) + 0 * jacobian.sum(axis=(1, 2))
            has_gained = squares < least
            best[has_gained], least[has_gained] = trial[has_gained], squares[has_gained]
            steps[has_gained], steps[~has_gained] = (
                _step(jacobian[has_gained], gaps[has_gained]),
                steps[~has_gained] / 4,
            )
            trial[:, self.places] = best[:, self.places] + steps
        return best


def _step(jacobian: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    sizes = np.abs(jacobian).max(axis=1, keepdims=True) + 1e-300
    scaled = jacobian / sizes
    products = scaled.mT @ scaled + 1e-10 * np.eye(jacobian.shape[-1])
    return np.linalg.solve(products, scaled.mT @ gaps[..., None])[..., 0] / sizes[:, 0]
