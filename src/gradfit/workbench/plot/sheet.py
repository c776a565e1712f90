"""A drawing of frames, dots, lines and areas, as the options of an ECharts chart."""

from typing import Any, NamedTuple

import numpy as np

from gradfit.workbench.plot.axes import Axis

SCALE = 4_000  # whole numbers along an axis: finer than pixels, and short as text
INK, MUTED, GUIDE, FAINT = "#33414f", "#5d6b79", "#aab4be", "#edf0f3"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#222222")
_COLOURS_BEYOND = ("#882255", "#999933", "#8c564b", "#17a2b8")  # harder to tell, so the marker changes too
_MARKERS = ("circle", "rect", "diamond")
_CHARACTER = 6.6  # pixels, at the size of the ticks' labels
_CROWD = 1_500  # dots, from which they are pale, so that the curve stands out
_MANY = 200  # dots, from which they are drawn as one shape


def colour(index: int) -> str:
    colours = _COLOURS + _COLOURS_BEYOND
    return colours[index % len(colours)]


def marker(index: int) -> str:
    return _MARKERS[index // len(_COLOURS) % len(_MARKERS)]


class Box(NamedTuple):
    """A rectangle in pixels."""

    left: float
    top: float
    width: float
    height: float

    def split(self, across: int, down: int) -> list["Box"]:
        """Equal cells, row by row."""
        width, height = self.width / across, self.height / down
        places = [divmod(k, across) for k in range(across * down)]
        return [Box(self.left + i * width, self.top + j * height, width, height) for j, i in places]

    def inset(self, left: float, top: float, right: float, bottom: float) -> "Box":
        width, height = max(self.width - left - right, 20), max(self.height - top - bottom, 20)
        return Box(self.left + left, self.top + top, width, height)


class Frame(NamedTuple):
    """A pair of axes on a sheet."""

    number: int
    box: Box
    x: Axis
    y: Axis

    def pixels(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        box = self.box
        return box.left + box.width * self.x.share(x), box.top + box.height * (1 - self.y.share(y))

    def values(self, across: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        box = self.box
        return self.x.value((across - box.left) / box.width), self.y.value(1 - (down - box.top) / box.height)

    def holds(self, across: float, down: float, room: float = 0) -> bool:
        left, top, width, height = self.box
        return -room <= across - left <= width + room and -room <= down - top <= height + room

    def data(self, x: np.ndarray, y: np.ndarray) -> list[Any]:
        """None breaks a line. What lies far outside is drawn in, so that the numbers stay small."""
        shares = np.column_stack([self.x.share(np.asarray(x, float)), self.y.share(np.asarray(y, float))])
        is_gap = np.isnan(shares).any(axis=1)
        pairs = (np.nan_to_num(shares).clip(-50, 50) * SCALE).round().astype(int).tolist()
        for k in np.flatnonzero(is_gap).tolist():
            pairs[k] = None
        return pairs


def _upright_ticks(axis: Axis, height: float) -> list[tuple[float, str]]:
    return axis.ticks(max(5, int(height / 32)))


def margin_for(axis: Axis, height: float) -> float:
    """The pixels that a vertical axis needs for its labels and its name."""
    return 34 + _CHARACTER * max([3, *[len(label) for _, label in _upright_ticks(axis, height)]])


class Sheet:
    """Series with a `key` can be moved later without drawing all again."""

    def __init__(self) -> None:
        self.options: dict[str, Any] = {"grid": [], "xAxis": [], "yAxis": [], "series": []}

    def frame(self, box: Box, x: Axis, y: Axis, x_name: str | None, y_name: str, margin: float) -> Frame:
        """Without an `x_name`, the labels of x are left to the frame below."""
        frame = Frame(len(self.options["grid"]), box, x, y)
        self.options["grid"].append(box._asdict() | {"outerBoundsMode": "none"})
        widest = max([0, *[len(label) for _, label in x.ticks(int(box.width / 50))]])
        across = x.ticks(int(box.width / max(50, _CHARACTER * widest + 20)))
        across = across if x_name is not None else [(share, "") for share, _ in across]
        self.options["xAxis"].append(_axis(frame, across, x_name or "", 24, box.width))
        self.options["yAxis"].append(
            _axis(frame, _upright_ticks(y, box.height), y_name, margin - 20, box.height + 30)
        )
        return frame

    def _add(self, frame: Frame, x: np.ndarray, y: np.ndarray, key: str, **look: Any) -> None:
        place = {"xAxisIndex": frame.number, "yAxisIndex": frame.number, "silent": True, "progressive": 0}
        self.options["series"].append(
            place | look | {"data": frame.data(x, y)} | ({"id": key} if key else {})
        )

    def dots(
        self,
        frame: Frame,
        x: np.ndarray,
        y: np.ndarray,
        hue: str,
        size: float,
        symbol: str = "circle",
        key: str = "",
    ) -> None:
        if len(x) or key:
            if (
                len(x) >= _MANY and symbol not in _MARKERS
            ):  # ECharts takes minutes over many of a shape of our own
                symbol, size = "diamond", 0.7 * size
            opacity = 0.85 if len(x) <= _CROWD else 0.45
            look = {"symbol": symbol, "symbolSize": size, "large": True, "largeThreshold": _MANY, "z": 3}
            self._add(frame, x, y, key, type="scatter", itemStyle={"color": hue, "opacity": opacity}, **look)

    def line(
        self,
        frame: Frame,
        x: np.ndarray,
        y: np.ndarray,
        hue: str,
        width: float = 2,
        dashed: bool = False,
        name: str = "",
        key: str = "",
    ) -> None:
        """A `name` puts it into the legend."""
        style = {"color": hue, "width": width, "type": [5, 4] if dashed else "solid"}
        look = {
            "type": "line",
            "showSymbol": False,
            "lineStyle": style,
            "color": hue,
            "z": 4 if width > 1.3 else 2,
        }
        self._add(frame, x, y, key, **look, **({"name": name} if name else {}))
        if name:
            self.options.setdefault("legend", _LEGEND | {"data": []})["data"].append(name)

    def area(self, frame: Frame, x: np.ndarray, y: np.ndarray, hue: str, opacity: float) -> None:
        """Inside an outline. It is closed, so that the fill down to the axis cancels out."""
        look = {
            "showSymbol": False,
            "lineStyle": {"width": 0},
            "areaStyle": {"color": hue, "opacity": opacity},
        }
        self._add(frame, np.append(x, x[:1]), np.append(y, y[:1]), "", type="line", z=1, **look)


_LEGEND = {"top": 0, "right": 12, "selectedMode": False, "type": "scroll", "icon": "rect", "itemHeight": 3}
_LEGEND |= {"itemWidth": 14, "textStyle": {"color": INK, "fontSize": 11}}


def _axis(frame: Frame, ticks: list[tuple[float, str]], name: str, gap: float, room: float) -> dict[str, Any]:
    labels = {str(round(share * SCALE)): label for share, label in ticks}
    places = list(map(int, labels))
    return {
        "gridIndex": frame.number,
        "type": "value",
        "min": 0,
        "max": SCALE,
        "labels": labels,  # chart.js makes a formatter of these
        "axisLabel": {"customValues": places, "color": MUTED, "fontSize": 11, "margin": 6},
        "axisTick": {"customValues": places, "show": False},
        "axisLine": {"onZero": False, "lineStyle": {"color": GUIDE}},
        "splitLine": {"lineStyle": {"color": FAINT}},
        "name": name,
        "nameLocation": "middle",
        "nameGap": gap,
        "nameMoveOverlap": False,
        "nameTruncate": {"maxWidth": room},
        "nameTextStyle": {"color": INK, "fontSize": 12},
    }
