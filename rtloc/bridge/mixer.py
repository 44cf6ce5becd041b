"""From each source's pieces of sound to one steady stream, with a channel for each track slot."""

import math
from fractions import Fraction

import numpy as np

from rtloc.bridge.odas_config import Sound
from rtloc.messages import Audio

DELAY_S = 0.6  # a new source's first piece reaches half a second back
LONGEST_S = 30.0  # a greater jump in time is a break, which is not filled with silence
FILTER_FRAMES = 10  # how far scipy's resampling filter reaches, at the lower of the two rates


class Mixer:
    """The stream begins with the first piece, since that is what tells the daemon's rate."""

    def __init__(self, form: Sound) -> None:
        self._form, self._rate_hz = form, 0.0
        self._ratio, self._margin = Fraction(1), 0
        self._first = 0  # the stream's frame at which `_samples` begins, margin included
        self._samples = np.zeros((0, 0), np.float32)
        self._ready = b""

    def add(self, piece: Audio, channel: int, channel_count: int) -> None:
        if not 1 <= piece.rate_hz <= 1e6:
            return
        if piece.rate_hz != self._rate_hz or not self._is_near(piece.time_s):
            self._begin(piece, channel_count)
        values = np.frombuffer(piece.samples, "<f4", len(piece.samples) // 4)
        start = round(piece.time_s * self._rate_hz) - self._first
        values, start = values[max(-start, 0) :], max(start, 0)
        self._reach(start + len(values))
        self._samples[start : start + len(values), channel] += values

    def until(self, time_s: float) -> list[bytes]:
        """The whole hops that are due when the daemon has come to `time_s`."""
        if not self._rate_hz or not self._is_near(time_s):
            return self.rest()
        return self._take(round((time_s - DELAY_S) * self._rate_hz) - self._first - self._margin)

    def rest(self) -> list[bytes]:
        """All that is left, filled up to a whole hop. The next piece begins a new stream."""
        if not self._rate_hz:
            return []
        hops = self._take(len(self._samples) + math.ceil(self._form.hop / self._ratio) + self._step)
        self._rate_hz, self._ready = 0.0, b""
        return hops

    @property
    def _step(self) -> int:
        """The fewest frames that become a whole number of frames at the new rate."""
        return self._ratio.denominator

    def _is_near(self, time_s: float) -> bool:
        return abs(time_s - self._first / self._rate_hz) < LONGEST_S

    def _begin(self, piece: Audio, channel_count: int) -> None:
        self._rate_hz = piece.rate_hz
        self._ratio = Fraction((self._form.rate_hz or piece.rate_hz) / piece.rate_hz)
        self._ratio = self._ratio.limit_denominator(1000)
        self._margin = self._step * math.ceil(
            FILTER_FRAMES / min(float(self._ratio), 1) / self._step
        )
        self._first = round(piece.time_s * piece.rate_hz) - self._margin
        self._samples = np.zeros((0, channel_count), np.float32)

    def _reach(self, frames: int) -> None:
        if (more := frames - len(self._samples)) > 0:
            self._samples = np.pad(self._samples, [(0, more), (0, 0)])

    def _take(self, frames: int) -> list[bytes]:
        frames, margin = frames // self._step * self._step, self._margin
        if frames <= 0:
            return []
        self._reach(frames + 2 * margin)
        part = self._samples[: frames + 2 * margin]
        self._samples, self._first = self._samples[frames:], self._first + frames
        if self._ratio != 1:
            from scipy.signal import resample_poly

            part = resample_poly(part, self._ratio.numerator, self._step)
        edge, width = int(margin * self._ratio), self._form.bits // 8
        data = self._ready + _pcm(part[edge:-edge], width)
        size = self._form.hop * width * part.shape[1]
        whole = len(data) // size * size
        self._ready = data[whole:]
        return [data[start : start + size] for start in range(0, whole, size)]


def _pcm(samples: np.ndarray, width: int) -> bytes:
    """Signed little-endian integers of `width` bytes."""
    full = 2.0 ** (8 * width - 1)
    values = np.rint(full * np.nan_to_num(samples).astype(float)).clip(-full, full - 1)
    return values.astype("<i4", order="C").view("u1").reshape(-1, 4)[:, :width].tobytes()
