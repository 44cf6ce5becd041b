"""Where ODAS's consumers listen, and the form in which they expect its streams."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec

from rtloc.bridge.caller import Address, address
from rtloc.tomlfile import read_libconfig

MAX_SLOTS = 64


@dataclass(frozen=True)
class Sound:
    """The defaults are odas_web's. With no `rate_hz`, the daemon's own rate is kept."""

    address: Address
    rate_hz: int | None = None
    hop: int = 512
    bits: int = 16


@dataclass(frozen=True)
class Outputs:
    tracks: Address | None = None
    candidates: Address | None = None
    audio: tuple[Sound, ...] = ()
    slots: int = 4
    pots: int = 4  # ODAS's word for candidates

    @classmethod
    def read(cls, path: Path) -> Self:
        """The streams that ODAS would send to sockets, given the configuration at `path`."""
        config = read_libconfig(path, _Config, "ODAS configuration")
        return cls(
            config.sst.tracked.interface.address(),
            config.ssl.potential.interface.address(),
            tuple(
                Sound(where, each.fS, each.hopSize, each.nBits)
                for each in (config.sss.separated, config.sss.postfiltered)
                if each and (where := each.interface.address())
            ),
            len(config.sst.N_inactive),
            config.ssl.nPots,
        )


# The fields below have the names of ODAS's keys.
class _Interface(msgspec.Struct):
    type: str
    ip: str = "127.0.0.1"
    port: int = 0

    def address(self) -> Address | None:
        return address(f"{self.ip}:{self.port}") if self.type == "socket" else None


class _Stream(msgspec.Struct):
    interface: _Interface


class _Hops(_Stream):
    fS: Annotated[int, msgspec.Meta(ge=1000, le=384_000)]
    hopSize: Annotated[int, msgspec.Meta(ge=16, le=1 << 16)]
    nBits: Literal[8, 16, 24, 32]


class _Ssl(msgspec.Struct):
    nPots: Annotated[int, msgspec.Meta(ge=1, le=MAX_SLOTS)]
    potential: _Stream


class _Sst(msgspec.Struct):
    N_inactive: Annotated[list[int], msgspec.Meta(min_length=1, max_length=MAX_SLOTS)]
    tracked: _Stream


class _Sss(msgspec.Struct):
    separated: _Hops | None = None
    postfiltered: _Hops | None = None


class _Config(msgspec.Struct):
    ssl: _Ssl
    sst: _Sst
    sss: _Sss = msgspec.field(default_factory=_Sss)
