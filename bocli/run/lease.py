"""Tells live runs from dead ones. A run holds a lock for as long as it lives, and its trials carry the lock's name.

No clock is involved, so a slow trial is never taken for lost. A history restored on another machine has no live run.
"""

import os
from contextlib import ExitStack
from pathlib import Path

from bocli.core.trial import Trial
from bocli.store.ledger import Ledger
from bocli.store.lock import locked


def logs_folder(history: Path) -> Path:
    return Path(os.path.realpath(history)).with_suffix(".trials")


class Lease(ExitStack):
    """Its file is beside the history, since people clear the trials' folder to make room."""

    def __init__(self, history: Path):
        super().__init__()
        self._history, self.name = os.path.realpath(history), os.urandom(6).hex()

    def renew(self) -> None:
        """Takes the lock, and takes it again if its file has been swept away, as by `git clean`."""
        if not (path := self._path(self.name)).exists():
            self.close()
            self.enter_context(locked(path))
            path.touch()  # Where there is no flock, the lock is another file.

    def lost_trials(self, ledger: Ledger) -> list[Trial]:
        """Pending trials whose run has died. A trial that was suggested by hand has no run, and never expires."""
        runners = {trial.origin.runner for trial in ledger.open.values()} - {"", self.name}
        dead = {name for name in runners if not _is_held(self._path(name))}
        return [trial for trial in ledger.open.values() if trial.origin.runner in dead]

    def _path(self, name: str) -> Path:
        return Path(f"{self._history}.run-{Path(name).name}.lock")


def _is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with locked(path, give_up=lambda: True) as is_free:
        return not is_free
