"""Random narrowband scenes in an array's region, for training and for testing on unseen ones."""

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Reals
from rtloc.narrowband.locate.region import Region

ENDFIRE = 0.97  # beyond this cosine a line's two ends look alike, which no regressor can learn
KEPT_PER_PAIR = 0.9  # the share of pairs that are far enough apart to learn from


def random_places(
    array: Array, region: Region, scenes: int, count: int, rng: np.random.Generator
) -> Reals:
    """Places in wavelengths, (scenes, count, P), with each scene's in order of direction."""
    drawn = int(scenes / KEPT_PER_PAIR ** (count * (count - 1) / 2))
    places = _anywhere(array, region, 2 * drawn * count, rng)
    if region.dims == 1:
        places = places[np.argsort(np.abs(places[:, 0]) > ENDFIRE, kind="stable")]
    places = rng.permutation(places[: drawn * count]).reshape(drawn, count, -1)

    if region.dims == 1:
        directions = np.arcsin(places[..., :1].clip(-1, 1))
        turn = directions[..., 0]
    else:
        directions = places[..., :-1]
        flat = places[..., 0] + 1j * places[..., 1]
        turn = np.angle(flat / flat.mean())  # the order breaks opposite where sources gather
    gaps = np.linalg.norm(directions[:, :, None] - directions[:, None], axis=-1) + 9 * np.eye(count)
    kept = np.sort(np.argsort(-gaps.min(axis=(1, 2)))[:scenes])
    return np.take_along_axis(places, turn.argsort(axis=1)[..., None], axis=1)[kept]


def _anywhere(array: Array, region: Region, size: int, rng: np.random.Generator) -> Reals:
    """Inside the array file's limits. Half are level, and most are some apertures away."""
    geometry = array.geometry
    theta_deg = region.first_deg + region.width_deg * rng.random(size)
    raised = (rng.random(size) < 0.5) & (region.dims > 1)
    elevation_deg = np.degrees(np.arcsin(rng.uniform(-1, 1, size))) * raised
    if array.range_m:
        far_m = min(array.range_m[1], 1e9)
        near_m = max(array.range_m[0], min(geometry.aperture_m, far_m / 2))
        range_m = rng.uniform(far_m**-0.5, near_m**-0.5, size) ** -2
        places = geometry.place(theta_deg, range_m, elevation_deg)
        places[:, -1] = np.minimum(places[:, -1] * region.wavelength_m, region.max_rho)
    else:
        places = geometry.place(theta_deg, np.inf, elevation_deg)
        places[:, -1] = rng.random(size) ** 2 / region.aperture
    return places
