"""Counts that are left to the data, and the sums that `auto` builds."""

import numpy as np
import pytest

import gradfit
from benchmarks import components

X = np.linspace(0.1, 10, 400)


def noisy(curve, size=0.05):
    return np.random.default_rng(0).normal(curve, size)


def bump(centre, width=0.3):
    return np.exp(-0.5 * ((X - centre) / width) ** 2)


@pytest.mark.parametrize(
    ("name", "count"),
    [("gaussian", 1), ("gaussian", 8), ("lorentzian", 4), ("voigt", 3), ("sine", 5), ("decay", 3)],
)
def test_the_true_count_is_chosen(name, count):
    fit = gradfit.fit(*components.counted_case(np.random.default_rng(count), name, count))
    assert fit.ranking[0].model == f"{name}[{count}]"


@pytest.mark.parametrize("name", ["gaussian", "sine", "decay"])
@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_components(name, seed):
    fit = gradfit.fit(*components.counted_case(np.random.default_rng(seed), name, 0))
    assert fit.ranking[0].model == f"{name}[0]"


def test_smooth_noise_has_no_components():
    y = np.convolve(np.random.default_rng(0).normal(size=407), np.ones(8), "valid")
    assert gradfit.fit("gaussian[auto]", X, y).ranking[0].model == "gaussian[0]"


def test_the_result_is_that_of_the_chosen_number_and_can_be_saved(tmp_path):
    y = noisy(3 * bump(3) + 2 * bump(7) + 0.1 * X)
    fit, stated = (gradfit.fit(f"gaussian[{count}] + line", X, y) for count in ("auto", 2))
    assert dict(fit.params) == pytest.approx(dict(stated.params), rel=1e-5)
    assert dict(fit.errors) == pytest.approx(dict(stated.errors), rel=1e-4)
    fit.save(tmp_path / "fit.json")
    assert gradfit.load(tmp_path / "fit.json").ranking == fit.ranking


def test_many_equal_peaks_are_counted_though_each_explains_little():
    y = noisy(sum(bump(centre, 0.06) for centre in np.linspace(0.5, 9.5, 20)))
    assert gradfit.fit("gaussian[auto]", X, y).ranking[0].model == "gaussian[20]"


@pytest.mark.parametrize("options", [{"fixed": {"sgima*": 0.3}}, {"bounds": {"heigth*": (0, None)}}])
def test_a_misspelt_wildcard_is_refused(options):
    with pytest.raises(gradfit.InputError, match="matches no parameter"):
        gradfit.fit("gaussian[auto]", X, noisy(bump(3)), **options)


def test_a_wildcard_holds_for_every_component():
    fit = gradfit.fit("gaussian[auto]", X, noisy(bump(3) + bump(7)), fixed={"sigma*": 0.3})
    assert (fit.ranking[0].model, fit.params["sigma1"], fit.params["sigma2"]) == ("gaussian[2]", 0.3, 0.3)


@pytest.mark.parametrize("rows", [2, 3, 4, 6])
def test_auto_says_when_the_rows_are_too_few_to_choose(rows):
    assert "too few" in str(gradfit.fit("auto", X[:rows], noisy(20 * X[:rows])).notes)


def test_two_models_each_get_their_count():
    y = noisy(4 * np.exp(-X / 2) + np.sin(5 * X) + 0.5 * np.sin(13 * X + 1))
    assert gradfit.fit("decay[auto] + sine[auto]", X, y).ranking[0].model == "decay[1] + sine[2]"


def test_doubt_is_noted_somewhere_between_no_peak_and_a_clear_one():
    def is_doubted(height):
        fit = gradfit.fit("gaussian[auto]", X, noisy(3 * bump(3) + height * bump(7)))
        return "close_call" in [note.code for note in fit.notes]

    assert not is_doubted(1)
    assert any(map(is_doubted, np.linspace(0.03, 0.09, 7)))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gaussian[auto] + gaussian[auto]", {}),
        ("gaussian[auto]", {"start": {"center1": 3}}),
        ("gaussian[auto]", {"bounds": {"center1": (0, 5)}}),
        ("gaussian[auto]", {"fixed": {"sigma": 0.3}}),
        ("gaussian[auto]; sigma2 = sigma1", {}),
    ],
)
def test_what_needs_a_number_is_refused(model, options):
    with pytest.raises(gradfit.InputError, match="auto"):
        gradfit.fit(model, X, noisy(bump(3)), **options)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (3 * np.exp(-X / 2) + 1, "decay"),
        (2 * np.sin(4 * X) + 0.5 * X, "sine + line"),
        (3 * bump(3) + 2 * bump(7), "gaussian + gaussian"),
        (3 * np.exp(-X) + 2 * bump(6) + np.sin(7 * X), "decay + gaussian + sine"),
    ],
)
def test_auto_recovers_the_terms(curve, expected):
    fit = gradfit.fit("auto", X, noisy(curve))
    assert fit.ranking[0].model == expected
    shown = [line.split("  ")[0] for line in str(fit).partition("ΔBIC")[2].split("\n\n")[0].splitlines()]
    assert {name.removesuffix(" + constant").count(" + ") for name in shown} == {0, 1, 2}
