"""`rtloc calibrate --places`: learn a radio array's real response from a survey."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.cli.excerpts import destination, read_excerpt, write_array
from rtloc.cli.text import printable
from rtloc.csvfile import Row, number, read_rows
from rtloc.diagnose.calibrate import Take
from rtloc.diagnose.survey import PLACES, Errors, Outcome, learn, measure
from rtloc.errors import InputError
from rtloc.hw.files.staging import check_free, replacing
from rtloc.models import learnt
from rtloc.models.progress import progress_bar, steps
from rtloc.pipeline.learnt import as_model
from rtloc.service.options import Options
from rtloc.service.reads import files_read
from rtloc.train.survey import train_regressors

COLUMNS = ("file", "theta_deg", "range_m")


class Place(NamedTuple):
    name: str
    theta_deg: float
    range_m: float


def learn_from_places(table: Path, out: str, options: Options) -> None:
    places = read_places(table)
    names = [place.name for place in places]
    path = destination(out, options.force, [*names, str(table)], options)
    model_path = path.with_name(f"{path.stem}.npz")
    check_free(
        [path, model_path], options.force, [*files_read(names, None, options.hints(None)), table]
    )
    measurements = []
    with progress_bar("Reading the recordings"):
        for place in steps(places):
            excerpt, array = read_excerpt([place.name], options)
            array = replace(array, carrier_hz=excerpt.carrier_hz, model=None)
            measurements.append(measure(array, Take(place.name, excerpt, *place[1:])))
    with progress_bar("Testing on places held out"):
        outcome = learn(array, measurements)
    _show(outcome, places)
    if not outcome.is_better:
        print("The plain geometry does as well, so it is kept, with no model.")
        write_array(array, path)
    else:
        write_array(_with_model(array, outcome, model_path), path)


def read_places(table: Path) -> list[Place]:
    """The files' names are relative to the table. Rows before the header are titles."""
    rows = read_rows(table)
    headers = [[_column_name(cell) for cell in row.cells] for row in rows]
    first = next((n for n, cells in enumerate(headers) if {*COLUMNS[:2]} <= {*cells}), None)
    if first is None:
        raise InputError(f"{table} needs a header row: file, theta_deg and, if known, range_m")
    header = headers[first]
    for name in header:
        if name.startswith(("range", "elevation")) and name not in COLUMNS:
            raise InputError(f"{table} has a column {name}; only {', '.join(COLUMNS)} can be used")
        if name in COLUMNS and header.count(name) > 1:
            raise InputError(f"{table} has two columns called {name}; remove one")
    places = [_place(table, header, row) for row in rows[first + 1 :]]
    if not PLACES[0] <= len(places) <= PLACES[1]:
        raise InputError(
            f"{table} lists {len(places)} places, and learning takes {PLACES[0]} to {PLACES[1]}; "
            "a few dozen are good, and for just one or two use --at"
        )
    names = [place.name for place in places]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{table} lists {twice[0]} twice; give each recording one row")
    return places


def _column_name(cell: str) -> str:
    """`Range (m)` is `range_m`."""
    return "_".join(re.findall(r"\w+", cell.lower().replace("°", " deg")))


def _place(table: Path, header: list[str], row: Row) -> Place:
    cells = dict(zip(header, (cell.strip() for cell in row.cells), strict=False))
    name, bearing, distance = (cells.get(column, "") for column in COLUMNS)
    theta_deg = number(bearing.removesuffix("°"))
    range_m = math.inf if distance.lower() in ("", "inf") else number(distance.rstrip(" m"))
    where = f"{table}, line {row.line}"
    if any(cell.strip() for cell in row.cells[len(header) :]):
        raise InputError(f"{where} has more cells than the header; put decimal commas in quotes")
    if not name:
        raise InputError(f"{where} names no file; name one, or remove the row")
    if theta_deg is None or not abs(theta_deg) <= 360:
        raise InputError(f"{where}: theta_deg is {bearing!r}; give degrees, such as -30")
    if range_m is None or not range_m > 0:
        raise InputError(f"{where}: range_m is {distance!r}; give metres, or nothing if it is far")
    if re.match(r"[1-9]\d{0,2},\d{3}\b", distance):
        raise InputError(f"{where}: range_m is {distance!r}, whose comma is ambiguous; use a point")
    name = name.replace("\\", "/")  # as typed on Windows
    return Place(str((table.parent / name).absolute()), theta_deg, range_m)


def _with_model(array: Array, outcome: Outcome, path: Path) -> Array:
    with progress_bar("Training PCA-MSVR on the learnt response"):
        model = as_model(array, outcome.survey, train_regressors(array, outcome.survey))
    with replacing(path) as draft, draft.open("wb") as file:
        learnt.write(file, model)
    print(f"The model is in {printable(str(path))}. Keep it with the array file.")
    return replace(array, model=path.resolve())


def _show(outcome: Outcome, places: list[Place]) -> None:
    print(f"Errors at {len(places)} places, each while it was held out, at ", end="")
    print(f"{outcome.survey.frequency_hz / 1e6:.4f} MHz.\nThey include the labels' own errors.\n")
    print(f"{'':16}{'bearing':>9}{'90%':>9}{'range':>9}{'90%':>9}")
    print(f"{'plain geometry':16}{_row(outcome.plain)}\n{'learnt':16}{_row(outcome.learnt)}\n")
    worst = int(outcome.learnt.theta_deg.argmax())
    name = printable(Path(places[worst].name).name)
    print(f"The worst is {name}, by {outcome.learnt.theta_deg[worst]:.2f}°.")


def _row(errors: Errors) -> str:
    """The median and the 90th percentile of each kind of error."""
    cells = [f"{value:.2f}°" for value in np.quantile(errors.theta_deg, [0.5, 0.9])]
    shares = errors.range_shares[~np.isnan(errors.range_shares)]
    quantiles = np.quantile(shares, [0.5, 0.9], method="higher") if len(shares) else [np.inf] * 2
    cells += [f"{share:.1%}" if np.isfinite(share) else "-" for share in quantiles]
    return "".join(f"{cell:>9}" for cell in cells)
