import numpy as np
import pytest
from matplotlib.legend import Legend
from matplotlib.quiver import Quiver

from gradfit.pictures.functions import animate_function, plot_function, plot_taylor


def height(points):
    return np.sum(points**2, axis=0)


def slope(points):
    return 2 * points


def descent(*start):
    points = 0.8 ** np.arange(12)[:, None] * start
    return np.column_stack([np.arange(12), height(points.T), points])


def labels(figure):
    return [text.get_text() for text in figure.findobj(Legend)[0].get_texts()]


def test_arrows_point_uphill_and_the_point_is_marked():
    figure = plot_function(["x", "y"], height, slope, at=[1, 1])
    (arrows,) = figure.axes[0].findobj(Quiver)
    np.testing.assert_allclose(np.arctan2(arrows.V, arrows.U), np.arctan2(arrows.Y, arrows.X))
    assert labels(figure) == ["gradient (2, 2) at (1, 1)"]


def test_one_variable_gets_its_tangent():
    ax = plot_function(["t"], height, slope, at=[3]).axes[0]
    curve, tangent = ax.lines[0], ax.lines[-1]
    np.testing.assert_allclose(curve.get_ydata(), curve.get_xdata() ** 2)
    np.testing.assert_allclose(tangent.get_ydata(), 6 * tangent.get_xdata() - 9)


def test_paths_are_drawn_and_labelled():
    history = descent(1, 2)
    figure = plot_function(["x", "y"], height, slope, trails={"_GD $": history})
    np.testing.assert_allclose(figure.axes[0].lines[1].get_xydata(), history[:, 2:])
    assert labels(figure) == ["_GD $"]


def test_a_fall_without_end_is_shown_where_it_begins():
    x = 1.5 ** np.arange(860)
    history = np.column_stack([np.arange(860), -(x**2), x])
    ax = plot_function(["x"], lambda p: -height(p), lambda p: -slope(p), trails={"GD": history}).axes[0]
    assert 5 < ax.get_xlim()[1] < 50


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_film_has_a_frame_for_each_step(size, tmp_path):
    trails = {"GD": descent(*range(1, size + 1))}
    film = animate_function(list("abcd"[:size]), height, slope, trails, path=tmp_path / "f.gif")
    assert len({frame.tobytes() for frame in film.frames}) == 12
    assert (tmp_path / "f.gif").read_bytes().startswith(b"GIF")


@pytest.mark.parametrize("unit", [1e-3, 1, 100])
def test_taylor_polynomials_are_followed_until_they_fail(unit):
    polynomials = {1: lambda x: x / unit, 3: lambda x: x / unit - (x / unit) ** 3 / 6}
    figure = plot_taylor("x", lambda x: np.sin(x / unit), polynomials, 0.0)
    x, y = figure.axes[0].lines[2].get_data()
    np.testing.assert_allclose(y, polynomials[3](x))
    assert labels(figure) == ["function", "order 1", "order 3"] and 2 < x[-1] / unit < 5


def test_a_legend_does_not_cover_lines_that_leave_the_picture():
    polynomials = {1: lambda x: x, 3: lambda x: x - x**3 / 6, 5: lambda x: x - x**3 / 6 + x**5 / 120}
    figure = plot_taylor("x", np.sin, polynomials, 0.0)
    figure.canvas.draw()
    [ax], box = figure.axes, figure.findobj(Legend)[0].get_window_extent()
    points = np.vstack([ax.transData.transform(line.get_xydata()) for line in ax.lines])
    assert not box.count_contains(points)
