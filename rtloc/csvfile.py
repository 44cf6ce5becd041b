"""Reading the small tables that users save from a spreadsheet or type by hand."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from rtloc.errors import InputError
from rtloc.tomlfile import read_bytes

_DELIMITERS = ";\t,| "  # where two fit, as in `0,1;0,2`, the first is meant
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d+)?", re.IGNORECASE)


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]


def read_rows(path: Path) -> list[Row]:
    """The rows that are not empty, split by whichever delimiter sets the most numbers apart."""
    text = read_bytes(path).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    try:
        splits = [_split(text, delimiter) for delimiter in _DELIMITERS]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV: {error}; save it again") from None
    return max(splits, key=lambda rows: sum(_holds_numbers(row.cells) for row in rows))


def number(cell: str) -> float | None:
    """The cell's value, with a decimal point or comma; None if it is anything else."""
    return float(cell.replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(cell) else None


def _split(text: str, delimiter: str) -> list[Row]:
    if delimiter == " ":  # the mark before numpy.savetxt's header is no cell
        text = re.sub(r"^# +", "#", text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = (Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [row for row in rows if any(row.cells)]


def _holds_numbers(cells: list[str]) -> bool:
    """Whether this is a row of data: several cells, with a number and no stray delimiter."""
    is_clean = not any(re.search(r"\d,$|[;\t]", cell) for cell in cells)
    return is_clean and len(cells) > 1 and any(number(cell) is not None for cell in cells)
