"""The same fits by other integrators, each under SciPy's least_squares.

A peer takes a `System`, and gives a function of the tolerance that returns `solve(values, times)`, which gives the
states, and the Jacobian of the residuals if it has one. What can be built or compiled before a fit is not timed.
"""

import math
import re
import time
from importlib.util import find_spec

import numpy as np
from scipy import integrate, optimize

TOLERANCES = 10.0 ** -np.arange(4, 13)
_PATIENCE = 15  # seconds in which to find a tolerance
_FUNCTIONS = ("exp", "log", "log10", "sin", "cos", "sqrt")


class System:
    """A case of first order with no doses, inputs or switches, as Python's own expressions."""

    def __init__(self, case):
        self.case, self.names, self.t = case, list(case.truth), case.data["t"]
        self.rates, given, formulas, self.since = {}, {}, {}, None
        for line in re.split("[;\n]", case.model.replace("^", "**")):
            left, right = (side.strip() for side in line.split("="))
            if match := re.fullmatch(r"d(\w+)/dt", left):
                self.rates[match[1]] = right
            elif match := re.fullmatch(r"(\w+)\((\w+)\)", left):
                given[match[1]], self.since = right, match[2]
            else:
                formulas[left] = right
        self.initial = [given.get(state, f"{state}_0") for state in self.rates]
        self.columns = [name for name in case.data if name != "t"]
        self.outputs = [formulas.get(name, name) for name in self.columns]
        sigma = case.options.get("sigma", dict.fromkeys(self.columns, 1.0))
        self.y = np.array([case.data[name] for name in self.columns])
        self.weights = np.array([[1 / sigma[name]] for name in self.columns])
        bounds = [case.options.get("bounds", {}).get(name, (None, None)) for name in self.names]
        self.bounds = np.array(
            [[-np.inf if a is None else a, np.inf if b is None else b] for a, b in bounds]
        ).T
        self.lag = self.names.index(self.since) if self.since in self.names else None
        self.first = float(self.t[0] if self.since is None else 0 if self.lag is not None else self.since)

    def function(self, expressions, module=np):
        """Of the states, the time and the parameters. The text is this folder's own, or the reference's."""
        scope = {name: getattr(module, name) for name in _FUNCTIONS}
        lines = [f"{', '.join(self.rates)}, = states", f"{', '.join(self.names)}, = values"]
        exec(f"def f(states, t, values):\n  {'; '.join(lines)}\n  return [{', '.join(expressions)}]", scope)
        return scope["f"]

    def times(self, values):
        """With the initial time first. A lag shifts the rows."""
        return np.append(self.first, self.t if self.lag is None else np.maximum(self.t - values[self.lag], 0))

    def floor(self, tolerance):
        """The absolute tolerance that a user who knows the data's smallest scale would give."""
        return 1e-2 * tolerance * np.abs(self.y).max(axis=1).min()

    def residuals_by(self, solve):
        initial, outputs, nothing = self.function(self.initial), self.function(self.outputs), self.initial

        def residuals(values):
            values = values.tolist()
            states = solve(initial(nothing, 0, values), self.times(values), values)
            return ((outputs(states, self.t, values) - self.y) * self.weights).ravel()

        return residuals

    def fit(self, start, residuals, **options):
        if np.isfinite(self.bounds).any():
            options |= {"bounds": self.bounds, "x_scale": "jac", "ftol": 1e-9, "max_nfev": 60}
        else:
            options |= {"method": "lm", "x_scale": np.abs(start)}
        return optimize.least_squares(residuals, start, **options)


def _by_differences(system, solver):
    """The step of the differences must suit the tolerance, so both of the usual choices are tried."""
    for tolerance in TOLERANCES:
        residuals = system.residuals_by(solver(tolerance))
        for step in (tolerance**0.5, None):
            yield lambda start, r=residuals, step=step: system.fit(start, r, diff_step=step)


def odeint(system):
    rates = system.function(system.rates.values(), math)

    def solver(tolerance):
        options = {"rtol": tolerance, "atol": system.floor(tolerance), "mxstep": 20_000}
        return lambda first, times, values: (
            integrate.odeint(lambda states, t: rates(states.tolist(), t, values), first, times, **options)[
                1:
            ].T
        )

    return _by_differences(system, solver)


def roadrunner(system):
    import antimony
    import roadrunner

    def renamed(text):  # gamma and the like are reserved
        text = re.sub(r"\b[A-Za-z]\w*", lambda m: {"t": "time", "exp": "exp"}.get(m[0], f"x_{m[0]}"), text)
        return text.replace("**", "^")

    lines = [f"x_{state}' = {renamed(rate)}" for state, rate in system.rates.items()]
    antimony.clearPreviousLoads()
    antimony.loadAntimonyString(
        "\n".join(lines + [f"x_{name} = 1" for name in (*system.rates, *system.names)])
    )
    runner = roadrunner.RoadRunner(antimony.getSBMLString(antimony.getMainModuleName()))
    runner.timeCourseSelections = [f"x_{state}" for state in system.rates]
    ids = runner.model.getGlobalParameterIds()
    places = np.array([ids.index(f"x_{name}") for name in (*system.rates, *system.names)], np.int32)

    def solver(tolerance):
        def solve(first, times, values):
            runner.model.setGlobalParameterValues(places, np.array([*first, *values], float))
            skip = int(times[0] == times[1])
            return np.asarray(runner.simulate(times=times[skip:].tolist()))[1 - skip :].T

        runner.integrator.relative_tolerance = tolerance
        runner.integrator.absolute_tolerance = system.floor(tolerance)
        return solve

    return _by_differences(system, solver)


def casadi(system):
    import casadi

    count, size = len(system.rates), len(system.names)
    states, t, values = casadi.SX.sym("y", count), casadi.SX.sym("t"), casadi.SX.sym("p", size)
    parts = casadi.vertsplit(states), t, casadi.vertsplit(values)
    rates, point = (
        casadi.vertcat(*system.function(system.rates.values(), casadi)(*parts)),
        casadi.MX.sym("p", size),
    )
    initial = casadi.vertcat(*system.function(system.initial, casadi)(parts[0], 0, casadi.vertsplit(point)))
    for tolerance in TOLERANCES:
        options = {"reltol": tolerance, "abstol": system.floor(tolerance), "disable_internal_warnings": True}
        equations, first, since = {"x": states, "t": t, "p": values, "ode": rates}, initial, system.first
        if system.lag is not None:  # CVODES holds its times fixed, so the way to the first row is stretched
            since = system.t[0]
            stretched = equations | {"ode": (since - values[system.lag]) * rates}
            first = casadi.integrator("lag", "cvodes", stretched, 0, 1, options)(x0=initial, p=point)["xf"]
        solve = casadi.integrator("solve", "cvodes", equations, since, system.t, options)
        solved = casadi.vertsplit(solve(x0=first, p=point)["xf"])
        outputs = system.function(system.outputs, casadi)(solved, 0, casadi.vertsplit(point))
        misses = casadi.horzcat(
            *[(f - y[None]) * w[0] for f, y, w in zip(outputs, system.y, system.weights)]
        ).T
        residuals = casadi.Function("r", [point], [misses], {"ad_weight": 0})
        jacobian = residuals.factory("j", ["i0"], ["jac:o0:i0"])
        yield lambda start, r=residuals, j=jacobian: system.fit(
            start, lambda p: r(p).full().ravel(), jac=lambda p: j(p).full()
        )


def diffrax(system):
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    rates, initial, outputs = (
        system.function(own, jnp) for own in (system.rates.values(), system.initial, system.outputs)
    )

    def misses(values, tolerance):
        times = system.t if system.lag is None else system.t - values[system.lag]
        states = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, y, p: jnp.array(rates(y, t, p))),
            diffrax.Kvaerno5() if "stiff" in system.case.name else diffrax.Tsit5(),
            system.first,
            times[-1],
            None,
            jnp.array(initial(system.initial, 0, values), float),
            values,
            saveat=diffrax.SaveAt(ts=times),
            stepsize_controller=diffrax.PIDController(tolerance, system.floor(tolerance)),
            adjoint=diffrax.ForwardMode(),
            throw=False,
        ).ys.T
        return ((jnp.array(outputs(states, system.t, values)) - system.y) * system.weights).ravel()

    residuals, jacobian = jax.jit(misses), jax.jit(jax.jacfwd(misses))
    for tolerance in TOLERANCES:
        yield lambda start, tolerance=tolerance: system.fit(
            start,
            lambda p: np.asarray(residuals(p, tolerance)),
            jac=lambda p: np.asarray(jacobian(p, tolerance)),
        )


OTHERS = {
    name: peer
    for name, peer, needs in (
        ("libRoadRunner", roadrunner, ("roadrunner", "antimony")),
        ("CasADi", casadi, ("casadi",)),
        ("diffrax", diffrax, ("diffrax",)),
    )
    if all(map(find_spec, needs))
}


def tuned(peer, system, start, rss):
    """The peer's fit at its loosest tolerance that reaches six digits of the minimum, or None."""
    deadline = time.perf_counter() + _PATIENCE
    for fit in peer(system):
        if time.perf_counter() > deadline:
            break
        try:
            if abs(2 * fit(start).cost / rss - 1) < 1e-6:
                return lambda fit=fit: fit(start)
        except (RuntimeError, ValueError, OverflowError):
            continue
    return None
