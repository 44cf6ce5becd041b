"""The address of a receiver, as the user types it."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from rtloc.errors import InputError


@dataclass(frozen=True)
class Address:
    """SCHEME://HOST[:PORT][?NAME=PORT]"""

    host: str
    port: int
    other_ports: dict[str, int] = field(compare=False)

    @classmethod
    def parse(
        cls, spec: str, form: str, default_port: int | None = None, names: tuple[str, ...] = ()
    ) -> "Address":
        try:
            url = urlsplit(spec)
            port = default_port if url.port is None else url.port
            others = {name: int(value) for name, value in parse_qsl(url.query, strict_parsing=True)}
            if (
                url.hostname
                and url.hostname.encode("idna")
                and port
                and not url.path.strip("/")
                and all(name in names and 0 < value < 65536 for name, value in others.items())
            ):
                return cls(url.hostname, port, others)
        except ValueError:
            pass
        raise InputError(f"{spec!r} is not a valid address; give {form}")
