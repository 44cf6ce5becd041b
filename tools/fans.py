"""Scenes of fans in rooms, which the scoreboard lacks, from its own parts. For tools.accuracy."""

import numpy as np

SECONDS, SETTLED_S = 10, 4.0
ROOMS = 8  # for each board
# dEchorate's responses that are not near endfire, and the pairs of them that share a line.
SINGLES = (0, 1, 3, 6, 7, 8, 11, 12, 13, 15, 17, 18, 19, 20, 21, 22, 23, 24, 25)
PAIRS = (3, 7), (6, 8), (13, 11), (18, 19), (20, 21), (22, 23), (24, 25)


def fan_scenes(field, rng):
    """Scenes that are named after their row of the table."""
    world = field.w
    for count, rt60s_s, name in (
        (1, (0.3, 0.6), "One, in a room"),
        (2, (0.3, 0.6), "Two"),
        (3, (0.3, 0.6), "Three"),
        (1, (1.0, 2.0), "One, among bare walls"),
    ):
        for positions_m in [world.SQUARE, world.PUCK, world.RING, world.BAR] * ROOMS:
            places_m = field.spots(rng, positions_m, count, 40)
            responses = world.room(rng, positions_m, places_m, rng.uniform(*rt60s_s))
            yield _scene(field, rng, name, positions_m, places_m, responses)
    for name, groups in (("One, measured", zip(SINGLES)), ("Two, measured", PAIRS)):
        for group in groups:
            takes = [world.dechorate()[k] for k in group]
            where = world.own_axes(takes[0].microphones_m, [take.source_m for take in takes])
            yield _scene(field, rng, name, *where, [take.response for take in takes], slack_deg=3)


def _scene(field, rng, name, positions_m, places_m, responses, slack_deg=0):
    """Fans within 6 dB of each other, over diffuse noise 20 dB down."""
    world = field.w
    samples = world.background(rng, positions_m, SECONDS, -20)
    for response in responses:
        world.add(samples, world.image(world.fan(rng, SECONDS), response, rng.uniform(-3, 3)))
    sources = [world.truth_of(positions_m, place_m, kind="steady") for place_m in places_m]
    scored = {"scored_s": (SETTLED_S, SECONDS - 0.1), "angle_slack_deg": slack_deg}
    return field.Scene(name, samples, np.round(positions_m, 4), sources, **scored)
