import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageSequence

import gradfit
from gradfit.pictures.animation import animate_fits, plot_descents
from gradfit.pictures.landscape import best_plane
from gradfit.pictures.surface import Surface

X = np.linspace(0, 1, 30)
Y = 4 * X + 5 + np.random.default_rng(0).random(30)


def line_by(method):
    return gradfit.fit("line", X, Y, method=method)


def still(*fits):
    return plot_descents([fit._solution for fit in fits])


def paths(ax):
    return [line.get_xydata() for line in ax.lines if len(line.get_xydata()) > 1]


def test_the_three_panels_show_the_history():
    fit = line_by(gradfit.GD(learning_rate=0.1, epochs=50))
    data, loss, contours = still(fit).axes
    np.testing.assert_allclose(data.lines[1].get_ydata(), fit.predict(data.lines[1].get_xdata()))
    np.testing.assert_allclose(paths(loss)[-1], [(entry.step, entry.loss) for entry in fit.history])
    np.testing.assert_allclose(paths(contours)[0], [list(entry.params.values()) for entry in fit.history])
    assert (contours.get_xlabel(), contours.get_ylabel()) == ("w", "b")


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("line", {"method": "adam"}),
        ("poly3", {"method": "momentum"}),
        ("poly2", {"method": gradfit.GD(learning_rate=0.1, epochs=20, ridge=0.1)}),
        ("a*exp(k*x)", {"start": {"a": 1, "k": 1}}),
        ("line", {"loss": "huber", "method": "gd"}),
    ],
)
def test_the_contours_are_of_the_loss_that_was_minimised(model, options):
    found = gradfit.fit(model, X, Y, **options)._solution
    surface, history = Surface([found]), found.estimate.history
    np.testing.assert_allclose(surface.height(surface.coordinates(found, history[:, 2:]).T), history[:, 1])


def test_the_best_plane_holds_a_flat_path():
    random = np.random.default_rng(0)
    centre = random.normal(size=5)
    points = centre + random.normal(size=(20, 2)) @ random.normal(size=(2, 5))
    plane = best_plane("abcde", points, centre, random.normal(size=(5, 5)))
    np.testing.assert_allclose(plane.points(*plane.place(points).T).T, points)


def test_runs_in_different_bases_meet_at_the_minimum():
    figure = still(line_by(gradfit.GD(learning_rate=0.5, epochs=500)), line_by("adam"), line_by("auto"))
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["GD 0.5", "Adam", "Levenberg–Marquardt"]
    ends = [path[-1] for path in paths(figure.axes[2])]
    np.testing.assert_allclose(ends, [np.polyfit(X, Y, 1)] * 3, rtol=1e-3)


def test_a_diverged_run_does_not_crowd_out_the_others():
    with pytest.warns(gradfit.FitWarning):
        wild = line_by(gradfit.GD(learning_rate=1.5))
    figure = still(wild, line_by(gradfit.GD(learning_rate=0.1)))
    assert figure.legends[0].get_texts()[0].get_text() == "GD 1.5 (diverged)"
    assert np.abs([figure.axes[0].get_ylim(), figure.axes[2].get_xlim()]).max() < 30


def test_an_overflow_in_the_first_epoch_is_explained(examples):
    with pytest.warns(gradfit.FitWarning):
        fit = gradfit.fit("line", data=examples / "houses.csv", method=gradfit.SGD(learning_rate=1000))
    assert "lower learning rate" in still(fit).get_supxlabel()


def test_one_step_points_to_a_descent_method(houses, wave):
    assert "--method sgd" in still(houses).get_supxlabel()
    assert not still(wave).get_supxlabel()


def test_a_start_at_the_minimum_is_explained():
    start = gradfit.fit("poly2", X, Y).params
    assert "give a start" in still(gradfit.fit("poly2", X, Y, start=start, method="adam")).get_supxlabel()


def test_the_gif_dwells_on_the_early_epochs(wave, tmp_path):
    film = wave.animate(tmp_path / "wave.gif")
    assert film.steps[:10] == list(range(10)) and film.steps[-1] == 1000 and len(set(film.steps)) == 60
    with Image.open(tmp_path / "wave.gif") as gif:
        frames = [np.asarray(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == 60
    for panel in np.array_split(frames[0] != frames[-1], 3, axis=1):
        assert panel.any()
    assert np.abs(frames[-1] - film.frames[-1]).mean() < 2


def test_a_film_plays_in_a_notebook(houses):
    assert houses.animate()._repr_html_().startswith('<img src="data:image/gif;base64,R0lGOD')


@pytest.mark.skipif(not shutil.which("ffprobe"), reason="ffmpeg is not installed")
def test_mp4(wave, tmp_path):
    film = wave.animate(tmp_path / "wave.mp4", frames=5)
    asking = ["ffprobe", "-show_entries", "stream=width,height", "-of", "csv=p=0", tmp_path / "wave.mp4"]
    assert subprocess.check_output(asking, text=True).strip() == "{},{}".format(*film.frames[0].size)


def test_what_cannot_be_animated_is_refused(houses, wave, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    houses.save(tmp_path / "fit.json")
    attempts = {
        "needs ffmpeg": lambda: houses.animate(tmp_path / "fit.mp4"),
        r"\.gif, \.mp4": lambda: houses.animate(tmp_path / "fit.png"),
        "frames must": lambda: houses.animate(frames=1),
        "holds no rows": gradfit.load(tmp_path / "fit.json").animate,
        "no descent": gradfit.fit("line", X, Y, fixed={"w": 4, "b": 5}).animate,
        "different models": lambda: animate_fits([houses._solution, wave._solution]),
    }
    for words, attempt in attempts.items():
        with pytest.raises(gradfit.InputError, match=words):
            attempt()
