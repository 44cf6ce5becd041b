"""An array drawn in text, for `rtloc arrays`."""

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.array.array import Array

CELL_ASPECT = 2.0  # a terminal's character is about twice as tall as it is wide
MOST_COLUMNS, MOST_ROWS = 84, 41


def sketch(array: Array) -> str:
    """Each element as its channel number, to scale, with the directions around it."""
    x_m, y_m, z_m = array.positions_m.T
    geometry = array.geometry
    if geometry.dims == 2 and abs(geometry.axes[2, 2]) < 0.5:  # it stands upright
        normal = geometry.axes[2]
        across_m = x_m * normal[1] - y_m * normal[0]
        facing_deg = (np.degrees(np.arctan2(*normal[:2])) + array.heading_deg + 180) % 360 - 180
        seen = f"Seen from behind, looking towards {facing_deg:.0f}°."
        return _framed(array, across_m, z_m, ("up", "right", "down", "left"), seen)
    bearings_deg = wrap_deg(array.heading_deg + 90 * np.arange(4))
    top, *others = (f"{bearing:g}°" for bearing in bearings_deg)
    return _framed(array, x_m, y_m, (f"{top} (+y)", *others), "Seen from above.")


def _framed(
    array: Array, across_m: np.ndarray, up_m: np.ndarray, sides: tuple[str, ...], seen: str
) -> str:
    top, right, bottom, left = sides
    rows = _grid([f"●{channel}" for channel in array.channels or range(len(array))], across_m, up_m)
    width, margin = max(map(len, rows)), len(left) + 7
    lines = [" " * margin + row.ljust(width) for row in rows]
    lines[len(rows) // 2] = f"  {left} ←   {rows[len(rows) // 2].ljust(width)}   → {right}"
    middle = " " * (margin + (width - 2) // 2)
    lines = [middle + top, middle + "↑", "", *lines, "", middle + "↓", middle + bottom]
    return "\n".join([*map(str.rstrip, lines), "", f"{seen} ● is an element, with its channel."])


def _grid(labels: list[str], across_m: np.ndarray, up_m: np.ndarray) -> list[str]:
    """The smallest drawing in which labels do not collide; where they must, they join."""
    across_m, up_m = across_m - across_m.min(), up_m.max() - up_m
    largest = min(
        MOST_COLUMNS / (across_m.max() + 1e-12), CELL_ASPECT * MOST_ROWS / (up_m.max() + 1e-12)
    )
    least = min(largest, 40 / (across_m.max() + 1e-12), 24 / (up_m.max() + 1e-12))
    for scale in np.linspace(least, largest, 12):  # columns in a metre
        columns, heights = np.rint(across_m * scale), np.rint(up_m * scale / CELL_ASPECT)
        rows, is_crowded = [""] * (int(heights.max()) + 1), False
        for column, height, label in sorted(zip(columns, heights, labels, strict=True)):
            row = rows[int(height)]
            is_crowded |= bool(row) and len(row) >= column
            rows[int(height)] = row.ljust(int(column)) + label
        if not is_crowded:
            break
    return rows
