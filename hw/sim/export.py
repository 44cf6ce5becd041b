"""A simulated recording and its truth, written to files."""

import json
import shutil
from collections.abc import Iterable, Iterator
from os import fsencode
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.hw.files import sigmf_fields
from rtloc.hw.files.staging import check_free, staged
from rtloc.hw.sim.simulator import Simulator
from rtloc.hw.source import Block

TRUTHS_PER_S = 20
SOUND_FORMATS = {".wav": "WAV", ".rf64": "RF64", ".w64": "W64", ".flac": "FLAC"}
SIGMF_ENDINGS = (".sigmf-meta", ".sigmf-data", ".sigmf")
FLAC_CHANNELS = 8


def export(
    simulator: Simulator,
    blocks: Iterable[Block],
    out: Path,
    force: bool,
    inputs: Iterable[Path] = (),
) -> list[Path]:
    """Write `simulator`'s `blocks` in the format of `out`'s ending. Returns the files."""
    assert simulator.total_frames is not None
    if not out.suffix:
        out = out.parent / (out.name + (".sigmf-meta" if simulator.iq else ".wav"))
    ending = out.suffix.lower()
    if ending not in (*SOUND_FORMATS, *SIGMF_ENDINGS):
        raise InputError(f"cannot write {out}; end it in .wav, .flac, .w64, .sigmf-meta or .sigmf")
    pair = [out.with_suffix(each) for each in SIGMF_ENDINGS[:2]]
    paths = [*(pair if ending in SIGMF_ENDINGS[:2] else [out]), out.with_suffix(".truth.jsonl")]
    check_free(paths, force, inputs)
    size = simulator.total_frames * simulator.channel_count * (8 if simulator.iq else 4)
    if size > shutil.disk_usage(out.parent).free:
        raise InputError(f"{out} would take {size / 1e9:.1f} GB, more than is free; shorten it")

    columns = (block.samples.view(np.float32) for block in blocks)
    with staged(out.parent) as folder:
        if ending in SIGMF_ENDINGS:
            _write_sigmf(simulator, columns, folder / paths[0].name)
        else:
            format = "RF64" if ending == ".wav" and size > 2**31 - 2**18 else SOUND_FORMATS[ending]
            _write_sound(simulator, columns, folder / out.name, format)
        with (folder / paths[-1].name).open("w") as file:
            file.writelines(json.dumps(truth) + "\n" for truth in _truths(simulator))
    return paths


def _truths(simulator: Simulator) -> Iterator[dict[str, Any]]:
    """At the times of the default estimates."""
    count = int((simulator.total_frames or 0) * TRUTHS_PER_S / simulator.sample_rate_hz)
    for step in range(1, count + 1):
        sources = simulator.truth(step / TRUTHS_PER_S)
        yield {"time_s": step / TRUTHS_PER_S, "count": len(sources), "sources": sources}


def _write_sound(
    simulator: Simulator, blocks: Iterable[NDArray[np.float32]], path: Path, format: str
) -> None:
    columns, rate_hz = simulator.channel_count * (1 + simulator.iq), simulator.sample_rate_hz
    if rate_hz % 1:
        raise InputError(f"a sound file cannot hold a rate of {rate_hz} Hz; give a whole number")
    if format == "FLAC" and columns > FLAC_CHANNELS:
        raise InputError(f"FLAC holds 8 channels at most, not {columns}; write a .wav")
    subtype = "PCM_24" if format == "FLAC" else "FLOAT"
    try:
        with soundfile.SoundFile(
            fsencode(path), "w", int(rate_hz), columns, subtype, format=format
        ) as file:
            for samples in blocks:
                if format == "FLAC" and np.abs(samples).max() > 1:
                    raise InputError("the scene is too loud for FLAC; lower it, or write a .wav")
                file.write(samples)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot write {path.name}: {error.error_string} Try a .wav") from None


def _write_sigmf(simulator: Simulator, blocks: Iterable[NDArray[np.float32]], path: Path) -> None:
    from sigmf import SigMFFile

    data = path.with_suffix(".sigmf-data")
    with data.open("wb") as file:
        file.writelines(samples.astype("<f4").tobytes() for samples in blocks)
    recording = SigMFFile(
        data_file=data,
        global_info={
            "core:datatype": "cf32_le" if simulator.iq else "rf32_le",
            "core:sample_rate": simulator.sample_rate_hz,
            "core:num_channels": simulator.channel_count,
            "core:description": "Simulated by rtloc",
            "core:extensions": [sigmf_fields.SPATIAL, *[sigmf_fields.OURS] * _has_side(simulator)],
            "spatial:num_elements": simulator.channel_count,
            "spatial:channel_index": 0,
        },
    )
    recording.add_capture(0, _capture(simulator))
    recording.tofile(path)
    if path.suffix.lower() == ".sigmf":
        data.unlink()


def _has_side(simulator: Simulator) -> bool:
    """Whether the array faces a side that the positions of its elements do not tell."""
    array = simulator.array
    return bool(array.geometry.facing and (array.facing or array.tilt_deg))


def _capture(simulator: Simulator) -> dict[str, Any]:
    array = simulator.array
    geometry: list[dict[str, Any]] = [{"unknown": True}] * simulator.channel_count
    for channel, position_m in zip(simulator.channels, array.positions_m, strict=True):
        geometry[channel] = sigmf_fields.element(position_m)
    capture: dict[str, Any] = {"spatial:element_geometry": geometry}
    if simulator.iq:
        capture["core:frequency"] = simulator.carrier_hz
    if array.heading_deg:
        capture["spatial:aperture_azimuth"] = array.heading_deg % 360
    if _has_side(simulator):
        capture["rtloc:facing"] = sigmf_fields.element(array.geometry.facing or ())
    sources = simulator.scene.sources
    if len(sources) == 1 and not sources[0].move:  # SigMF has room for the truth of only one
        [truth] = simulator.truth(sources[0].start_s)
        capture["spatial:emitter_bearing"] = sigmf_fields.bearing(
            truth["theta_deg"],
            array.heading_deg,
            elevation=truth["elevation_deg"],
            range=truth["range_m"],
        )
    return capture
