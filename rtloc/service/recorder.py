"""Keeping a live input on disk, without ever making the pipeline wait for the disk."""

import os
import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import tomli_w

from rtloc.array.array import Array
from rtloc.array.file import dumps
from rtloc.errors import InputError
from rtloc.hw.segment_writer import SegmentWriter
from rtloc.hw.segments import ARRAY_ENDING, SETTINGS_ENDING, recorded_groups, run_stem
from rtloc.hw.source import Block, Outage
from rtloc.service.options import Options
from rtloc.service.retention import Retention, has_room

MAX_BACKLOG_BYTES = 128 << 20
STUCK_S = 2.0
FEWEST_SEGMENTS = 8  # within a limit on size, so that deleting one leaves most of it filled


class Recorder:
    """Writes one run into `folder`, beside any earlier runs, within the limits of `options`."""

    def __init__(self, folder: Path, run: int, array: Array, options: Options) -> None:
        self._folder, self._limits = folder, options.limits()
        notes = {ARRAY_ENDING: dumps(array), SETTINGS_ENDING: tomli_w.dumps(options.processing())}
        segment_bytes = self._limits.max_bytes / FEWEST_SEGMENTS
        self._writer = SegmentWriter(run_stem(folder, run), run, notes, segment_bytes)
        self._backlog: queue.SimpleQueue[Block | None] = queue.SimpleQueue()
        self._queued_bytes = self._written_bytes = self._dropped_frames = 0
        self._failure: str | None = None
        self._pause: str | None = None
        self._progress_s = time.monotonic()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):
                raise PermissionError(0, "it is read-only")
        except (PermissionError, FileExistsError, NotADirectoryError, FileNotFoundError) as error:
            raise InputError(
                f"cannot record in {folder}: {error.strerror}; give --record a writable folder"
            ) from None
        except OSError as error:  # a disk that is already full must not keep the daemon down
            self._fail(error)
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def tee(self, items: Iterable[Block | Outage], live: bool) -> Iterator[Block | Outage]:
        """`items`, with each block recorded first, and carrying a warning if it could not be."""
        for item in items:
            if isinstance(item, Block) and (trouble := self._keep(item, live)):
                item = replace(item, warning="; ".join(filter(None, (item.warning, trouble))))
            yield item

    def close(self) -> None:
        self._backlog.put(None)
        self._thread.join()

    def _keep(self, block: Block, live: bool) -> str | None:
        while self._queued_bytes - self._written_bytes > MAX_BACKLOG_BYTES and not self._failure:
            # A pipe can wait for a disk that is slow, but not for one that is stuck.
            if live or time.monotonic() > self._progress_s + STUCK_S:
                self._dropped_frames += _span(block)
                return f"the disk of {self._folder} is too slow, so the recording has gaps"
            self._thread.join(0.01)
        if not self._failure:
            lost_frames, self._dropped_frames = block.lost_frames + self._dropped_frames, 0
            self._queued_bytes += block.samples.nbytes
            self._backlog.put(replace(block, samples=block.samples.copy(), lost_frames=lost_frames))
        return self._failure or self._pause

    def _work(self) -> None:
        try:
            with closing(self._writer):
                self._write(Retention(self._limits, recorded_groups(self._folder)))
        except OSError as error:
            self._fail(error)

    def _write(self, retention: Retention) -> None:
        missed_frames = 0
        while block := self._backlog.get():
            self._progress_s = time.monotonic()
            retention.prune(self._writer.open_bytes + block.samples.nbytes)
            if has_room(self._folder):
                block = replace(block, lost_frames=block.lost_frames + missed_frames)
                if finished := self._writer.write(block):
                    retention.add(finished)
                self._pause, missed_frames = None, 0
            else:
                missed_frames += _span(block)
                self._pause = (
                    f"recording in {self._folder} has paused, since its disk is nearly full; "
                    "make room, or set --keep-gb"
                )
            self._written_bytes += block.samples.nbytes

    def _fail(self, error: OSError) -> None:
        self._failure = f"recording in {self._folder} has stopped: {error.strerror}"


def _span(block: Block) -> int:
    return block.lost_frames + block.skipped_frames + len(block.samples)
