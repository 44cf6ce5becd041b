"""Onsets that several arrays hear at the same moment, and the points that they agree on.

A small board seldom reports a far talker while a near one speaks. But syllables begin at different
moments, and each estimate gives the bearing of whatever has just begun. So each slot of time is
taken to belong to one source, and the odds that this is the one at x are

    odds(x) = SHARE × Π_arrays (1 − q + q f(onset | x) / g(onset))

where f and q are as in `onset_model`, and g is the density of that array's onsets at any time.
Dividing by g leaves mostly what coincides: two arrays that each often hear a different talker say
little for their crossing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtloc.fuse.bearings import BEARING, Bearings
from rtloc.fuse.onset_model import HALF_WEIGHT, ONSET, compare, measure_onsets, shared_variance, way
from rtloc.fuse.sightings import Report
from rtloc.fuse.site import Site
from rtloc.jit import Integers, Reals, kernel

SLOT_S, SLOTS = 0.05, 120  # an array's usual updates, for about as long as a talker's turn

# These were fitted to small boards in simulated rooms.
SHARE = 0.05  # the prior odds that a slot is a faint talker's: one syllable a second
KNOWN_ODDS = 0.25  # at which a slot is as likely as not to be that of a source known to be there
OWN_ODDS = 0.35  # beyond its rivals', at which it shows that such a source still sounds
USUAL = 0.35  # the share of g that is the array's own onsets; the rest is uniform
WORTH = 1.1  # what a slot's log odds count for, beside those of reported bearings

QUIET_S = 2.0  # a faint talker wins a slot more often than this
LEAST_CAUGHT = 1.5  # of a source's onsets, for an array to hear it: more than a chance one
STEP_S = 0.15  # in which a walker goes as far as an onset can tell: 10 to 20 cm


class Syllables(NamedTuple):
    """What the onsets say of N points, from A arrays."""

    odds: Reals  # (N, SLOTS)
    gains: Reals  # (N, SLOTS)
    quiet_s: Reals  # (N,) since the latest slot that is its own
    counts: Reals  # (N, A) how many of its onsets each array has,
    means: Bearings  # (N, A) and their mean bearing

    @property
    def caught(self) -> NDArray[np.bool_]:
        """Shape (N, A): whether an array hears a point now."""
        return (self.counts > LEAST_CAUGHT) & (self.quiet_s < QUIET_S)[:, None]


class Onsets:
    """The last `SLOTS` slots of the site's arrays. Slot n is in column n % `SLOTS`."""

    def __init__(self, site: Site) -> None:
        self.stations = [each for each in site.stations if not each.moving]
        self._rows = {station.name: row for row, station in enumerate(self.stations)}
        self._onsets = np.zeros((len(self.stations), SLOTS), ONSET)
        self._bearings = np.zeros(self._onsets.shape, BEARING)
        self._mounts = np.zeros(len(self.stations), BEARING)  # each array's latest
        self._slots = np.full(SLOTS, -(2**62))
        self._kept = np.ones(SLOTS)  # 0 once its source has walked away
        self._shared_variance = np.array([*map(shared_variance, self.stations)])

    def update(self, time_s: float, reports: Sequence[Report]) -> NDArray[np.bool_]:
        """Take the fresh onsets. Returns which columns now hold a newer slot."""
        newest = round(time_s / SLOT_S)
        slots = newest - (newest - np.arange(SLOTS)) % SLOTS
        renewed, self._slots = slots != self._slots, slots
        self._onsets["weight"][:, renewed], self._kept[renewed] = 0, 1
        fresh = [
            (report.station, slot % SLOTS, onset)
            for report in reports
            if not report.station.moving
            for estimate in report.fresh
            for slot in [min(round((estimate.time_s + report.offset_s) / SLOT_S), newest)]
            for onset in estimate.onsets[:1]
            if onset.weight > 0 and slot > newest - SLOTS
        ]
        if fresh:
            stations, columns, onsets = zip(*fresh, strict=True)
            rows = np.array([self._rows[station.name] for station in stations])
            new, bearings = measure_onsets(stations, onsets)
            _enter(self._onsets, self._bearings, rows, np.array(columns), new, bearings)
            self._mounts[rows] = bearings
        return renewed

    def odds(self, points_m: Reals) -> Reals:
        """Shape (N, SLOTS): that each slot belongs to a source at each of `points_m` (N, 3)."""
        odds = np.full((len(points_m), SLOTS), SHARE)
        _multiply(self._onsets, self._mounts, np.ascontiguousarray(points_m), odds)
        return odds

    def gains(self, odds: Reals) -> Reals:
        """The log likelihood ratio of each slot, beyond that of one in which nothing began."""
        return WORTH * self._kept * np.log((1 + odds) / (1 + SHARE)).clip(0)

    def syllables(self, points_m: Reals, rivals: Reals) -> Syllables:
        """One step of EM for each point, whose rivals have the odds `rivals` (N, SLOTS)."""
        odds, ages_s = self.odds(points_m), (self._slots.max() - self._slots) * SLOT_S
        quiet_s = np.where(odds * self._kept > OWN_ODDS + rivals, ages_s, np.inf).min(axis=1)
        owned = self._kept * ownership(odds, rivals)
        sums = np.zeros((len(points_m), len(self.stations), 4))
        _average(self._onsets, self._mounts, np.ascontiguousarray(points_m), owned, sums)
        sines, precisions, counts, columns = np.moveaxis(sums, 2, 0)
        means = self._bearings[np.arange(len(self.stations)), columns.astype(int)]
        sines = sines.clip(-0.99, 0.99)  # a line's cone has an infinite error at its ends
        means["measured"][..., 0] = np.arcsin(sines)
        means["variance"][..., 0] = 1 / (precisions + 1e-9) / (1 - sines**2) + self._shared_variance
        return Syllables(odds, self.gains(odds), quiet_s, counts, means)

    def leave(self, owned: Reals, step_s: float) -> None:
        """Fade the slots of a source that walks, which say where it was and not where it is."""
        self._kept *= np.exp(-step_s / STEP_S * owned)

    def untried(self, taken: Reals) -> np.void | None:
        """The bearing of the heaviest onset that the odds `taken` leave, if it is any good.

        Each is given only once.
        """
        weights = self._onsets["weight"]
        free = self._kept / (1 + taken) * (np.count_nonzero(weights, axis=0) > 1)
        worth = weights * ~self._onsets["tried"] * free
        if worth.max(initial=0) < HALF_WEIGHT:
            return None
        row, column = divmod(int(worth.argmax()), SLOTS)
        self._onsets["tried"][row, column] = True
        return self._bearings[row, column]


def ownership(odds: Reals, rivals: Reals) -> Reals:
    """The chance that a slot is that of a source which is known to be there."""
    return odds / (KNOWN_ODDS + odds + rivals)


def warm_up() -> None:
    """Compile now, so that the first onset does not stall the stream."""
    onsets, bearings = np.zeros((1, 1), ONSET), np.zeros((1, 1), BEARING)
    _enter(onsets, bearings, np.zeros(1, int), np.zeros(1, int), onsets[0], bearings[0])
    _multiply(onsets, bearings[0], np.zeros((1, 3)), np.zeros((1, 1)))
    _average(onsets, bearings[0], np.zeros((1, 3)), np.zeros((1, 1)), np.zeros((1, 1, 4)))


@kernel
def _enter(
    onsets: np.ndarray,
    bearings: Bearings,
    rows: Integers,
    columns: Integers,
    new: np.ndarray,
    theirs: Bearings,
) -> None:
    """Keep the heavier onset in each slot, and bring each one's g up to date."""
    for n in range(len(new)):
        a, column = rows[n], columns[n]
        if new[n]["weight"] <= onsets[a, column]["weight"]:
            continue
        onsets[a, column], bearings[a, column] = new[n], theirs[n]
        own, ray = onsets[a, column], theirs[n]["ray"]
        for t in range(onsets.shape[1]):
            other, its = onsets[a, t], bearings[a, t]["ray"]
            if other["weight"] and t != column:
                other["neighbours"] += compare(other, ray[0], ray[1], ray[2], own["level"], 0.0)[0]
                own["neighbours"] += compare(own, its[0], its[1], its[2], other["level"], 0.0)[0]
                other["others"] += 1
                own["others"] += 1
        for each in onsets[a]:
            if each["weight"]:
                usual = (each["neighbours"] + each["uniform"]) / (each["others"] + 1)
                each["ratio"] = each["caught"] / (USUAL * usual + (1 - USUAL) * each["uniform"])


@kernel
def _multiply(onsets: np.ndarray, mounts: Bearings, points_m: Reals, odds: Reals) -> None:
    for a in range(len(onsets)):
        for n in range(len(points_m)):
            towards = way(mounts[a], points_m[n])
            for t, onset in enumerate(onsets[a]):
                if onset["weight"]:
                    density = compare(onset, *towards)[0]
                    odds[n, t] *= 1 - onset["caught"] + onset["ratio"] * density


@kernel
def _average(
    onsets: np.ndarray, mounts: Bearings, points_m: Reals, owned: Reals, out: Reals
) -> None:
    """`out` (N, A, 4): a sine, its precision, the count, and the slot whose axis the sine is on."""
    for a in range(len(onsets)):
        for n in range(len(points_m)):
            towards = way(mounts[a], points_m[n])
            pull = total = count = most = 0.0
            for t, onset in enumerate(onsets[a]):
                if onset["weight"] and owned[n, t] > 0.1:
                    density, error, precision = compare(onset, *towards)
                    caught = onset["ratio"] * density
                    share = owned[n, t] * caught / (1 - onset["caught"] + caught)
                    pull, total = pull + share * precision * error, total + share * precision
                    count += share
                    if share * precision > most:
                        most, out[n, a, 3], out[n, a, 0] = (
                            share * precision,
                            t,
                            error + onset["sine"],
                        )
            out[n, a, 0] -= pull / (total + 1e-9)
            out[n, a, 1], out[n, a, 2] = total, count
