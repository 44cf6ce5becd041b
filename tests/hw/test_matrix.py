import gzip
import io
import sys

import numpy as np
import pytest
import scipy.io

from tests.hw.reading import blocks_of, iq_noise, joined, noise, read, read_until_refused

SOUND = noise(100_000, 3)


def saved(save, *values):
    save(file := io.BytesIO(), *values)
    return file.getvalue()


@pytest.mark.parametrize(
    "values",
    [
        SOUND,
        SOUND.T.astype(">f8", order="C"),
        np.asfortranarray(SOUND * 2**15, "i2"),
        (SOUND.T * 2**31).astype(">i4"),
        (SOUND * 128 + 128).astype("u1"),
    ],
    ids=lambda values: f"{values.dtype}{values.shape}",
)
def test_npy_reads_the_same_in_any_type_and_orientation(tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    blocks = blocks_of(tmp_path, sample_rate_hz=8e3)
    assert np.array_equal(joined(blocks), SOUND)
    assert (blocks[0].samples.dtype, blocks[0].sample_rate_hz) == (np.float32, 8e3)


def test_npy_may_be_iq_or_one_file_a_channel(tmp_path):
    for m, channel in enumerate(iq_noise(500, 2).T):
        np.save(tmp_path / f"{m}.npy", channel.astype(complex))
    samples = read(tmp_path, merge=True, sample_rate_hz=1e6, carrier_hz=433e6)
    assert np.array_equal(samples, iq_noise(500, 2))
    assert "--rate" in read_until_refused(tmp_path / "0.npy")[1]


def test_acoulars_hdf5(tmp_path, monkeypatch):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("time_data", data=SOUND, chunks=True).attrs["sample_freq"] = 51200
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["time_data"] = h5py.ExternalLink(path, "time_data")
    blocks = blocks_of(path, sample_rate_hz=16e3)
    assert np.array_equal(joined(blocks), SOUND)
    assert blocks[0].sample_rate_hz == 51200
    assert "no dataset `time_data`" in read_until_refused(tmp_path / "link.h5")[1]
    path.write_bytes(path.read_bytes()[:9000])
    assert "truncated" in read_until_refused(path)[1]
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install h5py" in read_until_refused(path)[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (saved(np.save, SOUND)[:5000], "truncated"),
        (saved(np.save, np.array([{}, {}])), "not an array of numbers"),
        (saved(np.save, np.zeros((9, 2, 2))), "(frames, channels)"),
        (saved(np.save, np.zeros((9, 2), int)), "holds int64"),
        (saved(np.savez, SOUND[:9]), "is a NumPy archive"),
        (saved(scipy.io.savemat, {"a": {"b": 1}}), "is a MATLAB file"),
        (saved(np.savetxt, SOUND[:9]), "is text"),
        (gzip.compress(b"RIFF"), "unpack it"),
        (b"\0\0\0\x1cftypM4A " + bytes(99), "is MP4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_refused_by_its_name(tmp_path, content, cause):
    (tmp_path / "take").write_bytes(content)
    assert cause in read_until_refused(tmp_path / "take", sample_rate_hz=8e3)[1]
