import time

import numpy as np

from rtloc.narrowband.count.counter import EigenvalueCounter
from rtloc.narrowband.count.threshold import half_wave_line


def test_auto_counts_until_the_threshold_is_trained(tmp_path, monkeypatch):
    monkeypatch.setenv("RTLOC_CACHE_DIR", str(tmp_path))
    wave = np.exp(1j * np.arange(3.0))
    covariance = np.outer(wave, wave.conj()) + np.eye(3)
    counter = EigenvalueCounter("tgane", half_wave_line(3), 770, background=True)
    assert counter.method == "auto"
    deadline_s = time.monotonic() + 300
    while counter.method == "auto" and time.monotonic() < deadline_s:
        assert counter.counts(covariance, np.linalg.eigvalsh(covariance), 770.0) == [1]
        time.sleep(0.05)
    assert counter.method == "tgane"
    assert len(list(tmp_path.glob("tgane-*.npz"))) == 1
