"""What a flowgraph's `rx_freq` and `rx_rate` tags say about the samples that reach rtloc."""

import math

WIDEST_RADIO_HZ = 61.44e6  # assumed where no tag gives the radio's own rate


class Tuning:
    """The tags describe the radio. A filter that shifts or decimates passes them on unchanged.

    So the user's carrier and rate win over the first tags, and later tags move them as far as the
    radio has moved. The exception is a first `rx_freq`, in mid-stream, that is too far away for
    any filter to have shifted it: that is a retune.
    """

    def __init__(self, sample_rate_hz: float, carrier_hz: float | None) -> None:
        self.sample_rate_hz, self.carrier_hz = sample_rate_hz, carrier_hz
        self._decimation: float | None = None
        self._shift_hz: float | None = None

    def follow(self, tags: dict[object, object], item: int) -> str | None:
        """Take in the tags of one item. Returns a warning if they first contradict the user."""
        rate_hz, tuned_hz = (_hertz(tags.get(key)) for key in (b"rx_rate", b"rx_freq"))
        warnings = [rate_hz and self._resample(rate_hz), tuned_hz and self._retune(tuned_hz, item)]
        return "; ".join(str(each) for each in warnings if each) or None

    def _resample(self, rate_hz: float) -> str | None:
        if self._decimation is not None:
            if not math.isclose(rate_hz, self.sample_rate_hz * self._decimation):
                self.sample_rate_hz = rate_hz / self._decimation
            return None
        self._decimation = rate_hz / self.sample_rate_hz
        if math.isclose(self._decimation, 1, rel_tol=1e-4):
            return None
        return (
            f"the radio's rx_rate tag says {rate_hz:.9g} Hz, but --rate {self.sample_rate_hz:.9g} "
            "is used; correct that unless the flowgraph resamples"
        )

    def _retune(self, tuned_hz: float, item: int) -> str | None:
        if self.carrier_hz is None:
            return None
        if self._shift_hz is None:
            radio_hz = self.sample_rate_hz * self._decimation if self._decimation else None
            self._shift_hz = self.carrier_hz - tuned_hz
            if item and abs(self._shift_hz) > (radio_hz or WIDEST_RADIO_HZ) / 2:
                self._shift_hz = 0.0
            elif not math.isclose(tuned_hz, self.carrier_hz, rel_tol=1e-7):
                return (
                    f"the radio's rx_freq tag says {tuned_hz / 1e6:.9g} MHz, but --carrier "
                    f"{self.carrier_hz / 1e6:.9g}e6 is used; correct that unless the flowgraph "
                    "shifts the frequency"
                )
        self.carrier_hz = _hertz(round(tuned_hz + self._shift_hz, 3)) or self.carrier_hz
        return None


def _hertz(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 1 <= value < 1e12 else None
