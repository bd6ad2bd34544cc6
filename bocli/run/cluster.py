"""Runs jobs on a dask.distributed cluster."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from bocli.errors import BocliError
from bocli.run.job import Job, Outcome
from bocli.run.workers import Report

try:
    import distributed
except ImportError:
    raise BocliError('--scheduler needs the extra `cluster`. In a clone of bocli: pip install ".[cluster]"') from None

CONNECT_SECONDS = 10
POLL_SECONDS = 0.5


class ClusterWorkers:
    def __init__(self, address: str, limit: int | None):
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise BocliError(
                f"Cannot reach a scheduler at {address} ({error}). Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from None
        self._limit, self._name = limit, f"bocli-{uuid.uuid4().hex}"
        self._running: set[Any] = set()  # Dask forgets a task whose future is dropped.

    def capacity(self) -> int:
        if self._limit:
            return self._limit
        try:
            return max(1, sum(self._client.nthreads().values()))
        except Exception as error:
            raise _lost(error) from None

    def start(self, job: Job, report: Report) -> None:
        def finish(future: Any) -> None:
            try:
                report(future.result())
            except distributed.KilledWorker:
                report(Outcome("interrupted"))
            except BaseException as error:
                report(_lost(error))
            self._running.discard(future)

        try:
            future = self._client.submit(_work, job, self._name, pure=False, retries=0)
        except Exception as error:
            report(_lost(error))
        else:
            self._running.add(future)
            future.add_done_callback(finish)

    def cancel(self) -> None:
        """Cancelling a future does not stop a running task, so the tasks watch a flag."""

        def raise_flag() -> None:
            with suppress(Exception):
                distributed.Event(self._name, self._client).set()

        thread = threading.Thread(target=raise_flag, daemon=True)  # A scheduler that hangs must not hold us up.
        thread.start()
        thread.join(1)

    def close(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=1)


def _work(job: Job, name: str) -> Outcome:
    # Dask reruns a task whose worker died. The loop decides that, or one bad trial could kill worker after worker.
    started, cancelled = distributed.Event(f"{name}-{job.logs.name}"), distributed.Event(name)
    if started.is_set():
        return Outcome("interrupted")
    started.set()
    asked = 0.0

    def is_cancelled() -> bool:
        nonlocal asked
        if time.monotonic() - asked < POLL_SECONDS:
            return False
        if cancelled.is_set():
            return True
        asked = time.monotonic()
        return False

    return job.run(is_cancelled)


def _lost(error: BaseException) -> BocliError:
    return BocliError(
        f"The cluster failed: {error!r}. Check that the scheduler is up, and that every worker has "
        "this version of bocli and can write to the config's folder. Then run again to resume."
    )
