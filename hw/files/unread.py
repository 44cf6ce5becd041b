"""Formats that rtloc does not read, so that each is refused by its name."""

import re
from pathlib import Path

from rtloc.errors import InputError

_FFMPEG = "convert it with `ffmpeg -i IN -c:a pcm_s24le OUT.wav`"
_NPY = "write its samples with numpy.save, and give --rate"
# What a file begins with, what it is then, and how to convert it.
_FORMATS = [
    (rb"....(ftyp|moov)", "MP4, M4A or QuickTime", _FFMPEG),
    (rb"\x1a\x45\xdf\xa3", "Matroska or WebM", _FFMPEG),
    (rb"RIFF....AVI ", "AVI", _FFMPEG),
    (rb"\x30\x26\xb2\x75", "Windows Media", _FFMPEG),
    (rb"\xff[\xf1\xf9]", "AAC", _FFMPEG),
    (rb"wvpk", "WavPack", _FFMPEG),
    (rb"caff", "a compressed or damaged CAF", _FFMPEG),
    (rb"MATLAB", "a MATLAB file", "write its samples with MATLAB's audiowrite"),
    (rb"PK\x03\x04.{26}[^/]*\.npy", "a NumPy archive", f"open it with numpy.load, {_NPY}"),
    (rb"PK\x03\x04|\x1f\x8b\x08|\xfd7zXZ|7z\xbc\xaf", "a compressed archive", "unpack it first"),
    (rb"TDSm", "LabVIEW's TDMS", f"open it with npTDMS, {_NPY}"),
    (rb"#ROSBAG|\x89MCAP", "a ROS bag", f"open it with the rosbags package, {_NPY}"),
    (rb"[0-9 ]{6}[DRQM][ \0]|MS\x03", "miniSEED", f"open it with ObsPy, {_NPY}"),
    (rb"(\xef\xbb\xbf)?[ -~\t\r\n]+\Z", "text", f"if numpy.loadtxt reads it, {_NPY}"),
]


def refusal(path: Path) -> InputError:
    """Why a file that libsndfile could not open is not read."""
    with path.open("rb") as file:
        start = file.read(256)
    for pattern, name, remedy in _FORMATS:
        if re.match(pattern, start, re.DOTALL):
            return InputError(f"{path} is {name}, which rtloc does not read; {remedy}")
    return InputError(
        f"{path} is damaged or is not a sound file; export it as WAV or FLAC, "
        "or for raw samples give --format and --rate"
    )
