"""Where jobs run. `cluster` has the other kind."""

import threading
from collections.abc import Callable
from typing import Protocol

from bocli.run.crowding import free_cores
from bocli.run.evaluation import run_job
from bocli.run.job import Job, Outcome

Report = Callable[[Outcome | BaseException], None]


class Workers(Protocol):
    def capacity(self) -> int: ...

    def free_cores(self) -> float:
        """As the run began; infinite where somebody else shares them out."""

    def is_stalled(self) -> bool:
        """Whether there is nobody to run a job, so that waiting for one may never end."""

    def start(self, job: Job, report: Report) -> None:
        """`report` is called once, from any thread."""

    def cancel(self) -> None: ...

    def close(self) -> None: ...


class LocalWorkers:
    def __init__(self, count: int):
        self._count, self._free_cores = count, free_cores()
        self._cancelled = threading.Event()

    def capacity(self) -> int:
        return self._count

    def free_cores(self) -> float:
        return self._free_cores

    def is_stalled(self) -> bool:
        return False

    def start(self, job: Job, report: Report) -> None:
        def work() -> None:
            try:
                report(run_job(job, self._cancelled.is_set))
            except BaseException as error:
                report(error)

        threading.Thread(target=work, daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        self.cancel()
