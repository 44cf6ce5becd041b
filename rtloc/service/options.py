"""Every option of `run`, `replay` and `listen`, whether from flags or from a settings file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from rtloc.errors import InputError
from rtloc.messages import Counter, Locator
from rtloc.settings import Settings
from rtloc.tomlfile import read_toml

if TYPE_CHECKING:
    from rtloc.array.array import Array
    from rtloc.hw.hints import Hints

MAX_NAME_CHARACTERS = 256
_PROCESSING = ("band", "window", "updates", "hold", "sources", "counter", "locator")


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each field is the flag of that name (docs/commands.md). None means that it was not given."""

    source: str | None = None
    array: str | None = None

    rate: float | None = None
    input_channels: int | None = None
    format: str | None = None
    iq: bool | None = None
    carrier: float | None = None
    tune: float | None = None
    gain: float | None = None

    band: str | tuple[float, float] | None = None
    window: float | None = None
    updates: float | None = None
    hold: float | None = None
    sources: int | None = None
    counter: Counter | None = None
    locator: Locator | None = None

    jsonl: bool | None = None
    csv: bool | None = None
    out: str | None = None
    force: bool | None = None
    publish: str | None = None
    name: str | None = None
    view: bool | None = None
    http: str | None = None

    record: str | None = None
    realtime: bool | None = None
    merge: bool | None = None
    jobs: int | None = None
    summary: bool | None = None
    plot: str | None = None
    annotate: str | None = None

    @classmethod
    def from_flags(cls, flags: dict[str, Any]) -> Self:
        """A command's flags, over the settings file that `flags["config"]` names, if any."""
        given = {key: flags[key] for key in cls.__struct_fields__ if flags.get(key) is not False
                 and key in flags}  # fmt: skip
        if flags.get("jsonl") or flags.get("csv"):  # either overrides the file's choice of form
            given |= {"jsonl": flags["jsonl"], "csv": flags["csv"]}
        options = cls(**given)
        if flags.get("config"):
            options = options.over(cls.read(Path(flags["config"])))
        options._check()
        return options

    @classmethod
    def read(cls, path: Path) -> Self:
        """A settings file. The paths in it are relative to its own folder."""
        options = read_toml(path, cls)
        paths = {
            key: path.parent / Path(value).expanduser()
            for key in ("array", "out", "record", "plot", "annotate")
            if (value := getattr(options, key))
        }
        if "array" in paths and not (paths["array"].exists() or "/" in str(options.array)):
            del paths["array"]  # a preset's name
        return msgspec.structs.replace(options, **{key: str(p) for key, p in paths.items()})

    def over(self, base: Self) -> Self:
        """These options, and `base`'s wherever these are not given."""
        given = {k: v for k, v in msgspec.structs.asdict(self).items() if v is not None}
        return msgspec.structs.replace(base, **given)

    def processing(self) -> dict[str, Any]:
        """The keywords of `Pipeline` that were given."""
        keywords = {key: value for key in _PROCESSING if (value := getattr(self, key)) is not None}
        if isinstance(self.band, str):
            try:
                low, high = self.band.split(":")
                keywords["band"] = (float(low), float(high))
            except ValueError:
                raise InputError(
                    f"band is {self.band!r}; give LOW:HIGH in Hz, such as 400:7000"
                ) from None
        return keywords

    def settings(self) -> Settings:
        units = {"band": "_hz", "window": "_s", "updates": "_per_s", "hold": "_s"}
        return Settings(**{key + units.get(key, ""): v for key, v in self.processing().items()})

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
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise InputError(f"jobs is {self.jobs}; give 1 or more, or -1 for every core")
