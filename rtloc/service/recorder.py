"""Keeping a live input on disk, without ever making the pipeline wait for the disk."""

import contextlib
import queue
import threading
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import tomli_w

from rtloc.array.array import Array
from rtloc.array.file import dumps
from rtloc.errors import InputError
from rtloc.hw.segments import SegmentWriter
from rtloc.hw.source import Block, Outage, SampleSource
from rtloc.service.options import Options

MAX_BACKLOG_BYTES = 128 << 20


class Recorder:
    """Writes one run into `folder`, beside any earlier runs. It never deletes anything."""

    def __init__(self, folder: Path, run: int, array: Array, options: Options) -> None:
        began = datetime.fromtimestamp(run // 1000, UTC)
        stem = folder / f"{began:%Y%m%dT%H%M%S}{run % 1000:03}Z"
        self._folder = folder
        self._writer = SegmentWriter(stem, run)
        self._backlog: queue.SimpleQueue[Block | None] = queue.SimpleQueue()
        self._queued_bytes = self._written_bytes = self._dropped_frames = 0
        self._failure: str | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
            Path(f"{stem}.array.toml").write_text(dumps(array))
            Path(f"{stem}.settings.toml").write_text(tomli_w.dumps(options.processing()))
        except (PermissionError, FileExistsError, NotADirectoryError, FileNotFoundError) as error:
            raise InputError(
                f"cannot record in {folder}: {error.strerror}; give --record a writable folder"
            ) from None
        except OSError as error:  # a disk that is already full must not keep the daemon down
            self._fail(error)
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def tee(self, source: SampleSource) -> Iterator[Block | Outage]:
        """The source's blocks, each recorded first, and carrying a warning if it could not be."""
        for item in source:
            if isinstance(item, Block) and (trouble := self._keep(item, source.live)):
                item = replace(item, warning="; ".join(filter(None, (item.warning, trouble))))
            yield item

    def close(self) -> None:
        self._backlog.put(None)
        self._thread.join()

    def _keep(self, block: Block, live: bool) -> str | None:
        while self._queued_bytes - self._written_bytes > MAX_BACKLOG_BYTES and not self._failure:
            if live:
                self._dropped_frames += (
                    block.lost_frames + block.skipped_frames + len(block.samples)
                )
                return f"the disk of {self._folder} is too slow, so the recording has gaps"
            self._thread.join(0.01)  # a pipe can wait
        if not self._failure:
            lost_frames, self._dropped_frames = block.lost_frames + self._dropped_frames, 0
            self._queued_bytes += block.samples.nbytes
            self._backlog.put(replace(block, samples=block.samples.copy(), lost_frames=lost_frames))
        return self._failure

    def _write(self) -> None:
        try:
            with contextlib.closing(self._writer):
                while block := self._backlog.get():
                    self._writer.write(block)
                    self._written_bytes += block.samples.nbytes
        except OSError as error:
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        self._failure = f"recording in {self._folder} has stopped: {error.strerror}"
