"""How well a point suits a bearing (see `bearings`), and how that changes as the point moves.

Errors follow Student's t, so that a bearing which an echo has bent pulls little (Lange, Little and
Taylor, "Robust statistical modeling using the t distribution", 1989).
"""

import math

import numpy as np

from rtloc.fuse.bearings import Bearings
from rtloc.jit import Reals, kernel

TAILS = 4.0  # Student's degrees of freedom: those authors' choice where data are few
BEHIND = 0.1  # the sine by which a source may seem to be behind a line, near its ends
STRAY_ELEVATIONS = 1.0  # radians over which the elevations of strays spread
RESIDUAL = np.dtype(
    [
        ("errors", float, 3),  # of across, around and ρ, in standard deviations
        ("precision", float, 3),  # one over each standard deviation
        ("slopes", float, (3, 3)),  # ∂errors/∂point
        ("distance_m", float),
        ("ahead", bool),  # whether the point is on the side that the bearing points to
    ]
)


@kernel
def compare(bearing: np.void, point_m: Reals, blur_m: float, sloped: bool, out: np.void) -> None:
    """Fill the RESIDUAL `out` for a point that is uncertain by `blur_m`; its slopes, if asked."""
    frame, mirror, origin_m = bearing["frame"], bearing["mirror"], bearing["origin_m"]
    depth_m = a = b = c = 0.0
    for i in range(3):
        depth_m += (point_m[i] - origin_m[i]) * mirror[i]
    fold = 2.0 if depth_m < 0 else 0.0
    for i in range(3):
        offset_m = point_m[i] - origin_m[i] - fold * depth_m * mirror[i]
        a, b, c = a + frame[0, i] * offset_m, b + frame[1, i] * offset_m, c + frame[2, i] * offset_m
    off_axis = math.sqrt(b * b + c * c) + 1e-9
    r = math.sqrt(a * a + off_axis**2)
    blur = (bearing["blur_m"] ** 2 + blur_m**2) / r**2
    seen, blurs = (math.atan2(a, off_axis), math.atan2(c, b), 1 / r), (blur, blur, blur / r**2)
    for k in range(3):
        out["precision"][k] = 1 / math.sqrt(bearing["variance"][k] + blurs[k])
        out["errors"][k] = (seen[k] - bearing["measured"][k]) * out["precision"][k]
    out["distance_m"], out["ahead"] = r, bearing["all_round"] or b > -BEHIND * r
    if not sloped:
        return
    by_abc = (
        (off_axis / r**2, -a * b / (off_axis * r**2), -a * c / (off_axis * r**2)),
        (0.0, -c / off_axis**2, b / off_axis**2),
        (-a / r**3, -b / r**3, -c / r**3),
    )
    for k in range(3):
        (by_a, by_b, by_c), slopes, inwards = by_abc[k], out["slopes"][k], 0.0
        for i in range(3):
            slopes[i] = by_a * frame[0, i] + by_b * frame[1, i] + by_c * frame[2, i]
            inwards += slopes[i] * mirror[i]
        for i in range(3):
            slopes[i] = (slopes[i] - fold * inwards * mirror[i]) * out["precision"][k]


@kernel
def _residuals(bearings: Bearings, points_m: Reals, out: np.ndarray) -> None:
    for n in range(len(bearings)):
        compare(bearings[n], points_m[n], 0.0, True, out[n])


def residuals(bearings: Bearings, points_m: Reals) -> np.ndarray:
    """A RESIDUAL for each of P bearings, against its own row of `points_m` (P, 3)."""
    out = np.empty(len(bearings), RESIDUAL)
    _residuals(bearings, points_m, out)
    return out


@kernel
def _ratios(bearings: Bearings, points_m: Reals, blur_m: Reals, at: np.void, out: Reals) -> None:
    for b, bearing in enumerate(bearings):
        level = max(math.hypot(bearing["ray"][0], bearing["ray"][1]), 0.2)
        azimuths = math.pi if bearing["all_round"] else math.tau * level
        for n in range(len(points_m)):
            compare(bearing, points_m[n], blur_m[n], False, at)
            sharpness = max(azimuths * at["precision"][0] / math.sqrt(math.tau), 1.0)
            sharpness *= max(STRAY_ELEVATIONS * at["precision"][1] / math.sqrt(math.tau), 1.0)
            misfit = 1.0
            for k in range(3):
                misfit *= 1 + at["errors"][k] ** 2 / TAILS
            ratio = math.log(sharpness) - (TAILS + 1) / 2 * math.log(misfit)
            out[n, b] = ratio if at["ahead"] else -math.inf


def log_ratios(bearings: Bearings, points_m: Reals, blur_m: Reals | None = None) -> Reals:
    """Shape (N, B): log p(bearing | a source at the point) / p(bearing | it points anywhere).

    Each of `points_m` (N, 3) may be uncertain by `blur_m` (N,).
    """
    out = np.empty((len(points_m), len(bearings)))
    blur_m = np.zeros(len(points_m)) if blur_m is None else blur_m
    _ratios(bearings, np.ascontiguousarray(points_m), blur_m, np.empty(1, RESIDUAL)[0], out)
    return out
