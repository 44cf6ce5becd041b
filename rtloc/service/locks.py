"""Keeping a file to one process. The system lifts the lock however that process ends."""

from typing import IO, Any


def try_lock(file: IO[Any]) -> bool:
    """Lock an open file until it is closed. False if another process has it."""
    import portalocker  # slow to load, and most commands lock nothing

    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    except portalocker.LockException:  # some network disks have no locks, and are still of use
        pass
    return True
