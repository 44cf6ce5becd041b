"""The constants of the detectors that are neither derived nor trained, each with its reason.

The classifier is trained on what these produce, so it is trained again when one changes.
"""

import numpy as np

# Time. A frame resolves a voice's harmonics, and the rest is counted in frames, which overlap by
# half. A glance holds a syllable and a window a phrase, which the background outlasts.
FRAME_S = 0.032
GLANCE_FRAMES, WINDOW_FRAMES = 24, 96
BLOCK_FRAMES, BACKGROUND_BLOCKS = 16, 12
HISTORY_FRAMES = 150

# Onsets. A cell is appraised if it is so many times its bin's recent peak, which decays as an
# ordinary room does, and so many times the background. The appraiser has no use for any other.
RISE, DECAY, GATE = np.float32(1.4), np.float32(0.4), np.float32(2)
LEAST_WEIGHT = np.float32(0.12)  # lighter cells cost time and move nothing
# A cell's weight grows with the aperture in wavelengths to this power, until talkers are resolved.
# Precision would ask for 2, but speech has most of its cells low down.
RESOLUTION_POWER, FINEST_WAVELENGTHS = 0.5, 2.5

# Transients: so many bins jump so far at once. Steady noise never does, and syllables seldom.
JUMPING_BINS, JUMP = 10, np.float32(8.0)

# Background. The power that ranks frames by quietness is smoothed over about three of them.
SMOOTHING = 0.3
# What interferes with a loud cell, beside the background: its own reverberation, and the errors of
# a real array. Both are shares of the background's power.
DIFFUSE, LOADING = 0.5, 0.1

# Votes. The floor is this over √M, which leaves noise a vote for few places on any array.
FLOOR = 1.15
MISS_RAD = 0.55  # the most RMS phase between a source and the grid: a match of 0.74
COARSEST = 0.1  # likewise in cosines, since small arrays resolve by their SNR
LEAST_Z = 1.7  # a peak any less significant is not worth locating,
LEAST_SHARE = 0.02  # nor is one with less of the strongest's votes
