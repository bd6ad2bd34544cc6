"""An append-only file of JSON lines, in which every acknowledged event survives a kill or a full disk.

The events of one append stand or fall together: all but the last carry `"more": true`. What follows the last whole
append was never acknowledged, so readers skip it and the next writer sets it aside.
"""

import codecs
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic_core import from_json

from bocli.core.errors import BocliError
from bocli.store.events import Event

MAX_LINE_BYTES = 10_000_000
QUIET_WAIT_SECONDS = 5
ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)


class Journal:
    def __init__(self, path: Path, remark: Callable[[str], None]):
        self.path, self._remark = path, remark
        self.rewind()

    def rewind(self) -> None:
        self._offset, self._line_count, self._last_line = 0, 0, b""

    def was_replaced(self) -> bool:
        """Whether the file no longer holds what has been read from it."""
        try:
            with self.path.open("rb") as file:
                file.seek(self._offset - len(self._last_line))
                return file.read(len(self._last_line)) != self._last_line
        except FileNotFoundError:
            return self._offset > 0

    def read(self) -> Iterator[tuple[int, Event]]:
        """The events that are new since the last call, with their line numbers."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self._offset)
            offset, newlines, group = self._offset, self._line_count, []
            while line := file.readline(MAX_LINE_BYTES):
                offset, number = offset + len(line), newlines + 1
                newlines += line.endswith(b"\n")
                if line.isspace() or (event := self._parse(line, number)) is None:
                    continue
                group.append((number, event))
                if not event.pop("more", False):
                    yield from group
                    self._offset, self._line_count, self._last_line, group = offset, newlines, line, []

    def _parse(self, line: bytes, number: int) -> Event | None:
        """None for a last line that a kill has torn."""
        try:
            event = from_json(line.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
        except ValueError:
            event = None
        if isinstance(event, dict):
            return event
        if len(line) == MAX_LINE_BYTES:
            raise self.damage(number, f"it is longer than {MAX_LINE_BYTES:,} bytes")
        if not line.endswith(b"\n") and (number > 1 or line.startswith(b'{"event"'[: len(line)])):
            return None
        raise self.damage(number, "it is not a JSON object")

    def damage(self, number: int, cause: str) -> BocliError:
        return BocliError(
            f"{self.path}:{number}: this line cannot be read: {cause}. The file is unchanged. "
            "Mend or delete the line, or name another history with --history."
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock when its holder dies."""
        from filelock import FileLock, Timeout

        lock = FileLock(f"{os.path.realpath(self.path)}.lock")
        with self._write_errors():
            try:
                lock.acquire(timeout=QUIET_WAIT_SECONDS, poll_interval=0.005)
            except Timeout:
                self._remark(f"Waiting for another bocli to finish with {self.path}.")
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def append(self, events: list[Event]) -> None:
        """Call under the lock, after `read`."""
        lines = [_encode(event | {"more": True}) for event in events[:-1]] + [_encode(events[-1])]
        if max(map(len, lines)) >= MAX_LINE_BYTES:
            raise BocliError(f"A trial's record would be longer than {MAX_LINE_BYTES:,} bytes. Shorten its note.")
        content = (b"\n" if self._offset and not self._last_line.endswith(b"\n") else b"") + b"".join(lines)
        with self._write_errors(), self.path.open("a+b", buffering=0) as file:
            file.seek(self._offset)
            self._set_aside(file.readall())
            try:
                file.truncate(self._offset)
                written = 0
                while written < len(content):
                    written += file.write(memoryview(content)[written:])
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(self._offset)
                raise
            if not self._offset:
                _sync_folder(self.path.parent)
        self._offset += len(content)
        self._line_count += content.count(b"\n")
        self._last_line = lines[-1]

    def _set_aside(self, tail: bytes) -> None:
        if tail.strip():
            with open(f"{self.path}.torn", "ab") as file:
                file.write(tail + b"\n")
            self._remark(f"{self.path} ended in an unfinished write, which is now in {self.path}.torn.")

    @contextmanager
    def _write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BocliError(
                f"Cannot write to {self.path}: {error.strerror or error}. Nothing new was recorded, and "
                "nothing earlier was lost. Free some space or allow writing, then try again."
            ) from None


def _encode(event: Event) -> bytes:
    return ENCODER.encode(event).encode(errors="replace") + b"\n"


def _sync_folder(folder: Path) -> None:
    """A new file's name is durable only once its folder is synced. Windows and some mounts cannot do that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
