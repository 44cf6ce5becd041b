"""An array's own axes, and the way from its places (see `wavefront`) to the user's coordinates."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rtloc.errors import InputError
from rtloc.jit import Reals, kernel

# An array thinner than this share of its length cannot tell one side of itself from the other.
THIN = 0.02
SAME_BEARING = np.cos(np.radians(8))
LEVEL = 0.02  # the sine below which a slope or a turn is taken for a mounting error


@dataclass(frozen=True, eq=False)
class Geometry:
    """`axes` has three orthonormal rows: `dims` that the array spans, then the side it faces."""

    centre_m: Reals
    axes: Reals
    dims: int
    elements_m: Reals
    aperture_m: float

    @classmethod
    def of(
        cls, positions_m: Reals, facing: ArrayLike | None = None, tilt_deg: float = 0.0
    ) -> "Geometry":
        """The geometry of elements at `positions_m`, shape (M, 3), as they are mounted.

        A line or a plane cannot tell its two sides apart, so it takes the one towards `facing`.
        Failing that, a plane takes its board's +z side and a line the +y side, on a board that was
        turned by `tilt_deg` to get here.
        """
        x, y, z = tilted(np.eye(3), tilt_deg)
        stated = [] if facing is None else [np.divide(facing, np.linalg.norm(facing))]
        centre_m = positions_m.mean(axis=0)
        offsets_m = positions_m - centre_m
        axes = _principal_axes(offsets_m)
        extents_m = np.ptp(offsets_m @ axes.T, axis=0)
        dims = 1 + int(np.sum(extents_m[1:] > THIN * extents_m[0]))
        if dims == 1:
            if np.hypot(*axes[0, :2]) < 5 * LEVEL:
                raise InputError("a vertical line has no bearing; lay it level or add elements")
            across = np.cross([0.0, 0.0, 1.0], axes[0])
            axes[1] = _towards(across / np.linalg.norm(across), [*stated, y, x, z])
            axes[2] = np.cross(axes[0], axes[1])
        elif dims == 2:
            axes[2] = _towards(axes[2], [*stated, z, y, x])
        aperture_m = float(np.linalg.norm(offsets_m[:, None] - offsets_m, axis=2).max())
        return cls(centre_m, axes, dims, offsets_m @ axes.T, aperture_m)

    @property
    def facing(self) -> tuple[float, ...] | None:
        """The unit vector to the side on which sources are; None if it senses all round."""
        return tuple(self.axes[self.dims].tolist()) if self.dims < 3 else None

    @property
    def nearest_m(self) -> float:
        """How close to the centre a source is looked for, unless the array file says."""
        return max(
            0.5 * self.aperture_m, 0.6 * float(np.linalg.norm(self.elements_m, axis=1).max())
        )

    @property
    def bearings_deg(self) -> Reals:
        """Every whole degree that the array can report, rising, with no heading."""
        theta_deg = np.arange(-179.0, 181.0)
        ahead = np.c_[np.sin(np.radians(theta_deg)), np.cos(np.radians(theta_deg))]
        return theta_deg[ahead @ self.axes[1, :2] > -1e-9] if self.dims == 1 else theta_deg

    def place(
        self, theta_deg: ArrayLike, range_m: ArrayLike = np.inf, elevation_deg: ArrayLike = 0.0
    ) -> Reals:
        """Places, shape (..., D + 1), of points given from the origin, with no heading."""
        theta, elevation, distance = np.broadcast_arrays(
            np.radians(theta_deg), np.radians(elevation_deg), np.asarray(range_m, dtype=float)
        )
        level = np.cos(elevation)
        towards = np.stack([level * np.sin(theta), level * np.cos(theta), np.sin(elevation)], -1)
        towards = towards - self.centre_m / distance[..., None]
        stretch = np.linalg.norm(towards, axis=-1, keepdims=True)
        cosines = towards / stretch @ self.axes[: self.dims].T
        return np.concatenate([cosines, 1 / (stretch * distance[..., None])], axis=-1)

    def point(self, place: Reals) -> tuple[float, float, float]:
        """The inverse of `place`: (theta_deg, range_m, elevation_deg); range is inf if ρ ≤ 0."""
        return point(self.axes, self.centre_m, np.ascontiguousarray(place, dtype=float))


def tilted(vectors: ArrayLike, tilt_deg: float) -> Reals:
    """`vectors` (..., 3) turned about the x axis, so that 90° brings +z to +y and +y to −z."""
    cos, sin = np.round([np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))], 15)
    return np.asarray(vectors) @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) + 0.0


def _principal_axes(offsets_m: Reals) -> Reals:
    """Rows from the longest spread to the shortest.

    A circle has no longest spread, so a slight preference for x, then y, breaks the tie. Models
    are trained on these axes, which must therefore not depend on rounding.
    """
    scatter = offsets_m.T @ offsets_m
    axes = np.linalg.eigh(scatter + 1e-9 * np.trace(scatter) * np.diag([2, 1, 0]))[1].T[::-1]
    if np.abs(scatter - np.diag(np.diag(scatter))).max() < 1e-3 * np.trace(scatter):
        spread = np.diag(scatter) / np.trace(scatter)
        if np.sort(spread)[1] > 0.01:
            axes = np.eye(3)[np.argsort(-spread - [2e-3, 1e-3, 0])]
    leading = np.abs(axes * [1.002, 1.001, 1]).argmax(axis=1)
    return np.ascontiguousarray(axes * np.sign(axes[range(3), leading])[:, None])


def _towards(normal: Reals, sides: list[Reals]) -> Reals:
    """`normal` or its opposite: towards the first of the unit vectors `sides` that decides."""
    return normal * np.sign(next(part for part in np.dot(sides, normal) if abs(part) > LEVEL))


@kernel
def direction(axes: Reals, place: Reals) -> tuple[float, float, float]:
    """The unit vector (x, y, z) from the centre towards `place`, on the side the array faces."""
    dims = len(place) - 1
    if dims == 1:  # of the cone that a line senses, the ray that is level
        level = np.hypot(axes[0, 0], axes[0, 1])
        along = min(max(place[0] / level, -1.0), 1.0)
        forward, along = np.sqrt(1 - along * along), along / level
        return (
            along * axes[0, 0] + forward * axes[1, 0],
            along * axes[0, 1] + forward * axes[1, 1],
            0.0,
        )
    a, b = place[0], place[1]
    c = place[2] if dims == 3 else np.sqrt(max(1 - a * a - b * b, 0.0))
    length = np.sqrt(a * a + b * b + c * c)
    return (
        (a * axes[0, 0] + b * axes[1, 0] + c * axes[2, 0]) / length,
        (a * axes[0, 1] + b * axes[1, 1] + c * axes[2, 1]) / length,
        (a * axes[0, 2] + b * axes[1, 2] + c * axes[2, 2]) / length,
    )


@kernel
def point(axes: Reals, centre_m: Reals, place: Reals) -> tuple[float, float, float]:
    """(theta_deg, range_m, elevation_deg) of `place`, from the origin."""
    rho = max(place[-1], 0.0)
    x, y, z = direction(axes, place)
    x, y, z = x + rho * centre_m[0], y + rho * centre_m[1], z + rho * centre_m[2]
    range_m = np.sqrt(x * x + y * y + z * z) / rho if rho > 0 else np.inf
    return np.degrees(np.arctan2(x, y)), range_m, np.degrees(np.arctan2(z, np.hypot(x, y)))


@kernel
def same_bearing(axes: Reals, first: Reals, second: Reals) -> bool:
    """Whether two places are on much the same bearing from the centre, whatever their elevation."""
    x, y, _ = direction(axes, first)
    a, b, _ = direction(axes, second)
    return x * a + y * b > SAME_BEARING * np.hypot(x, y) * np.hypot(a, b)
