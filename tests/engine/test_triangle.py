import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gradfit.engine.sweep import triangle_of


@given(st.integers(1, 700), st.integers(1, 12), st.integers(0, 99), st.sampled_from([0, 250]))
def test_the_triangle_keeps_the_products_of_the_columns_at_any_scale(rows, columns, seed, decades):
    random = np.random.default_rng(seed)
    matrix, scales = random.normal(size=(rows, columns)), 10.0 ** random.uniform(-decades, decades, columns)
    triangle = triangle_of(matrix * scales) / scales
    assert np.array_equal(triangle, np.triu(triangle))
    np.testing.assert_allclose(triangle.T @ triangle, matrix.T @ matrix, atol=1e-12 * rows)
