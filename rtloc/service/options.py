"""Every option that commands share or that a settings file can hold, each declared once.

A field of `Options` is a flag, its help, its key in a settings file and its keyword in Python.
Commands choose theirs by name or by group, with `cli.flags.takes`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_type_hints

import msgspec

from rtloc.errors import InputError
from rtloc.service.retention import Limits

if TYPE_CHECKING:
    from rtloc.array.array import Array
    from rtloc.hw.hints import Hints
    from rtloc.settings import Settings

MAX_NAME_CHARACTERS = 256

Band = tuple[float, float]


@dataclass(frozen=True)
class Flag:
    """How an option is typed. One with no `metavar` is a switch.

    `path` says what the command does with the file or folder that it names. In a settings file
    such a path is relative to that file, and no path that is written may be one that is read.
    """

    metavar: str | None
    help: str
    group: Literal["input", "processing", "log", "publish", "page", "store", "sound"] | None = None
    path: Literal["read", "written", "folder"] | None = None
    repeated: bool = False


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """None means that an option was not given (docs/commands.md)."""

    source: str | None = None
    array: Annotated[
        str | None, Flag("ARRAY", "A preset, a shape such as line:8x0.04, or a file.", path="read")
    ] = None
    config: Annotated[str | None, Flag("FILE", "Options as TOML; flags win.", path="read")] = None

    rate: Annotated[
        float | None, Flag("HZ", "Sample rate of a device or of raw samples.", "input")
    ] = None
    input_channels: Annotated[
        int | None, Flag("N", "Channels of a device or of raw samples.", "input")
    ] = None
    format: Annotated[
        str | None, Flag("TYPE", "Raw samples: s16, s32, f32, cf32, ci16, ci8 or cu8.", "input")
    ] = None
    iq: Annotated[bool | None, Flag(None, "The channels are I and Q in pairs.", "input")] = None
    carrier: Annotated[
        float | None, Flag("HZ", "Centre frequency of IQ that does not give its own.", "input")
    ] = None
    tune: Annotated[float | None, Flag("HZ", "Tune a KrakenSDR.")] = None
    gain: Annotated[float | None, Flag("DB", "Set a KrakenSDR's gain.")] = None
    pose: Annotated[
        str | None, Flag("ADDRESS", "Follow a moving array: gpsd://HOST, or a ZeroMQ publisher.")
    ] = None
    merge: Annotated[bool | None, Flag(None, "The files are one recording's channels.")] = None

    band: Annotated[
        str | tuple[str | float | Band, ...] | None,
        Flag(
            "LOW:HIGH",
            "Listen only here, in Hz. For IQ it is radio frequency, and may be repeated.",
            "processing",
            repeated=True,
        ),
    ] = None
    window: Annotated[
        float | None, Flag("SECONDS", "How much signal an estimate rests on.", "processing")
    ] = None
    updates: Annotated[
        float | None, Flag("PER_SECOND", "Estimates a second (20).", "processing")
    ] = None
    hold: Annotated[
        float | None, Flag("SECONDS", "How long a silent source is kept.", "processing")
    ] = None
    sources: Annotated[
        int | None, Flag("N", "Skip counting: there are this many.", "processing")
    ] = None
    counter: Annotated[
        str | None, Flag("METHOD", "auto (default), areg, tgane, aic, mdl or sorte.", "processing")
    ] = None
    locator: Annotated[
        str | None, Flag("METHOD", "auto (default), msvr or music.", "processing")
    ] = None

    jsonl: Annotated[bool | None, Flag(None, "Write JSON Lines, an update a line.", "log")] = None
    csv: Annotated[bool | None, Flag(None, "Write CSV, a source a row.", "log")] = None
    out: Annotated[
        str | None,
        Flag("FILE", "Write to this file: CSV if it ends .csv, else JSON Lines.", "log", "written"),
    ] = None
    force: Annotated[bool | None, Flag(None, "Replace output files that exist.", "log")] = None
    publish: Annotated[str | None, Flag("ADDRESS", "Where to publish.", "publish")] = None
    name: Annotated[str | None, Flag("NAME", "The stream's name.", "publish")] = None
    keys: Annotated[
        str | None,
        Flag(
            "FOLDER", "Encrypt and authenticate with what `rtloc keys` made.", "publish", "folder"
        ),
    ] = None
    view: Annotated[bool | None, Flag(None, "Also serve the page.", "page")] = None
    http: Annotated[
        str | None, Flag("HOST:PORT", "Where to serve the page (127.0.0.1:8556).", "page")
    ] = None

    record: Annotated[
        str | None, Flag("FOLDER", "Keep the raw input, for `replay`.", path="folder")
    ] = None
    audio: Annotated[
        str | None, Flag("FOLDER", "Write each source's own sound, as clips.", "sound", "folder")
    ] = None
    publish_audio: Annotated[
        bool | None, Flag(None, "Publish each source's own sound, on `audio`.", "sound")
    ] = None
    keep_gb: Annotated[
        float | None, Flag("GB", "Delete the oldest recordings or clips over this size.", "store")
    ] = None
    keep_days: Annotated[
        float | None, Flag("DAYS", "Delete recordings or clips that are older than this.", "store")
    ] = None

    realtime: Annotated[bool | None, Flag(None, "Play at the recording's pace.")] = None
    jobs: Annotated[int | None, Flag("N", "Replay N files at once.")] = None
    summary: Annotated[bool | None, Flag(None, "Give only a row for each source.")] = None
    plot: Annotated[
        str | None, Flag("IMAGE", "Draw the plan and the timelines.", path="written")
    ] = None
    turns: Annotated[
        str | None, Flag("FILE", "Write who was heard when: .rttm or .csv.", path="written")
    ] = None
    annotate: Annotated[
        str | None, Flag("NEW.sigmf-meta", "Write results as SigMF annotations.", path="written")
    ] = None
    geojson: Annotated[
        str | None, Flag("FILE", "Draw sources and their error ellipses for a map.", path="written")
    ] = None

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> Self:
        """A command's flags, over the settings file that `flags["config"]` names, if any."""
        given: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in flags.items()
            if key in cls.__struct_fields__ and value is not False and value not in ([], ())
        }
        if given.get("jsonl") or given.get("csv"):  # either overrides the file's choice of form
            given = {"jsonl": False, "csv": False} | given
        options = cls(**given)
        if options.config:
            options = options.over(cls.read(Path(options.config)))
        # A file may serve several commands, and name outputs that this one does not have.
        others = (key for key, flag in FLAGS.items() if flag.path == "written" and key not in flags)
        options = msgspec.structs.replace(options, **dict.fromkeys(others))
        options._check()
        return options

    @classmethod
    def read(cls, path: Path) -> Self:
        """A settings file. The paths in it are relative to its own folder."""
        from rtloc.tomlfile import read_toml

        options = read_toml(path, cls)
        if options.config:
            raise InputError(f"{path} names another settings file; move that one's keys into it")
        paths = {
            key: path.parent / Path(value).expanduser()
            for key, flag in FLAGS.items()
            if flag.path and (value := getattr(options, key))
        }
        if "array" in paths and not (paths["array"].exists() or "/" in str(options.array)):
            del paths["array"]  # a preset's name
        return msgspec.structs.replace(options, **{key: str(p) for key, p in paths.items()})

    def over(self, base: Self) -> Self:
        """These options, and `base`'s wherever these are not given."""
        given = {k: v for k, v in msgspec.structs.asdict(self).items() if v is not None}
        return msgspec.structs.replace(base, **given)

    def paths(self, use: Literal["read", "written"]) -> list[Path]:
        """The files that these options name for the command to read, or to write."""
        names = (getattr(self, key) for key, flag in FLAGS.items() if flag.path == use)
        if use == "written":
            return [Path(name) for name in names if name]
        keys = Path(self.keys).glob("*.key*") if self.keys else ()
        index = [Path(self.audio, "index.jsonl")] if self.audio else []
        return [*(Path(name).expanduser() for name in names if name), *keys, *index]

    def processing(self) -> dict[str, Any]:
        """The keywords of `Pipeline` that were given. `band` is a pair, or a list of several."""
        keys = (key for key, flag in FLAGS.items() if flag.group == "processing")
        keywords = {key: value for key in keys if (value := getattr(self, key)) is not None}
        if self.band is not None:
            bands = list(_bands(self.band))
            keywords["band"] = bands[0] if len(bands) == 1 else bands
        return keywords

    def settings(self) -> "Settings":
        from rtloc.settings import Settings

        units = {"band": "_hz", "window": "_s", "updates": "_per_s", "hold": "_s"}
        return Settings(**{key + units.get(key, ""): v for key, v in self.processing().items()})

    def limits(self) -> Limits:
        return Limits(1e9 * (self.keep_gb or math.inf), 86_400 * (self.keep_days or math.inf))

    def hints(self, array: "Array | None") -> "Hints":
        from rtloc.hw.hints import Hints

        return Hints.of(
            array,
            sample_rate_hz=self.rate,
            channel_count=self.input_channels,
            format=self.format,
            iq=bool(self.iq),
            carrier_hz=self.carrier,
            tune_hz=self.tune,
            gain_db=self.gain,
        )

    def _check(self) -> None:
        self.settings()
        if self.jsonl and self.csv:
            raise InputError("--jsonl and --csv are two forms of the same output; choose one")
        if self.name and len(self.name) > MAX_NAME_CHARACTERS:
            raise InputError(f"name is too long; keep it to {MAX_NAME_CHARACTERS} characters")
        for key, limit in (("keep_gb", self.keep_gb), ("keep_days", self.keep_days)):
            if limit is not None and not limit > 0:
                raise InputError(f"{key} is {limit:g}; give more than 0, or leave it out")
        if self.keys == "":  # as from an unset shell variable
            raise InputError("keys is empty; give the folder that `rtloc keys` made")
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"jobs is {self.jobs}; give 1 or more, or -1 for every core")


FLAGS: dict[str, Flag] = {
    key: hint.__metadata__[0]
    for key, hint in get_type_hints(Options, include_extras=True).items()
    if hasattr(hint, "__metadata__")
}


def _bands(given: Any) -> Iterator[Band]:
    """`given` is a band, as "LOW:HIGH" or as a pair of numbers, or a list of bands."""
    is_one = isinstance(given, str) or all(isinstance(each, Real) for each in given)
    for band in [given] if is_one else given:
        try:
            low, high = map(float, band.split(":") if isinstance(band, str) else band)
        except (TypeError, ValueError):
            raise InputError(f"band is {band!r}; give LOW:HIGH in Hz, such as 400:7000") from None
        yield low, high
