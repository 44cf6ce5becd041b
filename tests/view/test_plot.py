from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.view.drawing import MOST_ESTIMATES
from rtloc.view.plot import Plot
from rtloc.view.site_plot import SitePlot
from tests.view.messages import estimate, site, source

ARRAY = Array.load("line:4x0.1")


def drawn(plot):
    return {
        axes.get_label(): [line.get_xydata() for line in axes.lines] for axes in plot.figure().axes
    }


def test_a_range_gives_a_dot_and_none_a_ray():
    plot = Plot(replace(ARRAY, heading_deg=90))
    plot.add(estimate(1.0, source(1, 30.0, 2.0), source(2, 90.0, None)))
    elements, _, dot, _, ray, _ = drawn(plot)["plan"]
    assert elements[0] == pytest.approx([0, 0.15])
    assert dot == pytest.approx(np.array([[1, np.sqrt(3)]]))
    assert ray == pytest.approx(np.array([[0, 0], [2.4, 0]]))


def test_a_long_recording_is_thinned_but_keeps_a_brief_source():
    plot = Plot(ARRAY)
    for step in range(10 * MOST_ESTIMATES):
        plot.add(estimate(step / 20, *[source(1, 10.0, 1.0)] * (step in (777, 33_333))))
    lines = drawn(plot)
    assert MOST_ESTIMATES / 2 <= len(lines["count"][0]) <= MOST_ESTIMATES
    assert lines["bearing"][0].tolist() == [[777 / 20, 10], [33_333 / 20, 10]]


def test_any_name_and_no_sources_still_make_an_image(tmp_path):
    plot = Plot(ARRAY)
    plot.add(estimate(1.0, stream=r"$\nonsense{$.wav"))
    plot.save(tmp_path / "a.PNG")
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"end it in \.png"):
        plot.save(tmp_path / "a.txt")


def test_labels_and_kinds_are_shown_as_text_and_a_board_gets_no_metres(tmp_path):
    plot, label = Plot(ARRAY), r"_$\nonsense{$"
    for id in (1, 2):
        plot.add(estimate(id, source(id, 90.0, elevation_deg=30.0, label=label, kind="varying")))
    plot.add(estimate(3.0, source(3, -60.0, kind="impulse")))
    figure = plot.figure()
    figure.savefig(tmp_path / "a.svg")
    assert [text.get_text() for text in figure.legends[0].texts] == [
        f"{label}, varying",
        "#3, impulse",
    ]
    lines = drawn(plot)
    assert set(lines) == {"plan", "count", "bearing", "elevation"}
    assert lines["plan"][1] == pytest.approx(np.array([[np.pi / 2, 30]]))


def test_a_site_has_its_arrays_bearings_and_regions():
    plot = SitePlot()
    for topic, message in [*site(1.0, x_m=2.0).items(), *site(2.0).items()]:
        plot.send(topic, message)
    *_, trail, east, south, mark = drawn(plot)["plan"]
    assert (trail.tolist(), mark.tolist()) == ([[2, 1], [3, 1]], [[3, 1]])
    assert np.r_[east, south] == pytest.approx(np.array([[0, 1], [3.15, 1], [3, 4], [3, 0.85]]))
    (region,) = plot.figure().axes[0].patches
    tip = region.get_patch_transform().transform([0, 1])
    assert tip == pytest.approx([3, 1] + 0.6 * np.sqrt([0.5, 0.5]))
