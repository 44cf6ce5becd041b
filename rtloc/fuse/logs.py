"""Reading back the logs of estimates that `run`, `replay` and `listen` write."""

import csv
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import msgspec

from rtloc.errors import InputError
from rtloc.messages import Estimate

ENDINGS = (".jsonl", ".ndjson", ".json", ".csv", ".log", ".txt")

_log = logging.getLogger(__name__)


def read_log(path: Path, quiet: bool = False) -> Iterator[Estimate]:
    """The estimates in a JSON Lines or CSV file. A line that a crash has cut is passed over."""
    good, first_fault = 0, None
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = (line for line in file if line.strip(" \0\r\n\t,;"))
            first = next(lines, "")
            parse = _json_lines if first.lstrip(" \0").startswith("{") else _csv_rows
            for item in parse(first, lines):
                if isinstance(item, Estimate):
                    good += 1
                    yield item
                else:
                    first_fault = first_fault or item
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path} is not a log in UTF-8 text; give it as rtloc wrote it") from None
    if not good:
        cause = f" ({first_fault})" if first_fault else ""
        raise InputError(
            f"{path} holds no estimates{cause}; give a recording, or the log that --out wrote"
        )
    if first_fault and not quiet:
        _log.warning("%s has damaged lines, which are left out (%s)", path, first_fault)


def _json_lines(first: str, lines: Iterable[str]) -> Iterator[Estimate | Exception]:
    decode = msgspec.json.Decoder(Estimate).decode
    for line in chain([first], lines):
        try:
            yield decode(line.strip("\0"))
        except (msgspec.DecodeError, RecursionError) as error:
            yield error


def _csv_rows(header: str, lines: Iterable[str]) -> Iterator[Estimate | Exception]:
    """A spreadsheet may have saved it with semicolons, and then with decimal commas."""
    delimiter = max(",;\t", key=header.count)
    rows = csv.DictReader(chain([header], lines), delimiter=delimiter, skipinitialspace=True)
    for _, group in groupby(rows, lambda row: (row.get("stream"), row.get("run"), row.get("seq"))):
        records = [{key: _value(key, cell) for key, cell in row.items() if key} for row in group]
        sources = [record for record in records if record.get("id") is not None]
        try:
            yield msgspec.convert(records[0] | {"sources": sources}, Estimate, strict=False)
        except msgspec.ValidationError as error:
            yield error


def _value(key: str, cell: str | None) -> Any:
    if key in ("stream", "label"):
        return cell or None
    return cell.strip().replace(",", ".").lower() or None if cell else None
