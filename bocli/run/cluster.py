"""Runs jobs on a dask.distributed cluster."""

import logging
import math
import os
import signal
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bocli.core.errors import BocliError
from bocli.run.evaluation import run_job
from bocli.run.job import Job, Outcome
from bocli.run.workers import Report
from bocli.store.secrets import hidden_in_output

try:
    import distributed
except ImportError:
    raise BocliError('--scheduler needs the extra `cluster`. In a clone of bocli: pip install ".[cluster]"') from None

CONNECT_SECONDS = 10
# What dask's nanny sets for its worker. A command is not to inherit them, or it would run on one core.
NANNY_VARIABLES = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "MALLOC_TRIM_THRESHOLD_": "65536",
    "PYTHONHASHSEED": "6640",
}
TERMINATED = (f"signal: {signal.strsignal(signal.SIGTERM)}", f"exit status {128 + signal.SIGTERM}")
_environment_lock = threading.Lock()


class ClusterWorkers:
    def __init__(self, address: str, limit: int | None, remark: Callable[[str], None]):
        logging.disable()  # Dask logs a traceback for each lost connection. Those that matter become errors here.
        try:
            self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise BocliError(
                f"Cannot reach a scheduler at {address} ({error}). Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from None
        self._limit = limit
        self._running: set[Any] = set()  # Dask forgets a task whose future is dropped.
        self._is_cancelled = False
        self._waiting = f"The cluster has no workers. Trials wait until one joins: dask worker {address}"
        self._remark, self._was_stalled = remark, False

    def capacity(self) -> int:
        return self._limit or max(1, self._threads())

    def free_cores(self) -> float:
        return math.inf

    def is_stalled(self) -> bool:
        was_stalled, self._was_stalled = self._was_stalled, not self._threads()
        if self._was_stalled and not was_stalled:
            self._remark(self._waiting)
        return self._was_stalled

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:
            raise _lost(error) from None

    def start(self, job: Job, report: Report) -> None:
        def finish(future: Any) -> None:
            try:
                report(future.result())
            except distributed.KilledWorker:
                report(Outcome("interrupted"))
            except BocliError as error:
                report(error)
            except BaseException as error:
                report(Outcome("interrupted") if self._is_cancelled else _lost(error))
            self._running.discard(future)

        key = f"bocli-{uuid.uuid4().hex}"
        try:
            future = self._client.submit(_work, job, key, key=key, pure=False, retries=0)
        except Exception as error:
            report(_lost(error))
        else:
            self._running.add(future)
            future.add_done_callback(finish)

    def cancel(self) -> None:
        def cancel_all() -> None:
            with suppress(Exception):
                self._client.cancel([future for future in list(self._running) if not future.done()])

        self._is_cancelled = True
        thread = threading.Thread(target=cancel_all, daemon=True)  # A scheduler that hangs must not hold us up.
        thread.start()
        thread.join(1)

    def close(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=1)


def _work(job: Job, key: str) -> Outcome:
    # Dask reruns a task whose worker died. The loop decides that, or one bad trial could kill worker after worker.
    started = distributed.Event(key)
    if started.is_set():
        return Outcome("interrupted")
    started.set()
    worker = distributed.get_worker()

    def is_unwanted() -> bool:
        """Dask stops no running task. It only marks one that was cancelled, or whose client has died."""
        task = worker.state.tasks.get(key)
        return task is None or task.state == "cancelled" or worker.status.name in ("closing", "closed", "failed")

    if worker.nanny:
        _drop_nanny_variables()
    outcome = run_job(job, is_unwanted)
    # A batch system ends a job by sending SIGTERM to all its processes, and the command may be the first to go.
    if outcome.error.endswith(TERMINATED):
        return Outcome("interrupted")
    return replace(outcome, error=hidden_in_output(outcome.error))  # Only the worker knows its own secrets.


def _drop_nanny_variables() -> None:
    """Those that the nanny was itself started with are the user's, and stay."""
    import psutil  # Dask depends on it.

    with _environment_lock, suppress(psutil.Error):
        users = psutil.Process(os.getppid()).environ()
        for name, value in NANNY_VARIABLES.items():
            if name not in users and os.environ.get(name) == value:
                del os.environ[name]


def _lost(error: BaseException) -> BocliError:
    if isinstance(error, OSError | CancelledError):
        return BocliError("The connection to the scheduler is lost. Check that it is up, and run again to resume.")
    return BocliError(
        f"The cluster failed: {error!r}. Check that the scheduler is up, and that every worker has "
        "this version of bocli. Then run again to resume."
    )
