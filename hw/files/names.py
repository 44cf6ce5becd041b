"""What a file's name says about it."""

import re
from collections.abc import Iterable
from pathlib import Path

from rtloc.hw.files.bytestream import unreadable

SOUND_ENDINGS = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac"),
    *(".aif", ".aiff", ".aifc", ".caf", ".au", ".ogg", ".opus", ".mp3"),
)
MATRIX_ENDINGS = (".npy", ".h5", ".hdf5")
ARCHIVE_ENDINGS = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
SIGMF_ENDINGS = (".sigmf-meta", ".sigmf-data", ".sigmf-collection", *ARCHIVE_ENDINGS)
RAW_ENDINGS = {
    ".cf32": "cf32",
    ".cfile": "cf32",
    ".ci16": "ci16",
    ".cs16": "ci16",
    ".ci8": "ci8",
    ".cs8": "ci8",
    ".cu8": "cu8",
}
_NOTES = (".toml", ".json", ".jsonl", ".csv", ".txt", ".md", ".xml", ".png", ".log")


def ends(path: Path, *endings: str) -> bool:
    return path.name.lower().endswith(endings)


def natural_order(paths: Iterable[Path]) -> list[Path]:
    """Sorted with take2 before take10, and without regard to case."""

    def key(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"([0-9]+)", str(path.with_suffix("")).casefold())
        return [int(part) if n % 2 else part for n, part in enumerate(parts)], str(path)

    return sorted(paths, key=key)


def look_globbed(paths: list[Path]) -> bool:
    """Whether `paths` are as a shell expands mic*.wav, with mic10 before mic2, in some locale."""
    plain = [str(path) for path in paths]
    letters = [re.sub(r"[\W_]", "", name).casefold() for name in plain]
    return plain == sorted(plain) or letters == sorted(letters)


def is_recording(path: Path, raw: bool) -> bool:
    """Whether a folder's file is worth opening. Raw samples go by any name."""
    if ends(path, ".sigmf-data", *_NOTES):
        return False
    return raw or ends(path, *SOUND_ENDINGS, *SIGMF_ENDINGS, *RAW_ENDINGS)


def listing(folder: Path) -> list[Path]:
    """A folder's files in natural order, without hidden ones such as macOS's ._take1.wav."""
    try:
        shown = [path for path in folder.iterdir() if not path.name.startswith(".")]
        return natural_order(path for path in shown if not path.is_dir())
    except OSError as error:
        raise unreadable(folder, error) from None
