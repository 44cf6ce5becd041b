"""`rtloc check`: diagnose an array's wiring and geometry."""

import math
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.cli.flags import option, takes
from rtloc.errors import InputError
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.diagnose.findings import Finding, Report


@takes("array", "merge", "input", "band", "out", "force", out="Write the mended array file.")
def check(
    options: Options,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT", help="A recording, or a source as for `run`.")
    ],
    at: Annotated[
        float | None, option("--at", "THETA", "The source's bearing, to show a turned layout.")
    ] = None,
    seconds: Annotated[
        float | None, option("--seconds", "SECONDS", "How much to hear (5 live, 10 of a file).")
    ] = None,
) -> None:
    """Diagnose wiring and geometry from a few seconds of any source. Exits 1 on a fault."""
    from dataclasses import replace

    from rtloc.cli.excerpts import destination, read_excerpt, write_array
    from rtloc.diagnose.check import check as diagnose

    if at is not None and not math.isfinite(at):
        raise InputError("--at is the source's bearing in degrees, such as --at 40")
    path = destination(options.out, options.force, inputs, options) if options.out else None
    excerpt, elements = read_excerpt(inputs, options, seconds)
    report = diagnose(excerpt, elements, at)
    _show(report)
    if path and (report.mend or not report.faults):
        write_array(replace(elements, **report.mend), path)
    elif report.mend:
        print("\nPut that in the array file, or repeat with --out FILE to have it written.")
    elif path:
        print("\nNothing was written, since no array file can mend that.")
    raise typer.Exit(1 if report.faults else 0)


def _show(report: "Report") -> None:
    levels = [f"{channel}:\xa0{level:.0f}" for channel, level in report.levels_db.items()]
    _say("Levels, dB", "   ".join(levels))
    if report.bearings_deg:
        bearings = ", ".join(f"{round(bearing)}°" for bearing in report.bearings_deg)
        _say(
            "Heard",
            f"{'sources' if ',' in bearings else 'a source'} at {bearings}"
            + ", once mended" * bool(report.faults),
        )
    for fault in report.faults:
        print()
        _describe("FAULT", fault)
        for rival in fault.rivals:
            _describe("  or else", rival)
        if fault.rivals:
            _say("", "These look alike from here. Repeat from another direction, with --at THETA.")
    if not report.faults:
        print()
        _say("OK", "no fault found")
    print()
    for number, blind_spot in enumerate(report.unseen):
        _say("Cannot see" * (number == 0), f"- {blind_spot}")


def _describe(label: str, finding: "Finding") -> None:
    _say(label, finding.text)
    for key, value in finding.mend.items():
        print(f"{'':16}{key} = {value}")


def _say(label: str, text: str) -> None:
    hanging = " " * (12 + 2 * text.startswith("- "))
    lines = textwrap.fill(text, 100, initial_indent=label.ljust(12), subsequent_indent=hanging)
    print(lines.replace("\xa0", " "))
