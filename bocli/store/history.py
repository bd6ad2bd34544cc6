"""A ledger that follows a journal, and changes only in transactions."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bocli.config import Config
from bocli.core.errors import BocliError, counted
from bocli.core.trial import FINISHED, OPEN, Trial
from bocli.store.comparison import MEANING
from bocli.store.definition import changes, define, file_changes, mismatch
from bocli.store.events import Event, Stop, event_fault, event_for, is_newer, next_rev, too_new
from bocli.store.journal import Damaged, Journal, Replaced
from bocli.store.ledger import Ledger
from bocli.store.secrets import hidden, hidden_in_output

if TYPE_CHECKING:
    from bocli.store.merging import Merged
    from bocli.store.sources import Source

FILTERS: dict[str, Callable[[str], str]] = {"error": hidden_in_output, "reason": hidden_in_output, "note": hidden}
FILTERS |= dict.fromkeys(MEANING, hidden)  # Format 1 has them as they were typed, and a merge would pass that on.


class History:
    def __init__(self, config: Config, remark: Callable[[str], None]):
        self._config, self._remark = config, remark
        self._journal = Journal(config.history, remark) if config.history else None
        self._in_memory: list[Event] = []
        self._unsaved: list[Event] | None = None  # A list only during a transaction.
        self._own_seed = int.from_bytes(os.urandom(4)) >> 1  # Until the history has one.
        self._now = ""  # The time of the transaction.
        self._judged: Event | None = None  # The last `study` event by which today's objective was worked out,
        self._compared: Event | None = None  # and the last whose differences from the config were reported.
        self._unfinished = 0  # How many results of an unfinished write were reported.
        self._written: str | None = None  # In a run, the command that the config's file has.
        self._files: Mapping[str, str] | None = None  # The digests of those that the search goes by, once read.
        self._held = b""  # In a run, what it has read or written, and the file may have lost since.
        self._ledger = Ledger(config)

    # Reading

    def current(self, mixing: bool = True) -> Ledger:
        """With what other processes have written. `mixing` is for callers that set old results beside the config."""
        if self._journal and self._unsaved is None:
            with _reading(self._journal.path):
                self._catch_up(self._journal)
        ledger = self._judge()
        if mixing and ledger.definition and ledger.definition is not self._compared:
            self.check(self._config)
            self._compared = ledger.definition
            for change in changes(ledger, self._config):
                self._remark(f"The config has changed: {change}.")
        return ledger

    def check(self, config: Config) -> None:
        """Refuses a config whose results cannot be set beside the recorded ones."""
        ledger, where = self._ledger, config.history or "The history"
        if ledger.definition and (fault := mismatch(ledger.definition, ledger.trials.values(), config, where)):
            raise BocliError(fault)

    def note_files(self, files: Mapping[str, str]) -> None:
        """Takes the `fingerprint` of every file that the search goes by, by name. The next write records them."""
        if files != self._files:
            self._files, self._judged = files, None
            for change in file_changes(self._judge().definition, files):
                self._remark(change)

    @property
    def seed(self) -> int:
        seed = self._config.seed
        return self._own_seed if seed is None else seed

    def _judge(self) -> Ledger:
        ledger = self._ledger
        if ledger.definition is not self._judged:
            self._judged, self._own_seed = ledger.definition, ledger.definition.get("seed", self._own_seed)
            ledger.judge(define(self._config, ledger.definition, self._written, self._files))
        return ledger

    def _catch_up(self, journal: Journal) -> None:
        while True:
            try:
                if self._held:
                    self._restore(journal)
                self._read(journal)
                break
            except Replaced:
                self._start_over()
            except (Damaged, OSError):
                had_failed = bool(self._held)
                self._start_over()
                if had_failed or not self._held:
                    raise
        count = sum(event.get("state") in FINISHED for event in journal.unfinished)
        if count and count != self._unfinished:
            self._remark(
                f"The last line of a write is missing from {journal.path}, so {counted(count, 'whole result')} "
                f"before it cannot count. `bocli merge` gets {'it' if count == 1 else 'them'} back."
            )
        self._unfinished = count

    def _read(self, journal: Journal, content: bytes | None = None) -> None:
        ledger = self._ledger
        for number, event in journal.read(content):
            if is_newer(event):
                self._start_over()
                raise too_new(f"{journal.path}:{number}", event)
            if fault := event_fault(event):
                raise journal.damage(number, fault)
            if not ledger.definition and event["event"] != "study":
                raise journal.damage(number, "a history starts with a `study` event")
            if "id" in event and "params" not in event and event["id"] not in ledger.trials:
                raise journal.damage(number, f"no earlier line has trial {event['id']}")
            if sign := ledger.clash(event):
                raise journal.joint(number, sign)
            ledger.apply(event)

    def _start_over(self) -> None:
        self._ledger, self._judged = Ledger(self._config), None
        if journal := self._journal:
            journal.rewind()
            if journal.copy:
                self._held += b"\n" + journal.copy
                journal.copy.clear()
        for event in self._in_memory:
            self._ledger.apply(event)

    # Writing

    @contextmanager
    def transaction(self, keep: bool = True) -> Iterator[Ledger]:
        """All that is recorded inside is saved together, or not at all. Inner transactions join the outer one."""
        if self._unsaved is not None:
            yield self._ledger
            return
        with self._locked() if keep else nullcontext():
            ledger = self.current()
            try:
                with self._collecting(self._append if keep else None):
                    yield ledger
            except Replaced:
                if not self._held:  # A run has the events, and puts them back before it next reads.
                    raise

    def _locked(self) -> AbstractContextManager[None]:
        return self._journal.locked() if self._journal else nullcontext()

    @contextmanager
    def _collecting(self, save: Callable[[list[Event]], None] | None) -> Iterator[None]:
        events = self._unsaved = []
        self._now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        try:
            yield
            if save:
                save(events)
                events.clear()
        finally:
            self._unsaved = None
            if events:
                self._start_over()

    def _append(self, events: list[Event]) -> None:
        if events:
            (self._journal.append if self._journal else self._in_memory.extend)(events)

    def record(self, trial: Trial) -> None:
        self._define()
        old, today = self._ledger.trials.get(trial.id), self._ledger.today["config"]
        # A run's result comes with the config under which it started, even if the history has lost the trial.
        is_anew = (
            self._is_made_anew(trial, old) if old else trial.state in OPEN or not (trial.origin.runner and trial.config)
        )
        if is_anew and (trial.config != today or trial.kept_for):
            trial = trial._replace(config=today, kept_for="")
        stored = self._ledger.stored(trial.id)
        self._write_trial(
            event_for(self._config.objective.as_measured(trial, stored), stored), "" if old else os.urandom(6).hex()
        )

    def _is_made_anew(self, trial: Trial, old: Trial) -> bool:
        """Whether today's config is the one that accepts its point, or the one by which it is measured."""
        ledger = self._ledger
        if not trial.config or (trial.params != old.params and ledger.compares(old)):
            return True
        then = ledger.definitions.get(old.config, {})
        return old.is_waiting and any(then.get(key) != ledger.today[key] for key in (*MEANING, "version"))

    def record_stop(self, stop: Stop) -> None:
        self._define()
        retry = {"retry": list(stop.retry)} if stop.retry else {}
        self._write({"event": "stopped", "rule": stop.rule, "reason": stop.reason, **retry})

    def _define(self, definition: Event | None = None) -> None:
        """Records the config, today's unless another is given, if the last `study` event has a different one."""
        if definition or not self._unsaved:
            event = {"event": "study", **(definition or self._ledger.today), "seed": self.seed}
            if any(self._ledger.definition.get(key) != value for key, value in event.items()):
                self._write(event)
                self._compared = self._judge().definition

    def _write_trial(self, event: Event, new_uid: str) -> None:
        uid, rev = self._ledger.stamps.get(event["id"], (new_uid, ""))
        if uid:
            event["uid"] = uid
        event["rev"] = next_rev(rev)
        self._write(event)

    def _write(self, event: Event) -> None:
        assert self._unsaved is not None, "events are recorded in a transaction"
        if fault := event_fault(event):
            raise BocliError(f"This cannot be recorded, as it could not be read back: {fault}. Give plain values.")
        for key in FILTERS.keys() & event.keys():
            event[key] = event[key] and FILTERS[key](event[key])
        event["time"] = event.get("time") or self._now
        self._unsaved.append(event)
        self._ledger.apply(event)

    # Merging

    def merge(self, files: Sequence[Path]) -> "Merged":
        """With no file, it takes what was set aside after an unfinished write."""
        from bocli.store.sources import read_source

        with self._locked():
            sources = []
            for path in files:
                with _reading(path):
                    sources.append(read_source(path, self._config))
            return self._merge(sources, with_torn=not files)

    def _merge(self, sources: list["Source"], with_torn: bool = False) -> "Merged":
        """The file's sound beginning stays as it is. Whatever follows that is one more history to be merged."""
        from bocli.store.sources import Source, events_to_merge
        from bocli.store.versions import Versions

        assert self._unsaved is None, "a merge is a transaction of its own"
        save, own = self._append, Versions(self._in_memory)
        if journal := self._journal:
            with _reading(journal.path):
                content, torn = _content(journal.path), _content(journal.torn) if with_torn else b""
            sound = self._read_sound_part(journal, content)
            own = Source.of(sound, journal.path).versions
            if rest := content[len(sound) :].strip():
                save = lambda events: journal.rewrite(content, events)  # noqa: E731
            else:
                self._read(journal, content)
            if rest or torn:
                whole = Source.of(content + b"\n" + torn, journal.path)
                sources = [whole if self._held else whole.checked(), *sources]
        ledger = self._judge()
        if save == self._append and not self._held:  # A joined file is mended whatever it holds.
            self.check(self._config)
        last = next((d for d in (own.definition, *(s.versions.definition for s in sources)) if d.get("command")), {})
        today = define(self._config, last, self._written, ledger.today.get("files", {}))
        merged, definitions, events = events_to_merge(own, sources, ledger, today)
        with self._collecting(save):
            if events:
                for definition in (today, *definitions, today):
                    self._define(definition)
            for event, uid in events:
                self._write_trial(event, uid)
        for source in sources:
            if remark := source.remark():
                self._remark(remark)
        return merged

    def _read_sound_part(self, journal: Journal, content: bytes) -> bytes:
        self._start_over()
        with suppress(Damaged):
            self._read(journal, content)
        if journal.offset < len(content):  # The ledger may have got part of a write.
            content = content[: journal.offset]
            self._start_over()
            self._read(journal, content)
        return content

    # Under a run

    def hold(self, config: Config, written: str) -> None:
        """From now on, by this config, and whatever the file loses is put back."""
        assert self._journal
        self.check(config)
        self._config, self._written = config, written
        self._start_over()
        if self._journal.copy is None:
            self._journal.copy = bytearray()
            with _reading(self._journal.path):  # A run refuses damage that it finds, and mends what happens under it.
                self._read(self._journal)

    def _restore(self, journal: Journal) -> None:
        from bocli.store.sources import Source

        with journal.locked():
            merged = self._merge([Source.of(self._held, None)])
        self._held = b""
        if count := len(merged.added) + len(merged.updated):
            self._remark(f"Another program changed {journal.path}. This run has put back {counted(count, 'trial')}.")


def ledger_of(content: bytes, config: Config) -> Ledger:
    """Of another study's history, in which nothing is judged outdated. Raises Damaged."""
    history = History(config, lambda text: None)
    history._read(Journal(Path(), history._remark), content)
    return history._ledger


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BocliError(f"Cannot read {path}: {error.strerror or error}. Check its name and permissions.") from None
