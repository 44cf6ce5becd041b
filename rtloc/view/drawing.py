"""What the plots of a recording and of a site share: thinned tracks, their looks, and timelines."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from rtloc.errors import InputError
from rtloc.fuse.messages import Position, Positions
from rtloc.jit import Reals
from rtloc.messages import Estimate, Kind, Source
from rtloc.view.lanes import Lane, Lanes

MOST_ESTIMATES = 4000  # more than the image has columns
MOST_NAMES = 16
MOST_CHARACTERS = 20
# The page's colours, of which the first six follow Okabe and Ito's.
COLOURS = (
    *("#0072b2", "#d55e00", "#00906a", "#b85c93", "#a87400"),
    *("#3d9bd6", "#6f4bd1", "#6b8a00", "#c92a4b", "#85573a"),
)
MARKERS: dict[Kind | None, str] = {"impulse": "*", "steady": "s", "varying": "o", None: "o"}
INK = "#222a33"


def check_ending(path: Path) -> None:
    kinds = FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in kinds:
        raise InputError(f"cannot tell what kind of image {path} is; end it in .png, .svg or .pdf")


@dataclass
class Series:
    """A lane's active sources. Only the longest heard are `named`, so that names stay legible."""

    lane: Lane
    colour: str
    named: bool
    time_s: list[float]
    sources: list[Source | Position]

    def __getitem__(self, key: str) -> Reals:
        """One key of each source, with NaN for unknown."""
        return np.array([getattr(source, key) for source in self.sources], float)

    def scatter(self, axes: Axes, x: Any, y: Any, alpha: float = 1.0) -> None:
        marker, size = ("*", 9) if self.lane.kind == "impulse" else (".", 3)
        axes.plot(x, y, marker, color=self.colour, markersize=size, alpha=alpha)

    def mark(self, axes: Axes, x: float, y: float) -> None:
        size = 14 if self.lane.kind == "impulse" else 9
        marker = MARKERS[self.lane.kind]
        axes.plot(x, y, marker, color=self.colour, markeredgecolor="w", markersize=size)

    def name(self, axes: Axes, x: float, y: float) -> None:
        if self.named:
            annotate(axes, self.lane.name, x, y, self.colour)


class Thinned:
    """Collects one stream's estimates, ever more thinly as they come, so that memory is bounded.

    Each source's first appearance is kept too, so that a brief one cannot fall between two.
    """

    def __init__(self) -> None:
        self.kept: list[Estimate | Positions] = []
        self._lanes = Lanes()
        self._firsts: dict[int, tuple[float, Source | Position]] = {}
        self._seen, self._stride = 0, 1

    def add(self, estimate: Estimate | Positions) -> None:
        self._lanes.add(estimate)
        for source in estimate.sources:
            if source.active:
                self._firsts.setdefault(source.id, (estimate.time_s, source))
        if self._seen % self._stride == 0:
            self.kept.append(estimate)
        elif estimate.count > self.kept[-1].count:
            self.kept[-1] = estimate
        self._seen += 1
        if self._seen == MOST_ESTIMATES * self._stride:
            pairs = zip(self.kept[::2], self.kept[1::2], strict=True)
            self.kept = [max(pair, key=lambda each: each.count) for pair in pairs]
            self._stride *= 2

    def series(self) -> list[Series]:
        heard = {id: {time_s: source} for id, (time_s, source) in self._firsts.items()}
        for estimate in self.kept:
            for source in estimate.sources:
                if source.active:
                    heard[source.id][estimate.time_s] = source
        lanes = self._lanes.lanes()
        sizes = Counter({lane.key: sum(len(heard[id]) for id in lane.ids) for lane in lanes})
        named = dict(sizes.most_common(MOST_NAMES))
        return [
            Series(
                lane,
                colour,
                lane.key in named,
                [time_s for id in lane.ids for time_s in heard[id]],
                [source for id in lane.ids for source in heard[id].values()],
            )
            for lane, colour in zip(lanes, cycle(COLOURS))
        ]

    def frame(self, charts: Sequence[str], **plan: Any) -> tuple[Figure, dict[str, Axes]]:
        """A titled figure with the axes "plan", "count", which is drawn, and each of `charts`."""
        figure = Figure(figsize=(13, 6), dpi=130, layout="constrained")
        rows: Any = [["plan", chart] for chart in ("count", *charts)]
        axes = figure.subplot_mosaic(
            rows,
            height_ratios=[1, *[6 / len(charts)] * len(charts)],
            width_ratios=[1, 1.15],
            per_subplot_kw={"plan": plan},
        )
        times_s, counts = [e.time_s for e in self.kept], [e.count for e in self.kept]
        for name, each in axes.items():
            each.grid(color="#e3e6ea")
            each.set_axisbelow(True)
            if each.name == "rectilinear":
                each.spines[["top", "right"]].set_visible(False)
            if name != "plan":
                each.set_xlim(max(min(times_s, default=0) - 1, 0), max(times_s, default=0) or 1)
                each.tick_params(labelbottom=name == charts[-1])
        axes[charts[-1]].set_xlabel("time (s)")
        axes["count"].step(times_s, counts, where="post", color=INK, linewidth=1.2)
        axes["count"].set(ylabel="count", ylim=(-0.2, max(counts, default=0) + 0.8))
        axes["count"].yaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        title = self.kept[0].stream if self.kept else "no estimates"
        figure.suptitle(title, x=0.01, ha="left", weight="bold", parse_math=False)
        return figure, axes


def add_legend(figure: Figure, series: Iterable[Series]) -> None:
    """Each name, with its kind."""
    if not (named := [each for each in series if each.named]):
        return
    handles = [Line2D([], [], ls="", marker=MARKERS[s.lane.kind], color=s.colour) for s in named]
    texts = [", ".join(filter(None, (_brief(s.lane.name), s.lane.kind))) for s in named]
    legend = figure.legend(handles, [""] * len(named), loc="outside right upper", frameon=False)
    for label, text in zip(legend.get_texts(), texts, strict=True):
        label.set(text=text, parse_math=False)


def annotate(axes: Axes, text: str, x: float, y: float, colour: str = INK) -> None:
    """Users' text, which must not be read as mathematics, beside a point."""
    look: dict[str, Any] = {"color": colour, "weight": "bold", "parse_math": False}
    axes.annotate(_brief(text), (x, y), (6, 6), textcoords="offset points", **look)


def central(x: Reals, y: Reals) -> int:
    """The index of the point nearest the median. Points with NaN do not count."""
    return int(np.nanargmin(np.hypot(x - np.nanmedian(x), y - np.nanmedian(y))))


def _brief(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[: MOST_CHARACTERS - 1]}…"
