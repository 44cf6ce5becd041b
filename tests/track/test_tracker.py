import numpy as np
import pytest

from rtloc import Array
from rtloc.fix import Fix, log_odds
from rtloc.track.tracker import Tracker
from tests.rooms import apart_deg, circle, line

LINE, CIRCLE = Array(line(8, 0.1)), Array(circle(6, 0.05))
STD = 0.01


def judged(probability):
    return {"probability": probability, "margin": log_odds(probability) - log_odds(0.95)}


def follow(array, scene, seconds=6, age_s=0.0, probability=1.0, hold_s=1.0, seed=0):
    """Each update's (time, sources), given `scene`: from a time to (theta_deg, range_m) pairs."""
    rng, tracker = np.random.default_rng(seed), Tracker()
    std = np.full(array.geometry.dims + 1, STD)
    for time_s in np.arange(1, 20 * seconds + 1) / 20:
        places = [array.geometry.place(*source) for source in scene(time_s - age_s)]
        noisy = [place + std * rng.standard_normal(len(std)) for place in places]
        fixes = [Fix(place, std, 0.1 * std, -20.0, age_s, **judged(probability)) for place in noisy]
        yield time_s, tracker.update(array, time_s, fixes, hold_s, None)


def test_a_still_source_is_averaged():
    errors = [s[0].theta_deg for time_s, s in follow(LINE, lambda _: [(0, 1)]) if time_s > 2]
    assert np.sqrt(np.mean(np.square(errors))) < 0.3 * np.degrees(STD)


def test_a_walker_is_followed_without_lag_through_180_degrees_though_fixes_are_old():
    walk = list(follow(CIRCLE, lambda time_s: [(100 + 25 * time_s, 2)], age_s=0.2))
    lags_deg = [apart_deg(s[0].theta_deg, 100 + 25 * time_s) for time_s, s in walk if time_s > 1]
    assert np.median(lags_deg) < 1.2  # the fixes lag by 5°
    assert {source.id for _, sources in walk for source in sources} == {1}


def test_a_source_that_has_been_moving_sets_off_sooner_than_one_that_has_sat_still():
    def lag_deg(before_deg_s, seed):
        def scene(time_s):  # it halts for 1 s, and then strolls
            return [(before_deg_s * min(time_s, 5) + 4 * max(time_s - 6, 0), 2)]

        walk = follow(CIRCLE, scene, seconds=7, age_s=0.2, seed=seed)
        return np.mean([apart_deg(s[0].theta_deg, scene(t)[0][0]) for t, s in walk if t > 6.5])

    seated, walker = (np.mean([lag_deg(pace, seed) for seed in range(20)]) for pace in (0, 20))
    assert walker < seated


def test_a_walker_who_sits_down_is_averaged_again():
    walk = follow(LINE, lambda time_s: [(min(-60 + 15 * time_s, 0), 1)], seconds=16)
    errors = [sources[0].theta_deg for time_s, sources in walk if time_s > 10]
    assert np.sqrt(np.mean(np.square(errors))) < 0.3 * np.degrees(STD)


def test_ids_survive_a_crossing_that_hides_one_source():
    def scene(time_s):
        both = [(-45 + 15 * time_s, 1.0), (45 - 15 * time_s, 1.0)]
        return both[:1] if abs(time_s - 3) < 0.2 else both

    last = list(follow(LINE, scene))[-1][1]
    assert [(s.id, round(s.theta_deg / 5) * 5) for s in last] == [(1, 45), (2, -45)]


def test_a_pause_is_held_and_a_stop_is_not_and_no_id_is_used_again():
    def scene(time_s):
        return [] if 1 < time_s < 1.8 or 3 < time_s < 5 else [(20, 1)]

    said = {round(t, 2): [(s.id, s.active) for s in sources] for t, sources in follow(LINE, scene)}
    moments_s = (0.5, 1.6, 2.5, 3.9, 4.1, 5.5)
    expected = [[(1, True)], [(1, False)], [(1, True)], [(1, False)], [], [(2, True)]]
    assert [said[time_s] for time_s in moments_s] == expected


def test_with_no_hold_a_source_keeps_its_id_while_it_is_heard():
    said = [s for _, s in follow(LINE, lambda t: [(20, 1)] if t < 2 else [], age_s=0.2, hold_s=0.0)]
    assert {source.id for sources in said for source in sources} == {1}
    assert [len(sources) for sources in said] == [1] * 43 + [0] * 77


def test_an_unproven_fix_keeps_a_track_alive_but_starts_none():
    assert not any(s for _, s in follow(LINE, lambda _: [(0, 1)], probability=0.4))
    tracker, std = Tracker(), np.full(2, STD)
    for n in range(100):
        fix = Fix(LINE.geometry.place(20, 1), std, std, -20.0, **judged(0.4 if n else 0.99))
        assert [source.id for source in tracker.update(LINE, n / 20, [fix], 1.0, None)] == [1]


def test_a_run_of_likely_fixes_proves_a_source_that_none_proves_alone():
    counts = [len(sources) for _, sources in follow(LINE, lambda _: [(0, 1)], 1, probability=0.8)]
    assert counts == [0] * 3 + [1] * 17  # each adds 0.7 of the 1.6 that it lacks


@pytest.mark.parametrize(
    ("kind", "maskable", "looks", "held_s"),
    [
        ("steady", True, 4, 9),
        ("steady", True, 1, 1),
        ("steady", False, 4, 1),
        ("varying", True, 4, 1),
    ],
)
def test_only_a_source_in_the_background_is_held_longer_while_a_louder_one_masks_it(
    kind, maskable, looks, held_s
):
    tracker, std, place = Tracker(), np.full(2, STD), LINE.geometry.place(20, 1)
    fix = Fix(place, std, std, -40.0, maskable=maskable, kind=kind)
    for look in range(1, looks + 1):
        tracker.update(LINE, look / 2, [fix], 1, None)
    times_s = (looks / 2 + n / 20 for n in range(1, 200))
    gone = next(time_s for time_s in times_s if not tracker.update(LINE, time_s, [], 1, None, -20))
    assert gone - looks / 2 == pytest.approx(held_s, abs=0.11)


def steady(theta_deg, probability):
    std, place = np.full(2, STD), LINE.geometry.place(theta_deg, 1)
    return Fix(place, std, std, -40.0, maskable=True, kind="steady", **judged(probability))


def test_a_source_that_later_looks_doubt_is_not_held_through_a_talkers_turn():
    tracker = Tracker()
    for look, probability in enumerate([0.96, 0.4, 0.3, 0.3, 0.3, 0.3], 1):
        assert tracker.update(LINE, look / 2, [steady(20, probability)], 1, None)
    said = [tracker.update(LINE, n / 20, [], 1, None, -20) for n in range(61, 90)]
    assert said[0] and not said[-1]


@pytest.mark.parametrize(("probability", "count"), [(0.7, 1), (0.9, 2)])
def test_a_fans_echo_is_not_proven_by_being_there_for_minutes(probability, count):
    tracker, second = Tracker(), steady(-30, probability)._replace(suspicion=log_odds(0.95) / 2)
    for look in range(1, 480):
        sources = tracker.update(LINE, look / 2, [steady(20, 0.99), second], 1, None)
    assert len(sources) == count


def test_an_echo_that_one_look_proved_ends_although_it_stays_plausible():
    tracker = Tracker()
    for look, probability in enumerate([0.96] + [0.4] * 7, 1):
        echo = steady(-30, probability)._replace(suspicion=log_odds(0.95) / 2)
        sources = tracker.update(LINE, look / 2, [steady(20, 0.99), echo], 1, None)
    assert [round(source.theta_deg) for source in sources] == [20]


@pytest.mark.parametrize(("masking_db", "is_held"), [(-43, False), (-37, True)])
def test_a_machine_that_faded_out_is_masked_only_by_more_than_it_was(masking_db, is_held):
    tracker, fading = Tracker(), steady(20, 0.4)._replace(level_db=-50.0)
    for look, fix in enumerate([steady(20, 0.999)] * 8 + [fading] * 2, 1):
        tracker.update(LINE, look / 2, [fix], 1, None)
    said = [tracker.update(LINE, n / 20, [], 1, None, masking_db) for n in range(101, 140)]
    assert bool(said[-1]) == is_held


def test_a_word_beside_a_fans_echo_is_a_new_source_of_its_own_kind():
    tracker = Tracker()
    for look in range(1, 9):
        assert not tracker.update(LINE, look / 2, [steady(20, 0.7)], 1, None)
    word = steady(19, 0.99)._replace(maskable=False, kind="varying", onset_age_s=0.05)
    [source] = tracker.update(LINE, 4.1, [word], 1, None)
    assert (source.kind, source.onset_s) == ("varying", pytest.approx(4.05))


def test_a_words_trace_in_the_background_is_not_a_steady_source():
    tracker, trace = Tracker(), steady(29, 0.93)
    word = steady(20, 0.99)._replace(maskable=False, kind="varying")
    fixes = {1: [word]} | {n: [trace] for n in (5, 10, 15, 20, 25)}
    said = [tracker.update(LINE, n / 20, fixes.get(n, []), 1.1, None) for n in range(1, 40)]
    assert {source.kind for sources in said for source in sources} == {"varying"}


def test_a_doubtful_steady_peak_does_not_keep_a_talker_who_has_stopped():
    tracker, std, place = Tracker(), np.full(2, STD), LINE.geometry.place(20, 1)
    tracker.update(LINE, 0.05, [Fix(place, std, std, -20.0, kind="varying")], 1.0, None)
    echo = Fix(place, std, std, -40.0, maskable=True, kind="steady", next_s=0.5, **judged(0.6))
    for step in range(2, 30):
        sources = tracker.update(LINE, step / 20, [echo] * (step % 10 == 0), 1.0, None, -20)
    assert sources == []


def test_two_detectors_fixes_of_one_source_make_one_track_of_the_commoner_kind():
    tracker, std, place = Tracker(), np.full(2, STD), LINE.geometry.place(20, 1)
    first = Fix(place, std, std, -20.0, detector=1, kind="impulse", onset_age_s=0.02)
    later = Fix(place, std, std, -20.0, age_s=0.2, kind="varying")
    assert [s.kind for s in tracker.update(LINE, 1.0, [first], 1.0, None)] == ["impulse"]
    for time_s, fixes in ((1.05, [first, later]), (1.1, [later]), (1.15, [later])):
        sources = tracker.update(LINE, time_s, fixes, 1.0, None)
    assert [(s.id, s.kind, s.onset_s) for s in sources] == [(1, "varying", 0.98)]


def reported_s(heard_s, looks_s=0.2):
    """When, and under which ids, a source is reported whose onsets came at `heard_s`."""
    tracker, std, said = Tracker(), np.full(2, STD), {}
    for step in range(1, 200):
        now_s = step / 20
        held_s = [time_s for time_s in heard_s if now_s - 1.5 < time_s <= now_s]
        fixes = []
        if held_s and step % round(20 * looks_s) == 0:
            fresh = np.mean(np.greater(held_s, now_s - looks_s + 1e-9))
            fix = Fix(LINE.geometry.place(20, 1), std, std, -20.0, now_s - np.mean(held_s), fresh)
            fixes = [fix._replace(kind="varying", next_s=looks_s, last_age_s=now_s - held_s[-1])]
        for source in tracker.update(LINE, now_s, fixes, 1.1, None):
            said[now_s] = source.id
    return said


def test_the_hold_runs_from_the_last_onset_though_the_window_has_it_for_longer():
    said = reported_s(np.arange(0.1, 3.05, 0.1))
    assert set(said.values()) == {1}
    assert max(said) == pytest.approx(3.0 + 1.1, abs=0.06)


def test_a_faint_talker_who_is_heard_now_and_then_outlasts_a_longer_gap():
    said = reported_s([0.1, 0.9, 1.7, 2.5, 4.0, 4.8])
    assert set(said.values()) == {1}
    assert 4.8 + 1.1 < max(said) <= 4.8 + 2.2


def test_a_stray_onset_after_a_long_turn_does_not_prolong_it():
    said = reported_s([*np.arange(0.1, 3.02, 0.05), 3.75])
    assert max(said) == pytest.approx(3.0 + 1.1, abs=0.06)


def test_a_neighbour_who_speaks_in_a_talkers_pause_does_not_take_their_id():
    def scene(time_s):
        return [(-2, 1)] if time_s < 3 else [(-23, 1)] * int(time_s > 3.8)

    assert [source.id for source in list(follow(LINE, scene, 4, hold_s=1.1))[-1][1]] == [1, 2]


def test_doubtful_fixes_keep_a_fan_but_do_not_lead_it_away():
    tracker, std = Tracker(), np.full(2, 5 * STD)
    for step in range(1, 9):
        theta_deg, probability = (20, 0.99) if step < 4 else (25, 0.3)
        fix = Fix(LINE.geometry.place(theta_deg, 1), std, std, -20.0, **judged(probability))
        fixes = [fix._replace(kind="steady", maskable=True, next_s=0.5)]
        (source,) = tracker.update(LINE, step / 2, fixes, 1.1, None)
        assert (source.id, source.theta_deg) == (1, pytest.approx(20, abs=0.1))


def test_doubtful_fixes_stop_a_walker_who_would_otherwise_run_on():
    tracker, std = Tracker(), np.full(3, STD)
    for step in range(1, 31):
        place = CIRCLE.geometry.place(3 * min(step, 20), 2)
        fix = Fix(place, std, 0.1 * std, -20.0, **judged(0.99 if step < 18 else 0.4))
        (source,) = tracker.update(CIRCLE, step / 10, [fix], 1.1, None)
    assert source.theta_deg == pytest.approx(60, abs=2)


def test_a_source_begins_at_the_mean_of_the_likely_fixes_that_led_up_to_its_proof():
    tracker, std = Tracker(), np.full(2, 10 * STD)
    for step, (theta_deg, probability) in enumerate([(20, 0.8), (20, 0.85), (26, 0.99)], 1):
        fix = Fix(LINE.geometry.place(theta_deg, 1), std, std, -20.0, **judged(probability))
        sources = tracker.update(LINE, step / 20, [fix], 1.1, None)
    assert sources[0].theta_deg == pytest.approx(22, abs=0.5)


def test_the_old_evidence_of_an_ended_talker_starts_no_other():
    tracker, std = Tracker(), np.full(2, STD)
    fix = Fix(LINE.geometry.place(20, 1), std, std, -20.0, 0.1, onset_age_s=0.3, last_age_s=0.0)
    assert [s.id for s in tracker.update(LINE, 1.0, [fix], 1.1, None)] == [1]
    assert tracker.update(LINE, 2.2, [], 1.1, None) == []
    assert tracker.update(LINE, 2.3, [fix.after(1.3)._replace(fresh=0.1)], 1.1, None) == []


def test_a_word_that_takes_over_a_track_of_noise_does_not_run_away():
    tracker, std = Tracker(), np.full(2, STD)
    noise = Fix(LINE.geometry.place(12, 1), 3 * std, std, -20.0, **judged(0.6))
    word = Fix(LINE.geometry.place(0, 1), std, std, -20.0, **judged(0.99))
    fixes = {20: [noise], 26: [word]}
    said = [tracker.update(LINE, n / 20, fixes.get(n, []), 1.1, None) for n in range(20, 45)]
    assert [source.theta_deg for sources in said for source in sources] == pytest.approx([0] * 19)


def test_a_fix_stays_with_its_closest_track_though_it_would_be_news_to_another():
    tracker, std = Tracker(), np.full(2, STD)
    near, far = (
        Fix(LINE.geometry.place(deg, 1), std, std, -20.0, last_age_s=0.0) for deg in (0, 9)
    )
    tracker.update(LINE, 1.0, [near, far], 1.1, None)
    tracker.update(LINE, 1.5, [near], 1.1, None)
    tracker.update(LINE, 1.6, [near._replace(age_s=0.1, last_age_s=0.1)], 1.1, None)
    sources = tracker.update(LINE, 1.7, [], 1.1, None)
    assert [source.theta_deg for source in sources] == pytest.approx([0, 9], abs=0.1)


def test_a_tone_whose_bearing_is_in_doubt_keeps_its_id():
    tracker, std = Tracker(), np.full(2, STD)
    doubt = {"probability": 0.2, "margin": 1.0, "maskable": True, "kind": "steady", "next_s": 0.5}
    fix = Fix(LINE.geometry.place(20, 1), std, std, -20.0, last_age_s=0.0, **doubt)
    said = [tracker.update(LINE, n / 20, [fix] * (n % 10 == 1), 1.1, None) for n in range(1, 100)]
    assert [[source.id for source in sources] for sources in said] == [[1]] * 99


def test_a_look_that_is_handed_over_late_does_not_double_a_source():
    tracker, std = Tracker(), np.full(2, STD)
    fix = Fix(LINE.geometry.place(20, 1), std, std, -20.0, 0.1, last_age_s=0.02)
    assert fix.after(0.05).last_age_s == pytest.approx(0.07)
    assert len(tracker.update(LINE, 1.0, [fix.after(0.05), fix], 1.0, None)) == 1


def test_a_track_that_follows_doubtful_fixes_takes_on_their_error():
    tracker, std = Tracker(), np.full(2, STD)
    for update in range(1, 41):
        theta_deg, bias = (10, 0.001) if update == 1 else (12, 0.2)
        fix = Fix(LINE.geometry.place(theta_deg, 1.0), std, np.full(2, bias), -20.0, fresh=0.2)
        [source] = tracker.update(LINE, update / 20, [fix], 1.0, None)
        assert abs(source.theta_deg - 10) <= 0.01 + source.theta_std_deg / 4


@pytest.mark.parametrize(("age_s", "count"), [(0.75, 1), (1.3, 0)])
def test_a_few_late_votes_do_not_restart_a_talker_who_is_leaving_the_window(age_s, count):
    std, span = np.full(2, STD), {"onset_age_s": 1.45, "last_age_s": 0.1, "next_s": 0.4}
    fix = Fix(LINE.geometry.place(20, 1), std, std, -20.0, age_s, fresh=0.2, **span)
    assert len(Tracker().update(LINE, 5.0, [fix], 1.1, None)) == count
