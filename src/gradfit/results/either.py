"""The functions that take or give one fit and many alike."""

from typing import Any

from gradfit.errors import InputError
from gradfit.files import PathLike
from gradfit.inference import comparison, quality
from gradfit.results import saved
from gradfit.results.fit import Fit, fit_of
from gradfit.results.fits import Fits
from gradfit.results.saved_fits import SavedCurves


def load(path: PathLike) -> Any:
    """The `Fit` or `Fits` in a file that their `save` wrote."""
    document, file = saved.read(path)
    with saved.reading(path):
        if document["format"] == saved.FORMAT_OF_MANY:
            return Fits(SavedCurves(document, file).collection())
        return fit_of(saved.SavedSolution(document, file))


def compare(fit_a: Fit | Fits, fit_b: Fit | Fits) -> comparison.Comparison:
    """The difference in AICc, and the F test for nested models, of two fits to the same rows.

    Either may be of many curves, which then count as one fit.
    """
    return comparison.compare(_score_of(fit_a), _score_of(fit_b))


def _score_of(given: Any) -> quality.Score:
    if not isinstance(given, Fit | Fits):
        raise InputError("compare takes two results of gradfit.fit or gradfit.fit_many.")
    return given._score if isinstance(given, Fits) else quality.Score.of(given._solution)
