"""One band out of a capture: filtering, decimation, and the alignment of its channels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals, kernel
from rtloc.narrowband.front.band import MAX_STORED

REJECTION_DB = 100.0  # beyond the range of 16-bit samples
TRANSITION = 0.25  # of the band's width, centred on each of its edges
LEAST_TRANSITION_HZ = 25.0  # so that no filter remembers more than a quarter of a second
WIDEST = 0.9  # of the sample rate: a filter needs room for its edges
LEAST_ROW = 32  # frames; a matrix product with shorter rows is slow
CHUNK = 8192  # frames that are filtered at a time, within the processor's cache


class Tuner:
    """A polyphase band-pass filter with its own taps for each channel.

    The band is not mixed down, since a phase that all channels share leaves their covariance as it
    is: a frequency f in the input is f modulo `rate_hz` in the output. Each channel's delay is
    removed, whole samples by the buffer and the fraction by its taps.
    """

    def __init__(
        self, sample_rate_hz: float, centre_hz: float, width_hz: float, delays_s: Reals
    ) -> None:
        waits = (delays_s.max() - delays_s) * sample_rate_hz
        if waits.max() * len(waits) > MAX_STORED:
            raise InputError(
                f"`delay_s` spans {np.ptp(delays_s):g} s, too long; give it in seconds"
            )
        self._waits = np.round(waits).astype(int)
        fractions = waits - self._waits
        if width_hz >= sample_rate_hz and np.abs(fractions).max() < 0.01:
            taps, factor = np.ones((len(waits), 1), complex), 1
        else:
            taps, factor = _design(sample_rate_hz, centre_hz, width_hz, fractions)
        self.rate_hz = sample_rate_hz / factor
        self.noise_width_hz = sample_rate_hz * float(np.vdot(taps[0], taps[0]).real)
        self.passes_dc = bool(abs(centre_hz) < self.rate_hz / 2)
        self.latency_s = taps.shape[1] / 2 / sample_rate_hz
        self._settling = math.ceil((taps.shape[1] - 1 + self._waits.max()) / factor)
        self._outputs = math.ceil(LEAST_ROW / factor)  # that one row of input completes
        self._matrices = _polyphase(taps, factor, self._outputs)
        row = self._outputs * factor
        self._chunk = max(CHUNK, row)
        self._buffer = np.zeros((len(waits), self._waits.max() + row + self._chunk), np.complex64)
        self.reset()

    def reset(self) -> None:
        self._buffer[:] = 0
        self._filled = 0
        self._unsettled = self._settling  # outputs that would see the input switch on
        channels, _, reach = self._matrices.shape
        self._partial = np.zeros((channels, reach - self._outputs), np.complex64)

    def process(self, samples: NDArray[Any]) -> Complexes:
        """The outputs, shape (N, M) and complex64, that these (frames, M) samples complete."""
        chunks = (samples[at : at + self._chunk] for at in range(0, len(samples), self._chunk))
        tuned = np.concatenate([self._filter(chunk) for chunk in chunks], axis=1)
        skipped = min(self._unsettled, tuned.shape[1])
        self._unsettled -= skipped
        return np.ascontiguousarray(tuned[:, skipped:].T)

    def _filter(self, chunk: NDArray[Any]) -> Complexes:
        channels, row, _ = self._matrices.shape
        for m, start in enumerate(self._waits + self._filled):
            self._buffer[m, start : start + len(chunk)] = chunk[:, m]
        rows, self._filled = divmod(self._filled + len(chunk), row)
        used, done = rows * row, rows * self._outputs
        products = self._buffer[:, :used].reshape(channels, rows, row) @ self._matrices
        left = self._filled + self._waits.max()
        self._buffer[:, :left] = self._buffer[:, used : used + left]

        sums = np.zeros((channels, done + self._partial.shape[1]), np.complex64)
        sums[:, : self._partial.shape[1]] = self._partial
        _overlap_add(products, self._outputs, sums)
        self._partial = sums[:, done:]
        return sums[:, :done]


def _design(
    rate_hz: float, centre_hz: float, width_hz: float, fractions: Reals
) -> tuple[Complexes, int]:
    """Kaiser-windowed taps, shape (M, N), each row late by its fraction; and the decimation."""
    width_hz = min(width_hz, WIDEST * rate_hz)
    transition_hz = min(max(TRANSITION * width_hz, LEAST_TRANSITION_HZ), rate_hz - width_hz)
    half = math.ceil((REJECTION_DB - 7.95) / 14.36 * rate_hz / transition_hz / 2) + 1
    if 2 * half * len(fractions) > MAX_STORED:
        raise InputError(
            f"a band of {width_hz:g} Hz is too narrow to cut from {len(fractions)} channels at "
            f"{rate_hz:g} Hz; widen `band`, or decimate in the receiver"
        )
    time = np.arange(-half, half + 1) - fractions[:, None]
    window = np.i0(0.1102 * (REJECTION_DB - 8.7) * np.sqrt(1 - (time / (half + 1)) ** 2))
    lowpass = window * np.sinc(time * width_hz / rate_hz)
    lowpass /= lowpass.sum(axis=1, keepdims=True)
    factor = max(int(rate_hz / (width_hz + transition_hz)), 1)
    return lowpass * np.exp(2j * np.pi * centre_hz / rate_hz * time), factor


def _polyphase(taps: Complexes, factor: int, outputs: int) -> Complexes:
    """What each frame of a row adds to each output from that row on, shape (M, row, reach)."""
    row, length = outputs * factor, taps.shape[1]
    reach = outputs + (length - 1) // factor + 1
    lags = factor * np.arange(1, reach + 1) - 1 - np.arange(row)[:, None]
    padded = np.pad(taps.astype(np.complex64), [(0, 0), (0, 1)])
    return np.ascontiguousarray(padded[:, np.where((lags >= 0) & (lags < length), lags, length)])


@kernel
def _overlap_add(products: Complexes, outputs: int, sums: Complexes) -> None:
    for m in range(len(products)):
        for row in range(products.shape[1]):
            for k in range(products.shape[2]):
                sums[m, row * outputs + k] += products[m, row, k]
