"""Arithmetic on bearings. It imports nothing, so that a subscriber can use it too."""

from typing import Any


def wrap_deg(angle_deg: Any) -> Any:
    """A number or an array of them, brought into (−180, 180]."""
    return 180 - (180 - angle_deg) % 360
