"""The coordinator: keeps the workers busy, and is the only one to write the history."""

import itertools
import math
import queue
import signal
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bocli.core.errors import BocliError, Exhausted, counted
from bocli.core.trial import CRASHED, Trial
from bocli.run import stopping
from bocli.run.failures import Failures
from bocli.run.job import Job, Outcome
from bocli.run.lease import lease, lost_trials
from bocli.run.pruning import no_steps_remark, pruner_for
from bocli.run.signals import Cancellation
from bocli.run.workers import Workers
from bocli.store.events import Stop
from bocli.study import Study

CANCEL_SECONDS = 5  # How long cancelled trials get to report back.

Show = Callable[[Trial, Outcome | None], None]  # Called as a trial starts, and with its outcome as it ends.


@dataclass(frozen=True)
class Ending:
    rule: str  # A key of `budget`, or "exhausted", "failing" or "signal".
    reason: str
    signal: int = 0


class Loop:
    def __init__(self, study: Study, workers: Workers, logs: Path, show: Show):
        self._study, self._workers, self._logs, self._show = study, workers, logs, show
        self._deadline = time.monotonic() + (study.config.budget.time or math.inf)
        self._slots: dict[int, int] = {}  # Of each running trial, by its id.
        # Workers post a trial's id and outcome here. A signal posts None, to end the wait.
        self._inbox: queue.SimpleQueue[tuple[int, Outcome | BaseException] | None] = queue.SimpleQueue()
        self._cancellation = Cancellation(wake=lambda: self._inbox.put(None))
        self._failures = Failures(forgiven=set())
        self._lost_workers: set[int] = set()  # Trials whose worker died under them.
        self._is_winding_down = False
        self._expects_steps = bool(study.config.objective_keys.prune)
        self.finished = 0  # The trials that this run brought to an end.

    def run(self) -> Ending:
        with self._cancellation, lease(self._logs) as runner:
            self._forgive_failures()
            try:
                ending = self._work(runner)
            finally:
                self._wind_down()
            if ending.rule != "signal":
                self._record(ending)
        return ending

    def _work(self, runner: str) -> Ending:
        while not self._cancellation.is_set():
            ending = self._fill(runner)
            if ending and not self._slots and not self._cancellation.is_set():
                return ending
            self._collect(timeout=1)
        number = self._cancellation.signal
        return Ending("signal", f"interrupted by {signal.Signals(number).name}", number)

    # Starting trials

    def _fill(self, runner: str) -> Ending | None:
        """Starts trials until the workers are busy, or says why it will start no more."""
        while len(self._slots) < self._workers.capacity() and not self._cancellation.is_set():
            trial = self._next_trial(runner)
            if isinstance(trial, Ending):
                return trial
            self._start(trial)
            self._collect(timeout=0)
        return None

    def _next_trial(self, runner: str) -> Trial | Ending:
        study = self._study
        # One transaction, so that runs which share a history also share its budget.
        with study.transaction() as ledger:
            if reason := self._failures.reason_to_stop(has_ever_succeeded=ledger.counts["done"] > 0):
                return Ending("failing", reason)
            if time.monotonic() > self._deadline:
                return Ending("time", f"the time limit of {study.config.budget.time:g} s is reached (budget.time)")
            for lost in lost_trials(ledger, self._logs, runner):
                study.finish(lost.id, "interrupted", {})
                study.remark(f"Trial {lost.id} was lost with an earlier run, and will be tried again.")
            if met := stopping.rule_met(study, stopping.trial_limit(study)):
                return Ending(*met)
            try:
                return study.suggest_batch(1, runner=runner)[0]
            except Exhausted:
                return Ending("exhausted", "the space is exhausted: every point has been tried")

    def _start(self, trial: Trial) -> None:
        study, used = self._study, set(self._slots.values())
        ledger = study.ledger
        slot = next(slot for slot in itertools.count() if slot not in used)
        # Not from the id, so that a retry gets the seed of the trial that it replaces.
        seed = zlib.crc32(repr((study.seed, trial.params, ledger.spent)).encode())
        job = Job.of(trial, study.config, self._logs / str(trial.id), seed, slot, pruner_for(study.config, ledger))
        self._slots[trial.id] = slot
        self._workers.start(job, lambda outcome: self._inbox.put((trial.id, outcome)))
        self._show(trial, None)

    # Finishing trials

    def _collect(self, timeout: float) -> None:
        """Waits for one outcome, and then takes all that are there."""
        with suppress(queue.Empty):
            while message := self._inbox.get(timeout=timeout):
                id, outcome = message
                del self._slots[id]
                if isinstance(outcome, BaseException):
                    self._abandon(id)
                    raise outcome
                self._finish(id, outcome)
                timeout = 0

    def _finish(self, id: int, outcome: Outcome) -> None:
        study = self._study
        with study.transaction() as ledger:
            known = ledger.trials.get(id)
            # Someone may have registered or discarded it by hand. A late result for an interrupted trial is welcome.
            if not known or known.state not in ("pending", "interrupted") or known.state == outcome.state:
                if outcome.metrics:
                    study.remark(f"Trial {id} was settled elsewhere meanwhile. This run measured {outcome.metrics}.")
                return
            outcome = self._judged(known, outcome.in_units(ledger.units))
            trial = study.record(outcome.of(known))
        self._failures.note(trial, outcome)
        if outcome.state != "interrupted":
            self.finished += 1
        self._show(trial, outcome)
        if self._expects_steps and outcome.state == "done":
            self._expects_steps = False
            if not trial.curves:
                study.remark(no_steps_remark(study.config))

    def _judged(self, trial: Trial, outcome: Outcome) -> Outcome:
        """The outcome, given what its worker could not know."""
        if self._cancellation.is_set() and outcome.state in CRASHED:  # The signal may have reached the command first.
            return Outcome("interrupted")
        if outcome.state == "interrupted" and not self._is_winding_down:  # We did not cancel it: its worker died.
            if trial.origin.retry_of in self._lost_workers:
                return Outcome("failed", error="its worker died, twice")
            self._lost_workers.add(trial.id)
        return outcome

    def _abandon(self, id: int) -> None:
        self._is_winding_down = True
        with suppress(BocliError, OSError):  # The next run recovers whatever cannot be recorded now.
            self._finish(id, Outcome("interrupted"))

    def _wind_down(self) -> None:
        """After a signal or an error: ends the running trials, and keeps any result that is already there."""
        if not self._slots:
            return
        self._is_winding_down = True
        self._workers.cancel()
        deadline = time.monotonic() + CANCEL_SECONDS
        while self._slots and time.monotonic() < deadline:
            with suppress(BocliError, OSError):
                self._collect(timeout=0.1)
        for id in self._slots:
            self._abandon(id)

    # From one run to the next

    def _record(self, ending: Ending) -> None:
        with self._study.transaction() as ledger:
            if ledger.stop and ledger.stop.rule == ending.rule:
                return
            # A small budget may run out before the patience does.
            is_command_at_fault = ending.rule == "failing" or not ledger.counts["done"]
            retry = tuple(self._failures.blamed_on_command) if is_command_at_fault else ()
            self._study.record_stop(Stop(ending.rule, ending.reason, retry))

    def _forgive_failures(self) -> None:
        """Failures that were the command's fault say nothing about their points, so they are tried again."""
        with self._study.transaction() as ledger:
            forgiven = [id for id in (ledger.stop.retry if ledger.stop else ()) if id in ledger.trials]
            for id in forgiven:
                self._study.record(ledger.trials[id]._replace(state="interrupted"))
        self._failures = Failures(set(forgiven))
        if forgiven:
            self._study.remark(f"Trying again the {counted(len(forgiven), 'trial')} on which the command did not work.")
