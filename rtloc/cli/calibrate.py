"""`rtloc calibrate`: measure each channel's gain, phase and delay."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.cli import flags
from rtloc.cli.flags import option
from rtloc.cli.text import printable
from rtloc.errors import InputError

if TYPE_CHECKING:
    from rtloc.array.array import Array

PLACE = "FILE=THETA[,RANGE[,ELEVATION]]"


def calibrate(
    context: typer.Context,
    at: Annotated[
        list[str],
        option("--at", PLACE, "A recording of one source, and where it was; far if no RANGE."),
    ],
    out: Annotated[str, option("--out", "FILE", "The array file to write.")],
    array: flags.ArrayName = None,
    force: flags.Force = False,
    rate: flags.Rate = None,
    input_channels: flags.InputChannels = None,
    format: flags.Format = None,
    iq: flags.Iq = False,
    carrier: flags.Carrier = None,
    band: flags.Band = None,
) -> None:
    """Learn each channel's gain, phase and delay from a source at known places."""
    from rtloc.cli.excerpts import destination, read_excerpt, write_array
    from rtloc.diagnose.calibrate import Take
    from rtloc.diagnose.calibrate import calibrate as measure
    from rtloc.service.options import Options

    places = [_place(text) for text in at]
    path = destination(out, force, [name for name, _ in places])
    options, takes = Options.from_flags(context.params), []
    for name, place in places:
        excerpt, elements = read_excerpt([name], options)
        takes.append(Take(name, excerpt, *place))
    calibrated, offsets_deg = measure(elements, takes)
    _show(calibrated, takes[0].excerpt.rate_hz)
    if len(takes) == 1:
        print("From one place, a wrong bearing or channel order passes for errors; add a second.")
    else:
        for take, offset_deg in zip(takes, offsets_deg, strict=True):
            print(f"{printable(take.name)} agrees with that to {offset_deg:.1f}° of phase (RMS)")
    write_array(calibrated, path)


def _place(text: str) -> tuple[str, list[float]]:
    name, _, numbers = text.rpartition("=")
    try:
        place = [float(number) for number in numbers.split(",")]
        theta_deg, range_m, elevation_deg = [*place, *[math.inf, 0.0][len(place) - 1 :]]
        if name and math.isfinite(theta_deg) and range_m > 0 and abs(elevation_deg) <= 90:
            return name, place
    except ValueError:
        pass
    raise InputError(
        f"cannot read --at {text}; write {PLACE} in degrees and metres, "
        "such as --at left.wav=-30,1.5"
    )


def _show(array: "Array", rate_hz: float) -> None:
    print("channel  gain dB  phase °  delay, samples")
    errors = array.gain_db or (), array.phase_deg or (), array.delay_s or ()
    for row in zip(array.channels or range(len(array)), *errors, strict=True):
        print(f"{row[0]:7}  {row[1]:+7.2f}  {row[2]:+7.1f}  {row[3] * rate_hz:+14.3f}")
    print()
