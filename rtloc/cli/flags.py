"""The options that several commands share, each described once."""

from typing import Annotated, Any

import typer


def option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


ArrayName = Annotated[
    str | None,
    option("--array", "ARRAY", "A preset, a shape such as line:8x0.04, or a TOML or XML file."),
]
Config = Annotated[str | None, option("--config", "FILE", "These options as TOML; flags win.")]

Rate = Annotated[float | None, option("--rate", "HZ", "Sample rate of a device or of raw samples.")]
InputChannels = Annotated[
    int | None, option("--input-channels", "N", "Channels of a device or of raw samples.")
]
Format = Annotated[
    str | None, option("--format", "TYPE", "Raw samples: s16, s32, f32, cf32, ci16, ci8 or cu8.")
]
Iq = Annotated[bool, option("--iq", None, "The channels are I and Q in pairs.")]
Carrier = Annotated[
    float | None, option("--carrier", "HZ", "Centre frequency of IQ that does not give its own.")
]

Band = Annotated[
    str | None, option("--band", "LOW:HIGH", "Listen only here, in Hz (radio frequency for IQ).")
]
Window = Annotated[
    float | None, option("--window", "SECONDS", "How much signal an estimate rests on.")
]
Updates = Annotated[float | None, option("--updates", "PER_SECOND", "Estimates a second (20).")]
Hold = Annotated[float | None, option("--hold", "SECONDS", "How long a silent source is kept.")]
Sources = Annotated[int | None, option("--sources", "N", "Skip counting: there are this many.")]
Counter = Annotated[
    str | None, option("--counter", "METHOD", "auto (default), areg, tgane, aic, mdl or sorte.")
]
Locator = Annotated[str | None, option("--locator", "METHOD", "auto (default), msvr or music.")]

Jsonl = Annotated[bool, option("--jsonl", None, "Write JSON Lines, an estimate a line.")]
Csv = Annotated[bool, option("--csv", None, "Write CSV, a source a row.")]
Out = Annotated[
    str | None, option("--out", "FILE", "Write to this file: CSV if it ends .csv, else JSON Lines.")
]
Force = Annotated[bool, option("--force", None, "Replace output files that exist.")]
View = Annotated[bool, option("--view", None, "Also serve the live page.")]
Http = Annotated[str | None, option("--http", "HOST:PORT", "The page's address (127.0.0.1:8556).")]
