"""The coordinator: keeps the workers busy, and is the only one to write the history."""

import itertools
import queue
import signal
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bocli import stopping
from bocli.errors import BocliError, Exhausted, counted
from bocli.run.job import Job, Outcome
from bocli.run.lease import lease, lost_trials
from bocli.run.pruning import Pruner, finishers
from bocli.run.workers import Workers
from bocli.study import Study
from bocli.trial import CRASHED, Trial

CANCEL_SECONDS = 5  # How long cancelled trials get to report back.
# Failures in a row that end a run. Only "broken" counts once any trial has succeeded.
PATIENCE = {"broken": 3, "silent": 5, "crash": 10}


@dataclass(frozen=True)
class Ending:
    rule: str  # A key of `budget`, or "exhausted", "failing" or "signal".
    reason: str
    signal: int = 0


class Loop:
    def __init__(self, study: Study, workers: Workers, logs: Path, show: Callable[[Trial, Outcome | None], None]):
        self._study, self._workers, self._logs, self._show = study, workers, logs, show
        self._slots: dict[int, int] = {}  # Of each running trial.
        self._inbox: queue.SimpleQueue[tuple[int, Outcome | BaseException] | None] = queue.SimpleQueue()
        self._failures: list[tuple[int, Outcome]] = []  # Since the last success.
        self._lost_workers: set[int] = set()  # Trials whose worker died under them.
        self._signal = 0
        self._deadline = time.monotonic() + (study.config.budget.time or float("inf"))

    def run(self) -> Ending:
        with self._catching_signals(), lease(self._logs) as self._runner:
            try:
                self._forgive_failures()
                while not self._signal:
                    ending = self._fill()
                    if ending and not self._slots:
                        break
                    self._collect(timeout=1)
            finally:
                self._wind_down()
            if self._signal:
                return Ending("signal", f"interrupted by {signal.Signals(self._signal).name}", self._signal)
        assert ending
        self._record(ending)
        return ending

    def _fill(self) -> Ending | None:
        """Starts trials until the workers are busy, or says why it will start no more."""
        study = self._study
        while len(self._slots) < self._workers.capacity() and not self._signal:
            if ending := self._failing():
                return ending
            if time.monotonic() > self._deadline:
                return Ending("time", f"the time limit of {study.config.budget.time:g} s is reached (budget.time)")
            # One transaction, so that runs which share a history also share its budget.
            with study.history.transaction() as ledger:
                for lost in lost_trials(ledger, self._logs, self._runner):
                    study.finish(lost.id, "interrupted", {})
                    study.remark(f"Trial {lost.id} was lost with an earlier run, and will be tried again.")
                if met := stopping.rule_met(study, stopping.trial_limit(study)):
                    return Ending(*met)
                try:
                    [trial] = study.suggest_batch(1, runner=self._runner)
                except Exhausted:
                    return Ending("exhausted", "the space is exhausted: every point has been tried")
            self._start(trial)
            self._collect(timeout=0)
        return None

    def _start(self, trial: Trial) -> None:
        study, used = self._study, set(self._slots.values())
        slot = next(slot for slot in itertools.count() if slot not in used)
        # Not from the id, so that a retry gets the seed of the trial that it replaces.
        seed = zlib.crc32(repr((study.history.seed, trial.params, study.history.current().spent)).encode())
        job = Job.of(trial, study.config, self._logs / str(trial.id), seed, slot, self._pruner())
        self._slots[trial.id] = slot
        self._workers.start(job, lambda outcome: self._inbox.put((trial.id, outcome)))
        self._show(trial, None)

    def _pruner(self) -> Pruner | None:
        config = self._study.config
        if not (prune := config.objective.prune):
            return None
        [(metric, sign)] = config.goals.items()
        return Pruner(prune.step, metric, sign, prune.warmup, finishers(self._study.history.current().ranking.points()))

    def _collect(self, timeout: float) -> None:
        with suppress(queue.Empty):
            while message := self._inbox.get(timeout=timeout):
                id, outcome = message
                del self._slots[id]
                if isinstance(outcome, BaseException):
                    raise outcome
                self._finish(id, outcome)
                timeout = 0

    def _finish(self, id: int, outcome: Outcome) -> None:
        study = self._study
        with study.history.transaction() as ledger:
            known = ledger.trials.get(id)
            if not known or known.state not in ("pending", "interrupted") or known.state == outcome.state:
                if outcome.metrics:
                    study.remark(
                        f"Trial {id} was settled elsewhere meanwhile. This run had measured {outcome.metrics}."
                    )
                return
            if outcome.state in CRASHED and self._signal:  # The signal may have reached the command first.
                outcome = Outcome("interrupted")
            elif outcome.state == "interrupted" and known.details.get("retry_of") in self._lost_workers:
                outcome = Outcome("failed", details={"error": "its worker died, twice"})
            elif outcome.state == "interrupted":
                self._lost_workers.add(id)
            trial = study.finish(id, outcome.state, outcome.metrics, **outcome.details)
        if outcome.state != "interrupted":
            self._failures = [*self._failures[-99:], (id, outcome)] if outcome.state in CRASHED else []
        self._show(trial, outcome)

    def _failing(self) -> Ending | None:
        has_worked = self._study.history.current().counts["done"]
        for symptom, patience in PATIENCE.items():
            last = [outcome for _, outcome in self._failures[-patience:]]
            alike = symptom == "crash" or all(outcome.symptom == symptom for outcome in last)
            if len(last) == patience and alike and (symptom == "broken" or not has_worked):
                said = f" ({last[-1].stderr.splitlines()[-1].strip()[:200]})" if last[-1].stderr else ""
                return Ending("failing", f"{patience} trials in a row failed: {last[-1].details['error']}{said}")
        return None

    def _forgive_failures(self) -> None:
        """Failures that were the command's fault say nothing about their points, so they are tried again."""
        with self._study.history.transaction() as ledger:
            blamed = [ledger.trials[id] for id in ledger.stop.get("retry", []) if id in ledger.trials]
            for trial in blamed:
                self._study.history.record("amended", id=trial.id, state="interrupted")
        if blamed:
            self._study.remark(f"Trying again the {counted(len(blamed), 'trial')} on which the command did not work.")

    def _record(self, ending: Ending) -> None:
        retry = [id for id, outcome in self._failures if outcome.symptom != "crash" and ending.rule == "failing"]
        with self._study.history.transaction() as ledger:
            if ledger.stop.get("rule") != ending.rule:
                self._study.history.record(
                    "stopped", rule=ending.rule, reason=ending.reason, **({"retry": retry} if retry else {})
                )

    def _wind_down(self) -> None:
        """After a signal or an error: ends the running trials, and keeps any result that is already there."""
        if not self._slots:
            return
        self._workers.cancel()
        self._lost_workers.clear()
        deadline = time.monotonic() + CANCEL_SECONDS
        while self._slots and time.monotonic() < deadline:
            with suppress(BocliError, OSError):
                self._collect(timeout=0.1)
        with suppress(BocliError):  # The next run recovers whatever cannot be recorded now.
            for id in list(self._slots):
                self._finish(id, Outcome("interrupted"))

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def catch(number: int, frame: object) -> None:
            self._signal = self._signal or number
            self._inbox.put(None)

        # SIGHUP stays ignored under nohup.
        numbers = [
            signal.SIGINT,
            signal.SIGTERM,
            *[signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN),
        ]
        before = [signal.signal(number, catch) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before):
                signal.signal(number, handler)
