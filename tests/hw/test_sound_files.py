import os
import struct
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_live, open_recordings
from rtloc.hw.source import Outage
from tests.hw.reading import (
    blocks_of,
    collect,
    iq_noise,
    joined,
    noise,
    read,
    read_until_refused,
    take_blocks,
)

SOUND = noise(20_001, 3)
PCM = (SOUND * 2**15).astype("<i2").tobytes()
RADIO = {"sample_rate_hz": 1e6, "channel_count": 3, "carrier_hz": 433e6}


def wav_header(data_bytes, channels=3, rate_hz=16000):
    form = struct.pack("<HHIIHH", 1, channels, rate_hz, rate_hz * channels * 2, channels * 2, 16)
    riff = struct.pack("<4sI8sI", b"RIFF", min(data_bytes + 36, 2**32 - 1), b"WAVEfmt ", 16)
    return riff + form + b"data" + struct.pack("<I", data_bytes)


@contextmanager
def piped(content=None):
    """Standard input becomes a pipe: fed `content` in odd pieces, or else left to the caller."""
    reader, writer = os.pipe()
    kept = os.dup(0)
    os.dup2(reader, 0)
    os.close(reader)

    def feed():
        with os.fdopen(writer, "wb", buffering=0) as pipe:
            for start in range(0, len(content), 1001):
                pipe.write(content[start : start + 1001])

    if content is not None:
        threading.Thread(target=feed, daemon=True).start()
    try:
        yield writer
    finally:
        os.dup2(kept, 0)
        os.close(kept)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(
            (format, subtype)
            for format in ("WAV", "WAVEX", "RF64", "W64")
            for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        ),
        *((format, size) for format in ("FLAC", "AIFF", "CAF") for size in ("PCM_16", "PCM_24")),
    ],
)
def test_every_container_and_sample_size_reads_the_same(tmp_path, format, subtype):
    path = tmp_path / "Prise été [1].WAV"
    soundfile.write(path, SOUND, 44100, subtype, format=format)
    blocks = blocks_of(path)
    assert np.array_equal(joined(blocks), SOUND)
    assert (blocks[0].samples.dtype, blocks[0].sample_rate_hz) == (np.float32, 44100)
    if format in ("WAV", "WAVEX", "RF64"):
        with piped(path.read_bytes()):
            assert np.array_equal(read("-"), SOUND)


@pytest.mark.parametrize("subtype", ["PCM_24", "PCM_32", "ULAW"])
def test_low_bits_agree_with_libsndfile(tmp_path, subtype):
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(3000)).reshape(-1, 3), 8000, subtype)
    assert np.array_equal(
        read(tmp_path / "a.wav"), soundfile.read(tmp_path / "a.wav", dtype="f4")[0]
    )


@pytest.mark.parametrize("claimed", [0, 0xFFFFFFFF, 0x80000000, 0x7FFFF000, 600, 601])
def test_a_killed_recorders_wav_is_read_in_full(tmp_path, claimed):
    content = wav_header(claimed) + PCM + b"\1\2\3"
    (tmp_path / "a.wav").write_bytes(content)
    assert np.array_equal(read(tmp_path / "a.wav"), SOUND)
    with piped(content):
        assert np.array_equal(read("-"), SOUND)


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "W64"])
def test_a_file_that_was_never_closed_is_read_in_full(tmp_path, format):
    with soundfile.SoundFile(tmp_path / "open", "w", 16000, 3, format=format) as file:
        file.write(SOUND)
        file.flush()
        assert np.array_equal(read(tmp_path / "open"), SOUND)


@pytest.mark.parametrize("trailer", [b"LIST\4\0\0\0INFO", b"ID3\3" + bytes(60), b"id3 \0\0\0\0"])
def test_metadata_after_the_samples_is_not_sound(tmp_path, trailer):
    (tmp_path / "a.wav").write_bytes(wav_header(len(PCM)) + PCM + trailer)
    assert np.array_equal(read(tmp_path / "a.wav"), SOUND)


@pytest.mark.parametrize("silent_frames", [0, 30_000])
@pytest.mark.parametrize(
    ("step", "level", "shift", "mask"),
    [(1, 1, 0, 0xFFFFFF), (1, 1, 0, -1), (256, 1, 0, 0xFFFFFF), (1, 1, 8, -1), (1, 1e-3, 8, -1)],
)
def test_24_bits_at_either_end_of_32(tmp_path, silent_frames, step, level, shift, mask):
    values = (level * np.sin(np.arange(6000)) * 2**22 // step * step).astype("<i4").reshape(-1, 3)
    values = np.pad(values, [(silent_frames, 0), (0, 0)])
    header = bytearray(wav_header(values.nbytes))
    header[32:36] = struct.pack("<HH", 12, 24)
    content = header + (values << shift & mask).tobytes() + b"LIST\4\0\0\0INFO"
    (tmp_path / "a.wav").write_bytes(content)
    assert np.array_equal(read(tmp_path / "a.wav"), values / 2**23)
    with piped(content):
        assert np.array_equal(read("-"), values / 2**23)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_an_ogg_whose_channel_order_is_ambiguous_is_refused(tmp_path, subtype):
    for channels in (4, 8, 9):
        soundfile.write(tmp_path / f"{channels}.ogg", noise(2000, channels) / 2, 16000, subtype)
    assert "order is ambiguous" in read_until_refused(tmp_path / "8.ogg")[1]
    assert [read(tmp_path / f"{n}.ogg").shape[1] for n in (4, 9)] == [4, 9]


def test_a_flac_that_does_not_state_its_length(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", SOUND, 16000)
    content = bytearray(path.read_bytes())
    content[22:26] = bytes(4)
    path.write_bytes(content)
    assert np.array_equal(read(path), SOUND)


def test_a_pipe_may_hold_one_wav_after_another():
    with piped(wav_header(604) + PCM[:604] + wav_header(0x80000000) + PCM[600:]):
        assert np.array_equal(read("-"), SOUND)


@pytest.mark.parametrize("format", ["WAV", "WAVEX", "RF64", "W64", "FLAC", "AIFF", "CAF", "AU"])
@pytest.mark.parametrize("kept", [0.001, 0.6, 0.999])
def test_a_truncated_file_is_never_silently_short(tmp_path, format, kept):
    soundfile.write(path := tmp_path / "a", SOUND, 16000, format=format)
    os.truncate(path, int(path.stat().st_size * kept))
    blocks, message = read_until_refused(path)
    assert "truncated" in message or "damaged" in message
    if kept > 0.5 and format != "CAF":  # libsndfile will not open that
        assert np.array_equal(joined(blocks)[:4000], SOUND[:4000])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"not sound at all\0", "not a sound file"),
        (wav_header(0), "no samples"),
        (wav_header(0) + b"LIST\4\0\0\0INFO", "no samples"),
        (wav_header(0)[:30], "cut off"),
        (wav_header(600, rate_hz=0) + PCM, "sample rate"),
        (wav_header(600, channels=0) + PCM, "0 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    assert cause in read_until_refused(tmp_path / "a.wav")[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_header_raises_nothing_but_input_errors(tmp_path, seed):
    rng, refused = np.random.default_rng(seed), 0
    soundfile.write(path := tmp_path / "a", SOUND[:99], 8000, format=("WAV", "WAVEX", "RF64")[seed])
    clean = np.fromfile(path, np.uint8)
    for _ in range(100):
        damaged = clean.copy()
        damaged[rng.integers(0, 100, 3)] = rng.integers(0, 256, 3)
        damaged.tofile(path)
        try:
            assert len(read(path))
        except InputError:
            refused += 1
    assert 10 < refused < 100


@pytest.mark.parametrize(
    ("format", "dtype", "scale", "zero"),
    [
        ("s16", "<i2", 2**15, 0),
        ("s32", "<i4", 2**31, 0),
        ("f32", "<f4", 1, 0),
        ("cf32", "<f4", 1, 0),
        ("ci16", "<i2", 2**15, 0),
        ("ci8", "i1", 128, 0),
        ("cu8", "u1", 128, 128),
    ],
)
def test_raw_samples_from_a_file_or_a_pipe(tmp_path, format, dtype, scale, zero):
    samples = iq_noise(5000, 3) if format[0] == "c" else SOUND
    content = (samples.view("f4") * scale + zero).astype(dtype).tobytes()
    (tmp_path / "a.bin").write_bytes(content)
    assert np.array_equal(read(tmp_path / "a.bin", format=format, **RADIO), samples)
    with piped(content):
        assert np.array_equal(read("-", format=format, **RADIO), samples)


def test_raw_samples_must_be_described_and_whole(tmp_path):
    (path := tmp_path / "a.CF32").write_bytes(iq_noise(100, 3).tobytes()[:-4])
    assert "--rate" in read_until_refused(path, **RADIO | {"sample_rate_hz": None})[1]
    assert "--carrier" in read_until_refused(path, **RADIO | {"carrier_hz": None})[1]
    blocks, message = read_until_refused(path, **RADIO)
    assert (len(joined(blocks)), "cut off" in message) == (99, True)
    with piped(wav_header(0) + PCM[:600]):
        assert "is a WAV" in read_until_refused("-", format="s16", **RADIO)[1]


def test_iq_pairs_in_a_wav(tmp_path):
    samples = iq_noise(1000, 3)
    soundfile.write(tmp_path / "iq.wav", samples.view("f4"), 48000)
    [block] = blocks_of(tmp_path / "iq.wav", iq=True, carrier_hz=7e6)
    assert np.array_equal(block.samples, samples)
    assert block.carrier_hz == 7e6
    soundfile.write(tmp_path / "odd.wav", SOUND, 48000)
    assert "I, Q pairs" in read_until_refused(tmp_path / "odd.wav", iq=True, carrier_hz=7e6)[1]


def test_a_stalled_pipe_is_an_outage_and_then_carries_on():
    with piped() as writer, open_live("-", Hints()) as source:
        items = iter(source)
        assert isinstance(next(items), Outage)
        os.write(writer, wav_header(0x80000000) + PCM[:601])
        before = collect(items, lambda got: isinstance(got[-1], Outage))
        os.write(writer, PCM[601:1200])
        os.close(writer)
        assert np.array_equal(joined(before + take_blocks(items, 1)), SOUND[:200])
        assert not list(items)


def test_mono_files_merge_in_natural_order(tmp_path):
    sound = noise(20_000, 11)
    for m in range(11):
        ending, spare = (".flac", 0) if m % 2 else (".WAV", m)
        soundfile.write(tmp_path / f"Mic {m + 1}{ending}", np.pad(sound[:, m], (0, spare)), 16000)
    assert np.array_equal(read(tmp_path, merge=True), sound)
    as_a_shell_lists_them = sorted(tmp_path.iterdir())
    assert np.array_equal(read(*as_a_shell_lists_them, merge=True), sound)
    given = read(tmp_path / "Mic 2.flac", tmp_path / "Mic 1.WAV", merge=True)
    assert np.array_equal(given, sound[:, [1, 0]])


def test_files_that_are_not_one_take_do_not_merge(tmp_path):
    for name, frames, rate_hz in (("a", 9000, 16000), ("b", 6000, 16000), ("c", 9000, 8000)):
        soundfile.write(tmp_path / f"{name}.wav", SOUND[:frames, 0], rate_hz)
    a, b, c = sorted(tmp_path.iterdir())
    assert "b.wav is shorter" in read_until_refused(a, b, merge=True)[1]
    assert "8000 Hz" in read_until_refused(a, c, merge=True)[1]


def test_a_folder_is_a_batch_in_natural_order(tmp_path):
    wanted = ["a.flac", "take2.WAV", "Take10.wav", "x.sigmf-meta"]
    for name in (*wanted, "._take2.WAV", "array.toml", "x.sigmf-data"):
        (tmp_path / name).touch()
    (tmp_path / "empty").mkdir()
    names = [each.name for each in open_recordings([str(tmp_path)], Hints())]
    assert names == [str(tmp_path / name) for name in wanted]
    empty, *rest = open_recordings([str(tmp_path / "empty"), str(tmp_path)], Hints())
    assert len(rest) == len(wanted)
    with pytest.raises(InputError, match="no recordings"):
        empty.open()


@pytest.mark.parametrize(
    "hints", [{"sample_rate_hz": 1e12}, {"sample_rate_hz": np.nan}, {"channel_count": 10**6}]
)
def test_input_beyond_the_limits_is_refused(hints):
    with pytest.raises(InputError, match="must be"):
        Hints(**hints)
