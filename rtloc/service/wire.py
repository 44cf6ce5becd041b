"""What the loop, its outputs and its subscribers share (docs/messages.md)."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtloc.array.array import Array

Event = tuple[str, Any]  # a topic and its message

DEFAULT_ADDRESS = "tcp://127.0.0.1:5556"
MAX_MESSAGE_BYTES = 1 << 20
SOCKET_BUFFER_BYTES = 8192  # left to itself, the kernel holds minutes of estimates


@dataclass(frozen=True)
class Opened:
    """The topic `opened`, which is never published: a stream begins."""

    name: str
    array: "Array"
    updates_per_s: float
    duration_s: float | None


def endpoint(address: str) -> str:
    """ZeroMQ's spelling of an address, which may also be typed as PORT or HOST:PORT."""
    if address.isdigit():
        address = f"127.0.0.1:{address}"
    if "://" not in address:
        address = f"tcp://{address}"
    return address.replace("tcp://localhost:", "tcp://127.0.0.1:")  # ZeroMQ binds no host name


def is_ipv6(endpoint: str) -> bool:
    """Whether it spells out an IPv6 address, for which a socket must be prepared."""
    return endpoint.startswith("tcp://[")


def is_local(endpoint: str) -> bool:
    """Whether only this machine can reach it."""
    transport, _, place = endpoint.partition("://")
    try:
        return transport == "ipc" or ip_address(place.rpartition(":")[0].strip("[]")).is_loopback
    except ValueError:  # every interface, or one by name
        return False


def plain_number(number: Any) -> Any:
    """An encoder's hook for NumPy's scalars."""
    return number.item()


def stream_name(text: str) -> str:
    """`text` as valid Unicode, which a file's name need not be."""
    return text.encode(errors="replace").decode()
