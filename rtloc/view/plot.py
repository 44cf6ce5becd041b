"""A recording's plan and timelines as one image, for `replay --plot`."""

from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.projections.polar import PolarAxes

from rtloc.array.array import Array
from rtloc.messages import Estimate
from rtloc.view.drawing import INK, Series, Thinned, add_legend, central, check_ending


class Plot:
    """Where no source has a range, bearings and elevations take the place of metres."""

    def __init__(self, array: Array) -> None:
        self._array, self._thinned = array, Thinned()

    def add(self, estimate: Estimate) -> None:
        self._thinned.add(estimate)

    def figure(self) -> Figure:
        series = self._thinned.series()
        charts = ["bearing"]
        if any(_is_known(each, "elevation_deg") for each in series):
            charts.append("elevation")
        if any(_is_known(each, "range_m") for each in series):
            figure, axes = self._thinned.frame([*charts, "range"])
            self._draw_plan(axes["plan"], series)
            _draw_ranges(axes["range"], series)
        else:
            figure, axes = self._thinned.frame(charts, projection="polar")
            _draw_dial(cast(PolarAxes, axes["plan"]), series)
        _draw_bearings(axes["bearing"], series)
        if "elevation" in axes:
            axes["elevation"].set_ylabel("elevation (°)")
            for each in series:
                each.scatter(axes["elevation"], each.time_s, each["elevation_deg"])
        add_legend(figure, series)
        return figure

    def save(self, path: Path) -> None:
        check_ending(path)
        self.figure().savefig(path)

    def _draw_plan(self, axes: Axes, series: list[Series]) -> None:
        """Points are complex numbers x + jy, in the frame that bearings are reported in."""
        array = self._array
        elements = array.positions_m @ [1, 1j, 0] * np.exp(-1j * np.radians(array.heading_deg))
        ranges_m = [np.nanmedian(each["range_m"]) for each in series if _is_known(each, "range_m")]
        edge_m = float(max(2 * np.abs(elements).max(), 1.2 * max(ranges_m)))
        axes.plot(elements.real, elements.imag, "s", color=INK, markersize=4)
        for each in series:
            towards = 1j * np.exp(-1j * np.radians(each["theta_deg"]))
            if is_ranged := _is_known(each, "range_m"):
                level = np.cos(np.radians(np.nan_to_num(each["elevation_deg"])))
                trail = towards * each["range_m"] * level
                trail = trail[np.abs(trail) < 2 * edge_m]
            else:  # the bearings that it swept, along the rim
                trail = elements.mean() + edge_m * towards
            each.scatter(axes, trail.real, trail.imag, alpha=0.3)
            mark = trail[central(trail.real, trail.imag)]
            if is_ranged:
                each.mark(axes, mark.real, mark.imag)
            else:
                ray = np.array([elements.mean(), mark])
                axes.plot(ray.real, ray.imag, color=each.colour)
                head = (3, 0, np.degrees(np.angle(mark - ray[0])) - 90)  # a triangle, turned
                axes.plot(mark.real, mark.imag, marker=head, color=each.colour, markersize=11)
            if each.lane.kind != "impulse":  # they tend to pile up in one place
                each.name(axes, mark.real, mark.imag)
        axes.update_datalim([(-edge_m / 2, 0), (edge_m / 2, edge_m / 2)])
        axes.set(xlabel="x (m)", ylabel="y (m), towards 0°")
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(0.1)


def _is_known(series: Series, key: str) -> bool:
    return bool(np.isfinite(series[key]).mean() > 0.5)


def _draw_dial(axes: PolarAxes, series: list[Series]) -> None:
    """The rim is the horizon, and the centre is straight up or down. With no elevation, a ray."""
    axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(90, -8), yticks=[])
    bearings_deg = range(0, 360, 30)
    axes.set_thetagrids(bearings_deg, [f"{180 - (180 - each) % 360}°" for each in bearings_deg])
    for each in series:
        theta, tilt_deg = (
            np.radians(each["theta_deg"]),
            np.abs(np.nan_to_num(each["elevation_deg"])),
        )
        middle = central((90 - tilt_deg) * np.sin(theta), (90 - tilt_deg) * np.cos(theta))
        each.scatter(axes, theta, tilt_deg, alpha=0.3)
        if _is_known(each, "elevation_deg"):
            axes.set_yticks([0, 30, 60], ["", "elevation 30°", "60°"])
        else:
            axes.plot([theta[middle]] * 2, [90, 0], color=each.colour)
        each.mark(axes, theta[middle], tilt_deg[middle])
        if each.lane.kind != "impulse":
            each.name(axes, theta[middle], tilt_deg[middle])


def _draw_bearings(axes: Axes, series: list[Series]) -> None:
    for each in series:
        each.scatter(axes, each.time_s, each["theta_deg"])
        each.name(axes, each.time_s[0], each["theta_deg"][0])
    half_deg = 95 if all(np.abs(each["theta_deg"]).max() <= 90 for each in series) else 190
    axes.set(ylabel="bearing (°)", ylim=(-half_deg, half_deg))
    axes.set_yticks(np.arange(-2, 3) * (45 if half_deg < 180 else 90))


def _draw_ranges(axes: Axes, series: list[Series]) -> None:
    for each in series:
        each.scatter(axes, each.time_s, each["range_m"])
        ends_m = each["range_low_m"], each["range_high_m"]
        axes.vlines(each.time_s, *ends_m, color=each.colour, alpha=0.15)
    ranges_m = np.concatenate([each["range_m"] for each in series])
    axes.set(ylabel="range (m), 90% interval", ylim=(0, 1.5 * np.nanquantile(ranges_m, 0.95)))
