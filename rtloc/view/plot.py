"""A recording's plan and timelines as one image, for `replay --plot`."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals
from rtloc.messages import Estimate

MOST_ESTIMATES = 4000  # more than the image has columns
MOST_LABELS = 16
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's
INK = "#222a33"


def check_ending(path: Path) -> None:
    kinds = FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in kinds:
        raise InputError(f"cannot tell what kind of image {path} is; end it in .png, .svg or .pdf")


class Plot:
    """Collects one stream's estimates, ever more thinly as they come, so that memory is bounded."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._kept: list[Estimate] = []
        self._seen, self._stride = 0, 1

    def add(self, estimate: Estimate) -> None:
        if self._seen % self._stride == 0:
            self._kept.append(estimate)
        elif estimate.count > self._kept[-1].count:  # a brief source must not fall between two
            self._kept[-1] = estimate
        self._seen += 1
        if self._seen == MOST_ESTIMATES * self._stride:
            pairs = zip(self._kept[::2], self._kept[1::2], strict=True)
            self._kept = [max(pair, key=lambda each: each.count) for pair in pairs]
            self._stride *= 2

    def figure(self) -> Figure:
        figure = Figure(figsize=(13, 6), dpi=130, layout="constrained")
        axes = figure.subplot_mosaic("PC;PB;PR", height_ratios=[1, 3, 3], width_ratios=[1, 1.15])
        tracks = self._tracks()
        self._draw_plan(axes["P"], tracks)
        self._draw_timelines(axes["C"], axes["B"], axes["R"], tracks)
        for each in axes.values():
            each.grid(color="#e3e6ea")
            each.set_axisbelow(True)
            each.spines[["top", "right"]].set_visible(False)
        name = self._kept[0].stream if self._kept else "no estimates"
        figure.suptitle(name, x=0.01, ha="left", weight="bold", parse_math=False)
        return figure

    def save(self, path: Path) -> None:
        check_ending(path)
        self.figure().savefig(path)

    def _tracks(self) -> dict[int, Reals]:
        """By id, rows of (time, bearing, range, low, high, elevation), with NaN for unknown."""
        rows: dict[int, list[tuple[float | None, ...]]] = {}
        for estimate in self._kept:
            for s in estimate.sources:
                ranges_m = s.range_m, s.range_low_m, s.range_high_m
                row = estimate.time_s, s.theta_deg, *ranges_m, s.elevation_deg or 0
                rows.setdefault(s.id, []).append(row)
        return {id: np.array(track, float) for id, track in rows.items()}

    def _draw_plan(self, axes: Axes, tracks: dict[int, Reals]) -> None:
        """Points are complex numbers x + jy, in the frame that bearings are reported in."""
        array = self._array
        elements = array.positions_m @ [1, 1j, 0] * np.exp(-1j * np.radians(array.heading_deg))
        ranged = [track[:, 2] for track in tracks.values() if np.isfinite(track[:, 2]).mean() > 0.5]
        edge_m = float(max([2 * np.abs(elements).max(), *(1.2 * np.nanmedian(r) for r in ranged)]))
        axes.plot(elements.real, elements.imag, "s", color=INK, markersize=4)
        longest = sorted(tracks, key=lambda id: -len(tracks[id]))[:MOST_LABELS]
        for id, track in tracks.items():
            colour, towards = (
                COLOURS[(id - 1) % len(COLOURS)],
                1j * np.exp(-1j * np.radians(track[:, 1])),
            )
            trail = towards * track[:, 2] * np.cos(np.radians(track[:, 5]))
            if np.isfinite(trail).mean() > 0.5:
                trail = trail[np.abs(trail) < 2 * edge_m]
                axes.plot(trail.real, trail.imag, ".", color=colour, alpha=0.3, markersize=4)
                mark = _middle(trail)
                axes.plot(
                    mark.real, mark.imag, "o", color=colour, markeredgecolor="w", markersize=9
                )
            else:  # a ray, with the bearings that it swept along the rim
                rim = elements.mean() + edge_m * towards
                mark = _middle(rim)
                ray = np.array([elements.mean(), mark])
                axes.plot(rim.real, rim.imag, ".", color=colour, alpha=0.3, markersize=4)
                axes.plot(ray.real, ray.imag, color=colour)
                head = (3, 0, np.degrees(np.angle(mark - ray[0])) - 90)  # a triangle, turned
                axes.plot(mark.real, mark.imag, marker=head, color=colour, markersize=11)
            if id in longest:
                _label(axes, id, mark.real, mark.imag)
        axes.update_datalim([(-edge_m / 2, 0), (edge_m / 2, edge_m / 2)])
        axes.set(xlabel="x (m)", ylabel="y (m), towards 0°")
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(0.1)

    def _draw_timelines(
        self, count: Axes, bearing: Axes, distance: Axes, tracks: dict[int, Reals]
    ) -> None:
        times_s, counts = [e.time_s for e in self._kept], [e.count for e in self._kept]
        count.step(times_s, counts, where="post", color=INK, linewidth=1.2)
        count.set(ylabel="count", ylim=(-0.2, max(counts, default=0) + 0.8))
        count.yaxis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
        longest = sorted(tracks, key=lambda id: -len(tracks[id]))[:MOST_LABELS]
        for id, track in tracks.items():
            time_s, theta_deg, range_m, low_m, high_m, _ = track.T
            colour = COLOURS[(id - 1) % len(COLOURS)]
            bearing.plot(time_s, theta_deg, ".", color=colour, markersize=3)
            distance.plot(time_s, range_m, ".", color=colour, markersize=3)
            distance.fill_between(time_s, low_m, high_m, color=colour, alpha=0.18, linewidth=0)
            if id in longest:
                _label(bearing, id, time_s[0], theta_deg[0])
        half_deg = 95 if all(np.abs(track[:, 1]).max() <= 90 for track in tracks.values()) else 190
        bearing.set(ylabel="bearing (°)", ylim=(-half_deg, half_deg))
        bearing.set_yticks(np.arange(-2, 3) * (45 if half_deg < 180 else 90))
        ranges_m = np.concatenate([[], *(t[np.isfinite(t[:, 2]), 2] for t in tracks.values())])
        distance.set(xlabel="time (s)", ylabel="range (m), 90% interval")
        if len(ranges_m):
            distance.set_ylim(0, 1.5 * np.quantile(ranges_m, 0.95))
        else:
            distance.set_yticks([])
            distance.text(
                0.5, 0.5, "no source had a range", ha="center", transform=distance.transAxes
            )
        for axes in (count, bearing, distance):
            axes.set_xlim(0, max(times_s, default=1))
            axes.tick_params(labelbottom=axes is distance)


def _middle(points: Complexes) -> complex:
    """The point nearest the median."""
    return points[np.abs(points - np.median(points.real) - 1j * np.median(points.imag)).argmin()]


def _label(axes: Axes, id: int, x: float, y: float) -> None:
    axes.annotate(f"#{id}", (x, y), (6, 6), textcoords="offset points", color=INK, weight="bold")
