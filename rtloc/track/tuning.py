"""Every constant of tracking that is neither derived nor trained, each with its reason."""

# How people move.
SWITCHES_PER_S = 0.1  # how often one starts or stops
PACE = 0.5  # a typical rate of turn, in cosines a second (29°/s); it changes by as much in a second
SWAY = 0.006  # how much of that pace a still source drifts by
LEEWAY = 0.04  # how far a head may be from its track: in cosines (2.3°), and as a share of ρ
WIDEST_GATE = 0.08  # a deviation in cosines, or twice it if moving: half-way to a neighbour

# How they talk.
ACTIVE_S = 0.2  # a source whose fresh evidence is this late is in a pause
FRESH = 0.15  # of a peak's votes: after a pause, chance and the next talker give it less
MASKED_HOLDS = 8  # a talker's turn ends within this many holds, and shows if a fan is still there

SMEAR_DEG = 12.0  # a window that turns by more than a beam's half width splits a source in two
