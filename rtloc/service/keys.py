"""CURVE (ZeroMQ RFC 26): a publisher encrypts, and serves only subscribers whose key it knows.

A folder of keys holds ZeroMQ certificates, which its other bindings can read too. A publisher needs
`server.key_secret` and its subscribers' `*.key`. A subscriber needs `server.key` and
`client.key_secret`.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import zmq
import zmq.auth
from zmq.utils import z85

from rtloc.errors import InputError
from rtloc.hw.files.staging import staged

NAMES = ("server.key", "server.key_secret", "client.key", "client.key_secret")
_DOMAIN = "rtloc"
_KEY_BYTES = 32


def make_keys(folder: Path) -> None:
    """A pair for publishers and a pair for subscribers, whose secrets only their owner can read."""
    if any(os.path.lexists(folder / name) for name in NAMES):
        raise InputError(
            f"{folder} already holds keys, and new ones would lock out whoever has those; "
            "choose another folder"
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with staged(folder) as private:
        for role in ("server", "client"):
            _, secret = zmq.auth.create_certificates(private, role)
            Path(secret).chmod(0o600)


@contextmanager
def serving(socket: zmq.Socket[Any], folder: Path) -> Iterator[None]:
    """Secure a socket that is about to be bound."""
    from zmq.auth.thread import ThreadAuthenticator

    socket.curve_publickey, socket.curve_secretkey = _pair(folder / "server.key_secret")
    clients = {_read(path)[0] for path in folder.glob("[!.]*.key") if path.name != "server.key"}
    if not clients:
        raise InputError(f"{folder} has no subscriber's key; copy client.key into it")
    socket.curve_server = True
    socket.zap_domain = _DOMAIN.encode()
    socket.zap_enforce_domain = True  # should the authenticator ever stop, nobody gets in
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.start()
    try:
        authenticator.configure_curve_callback(_DOMAIN, _Known(clients))
        yield
    finally:
        authenticator.stop()


def present_keys(socket: zmq.Socket[Any], folder: Path) -> None:
    """Secure a socket that is about to connect."""
    socket.curve_serverkey, _ = _read(folder / "server.key")
    socket.curve_publickey, socket.curve_secretkey = _pair(folder / "client.key_secret")


class _Known:
    def __init__(self, keys: set[bytes]) -> None:
        self._keys = keys

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._keys


def _pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _read(path)
    if secret is None:
        raise InputError(f"{path} holds no secret key; copy it again from where it was made")
    return public, secret


def _read(path: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = zmq.auth.load_certificate(path)
        if all(len(z85.decode(key)) == _KEY_BYTES for key in (public, secret or public)):
            return public, secret
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror or 'there is no such file'}; "
            "give --keys a folder that `rtloc keys` made"
        ) from None
    except (ValueError, KeyError, struct.error):
        pass
    raise InputError(f"{path} is damaged, or is not a key; copy it again from where it was made")
