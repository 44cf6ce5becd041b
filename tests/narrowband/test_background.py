"""Models that arrive while the chain runs."""

import threading
import time

import numpy as np
import pytest

from rtloc import Array
from rtloc.models import store
from rtloc.pipeline.narrowband import narrowband_chain
from rtloc.settings import Settings
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise


def test_stand_ins_work_until_the_models_come_and_no_update_reads_a_file(monkeypatch):
    rng, release, readers = np.random.default_rng(0), threading.Event(), set()
    settings = Settings(counter="tgane")
    narrowband_chain(Array(KRAKEN_M), 48_000, CARRIER_HZ, settings, background=False)

    def slow_read(folder, name, read=store._read):
        readers.add(threading.current_thread())
        release.wait(300)
        return read(folder, name)

    monkeypatch.setattr(store, "_in_memory", {})
    monkeypatch.setattr(store, "_read", slow_read)
    chain = narrowband_chain(Array(KRAKEN_M), 48_000, CARRIER_HZ, settings, background=True)
    hop = noise(rng, 2400) + emitter(noise(rng, 2400, 1), 40)
    (searched,) = chain.update(hop)
    assert (chain.counter, chain.locator) == ("auto", "search")
    release.set()
    deadline_s = time.monotonic() + 300
    while (chain.counter, chain.locator) != ("tgane", "auto") and time.monotonic() < deadline_s:
        chain.update(hop)
        time.sleep(0.01)
    chain.reset()
    (predicted,) = chain.update(hop)
    assert (chain.counter, chain.locator) == ("tgane", "auto")
    assert predicted.place == pytest.approx(searched.place, abs=1e-3)
    assert threading.current_thread() not in readers
