"""`calibrate --places`, from a spreadsheet's CSV to a running pipeline."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError, Pipeline
from rtloc.cli.places import learn_from_places, read_places
from rtloc.service.options import Options
from rtloc.train import narrowband
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise

RATE_HZ = 24_000
FITTINGS_M = np.array([[0.5, 0.3], [-0.4, 0.5], [0.1, -0.6]])
CABLES = np.exp(1j * np.array([0, 0.9, -0.5, 0.3, -1.1]))


def on_a_roof(signal, theta_deg):
    """With the waves that three fittings scatter, through unequal cables."""
    apart_m = np.linalg.norm(FITTINGS_M[:, None] - KRAKEN_M, axis=2)
    scattered = emitter(signal, theta_deg, FITTINGS_M) @ (0.12 * np.exp(-9.1j * apart_m) / apart_m)
    return (emitter(signal, theta_deg) + scattered) * CABLES


def heard(rng, *theta_deg, receive=on_a_roof):
    waves = sum(receive(5 * noise(rng, 6000, 1), one) for one in theta_deg)
    return (0.01 * (waves + noise(rng, 6000) + 3 * noise(rng, 1))).astype(np.complex64)


def survey(folder, bearings_deg, receive, label_error_deg):
    rng, rows = np.random.default_rng(0), ["Car park;;", "", "File;Theta_deg;Range_m"]
    for n, theta_deg in enumerate(bearings_deg):
        heard(rng, theta_deg, receive=receive).tofile(folder / f"take {n}.cf32")
        label = f"{theta_deg + label_error_deg * rng.standard_normal():.1f}".replace(".", ",")
        rows.append(f"take {n}.cf32;{label};")
    (folder / "places.csv").write_bytes("\r\n".join([*rows, ";;", ""]).encode("utf-8-sig"))
    (folder / "array.toml").write_text(f"positions_m = {KRAKEN_M.tolist()}")
    options = Options(array=str(folder / "array.toml"), rate=RATE_HZ, carrier=CARRIER_HZ)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(narrowband, "SIZES", {1: (400, 60), 2: (1000, 150)})
        learn_from_places(folder / "places.csv", str(folder / "learnt.toml"), options)
    return Array.load(folder / "learnt.toml")


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    """Three quarters of the way round, with labels 2° out and another echo 20 dB down each time."""
    rng = np.random.default_rng(1)

    def with_an_echo(signal, theta_deg):
        echo = on_a_roof(0.1 * np.exp(7j * rng.random()) * signal, rng.uniform(0, 360))
        return on_a_roof(signal, theta_deg) + echo

    return survey(tmp_path_factory.mktemp("survey"), np.linspace(-135, 135, 36), with_an_echo, 2)


def errors(array, *scenes_deg, carrier_hz=CARRIER_HZ):
    """Each source's error and stated deviation, and the last notice."""
    rng, rows = np.random.default_rng(2), []
    pipeline = Pipeline(array, RATE_HZ, carrier_hz=carrier_hz)
    for scene_deg in scenes_deg:
        pipeline.restart("")
        sources = sorted(
            pipeline.push(heard(rng, *scene_deg))[-1].sources, key=lambda s: s.theta_deg
        )
        rows += [
            (abs(source.theta_deg - true_deg), source.theta_std_deg)
            for source, true_deg in zip(sources, scene_deg, strict=True)
        ]
    return *np.transpose(rows), pipeline.notice


SINGLES = [[theta_deg] for theta_deg in range(-120, 121, 17)]


def test_a_rough_survey_beats_its_own_labels_and_is_honest(learnt):
    missed, stated, notice = errors(learnt, *SINGLES, [-90, 10], [-20, 100])
    assert np.median(missed) < 1.2
    assert np.mean(missed < 2 * stated) >= 0.9
    assert np.median(stated) < 4
    assert notice is None
    assert np.median(errors(replace(learnt, model=None), *SINGLES[::3])[0]) > 5


def test_what_was_not_taught_is_said(learnt):
    missed, stated, notice = errors(learnt, [178])
    assert "outside what the array's model was taught" in notice
    assert missed < 3 * stated
    assert "errors are wider" in errors(learnt, [20], carrier_hz=1.02 * CARRIER_HZ)[2]
    assert "is not used" in errors(learnt, [20], carrier_hz=1.1 * CARRIER_HZ)[2]


def test_a_perfect_array_keeps_its_geometry(tmp_path, capsys):
    array = survey(tmp_path, np.arange(0, 360, 30), emitter, 0)
    assert array.model is None
    assert "plain geometry does as well" in capsys.readouterr().out


def test_a_model_that_cannot_be_used_is_an_error_and_is_left_alone(learnt, tmp_path):
    array = replace(learnt, model=tmp_path / "learnt.npz")
    with pytest.raises(InputError, match="cannot read"):
        Pipeline(array, RATE_HZ)
    for change, cause in (({"version": 2}, "upgrade"), ({"noise": 0.5}, "damaged")):
        np.savez(array.model, **dict(np.load(learnt.model)) | change)
        with pytest.raises(InputError, match=cause):
            Pipeline(array, RATE_HZ)
    shutil.copy(learnt.model, array.model)
    with pytest.raises(InputError, match="other positions"):
        Pipeline(replace(array, positions_m=1.1 * array.positions_m), RATE_HZ)


def test_the_model_serves_the_elements_that_are_left(learnt):
    pipeline = Pipeline(learnt.subset([0, 1, 3, 4]), RATE_HZ, locator="music")
    (source,) = pipeline.push(heard(np.random.default_rng(3), 40))[-1].sources
    assert source.theta_deg == pytest.approx(40, abs=4)


def test_a_table_as_someone_would_type_it(tmp_path):
    rows = (f"day 1\\{n}.cf32\t−{n},5\t1,25 m" for n in range(8))
    (tmp_path / "a.csv").write_text("\n".join(["File\tTheta (°)\tRange [m]", *rows]), "utf-8")
    assert read_places(tmp_path / "a.csv")[2] == (str(tmp_path / "day 1/2.cf32"), -2.5, 1.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.cf32,10\n", "header"),
        ("file,theta_deg\na.cf32,left\nb.cf32,2\n", "line 2: theta_deg"),
        ("file,theta_deg,range_m\na.cf32,10,-1\n", "line 2: range_m"),
        ("file,theta_deg,range_cm\na.cf32,10,100\n", "range_cm"),
        ('file,theta_deg,range_m\na.cf32,10,"2,000"\n', "ambiguous"),
        ("file,theta_deg\na.cf32,10,5\n", "more cells"),
        ("file,theta_deg\na.cf32,10\n", "lists 1 places"),
        ("file,theta_deg\n" + "a.cf32,10\n" * 8, "twice"),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, text, cause):
    (tmp_path / "places.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_places(tmp_path / "places.csv")
