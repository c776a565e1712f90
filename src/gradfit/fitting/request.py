"""The options of a fit, checked once, whichever interface they came through."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gradfit.data.binding import Binding, Names
from gradfit.data.noisy_inputs import by_name
from gradfit.data.rows import Source
from gradfit.data.selection import Selection
from gradfit.data.stack import Stack, StackBinding, tables_in
from gradfit.descent.methods import as_method
from gradfit.engine.estimate import Step
from gradfit.errors import InputError
from gradfit.fitting.noise_options import (
    check_censored,
    is_matrix,
    noise_word,
    placed,
    read_priors,
    split_matrix,
    stated_noise,
    weighting_of,
)
from gradfit.formula.naming import X_RANGE
from gradfit.formula.state_slips import misplaced_derivative
from gradfit.models.constraints import Constraints, named_numbers
from gradfit.models.kinds import kind_of
from gradfit.models.model import Model
from gradfit.models.orthogonal import orthogonal
from gradfit.noise import LOSSES, NoiseFormula, Squares
from gradfit.noise.censored import Censored
from gradfit.noise.covariance import Covariance
from gradfit.noise.serial import Autoregressive
from gradfit.solvers.problem import Problem, Watcher
from gradfit.tables.table import Table

Callback = Callable[[Step], Any] | None


class Request:
    """What a user asks of a fit, apart from the model and the table.

    `uncertainty` is sigma, the weights or the trials. `marks` is what else the noise must know of each row: the
    side on which it is censored, or its place in a covariance matrix. `constraints` are on the model's
    parameters, and `noise_constraints` on the noise's, once `bind` has told them apart.
    """

    noise_constraints = Constraints()
    asides: Mapping[str, Any] = {}  # the marks, and the columns in a formula of the noise
    levels: Names = ()  # the output of each curve, where each output's noise has a size of its own
    noisy_inputs: tuple[int, ...] = ()  # their places among the columns of the model, once that is bound

    def __init__(
        self,
        constraints: Constraints,
        sigma: Any = None,
        weights: Any = None,
        where: Any = None,
        loss: Any = "squares",
        method: Any = "auto",
        callback: Callback = None,
        noise: Any = "white",
        sigma_x: Any = None,
        *,
        trials: Any = None,
        censored: Any = None,
        priors: Any = None,
        takes_matrix: bool = False,
    ) -> None:
        kind = LOSSES.get(loss.lower()) if isinstance(loss, str) else None
        if kind is None:
            raise InputError(f"Unknown loss {loss!r}. Use one of: {', '.join(LOSSES)}.")
        if callback is not None and not callable(callback):
            raise InputError("callback must be a function that takes an entry of the history.")
        self.constraints, self.method, self.callback = constraints, as_method(method), callback
        self.priors = {} if priors is None else read_priors(priors, constraints)
        self.where, self.marks, correlation = where, check_censored(censored), None
        if takes_matrix and is_matrix(sigma):
            sigma, correlation = split_matrix(sigma)
            self.marks = np.arange(len(sigma), dtype=float)
        noise = noise_word(noise)
        weighting, self.uncertainty = weighting_of(kind, noise, sigma, weights, trials)
        plain = kind(weighting, is_tested=noise in ("auto", "scaled") and not self.priors)
        self.noise = stated_noise(plain, noise, correlation, censored is not None)
        self.sigma_x = by_name(sigma_x)
        if self.sigma_x and self.noise.has_own_likelihood:
            raise InputError(
                "sigma_x does not go with censored rows or a model of the noise, so leave one out."
            )
        if self.sigma_x and not (kind.is_quadratic or kind.is_robust):
            raise InputError(f"sigma_x needs normal noise in y, so give sigma in place of the {loss} loss.")
        if self.sigma_x and sigma is None:
            raise InputError(
                "sigma_x needs sigma, the noise in y, beside it; if only their ratio is known, add noise='scaled'."
            )
        if self.sigma_x and self.method:
            raise InputError("sigma_x is fitted by the default method, so leave the method out.")
        if self.method and self.is_stated:
            raise InputError(
                "Priors, censored rows and models of the noise need the default method, so leave the method out."
            )

    @property
    def is_stated(self) -> bool:
        """Whether there is more to the loss than the engine sums."""
        return self.noise.has_own_likelihood or bool(self.priors)

    @property
    def goes_alone(self) -> bool:
        """Whether each of many curves must be fitted by itself."""
        return self.is_stated or bool(self.levels)

    def but(self, **changes: Any) -> "Request":
        other = object.__new__(Request)
        other.__dict__.update(self.__dict__, **changes)
        return other

    def plain(self) -> "Request":
        """With the part of the loss that the engine sums."""
        return self.but(noise=Squares(self.noise.weighting)) if self.noise.has_own_likelihood else self

    def bind(
        self, given: Any, table: Table, x: Names, y: Names, by: Names = ()
    ) -> tuple[Table, Model, Selection]:
        """The model that was given, with its names placed in the table, and how to read its rows.

        With `by`, the model has yet to be suited to the groups.
        """
        table, model, selection = self.place(given, table, x, y, by)
        return (
            table,
            model.suited_to(table, selection) if model.depends_on_data and not by else model,
            selection,
        )

    def place(
        self, given: Any, table: Table, x: Names, y: Names, by: Names = ()
    ) -> tuple[Table, Model, Selection]:
        """The part of `bind` that looks only at the columns' names."""
        constraints, own = self.constraints, self.noise.names
        if own or self.priors:
            constraints = constraints.only(lambda name: name not in own)
            constraints.names += tuple(self.priors)
        aside = (self.uncertainty, self.marks, *own, *self.sigma_x.values(), *by)
        try:
            table, model, binding = kind_of(given).bind(given, table, x, y, constraints, aside)
        except InputError:
            if isinstance(given, str) and (
                slip := misplaced_derivative(given, table.names.__contains__, bool(y))
            ):
                raise slip from None
            raise
        self.constraints = self.constraints.matched(
            (*[n for n in model.parameters if n not in X_RANGE], *own)
        )
        if isinstance(binding, StackBinding):
            self._suit_stack(binding)
        if isinstance(self.noise, NoiseFormula):
            self.noise_constraints = self.constraints.only(own.__contains__)
            self.constraints = self.constraints.only(lambda name: name not in own)
            self.noise_constraints.start = named_numbers(self.noise_constraints.start, "start")
            marks = {} if self.marks is None else {self.noise.kind: self.marks}
            self.noise, columns = placed(
                self.noise, self.noise_constraints, binding, tables_in(table)[0].names, len(marks)
            )
            self.asides = marks | {f"column {column!r}": column for column in columns}
            self.uncertainty = (
                1.0 if self.uncertainty is None else self.uncertainty
            )  # asides follow the weights
        selection = self._selection(model, binding, table)
        self.noisy_inputs = tuple(selection.sigma_x)
        return table, model, selection

    def _suit_stack(self, binding: StackBinding) -> None:
        noise, is_bare = self.noise, self.uncertainty is None
        if not noise.rows_independent or isinstance(noise, Autoregressive | Covariance):
            raise InputError("Correlated noise needs a model of one real output, so leave it out.")
        if noise.names and len({member.binding.columns for member in binding.members}) > 1:
            raise InputError(
                "A model of the noise needs outputs with the same inputs, so give sigma in its place."
            )
        if len(binding.outputs) > 1 and is_bare and isinstance(noise, Censored) and noise.text == "noise_sd":
            raise InputError(
                "Limits in a model of several outputs need the noise of each, so give sigma by output."
            )
        if binding.has_complex and noise.power:
            raise InputError(f"Complex values have no {noise.name} loss, so give weights such as 1/abs(y)^2.")
        if binding.has_shape and noise.power:
            raise InputError(
                f"A distance has no {noise.name} noise, so fit a shape by squares or a robust loss."
            )
        if len(binding.outputs) > 1 and is_bare and not (noise.is_absolute or noise.has_own_likelihood):
            self.levels = tuple(member.output for member in binding.members)

    def _selection(self, model: Model, binding: Binding, table: Table) -> Selection:
        are_independent = model.rows_independent and self.noise.rows_independent
        options = self.noise, self.uncertainty, self.where, are_independent, self.sigma_x, self.asides
        if isinstance(binding, StackBinding):
            return Stack(binding, table, *options)
        return Selection(binding, table.names, *options)

    def problem(self, model: Model, source: Source, as_written: bool = False) -> Problem:
        evaluator = model.evaluator(self.constraints.fixed_among(model.parameters), as_written)
        if self.noisy_inputs:
            evaluator = orthogonal(evaluator, self.noisy_inputs)
        return Problem(evaluator, source, self.noise, self.constraints)

    def watcher(self, problem: Problem) -> Watcher | None:
        def watch(entry: Any) -> Any:
            assert self.callback
            return self.callback(
                Step(int(entry[0]), float(entry[1]), problem.parameters.named(problem.point(entry[2:])))
            )

        return self.callback and watch
