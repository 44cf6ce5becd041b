import json
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sigmf

from rtloc import Array
from rtloc.errors import InputError
from rtloc.hw.files.annotations import Annotator
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_recordings
from rtloc.hw.sim.export import export
from rtloc.hw.sim.scene import Scene
from rtloc.hw.sim.simulator import Simulator
from rtloc.messages import Estimate, Source
from tests.hw.reading import blocks_of, iq_noise, joined, opened, read, read_until_refused

IQ = iq_noise(3000, 3)
POINTS = [{"point": [0, 0.5, 0]}, {"point": [0.25, 0, 0]}, {"point": [0, -0.5, 0.1]}]
POSITIONS_M = [[-0.5, 0, 0], [0, 0.25, 0], [0.5, 0, 0.1]]  # the first is on the left
CAPTURE = {"core:sample_start": 0, "core:frequency": 433e6}


def write(stem, samples=IQ, captures=(CAPTURE,), annotations=(), **changes):
    whole = {"core:datatype": "cf32_le", "core:sample_rate": 1000, "core:version": "1.2.0"}
    whole["core:num_channels"] = samples.shape[1]
    whole |= {key.replace("__", ":"): value for key, value in changes.items()}
    whole = {key: value for key, value in whole.items() if value is not None}
    meta = stem.with_suffix(".sigmf-meta")
    meta.write_text(json.dumps({"global": whole, "captures": captures, "annotations": annotations}))
    samples.tofile(stem.with_suffix(".sigmf-data"))
    return meta


def write_collection(folder, order=(0, 1, 2)):
    for m in range(3):
        write(folder / f"ch{m}", IQ[:, m : m + 1], spatial__channel_index=m)
    collection = sigmf.SigMFCollection([f"ch{m}.sigmf-meta" for m in order], base_path=folder)
    collection.set_collection_field("spatial:element_geometry", POINTS)
    collection.tofile(folder / "array")
    return folder / "array.sigmf-collection"


@pytest.mark.parametrize(
    "kind",
    [f"{k}_{order}" for k in ("f32", "f64", "i32", "i16", "u32", "u16") for order in ("le", "be")]
    + ["i8", "u8"],
)
def test_every_complex_datatype_reads_as_the_package_reads_it(tmp_path, kind):
    bits = int(kind[1:3].strip("_"))
    values = IQ.view("f4").astype(float) + (kind[0] == "u")
    values *= 1 if kind[0] == "f" else 2 ** (bits - 1)
    stored = values.astype(f"{'>' if 'be' in kind else '<'}{kind[0]}{bits // 8}")
    meta = write(tmp_path / "a", stored, core__datatype=f"c{kind}", core__num_channels=3)
    assert np.array_equal(read(meta), IQ)
    assert np.array_equal(sigmf.fromfile(meta).read_samples(), IQ)


@pytest.mark.parametrize("ending", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives(tmp_path, ending):
    sigmf.fromfile(write(tmp_path / "a")).tofile(archive := tmp_path / f"b{ending}")
    assert np.array_equal(read(archive), IQ)
    archive.write_bytes(archive.read_bytes()[: archive.stat().st_size // 2])
    assert "truncated" in read_until_refused(archive)[1]


def test_a_recording_goes_by_either_file_or_both_and_in_capitals(tmp_path):
    meta, data = write(tmp_path / "a"), tmp_path / "a.sigmf-data"
    assert np.array_equal(read(data), IQ)
    assert np.array_equal(read(data, meta), IQ)
    data.rename(tmp_path / "a.SIGMF-DATA")
    assert np.array_equal(read(meta.rename(tmp_path / "a.SIGMF-META")), IQ)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_collection_alone_in_its_folder_and_archived(tmp_path, order):
    (folder := tmp_path / "take").mkdir()
    collection = write_collection(folder, order)
    with tarfile.open(tmp_path / "take.sigmf", "w") as tar:
        tar.add(folder, "take")
    for path in (collection, folder, tmp_path / "take.sigmf"):
        with opened(path) as source:
            assert source.own_array.positions_m.tolist() == POSITIONS_M
            assert np.array_equal(joined(source), IQ)


@pytest.mark.parametrize(
    ("points", "first", "expected"),
    [
        (POINTS, 0, POSITIONS_M),
        ([{"unknown": True}, *POINTS, {"point": [9, 9, 9]}], 1, POSITIONS_M),
        ([*POINTS[:2], {"unknown": True}], 0, None),
        (POINTS[:2], 0, None),
    ],
)
def test_geometry_is_turned_onto_rtlocs_axes(tmp_path, points, first, expected):
    captures = [CAPTURE | {"spatial:element_geometry": points}]
    with opened(write(tmp_path / "a", captures=captures, spatial__channel_index=first)) as source:
        assert (
            (source.own_array is None)
            if not expected
            else source.own_array.positions_m.tolist() == expected
        )


def test_the_heading_and_the_side_that_rtloc_writes_are_read(tmp_path):
    array = replace(Array.load("kraken-circle:0.2"), heading_deg=-70, tilt_deg=180)
    scene = Scene.load(Path(__file__).parents[2] / "examples/three-emitters.toml")
    simulator = Simulator(scene, Hints.of(array))
    export(simulator, simulator, tmp_path / "a.sigmf-meta", force=False)
    sigmf.fromfile(tmp_path / "a.sigmf-meta").validate()
    with opened(tmp_path / "a.sigmf-meta") as source:
        assert source.own_array.heading_deg == -70
        assert source.own_array.geometry.facing == (0, 0, -1)
        assert source.own_array.positions_m == pytest.approx(array.positions_m)


def test_an_azimuth_that_changes_is_a_pose_and_stays_out_of_annotations(tmp_path):
    captures = [
        CAPTURE | {"spatial:element_geometry": POINTS, "spatial:aperture_azimuth": 10},
        {"core:sample_start": 1000, "spatial:aperture_azimuth": 350},
        {"core:sample_start": 2000},
    ]
    with opened(meta := write(tmp_path / "a", captures=captures)) as source:
        assert source.own_array.heading_deg == 0
        assert [block.pose.heading_deg for block in source] == [10, -10, -10]
    assert {block.pose for block in blocks_of(meta, array=Array(POSITIONS_M))} == {None}
    with Annotator(meta, tmp_path / "b") as annotator:
        annotator.add(replace(estimate(1, 40), heading_deg=10))
    [note] = sigmf.fromfile(tmp_path / "b.sigmf-meta").get_annotations()
    assert note["spatial:signal_bearing"]["azimuth"] == 30


def test_a_recording_lists_every_file_that_it_reads(tmp_path):
    def files(path):
        [recording] = open_recordings([str(path)], Hints())
        return set(recording.files())

    assert files(write_collection(tmp_path)) == set(tmp_path.iterdir())
    pair = {tmp_path / "ch1.sigmf-meta", tmp_path / "ch1.sigmf-data"}
    assert all(files(path) == pair for path in pair)
    (tmp_path / "b.dat").touch()
    assert tmp_path / "b.dat" in files(write(tmp_path / "b", core__dataset="b.dat"))
    (tmp_path / "ch1.sigmf-meta").write_text("{")
    assert all(files(path) == pair for path in pair)


def test_captures_retune_skip_calibration_lose_frames_and_keep_the_date(tmp_path):
    captures = [
        CAPTURE | {"core:datetime": "2024-01-01T00:00:00Z", "core:global_index": 70},
        {"core:sample_start": 1000, "spatial:calibration": {"caltype": "tone"}},
        {"core:sample_start": 1500, "core:frequency": 868e6, "spatial:phase_offset": 90},
        {"core:sample_start": 2000, "core:frequency": 868e6, "core:global_index": 2320},
        CAPTURE | {"core:sample_start": 2500, "core:datetime": "2024-01-01T00:01:00.5Z"},
    ]
    blocks = blocks_of(write(tmp_path / "a", captures=captures))
    assert [
        (b.carrier_hz, b.unix_s - 1704067200, b.skipped_frames, b.lost_frames, b.restart)
        for b in blocks
    ] == [
        (433e6, 0, 0, 0, False),
        (868e6, 1.5, 500, 0, False),
        (868e6, 2.25, 0, 250, False),
        (433e6, 60.5, 0, 0, True),
    ]
    assert np.allclose(joined(blocks), np.r_[IQ[:1000], -1j * IQ[1500:2000], IQ[2000:]])


def test_a_dataset_with_headers_and_an_offset(tmp_path):
    captures = [
        CAPTURE | {"core:sample_start": start, "core:header_bytes": 5} for start in (40, 1040)
    ]
    fields = {"core__dataset": "a.dat", "core__trailing_bytes": 3, "core__offset": 40}
    meta = write(tmp_path / "a", captures=captures, **fields)
    parts = b"first", IQ[:1000].tobytes(), b"again", IQ[1000:].tobytes(), b"end"
    (tmp_path / "a.dat").write_bytes(b"".join(parts))
    assert np.array_equal(read(meta), IQ)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"core__sample_rate": None}, "--rate"),
        ({"core__sample_rate": -1}, "sample rate"),
        ({"core__datatype": "cf16_le"}, "core:datatype"),
        ({"core__num_channels": 10**12}, "channels"),
        ({"core__num_channels": 7}, "cut off"),
        ({"core__dataset": "gone.dat"}, "missing"),
        ({"core__dataset": "./a.sigmf-data"}, "only a file's name"),
        ({"core__dataset": "..\\a.sigmf-data"}, "only a file's name"),
        ({"core__sha512": "0" * 128}, "checksum"),
        ({"captures": []}, "--carrier"),
        ({"captures": [CAPTURE, {"core:sample_start": 10**15}]}, "cut off"),
        ({"annotations": [{"core:sample_start": 0, "core:sample_count": 4000}]}, "cut off"),
    ],
)
def test_bad_metadata_is_refused_with_the_cause(tmp_path, changes, cause):
    assert cause in read_until_refused(write(tmp_path / "a", **changes))[1]


def test_the_user_may_supply_what_is_missing(tmp_path):
    meta = write(tmp_path / "a", captures=[], core__sample_rate=None)
    [block] = blocks_of(meta, sample_rate_hz=2e3, carrier_hz=1e8)
    assert (block.sample_rate_hz, block.carrier_hz) == (2e3, 1e8)
    [block] = blocks_of(write(tmp_path / "b"), sample_rate_hz=2e3, carrier_hz=1e8)
    assert (block.sample_rate_hz, block.carrier_hz) == (1e3, 433e6)


def estimate(time_s, *thetas_deg):
    sources = [Source(7, True, theta, 0.5, None, 2.0, 1.8, 2.4, -20) for theta in thetas_deg]
    fields = {"stream": "a", "run": 0, "seq": 0, "unix_s": None, "frequency_hz": 433e6}
    return Estimate(time_s=time_s, count=len(sources), sources=sources, **fields)


def test_results_become_annotations_in_a_new_file(tmp_path):
    captures = [
        CAPTURE | {"core:global_index": 0},
        CAPTURE | {"core:sample_start": 2000, "core:global_index": 9000},
    ]
    theirs = {"core:sample_start": 100, "core:label": "theirs"}
    meta = write(tmp_path / "a", captures=captures, annotations=[theirs])
    before = meta.read_bytes()
    (tmp_path / "results").mkdir()
    with Annotator(meta, out := tmp_path / "results/b.sigmf-meta", heading_deg=10) as annotator:
        for row in ((0.5,), (1, 40), (1.5, 40.2), (2, -175), (9.2,), (9.7, 40)):
            annotator.add(estimate(*row))
    annotated = sigmf.fromfile(out)
    annotated.validate()
    first, *ours = annotated.get_annotations()
    assert first == theirs
    assert [
        (n["core:sample_start"], n["core:sample_count"], n["spatial:signal_bearing"]["azimuth"])
        for n in ours
    ] == [(500, 1000, pytest.approx(30.2)), (1500, 500, 175), (2200, 500, 30)]
    assert ours[2]["spatial:signal_bearing"] == pytest.approx(
        {"azimuth": 30, "az_error": 0.5, "range": 2, "range_error": 0.3}
    )
    assert not any("spatial:signal_azimuth" in note for note in ours)
    assert np.array_equal(annotated.read_samples(), IQ)
    assert meta.read_bytes() == before


def test_annotating_never_replaces_a_recording(tmp_path):
    meta, other = write(tmp_path / "a"), write(tmp_path / "other")
    for out in (meta, other):
        with pytest.raises(InputError, match="new name"):
            Annotator(meta, out, force=True)
    (tmp_path / "b.sigmf-meta").touch()
    with pytest.raises(InputError, match="--force"):
        Annotator(meta, tmp_path / "b")
