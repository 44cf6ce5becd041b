"""`rtloc train`: build an array's models ahead of time, and say how good they are."""

import math
from typing import TYPE_CHECKING

from rtloc.cli.flags import takes
from rtloc.errors import InputError
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.array.array import Array
    from rtloc.cli.exam import Score

AUDIO_RATE_HZ = 16_000.0


@takes("array", "rate", "carrier", "band", "window")
def train(options: Options) -> None:
    """Build this array's models and threshold, and show their errors on unseen data."""
    if options.array is None:
        raise InputError("say which array to train for with --array (`rtloc arrays` lists presets)")
    from dataclasses import replace

    from rtloc.array.array import Array
    from rtloc.array.scale import doubt_about_scale
    from rtloc.cli import exam
    from rtloc.models.progress import progress_bar
    from rtloc.models.store import cache_folder
    from rtloc.pipeline.pipeline import Pipeline
    from rtloc.track.reach import reach_m

    array = Array.load(options.array)
    if options.carrier is not None:
        array = replace(array, carrier_hz=options.carrier)
    if options.array.lower().startswith("kraken") and not array.carrier_hz:
        raise InputError("a radio's models depend on its frequency; add --carrier HZ")
    if doubt := doubt_about_scale(array, array.carrier_hz):
        raise InputError(doubt)
    bands_hz = options.settings().bands_hz
    frequency_hz = array.carrier_hz
    if bands_hz and options.settings().is_narrowband(frequency_hz):
        frequency_hz = sum(bands_hz[0]) / 2
    rate_hz = options.rate or array.sample_rate_hz or (None if array.carrier_hz else AUDIO_RATE_HZ)

    if rate_hz:  # whatever a run with these settings could ask for
        counter = "tgane" if len(array) > 2 else "auto"
        Pipeline(array, rate_hz, band=bands_hz or None, window=options.window, counter=counter)  # type: ignore[arg-type]
    far_m = reach_m(array, frequency_hz)
    with progress_bar("Trying the models on unseen scenes"):
        if frequency_hz:
            scores = exam.narrowband(array, frequency_hz, far_m)
            scenes = f"{exam.SNAPSHOTS} snapshots at {frequency_hz:.0f} Hz"
        else:
            scores = exam.wideband(array, rate_hz or AUDIO_RATE_HZ, far_m)
            scenes = f"{exam.NOISE_S:g} s of noise in free field"
    print(f"Median errors on unseen simulated scenes ({scenes}, {exam.SNR_DB:g} dB):\n")
    _print_scores(scores)
    if frequency_hz:
        _print_threshold(array, frequency_hz)
    if far_m < array.geometry.aperture_m:
        print("Range: none. This array is too small to see the wavefront curve; it gives bearings.")
    else:
        print(
            f"Range: out to about {float(f'{far_m:.2g}'):g} m, allowing for a real array's errors."
        )
    print(f"Models that are not shipped are kept in {cache_folder()}")


def _print_scores(scores: "list[Score]") -> None:
    names = {"msvr": "msvr", "auto": "auto", "bound": "Cramér-Rao bound"}
    print(f"{'sources':9}{'method':20}{'angle':>9}{'range':>9}")
    for score in scores:
        share = score.range_share
        shown = f"{share:.2%}" if share is not None and math.isfinite(share) else "-"
        print(f"{score.sources:<9}{names[score.method]:20}{score.angle_deg:8.3f}°{shown:>9}")
    print("\nmsvr is the model alone, wherever its answer fits the data; auto refines it.")


def _print_threshold(array: "Array", frequency_hz: float) -> None:
    import numpy as np

    from rtloc.cli.exam import SEED, SNAPSHOTS, SNR_DB
    from rtloc.methods import counters
    from rtloc.pipeline.narrowband import threshold
    from rtloc.train.situations import draw_situations

    elements = array.geometry.elements_m[:, :2] / array.wavelength_m(frequency_hz)
    gap = threshold(elements, SNAPSHOTS)
    rng = np.random.default_rng(SEED)
    covariances, counts = draw_situations(rng, elements, SNAPSHOTS, (SNR_DB, SNR_DB), 500, 3)
    counted = [
        counters.by_name("tgane", one, SNAPSHOTS, gap) for one in np.linalg.eigvalsh(covariances)
    ]
    print(
        f"T-GANE: a threshold of {gap:.4f} counts up to {counts.max()} unseen sources "
        f"rightly {np.mean(counted == counts):.0%} of the time."
    )
