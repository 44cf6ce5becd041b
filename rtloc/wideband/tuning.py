"""Every constant of this chain that is neither derived nor trained, each with its reason.

The classifier is trained on what these produce, so it is trained again when one changes.
"""

import numpy as np

# What is listened for.
BAND_HZ = (300.0, 7000.0)  # of speech, above a room's modes
NEAREST_APERTURES = 0.2  # a talker may lean over a long array,
NEAREST_WAVELENGTHS = 3.0  # but at the band's top this is 15 cm, which is nearer than a mouth
NEAR_M = 1.0  # a source whose range is unknown may well be this near
HOLD_S = 1.1  # a talker's pauses within a turn are shorter

# Time. A frame resolves a voice's harmonics, and the rest is counted in frames, which overlap by
# half. A glance holds a syllable and a window a phrase, which the background's memory outlasts.
FRAME_S = 0.032
GLANCE_FRAMES, WINDOW_FRAMES = 24, 96
BLOCK_FRAMES, BACKGROUND_BLOCKS = 16, 12
MEMORY_FRAMES = BLOCK_FRAMES * BACKGROUND_BLOCKS
MEMORY_S = MEMORY_FRAMES * FRAME_S / 2
SHORT = 4  # a transient's frames are this many times shorter, and so end before most echoes

# Background.
SMOOTHING = 0.3  # the power that ranks frames by quietness is smoothed over about three of them
SAME_POWER = 1.2  # a block's power scatters by about this factor, in steady noise

# Onsets. A cell is appraised if, whitened, it is so many times its bin's recent peak, which decays
# as an ordinary room does, and so many times the background. The appraiser has no use for others.
RISE, DECAY, GATE = np.float32(1.4), np.float32(0.4), np.float32(2)
LEAST_WEIGHT, MOST_WEIGHT = np.float32(0.12), np.float32(4)  # of a usual cell; less moves nothing
MOST_FLOOR = np.float32(0.97)  # which leaves room to vote
PURE = np.float32(0.003)  # no real array's channels agree better than this, −25 dB
IN_PHASE = float(np.cos(3 * PURE**0.5))  # so within three deviations they may share a wire's hum

# Transients: so many bins jump so far at once. Steady noise never does, and syllables seldom. A
# window that is so far above the background is plainly heard.
JUMPING_BINS, JUMP = 10, np.float32(8.0)

# Votes. What interferes with a loud cell, beside the background: its own reverberation, and the
# errors of a real array. Both are shares of the background's power.
DIFFUSE, LOADING = 0.5, 0.1
# A cell that is not appraised has this floor over √M, which leaves noise a vote for few places.
FLOOR = 1.15
# Its weight grows with its frequency to this power. Precision would ask for 2, but most sounds have
# most of their cells low down.
RESOLUTION_POWER = 0.5
MISS_RAD = 0.55  # the most RMS phase between a source and the grid: a match of 0.74
COARSEST = 0.1  # likewise in cosines, since small arrays resolve by their SNR

# Peaks.
PLAUSIBLE = 0.25  # a known source is likely to be heard again, so this much keeps it alive
PLAIN = 1.5  # cells of votes: chance seldom gives one place so many in a pause
LEVELS = (0.85, 0.5)  # of a peak's height: its tip, and its flanks, which an echo makes lopsided

# Places. What the array cannot tell is held at ρ = 0, as if by a path error of 1 mm for 3 / m.
RHO_RIDGE_M4 = 1e-7
MOST_COSINE = 1.15  # noise, or a wrong speed of sound, puts a source at the rim a little beyond it
# What no simulation shows: a real talker's size and a real housing may bend a wave by this
# delay at each element, unless it fits too well for that, and by this share of its curvature.
RANGE_ERROR_S, RANGE_SCALE_ERROR = 11e-6, 0.04
PURITY = 0.03  # the most that anything else may add to the noise, beside coherent tones' power

# Responses. A talker fills tiles of about half a syllable by one formant, and one that is shared
# counts by this power of a source's share, since another's cells would pass for its direct wave.
TILE_FRAMES, TILE_BINS, OWNING = 3, 24, 5
# In periods of the bandwidth, so 0.7 to 7 ms. A beam would predict itself from any sooner, and
# later echoes ripple so finely that they average away.
FIRST_LAG, LAGS = 5, 40

# When to look.
LEAST_ONSET = 0.75  # in cells: chance often gives one update a lighter peak
LASTING_FRAMES = 6  # a talker's onsets are spread over more, and those of a clap or two over fewer
FAMILIAR = 0.25  # a jump is a known place's if that lacks under this share of its votes
MOVING = 0.15  # cosines a second (9°/s): a faster source is smeared in a whole window
LONGEST_HURRY = 1200  # frames, in which a walker crosses a room and comes back
IDLE_LOOKS = 4  # after so many with no steady source, only one chance in so many is taken

# Limits on cost.
BINS = (16, 512)  # in the band
MOST_VOTERS = 16  # more elements sharpen a place, but hardly help to find it
MOST_WAVES = 24_000  # places × voters. A wide array gives up its highest frequencies instead
MOST_PEAKS = 8  # more talkers than this leave too few cells each
STEADY_PEAKS = 5  # a room's echoes always give more, and each costs a round of votes
POWER_ITERATIONS = 3  # for a bin's principal eigenvector, from a start that is already near
SWEEPS = 4  # of the linear prediction: twice as many gain a twentieth
STALE = 0.25  # of a response's weight: less that is new hardly moves its direct wave
