"""`rtloc view`: a daemon's live picture, in a browser."""

import logging
import threading
from typing import Annotated

import typer

from rtloc.cli import flags

_log = logging.getLogger(__name__)


def view(
    context: typer.Context,
    address: Annotated[
        str | None,
        typer.Argument(help="The daemon to show (tcp://127.0.0.1:5556).", show_default=False),
    ] = None,
    http: flags.Http = None,
    config: flags.Config = None,
) -> None:
    """Subscribe to a daemon, and show it in a browser."""
    from rtloc.service.options import Options
    from rtloc.service.wire import DEFAULT_ADDRESS
    from rtloc.view.server import serve_in_background

    options = Options.from_flags(context.params)
    with serve_in_background(address or options.publish or DEFAULT_ADDRESS, options.http) as url:
        _log.info("the live view is at %s", url)
        threading.Event().wait()
