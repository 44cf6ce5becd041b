"""When each detector is worth running, since most updates hold nothing that the last did not."""

import math

from rtloc.wideband.tuning import GLANCE_FRAMES, HISTORY_FRAMES

REVISIT = 12  # frames between looks at the whole window
SETTLED = 2  # after so many that leave no doubt, they come half as often
UPDATE = 3  # frames in a usual update
NOVEL = 0.5  # cells of votes for an unknown place, in one update: more than chance usually gives
MOVING = 0.15  # cosines a second (9°/s): a faster source is smeared in a whole window
LONGEST_HURRY = 8 * HISTORY_FRAMES  # in which a walker crosses a room and comes back
IDLE_LOOKS = 4  # after so many with no steady source, only one chance in so many is taken
RISEN = 1.4  # unless the background has grown by this, as when a source adds half as much again


class Pacing:
    """The whole window is looked at now and then, since it changes slowly.

    A glance at its newest frames finds a source that has just begun, and follows one that moves.
    """

    def __init__(self) -> None:
        self._clear_looks = 0  # of the whole window, since the last doubt
        self._idle, self._floor = 0, 0.0
        self._hurried_until = self._frame = self._looked = 0

    @property
    def revisit_frames(self) -> int:
        if self._frame < self._hurried_until:
            return REVISIT // 2
        return 2 * REVISIT if self._clear_looks >= SETTLED else REVISIT

    def follow(self, frame: int, pace: float, has_steady: bool) -> None:
        """By `frame`, the fastest source moves at `pace`, and one may be steady."""
        self._frame, self._idle = frame, self._idle * (not has_steady)
        if pace > MOVING:
            # A walker who turns round, or comes straight on, seems still for a while. The longer
            # they have walked, the likelier they are to go on.
            ahead = max(self._hurried_until - frame + GLANCE_FRAMES, HISTORY_FRAMES)
            self._hurried_until = frame + min(ahead, LONGEST_HURRY)

    def looked(self, is_glance: bool, is_clear: bool) -> None:
        """A look `is_clear` if it left no peak in doubt."""
        self._clear_looks = (self._clear_looks + (not is_glance)) * is_clear

    def wants_glance(self, frame: int, novelty: float, usual: float) -> bool:
        """`novelty` is as in `Latest`. It must beat the `usual` votes of a known talker too."""
        is_due = frame < self._hurried_until and self._is_due(frame)
        return is_due or novelty > max(NOVEL, UPDATE * usual)

    def wants_window(self, frame: int, can_wait: bool) -> bool:
        """One that `can_wait` for the end of this update does, unless updates are far apart."""
        return frame >= self._hurried_until and self._is_due(frame, can_wait * REVISIT // 2)

    def caution(self, is_glance: bool, usual: float) -> float:
        """What a look's proof needs besides, in log odds.

        Beside a known talker most glances are at echoes, which so get a chance in every update.
        """
        is_spare = is_glance and self._frame >= self._hurried_until and UPDATE * usual > NOVEL
        return math.log(REVISIT / UPDATE) * is_spare

    def wants_steady(self, floor: float) -> bool:
        """For a new estimate of the background, whose level is `floor`."""
        self._idle = 1 if floor > RISEN * self._floor else self._idle + 1
        if is_wanted := self._idle <= IDLE_LOOKS or self._idle % IDLE_LOOKS == 0:
            self._floor = floor
        return is_wanted

    def _is_due(self, frame: int, grace: int = 0) -> bool:
        if is_due := frame >= self._looked + self.revisit_frames + grace:
            self._looked = frame
        return is_due
