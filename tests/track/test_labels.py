from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array
from rtloc.angles import wrap_deg
from rtloc.array.zones import Zone
from rtloc.messages import Source
from rtloc.track.labels import MOST_PLACES, Labeller

RING = Array.load("circle:6x0.05")


def at(id, theta_deg, **more):
    source = Source(id, True, wrap_deg(theta_deg), 1.0, 15.0, None, 0.3, None, -30.0, "varying")
    return replace(source, **more)


class Room:
    def __init__(self, array=RING, **options):
        self.labeller, self.time_s = Labeller(array, **options), 0.0

    def hear(self, seconds, sources):
        """Each update's labels. `sources` is a list, or a function of the time that gives one."""
        labels = []
        for step in range(round(20 * seconds)):
            now = sources(step / 20) if callable(sources) else [replace(s) for s in sources]
            self.time_s += 0.05
            self.labeller.name(now, self.time_s)
            labels.append([source.label for source in now])
        return labels


@pytest.mark.parametrize("seed", range(3))
def test_seats_keep_their_names_through_any_pause(seed):
    rng, room, names = np.random.default_rng(seed), Room(), {}
    seats_deg = [167, 192, 300, 60]  # two are 25° apart, across ±180°
    for id in range(2, 40):
        seat = int(rng.integers(4))
        lean_deg = seats_deg[seat] + rng.uniform(-3, 3)
        turn = room.hear(3, lambda _: [at(1, 100), at(id, rng.normal(lean_deg, 0.7))])  # noqa: B023
        heard = turn if seat in names else turn[-20:]  # a known seat is named at once
        assert {label for _, label in heard} == {names.setdefault(seat, turn[-1][1])}
        room.time_s += rng.choice([0, 3600])
    assert len({*names.values(), turn[-1][0]} - {None}) == 5


@pytest.mark.parametrize("speed_deg_s", [3, 10, 40])
def test_a_walker_founds_at_most_one_place_until_they_stop(speed_deg_s):
    room = Room()
    walk = room.hear(720 / speed_deg_s, lambda time_s: [at(1, speed_deg_s * time_s)])
    assert {label for (label,) in walk} <= {None, "place-1"}
    assert np.mean([label is None for (label,) in walk]) > 0.8
    assert room.hear(4, [at(1, 90)])[-1][0] in ("place-1", "place-2")


def test_a_walker_does_not_take_the_name_of_a_seat_that_they_pass():
    room = Room()
    room.hear(5, [at(1, 60)])
    assert {label for (label,) in room.hear(6, lambda time_s: [at(2, 20 * time_s)])} == {None}


def test_impulses_and_strays_neither_take_a_name_nor_move_it():
    room = Room()
    room.hear(5, [at(1, 60)])
    assert room.hear(1.5, [at(2, 60, kind="impulse"), at(3, 0, kind="impulse")])[-1] == [None] * 2
    assert room.hear(0.5, [at(4, 67), at(5, 61)]) == [[None, "place-1"]] * 10
    assert room.hear(1, [at(6, 73)])[-1] == ["place-2"]
    assert room.hear(1, [at(7, 66)]) == [["place-1"]] * 20


def test_a_label_does_not_flicker_between_two_places():
    room = Room()
    room.hear(60, [at(1, 60), at(2, 74)])
    between = room.hear(1, lambda time_s: [at(3, 67 + 0.4 * np.cos(20 * np.pi * time_s))])
    assert between == [["place-2"]] * 20


def test_sources_on_one_bearing_differ_by_range_height_or_frequency():
    near, far = ({"range_m": m, "range_low_m": m - 0.1, "range_high_m": m + 0.1} for m in (1, 3))
    low, high = ({"centre_hz": hz, "bandwidth_hz": 12e3} for hz in (433.1e6, 433.2e6))
    for first, second in [(near, far), ({}, {"elevation_deg": 60.0}), (low, high)]:
        room = Room(by_frequency=True)
        turns = [room.hear(2, [at(id, 0, **more)]) for id, more in enumerate([first, second] * 2)]
        assert [turn[-1] for turn in turns] == [["place-1"], ["place-2"]] * 2


def test_a_zone_names_whatever_it_holds_and_no_place_gets_its_name():
    room = Room(replace(RING, zones=(Zone("place-1", theta_deg=(170, -170)),)))
    labels = room.hear(1, [at(1, 180, kind="impulse"), at(2, 0), at(3, 175, active=False)])
    assert labels[0] == ["place-1", None, "place-1"]
    assert labels[-1] == ["place-1", "place-2", "place-1"]


def test_memory_is_bounded_and_the_most_heard_place_stays():
    room = Room(by_frequency=True)
    room.hear(3, [at(0, 0, centre_hz=1e8)])
    for id in range(1, MOST_PLACES + 5):
        room.hear(0.9, [at(id, 0, centre_hz=1e8 + 1e4 * id)])
    assert len(room.labeller._places) == MOST_PLACES
    assert room.hear(0.05, [at(999, 0, centre_hz=1e8)]) == [["place-1"]]


def test_zones_turn_with_the_array_and_places_do_not():
    room, sources = Room(replace(RING, zones=(Zone("ahead", theta_deg=(-5, 5)),))), [at(2, 90)]
    room.hear(1, [at(1, 90)])
    for heading_deg, label in [(90, "ahead"), (45, "place-1")]:
        room.labeller.name(sources, 1.05, heading_deg)
        assert sources[0].label == label
