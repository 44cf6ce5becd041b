"""Shared by the tests of inputs."""

import time

import numpy as np

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_recordings
from rtloc.hw.source import Block


def noise(frames, channels, seed=0):
    """Real samples that 8-bit integers and everything wider hold exactly."""
    return np.random.default_rng(seed).integers(-128, 128, (frames, channels)).astype("f4") / 128


def iq_noise(frames, channels, seed=0):
    return noise(frames, 2 * channels, seed).view(np.complex64)


def opened(*paths, merge=False, **hints):
    [recording] = open_recordings([str(path) for path in paths], Hints(**hints), merge)
    return recording.open()


def blocks_of(*paths, **options):
    with opened(*paths, **options) as source:
        return list(source)


def joined(blocks):
    return np.concatenate([block.samples for block in blocks if isinstance(block, Block)])


def read(*paths, **options):
    return joined(blocks_of(*paths, **options))


def read_until_refused(*paths, **options):
    """The blocks that came before the error, and its message."""
    blocks = []
    try:
        with opened(*paths, **options) as source:
            for block in source:
                blocks.append(block)
    except InputError as error:
        return blocks, str(error)
    raise AssertionError("the input was accepted")


def collect(items, enough, patience_s=60):
    """Items from a live source, until `enough` of those so far."""
    got, deadline_s = [], time.monotonic() + patience_s
    for item in items:
        got.append(item)
        if enough(got):
            return got
        assert time.monotonic() < deadline_s, got[-1]
    raise AssertionError("the source ended")


def take_blocks(items, count):
    got = collect(items, lambda got: sum(isinstance(item, Block) for item in got) == count)
    return [item for item in got if isinstance(item, Block)]
