"""Tells live runs from dead ones. A run holds a lock for as long as it lives, and its trials carry the lock's name.

No clock is involved, so a slow trial is never taken for lost. A history restored on another machine has no live run.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bocli.core.trial import Trial
from bocli.store.ledger import Ledger


def logs_folder(history: Path) -> Path:
    return Path(os.path.realpath(history)).with_suffix(".trials")


@contextmanager
def lease(folder: Path) -> Iterator[str]:
    name = os.urandom(6).hex()
    with FileLock(_path(folder, name)):
        yield name
    _path(folder, name).unlink(missing_ok=True)


def lost_trials(ledger: Ledger, folder: Path, own: str) -> list[Trial]:
    """Pending trials whose run has died. A trial that was suggested by hand has no run, and never expires."""
    runners = {trial.origin.runner for trial in ledger.open.values()} - {"", own}
    dead = {name for name in runners if not _is_held(_path(folder, name))}
    return [trial for trial in ledger.open.values() if trial.origin.runner in dead]


def _path(folder: Path, name: str) -> Path:
    return folder / f"run-{Path(name).name}.lock"


def _is_held(path: Path) -> bool:
    try:
        if path.exists():
            with FileLock(path, blocking=False):
                pass
            path.unlink(missing_ok=True)
    except Timeout:
        return True
    return False
