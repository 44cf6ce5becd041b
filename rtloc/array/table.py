"""An array's positions as CSV: a row for each element."""

import re
from pathlib import Path
from typing import Any

from rtloc.array.keys import ArrayFile
from rtloc.csvfile import Row, number, read_rows
from rtloc.errors import InputError

METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_AXIS = re.compile(r"(?:pos(?:ition)? )?([xyz])(?: pos(?:ition)?)?(?: (?:in )?(\w+))?")
_NUMBERING = ("channel", "ch", "mic", "microphone", "element", "antenna")
_REMEDY = "give it a header with the columns x, y and optionally z, and a row for each element"


def read_table(path: Path) -> ArrayFile:
    rows = read_rows(path)
    try:
        header = next((row for row in rows if {"x", "y"} <= _axes(row).keys()), None)
        if header is None:
            return ArrayFile(positions_m=_bare(rows))
        return ArrayFile(**_headed(header, [row for row in rows if row.line > header.line]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _words(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.lower()))


def _axes(header: Row) -> dict[str, tuple[int, str]]:
    """The column and the unit of each axis that the row names, as in `x`, `Y (mm)` or `z_m`."""
    matches = [(n, _AXIS.fullmatch(_words(cell))) for n, cell in enumerate(header.cells)]
    return {match[1]: (n, match[2] or "") for n, match in matches if match}


def _headed(header: Row, rows: list[Row]) -> dict[str, Any]:
    rows = [row for row in rows if not row.cells[0].startswith("#") or _values(row)]
    for row in rows:
        if any(row.cells[len(header.cells) :]):
            raise InputError(
                f"line {row.line} has more cells than the header; with decimal commas, "
                "separate the cells with semicolons"
            )
    columns = []
    for axis, (column, unit) in sorted(_axes(header).items()):
        if unit not in METRES:
            raise InputError(f"the unit {unit!r} is unknown; use one of {' '.join(METRES).strip()}")
        if axis == "z" and not any(any(row.cells[column : column + 1]) for row in rows):
            continue
        columns.append([_cell(row, column) * METRES[unit] for row in rows])
    keys = {"positions_m": [list(position_m) for position_m in zip(*columns, strict=True)]}
    return keys | _channels(header, rows)


def _cell(row: Row, column: int) -> float:
    cell = row.cells[column] if column < len(row.cells) else ""
    if (value := number(cell)) is None:
        raise InputError(f"line {row.line} has {cell!r} in column {column + 1}; give a number")
    return value


def _channels(header: Row, rows: list[Row]) -> dict[str, Any]:
    """The rows' order, if a column numbers them from 0 or from 1."""
    names = [_words(cell) for cell in header.cells]
    if (name := next((each for each in _NUMBERING if each in names), None)) is None:
        return {}
    column, is_wiring = names.index(name), name.startswith("ch")
    numbers = [number("".join(row.cells[column : column + 1])) for row in rows]
    for first in (0, 1):
        if set(numbers) == set(range(first, first + len(rows))):
            channels = [int(each or 0) - first for each in numbers]
            return {} if channels == sorted(channels) else {"channels": channels}
    if is_wiring:
        raise InputError(
            f"the column `{name}` must number the rows from 0 or from 1, with no gap; "
            "to use only some of an input's channels, write an array file with `channels`"
        )
    return {}


def _values(row: Row) -> list[float]:
    return [value for cell in row.cells if (value := number(cell)) is not None]


def _bare(rows: list[Row]) -> list[list[float]]:
    """Two or three numbers a row, perhaps after a name. Anything that might be more is refused."""
    rows = [row for row in rows if not row.cells[0].startswith("#")]
    while rows and sum(map(bool, rows[0].cells)) == 1:  # a title
        rows.pop(0)
    positions_m = [_values(row) for row in rows]
    for row, values in zip(rows, positions_m, strict=True):
        cells = [cell for cell in row.cells if cell]
        is_alike = len(values) == len(positions_m[0]) and len(cells) - len(values) < 2
        if not (is_alike and len(values) in (2, 3) and number(cells[-1]) is not None):
            raise InputError(f"line {row.line} is not x, y or x, y, z in numbers; {_REMEDY}")
    first = [values[0] for values in positions_m if len(values) == 3]
    if first and first[0] in (0, 1) and first == [first[0] + n for n in range(len(first))]:
        raise InputError(f"its first column may be x or may number the rows; {_REMEDY}")
    return positions_m
