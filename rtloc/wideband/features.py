"""What the classifier is told about a candidate. Nothing here has a unit or depends on level."""

import numpy as np

DETECTORS = ("onset", "transient", "steady")
ONSET, TRANSIENT, STEADY = range(len(DETECTORS))
HIDDEN = len(DETECTORS)  # the steady one again, on what its sources leave. It is trained after them

_NAMES = (
    # The array.
    "log_voters",
    "line",
    "solid",
    # The peak.
    "log_z",
    "log_strength",
    "log_share",  # of the strongest's strength
    "log_rank",
    "unshared",
    "ambiguity",
    "log_gap",  # its strength over the next peak's
    "above_gap",  # whether AREG counts it
    # Its cells.
    "purity",  # their mean vote
    "log_impurity",  # what that lacks of 1
    "log_depth",  # their power over the background's, in their bins
    "log_loudness",  # their share of all the cells' power
    "log_ownership",  # their share of all the cells' weight
    "log_frames",  # over how many frames they are spread,
    "log_bins",  # over how many bins,
    "log_cells",  # and over how many cells
    "log_octaves",  # the spread of their log frequencies
    "weight",  # their mean, which says how sharply they rose
    "snr",
    "breadth",  # how much of the grid each votes for
    "tonality",  # of the background in their bins
    "log_variability",  # likewise
    # An echo's cells lie among and after its source's. Another talker's form their own patches.
    "clustered",
    "beside",
    "after",
    "correlation",  # of its timeline with a stronger peak's
    "leadership",  # its share of all the votes at its own moments: a talker has some alone
    # The fit.
    "log_bandwidth",  # over its centre frequency
    "log_resolution",  # the array's radius in radians of phase
    "log_misfit",
    "log_scatter",
    "log_delay",  # the RMS phase between channels, which electrical hum lacks
    "log_dissent",  # how far the top of its votes is from it, in cosines,
    "log_aside",  # and across its direction alone
    "length",  # of its cosines
    "steepness",
    "nearness",
    # Its response.
    "log_learnt",
    "log_drift",
    "coverage",
    "directness",
    "log_direct",  # the length of the step to its direct wave,
    "direct_outwards",  # and how much of that is along its direction
    # The stronger candidate that is nearest in bearing. Echoes keep it, and are steeper or farther.
    "log_apart",
    "log_turn",
    "steeper",
    "farther",
    "log_weaker",
    "log_off_image",  # for a line: how far it is from where that one's image in a floor could be
    # The last few seconds at its place.
    "log_onsets",
    "log_onset_share",  # of the greatest at any place
    "onsets_beside",
    "onsets_led",  # the share of them that came while it was the strongest, as an echo's seldom do
    "log_transients",
    "log_persistence",  # its own detector's history there, over its strength
    "log_steady",
    "log_from_greatest",  # how far it is from that place
    "age",  # of its evidence, in windows
    "fresh",
    "log_window",  # in frames
    "maturity",  # of the background
)
SPANS = 5
# For a steady peak, in each span of lags: the echoes that it hears of others, and they of it.
_ECHOES = ("log_heard", "log_echoed")
FEATURES = np.dtype(
    [(name, np.float32) for name in _NAMES] + [(name, np.float32, SPANS) for name in _ECHOES]
)
