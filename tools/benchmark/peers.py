"""What ODAS and pyroomacoustics spend on the same audio, in CPU seconds for each second of it."""

import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyroomacoustics as pra

RATE_HZ = 16_000
NORM_MUSIC_UPDATES = 2.1  # these cost what a second of ODAS does, where ODAS is not at hand


def norm_music_cost(positions_m, samples):
    """One update: 0.5 s of audio, FFT 512, 360 azimuths, 300 to 3,500 Hz."""
    locator = pra.doa.algorithms["NormMUSIC"](
        positions_m.T[:2], RATE_HZ, 512, num_src=2, n_grid=360
    )
    costs_s = []
    for piece in np.split(samples[: 5 * RATE_HZ], 10):
        began_s = time.process_time()
        spectra = pra.transform.stft.analysis(piece, 512, 256).transpose(2, 1, 0)
        locator.locate_sources(spectra, freq_range=[300, 3500])
        costs_s.append(time.process_time() - began_s)
    return float(np.median(costs_s))


def odas_cost(odaslive, positions_m, samples, separating=False):
    """Localisation and tracking on one thread. A short run's cost is taken off as start-up.

    If `separating`, it also runs `dgss` and its preset's post-filter, and writes their sound.
    """
    short, whole = (
        min(_odas_s(odaslive, positions_m, part, separating) for _ in range(3))
        for part in (samples[:RATE_HZ], samples)
    )
    return (whole - short) / (len(samples) / RATE_HZ - 1)


def _odas_s(odaslive, positions_m, samples, separating):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (samples / np.abs(samples).max() * 16_000).astype("<i2").tofile(folder / "in.raw")
        (folder / "odas.cfg").write_text(_odas_settings(odaslive, positions_m, separating))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([odaslive.resolve(), "-s", "-c", "odas.cfg"], cwd=folder, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        tracked = (folder / "tracked.json").read_text()
        if separating and not np.fromfile(folder / "out.raw", "<i2").any():
            raise RuntimeError("ODAS separated nothing")
    if tracked.count("timeStamp") < 0.9 * len(samples) / 128:
        raise RuntimeError("ODAS did not track the whole recording")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _odas_settings(odaslive, positions_m, separating):
    """The 8-microphone preset in ODAS's own checkout, moved to these positions and to files."""
    presets = (up / "config/odaslive/matrix_creator.cfg" for up in odaslive.resolve().parents)
    text = next(preset for preset in presets if preset.exists()).read_text()
    text = text.replace("fS = 48000", f"fS = {RATE_HZ}").replace("hopSize = 512", "hopSize = 128")
    rows = (", ".join(f"{value:+.6f}" for value in row) for row in positions_m)
    text = re.sub(r"mu = \(.*?\)", lambda _: f"mu = ({next(rows)})", text)
    text = re.sub(r'mode_sep = ".*?"', 'mode_sep = "dgss"', text)
    # The input, candidates, tracks, separated sound, post-filtered sound and categories.
    files = ["in.raw", None, "tracked.json", None, "out.raw" if separating else None, None]
    ends = (f'type = "file"; path = "{f}";' if f else 'type = "blackhole";' for f in files)
    text = re.sub(
        r"interface: *\{.*?\}", lambda _: f"interface: {{{next(ends)}}}", text, flags=re.S
    )
    return text.replace('format = "json"', 'format = "undefined"', 1)
