"""`rtloc calibrate`: measure each channel's gain, phase and delay, or learn the whole array."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rtloc.cli.flags import option, takes
from rtloc.cli.text import printable
from rtloc.errors import InputError
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.array.array import Array

PLACE = "FILE=THETA[,RANGE[,ELEVATION]]"


@takes("array", "input", "band", "out", "force", out="The array file to write.")
def calibrate(
    options: Options,
    at: Annotated[
        list[str] | None,
        option("--at", PLACE, "A recording of one source, and where it was; far if no RANGE."),
    ] = None,
    table: Annotated[
        Path | None,
        option("--places", "CSV", "Learn a radio's whole response from: file, theta_deg, range_m."),
    ] = None,
) -> None:
    """Learn each channel's errors, or a radio array's whole response, from known places."""
    if bool(at) == bool(table):
        raise InputError(f"give either --at {PLACE}, once or more, or --places CSV")
    if not options.out:
        raise InputError("say which array file to write with --out FILE")
    if table:
        from rtloc.cli.places import learn_from_places

        learn_from_places(table, options.out, options)
    else:
        _measure_channels(at or [], options.out, options)


def _measure_channels(at: list[str], out: str, options: Options) -> None:
    from rtloc.cli.excerpts import destination, read_excerpt, write_array
    from rtloc.diagnose.calibrate import Take
    from rtloc.diagnose.calibrate import calibrate as measure

    places = [_place(text) for text in at]
    path, recorded = destination(out, options.force, [name for name, _ in places], options), []
    for name, place in places:
        excerpt, elements = read_excerpt([name], options)
        recorded.append(Take(name, excerpt, *place))
    calibrated, offsets_deg = measure(elements, recorded)
    _show(calibrated, recorded[0].excerpt.rate_hz)
    if len(recorded) == 1:
        print("From one place, a wrong bearing or channel order passes for errors; add a second.")
    else:
        for take, offset_deg in zip(recorded, offsets_deg, strict=True):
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
