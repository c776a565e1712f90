"""Labels, size, resolution, formats and the user's settings, for every kind of picture. All data is synthetic."""

import itertools
from functools import partial
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.legend import Legend
from matplotlib.text import Text
from PIL import Image

import gradfit
from gradfit.results.fit import plot_descents

DOSES, TIME = np.r_[0, np.geomspace(0.01, 100, 9)], np.linspace(0, 10, 30)
WORDS = {"xlabel": "[Ca²⁺] (µM)", "ylabel": "$5 to $_9", "title": "<A & B>"}


def noisy(values, size=0.02):
    return values + np.random.default_rng(0).normal(0, size, np.shape(values))


def wells(count):
    names = [f"{row}{column + 1}" for row in "ABCD" for column in range(6)][:count]
    y = noisy(1 / (1 + DOSES / np.geomspace(0.1, 10, count)[:, None]))
    table = {"well": np.repeat(names, len(DOSES)), "dose": np.tile(DOSES, count), "y": y.ravel()}
    return gradfit.fit_many("top/(1 + (dose/ec50)^h)", "dose", "y", data=table, by="well")


def decay():
    return gradfit.fit("a*exp(-k*x)", TIME * 1e5, 1e6 * noisy(np.exp(-TIME / 3)))


def peaks():
    x = np.linspace(0, 20, 300)
    return gradfit.fit("gaussian[2]", x, noisy(np.exp(-((x - 8) ** 2) / 4) + np.exp(-((x - 12) ** 2) / 4)))


def two_inputs(u, v):
    u, v = (grid.ravel() for grid in np.meshgrid(u, v))
    return gradfit.fit("z = a*u/(k + u + v)", data={"u": u, "v": v, "z": noisy(u / (2 + u + v))})


def circuit():
    f = np.geomspace(0.1, 1e4, 30)
    return gradfit.fit("Z = R/(1 + 1j*f*t)", data={"f": f, "Z": noisy(5 / (1 + 0.02j * f))}, sigma=0.02)


def reaction():
    table = {"t": TIME, "A": noisy(np.exp(-TIME / 3)), "B": noisy(1 - np.exp(-TIME / 3))}
    return gradfit.fit("dA/dt = -k*A; dB/dt = k*A; dC/dt = B; C(0) = 0", data=table)


def circle():
    return gradfit.fit("x^2 + y^2 = r^2", data={"x": noisy(np.cos(TIME)), "y": np.sin(TIME)})


def stack():
    rates = np.linspace(0.2, 1, 120).reshape(10, 12, 1)
    return gradfit.fit_many("a*exp(-k*x)", TIME, noisy(np.exp(-rates * TIME)))


KINDS = {
    "curve": lambda: decay().plot,
    "doses": lambda: wells(2)["A1"].plot,
    "components": lambda: peaks().plot,
    "part": lambda: peaks().parts["gaussian2"].plot,
    "complex": lambda: circuit().plot,
    "states": lambda: reaction().plot,
    "shape": lambda: circle().plot,
    "family": lambda: two_inputs(np.linspace(1, 20, 9), [0, 3, 10]).plot,
    "image": lambda: two_inputs(np.arange(30), np.arange(20)).plot,
    "checkerboard": lambda: two_inputs(DOSES, 10 * DOSES).plot,
    "overlay": lambda: partial(wells(3).plot, kind="overlay"),
    "crowded overlay": lambda: partial(wells(12).plot, kind="overlay"),
    "curves": lambda: wells(12).plot,
    "series": lambda: partial(wells(12).plot, kind="maps"),
    "plate": lambda: partial(wells(24).plot, kind="maps"),
    "stack": lambda: stack().plot,
    "contour": lambda: partial(decay().contour, "a", "k"),
    "descent": lambda: partial(plot_descents, [gradfit.fit("line", TIME, noisy(TIME), method="gd")]),
}


@pytest.fixture(scope="module", params=KINDS)
def draw(request):
    return KINDS[request.param]()


def texts_drawn(figure, monkeypatch):
    """Each with its box. Matplotlib also holds labels for ticks that are out of view."""
    found, original = [], Text.draw

    def record(text, renderer):
        original(text, renderer)
        if text.get_visible() and text.get_text():
            found.append((text, text.get_window_extent(renderer)))

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.canvas.draw()
    return found


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("millimetres", [85, 175])
def test_at_a_journals_width_all_type_is_legible_whole_and_apart(draw, millimetres, monkeypatch):
    figure = draw(size=f"{millimetres}mm")
    texts, page = texts_drawn(figure, monkeypatch), figure.bbox.padded(1)
    assert figure.get_figwidth() * 25.4 == pytest.approx(millimetres) and figure.get_figheight() * 25.4 < 240
    assert all(7 <= text.get_fontsize() <= 9 for text, _ in texts)
    assert not [text for text, box in texts if not (page.contains(*box.min) and page.contains(*box.max))]
    pairs = itertools.combinations(texts, 2)
    assert not [(one, other) for (one, a), (other, b) in pairs if a.padded(-1).overlaps(b.padded(-1))]
    for ax in (ax for ax in figure.axes if ax.get_legend()):
        box = ax.get_legend().get_window_extent()
        assert not any(
            box.count_contains(line.get_transform().transform(line.get_xydata())) for line in ax.lines
        )


def test_labels_reach_an_svg_as_typed(draw, tmp_path):
    draw(tmp_path / "figure.svg", size=(7, 5), **WORDS)
    drawing = ElementTree.parse(tmp_path / "figure.svg")
    assert set(WORDS.values()) <= {text.text for text in drawing.findall(".//{*}text")}
    assert (drawing.getroot().get("width"), drawing.getroot().get("height")) == ("504pt", "360pt")


def test_a_y_label_is_for_what_was_measured():
    labels = [(ax.get_title("left"), ax.get_ylabel()) for ax in reaction().plot(ylabel="mM").axes[::2]]
    assert [label for _, label in labels] == ["mM", "mM", "C"] and [name for name, _ in labels[:2]] == [
        "A",
        "B",
    ]
    plane, magnitude, phase, below = circuit().plot(xlabel="Hz", ylabel="Ω").axes
    assert (plane.get_xlabel(), below.get_xlabel()) == ("re(Z)", "Hz")
    assert (magnitude.get_ylabel(), phase.get_ylabel()) == ("Ω", "phase (°)")


def test_mathematics_can_be_put_on_the_figure_afterwards(houses):
    assert houses.plot().axes[0].set_ylabel(r"$k_\mathrm{obs}$").get_parse_math()


@pytest.mark.parametrize(
    ("size", "inches"),
    [
        ("8.5x6cm", (85 / 25.4, 60 / 25.4)),
        ("4 IN × 72mm", (4, 72 / 25.4)),
        ("4x3", (4, 3)),
        ([4, 3.5], (4, 3.5)),
    ],
)
def test_a_size_is_kept_exactly(houses, size, inches):
    assert tuple(houses.plot(size=size).get_size_inches()) == pytest.approx(inches)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *[({"size": size}, "Cannot read the size") for size in ("wide", "", "-3in", (1, 2, 3), ("a", "b"))],
        *[
            ({"size": size}, "Check its unit")
            for size in ("85", (85, 60), "3mm", (4, 0), (np.nan, 3), np.inf)
        ],
        *[({"dpi": dpi}, "from 30 to 2400") for dpi in (0, -300, 1e6, np.nan, "high", True)],
        ({"size": "26x26mm"}, r"larger one, such as '\d+x\d+mm'"),
        ({"size": (40, 40), "dpi": 2400}, "lower dpi"),
        ({"replicates": "range"}, "'sd' or 'sem'"),
        ({"figsize": (4, 3)}, "takes no figsize"),
    ],
)
def test_a_bad_option_names_its_remedy(houses, options, words, tmp_path):
    with pytest.raises(gradfit.InputError, match=words):
        houses.plot(tmp_path / "fit.png", **options)
    assert not list(tmp_path.iterdir())


def test_ones_own_axes_take_labels_but_no_size(houses):
    _, ax = pyplot.subplots()
    houses.plot(ax=ax, xlabel="m²", ylabel="")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("m²", "")
    with pytest.raises(gradfit.InputError, match="either size or ax"):
        houses.plot(ax=ax, size="85mm")


@pytest.mark.parametrize(
    ("name", "given", "dpi"), [("a.tif", None, 300), ("a.tiff", 600, 600), ("a.png", None, 150)]
)
def test_resolution(houses, tmp_path, name, given, dpi):
    houses.plot(tmp_path / name, size=(4, 3), dpi=given)
    with Image.open(tmp_path / name) as image:
        assert image.size == (4 * dpi, 3 * dpi) and image.info["dpi"] == pytest.approx((dpi, dpi), abs=0.1)


def test_a_tiff_is_compressed_without_loss(houses, tmp_path):
    for name in ("fit.tif", "fit.png"):
        houses.plot(tmp_path / name, dpi=100)
    with Image.open(tmp_path / "fit.tif") as tiff, Image.open(tmp_path / "fit.png") as png:
        assert (tiff.mode, tiff.info["compression"]) == ("RGB", "tiff_lzw")
        np.testing.assert_array_equal(tiff, png.convert("RGB"))


def test_fonts_are_embedded_as_truetype(houses, tmp_path, caplog):
    houses.plot(tmp_path / "fit.pdf").savefig(tmp_path / "again.pdf")
    for name in ("fit.pdf", "again.pdf"):
        assert b"/FontFile2" in (content := (tmp_path / name).read_bytes()) and b"/Type3" not in content
    ax = houses.plot(tmp_path / "fit.eps").axes[0]
    assert b"/FontType 42" in (tmp_path / "fit.eps").read_bytes() and "transparency" not in caplog.text
    assert ax.collections[0].get_facecolor()[0, :3].min() > 0.75  # the band is still pale


@pytest.mark.filterwarnings("ignore:Glyph")
def test_chinese_type_is_not_passed_off_as_truetype(houses, tmp_path):
    houses.plot(tmp_path / "fit.pdf", xlabel="面积")
    assert b"/FontFile2" not in (tmp_path / "fit.pdf").read_bytes()


def test_the_users_settings_are_honoured(houses, tmp_path):
    settings = {
        "font.size": 13,
        "xtick.labelsize": 5,
        "lines.linewidth": 3,
        "lines.markersize": 9,
        "axes.prop_cycle": matplotlib.cycler(color=["purple", "teal"]),
        "legend.loc": "lower right",
        "figure.figsize": (5, 4),
        "savefig.dpi": 80,
    }
    with matplotlib.rc_context(settings):
        before = dict(matplotlib.rcParams)
        houses.plot(tmp_path / "fit.tif")
        above, below = houses.plot(size="120mm").axes
        assert dict(matplotlib.rcParams) == before
    rows, curve = above.lines
    assert (rows.get_markersize(), curve.get_linewidth(), curve.get_color()) == (9, 3, to_hex("purple"))
    assert (above.yaxis.label.get_fontsize(), below.get_xticklabels()[0].get_fontsize()) == (13, 5)
    assert above.get_legend()._loc == Legend.codes["lower right"]
    with Image.open(tmp_path / "fit.tif") as image:
        assert image.size == (400, 320)


def test_on_a_dark_style_the_rows_are_light(houses):
    with pyplot.style.context("dark_background"):
        assert houses.plot().axes[0].lines[0].get_color() == "#ffffff"
