"""The frames of Heimdall, KrakenSDR's acquisition server, and which of them to believe."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.hw.hints import check_rate
from rtloc.hw.source import Block

SYNC = (0x2BF7B95A).to_bytes(4, "little")
HEADER_BYTES = 1024
MAX_CHANNELS = 32  # the header has room for no more gains
MAX_PAYLOAD_BYTES = 1 << 28  # a default frame is 40 MiB
BLOCK_FRAMES = 1 << 16
# Only the fields that matter here; the others are skipped as padding.
_FIELDS = struct.Struct("<4xI20xI8xQ8xQI4xQ4xI12xII128xII4xI")
_GAINS = slice(108, 236)


@dataclass(frozen=True)
class Header:
    """`usable` is false for dummy, calibration and unsynchronised frames."""

    usable: bool
    channel_count: int
    frames: int
    payload_bytes: int
    sample_rate_hz: float
    carrier_hz: float
    end_unix_s: float
    counter: int
    overload: int
    gains: bytes

    @classmethod
    def parse(cls, raw: bytes, name: object) -> "Header":
        if raw.startswith(b"MCHQ"):
            raise InputError(f"{name} speaks Heimdall V2, which is not supported; run Heimdall 1")
        if not SYNC.startswith(raw[:4]):
            raise InputError(
                f"{name} has the wrong sync word ({raw[:4].hex(' ')}, not {SYNC.hex(' ')}), so it "
                "is not a Heimdall IQ frame; check the file, or the port (normally 5000)"
            )
        if len(raw) < HEADER_BYTES:
            raise cut_off(name, len(raw), HEADER_BYTES)
        kind, channels, carrier, rate, frames, end_ms, counter, bits, overload, *flags = (
            _FIELDS.unpack_from(raw)
        )
        size = channels * frames * bits // 4
        if size > MAX_PAYLOAD_BYTES or (frames and not 1 <= channels <= MAX_CHANNELS):
            raise InputError(
                f"{name} claims an absurd frame size, {channels} channels of {frames} samples "
                f"(limits: {MAX_CHANNELS} channels, {MAX_PAYLOAD_BYTES >> 20} MiB); "
                "check that it comes from Heimdall, and its cpi_size"
            )
        aligned, calibrated, noise_source = flags
        usable = kind == 0 and frames > 0 and aligned == calibrated == 1 and not noise_source
        if usable:
            if bits != 32:
                raise InputError(f"{name} has {bits}-bit samples; take Heimdall's 32-bit output")
            if not rate or not carrier:
                missing = "centre frequency" if rate else "sample rate"
                raise InputError(f"{name} gives no {missing}; check daq_chain_config.ini")
            check_rate(rate, str(name))
        gains = raw[_GAINS][: 4 * channels]
        rate_hz, carrier_hz, end_s = float(rate), float(carrier), end_ms / 1e3
        return cls(
            usable, channels, frames, size, rate_hz, carrier_hz, end_s, counter, overload, gains
        )

    @property
    def duration_s(self) -> float:
        return self.frames / self.sample_rate_hz if self.sample_rate_hz else 0.0


class Timeline:
    """Turns successive frames into blocks, and accounts for the time between the usable ones."""

    def __init__(self) -> None:
        self.last_usable: Header | None = None
        self._counter: int | None = None
        self._lost_s = self._skipped_s = self._away_s = 0.0
        self._broken = False

    def interrupt(self, away_s: float) -> None:
        """The next frame follows a break of at least `away_s`, whatever its counter says."""
        self._away_s, self._broken = away_s, True

    def blocks(self, header: Header, payload: NDArray[np.uint8]) -> Iterator[Block]:
        self._count(header)
        if not header.usable:
            self._skipped_s, self._broken = self._skipped_s + header.duration_s, True
            return
        last, rate_hz = self.last_usable, header.sample_rate_hz
        changed = last and (last.carrier_hz, last.gains) != (header.carrier_hz, header.gains)
        samples = payload.view("<c8").reshape(header.channel_count, header.frames).T
        plain = Block(samples, rate_hz, header.carrier_hz, warning=_overload(header))
        block = replace(
            plain,
            lost_frames=round(self._lost_s * rate_hz),
            skipped_frames=round(self._skipped_s * rate_hz),
            restart=last is not None and bool(self._broken or changed),
        )
        self.last_usable, self._lost_s, self._skipped_s, self._broken = header, 0.0, 0.0, False
        for start in range(0, header.frames, BLOCK_FRAMES):
            unix_s = header.end_unix_s - (header.frames - start) / rate_hz
            part = samples[start : start + BLOCK_FRAMES]
            yield replace(block, samples=part, unix_s=unix_s if header.end_unix_s else None)
            block = plain

    def _count(self, header: Header) -> None:
        if self._counter is not None and self.last_usable is not None:
            missed = max((header.counter - self._counter) % 2**32 - 1, 0)
            if missed >= 2**31:  # the counter went back: the server has started again
                missed, self._broken = 0, True
            self._lost_s += max(missed * self.last_usable.duration_s, self._away_s)
        self._counter, self._away_s = header.counter, 0.0


def _overload(header: Header) -> str | None:
    channels = [str(m) for m in range(header.channel_count) if header.overload >> m & 1]
    return f"overload on channel {', '.join(channels)}; lower the gain" if channels else None


def cut_off(name: object, got: int, wanted: int) -> InputError:
    return InputError(
        f"{name} has a frame that is cut off after {got} of {wanted} bytes; "
        "leave that file out, or check the receiver"
    )
