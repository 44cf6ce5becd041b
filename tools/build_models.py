"""Bring models/ up to date, from fixed seeds: `python -m tools.build_models [KIND...]`.

It asks for each model as a user's first run would, with an empty cache, ships what had to be
trained, and deletes what was not asked for. Models of the kinds named are trained again in any
case, which a change to the code that leaves its constants alone needs.
"""

import math
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from threadpoolctl import threadpool_limits

from rtloc import Array, Pipeline
from rtloc.array.presets import presets
from rtloc.hw.sim.scene import BUILT_IN
from rtloc.models import store
from rtloc.narrowband.locate.model import LOG_BAND
from rtloc.narrowband.locate.region import Region
from rtloc.train import narrowband, tgane
from rtloc.train.situations import PAPER_LOW_SNR_DB, PAPER_SNR_DB, half_wave_line
from tools.papers.near_field_scenes import array_file

FOLDER = Path(__file__).parents[1] / "models"
MAX_BYTES = 10_000_000
BUILT_IN_RATE_HZ = 16_000
# The sizes in wavelengths over which KrakenSDR's arrays work well: a radius, and a spacing.
KRAKEN_SIZES = {"kraken-circle:1": (0.15, 0.45), "kraken-line:1": (0.25, 0.5)}


def audio_arrays():
    """(array, rate) for the built-in scene and every preset."""
    yield Array.load(tomllib.loads(BUILT_IN.read_text())["array"]), BUILT_IN_RATE_HZ
    for name, preset in presets().items():
        yield Array.load(name), preset.sample_rate_hz


def narrowband_arrays():
    """(array, wavelength in metres) for the paper's array, and for each band of a Kraken."""
    yield array_file(), 1.0
    for name, sizes in KRAKEN_SIZES.items():
        array = Array.load(name)
        aperture_m = array.geometry.aperture_m
        first, last = (round(math.log(size * aperture_m) / LOG_BAND) for size in sizes)
        for band in range(first, last + 1):
            yield array, aperture_m / math.exp(LOG_BAND * band)


def ask_for_everything():
    for array, rate_hz in audio_arrays():
        Pipeline(array, rate_hz)
    for array, wavelength_m in narrowband_arrays():
        store.fetch(narrowband.recipe(array, Region.of(array, wavelength_m)))
    for snr_db in (PAPER_SNR_DB, PAPER_LOW_SNR_DB):
        store.fetch(tgane.recipe(half_wave_line(7), 1000, snr_db))


def main():
    for kind in sys.argv[1:]:
        for path in FOLDER.glob(f"{kind}-*.npz"):
            path.unlink()
    store.MAX_IN_MEMORY = sys.maxsize
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        store.SHIPPED, os.environ["RTLOC_CACHE_DIR"] = FOLDER, folder
        ask_for_everything()
        for path in Path(folder).glob("*.npz"):
            shutil.copyfile(path, FOLDER / path.name)
    for path in FOLDER.glob("*.npz"):
        if path.stem not in store._in_memory:
            path.unlink()
    size = sum(path.stat().st_size for path in FOLDER.glob("*.npz"))
    print(f"{len(store._in_memory)} models, {size / 1e6:.1f} MB, in {FOLDER}")
    sys.exit("that is over the limit" if size > MAX_BYTES else 0)


if __name__ == "__main__":
    main()
