import numpy as np

from gradfit.pictures.grids import plot_maps, plot_multiples


def test_each_curve_gets_a_panel(houses, tmp_path):
    figure = plot_multiples(
        {"$a_$": houses._solution, "empty": None}, tmp_path / "all.png", band="confidence"
    )
    fitted, failed = figure.axes
    assert [ax.get_title("left") for ax in figure.axes] == ["$a_$", "empty"]
    np.testing.assert_allclose(fitted.lines[1].get_ydata(), houses.predict(fitted.lines[1].get_xdata()))
    assert len(fitted.collections) == 1 and failed.texts[0].get_text() == "not fitted"
    assert (figure.get_supxlabel(), figure.get_supylabel()) == ("area", "price")


def test_a_map_is_not_washed_out_by_one_wild_value():
    values = np.arange(100.0).reshape(10, 10)
    values[0, 0], values[5, 5] = np.nan, 1e9
    (image,) = plot_maps({"tau": values}).axes[0].images
    assert image.get_clim() == (1, 99) and image.colorbar.extend == "max"
    assert image.get_array().mask.sum() == 1


def test_a_series_has_labels_error_bars_and_marks_for_failures(tmp_path):
    maps, errors = {"k": np.array([1, np.nan, 3])}, {"k": np.array([0.5, np.nan, np.inf])}
    (ax,) = plot_maps(maps, ["A", "$B_$", "C"], errors, tmp_path / "k.png").axes
    assert [text.get_text() for text in ax.get_xticklabels()] == ["A", "$B_$", "C"]
    np.testing.assert_allclose(ax.collections[0].get_segments()[0], [[0, 0.5], [0, 1.5]])
    assert list(ax.lines[-1].get_xdata()) == [1]


def test_more_dimensions_are_tiled():
    values = np.arange(60.0).reshape(3, 4, 5)
    tiles = plot_maps({"a": values}).axes[0].images[0].get_array()
    np.testing.assert_array_equal(tiles[:4, 6:], values[1])
    assert sorted(tiles.compressed()) == list(range(60))
