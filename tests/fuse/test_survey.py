"""Correcting a site from a walk."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rtloc.errors import InputError
from rtloc.fuse.survey import check_site, instants, survey
from tests.fuse.sites import BOARD, CORNERS_M, LINE, heard, site_of, timeline

HEADINGS_DEG = [30, -60, 170, 95]


def wander_m(time_s):
    return (3 + 2 * math.sin(time_s * 0.65), 2.5 + 1.6 * math.sin(time_s * 0.4 + 1), 1.6)


def surveyed(true, walk, out_deg=20, seed=0, mirrored=None):
    """From places 30 cm out, with 1° of noise, and an echo for one bearing in twenty."""
    rng = np.random.default_rng(seed)
    stations = [
        replace(
            station,
            position_m=station.position_m + (n >= 2) * 0.3 * np.array([0.6, -0.8, 0]),
            heading_deg=station.heading_deg + out_deg * (-1) ** n,
        )
        for n, station in enumerate(true.stations)
    ]

    def say(station, time_s):
        source = heard(station, walk(time_s), 1, rng.normal(0, 1 if rng.random() < 0.95 else 60))
        return [
            replace(source, theta_deg=-source.theta_deg) if station.name == mirrored else source
        ]

    rough = replace(true, stations=tuple(stations))
    return survey(rough, instants(rough, timeline(true, 24, say))).stations


@pytest.mark.parametrize(
    ("count", "array", "out_deg"), [(3, BOARD, 20), (4, BOARD, 150), (4, LINE, 5)]
)
def test_a_walk_corrects_the_site_to_within_the_stated_errors(count, array, out_deg):
    headings_deg = [0, 0, 180, 180] if array is LINE else HEADINGS_DEG
    true = site_of(CORNERS_M[:count], array, headings_deg, height_m=(1.5, 1.7))
    for n, found in enumerate(surveyed(true, wander_m, out_deg)):
        station = true.stations[n]
        off_deg = abs((found.heading_deg - station.heading_deg + 180) % 360 - 180)
        assert off_deg < min(3 * found.heading_std_deg, 2)
        off_m = math.dist(found.position_m, station.position_m)
        assert off_m < min(3 * found.position_std_m, 0.1) if n >= 2 else off_m == 0


@pytest.mark.parametrize(
    "walk",
    [lambda _: (3, 2, 1.6), lambda time_s: (2.5 + time_s / 24, 2, 1.6)],
    ids=["still", "a few steps"],
)
def test_a_walk_that_cannot_tell_is_refused(walk):
    with pytest.raises(InputError, match="cannot tell"):
        surveyed(site_of(CORNERS_M[:3], BOARD, HEADINGS_DEG), walk)


def test_an_array_that_is_wired_the_wrong_way_round_is_refused():
    with pytest.raises(InputError, match="do not agree"):
        surveyed(site_of(CORNERS_M, BOARD, HEADINGS_DEG), wander_m, mirrored="s2")


def test_two_arrays_and_silence_are_refused():
    with pytest.raises(InputError, match="three arrays or more"):
        check_site(site_of(CORNERS_M[:2]))
    with pytest.raises(InputError, match="only 0 instants"):
        survey(site_of(CORNERS_M), [])
