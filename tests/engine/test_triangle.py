import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradfit
from gradfit.engine.sweep import triangle_of


@given(st.integers(1, 700), st.integers(1, 12), st.integers(0, 99), st.sampled_from([0, 250]))
def test_the_triangle_keeps_the_products_of_the_columns_at_any_scale(rows, columns, seed, decades):
    random = np.random.default_rng(seed)
    matrix, scales = random.normal(size=(rows, columns)), 10.0 ** random.uniform(-decades, decades, columns)
    triangle = triangle_of(matrix * scales) / scales
    assert np.array_equal(triangle, np.triu(triangle))
    np.testing.assert_allclose(triangle.T @ triangle, matrix.T @ matrix, atol=1e-12 * rows)


@pytest.mark.parametrize("likeness", [0, 10, 300, 1e4, 1e6])
@pytest.mark.parametrize("noise", [1, 1e-7])
def test_wide_fits_keep_their_digits_however_alike_the_columns(likeness, noise, random):
    x = random.normal(size=(3000, 70)) + likeness * random.normal(size=(3000, 1))
    y = x @ random.normal(size=70) + random.normal(0, noise, 3000)
    expected, squares, *_ = np.linalg.lstsq(np.column_stack([x, np.ones(3000)]), y)
    fit = gradfit.fit("line", x, y)
    assert list(fit.params.values()) == pytest.approx(expected, abs=1e-9 + 1e-13 * likeness)
    assert fit.rss == pytest.approx(squares[0], rel=1e-8 + 1e-14 * likeness / noise)
