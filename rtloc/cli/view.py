"""`rtloc view`: a daemon's live picture, in a browser."""

import logging
import threading
from typing import Annotated

import typer

from rtloc.cli.flags import takes
from rtloc.service.options import Options

_log = logging.getLogger(__name__)


@takes("http", "keys", "config")
def view(
    options: Options,
    address: Annotated[
        str | None,
        typer.Argument(help="The daemon to show (tcp://127.0.0.1:5556).", show_default=False),
    ] = None,
) -> None:
    """Subscribe to a daemon, and show it in a browser."""
    from rtloc.service.wire import DEFAULT_ADDRESS
    from rtloc.view.relay import relay
    from rtloc.view.server import serve

    address = address or options.publish or DEFAULT_ADDRESS
    with relay(address, options.keys) as feed, serve(feed, options.http) as url:
        _log.info("the live view is at %s", url)
        threading.Event().wait()
