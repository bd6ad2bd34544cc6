"""Makes sure that `objective.result_file` is read only if this evaluation wrote it."""

import os
import re
import shutil
import string
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

BACKDATE_NS = 3 * 10**9  # More than the coarsest file system's clock tick.


class ResultFile:
    """Made just before the command starts. The file may turn up in the trial's folder or in the config's."""

    def __init__(self, name: str, command: str, logs: Path, cwd: Path, env: Mapping[str, str]):
        filled = string.Template(name).safe_substitute(env)
        paths = [logs / filled]
        if not _is_in_trial_folder(name, command):
            paths.append(cwd / filled)
        self._logs = logs
        self._before = {path: (_backdate(path), _ending(path)) for path in paths}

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
            if not tail.endswith(b"\n") or file.read(len(tail)) != tail or path.stat().st_size == size:
                return path
            with (self._logs / "appended").open("wb") as copy:
                shutil.copyfileobj(file, copy)
        return self._logs / "appended"


def is_shared(name: str, command: str) -> bool:
    """Whether trials that run side by side would write the same file."""
    return "BOCLI_TRIAL" not in name and not _is_in_trial_folder(name, command)


@contextmanager
def taking_turns(folder: Path, is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """For a shared file, which other runs on this history write too. A cancelled job stops waiting."""
    lock = FileLock(folder / "result_file.lock")
    while not lock.is_locked and not is_cancelled():
        with suppress(Timeout):
            lock.acquire(timeout=0.2)
    try:
        yield
    finally:
        lock.release()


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
