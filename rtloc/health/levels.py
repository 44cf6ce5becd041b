"""The checks on each channel that are cheap enough to run on every sample."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.jit import Reals, kernel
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

LEVEL = np.dtype(
    [
        ("grade", np.int64),  # in HEALTH
        ("power", np.float64),
        ("swing", np.float64),  # from its least sample to its greatest
        ("dropped", np.bool_),
        ("dropped_swing", np.float64),  # its swing when it was dropped
        ("doubt_s", np.float64),  # how long it has contradicted `dropped`
        ("clipped_s", np.float64),  # a clip is shown for long enough to reach a status
    ],
    align=True,
)


class LevelMonitor:
    """Grades each element at each update, and decides which to carry on without."""

    def __init__(self, elements: int) -> None:
        self.levels = np.zeros(elements, LEVEL)

    def inspect(self, samples: NDArray[Any], duration_s: float) -> tuple[int, bool]:
        """For (frames, M) samples: the worst grade of a kept element; whether any was dropped or
        restored."""
        return _inspect(samples.view(np.float32), self.levels, duration_s)

    @property
    def channels(self) -> list[Channel]:
        return [
            Channel(10 * math.log10(power) if 0 < power < MAX_POWER else None, HEALTH[grade])
            for power, grade in self.levels[["power", "grade"]].tolist()
        ]


@kernel
def _inspect(values: Reals, levels: np.ndarray, duration_s: float) -> tuple[int, bool]:
    _grade(values.reshape(-1), values.shape[1], levels)
    return _judge(levels, duration_s)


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
def _grade(values: Reals, columns: int, levels: np.ndarray) -> None:
    """Fill in each power, swing and grade. An IQ element has two columns, a microphone one."""
    least, most, energy = _scan(values, columns)
    width, peaks = columns // len(levels), np.zeros(len(levels))
    for m, level in enumerate(levels):
        level.power = level.swing = 0.0
        for i in range(m * width, (m + 1) * width):
            level.power += energy[i] * columns / len(values)
            level.swing = max(level.swing, most[i] - least[i])
            peaks[m] = max(peaks[m], most[i], -least[i])
        level.grade = OK if level.power < MAX_POWER else INVALID
    for m, level in enumerate(levels):
        if level.grade == INVALID:
            continue
        moving = far_louder = twins = on_rail = 0
        for other in levels:
            if other.grade != INVALID:
                moving += other.swing > 0
                far_louder += other.swing > max(level.swing / DEAD_BELOW, FAINTEST)
                twins += other.swing == level.swing and other.power == level.power
        for i in range(m * width, (m + 1) * width * (FULL_SCALE[0] <= peaks[m] <= FULL_SCALE[1])):
            for n in range(i, len(values), columns):
                on_rail += abs(values[n]) >= peaks[m] * (1 - 2**-14)
        if moving == 0:
            level.grade = SILENT
        elif 2 * far_louder >= moving:
            level.grade = DEAD
        elif on_rail > 2:  # normalising a recording puts only one sample there
            level.grade = CLIPPED
        elif twins > 1:
            level.grade = DUPLICATE


@kernel
def _judge(levels: np.ndarray, duration_s: float) -> tuple[int, bool]:
    """Drop elements that stay broken, and restore those that stay well.

    In a pause, a channel that only hisses is as loud as the rest. So a dropped one is well again
    only when it is louder than it was.
    """
    worst, changed = OK, False
    for level in levels:
        if level.dropped and level.grade < DEAD and level.swing <= 2 * level.dropped_swing:
            level.grade = DEAD
        elif level.grade != SILENT and (level.grade >= DEAD) != level.dropped:
            level.doubt_s += duration_s
        else:
            level.doubt_s = 0.0
        if level.doubt_s >= (RESTORE_AFTER_S if level.dropped else DROP_AFTER_S):
            level.dropped, level.doubt_s, changed = not level.dropped, 0.0, True
            level.dropped_swing = level.swing if level.grade == DEAD else -1.0
        level.clipped_s = (
            RESTORE_AFTER_S if level.grade == CLIPPED else level.clipped_s - duration_s
        )
        if level.grade == OK and level.clipped_s > 0:
            level.grade = CLIPPED
        if not level.dropped:
            worst = max(worst, level.grade)
    return worst, changed
