"""The page as a command's output, for `--view`."""

import logging
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rtloc.view.feed import Feed
from rtloc.view.review import Review
from rtloc.view.server import serve

_log = logging.getLogger(__name__)


@contextmanager
def open_page(http: str | None, review: bool) -> Iterator[Feed | Review]:
    """The sink behind a page at `http`, a HOST:PORT.

    If the input ends well, leaving the context waits for Ctrl-C. So close other outputs first.
    """
    with ExitStack() as held:
        sink = Review(held.enter_context(tempfile.TemporaryFile())) if review else Feed()
        url = held.enter_context(serve(sink, http))
        _log.info("the %s is at %s", "review" if review else "live view", url)
        yield sink
        if sink.has_ended:
            sys.stdout.flush()
            _log.info("the input has ended; the page stays at %s until Ctrl-C", url)
            threading.Event().wait()
