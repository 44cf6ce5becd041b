"""Stopping promptly on Ctrl-C and SIGTERM, whatever the process is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

GRACE_S = 1.2
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def interruptible(exit_status: int) -> Iterator[None]:
    """Turn either signal into `KeyboardInterrupt`, and end the process once that has unwound.

    Python hears a signal only between bytecodes, and a compiler or a hung device may not return for
    a long time. So a thread also hears it, and ends the process after `GRACE_S` regardless.
    """
    stopping = threading.Event()

    def interrupt(*_: object) -> None:
        if not stopping.is_set():  # a second signal must not cut the clean-up short
            stopping.set()
            raise KeyboardInterrupt

    def watch() -> None:
        while heard.recv(1)[0] not in _SIGNALS:
            pass
        time.sleep(GRACE_S)
        _leave(exit_status)

    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach())
    threading.Thread(target=watch, daemon=True).start()
    try:
        for number in _SIGNALS:
            signal.signal(number, interrupt)
        yield
    finally:
        if stopping.is_set():
            with suppress(OSError):
                sys.stdout.flush()
            _leave(exit_status)


def _leave(exit_status: int) -> NoReturn:
    """Exit without finalising Python, which a thread that is still compiling would not survive."""
    if os.isatty(2):
        os.write(2, b"\x1b[?25h")  # a progress bar may have hidden the cursor
    os._exit(exit_status)
