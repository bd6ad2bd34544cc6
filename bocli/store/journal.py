"""An append-only file of JSON lines, in which every acknowledged event survives a kill or a full disk.

The events of one append stand or fall together: all but the last carry `"more": true`. What follows the last whole
append was never acknowledged, so readers skip it and the next writer sets it aside.
"""

import codecs
import io
import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from pydantic_core import from_json

from bocli.core.errors import BocliError
from bocli.store.events import Event
from bocli.store.lock import locked

MAX_LINE_BYTES = 10_000_000
QUIET_WAIT_SECONDS = 5
ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False)
CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
START = b'{"event"'


class Damaged(BocliError):
    """A line cannot be read, or cannot follow those before it."""


class Replaced(BocliError):
    """The file no longer holds what has been read from it. Programs such as git take no lock."""


def torn_file(history: Path) -> Path:
    return Path(f"{history}.torn")


class Journal:
    def __init__(self, path: Path, remark: Callable[[str], None]):
        self.path, self.torn, self._remark = path, torn_file(path), remark
        self.copy: bytearray | None = None  # Once set, it gets all that is read or written.
        self._is_locked = False
        self.rewind()

    def rewind(self) -> None:
        self.offset, self._line_count, self._last_line = 0, 0, b""  # After the last whole append.
        self.unfinished: list[Event] = []  # The whole lines after that,
        self._size = 0  # and the end of the file.
        self._status: os.stat_result | None = None

    # Reading

    def read(self, content: bytes | None = None) -> Iterator[tuple[int, Event]]:
        """The events that are new since the last call, with their line numbers. `content` stands in for the file."""
        with self._open() if content is None else io.BytesIO(content) as file:
            self._seek_end_of_known(file)
            offset, newlines, group, lines = self.offset, self._line_count, [], []
            while line := file.readline(MAX_LINE_BYTES):
                offset, number = offset + len(line), newlines + 1
                newlines += line.endswith(b"\n")
                lines.append(line)
                if (event := self._parse(line, number)) is None:
                    continue
                group.append((number, event))
                if not event.pop("more", False):
                    yield from group
                    if self.copy is not None:
                        self.copy += b"".join(lines)
                    self.offset, self._line_count, self._last_line, group, lines = offset, newlines, line, [], []
            self.unfinished, self._size = [event for _, event in group], offset

    def _open(self) -> IO[bytes]:
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return io.BytesIO()
        old, new = self._status, os.fstat(file.fileno())
        self._status = new
        is_edited = old and old.st_size == new.st_size and old.st_mtime_ns != new.st_mtime_ns
        if self.offset and old and (is_edited or not os.path.samestat(old, new)):
            file.close()
            raise self._replaced()
        return file

    def _seek_end_of_known(self, file: IO[bytes]) -> None:
        file.seek(self.offset - len(self._last_line))
        if file.read(len(self._last_line)) != self._last_line:
            raise self._replaced()

    def _parse(self, line: bytes, number: int) -> Event | None:
        """None for an empty line, or a last one that a kill has torn."""
        try:
            event = from_json(line.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
        except ValueError:
            event = None
        if isinstance(event, dict):
            return event
        if line.isspace():
            return None
        if len(line) == MAX_LINE_BYTES:
            raise self.damage(number, f"it is longer than {MAX_LINE_BYTES:,} bytes")
        if line.startswith(CONFLICT_MARKERS):
            raise self.joint(number, "git has left a conflict marker")
        if START + b': "study"' in line[1:] or b"}" + START in line:
            raise self.joint(number, "two lines have run together")
        if not line.endswith(b"\n") and (number > 1 or line.startswith(START[: len(line)])):
            return None
        raise self.damage(number, "it is not a JSON object")

    def damage(self, number: int, cause: str) -> Damaged:
        return Damaged(
            f"{self.path}:{number}: this line cannot be read: {cause}. The file is unchanged. Mend the line, "
            "keep all the others with `bocli merge`, or name another history with --history."
        )

    def joint(self, number: int, sign: str) -> Damaged:
        return Damaged(
            f"{self.path}:{number}: histories were joined here: {sign}. The file is unchanged. "
            "Mend it with `bocli merge`, which keeps every trial."
        )

    def _replaced(self) -> Replaced:
        return Replaced(
            f"Another program changed {self.path} while bocli was writing to it. "
            "See with `bocli trials` what it holds now, then try again."
        )

    # Writing

    @contextmanager
    def locked(self) -> Iterator[None]:
        remark_at = time.monotonic() + QUIET_WAIT_SECONDS

        def remark_once() -> bool:
            nonlocal remark_at
            if time.monotonic() > remark_at:
                remark_at = float("inf")
                self._remark(f"Waiting for another bocli to finish with {self.path}.")
            return False

        with ExitStack() as stack:
            if not self._is_locked:
                with self._write_errors():
                    stack.enter_context(
                        locked(Path(f"{os.path.realpath(self.path)}.lock"), remark_once, leave_file=True)
                    )
                self._is_locked = True
                stack.callback(setattr, self, "_is_locked", False)
            yield

    def append(self, events: list[Event]) -> None:
        """Call under the lock, after `read`. If it raises Replaced, `copy` has the events, and the file may not."""
        content = self._encode(events)
        try:
            with self._write_errors(), self.path.open("a+b", buffering=0) as file:
                self._seek_end_of_known(file)
                if self.offset + len(tail := file.readall()) != self._size:
                    raise self._replaced()
                if tail:
                    self._set_aside(tail)
                    _shorten(file, self.offset)
                try:
                    _write(file, content)
                except BaseException:
                    _shorten(file, self.offset)
                    raise
                status = os.fstat(file.fileno())
                if not os.path.samestat(status, self.path.stat()) or status.st_size != self.offset + len(content):
                    raise self._replaced()
        except Replaced:
            self._note(content, None)
            raise
        if not self.offset:
            _sync_folder(self.path.parent)
        self._note(content, status)

    def rewrite(self, original: bytes, events: list[Event]) -> None:
        """Puts the events in the place of all in `original` that has not been read, and saves that beside the file."""
        path, content = Path(os.path.realpath(self.path)), self._encode(events)
        names = (Path(f"{self.path}.orig{number if number > 1 else ''}") for number in itertools.count(1))
        saved, draft = next(name for name in names if not name.exists()), Path(f"{path}.new")
        with self._write_errors():
            for target, data in ((saved, original), (draft, original[: self.offset] + content)):
                with target.open("wb", buffering=0) as file:
                    _write(file, data)
                shutil.copymode(path, target)
            if path.read_bytes() != original:
                for unused in (saved, draft):
                    unused.unlink()
                raise self._replaced()
            draft.replace(path)
            _sync_folder(path.parent)
            self._note(content, path.stat())
        self._remark(f"{self.path} is mended. The file as it was is now {saved}.")

    def _encode(self, events: list[Event]) -> bytes:
        # All at once, which is twice as quick. Within a text, the quotes of this joint would be escaped.
        text = ENCODER.encode(events)[1:-1].replace('}, {"event": ', ', "more": true}\n{"event": ')
        lines = text.encode(errors="replace") + b"\n" if events else b""
        if len(lines) >= MAX_LINE_BYTES and max(map(len, lines.splitlines(keepends=True))) >= MAX_LINE_BYTES:
            raise BocliError(f"A trial's record would be longer than {MAX_LINE_BYTES:,} bytes. Shorten its note.")
        return (b"\n" if self.offset and not self._last_line.endswith(b"\n") else b"") + lines

    def _note(self, written: bytes, status: os.stat_result | None) -> None:
        if self.copy is not None:
            self.copy += written
        self.offset = self._size = self.offset + len(written)
        self._line_count += written.count(b"\n")
        self._last_line = written[written.rfind(b"\n", 0, -1) + 1 :] or self._last_line
        self.unfinished, self._status = [], status

    def _set_aside(self, tail: bytes) -> None:
        if tail.strip():
            with self.torn.open("ab", buffering=0) as file:
                _write(file, tail + b"\n")
            self._remark(f"{self.path} ended in an unfinished write, which is now in {self.torn}.")

    @contextmanager
    def _write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self._is_locked and isinstance(error, FileNotFoundError) and self.path.resolve().parent.exists():
                raise self._replaced() from None  # It was deleted just now.
            raise BocliError(
                f"Cannot write to {self.path}: {error.strerror or error}. Nothing new was recorded, and "
                "nothing earlier was lost. Free some space or allow writing, then try again."
            ) from None


def _write(file: io.FileIO, content: bytes) -> None:
    """All of it, and as far as the drive."""
    written = 0
    while written < len(content):
        written += file.write(memoryview(content)[written:])
    if sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):  # Not every file system has this.
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            return
    os.fsync(file.fileno())


def _shorten(file: io.FileIO, size: int) -> None:
    """Never lengthens, which would fill the file with NUL bytes."""
    if os.fstat(file.fileno()).st_size > size:
        file.truncate(size)


def _sync_folder(folder: Path) -> None:
    """A new file's name is durable only once its folder is synced. Windows and some mounts cannot do that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
