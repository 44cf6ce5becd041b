"""Harder rooms than the scoreboard's, on arrays that it does not have, by pyroomacoustics.

Arrays and talkers stand anywhere, close to walls too. Microphones are 0.5 mm out of place and up to
2 dB out of level, reverberation lasts 0.25 to 0.7 s, and diffuse noise is 12 to 30 dB down.
"""

import numpy as np
import pyroomacoustics as pra
from scipy.signal import lfilter

from tests.rooms import circle, diffuse, grid, line, point

CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
# Each array, the most talkers at once, how far they are to either side, and their elevations.
ARRAYS = {
    "2 at 12 cm": (line(2, 0.12), 1, 55, (0, 0)),
    "3 on an 8 cm circle": (circle(3, 0.04), 2, 160, (0, 30)),
    "4 on a 4 cm circle": (circle(4, 0.02), 2, 160, (0, 30)),
    "4 on a 6.4 cm circle": (circle(4, 0.032), 3, 160, (5, 45)),
    "4 on an uneven 23 cm line": (
        np.outer([0.113, -0.036, -0.076, -0.113], [1, 0, 0]),
        3,
        60,
        (0, 0),
    ),
    "4 on a 10 cm tetrahedron": (0.035 * CORNERS[[1, 2, 4, 7]], 2, 160, (-20, 30)),
    "6 on a 9 cm circle": (circle(6, 0.046), 3, 160, (0, 40)),
    "8 on a 20 cm circle": (circle(8, 0.1), 4, 160, (0, 30)),
    "8 on a 28 cm line": (line(8, 0.04), 4, 60, (0, 0)),
    "8 on a 24 cm cube": (0.12 * CORNERS, 3, 160, (-20, 30)),
    "9 on an upright 20 cm grid": (grid(3, 0.1)[:, [0, 2, 1]], 3, 55, (-20, 25)),
    "16 on a 13 cm grid": (grid(4, 0.042), 3, 160, (10, 50)),
    "12 on a 2 m line": (line(12, 2 / 11), 3, 50, (0, 0)),
}


def other_arrays(scenes, rng):
    """Four scenes for each array, from one talker up. `scenes` is the scoreboard's module."""
    for name, (positions_m, most, span_deg, elevations_deg) in ARRAYS.items():
        nearest_m = max(0.6, 0.8 * np.ptp(positions_m[:, 0]))
        background = lfilter([1], [1, -0.82], diffuse(positions_m, scenes.SECONDS), axis=0)
        for count in np.linspace(1, most, 4).round().astype(int):
            truths = scenes.scatter(rng, count, span_deg, span_deg / 3.2 + 8, (nearest_m, 2.2))
            responses = _responses(positions_m, truths, elevations_deg, rng)
            samples = scenes.mix(rng, responses, scenes.talkers(rng, count), 35)
            samples += background / background.std() * 10 ** (-rng.uniform(12, 30) / 20)
            samples *= 10 ** (rng.uniform(-2, 2, len(positions_m)) / 20)
            yield scenes.Scene(name, samples, positions_m, truths)


def _responses(positions_m, truths, elevations_deg, rng):
    while True:
        size_m = rng.uniform([5.2, 5.2, 2.6], [8, 7, 3.3])
        centre_m = rng.uniform([1.2, 1.2, 0.75], [size_m[0] - 1.2, size_m[1] - 1.2, 1.4])
        talkers_m = centre_m + [
            point(truth.theta_deg, truth.range_m, rng.uniform(*elevations_deg)) for truth in truths
        ]
        if np.all((talkers_m > 0.3) & (talkers_m < size_m - 0.3)):
            break
    absorption, order = pra.inverse_sabine(rng.uniform(0.25, 0.7), size_m)
    room = pra.ShoeBox(size_m, 16_000, materials=pra.Material(absorption), max_order=min(order, 22))
    room.add_microphone_array((centre_m + rng.normal(positions_m, 0.0005)).T)
    for talker_m in talkers_m:
        room.add_source(talker_m)
    room.compute_rir()
    taps = min(len(response) for responses in room.rir for response in responses)
    return [np.stack([row[k][:taps] for row in room.rir], axis=1) for k in range(len(truths))]
