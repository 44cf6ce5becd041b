"""Compiling ahead of need, by building stages for a small array.

A kernel's types do not depend on the array, so its machine code then serves any other.
`python -m rtloc.service.rehearsal PART...` is the second process of a first start. It takes the
parts that a pipeline comes to last, and prints the name of each kernel that it has compiled.
"""

import gc
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from rtloc.array.array import Array
from rtloc.jit.watch import watching

MICROPHONES, SOUND_RATE_HZ = "circle:4x0.05", 16_000.0
ANTENNAS, RADIO_RATE_HZ, CARRIER_HZ = "kraken-circle:0.25", 2.4e6, 433.92e6


def _wideband() -> None:
    """From a peak of one cell to its fix. These stages share few kernels with those before them."""
    from rtloc.pipeline.wideband import judges
    from rtloc.wideband.background import Background
    from rtloc.wideband.build import Build
    from rtloc.wideband.candidates import Evidence, Timing, locate_peaks
    from rtloc.wideband.description import describe
    from rtloc.wideband.detectors import Detection
    from rtloc.wideband.features import ONSET
    from rtloc.wideband.fixes import make_fixes
    from rtloc.wideband.grid import make_grid
    from rtloc.wideband.hidden import following
    from rtloc.wideband.history import History
    from rtloc.wideband.peaks import PEAK
    from rtloc.wideband.refine import method_for
    from rtloc.wideband.responses import RECALLS, Memory, Responses
    from rtloc.wideband.votes import Cells

    array, first = Array.load(MICROPHONES), np.zeros(1, np.int64)
    grid = make_grid(array, (300.0, 4000.0), SOUND_RATE_HZ, 512)
    cells, peaks = Cells.empty(1, len(array), grid), np.ones(1, PEAK)
    cells.about[:] = cells.votes[:] = cells.phasors[:] = 1
    timing, memory = Timing(1.0, 1.0, 1.0, 0), Memory(Responses.empty(grid), RECALLS, 0)
    evidence = Evidence(ONSET, cells, first, first, peaks, timing, 0.0, memory)
    candidates = locate_peaks(grid, method_for("search", None), evidence)
    sums = np.zeros((5, len(grid.places)), np.float32)
    history = History(sums[:3], *sums[3:])
    features = describe(grid, Background.empty(grid), history, evidence, candidates, 1.0)
    detection = Detection(ONSET, candidates, features)
    make_fixes(detection, judges().classifiers[ONSET], 0.0, Build.of(array), 0.0)
    following(candidates, detection, grid)


def _narrowband() -> None:
    from rtloc.narrowband.locate.locator import NarrowbandLocator

    array = Array.load(ANTENNAS)
    NarrowbandLocator(array, array.wavelength_m(CARRIER_HZ))


def _separation() -> None:
    from rtloc.separate.separator import Separator

    Separator(Array.load(MICROPHONES), SOUND_RATE_HZ)


def _tracking() -> None:
    from rtloc.track.tracker import warm_up

    warm_up(Array.load(MICROPHONES))


def _health(dtype: type) -> None:
    from rtloc.health.levels import LevelMonitor

    LevelMonitor(2).inspect(np.zeros((1, 2), dtype), 0.05)


LATE_PARTS: dict[str, Callable[[], None]] = {
    "wideband": _wideband,
    "narrowband": _narrowband,
    "separation": _separation,
    "tracking": _tracking,
    "real": lambda: _health(np.float32),
    "iq": lambda: _health(np.complex64),
}


def late_parts(narrowband: bool, iq: bool, audio: bool) -> list[str]:
    """The longest comes first. The rest are in the opposite order to the pipeline's own."""
    chain = "narrowband" if narrowband else "wideband"
    return [chain, *["separation"] * audio, "tracking", "iq" if iq else "real"]


def rehearse_pipelines() -> None:
    """Build every kind of pipeline. MUSIC stands in for PCA-MSVR, so that nothing is trained."""
    from rtloc.pipeline.pipeline import Pipeline

    microphones, antennas = Array.load(MICROPHONES), Array.load(ANTENNAS)
    radio: dict[str, Any] = {"carrier_hz": CARRIER_HZ}
    channel = CARRIER_HZ + 1e5, CARRIER_HZ + 1.1e5
    for array, rate_hz, options in (
        (microphones, SOUND_RATE_HZ, {"audio": True}),
        (antennas, RADIO_RATE_HZ, radio),
        (antennas, RADIO_RATE_HZ, radio | {"band": channel}),
        (antennas, RADIO_RATE_HZ, radio | {"sources": 1}),
        (microphones, SOUND_RATE_HZ, {"sources": 2}),
        (microphones, SOUND_RATE_HZ, {"band": (1990.0, 2010.0)}),
    ):
        Pipeline(array, rate_hz, locator="music", **options).insight()
    _wideband()
    _narrowband()


if __name__ == "__main__":
    gc.set_threshold(100_000)  # as in the command
    # Once the first process has gone, printing fails, which ends this one.
    with watching(lambda name: print(name, flush=True)):
        for part in sys.argv[1:]:
            LATE_PARTS[part]()
