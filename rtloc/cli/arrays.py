"""`rtloc arrays`: list the presets, or draw one array."""

import math
import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from rtloc.angles import wrap_deg
from rtloc.cli.flags import option, takes
from rtloc.cli.text import printable
from rtloc.service.options import Options

if TYPE_CHECKING:
    from rtloc.array.array import Array
    from rtloc.array.zones import Zone


@takes("carrier", carrier="A radio's frequency, to say how far it can range.")
def arrays(
    options: Options,
    name: Annotated[
        str | None, typer.Argument(help="A preset, a shape or a file.", show_default=False)
    ] = None,
    toml: Annotated[bool, option("--toml", None, "Print it as an array file, to edit.")] = False,
) -> None:
    """List the presets, or draw an array and say how far it can range."""
    if name is None:
        _list()
        return
    from dataclasses import replace

    from rtloc.array.array import Array
    from rtloc.array.file import dumps
    from rtloc.view.sketch import sketch

    array = Array.load(name)
    if options.carrier is not None:
        array = replace(array, carrier_hz=options.carrier)
    if toml:
        typer.echo(dumps(array).encode(), nl=False)  # TOML is UTF-8, whatever the terminal is
        return
    print(printable(name), "", sketch(array), "", sep="\n")
    for label, text in _facts(name.lower(), array):
        indents = {"initial_indent": label.ljust(12), "subsequent_indent": " " * 12}
        print(textwrap.fill(printable(text), 96, **indents))  # type: ignore[arg-type]


def _list() -> None:
    from rtloc.array.names import SHAPES
    from rtloc.array.presets import presets

    print(f"{'preset':20}{'board':32}mics  channels  rate Hz")
    for name, preset in presets().items():
        print(
            f"{name:20}{preset.title:32}{len(preset.channels):4}{preset.input_channels:10}"
            f"{preset.sample_rate_hz:9.0f}{'  partly unverified' * bool(preset.unverified)}"
        )
    print("\nShapes:", *SHAPES.values(), sep="\n  ")
    print(
        "\n--array also takes a TOML file, positions as CSV, Acoular's XML or an ODAS .cfg."
        "\n`rtloc arrays NAME` draws any of them."
    )


def _facts(name: str, array: "Array") -> list[tuple[str, str]]:
    from rtloc.array.presets import presets
    from rtloc.array.scale import doubt_about_scale

    geometry, preset = array.geometry, presets().get(name)
    shape, senses = {
        1: ("in a line", "bearing, on the side that it faces; it cannot tell front from back"),
        2: ("in a plane", "bearing and elevation, on the side that it faces"),
        3: ("in three dimensions", "bearing and elevation all round"),
    }[geometry.dims]
    is_radio = bool(array.carrier_hz) or name.startswith("kraken")
    wiring = ", ".join(map(str, array.channels or range(len(array))))
    wiring += f" of {array.input_channels}" * bool(array.input_channels)
    wiring += f", at {array.sample_rate_hz:.0f} Hz" if array.sample_rate_hz else ""
    zero = "along +y" + f", turned by a heading of {array.heading_deg:g}°" * bool(array.heading_deg)
    facts = [
        ("Board", preset and preset.title),
        ("Elements", f"{len(array)} {shape}, {geometry.aperture_m:.3g} m across"),
        ("Channels", wiring),
        ("0°", f"{preset.zero if preset else zero}; bearings grow clockwise, seen from above"),
        ("Tilt", array.tilt_deg and f"{array.tilt_deg:g}° about x, and drawn as mounted"),
        ("Senses", senses),
        ("Faces", _faces(array)),
        ("Range", _reach(array, is_radio)),
        *(("Zone", _zone(zone)) for zone in array.zones),
        ("Model", array.model and str(array.model)),
        ("Source", preset and preset.source),
        ("Unverified", preset and "; ".join(preset.unverified)),
        ("Note", preset and preset.advice),
        (
            "Doubt",
            bool(array.carrier_hz) == is_radio and doubt_about_scale(array, array.carrier_hz),
        ),
    ]
    return [(label, text) for label, text in facts if text]


def _faces(array: "Array") -> str | None:
    if array.geometry.facing is None:
        return None
    x, y, z = array.geometry.facing
    elevation_deg = round(math.degrees(math.atan2(z, math.hypot(x, y))))
    slope = "up" if z > 0 else "down"
    if abs(elevation_deg) == 90:
        return slope
    theta_deg = wrap_deg(round(math.degrees(math.atan2(x, y)) + array.heading_deg))
    return f"towards {theta_deg}°" + f", and {abs(elevation_deg)}° {slope}" * bool(elevation_deg)


def _zone(zone: "Zone") -> str:
    spans = [
        f"{label} {span[0]:g} to {span[1]:g}{unit}"
        for label, span, unit in (
            ("bearing", zone.theta_deg, "°"),
            ("range", zone.range_m, " m"),
            ("elevation", zone.elevation_deg, "°"),
        )
        if span
    ]
    return f"{zone.name}: {', '.join(spans)}" + "; ignored" * zone.ignore


def _reach(array: "Array", is_radio: bool) -> str:
    from rtloc.track.reach import reach_m

    if is_radio and not array.carrier_hz:
        return "depends on the frequency; add --carrier HZ to see how far"
    far_m = reach_m(array, array.carrier_hz)
    wave = f"at {array.carrier_hz / 1e6:g} MHz" if array.carrier_hz else "for sound"
    if far_m < array.geometry.aperture_m:
        return f"none {wave}: the wavefront's curve is too slight across it, so bearings only"
    return f"out to about {float(f'{far_m:.2g}'):g} m {wave}; a farther source has a bearing only"
