"""One command, in a process group of its own that never outlives it."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

POLL_SECONDS = 0.02
GRACE_SECONDS = 3.0  # From SIGTERM to SIGKILL. GitHub waits 7.5 s after it cancels a job.
STRAGGLER_SECONDS = 0.2  # The same, for what a finished command left running.

# Told of each group that starts and ends. When its input closes, because we have died, it kills those that remain.
GUARD = (
    'while read -r id live; do groups[id]=$live; [ "$live" ] || unset "groups[id]"; done; '
    'for id in "${!groups[@]}"; do kill -KILL -- "-$id"; done'
)
_guard_lock = threading.Lock()


class Exit(NamedTuple):
    status: int  # Negative for a signal.
    seconds: float
    ended_for: str | None  # What `watch` said.


def run_process(
    argv: list[str], cwd: Path, env: Mapping[str, str], logs: Path, watch: Callable[[float], str | None]
) -> Exit:
    """`watch` is asked now and then, with the seconds so far, for a reason to end the command."""
    with _guard_lock:
        _guard()
    # Files and not pipes: they take any amount, and a background child cannot hold them open against us.
    with (logs / "stdout").open("wb") as stdout, (logs / "stderr").open("wb") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
        )
    _tell_guard(f"{process.pid} live")
    seconds, reason = 0.0, None

    def wait() -> None:
        nonlocal seconds
        process.wait()
        seconds = time.perf_counter() - started

    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    try:
        while not reason:
            waiter.join(POLL_SECONDS)
            if not waiter.is_alive():
                break
            reason = watch(time.perf_counter() - started)
    finally:
        _end_group(process.pid, waiter)
        _tell_guard(str(process.pid))
    return Exit(process.returncode, seconds, reason)


def _end_group(group: int, waiter: threading.Thread) -> None:
    deadline = time.monotonic() + (GRACE_SECONDS if waiter.is_alive() else STRAGGLER_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.005)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)
    waiter.join()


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


def _tell_guard(line: str) -> None:
    if pipe := _guard().stdin:
        with suppress(BrokenPipeError):
            pipe.write(f"{line}\n".encode())
