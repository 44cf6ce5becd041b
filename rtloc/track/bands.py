"""Telling radio sources apart by frequency."""

from rtloc.fix import Fix
from rtloc.messages import Source


def are_apart(first: Fix | Source, second: Fix | Source) -> bool:
    """Whether both have a band, and those do not overlap."""
    if not (first.centre_hz and second.centre_hz):
        return False
    reach_hz = ((first.bandwidth_hz or 0.0) + (second.bandwidth_hz or 0.0)) / 2
    return abs(first.centre_hz - second.centre_hz) > reach_hz
