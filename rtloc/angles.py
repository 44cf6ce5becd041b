"""Arithmetic on bearings. It needs no library, so that a subscriber can use it too."""

import math
from typing import Any

ANYWHERE_RAD = math.pi / math.sqrt(3)  # the standard deviation of a bearing that could be anything


def wrap_deg(angle_deg: Any) -> Any:
    """A number or an array of them, brought into (−180, 180]."""
    return 180 - (180 - angle_deg) % 360
