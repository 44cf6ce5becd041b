"""The `rtloc` command. Each subcommand imports what it needs only when it runs."""

import gc
import os
import sys

from rtloc.cli.signals import interruptible

# These run until they are stopped, so stopping them is success.
ENDLESS = ("run", "listen", "view", "bridge")
INTERRUPTED = 130


def main() -> None:
    # Idle BLAS threads spin a whole core, and our matrices are too small to gain from them.
    for library in ("OPENBLAS_NUM", "OMP_NUM", "MKL_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{library}_THREADS"] = "1"
    # Loading numba makes a great many objects that last, and searching them slows the start.
    gc.set_threshold(100_000)
    with interruptible(exit_status=0 if _is_endless(*sys.argv[1:]) else INTERRUPTED):
        from rtloc.cli.app import dispatch

        dispatch()


def _is_endless(command: str = "", *words: str) -> bool:
    """Told from the bare words, since a signal may come before they are parsed."""
    has_files = any("=" in word and not word.startswith("-") for word in words)  # NAME=FILE
    return command in ENDLESS or (command == "fuse" and not has_files)
