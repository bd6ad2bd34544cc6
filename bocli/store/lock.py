"""A lock between processes, which the death of its holder frees."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bocli.core.errors import BocliError

ASK_SECONDS = 0.2


@contextmanager
def locked(path: Path, give_up: Callable[[], bool] = lambda: False, leave_file: bool = False) -> Iterator[bool]:
    """Waits for the lock, asking `give_up` now and then, and says whether it has it. Raises OSError."""
    from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

    def wait(lock: BaseFileLock) -> BaseFileLock:
        timeout = 0.0
        while True:
            with suppress(Timeout):
                lock.acquire(timeout=timeout, poll_interval=0.005)
            if lock.is_locked or give_up():
                return lock
            timeout = ASK_SECONDS

    try:
        lock = wait(FileLock(path, fallback_to_soft=False))
    except OSError as error:
        if error.errno == errno.ENOLCK:
            raise BocliError(
                f"Cannot lock {path}: its file system gives no locks, as when the lock service of NFS is down. "
                "Have that started, or work on a local disk."
            ) from None
        if error.errno != errno.ENOSYS:
            raise
        # With no flock, a file's existence is the lock. It has a name of its own, since the other may be left over.
        lock = wait(SoftFileLock(f"{path}.soft"))
    try:
        yield lock.is_locked
    finally:
        if lock.is_locked and not leave_file:
            with suppress(OSError):
                path.unlink()  # While it is held: a waiter then sees that its file is gone, and makes another.
        lock.release()
