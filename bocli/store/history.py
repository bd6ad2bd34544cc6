"""A ledger that follows a journal, and changes only in transactions."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from bocli.config import Config
from bocli.core.errors import BocliError
from bocli.core.trial import Trial
from bocli.store.definition import changes, define, mismatch
from bocli.store.events import FORMAT, Event, Stop, event_fault, event_for, is_newer
from bocli.store.journal import Journal
from bocli.store.ledger import Ledger


class History:
    def __init__(self, config: Config, remark: Callable[[str], None]):
        self._config, self._remark = config, remark
        self._journal = Journal(config.history, remark) if config.history else None
        self._in_memory: list[Event] = []
        self._unsaved: list[Event] | None = None  # A list only during a transaction.
        self._drawn_seed = int.from_bytes(os.urandom(4)) >> 1
        self._now = ""  # The time of the transaction.
        self._compared: Event | None = None
        self._ledger = Ledger(config)

    def current(self, mixing: bool = True) -> Ledger:
        """With what other processes have written. `mixing` is for callers that set old results beside the config."""
        if self._journal and self._unsaved is None:
            try:
                self._catch_up(self._journal)
            except OSError as error:
                self._start_over()
                raise BocliError(
                    f"Cannot read {self._journal.path}: {error.strerror or error}. "
                    "Allow reading it, or name another history with --history."
                ) from None
        ledger = self._ledger
        if mixing and ledger.definition and ledger.definition is not self._compared:
            if fault := mismatch(ledger, self._config):
                raise BocliError(fault)
            self._compared = ledger.definition
            for change in changes(ledger, self._config):
                self._remark(f"The config has changed: {change}.")
        return ledger

    @property
    def seed(self) -> int:
        seed = self._config.seed
        return self._ledger.definition.get("seed", self._drawn_seed) if seed is None else seed

    @contextmanager
    def transaction(self, keep: bool = True) -> Iterator[Ledger]:
        """All that is recorded inside is saved together, or not at all. Inner transactions join the outer one."""
        if self._unsaved is not None:
            yield self._ledger
            return
        with self._journal.locked() if self._journal and keep else nullcontext():
            ledger = self.current()
            events = self._unsaved = []
            self._now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            try:
                yield ledger
                if keep and events:
                    (self._journal.append if self._journal else self._in_memory.extend)(events)
                    events.clear()
            finally:
                self._unsaved = None
                if events:
                    self._start_over()

    def record(self, trial: Trial) -> None:
        self._write(event_for(trial, self._ledger.trials.get(trial.id)))

    def record_stop(self, stop: Stop) -> None:
        retry = {"retry": list(stop.retry)} if stop.retry else {}
        self._write({"event": "stopped", "rule": stop.rule, "reason": stop.reason, **retry})

    def _write(self, event: Event) -> None:
        assert self._unsaved is not None, "events are recorded in a transaction"
        if fault := event_fault(event):
            raise BocliError(f"This cannot be recorded, as it could not be read back: {fault}. Give plain values.")
        if event["event"] != "study" and not self._unsaved:
            definition = {"format": FORMAT, "seed": self.seed, **define(self._config)}
            if any(self._ledger.definition.get(key) != value for key, value in definition.items()):
                self._write({"event": "study", **definition})
                self._compared = self._ledger.definition
        event["time"] = self._now
        self._unsaved.append(event)
        self._ledger.apply(event)

    def _start_over(self) -> None:
        self._ledger = Ledger(self._config)
        if self._journal:
            self._journal.rewind()
        for event in self._in_memory:
            self._ledger.apply(event)

    def _catch_up(self, journal: Journal) -> None:
        if journal.was_replaced():
            self._start_over()
        for number, event in journal.read():
            if refusal := self._refusal(journal, number, event):
                self._start_over()
                raise refusal
            self._ledger.apply(event)

    def _refusal(self, journal: Journal, number: int, event: Event) -> BocliError | None:
        if is_newer(event):
            return BocliError(
                f"{journal.path}:{number}: this history has format {event['format']}, and this bocli reads up to "
                f"{FORMAT}. The file is unchanged. Upgrade bocli to a newer version."
            )
        if fault := event_fault(event):
            return journal.damage(number, fault)
        if not self._ledger.definition and event["event"] != "study":
            return journal.damage(number, "a history starts with a `study` event")
        if "id" in event and "params" not in event and event["id"] not in self._ledger.trials:
            return journal.damage(number, f"no earlier line has trial {event['id']}")
        return None
