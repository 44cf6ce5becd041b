import importlib
from itertools import count

import pytest

from rtloc.models.recipe import Recipe

NUMBERS = count()
SOURCE = '''
from dataclasses import dataclass

from rtloc.jit import kernel

SCENES = {1: (300, 20)}
GAIN = 0.5
WIDTH = 7
UNRELATED = 3


@kernel
def feature(x):
    return GAIN * x


@dataclass
class Window:
    @property
    def width(self):
        return WIDTH


def train():
    """Prose."""
    return {"w": [feature(SCENES[1][0]), Window().width, 64]}  # a comment
'''


@pytest.fixture
def name(tmp_path, monkeypatch):
    def after_changing(old="", new=""):
        path = tmp_path / f"training{next(NUMBERS)}.py"
        path.write_text(SOURCE.replace(old, new))
        monkeypatch.syspath_prepend(tmp_path)
        return Recipe("test", importlib.import_module(path.stem).train, {}).name

    return after_changing


def test_every_constant_that_training_uses_changes_the_fingerprint(name):
    changes = ("", ""), ("300", "301"), ("0.5", "0.6"), ("= 7", "= 8"), ("64", "65")
    assert len({name(*change) for change in changes}) == len(changes)


def test_and_nothing_else_does(name):
    changes = ("", ""), ("Prose", "Words"), ("a comment", "why"), ("= 3", "= 4"), ("GAIN", "SCALE")
    assert len({name(*change) for change in changes}) == 1
