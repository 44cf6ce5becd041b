"""When each detector is worth running, since most updates hold nothing that the last did not."""

import math

from rtloc.fix import LIKELY, Fix
from rtloc.wideband.tuning import BLOCK_FRAMES, HISTORY_FRAMES

REVISIT = 6  # frames between looks at known sources
NOVEL = 1.5  # cells of votes for an unknown place, in one update: more than an echo usually gets
CHANGED = 2 * NOVEL  # so many are a source that has begun or set off, which old cells would hide
MOVING = 0.15  # cosines a second (9°/s): a faster source is smeared in a whole window
IDLE_LOOKS = 4  # after so many with no steady source, only one chance in so many is taken
RISEN = 1.4  # unless the background has grown by this, as when a source adds half as much again


class Pacing:
    """Onsets are looked at in every update until all that is likely is proven.

    Windows overlap, so then it is enough to look now and then, unless something is new.
    """

    def __init__(self) -> None:
        self._is_sure = False
        self._idle, self._floor = 0, 0.0
        self._hurried_until = self._frame = 0

    def window_frames(self, novelty: float) -> float:
        """The most that the window should hold. `novelty` is as in `Latest`."""
        is_hurried = self._frame < self._hurried_until or novelty > CHANGED
        return BLOCK_FRAMES if is_hurried else math.inf

    @property
    def revisit_frames(self) -> int:
        return REVISIT if self._frame < self._hurried_until else 2 * REVISIT

    def follow(self, frame: int, pace: float, has_steady: bool) -> None:
        """By `frame`, the fastest source moves at `pace`, and one may be steady."""
        self._frame, self._idle = frame, self._idle * (not has_steady)
        if pace > MOVING:  # a walker who turns round is still for a moment
            self._hurried_until = frame + HISTORY_FRAMES

    def wants_onsets(self, frames: int, novelty: float) -> bool:
        """So many `frames` after the last look."""
        return frames >= (self.revisit_frames if self._is_sure and novelty < NOVEL else 1)

    def saw_onsets(self, fixes: list[Fix]) -> None:
        self._is_sure = {fix.margin >= 0 for fix in fixes if fix.probability > LIKELY} == {True}

    def wants_steady(self, floor: float) -> bool:
        """For a new estimate of the background, whose level is `floor`."""
        self._idle = 1 if floor > RISEN * self._floor else self._idle + 1
        if is_wanted := self._idle <= IDLE_LOOKS or self._idle % IDLE_LOOKS == 0:
            self._floor = floor
        return is_wanted
