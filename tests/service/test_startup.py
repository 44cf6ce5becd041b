from rtloc import Array
from rtloc.models.progress import progress_bar, steps
from rtloc.service.vitals import Vitals
from rtloc.settings import Settings


def test_a_start_says_how_far_its_training_has_come():
    vitals = Vitals("bench", 0, Settings(), Array.load("line:4x0.1"))
    with progress_bar("Training a model"):
        said = [vitals.status(None) for _ in steps(range(4))]
    assert [status.progress for status in said] == [0, 0.25, 0.5, 0.75]
    assert said[0].detail == "training a model"
    assert "training" not in vitals.status(None).detail
