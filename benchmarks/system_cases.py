"""Synthetic circuits, resonators, shapes, diodes and decays, from random true values, noise and units.

Each family's `residuals` are written in NumPy and SciPy alone, for the reference minimum and for the peers.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, special


@dataclass
class Case:
    model: str
    data: dict
    truth: dict
    residuals: Callable  # of the parameters, in the order of `truth`
    options: dict = field(default_factory=dict)

    def squares(self, params):
        return float(
            np.nan_to_num(np.sum(self.residuals(*[params[name] for name in self.truth]) ** 2), nan=np.inf)
        )

    def least_squares(self):
        """The sum that SciPy reaches from the truth."""
        truth, size = np.array(list(self.truth.values())), np.sqrt(self.squares(self.truth))
        found = optimize.least_squares(
            lambda z: np.nan_to_num(self.residuals(*(z * truth)) / size, nan=1e3),
            np.ones(len(truth)),
            "3-point",
            x_scale="jac",
            diff_step=1e-8,
            ftol=1e-12,
            xtol=1e-14,
            max_nfev=300,
        )
        return 2 * found.cost * size**2


def decades(random, low, high, size=None):
    return 10 ** random.uniform(low, high, size)


def parallel(*impedances):
    return 1 / sum(1 / z for z in impedances)


def complex_case(formula, f, truth, random, noise, is_weighted):
    names = {**vars(np), "parallel": parallel}
    function = eval(
        f"lambda f, {', '.join(truth)}: {formula.replace('^', '**')}", names
    )  # this file's own text
    clean = function(f, *truth.values())
    sigma = noise * (np.abs(clean) if is_weighted else np.full(len(f), np.abs(clean - clean.mean()).max()))
    z = clean + sigma * (random.normal(size=len(f)) + 1j * random.normal(size=len(f)))

    def residuals(*values):
        return ((function(f, *values) - z) / sigma).view(float)

    options = {"sigma": sigma} if is_weighted else {}
    return Case(f"z = {formula}", {"f": f, "z": z}, truth, residuals, options)


def circuit(arcs, is_depressed=False, has_warburg=False):
    def draw(random):
        ohm, lowest = decades(random, -3, 6), random.uniform(-3, 1)
        span = 3 + 1.5 * arcs + has_warburg
        f = np.logspace(lowest + span, lowest, int(span * random.integers(6, 12)))
        truth, terms = {"R0": ohm * decades(random, -1.5, 0)}, ["R0"]
        for k in range(1, arcs + 1):
            turn = 2 * np.pi * 10 ** (lowest + span - 0.5 - 1.6 * k + random.uniform(-0.35, 0.35))
            truth[f"R{k}"], branch = ohm * decades(random, -0.4, 0.4), f"R{k}"
            if has_warburg and k == arcs:
                truth["W"] = truth[branch] * np.sqrt(turn) * decades(random, -1.7, -0.7)
                branch += " + W/sqrt(2j*pi*f)"
            power = random.uniform(0.65, 0.95) if is_depressed else 1.0
            truth[f"C{k}"] = 1 / truth[f"R{k}"] / turn**power
            truth |= {f"n{k}": power} if is_depressed else {}
            store = f"1/(C{k}*(2j*pi*f)^n{k})" if is_depressed else f"1/(2j*pi*f*C{k})"
            terms.append(f"parallel({branch}, {store})")
        return complex_case(
            " + ".join(terms), f, truth, random, decades(random, -3, -2), random.random() < 0.5
        )

    return draw


def resonator(random):
    centre, loaded = random.uniform(3e9, 9e9), decades(random, 3, 5.5)
    reach = random.uniform(3, 12) * centre / loaded
    f = centre + reach * (np.linspace(-1, 1, random.integers(200, 1000)) + random.uniform(-0.3, 0.3))
    truth = {"a": decades(random, -3, 0), "alpha": random.uniform(-3, 3), "tau": random.uniform(20e-9, 90e-9)}
    truth |= {
        "Ql": loaded,
        "Qc": loaded / random.uniform(0.2, 0.95),
        "phi": random.uniform(-0.6, 0.6),
        "fr": centre,
    }
    formula = "a*exp(1j*alpha)*exp(-2j*pi*f*tau)*(1 - Ql/Qc*exp(1j*phi)/(1 + 2j*Ql*(f/fr - 1)))"
    return complex_case(formula, f, truth, random, decades(random, -3, -1.7), False)


def _outline(random, a, b, angle, least_arc):
    """Points on an arc of an ellipse, with its centre."""
    centre = a * decades(random, -0.5, 1.5) * random.normal(size=2)
    turns = random.uniform(0, 2 * np.pi) + random.uniform(least_arc, 2 * np.pi) * random.random(
        random.integers(20, 200)
    )
    z = (a * np.cos(turns) + 1j * b * np.sin(turns)) * np.exp(1j * angle)
    x, y = (
        np.array([z.real, z.imag])
        + centre[:, None]
        + random.normal(0, b * decades(random, -3, -1.5), (2, len(z)))
    )
    return x, y, dict(zip(("xc", "yc"), centre))


def circle(random):
    r = decades(random, -6, 6)
    x, y, truth = _outline(random, r, r, 0, 1.5)
    model = "(x - xc)^2 + (y - yc)^2 = r^2"
    return Case(
        model, {"x": x, "y": y}, truth | {"r": r}, lambda xc, yc, r: np.hypot(x - xc, y - yc) - abs(r)
    )


def ellipse(random):
    a, angle = decades(random, -6, 6), random.uniform(-1.5, 1.5)
    x, y, truth = _outline(random, a, (b := a * random.uniform(0.25, 0.85)), angle, 3.5)

    def residuals(xc, yc, a, b, angle):
        z, a, b = (x - xc + 1j * (y - yc)) * np.exp(-1j * angle), abs(a), abs(b)
        u, v = np.abs(z.real), np.abs(z.imag)
        t = np.arctan2(a * v, b * u)
        for _ in range(8):  # Newton's method on the angle of the nearest point
            slope = (b * b - a * a) * np.sin(2 * t) / 2 + a * u * np.sin(t) - b * v * np.cos(t)
            t -= slope / ((b * b - a * a) * np.cos(2 * t) + a * u * np.cos(t) + b * v * np.sin(t))
        return np.copysign(np.hypot(u - a * np.cos(t), v - b * np.sin(t)), np.hypot(u / a, v / b) - 1)

    model = """u = (x - xc)*cos(angle) + (y - yc)*sin(angle); v = (y - yc)*cos(angle) - (x - xc)*sin(angle)
               (u/a)^2 + (v/b)^2 = 1"""
    return Case(model, {"x": x, "y": y}, truth | {"a": a, "b": b, "angle": angle}, residuals)


def diode_current(V, Iph, I0, Rs, Rsh, nVt):
    """The closed form, in the Wright omega function."""
    scale = nVt * (Rs + Rsh)
    omega = special.wrightomega(np.log(Rs * I0 * Rsh / scale) + Rsh * (Rs * (Iph + I0) + V) / scale)
    return (Rsh * (Iph + I0) - V) / (Rs + Rsh) - nVt / Rs * omega


def diode(random, rows=0):
    light, nVt = decades(random, -6, 1), 0.0257 * random.uniform(1, 2) * random.choice([1, 1, 36, 60])
    open_circuit = nVt * random.uniform(10, 24)
    truth = {"Iph": light, "I0": light * np.exp(-open_circuit / nVt)}
    truth |= {
        "Rs": open_circuit / light * decades(random, -2, -0.8),
        "Rsh": open_circuit / light * decades(random, 1, 2.5),
    }
    truth["nVt"] = nVt
    V = open_circuit * np.linspace(
        random.uniform(-0.4, 0), random.uniform(1, 1.06), rows or random.integers(25, 200)
    )
    current = diode_current(V, **truth) + random.normal(0, light * decades(random, -3.7, -2.5), len(V))
    model = "I = Iph - I0*(exp((V + I*Rs)/nVt) - 1) - (V + I*Rs)/Rsh"
    return Case(model, {"V": V, "I": current}, truth, lambda *values: diode_current(V, *values) - current)


def lifetimes(random, rows=0):
    """With a Gaussian response, for which the convolution has a closed form."""
    rows, step = rows or random.integers(200, 1500), decades(random, -12, 1)
    t, width = step * np.arange(rows), step * random.uniform(3, 8)
    centre, slow = width * random.uniform(6, 10), step * rows * random.uniform(0.08, 0.2)
    truth = {"amplitude1": random.uniform(2e3, 1e4), "tau1": slow / random.uniform(3, 6)}
    truth |= {"amplitude2": random.uniform(2e3, 1e4), "tau2": slow}
    truth |= {"shift": step * random.uniform(-3, 3), "bg": random.uniform(5, 50)}

    def curve(amplitude1, tau1, amplitude2, tau2, shift, bg):
        u = (t - centre - shift) / width
        decays = ((amplitude1, width / tau1), (amplitude2, width / tau2))
        return bg + sum(size * np.exp(k * k / 2 - k * u + special.log_ndtr(u - k)) for size, k in decays)

    counts = random.poisson(curve(**truth))
    data, sigma = (
        {"t": t, "n": counts, "irf": np.exp(-0.5 * ((t - centre) / width) ** 2)},
        np.sqrt(counts + 1),
    )
    model = "n = convolve(decay[2], irf, shift) + bg"
    return Case(
        model, data, truth, lambda *values: (curve(*values) - counts) / sigma, {"sigma": sigma, "x": "t"}
    )


def outputs(random, rows=0):
    """A → B → C, with each species seen in a unit of its own, and a ringing probe that dies with A."""
    rows, second = rows or random.integers(30, 200), decades(random, -6, 6)
    t, units = second * np.linspace(0, 10, rows), decades(random, -6, 6, 3)
    truth = {
        "a": units[0],
        "k1": random.uniform(0.6, 2) / second,
        "b": units[1],
        "k2": random.uniform(0.1, 0.4) / second,
    }
    truth |= {"c": units[2], "w": random.uniform(2, 8) / second, "phase": random.uniform(-3, 3)}

    def curves(a, k1, b, k2, c, w, phase):
        first, then = np.exp(-k1 * t), np.exp(-k2 * t)
        return np.array([a * first, b * (then - first), c * then * np.sin(w * t + phase)])

    sigma = units * decades(random, -2.5, -1.3, 3)
    seen = random.normal(curves(**truth), sigma[:, None])
    model = "A = a*exp(-k1*t); B = b*(exp(-k2*t) - exp(-k1*t)); P = c*exp(-k2*t)*sin(w*t + phase)"
    options = {"sigma": dict(zip("ABP", sigma))}

    def residuals(*values):
        return ((curves(*values) - seen) / sigma[:, None]).ravel()

    return Case(model, dict(zip("tABP", [t, *seen])), truth, residuals, options)


FAMILIES = {
    "Randles": circuit(1),
    "constant phase": circuit(1, is_depressed=True),
    "Warburg": circuit(1, has_warburg=True),
    "constant phase and Warburg": circuit(1, is_depressed=True, has_warburg=True),
    "two arcs": circuit(2),
    "two depressed arcs": circuit(2, is_depressed=True),
    "three arcs": circuit(3),
    "three depressed arcs": circuit(3, is_depressed=True),
    "notch resonator": resonator,
    "circle": circle,
    "ellipse": ellipse,
    "diode": diode,
    "two lifetimes": lifetimes,
    "three outputs": outputs,
}
