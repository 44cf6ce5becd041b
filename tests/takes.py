"""Short recordings of known sources, for tests of the service."""

import numpy as np

from rtloc.array.array import Array
from rtloc.hw.hints import Hints
from rtloc.hw.sim.scene import Emitter, Scene
from rtloc.hw.sim.simulator import Simulator

ARRAY = "line:8x0.08"
RATE_HZ = 16_000


def take(*theta_deg, seconds=2.0, rate_hz=RATE_HZ, signal="noise"):
    """Samples of sources 1 m away at these bearings, shape (frames, 8)."""
    sources = [Emitter(theta_deg=theta, range_m=1.0, signal=signal) for theta in theta_deg]
    hints = Hints.of(Array.load(ARRAY), sample_rate_hz=rate_hz)
    return np.array(Simulator(Scene(sources=sources), hints).render(0, round(seconds * rate_hz)))


def shows(estimate, *theta_deg):
    """Whether an estimate's map has sources at these bearings, and no others."""
    found = sorted(source["theta_deg"] for source in estimate["sources"])
    return len(found) == len(theta_deg) and np.allclose(found, sorted(theta_deg), atol=2)
