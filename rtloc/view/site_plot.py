"""A site's map and timelines as one image, for `fuse --plot`."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from rtloc.fuse.messages import ArrayView
from rtloc.view.drawing import INK, Series, Thinned, add_legend, annotate, check_ending

Sighting = tuple[float, float, float]  # an array's x_m and y_m, and the theta_deg that it heard


class SitePlot:
    """Takes the topics `site` and `positions`.

    A source that has a place is drawn with its trail and, as it was last heard, its region and each
    array's bearing to it. A moving array leaves a trail too.
    """

    def __init__(self) -> None:
        self._thinned = Thinned()
        self._arrays: dict[str, ArrayView] = {}
        self._routes: dict[str, list[complex]] = {}
        self._sightings: dict[int, dict[str, Sighting]] = {}  # by source, then by array

    def send(self, topic: str, message: Any) -> None:
        if topic == "positions":
            self._thinned.add(message)
        elif topic == "site":
            for array in message.arrays:
                self._follow(array)

    def figure(self) -> Figure:
        series = [each for each in self._thinned.series() if np.isfinite(each["x_m"]).any()]
        figure, axes = self._thinned.frame(["x", "y"])
        plan = axes["plan"]
        for name, array in self._arrays.items():
            route = np.array(self._routes[name])
            plan.plot(route.real, route.imag, color=INK, linewidth=0.8)
            head = (3, 0, -array.heading_deg)  # a triangle, turned
            plan.plot(route[-1].real, route[-1].imag, marker=head, color=INK, markersize=11)
            annotate(plan, name, route[-1].real, route[-1].imag)
        for each in series:
            self._draw_source(plan, each)
            for axis in "xy":
                each.scatter(axes[axis], each.time_s, each[f"{axis}_m"])
        for axis in "xy":
            axes[axis].set_ylabel(f"{axis} (m)")
        plan.set(xlabel="x (m)", ylabel="y (m)")
        plan.set_aspect("equal", adjustable="datalim")
        plan.margins(0.12)
        add_legend(figure, series)
        return figure

    def save(self, path: Path) -> None:
        check_ending(path)
        self.figure().savefig(path)

    def _follow(self, array: ArrayView) -> None:
        if array.x_m is None or array.y_m is None:
            return
        self._arrays[array.name] = array
        route, place = self._routes.setdefault(array.name, []), complex(array.x_m, array.y_m)
        if not route or route[-1] != place:
            route.append(place)
        for ray in array.rays:
            if ray.active and ray.source is not None:
                sighting = array.x_m, array.y_m, ray.theta_deg
                self._sightings.setdefault(ray.source, {})[array.name] = sighting

    def _draw_source(self, axes: Axes, series: Series) -> None:
        x_m, y_m = series["x_m"], series["y_m"]
        last = np.flatnonzero(np.isfinite(x_m))[-1]
        place = x_m[last], y_m[last]
        series.scatter(axes, x_m, y_m, alpha=0.3)
        for *start, theta_deg in self._sightings.get(series.sources[last].id, {}).values():
            towards = np.array([np.sin(np.radians(theta_deg)), np.cos(np.radians(theta_deg))])
            end = start + 1.05 * np.linalg.norm(np.subtract(place, start)) * towards
            axes.plot(*np.transpose([start, end]), color=series.colour, alpha=0.4, linewidth=0.8)
        width_m, height_m = 2 * series["minor_m"][last], 2 * series["major_m"][last]
        angle_deg = -series["major_deg"][last]
        axes.add_patch(
            Ellipse(place, width_m, height_m, angle=angle_deg, color=series.colour, alpha=0.25)
        )
        series.mark(axes, *place)
        series.name(axes, *place)
