"""Where a source's first echoes appear to come from.

Floors, ceilings and table tops are level, so a source's image in one keeps its bearing and is
steeper. A line cannot see that, but any surface that runs along it leaves the source's position
along the line as it was. The image is then farther, and nearer to broadside by the same factor.
"""

from rtloc.array.geometry import direction, same_bearing
from rtloc.jit import Reals, kernel

SAME_COSINE = 0.03


@kernel
def mirrors(axes: Reals, source: Reals, image: Reals, rho_std: float) -> bool:
    """Whether the place `image`, whose ρ is known to `rho_std`, could be an echo of `source`."""
    if len(source) == 2:
        if source[1] <= 0 or source[1] - image[1] < rho_std / 2:
            return False
        nearer = max(image[1], 0.0) / source[1]
        leeway = SAME_COSINE + abs(source[0]) * rho_std / source[1]
        return abs(image[0] - nearer * source[0]) < leeway
    steeper = abs(direction(axes, image)[2]) > abs(direction(axes, source)[2])
    return steeper and same_bearing(axes, source, image)
