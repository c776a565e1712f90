"""What the options say of the noise: which kind it is, and which names in its formula are columns."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gradfit.data.binding import Binding, Names
from gradfit.data.censoring import RULE
from gradfit.data.cluster import is_dask
from gradfit.data.matching import Columns, near_misses
from gradfit.errors import InputError
from gradfit.formula.parser import parse_expression
from gradfit.models.constraints import Constraints
from gradfit.noise import Autoregressive, Binomial, Censored, Covariance, Noise, NoiseFormula
from gradfit.noise.formula import PREDICTION
from gradfit.noise.serial import RHO
from gradfit.tables.arrays import as_array

WORDS = ("auto", "white", "scaled", "ar1")
_CHOICES = f"Use one of: {', '.join(WORDS)}; a column; or a formula such as s*{PREDICTION}."
# What multiplies the rows' stated noise, by weighting.
_SIZES = {"sigma": "1", "scaled": "scale", "weights": "noise_sd", "": "noise_sd"}


def noise_word(noise: Any) -> str:
    """One of `WORDS`, or else a formula."""
    if not isinstance(noise, str) or not noise.strip():
        raise InputError(f"Unknown noise {noise!r:.60}. {_CHOICES}")
    return noise.strip().lower() if noise.strip().lower() in WORDS else noise.strip()


def noise_text(noise: Any) -> str | None:
    """The formula, if it is one, since its words may be columns."""
    return None if noise_word(noise) in WORDS else noise


def weighting_of(loss: type[Noise], word: str, sigma: Any, weights: Any, trials: Any) -> tuple[str, Any]:
    """Which option weighs the rows, and its value."""
    if sigma is not None and weights is not None:
        raise InputError("Give sigma or weights, not both: sigma if the noise is known, else weights.")
    if sigma is not None and loss.power:
        raise InputError(
            f"The {loss.name} loss sets each row's noise itself. Leave sigma out, or give weights."
        )
    if trials is not None and (loss is not Binomial or weights is not None):
        raise InputError(
            "trials go with the binomial loss and without weights, so give loss='binomial' alone."
        )
    if word == "scaled" and sigma is None:
        raise InputError("noise='scaled' finds a common factor for sigma, so give sigma too.")
    if sigma is not None:
        return "scaled" if word == "scaled" else "sigma", sigma
    return ("trials", trials) if trials is not None else ("" if weights is None else "weights", weights)


def check_censored(censored: Any) -> Any:
    """True does not say on which side."""
    if censored is not None and not is_dask(censored) and as_array(censored).dtype == bool:
        raise InputError(f"{RULE} For upper limits, give np.where(mask, -1, 0).")
    return censored


def is_matrix(sigma: Any) -> bool:
    if isinstance(sigma, list | tuple):
        return len(sigma) > 1 and np.ndim(sigma[0]) == 1 and len(sigma[0]) == len(sigma)
    shape: Any = getattr(sigma, "shape", ())
    return len(shape) == 2 and shape[0] == shape[1] > 1


def split_matrix(sigma: Any) -> tuple[np.ndarray, np.ndarray]:
    """The standard deviations and the correlations."""
    try:
        matrix = as_array(sigma).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("sigma as a matrix must hold numbers. Give the covariance matrix of y.") from error
    with np.errstate(all="ignore"):
        sds = np.where(matrix.diagonal() < 0, 0.0, np.sqrt(matrix.diagonal()))
        correlation = matrix / sds / sds[:, None]
        if (np.abs(correlation - correlation.T) > 1e-6).any():
            raise InputError("sigma as a matrix must be symmetric. Give the covariance matrix of y.")
    return sds, correlation


def stated_noise(plain: Noise, word: str, correlation: Any, is_censored: bool) -> Noise:
    """`plain` is what the loss and the weighting alone would make of it."""
    is_formula = word not in WORDS
    stated = {
        "noise='ar1'": word == "ar1",
        "a covariance matrix": correlation is not None,
        "censored rows": is_censored,
        "a noise formula": is_formula,
    }
    parts = [part for part, is_stated in stated.items() if is_stated]
    if not parts:
        return plain
    if not plain.is_quadratic:
        raise InputError(f"The {plain.name} loss does not go with {parts[0]}, so leave one of them out.")
    if len(parts) > 1 and parts != ["censored rows", "a noise formula"]:
        raise InputError(f"One fit cannot have both {parts[0]} and {parts[1]}, so leave one of them out.")
    if is_formula and plain.weighting:
        raise InputError("A noise formula takes the place of sigma and weights, so name their column in it.")
    text = word if is_formula else _SIZES[plain.weighting]
    if correlation is not None:
        return Covariance(plain.weighting, text=text, correlation=correlation)
    kind = Autoregressive if word == "ar1" else Censored if is_censored else NoiseFormula
    return kind(plain.weighting, text=text)


def placed(
    noise: NoiseFormula, given: Constraints, binding: Binding, names: Names, marks: int
) -> tuple[NoiseFormula, list[str]]:
    """The noise with its columns placed, and those that the rows must add after y, the weights and `marks`."""
    first = len(binding.columns) + 2 + marks
    aliases, columns = dict(zip(binding.symbols, binding.columns)), Columns(names)
    targets = {column for target in binding.targets for column in target.values()}
    places: dict[str, int] = {}
    added: list[str] = []
    for name in parse_expression(noise.text).names if noise.text not in _SIZES.values() else ():
        column = (
            None
            if name in (PREDICTION, *given.names)
            else aliases.get(name) or columns.find(name, len(name) > 1)
        )
        if column in targets or (name == "y" and not column):
            raise InputError(f"The noise cannot depend on {name} itself, so write {PREDICTION} in its place.")
        if name in binding.parameters:
            raise InputError(
                f"{name} is in both the model and the noise, so rename one, or use {PREDICTION}."
            )
        if column in binding.columns:
            places[name] = binding.columns.index(column)
        elif column:
            places[name] = first + len(added)
            added.append(column)
    noise = replace(noise, places=places, inputs=len(binding.columns), fixed=given.fixed)
    if noise.text not in _SIZES.values():
        _check_spelling(noise, names)
    for name in set(given.names).intersection(binding.parameters):
        raise InputError(f"{name} is a parameter of both the model and the noise, so rename the model's.")
    if not -1 < given.fixed.get(RHO, 0.0) < 1 and RHO in noise.extra_names:
        raise InputError("rho is a correlation, so fix it between -1 and 1.")
    return noise, added


def _check_spelling(noise: NoiseFormula, columns: Names) -> None:
    """Any unknown word would pass for a parameter, and a bare one for even noise."""
    if slip := near_misses(noise.names, [PREDICTION, *columns]):
        raise InputError(
            f"{slip[0]} in the noise is not a column. Did you mean {slip[1]}? If not, rename it."
        )
    word = noise.text.strip()
    if noise.names == (word,) and len(word) > 2 and word not in ("sigma", "sd"):
        raise InputError(f"Unknown noise {word!r:.60}. {_CHOICES}")


def read_priors(given: Any, constraints: Constraints) -> dict[str, tuple[float, float]]:
    try:
        priors = {name: (float(mean), float(sd)) for name, (mean, sd) in given.items()}
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            "priors must give (mean, sd) for each name, as in priors={'k': (2.0, 0.1)}."
        ) from error
    for name, (mean, sd) in priors.items():
        if not (math.isfinite(mean) and 0 < sd < math.inf):
            raise InputError(
                f"The prior of {name} needs a finite mean and an SD above zero. To hold it, use fixed."
            )
        if name in constraints.fixed:
            raise InputError(f"{name} is fixed and has a prior, so leave one of them out.")
    return priors
