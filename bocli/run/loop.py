"""The coordinator: keeps the workers busy, and is the only one to write the history."""

import itertools
import queue
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from bocli.config.results import beyond_limits
from bocli.core.errors import BocliError, Exhausted, OverBudget, counted
from bocli.core.trial import CRASHED, Trial
from bocli.run import rescue, stopping
from bocli.run.confirming import Confirmer
from bocli.run.failures import Failures, control_point, last_words
from bocli.run.job import Job, Outcome
from bocli.run.lease import Lease, logs_folder
from bocli.run.signals import Cancellation
from bocli.run.steps import no_steps_remark
from bocli.run.workers import Workers
from bocli.store.costs import Allowance
from bocli.store.events import Stop
from bocli.store.ledger import Ledger
from bocli.study import Study

CANCEL_SECONDS = 5  # How long cancelled trials get to report back.

Show = Callable[[Trial, Outcome | None], None]  # Called as a trial starts, and with its outcome as it ends.


@dataclass(frozen=True)
class Ending:
    rule: str  # A key of `budget`, or "exhausted", "confirmed", "failing", "outage", "config" or "signal".
    reason: str
    signal: int = 0
    output: str = ""  # What the command printed, which is never recorded.


class Running(NamedTuple):
    trial: Trial  # As it started.
    since: float
    units: Mapping[str, str]  # The study's at that time.
    is_control: bool  # It repeats a point that worked, to see whether the command still does. It is not recorded.


class Loop:
    """`follow_config` is called before each trial. It raises BocliError if the run cannot go on under the new one.

    Unless it `searches`, it runs only the confirmations that are queued, whatever the budget.
    """

    def __init__(self, study: Study, workers: Workers, show: Show, follow_config: Callable[[], None], searches: bool):
        assert study.config.history
        self._study, self._workers, self._show, self._follow_config = study, workers, show, follow_config
        self._logs, self._lease = logs_folder(study.config.history), Lease(study.config.history)
        self._started, self._searches = time.monotonic(), searches
        self.confirmer = Confirmer(study, workers)
        self._slots: dict[int, Running] = {}
        # Workers post a slot, its outcome and the time here. A signal posts None, to end the wait.
        self._inbox: queue.SimpleQueue[tuple[int, Outcome | BaseException, float] | None] = queue.SimpleQueue()
        self._cancellation = Cancellation(wake=lambda: self._inbox.put(None))
        self._failures = Failures(study.ledger, forgiven=set())
        self._outage: Ending | None = None
        self._over_budget: Ending | None = None
        self._lost_workers: set[int] = set()  # Trials whose worker died under them.
        self._is_winding_down = False
        self._expects_steps = bool(study.config.objective_keys.prune)
        self.finished = 0  # The trials that this run brought to an end.

    def run(self) -> Ending:
        with self._cancellation, self._lease:
            self._forgive_failures()
            try:
                ending = self._work()
            finally:
                self._wind_down()
                if self._outage:
                    self._withdraw_streak()
            if ending.rule not in ("signal", "config", "confirmed"):
                self._record(ending)
        return ending

    def _work(self) -> Ending:
        while not self._cancellation.is_set():
            self._lease.renew()
            ending = self._fill()
            if ending and not self._slots and not self._cancellation.is_set():
                return ending
            if self._workers.is_stalled() and (ending := self._time_out()):
                return ending
            self._collect(timeout=1)
        number = self._cancellation.signal
        return Ending("signal", f"interrupted by {signal.Signals(number).name}", number)

    # Starting trials

    def _fill(self) -> Ending | None:
        """Starts trials until the workers are busy, or says why it will start no more."""
        while len(self._slots) < self._workers.capacity() and not self._cancellation.is_set():
            if self._outage or any(running.is_control for running in self._slots.values()):
                return self._outage
            try:
                self._follow_config()
            except BocliError as error:
                return Ending("config", str(error))
            if self._start_control(is_ending=False):
                return None
            if not (trial := self._next_trial()):
                return None
            if isinstance(trial, Ending):
                return None if not self._slots and self._start_control(is_ending=True) else trial
            self._start(trial, self._job(trial, str(trial.id)))
            self._show(trial, None)
            self._collect(timeout=0)
        return None

    def _next_trial(self) -> Trial | Ending | None:
        """None while the next one has to wait for those that are running."""
        study, running = self._study, [running.trial for running in self._slots.values()]
        # One transaction, so that runs which share a history also share its budget.
        with study.transaction() as ledger:
            if (last := self._failures.hopeless()) and not control_point(ledger, study.config):
                reason = f"{len(last)} trials in a row failed: {last[-1].error}"
                return Ending("failing", reason, output=last_words(last[-1]))
            if ending := self._time_out() or self._over_budget:
                return ending
            for lost in self._lease.lost_trials(ledger):
                self._recover(lost, ledger)
            if not self._searches and not study.waiting_repeats:
                return Ending("confirmed", "the confirmation is complete")
            met = stopping.rule_met(study, stopping.trial_limit(study)) if self._searches else None
            if self._searches and not self.confirmer.queue(running, self._clock(), is_ending=bool(met)):
                return None
            if met and not (self.confirmer.has_room and study.waiting_repeats):
                return Ending(*met)
            try:
                return self._suggestion(running)
            except Exhausted as error:
                if not self.confirmer.queue(running, self._clock(), is_ending=True):
                    return None
                return self._suggestion(running) if study.waiting_repeats else Ending("exhausted", error.reason)

    def _suggestion(self, running: list[Trial]) -> Trial | Ending | None:
        if self.confirmer.would_crowd(running):
            return None
        try:
            return self._study.start(self._lease.name, self._clock(), keeps_budget=self._searches)
        except OverBudget as error:
            # Running trials may turn out to cost less than was thought, but time only gets shorter.
            self._over_budget = Ending(error.rule, error.reason) if error.rule == "time" else None
            return Ending(error.rule, error.reason)

    def _recover(self, lost: Trial, ledger: Ledger) -> None:
        study = self._study
        if outcome := rescue.saved(self._logs, lost):
            study.record((outcome if lost.outdated else outcome.in_units(ledger.units)).of(lost))
            study.remark(f"Trial {lost.id} now has the result that an earlier run could not record.")
        else:
            study.finish(lost.id, "interrupted", {})
            study.remark(f"Trial {lost.id} was lost with an earlier run, and will be tried again.")

    def _time_out(self) -> Ending | None:
        if (clock := self._clock()) and clock.left < 0:
            return Ending("time", f"the time limit of {clock.total:g} s is reached (budget.time)")
        return None

    def _clock(self) -> Allowance | None:
        limit = self._study.config.budget.time if self._searches else None
        return Allowance("time", limit, time.monotonic() - self._started) if limit else None

    def _start_control(self, is_ending: bool) -> bool:
        study, failures = self._study, self._failures
        if not failures.needs_control(is_ending) or not (point := control_point(study.ledger, study.config)):
            return False
        count = len(failures.suspects)
        study.remark(f"{count} trials in a row failed. Checking that the command still works at trial {point.id}.")
        # Under an id that no trial has yet, so that it overwrites nobody's files.
        job = self._job(
            point._replace(id=study.ledger.next_id, params=study.config.space.active(point.params)), "check"
        )
        call = job.calls[0]
        if point.evaluations and (seed := point.evaluations[0].seed) is not None:
            call = call._replace(seed=seed)
        self._start(point, replace(job, calls=[call], pruner=None, cap=None), True)
        return True

    def _job(self, trial: Trial, folder: str) -> Job:
        job = Job.of(trial, self._study, self._logs / folder, self._slot())
        return replace(job, seconds_left=clock.left) if (clock := self._clock()) else job

    def _slot(self) -> int:
        return next(slot for slot in itertools.count() if slot not in self._slots)

    def _start(self, trial: Trial, job: Job, is_control: bool = False) -> None:
        slot = self._slot()
        self._slots[slot] = Running(trial, time.monotonic(), self._study.ledger.units, is_control)
        self._workers.start(job, lambda outcome: self._inbox.put((slot, outcome, time.monotonic())))

    # Finishing trials

    def _collect(self, timeout: float) -> None:
        """Waits for one outcome, and then takes all that are there."""
        with suppress(queue.Empty):
            while message := self._inbox.get(timeout=timeout):
                slot, outcome, ended = message
                running, timeout = self._slots.pop(slot), 0
                if isinstance(outcome, BaseException):
                    self._abandon(running)
                    raise outcome
                if running.is_control:
                    self._finish_control(running.trial, outcome)
                elif recorded := self._finish(running, outcome):
                    self._failures.note(*recorded, running.since, ended)

    def _finish_control(self, point: Trial, outcome: Outcome) -> None:
        if outcome.state == "done":
            self._failures.acquit_command()
        elif outcome.state in CRASHED and not self._cancellation.is_set():
            count = len(self._failures.suspects)
            reason = f"{count} trials in a row failed, and so does the point of trial {point.id}, which had worked"
            self._outage = Ending("outage", f"{reason}: {outcome.error}", output=last_words(outcome))

    def _finish(self, running: Running, outcome: Outcome) -> tuple[Trial, Outcome] | None:
        study, started = self._study, running.trial
        measured = f"This run measured {outcome.metrics} at {started.params}."
        try:
            with study.transaction() as ledger:
                known = self._find(ledger, started) or started._replace(id=ledger.next_id)
                # Someone may have registered or discarded it by hand. A late result for an interrupted one is welcome.
                if known.state not in ("pending", "interrupted") or known.state == outcome.state:
                    if outcome.metrics:
                        study.remark(f"Trial {started.id} was settled elsewhere. {measured}")
                    return None
                units = running.units if known.outdated else ledger.units
                outcome = self._judged(known, outcome.in_units(units))
                trial = study.record(outcome.of(known))
        except (BocliError, OSError):
            if outcome.metrics:
                is_saved = rescue.save(self._logs, started, outcome)
                fix = "The next run records it." if is_saved else f"Give it later with `bocli register {started.id}`."
                study.remark(f"Trial {started.id} cannot be recorded now. {measured} {fix}")
            raise
        if outcome.state != "interrupted":
            self.finished += 1
        self._show(trial, outcome)
        for stray in beyond_limits(study.config, trial.metrics) if outcome.state == "done" else ():
            study.remark(f"Accepted, though {stray}.")
        if self._expects_steps and outcome.state == "done":
            self._expects_steps = False
            if not trial.curves and study.config.objective_keys.prune:
                study.remark(no_steps_remark(study.config))
        return trial, outcome

    def _find(self, ledger: Ledger, trial: Trial) -> Trial | None:
        """By its run and its point. Its id may be another trial's, if the history was replaced meanwhile."""
        space = self._study.config.space
        params = space.backfilled(trial.params)

        def is_it(other: Trial) -> bool:
            is_ours = other.origin.runner == trial.origin.runner
            return is_ours and other.params == params and space.key(other.params) == space.key(params)

        if (same := ledger.trials.get(trial.id)) and is_it(same) and same.state == trial.state:
            return same
        matches = filter(is_it, ledger.trials.values())
        return max(matches, key=lambda t: (t.state == trial.state, t.id == trial.id, t.id), default=None)

    def _judged(self, trial: Trial, outcome: Outcome) -> Outcome:
        """The outcome, given what its worker could not know."""
        if self._cancellation.is_set() and outcome.state in CRASHED:  # The signal may have reached the command first.
            return Outcome("interrupted")
        if outcome.state == "interrupted" and not self._is_winding_down:  # We did not cancel it: its worker died.
            if trial.origin.retry_of in self._lost_workers:
                return Outcome("failed", error="its worker died, twice")
            self._lost_workers.add(trial.id)
        return outcome

    def _abandon(self, running: Running) -> None:
        self._is_winding_down = True
        if not running.is_control:
            with suppress(BocliError, OSError):  # The next run recovers whatever cannot be recorded now.
                self._finish(running, Outcome("interrupted"))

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
        for running in self._slots.values():
            self._abandon(running)

    # From one run to the next

    def _withdraw_streak(self) -> None:
        """Failures in an outage say nothing about their points, so they are tried again."""
        with self._study.transaction() as ledger:
            for suspect in self._failures.suspects:
                if (trial := self._find(ledger, suspect)) and trial.state in CRASHED:
                    self._study.record(trial._replace(state="interrupted"))

    def _record(self, ending: Ending) -> None:
        with self._study.transaction() as ledger:
            if ledger.stop and ledger.stop.rule == ending.rule and not ledger.has_new_objective:
                return
            # A small budget may run out before the patience does.
            is_command_at_fault = ending.rule == "failing" or not ledger.counts["done"]
            blamed = self._failures.blamed_on_command() if is_command_at_fault else []
            retry = tuple(trial.id for failed in blamed if (trial := self._find(ledger, failed)))
            self._study.record_stop(Stop(ending.rule, ending.reason, retry))

    def _forgive_failures(self) -> None:
        """Likewise for those on which the command could not work, now that it may have been mended."""
        with self._study.transaction() as ledger:
            forgiven = [id for id in (ledger.stop.retry if ledger.stop else ()) if id in ledger.trials]
            for id in forgiven:
                self._study.record(ledger.trials[id]._replace(state="interrupted"))
        self._failures = Failures(self._study.ledger, set(forgiven))
        if forgiven:
            self._study.remark(f"Trying again the {counted(len(forgiven), 'trial')} on which the command did not work.")
