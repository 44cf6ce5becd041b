"""A small web server: where it listens, and whom it answers."""

import errno
import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rtloc.errors import InputError

DEFAULT_HOST = "127.0.0.1"
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),  # another site's <audio> sends no Origin
    (b"cache-control", b"no-store"),  # speech must not stay in a browser's cache
]


@contextmanager
def hosting(app: ASGIApp, http: str | None, default_port: int) -> Iterator[str]:
    """Serve `app` on `http`, a HOST:PORT, from a thread. Yields its URL."""
    host, listener = _listen(http or "", default_port)
    with listener:
        bound, port = listener.getsockname()[:2]
        names = {host, "localhost", "127.0.0.1", "::1"}
        if not ipaddress.ip_address(bound).is_loopback:
            machine = socket.gethostname().lower()
            names |= {machine, f"{machine}.local"}
            host = machine if ipaddress.ip_address(bound).is_unspecified else host
        config = uvicorn.Config(
            _guarded(app, names),
            log_config=None,
            log_level="critical",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=0,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
        finally:
            server.should_exit = True
            thread.join()


def _listen(http: str, default_port: int) -> tuple[str, socket.socket]:
    try:
        parts = urlsplit("//" + ":" * http.isdigit() + http.removeprefix("http://"))
        host, port = (
            parts.hostname or DEFAULT_HOST,
            default_port if parts.port is None else parts.port,
        )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return host, socket.create_server((host, port), family=family)
    except (ValueError, OSError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"the address {host}:{port} is already in use, perhaps by another rtloc; "
                "stop that one, or choose another with --http HOST:PORT"
            ) from None
        raise InputError(
            f"cannot serve at {http}: {error}; give --http an address of this machine, "
            f"such as {DEFAULT_HOST}:{default_port}, or 0.0.0.0:{default_port} for any"
        ) from None


def _guarded(app: ASGIApp, names: set[str]) -> ASGIApp:
    """Refuse other sites' pages, and other names that were pointed at this machine."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        headers = Request(scope).headers
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        name = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
        is_ours = name.strip("[]") in (*names, scope["server"][0])
        answer = app
        if not is_ours or (origin is not None and origin.lower() != f"http://{host}"):
            refusal = "rtloc answers only to this machine's own name or address, and its own page"
            answer = PlainTextResponse(refusal, 403)
        await answer(scope, receive, send_with_headers)

    return guard
