"""Makes sure that `objective.result_file` is read only if this evaluation wrote it."""

import hashlib
import os
import re
import shutil
import string
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bocli.core.errors import BocliError
from bocli.store.lock import locked

BACKDATE_NS = 3 * 10**9  # More than the coarsest file system's clock tick.


class ResultFile:
    """It may turn up in the trial's folder or in the config's."""

    def __init__(self, name: str, command: str, logs: Path, cwd: Path, env: Mapping[str, str]):
        filled = string.Template(name).safe_substitute(env)
        self._logs = logs
        self._paths = list(
            dict.fromkeys([logs / filled, (logs if _is_in_trial_folder(name, command) else cwd) / filled])
        )
        self._before: dict[Path, tuple[int | None, tuple[int, bytes]]] = {}

    @contextmanager
    def turn(self, is_cancelled: Callable[[], bool]) -> Iterator[None]:
        """Waits until no other evaluation, of any study, uses the file. The command runs within this."""
        path = Path(os.path.realpath(self._paths[-1]))
        # The lock beside the file reaches other machines. The other outlasts a command that clears the file's folder.
        mark = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        locks = [Path(tempfile.gettempdir(), f"bocli-{mark}.lock"), path.parent / f".{path.name}.bocli-lock"]
        with ExitStack() as stack:
            for lock in () if path.is_relative_to(self._logs) else locks:
                if lock.parent.is_dir():  # Or else it is the command's to make.
                    with suppress(OSError, BocliError):  # Not every folder takes locks.
                        stack.enter_context(locked(lock, give_up=is_cancelled))
            if not is_cancelled():
                self._before = {path: (_backdate(path), _ending(path)) for path in self._paths}
            yield

    def written(self) -> list[Path]:
        return [
            self._new_part(path, *ending)
            for path, (modified, ending) in self._before.items()
            if _modified(path) not in (None, modified)
        ]

    def _new_part(self, path: Path, size: int, tail: bytes) -> Path:
        """If the command appended to the file, the lines before are other trials'."""
        with path.open("rb") as file:
            file.seek(size - len(tail))
            # After a digit, y=12 may have been written over y=1.
            if not re.search(rb"[\s,;}]\Z", tail) or file.read(len(tail)) != tail or path.stat().st_size == size:
                return path
            with (self._logs / "appended").open("wb") as copy:
                shutil.copyfileobj(file, copy)
        return self._logs / "appended"


def is_shared(name: str, command: str) -> bool:
    """Whether trials that run side by side would write the same file."""
    return "BOCLI_TRIAL" not in name and not _is_in_trial_folder(name, command)


def _is_in_trial_folder(name: str, command: str) -> bool:
    return bool(re.search(rf'BOCLI_TRIAL_DIR\}}?"?/{re.escape(name)}', command))


def _modified(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


def _ending(path: Path) -> tuple[int, bytes]:
    """A file's size and its last bytes."""
    if not path.is_file():
        return 0, b""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 4096, 0))
        return size, file.read()


def _backdate(path: Path) -> int | None:
    """Makes a leftover file older than any new write."""
    if (modified := _modified(path)) is not None:
        with suppress(OSError):
            os.utime(path, ns=(modified, modified - BACKDATE_NS))
    return _modified(path)
