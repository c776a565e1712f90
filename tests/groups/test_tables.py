"""Results as tables for programs and for readers."""

import re

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

import gradfit
from gradfit import InputError
from gradfit.tables.typesetting import latex, markdown

X = np.arange(8.0)
Y = np.array([3.1, 4.8, 7.3, 8.9, 11.2, 12.7, 15.4, 16.8])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_program_gets_every_digit(suffix, tmp_path):
    fit, line = gradfit.fit("line", X, Y), sm.OLS(Y, np.column_stack([X, X**0])).fit()
    fit.write(path := tmp_path / f"table.{suffix}", level=0.9)
    table = (pl.read_csv if suffix == "csv" else pl.read_excel)(path)
    assert table.columns == list(fit.to_frame()) == ["name", "value", "error", "low", "high"]
    np.testing.assert_allclose(
        table[:, 1:], np.column_stack([line.params, line.bse, line.conf_int(0.1)]), 1e-11
    )


def test_a_reader_gets_the_digits_that_the_error_allows(tmp_path):
    fit = gradfit.fit("w*x + b + c", X, Y * 1e-9, fixed={"c": 0})
    fit.write(tmp_path / "table.md", derive="w*1e9")
    fit.write(tmp_path / "table.tex")
    rows = [
        re.split(r" *\| *", line)[1:-1] for line in (tmp_path / "table.md").read_text("utf-8").splitlines()
    ]
    low, high = sm.OLS(Y, sm.add_constant(X)).fit().conf_int()[1]
    assert rows[4:] == [["c", "0", "fixed", ""], [r"w\*1e9", "1.993", "0.043", f"{low:.3f} to {high:.3f}"]]
    assert r"w & $1.993\times10^{-9}$ & $4.3\times10^{-11}$" in (tmp_path / "table.tex").read_text()


def test_groups_come_long_or_wide(plate, tmp_path):
    fits = gradfit.fit_many("hill", data=plate, by="drug")
    fits.write(tmp_path / "long.csv")
    fits.write(tmp_path / "wide.csv", wide=True)
    long, wide = (pl.read_csv(tmp_path / f"{name}.csv") for name in ("long", "wide"))
    row = long.filter(drug="B", name="ec90").row(0)[2:]
    assert (
        row
        == wide.select("^ec90.*$").row(1)
        == pytest.approx((*fits["B"].derive("ec90"), *fits["B"].interval("ec90")), 1e-5)
    )


def test_a_loaded_fit_says_that_its_intervals_are_from_the_errors(plate, tmp_path):
    gradfit.fit("hill", "dose", "response", data=plate, noise="white").save(tmp_path / "fit.json")
    frame = gradfit.load(tmp_path / "fit.json").to_frame()
    assert set(frame.interval) == {"from the error"}
    reach, is_dose = stats.t.ppf(0.975, 44) * frame.error, frame["name"].str.startswith("ec")
    expected = np.where(is_dose, frame.value * np.exp(reach / frame.value), frame.value + reach)
    np.testing.assert_allclose(frame.high, expected)


def test_a_table_is_never_written_over_its_data(tmp_path):
    np.savetxt(
        path := tmp_path / "data.csv", np.column_stack([X, Y]), delimiter=",", header="x,y", comments=""
    )
    with pytest.raises(InputError, match="is an input"):
        gradfit.fit("line", data=path).write(path)


TEXTS = st.lists(
    st.sampled_from([*"ab_*`[]()<>|&~$\\{}#%^!-:/ ", "http://a.b", "&amp;", "<b>"]), min_size=1
).map("".join)


@given(TEXTS.filter(lambda text: text == text.strip()))
def test_text_stays_text_in_markdown(text):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(markdown([["name", "n"], [text, "z"]]))
    )
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [(part.type, part.content) for part in cells[2]] == [("text", text)] and cells[3][0].content == "z"


@given(TEXTS)
def test_text_stays_text_in_latex(text):
    cell = latex([["name"], [text]]).splitlines()[4].removesuffix(r" \\")
    harmless = r"\\[{}$&#_%]|\\text(backslash|asciicircum|asciitilde|less|greater|bar)\{\}|\{[\[*`]?\}"
    assert not set(re.sub(harmless, "", cell)) & set("\\{}$&#_%^~<>|[*`")


def test_the_report_has_strong_correlations_and_the_chance_of_chi_square():
    fit = gradfit.fit("line", X + 20, Y, sigma=0.3)
    assert fit.chi2_p_value == pytest.approx(stats.chi2.sf(fit.rss, 6))
    correlation = -np.mean(X + 20) / np.sqrt(np.mean((X + 20) ** 2))
    assert f"w with b ({correlation:.3f})" in str(fit) and f"(p = {fit.chi2_p_value:.2g})" in str(fit)
    plain = gradfit.fit("line", X - 3, Y)
    assert np.isnan(plain.chi2_p_value) and "correlated" not in str(plain) and "p = " not in str(plain)


def test_a_table_may_hold_only_some_quantities(plate, tmp_path):
    fits = gradfit.fit_many("hill", data=plate, by="drug")
    for own in (fits, fits["A"]):
        own.write(tmp_path / "table.csv", only=["ec90", "top"], derive="1/ec50")
        assert pl.read_csv(tmp_path / "table.csv")["name"].unique(maintain_order=True).to_list() == [
            "ec90",
            "top",
            "1/ec50",
        ]


def test_symbols_need_no_package():
    cell = latex([["name"], ["Ca²⁺ EC₅₀ ≥ 2 τ"]]).splitlines()[4]
    assert cell == r"Ca$^{\mathrm{2+}}$ EC$_{\mathrm{50}}$ $\geq$ 2 $\tau$ \\"


def test_a_table_says_which_fits_failed(plate, tmp_path):
    plate["response"][:16] = np.nan
    gradfit.fit_many("hill", data=plate, by="drug").write(tmp_path / "table.md", only="ec50")
    assert "| A    | too_few_rows |" in (tmp_path / "table.md").read_text("utf-8")
