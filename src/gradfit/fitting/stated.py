"""A fit whose loss holds more than the engine sums: a likelihood of its own, or priors."""

import math

from gradfit.fitting import policy
from gradfit.fitting.by_likelihood import maximise
from gradfit.fitting.priors import weigh_in
from gradfit.fitting.refusals import undefined_everywhere
from gradfit.fitting.request import Request
from gradfit.inference.restricted import reported
from gradfit.inference.solution import Origin, Solution
from gradfit.inference.stated import LikelihoodSolution, WithPriors
from gradfit.noise import NoiseFormula
from gradfit.search.breaks import set_jump_errors
from gradfit.solvers.likelihood import Likelihood
from gradfit.solvers.problem import Problem


def solve_stated(request: Request, problem: Problem, origin: Origin, patience: int) -> Solution:
    watcher, noise, priors = request.watcher(problem), problem.noise, request.priors
    if isinstance(noise, NoiseFormula):
        problem, estimate = maximise(
            problem, noise, request.noise_constraints, None if priors else watcher, patience
        )
    elif (estimate := policy.solve(problem, None, patience)).merit == math.inf:
        raise undefined_everywhere(problem, estimate.point)
    if priors:
        problem, estimate = weigh_in(problem, estimate, priors, watcher)
    set_jump_errors(problem, estimate)
    solution = WithPriors(problem, estimate, origin)
    if isinstance(problem, Likelihood):
        solution = LikelihoodSolution(problem.but(noise=reported(problem, estimate)), estimate, origin)
    solution.priors = priors
    return solution
