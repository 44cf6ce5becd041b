"""When each detector is worth running, since most updates hold nothing that the last did not."""

from rtloc.wideband.tuning import (
    GLANCE_FRAMES,
    IDLE_LOOKS,
    LEAST_ONSET,
    LONGEST_HURRY,
    MEMORY_FRAMES,
    MOVING,
    SAME_POWER,
)

REVISIT = GLANCE_FRAMES // 2  # between looks at the whole window, while any peak is in doubt
UPDATE = 3  # frames in a usual update


class Pacing:
    """The whole window is looked at now and then, since it changes slowly.

    A glance at its newest frames finds a source that has just begun, and follows one that moves.
    """

    def __init__(self) -> None:
        self._is_clear = False  # whether the whole window has been looked at since the last doubt
        self._idle, self._floor = 0, 0.0
        self._hurried_until = self._frame = self._looked = 0

    @property
    def revisit_frames(self) -> int:
        if self._frame < self._hurried_until:
            return REVISIT // 2
        return 2 * REVISIT if self._is_clear else REVISIT

    def follow(self, frame: int, pace: float, has_steady: bool) -> None:
        """By `frame`, the fastest source moves at `pace`, and one may be steady."""
        self._frame, self._idle = frame, self._idle * (not has_steady)
        if pace > MOVING:
            # A walker who turns round, or comes straight on, seems still for a while. The longer
            # they have walked, the likelier they are to go on.
            ahead = max(self._hurried_until - frame + GLANCE_FRAMES, MEMORY_FRAMES)
            self._hurried_until = frame + min(ahead, LONGEST_HURRY)

    def looked(self, is_glance: bool, is_clear: bool) -> None:
        """A look `is_clear` if it left no peak in doubt."""
        self._is_clear = is_clear and (self._is_clear or not is_glance)

    def wants_glance(self, frame: int, novelty: float, usual: float) -> bool:
        """`novelty` is as in `Latest`. It must beat the `usual` votes of a known talker too."""
        is_due = frame < self._hurried_until and self._is_due(frame)
        return is_due or novelty > max(LEAST_ONSET, UPDATE * usual)

    def wants_window(self, frame: int, can_wait: bool) -> bool:
        """One that `can_wait` for the end of this update does, unless updates are far apart."""
        return frame >= self._hurried_until and self._is_due(frame, can_wait * REVISIT // 2)

    def wants_steady(self, floor: float) -> bool:
        """For a new estimate of the background, at the level `floor`."""
        has_risen, self._idle = floor > SAME_POWER**2 * self._floor, self._idle + 1
        if is_wanted := has_risen or self._idle <= IDLE_LOOKS or self._idle % IDLE_LOOKS == 0:
            self._floor = floor
        return is_wanted

    def _is_due(self, frame: int, grace: int = 0) -> bool:
        if is_due := frame >= self._looked + self.revisit_frames + grace:
            self._looked = frame
        return is_due
