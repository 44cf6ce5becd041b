"""Where a SigMF recording's parts are: in a folder, a tar or a zip, alone or in a collection.

The `sigmf` package holds a compressed archive in memory, and of a collection's archive it pairs one
member's metadata with another's data. So members are found here, and read as streams.
"""

import json
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import msgspec

from rtloc.errors import InputError
from rtloc.hw.files.bytestream import unreadable
from rtloc.hw.files.names import ARCHIVE_ENDINGS, ends
from rtloc.hw.files.sigmf_fields import Collection, CollectionFile, Metadata
from rtloc.hw.hints import check_channels
from rtloc.tomlfile import Schema

META, DATA, COLLECTION = ".sigmf-meta", ".sigmf-data", ".sigmf-collection"
MAX_METADATA_BYTES = 1 << 26
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError)


class Store:
    """The files of the archive at `path`, or else those beside it."""

    def __init__(self, path: Path) -> None:
        self.path, self.archived = path, ends(path, *ARCHIVE_ENDINGS)
        self._sizes: dict[str, int] = {}
        self._members: dict[str, tarfile.TarInfo] = {}
        with self._explaining(path):
            if ends(path, ".sigmf.zip"):
                with zipfile.ZipFile(path) as zipped:
                    self._sizes = {info.filename: info.file_size for info in zipped.infolist()}
            elif self.archived:
                with tarfile.open(path) as tar:
                    self._members = {info.name: info for info in tar if info.isfile()}
                self._sizes = {name: info.size for name, info in self._members.items()}
            else:
                path.stat()

    def names(self, ending: str) -> list[str]:
        """The archive's members with this ending."""
        shown = (name for name in self._sizes if not posixpath.basename(name).startswith("."))
        return [name for name in shown if name.lower().endswith(ending)]

    def find(self, name: str) -> tuple[str, int]:
        """The member's true name, whose ending may be in capitals, and its size."""
        stem, ending = posixpath.splitext(name)
        for spelling in (name, stem + ending.upper()):
            if spelling in self._sizes:
                return spelling, self._sizes[spelling]
            if not self.archived and (file := self.path.parent / spelling).is_file():
                return spelling, file.stat().st_size
        raise InputError(f"{self.path} needs {name}, which is missing; keep its files together")

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """Each member gets its own handle, since a compressed tar is slow to go back."""
        with self._explaining(self.path if self.archived else self.path.parent / name):
            if not self.archived:
                with (self.path.parent / name).open("rb") as file:
                    yield file
            elif self._members:
                with tarfile.open(self.path) as tar:
                    member = tar.extractfile(self._members[name])
                    assert member is not None
                    yield member
            else:
                with zipfile.ZipFile(self.path) as zipped, zipped.open(name) as member:
                    yield member

    def document(self, name: str) -> Any:
        name, size = self.find(name)
        if size > MAX_METADATA_BYTES:
            raise InputError(f"{name} is over 64 MB, too large to be SigMF metadata; check it")
        with self.open(name) as file:
            content = file.read()
        try:
            return json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name} is not valid JSON ({error}); correct it") from None

    @staticmethod
    @contextmanager
    def _explaining(path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unreadable(path, error) from None
        except _DAMAGE:
            raise InputError(f"{path} is truncated or is not an archive; copy it again") from None


@dataclass(frozen=True)
class Stored:
    """One recording: its metadata as written and as understood, and its data's member."""

    store: Store
    name: str
    document: dict[str, Any]
    metadata: Metadata
    meta_name: str
    data_name: str
    data_bytes: int


def load(path: Path) -> tuple[list[Stored], Collection]:
    """The recordings that make up `path`, in the order of their channels."""
    store = Store(path)
    if store.archived:
        entries = store.names(COLLECTION) or store.names(META)
        if len(entries) != 1:
            raise InputError(
                f"{path} holds {len(entries)} recordings or collections, not one; "
                "unpack it with tar, and name the one that you want"
            )
        entry = entries[0]
    else:
        entry = path.stem + META if ends(path, DATA) else path.name
    if not entry.lower().endswith(COLLECTION):
        return [_recording(store, entry)], Collection()

    collection = _convert(store.document(entry), CollectionFile, entry).collection
    check_channels(len(collection.streams), entry)
    recordings = [_recording(store, name) for name in _members(store, entry, collection)]
    # A stable sort: the collection's order stands where the channels have no numbers.
    return sorted(recordings, key=lambda each: each.metadata.whole.channel_index), collection


def parts(path: Path) -> list[Path]:
    """The files beside `path` that belong to it, as far as they can be told if it is damaged."""
    if ends(path, *ARCHIVE_ENDINGS):
        return []
    try:
        recordings = load(path)[0]
    except InputError:
        recordings = []
    pair = [] if ends(path, COLLECTION) else [path.with_suffix(META), path.with_suffix(DATA)]
    named = (name for each in recordings for name in (each.meta_name, each.data_name))
    return [*pair, *(path.parent / name for name in named)]


def without_members(files: list[Path]) -> list[Path]:
    """A folder's files, less the recordings that its collections list."""
    listed: set[str] = set()
    for path in (path for path in files if ends(path, COLLECTION)):
        try:
            store = Store(path)
            collection = _convert(store.document(path.name), CollectionFile, path.name).collection
            listed.update(name.lower() for name in _members(store, path.name, collection))
        except InputError:
            continue  # reported when its turn comes
    return [path for path in files if path.name.lower() not in listed]


def _members(store: Store, entry: str, collection: Collection) -> Iterator[str]:
    for name in collection.names():
        _check_beside(name, f"a name in {entry}'s `core:streams`")
        name = name.removesuffix(META) + META
        # In an archive, each recording may have a folder of its own.
        inside = [each for each in store.names(META) if f"/{each}".endswith(f"/{name}")]
        yield inside[0] if inside else posixpath.join(posixpath.dirname(entry), name)


def _recording(store: Store, name: str) -> Stored:
    label = f"{store.path} ({name})" if store.archived else str(store.path.parent / name)
    document = store.document(name)
    metadata = _convert(document, Metadata, label)
    data_name = posixpath.splitext(name)[0] + DATA
    if dataset := metadata.whole.dataset:
        _check_beside(dataset, f"{label}'s `core:dataset`")
        data_name = posixpath.join(posixpath.dirname(name), dataset)
    return Stored(store, label, document, metadata, store.find(name)[0], *store.find(data_name))


def _check_beside(name: str, field: str) -> None:
    """Metadata from elsewhere must not make rtloc read any file on the machine."""
    if any(sign in name for sign in "/\\\0"):
        raise InputError(
            f"{field} is the path {name!r}, but SigMF allows only a file's name; "
            "put the file beside the metadata, and give its name alone"
        )


def _convert(document: Any, schema: type[Schema], name: str) -> Schema:
    try:
        return msgspec.convert(document, schema, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not valid SigMF: {error}; correct that field") from None
