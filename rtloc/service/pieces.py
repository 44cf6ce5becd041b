"""Cutting an input's blocks shorter, for whatever must happen more often than they come."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rtloc.hw.source import Block, Outage


def pieces(items: Iterable[Block | Outage], longest_s: float) -> Iterator[Block | Outage]:
    """`items`, with each long block cut up. Its events travel with its first piece."""
    for item in items:
        if isinstance(item, Outage):
            yield item
            continue
        samples, step = item.samples, max(round(longest_s * item.sample_rate_hz), 1)
        yield item if len(samples) <= step else replace(item, samples=samples[:step])
        for start in range(step, len(samples), step):
            piece = samples[start : start + step]
            yield Block(piece, item.sample_rate_hz, item.carrier_hz, pose=item.pose)


def paced(blocks: Iterable[Block | Outage], updates_per_s: float) -> Iterator[Block | Outage]:
    """`blocks` in pieces of one update, each given when its last frame would have arrived."""
    due_s = None
    for piece in pieces(blocks, 1 / updates_per_s):
        if isinstance(piece, Block):
            due_s = (due_s or time.monotonic()) + len(piece.samples) / piece.sample_rate_hz
            time.sleep(max(due_s - time.monotonic(), 0))
        yield piece
