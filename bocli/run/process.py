"""One command, in a session of its own, of which nothing outlives it."""

import errno
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

SHORTEST_POLL, LONGEST_POLL = 0.003, 0.1  # Seconds. Between them, a fiftieth of the time so far.
GRACE_SECONDS = 3.0  # From SIGTERM to SIGKILL. GitHub waits 7.5 s after it cancels a job.
STRAGGLER_SECONDS = 0.2  # The same, for what a finished command left running.
HAS_PROC = os.path.exists("/proc/self/stat")

# The errors of `exec` that are the command's fault, and their fixes.
START_FIXES = {
    errno.ENOENT: "Check its path, and its #! line if it has one",
    errno.ENOTDIR: "Check its path",
    errno.EACCES: "Make it executable with chmod +x",
    errno.ENOEXEC: "Give it a first line such as #!/bin/sh, or name its interpreter",
}

# Told of each command under a number: its log before it starts, then its session, then nothing once it has ended.
# When its input closes, because we have died, it kills those that remain.
GUARD = """
while read -r -d '' number news; do
    unset "logs[number]" "live[number]"
    case $news in /*) logs[number]=$news;; ?*) live[number]=$news;; esac
done
[ "${#logs[@]}${#live[@]}" = 00 ] && exit
for log in "${logs[@]}"; do  # We died before we could name the session.
    for process in /proc/[0-9]*; do
        [ "$process/fd/1" -ef "$log" ] && read -r line < "$process/stat" && set -- ${line##*) } && live+=("$4")
    done
done
for id in "${live[@]}"; do sessions[id]=1; kill -KILL -- "-$id"; done
for stat in /proc/[0-9]*/stat; do
    read -r line < "$stat" || continue
    set -- ${line##*) }  # State, parent, group, session.
    [ "${sessions[$4]}" ] && kill -KILL -- "-$3"
done
"""
_guard_lock = threading.Lock()


class CannotStart(Exception):
    """The command's program is missing, or is no program."""


class Exit(NamedTuple):
    status: int  # Negative for a signal.
    seconds: float
    ended_for: str | None  # What `watch` said.


def run_process(
    argv: list[str], cwd: Path, env: Mapping[str, str], logs: Path, watch: Callable[[float], str | None]
) -> Exit:
    """`watch` is asked now and then, with the seconds so far, for a reason to end the command."""
    # Files and not pipes: they take any amount, and a background child cannot hold them open against us.
    with _log(logs / "stdout") as stdout, _log(logs / "stderr") as stderr, _guarded(stdout) as tell_guard:
        started = time.perf_counter()
        try:
            process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
            )
        except OSError as error:
            if error.errno not in START_FIXES:
                raise
            raise CannotStart(f"cannot run {error.filename}: {error.strerror}. {START_FIXES[error.errno]}") from None
        tell_guard(str(process.pid))
        return _follow(process, started, watch)


@contextmanager
def _log(path: Path) -> Iterator[IO[bytes]]:
    """Is put back if the command deletes it, as a program that first clears its output folder does."""
    with path.open("w+b") as file:
        yield file
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            file.seek(0)
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)


def _follow(process: "subprocess.Popen[bytes]", started: float, watch: Callable[[float], str | None]) -> Exit:
    seconds, reason = 0.0, None

    def wait() -> None:
        nonlocal seconds
        process.wait()
        seconds = time.perf_counter() - started

    # A thread, since Popen.wait with a timeout polls, which would blur the run time.
    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    try:
        while not reason:
            waiter.join(min(max((time.perf_counter() - started) / 50, SHORTEST_POLL), LONGEST_POLL))
            if not waiter.is_alive():
                break
            reason = watch(time.perf_counter() - started)
    finally:
        _end_session(process.pid, GRACE_SECONDS if waiter.is_alive() else STRAGGLER_SECONDS)
        waiter.join()
    return Exit(process.returncode, seconds, reason)


def _end_session(session: int, grace: float) -> None:
    deadline = time.monotonic() + grace
    groups = _live_groups(session)
    _send(signal.SIGTERM, groups)
    while groups and time.monotonic() < deadline:
        time.sleep(SHORTEST_POLL)
        groups = _live_groups(session)
    _send(signal.SIGKILL, groups)


def _send(number: int, groups: set[int]) -> None:
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _live_groups(session: int) -> set[int]:
    """There may be several, since `timeout` and `mpirun` start their own. Without /proc, only the first is known."""
    if not HAS_PROC:
        try:
            os.killpg(session, 0)
        except OSError:
            return set()
        return {session}
    groups = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if os.getsid(int(pid)) == session:
                state, _, group, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
                # In a container, nobody may ever reap a zombie. One with threads left is still running.
                if state != b"Z" or len(os.listdir(f"/proc/{pid}/task")) > 1:
                    groups.add(int(group))
        except (OSError, ValueError):  # It has just gone.
            continue
    return groups


@cache
def _guard() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["bash", "-c", GUARD],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        start_new_session=True,
    )


@contextmanager
def _guarded(log: IO[bytes]) -> Iterator[Callable[[str], None]]:
    with _guard_lock:
        pipe = _guard().stdin

    def tell(news: str) -> None:
        assert pipe
        with suppress(BrokenPipeError):
            pipe.write(os.fsencode(f"{log.fileno()} {news}\0"))

    tell(os.path.abspath(log.name))
    try:
        yield tell
    finally:
        tell("")
