"""An explicit formula, which runs on the engine's tape with exact derivatives."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from gradfit.data.binding import Names
from gradfit.engine.interpreter import Job
from gradfit.engine.tape import INSTRUCTION, build_tape
from gradfit.errors import InputError
from gradfit.formula.derivatives import differentiate
from gradfit.formula.graph import Node, substitute
from gradfit.formula.printing import replace_names
from gradfit.formula.structure import linear_parameters, polynomial_coefficients
from gradfit.models.chebyshev import Chebyshev
from gradfit.models.evaluator import Evaluator
from gradfit.models.model import Model
from gradfit.models.parameters import Parameters
from gradfit.models.program import Program


class FormulaModel(Model):
    """A formula, a named model, or a function that has been traced to a formula."""

    @staticmethod
    def accepts(given: Any) -> bool:
        return isinstance(given, str)

    def new_evaluator(self, fixed: Names, as_written: bool) -> Evaluator:
        return TapeEvaluator(self, in_best_basis(self, self.formula.right, fixed, as_written))

    def written(self, replacements: Mapping[str, str]) -> str:
        return replace_names(self.formula, replacements)

    def derivatives(self, replacements: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
        from gradfit.formula.function import Function
        from gradfit.formula.written import derivative_texts

        try:
            return derivative_texts(Function(self.written(replacements)), names)
        except InputError:  # too long to show
            return {}


def in_best_basis(model: Model, expression: Node, fixed: Names, as_written: bool) -> Parameters:
    free = [name for name in model.parameters if name not in fixed]
    linear = linear_parameters(expression, free)
    if not (as_written or fixed) and len(model.columns) == 1 and len(linear) == len(free) > 1:
        coefficients = polynomial_coefficients(expression, model.columns[0])
        if coefficients and len(coefficients) == len(free):
            return Chebyshev(model.parameters, coefficients, model.columns[0])
    return Parameters(model.parameters, fixed, linear, expression, model.columns)


class TapeEvaluator(Program, Evaluator):  # type: ignore[misc]
    """The tape of a formula's value and `jacobian`."""

    is_compiled = True
    __reduce__ = Evaluator.__reduce__

    def __init__(self, model: Model, parameters: Parameters) -> None:
        self.jacobian = differentiate(parameters.expression, parameters.free)
        tape = build_tape([parameters.expression, *self.jacobian], parameters.inputs, model.columns)
        Program.__init__(self, tape)
        Evaluator.__init__(self, model, parameters)
        self.precision = max([self.precision, *[routine.precision for routine, _ in tape.calls]])
        self.cost = 2 + len(self.tape.code) // INSTRUCTION // 5 + parameters.size**2 // 25
        self.cost += sum(routine.cost for routine, _ in tape.calls)

    @cached_property
    def offset(self) -> Node:
        """The value where all free parameters are zero."""
        expression, graph = self.parameters.expression, self.parameters.expression.graph
        return substitute(expression, {graph.name(name): graph.zero for name in self.parameters.free})

    def quick_curve(self, point: np.ndarray) -> Callable[[np.ndarray], np.ndarray] | None:
        is_plain = len(self.model.columns) == 1 and not self.parameters.roles.has_jumps  # a jump hides a NaN
        return partial(self.values, point.tobytes()) if is_plain else None

    def new_job(self) -> Job:
        return Job.of(self.tape)
