"""`rtloc train`: build an array's models ahead of time, and say how good they are."""

import math
from typing import TYPE_CHECKING

from rtloc.cli import flags
from rtloc.errors import InputError

if TYPE_CHECKING:
    from rtloc.array.array import Array
    from rtloc.train.exam import Mark

AUDIO_RATE_HZ = 16_000.0


def train(
    array_name: flags.ArrayName = None,
    rate: flags.Rate = None,
    carrier: flags.Carrier = None,
    band: flags.Band = None,
    window: flags.Window = None,
) -> None:
    """Build this array's models and threshold, and show their errors on unseen data."""
    if array_name is None:
        raise InputError("say which array to train for with --array (`rtloc arrays` lists presets)")
    from dataclasses import replace

    from rtloc.array.array import Array
    from rtloc.array.scale import doubt_about_scale
    from rtloc.models.progress import progress_bar
    from rtloc.models.store import cache_folder
    from rtloc.pipeline.pipeline import NARROW, Pipeline
    from rtloc.service.options import Options
    from rtloc.track.reach import reach_m
    from rtloc.train import exam

    array = Array.load(array_name)
    if carrier is not None:
        array = replace(array, carrier_hz=carrier)
    if array_name.lower().startswith("kraken") and not array.carrier_hz:
        raise InputError("a radio's models depend on its frequency; add --carrier HZ")
    if doubt := doubt_about_scale(array, array.carrier_hz):
        raise InputError(doubt)
    band_hz = Options(band=band, window=window).settings().band_hz
    frequency_hz = array.carrier_hz
    if band_hz and (frequency_hz or band_hz[1] - band_hz[0] <= NARROW * sum(band_hz) / 2):
        frequency_hz = sum(band_hz) / 2
    rate_hz = rate or array.sample_rate_hz or (None if array.carrier_hz else AUDIO_RATE_HZ)

    if rate_hz:  # whatever a run with these settings could ask for
        counter = "tgane" if len(array) > 2 else "auto"
        Pipeline(array, rate_hz, band=band_hz, window=window, counter=counter)  # type: ignore[arg-type]
    far_m = reach_m(array, frequency_hz)
    with progress_bar("Trying the models on unseen scenes"):
        if frequency_hz:
            marks = exam.narrowband(array, frequency_hz, far_m)
            scenes = f"{exam.SNAPSHOTS} snapshots at {frequency_hz:.0f} Hz"
        else:
            marks = exam.wideband(array, rate_hz or AUDIO_RATE_HZ, far_m)
            scenes = f"{exam.NOISE_S:g} s of noise in free field"
    print(f"Median errors on unseen simulated scenes ({scenes}, {exam.SNR_DB:g} dB):\n")
    _print_marks(marks)
    if frequency_hz:
        _print_threshold(array, frequency_hz)
    if far_m < array.geometry.aperture_m:
        print("Range: none. This array is too small to see the wavefront curve; it gives bearings.")
    else:
        print(
            f"Range: out to about {float(f'{far_m:.2g}'):g} m, allowing for a real array's errors."
        )
    print(f"Models that are not shipped are kept in {cache_folder()}")


def _print_marks(marks: "list[Mark]") -> None:
    names = {"msvr": "msvr", "auto": "auto", "bound": "Cramér-Rao bound"}
    print(f"{'sources':9}{'method':20}{'angle':>9}{'range':>9}")
    for mark in marks:
        share = mark.range_share
        shown = f"{share:.2%}" if share is not None and math.isfinite(share) else "-"
        print(f"{mark.sources:<9}{names[mark.method]:20}{mark.angle_deg:8.3f}°{shown:>9}")
    print("\nmsvr is the model alone, wherever its answer fits the data; auto refines it.")


def _print_threshold(array: "Array", frequency_hz: float) -> None:
    import numpy as np

    from rtloc.methods import counters
    from rtloc.narrowband.count.threshold import PAPER_SNR_DB, threshold
    from rtloc.train.exam import SEED, SNAPSHOTS, SNR_DB
    from rtloc.train.situations import draw_situations

    elements = array.geometry.elements_m[:, :2] / array.wavelength_m(frequency_hz)
    learnt = threshold(elements, SNAPSHOTS, PAPER_SNR_DB)
    assert learnt is not None
    rng = np.random.default_rng(SEED)
    covariances, counts = draw_situations(rng, elements, SNAPSHOTS, (SNR_DB, SNR_DB), 500, 3)
    said = [
        counters.by_name("tgane", one, SNAPSHOTS, learnt.gap)
        for one in np.linalg.eigvalsh(covariances)
    ]
    print(
        f"T-GANE: a threshold of {learnt.gap:.4f} counts up to {counts.max()} unseen sources "
        f"rightly {np.mean(said == counts):.0%} of the time."
    )
