"""The checks on each channel that are cheap enough to run on every sample."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.jit import Integers, Reals, kernel
from rtloc.messages import Channel, Health

HEALTH: tuple[Health, ...] = ("ok", "silent", "clipped", "duplicate", "dead", "invalid")
OK, SILENT, CLIPPED, DUPLICATE, DEAD, INVALID = range(len(HEALTH))

DEAD_BELOW = 10 ** (-50 / 20)  # of the median channel's swing
FAINTEST = 8 / 32768  # beside a smaller swing than this, a flat channel may be mere rounding
FULL_SCALE = (0.99, 1.0001)  # a peak beyond 1 is a float recording with headroom, not a clip
MAX_POWER = 1e20  # far above any real level, and far below overflow in single precision
DROP_AFTER_S = 0.2
RESTORE_AFTER_S = 1.0
_LANES = 32  # frames taken side by side, so that the scan vectorises for any channel count


class HealthMonitor:
    """Grades each element at each update, and decides which to carry on without."""

    def __init__(self, elements: int) -> None:
        self._grades = np.zeros(elements, np.int64)
        self._powers = np.zeros(elements)
        self._doubt_s = np.zeros(elements)  # how long each has contradicted its `_dropped` flag
        self._dropped = np.zeros(elements, np.int64)
        self._clipped_s = np.zeros(elements)  # a clip is shown for long enough to reach a status

    def inspect(self, samples: NDArray[Any], duration_s: float) -> tuple[int, bool]:
        """For (frames, M) samples: the worst grade of a kept element; whether `kept` changed."""
        parts = samples.view(np.float32)
        _grade(parts.reshape(-1), parts.shape[1], self._powers, self._grades)
        return _judge(self._grades, self._dropped, self._doubt_s, self._clipped_s, duration_s)

    @property
    def kept(self) -> list[int]:
        return np.flatnonzero(self._dropped == 0).tolist()

    @property
    def channels(self) -> list[Channel]:
        return [
            Channel(10 * math.log10(power) if 0 < power < MAX_POWER else None, HEALTH[grade])
            for power, grade in zip(self._powers.tolist(), self._grades.tolist(), strict=True)
        ]


@kernel
def _scan(values: Reals, columns: int) -> tuple[Reals, Reals, Reals]:
    """The least, the greatest and the sum of squares of each column of flattened rows."""
    width = columns * _LANES
    least = np.full(width, np.inf, np.float32)
    most = np.full(width, -np.inf, np.float32)
    energy = np.zeros(width, np.float32)
    whole = len(values) - len(values) % (4 * width)
    for start in range(0, whole, 4 * width):  # four at a time, to spare loads and stores
        rows = values[start : start + 4 * width].reshape(4, width)
        for i in range(width):
            a, b, c, d = rows[0, i], rows[1, i], rows[2, i], rows[3, i]
            least[i] = min(least[i], min(a, b), min(c, d))
            most[i] = max(most[i], max(a, b), max(c, d))
            energy[i] += a * a + b * b + c * c + d * d
    for start in range(whole, len(values), width):
        row = values[start : start + width]
        for i in range(len(row)):
            least[i], most[i] = min(least[i], row[i]), max(most[i], row[i])
            energy[i] += row[i] * row[i]
    for start in range(columns, width, columns):
        for i in range(columns):
            least[i], most[i] = min(least[i], least[start + i]), max(most[i], most[start + i])
            energy[i] += energy[start + i]
    return least[:columns], most[:columns], energy[:columns]


@kernel
def _grade(values: Reals, columns: int, powers: Reals, grades: Integers) -> None:
    """Fill `powers` and `grades`. An IQ element has two columns, a microphone one."""
    least, most, energy = _scan(values, columns)
    count = len(powers)
    swings, peaks = np.zeros(count), np.zeros(count)
    for m in range(count):
        powers[m] = 0.0
        for i in range(m * columns // count, (m + 1) * columns // count):
            powers[m] += energy[i] * columns / len(values)
            swings[m] = max(swings[m], most[i] - least[i])
            peaks[m] = max(peaks[m], most[i], -least[i])
        grades[m] = OK if powers[m] < MAX_POWER else INVALID
    for m in range(count):
        if grades[m] == INVALID:
            continue
        moving, far_louder, twins = 0, 0, 0
        for other in range(count):
            if grades[other] != INVALID:
                moving += swings[other] > 0
                far_louder += swings[other] > max(swings[m] / DEAD_BELOW, FAINTEST)
                twins += swings[other] == swings[m] and powers[other] == powers[m]
        if moving == 0:
            grades[m] = SILENT
        elif 2 * far_louder > moving:
            grades[m] = DEAD
        elif FULL_SCALE[0] <= peaks[m] <= FULL_SCALE[1]:
            grades[m] = CLIPPED
        elif twins > 1:
            grades[m] = DUPLICATE


@kernel
def _judge(
    grades: Integers, dropped: Integers, doubt_s: Reals, clipped_s: Reals, duration_s: float
) -> tuple[int, bool]:
    """Drop elements that stay broken and restore those that stay well."""
    worst, changed = OK, False
    for m in range(len(grades)):
        contradicts = grades[m] != SILENT and (grades[m] >= DEAD) != dropped[m]
        doubt_s[m] = doubt_s[m] + duration_s if contradicts else 0.0
        if doubt_s[m] >= (RESTORE_AFTER_S if dropped[m] else DROP_AFTER_S):
            dropped[m], doubt_s[m], changed = 1 - dropped[m], 0.0, True
        clipped_s[m] = RESTORE_AFTER_S if grades[m] == CLIPPED else clipped_s[m] - duration_s
        if grades[m] == OK and clipped_s[m] > 0:
            grades[m] = CLIPPED
        if not dropped[m]:
            worst = max(worst, grades[m])
    return worst, changed
