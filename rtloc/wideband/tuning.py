"""Every constant of this chain that is neither derived nor trained, each with its reason.

The classifier is trained on what these produce, so it is trained again when one changes.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Time. A frame resolves a voice's harmonics, and the rest is counted in frames, which overlap
    # by half. A window holds two syllables, and the background outlasts a phrase.
    frame_s: float = 0.032
    window_frames: int = 32
    block_frames: int = 16
    background_blocks: int = 12

    # Onsets. A cell is direct sound if it exceeds both its bin's recent peak, which decays as an
    # ordinary room does, and the background, which noise alone then seldom does.
    rise: float = 1.4
    decay: float = 0.5
    gate: float = 4.0  # after whitening,
    plain_gate: float = 1.8  # and before it, which spares most cells that work
    least_weight: float = 0.12  # lighter cells cost time and move nothing
    # A cell's weight grows with the aperture in wavelengths to this power, until talkers are
    # resolved. Precision would ask for 2, but speech has most of its cells low down.
    resolution_power: float = 0.75
    finest_wavelengths: float = 2.5

    # Transients: so many bins jump so far at once. Steady noise never does, and syllables seldom.
    jump: float = 8.0
    jumping_bins: int = 10

    # Background. The power that ranks frames by quietness is smoothed over about three of them.
    smoothing: float = 0.3
    # What interferes with a loud cell, beside the background: its own reverberation, and the
    # errors of a real array. Both are shares of the background's power.
    diffuse: float = 0.25
    loading: float = 0.1

    # Votes. The floor is this over √M, which leaves noise a vote for few places on any array.
    floor: float = 1.05
    miss_rad: float = 0.55  # the most RMS phase between a source and the grid: a match of 0.74
    coarsest: float = 0.1  # likewise in cosines, since small arrays resolve by their SNR
    spreading: float = 0.75  # of a sphere's fall with distance: evening out gains hides the rest
    least_z: float = 2.5  # a peak any less significant is not worth locating,
    least_share: float = 0.02  # nor is one with less of the strongest's votes
    refit_floor: float = 0.8  # a share of the floor: a trial place is still a grid step off
    history_frames: float = 150.0  # a talker pauses for less than this
