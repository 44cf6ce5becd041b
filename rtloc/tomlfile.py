"""Reading the files that users type: arrays, scenes and settings. Most are TOML."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from rtloc.errors import InputError

MAX_BYTES = 1 << 20
Schema = TypeVar("Schema", bound=msgspec.Struct)


def read_bytes(path: Path) -> bytes:
    """The whole of a file that a person could have typed."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, too large to be settings; check the name")
    return content


def is_toml(path: Path) -> bool:
    try:
        return bool(tomllib.loads(read_bytes(path).decode("utf-8-sig", errors="replace")))
    except tomllib.TOMLDecodeError:
        return False


def read_toml(path: Path, schema: type[Schema]) -> Schema:
    """The file at `path`, validated against `schema`, which should forbid unknown fields."""
    try:
        return msgspec.convert(tomllib.loads(read_bytes(path).decode("utf-8-sig")), schema)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}; correct that line") from None
    except msgspec.ValidationError as error:
        own = error.__cause__ if isinstance(error.__cause__, InputError) else None
        raise InputError(f"{path}: {own or _explain(str(error), schema)}") from None


def read_libconfig(path: Path, schema: type[Schema], kind: str) -> Schema:
    """The parts of another program's file that `schema` names."""
    import libconf

    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    try:
        return msgspec.convert(libconf.loads(text, includedir=str(path.parent)), schema)
    except (libconf.ConfigParseError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path} is not a valid {kind}: {error}; correct it") from None


def _explain(complaint: str, schema: type[msgspec.Struct]) -> str:
    complaint = complaint.replace("`$.", "`").replace(" | null", "")
    unknown = re.search(r"unknown field `(.*?)`", complaint)
    if not unknown:
        return f"{complaint}; correct that key"
    if unknown[1] in schema.__struct_encode_fields__:  # a key belongs to the table above it
        return f"`{unknown[1]}` is inside a table; move it above the first line that starts with ["
    keys = sorted(set(_keys(msgspec.inspect.type_info(schema))) - {unknown[1]})
    nearest = difflib.get_close_matches(unknown[1].lower(), keys, n=1, cutoff=0.5)
    remedy = f"did you mean `{nearest[0]}`?" if nearest else f"the keys are {', '.join(keys)}"
    return f"unknown key `{unknown[1]}`; {remedy}"


def _keys(kind: msgspec.inspect.Type) -> Iterator[str]:
    """Every key that a schema allows, at any depth."""
    match kind:
        case msgspec.inspect.StructType(fields=fields):
            for field in fields:
                yield field.encode_name
                yield from _keys(field.type)
        case msgspec.inspect.CollectionType(item_type=item):
            yield from _keys(item)
        case msgspec.inspect.UnionType(types=options):
            for option in options:
                yield from _keys(option)
