from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.view.plot import MOST_ESTIMATES, Plot
from tests.view.messages import estimate, source

ARRAY = Array.load("line:4x0.1")


def drawn(plot):
    return {
        axes.get_label(): [line.get_xydata() for line in axes.lines] for axes in plot.figure().axes
    }


def test_a_range_gives_a_dot_and_none_a_ray():
    plot = Plot(replace(ARRAY, heading_deg=90))
    plot.add(estimate(1.0, source(1, 30.0, 2.0), source(2, 90.0, None)))
    elements, _, dot, _, ray, _ = drawn(plot)["P"]
    assert elements[0] == pytest.approx([0, 0.15])
    assert dot == pytest.approx(np.array([[1, np.sqrt(3)]]))
    assert ray == pytest.approx(np.array([[0, 0], [2.4, 0]]))


def test_a_long_recording_is_thinned_but_keeps_a_brief_source():
    plot = Plot(ARRAY)
    for step in range(10 * MOST_ESTIMATES):
        plot.add(estimate(step / 20, *[source(1, 10.0, 1.0)] * (step in (777, 33_333))))
    lines = drawn(plot)
    assert MOST_ESTIMATES / 2 <= len(lines["C"][0]) <= MOST_ESTIMATES
    assert lines["B"][0].tolist() == [[777 / 20, 10], [33_333 / 20, 10]]


def test_any_name_and_no_sources_still_make_an_image(tmp_path):
    plot = Plot(ARRAY)
    plot.add(replace(estimate(1.0), stream=r"$\nonsense{$.wav"))
    plot.save(tmp_path / "a.PNG")
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"end it in \.png"):
        plot.save(tmp_path / "a.txt")
