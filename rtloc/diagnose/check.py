"""Diagnose an array's wiring and geometry from a few seconds of any source."""

from dataclasses import replace

import numpy as np

from rtloc.array.array import Array
from rtloc.array.geometry import Geometry
from rtloc.array.scale import doubt_about_scale
from rtloc.diagnose import signals
from rtloc.diagnose.delays import Delays
from rtloc.diagnose.diagnosis import Diagnosis
from rtloc.diagnose.excerpt import Excerpt
from rtloc.diagnose.findings import Finding, Report, Wording, named
from rtloc.diagnose.hypotheses import Hypotheses
from rtloc.diagnose.phases import Phases
from rtloc.diagnose.spectra import Cells
from rtloc.jit import Integers

LEAST_FOR_TONES = 6  # with fewer microphones, some rewiring fits a tone's echoes by chance
NODE_DB = 10.0  # levels that differ by more are those of a standing wave, not of gains or range
NO_SOURCE = (
    "no source was heard: the channels share nothing that comes from one place, so they cannot be "
    "compared. Repeat with speech or music near the array, or a transmitter off the centre "
    "frequency; if there was one, every channel carries only noise"
)


def check(excerpt: Excerpt, array: Array, at_deg: float | None = None) -> Report:
    """Every fault that `excerpt` shows in `array`, given a source at `at_deg` if that is known."""
    report = _check(excerpt, array, at_deg)
    if any(fault.kind in ("dead", "noise") for fault in report.faults):
        return _shifted(excerpt, array, at_deg) or report
    return report


def _shifted(excerpt: Excerpt, array: Array, at_deg: float | None) -> Report | None:
    """Some drivers start a frame anywhere, so that spare channels take the microphones' place."""
    inputs = excerpt.samples.shape[1]
    if array.channels is None or inputs == len(array):
        return None
    is_live = signals.dead_share(np.nan_to_num(excerpt.samples)) == 0
    for shift in range(1, inputs):
        channels = [(channel + shift) % inputs for channel in array.channels]
        if not is_live[channels].all():
            continue
        report = _check(excerpt, replace(array, channels=tuple(channels)), at_deg)
        if not report.faults:
            text = f"the channels are out of order: all are shifted by {shift}"
            report.faults.append(Finding("order", array.channels, text, {"channels": channels}))
            return report
    return None


def signal_faults(excerpt: Excerpt, array: Array) -> list[Finding]:
    """Only the faults that need no geometry, and that no calibration could remove."""
    report, channels = Report({}), np.array(array.channels or range(len(array)))
    _screen(report, excerpt, channels)
    if not report.faults:
        _compare(report, excerpt.cells(array)[0], channels)
    return report.faults


def _check(excerpt: Excerpt, array: Array, at_deg: float | None) -> Report:
    channels = np.array(array.channels or range(len(array)))
    levels_db = signals.levels_db(np.nan_to_num(excerpt.samples[:, channels], posinf=0, neginf=0))
    report = Report(dict(zip(channels.tolist(), levels_db.tolist(), strict=True)))
    doubt = doubt_about_scale(array, excerpt.carrier_hz)
    if doubt:
        report.faults.append(Finding("scale", (), f"the geometry has the wrong scale: {doubt}"))
    live = _screen(report, excerpt, channels)
    if len(live) < 2:
        report.unseen.append("anything else, with fewer than two working channels")
        return report

    cells, lags = excerpt.cells(array.subset(live.tolist()))
    sound = _compare(report, cells, channels[live])
    if len(sound) >= 2 and not doubt:
        wording = Wording(array, live[sound], excerpt.rate_hz, excerpt.carrier_hz)
        _check_wave(report, excerpt, cells.of_elements(sound), lags[sound], wording, at_deg)
    else:
        report.unseen.append("order, polarity and lags, until the faults above are mended")
    return report


def _screen(report: Report, excerpt: Excerpt, channels: Integers) -> Integers:
    """Report invalid, dead and clipped channels. Returns the elements that have a signal."""
    samples = excerpt.samples[:, channels]
    is_valid = np.count_nonzero(~np.isfinite(samples), axis=0) == 0
    dead = signals.dead_share(np.where(is_valid, samples, 0))
    clipped = np.array([signals.clipped_share(channel) for channel in samples.T])
    for kind, is_so, text in (
        ("invalid", ~is_valid, "not numbers in places; check the sample format"),
        ("dead", is_valid & (dead == 1), "dead; check the cable, the gain and `channels`"),
        ("dead", (dead > 0) & (dead < 1), "dead for part of the time; check the cable"),
        ("clipped", clipped * (dead == 0) > 0, f"clipped ({clipped.max():.1%}); lower the gain"),
    ):
        if faulty := tuple(channels[is_so].tolist()):
            verb = "are" if len(faulty) > 1 else "is"
            report.faults.append(Finding(kind, faulty, f"{named(faulty)} {verb} {text}"))
    return np.flatnonzero(is_valid & (dead == 0))


def _compare(report: Report, cells: Cells, channels: Integers) -> list[int]:
    """Report duplicated and noise-only channels. Returns the indices of the others."""
    copies: list[int] = []
    for group in signals.duplicates(cells):
        copies += group
        same = tuple(channels[group].tolist())
        text = f"{named(same)} are duplicates of one signal; check the routing and `channels`"
        report.faults.append(Finding("duplicate", same, text))
    others = [m for m in range(len(channels)) if m not in copies]
    if len(others) < 2:
        return []
    fractions = signals.shared_fraction(signals.shared(cells.of_elements(others)))
    if not fractions.any():
        report.faults.append(Finding("silence", (), NO_SOURCE))
        return []
    for channel in channels[others][fractions < signals.LEAST_SHARE].tolist():
        text = (
            f"channel {channel} is noise only: it shares nothing with the others; check its cable"
        )
        report.faults.append(Finding("noise", (channel,), text))
    return [m for m, heard in zip(others, fractions, strict=True) if heard >= signals.LEAST_SHARE]


def _check_wave(
    report: Report,
    excerpt: Excerpt,
    cells: Cells,
    lags: Integers,
    wording: Wording,
    at_deg: float | None,
) -> None:
    """Report what shows only in how the wave crosses the array."""
    shared, speed_m_s = signals.shared(cells), wording.speed_m_s
    positions_m, lag_m = wording.array.positions_m[wording.elements], np.zeros(len(lags))
    evidence: Delays | Phases | None
    if wording.wavelength_m:
        heard_by = wording.array.subset(wording.elements.tolist())
        delay_s = tuple(lags / wording.rate_hz + (heard_by.delay_s or 0))
        evidence = Phases.of_stations(excerpt.bands(replace(heard_by, delay_s=delay_s)), speed_m_s)
    elif signals.is_diffuse(cells, positions_m, speed_m_s):
        evidence = None
    elif evidence := Delays.of(cells, shared, speed_m_s):
        lag_m = speed_m_s * lags / wording.rate_hz  # the fit will make these exact
        evidence.paths_m += lag_m
        if evidence.sign.min() < 0:
            report.faults.append(wording.polarity(evidence.sign))
    else:
        evidence = Phases.of_tones(cells, shared, speed_m_s)
    if evidence and lags.any() and not lag_m.any():
        report.faults.append(wording.lag(lags / wording.rate_hz))
    wording = replace(wording, array=replace(wording.array, **report.mend))
    report.is_tonal = is_tonal = isinstance(evidence, Phases) and not wording.wavelength_m
    has_nodes = np.ptp([*report.levels_db.values()]) > NODE_DB
    if evidence is None:
        report.faults.append(Finding("silence", (), NO_SOURCE))
    elif is_tonal and (len(lags) < LEAST_FOR_TONES or has_nodes):
        report.unseen.append("order, polarity and lags: only tones were heard; talk or play music")
    elif isinstance(evidence, Phases) and not evidence.can_search(Geometry.of(positions_m)):
        report.unseen.append("order and polarity: the array is too many wavelengths across")
    else:
        Diagnosis(
            Hypotheses(evidence, positions_m, wording.array.geometry.facing),
            wording,
            lag_m,
            at_deg,
            is_tonal,
        ).decide(report)
        report.unseen += _blind_spots(wording, at_deg)


def _blind_spots(wording: Wording, at_deg: float | None) -> list[str]:
    spots = []
    if at_deg is None:
        spots.append("a mirrored or rotated layout; say where the source is with --at THETA")
    if at_deg is None or wording.array.geometry.dims == 2:
        spots.append(
            "positions a few times too large, which look like a source nearer to broadside"
        )
    if wording.wavelength_m:
        spots.append(
            "whether a misfit comes from the order or from phases that were never calibrated"
        )
    if wording.array.model:
        spots.append("the array's learnt model: this is a check against the plain geometry")
    return spots
