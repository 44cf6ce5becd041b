"""A replay's results, as annotations in a new SigMF metadata file."""

import os
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Any, Self

from sigmf import SigMFFile

from rtloc.angles import wrap_deg
from rtloc.errors import InputError
from rtloc.hw.files.names import SIGMF_ENDINGS, ends
from rtloc.hw.files.sigmf_fields import SPATIAL, bearing
from rtloc.hw.files.sigmf_read import stretches
from rtloc.hw.files.sigmf_store import DATA, META, load
from rtloc.hw.files.staging import check_free, staged
from rtloc.messages import Estimate, Source

MOVED_DEG = 1.0  # a source that has turned this far, or
MOVED_SHARE = 0.1  # changed its range by this share, gets a new annotation


@dataclass
class _Span:
    start_s: float
    end_s: float
    frequency_hz: float | None
    first: Source
    last: Source

    def holds(self, source: Source, frequency_hz: float | None) -> bool:
        turn_deg = abs(wrap_deg(source.theta_deg - self.first.theta_deg))
        then_m, now_m = self.first.range_m, source.range_m
        stayed = abs(now_m / then_m - 1) < MOVED_SHARE if then_m and now_m else then_m == now_m
        return frequency_hz == self.frequency_hz and turn_deg < MOVED_DEG and stayed


class Annotator:
    """One annotation for each stretch in which a source is active and in one place.

    The new file holds the recording's metadata too (a collection's first stream's), and a link
    beside it leads to the samples. It is written on leaving the context; the original never is.
    """

    def __init__(
        self,
        recording: Path,
        out: Path,
        heading_deg: float = 0.0,
        force: bool = False,
        band_hz: tuple[float, float] | None = None,
        inputs: Iterable[Path] = (),
    ) -> None:
        if not ends(Path(recording), *SIGMF_ENDINGS):
            raise InputError(f"{recording} is not SigMF, so it cannot be annotated; use --out")
        self._stored = stored = load(Path(recording))[0][0]
        self._meta = Path(out) if ends(Path(out), META) else Path(f"{out}{META}")
        self._link = self._meta.with_suffix(DATA)
        self._data = stored.store.path.parent / stored.data_name
        if self._link.exists() and (not self._link.is_symlink() or _same(self._link, self._data)):
            raise InputError(f"{self._meta} belongs to a recording; annotate to a new name")
        check_free([self._meta], force, inputs)
        check_free([self._link], force)  # only ever a link, so what it leads to is safe
        self._heading_deg, self._band_hz = heading_deg, band_hz
        self._stretches = stretches(stored)
        # Where each capture begins on the stream's clock, which also counts lost frames.
        lost = accumulate(stretch.lost_before for stretch in self._stretches)
        self._clock = [s.first_frame + n for s, n in zip(self._stretches, lost, strict=True)]
        self._rate_hz = stored.metadata.whole.sample_rate_hz
        if not self._rate_hz:
            raise InputError(f"{stored.name} needs `core:sample_rate` to be annotated; add it")
        self._spans: list[_Span] = []
        self._open: dict[int, _Span] = {}
        self._time_s = 0.0

    def add(self, estimate: Estimate) -> None:
        time_s, frequency_hz, still_open = estimate.time_s, estimate.frequency_hz, {}
        for source in (source for source in estimate.sources if source.active):
            if estimate.heading_deg:  # a turning array's; azimuths are from its boresight
                source = replace(source, theta_deg=source.theta_deg - estimate.heading_deg)
            span = self._open.get(source.id)
            if span is None or not span.holds(source, frequency_hz):
                span = _Span(self._time_s, time_s, frequency_hz, source, source)
                self._spans.append(span)
            span.end_s, span.last, still_open[source.id] = time_s, source, span
        self._open, self._time_s = still_open, time_s

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None or self._time_s:
            self._write()

    def _write(self) -> None:
        with staged(self._meta.parent) as folder:
            document = self._document(linked=self._make_link(folder / self._link.name))
            (folder / self._meta.name).write_text(SigMFFile(document).dumps(), encoding="utf-8")

    def _make_link(self, link: Path) -> bool:
        if self._stored.store.archived or self._stored.metadata.whole.dataset:
            return False
        try:
            link.symlink_to(os.path.relpath(self._data.resolve(), self._meta.parent.resolve()))
        except OSError:  # a memory stick has no links
            return False
        return True

    def _document(self, linked: bool) -> dict[str, Any]:
        document = dict(self._stored.document)
        whole = document["global"] = dict(document["global"])
        for key in ("core:dataset", "core:collection"):
            whole.pop(key, None)
        if not linked:
            whole["core:metadata_only"] = True
        extensions = [each for each in whole.get("core:extensions", []) if isinstance(each, dict)]
        if not any(each.get("name") == SPATIAL["name"] for each in extensions):
            whole["core:extensions"] = [*extensions, SPATIAL]
        whole.setdefault("spatial:num_elements", self._stored.metadata.whole.channel_count)
        whole.setdefault("spatial:channel_index", 0)
        notes = [*document.get("annotations", []), *map(self._annotation, self._spans)]
        document["annotations"] = sorted(notes, key=lambda n: int(n.get("core:sample_start", 0)))
        return document

    def _annotation(self, span: _Span) -> dict[str, Any]:
        source, start = span.last, self._sample(span.start_s)
        low_m, high_m = source.range_low_m, source.range_high_m
        where = bearing(
            source.theta_deg,
            self._heading_deg,
            az_error=source.theta_std_deg,
            elevation=source.elevation_deg,
            range=source.range_m,
            range_error=None if low_m is None or high_m is None else (high_m - low_m) / 2,
        )
        note = {
            "core:sample_start": start + self._stored.metadata.origin,
            "core:sample_count": self._sample(span.end_s) - start,
            "core:generator": "rtloc",
            "core:label": f"source {source.id}",
            "spatial:signal_bearing": where,
        }
        if self._band_hz is not None:
            note["core:freq_lower_edge"], note["core:freq_upper_edge"] = self._band_hz
        return note

    def _sample(self, time_s: float) -> int:
        frame = round(time_s * (self._rate_hz or 0))
        n = bisect_right(self._clock, frame) - 1
        return self._stretches[n].first_frame + min(
            frame - self._clock[n], self._stretches[n].frames
        )


def _same(link: Path, data: Path) -> bool:
    """Whether two names are one entry of one folder, without following the last link."""
    return (link.parent.resolve(), link.name) == (data.parent.resolve(), data.name)
