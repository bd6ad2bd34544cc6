"""The trials that a sequence of events amounts to. docs/history.md describes the events."""

from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

from bocli.config import Config
from bocli.core.trial import FINISHED, OPEN, WITHDRAWN, Trial
from bocli.core.values import Params
from bocli.store.comparison import differences, is_ruled_out
from bocli.store.dataset import Dataset
from bocli.store.events import Event, Stop, can_follow, descends, is_repeat, remember, trial_after

RULES = ("space", "constraints")


class Ledger:
    """Every count is kept up to date, so that the cost of one more event does not grow with the history.

    Outdated trials are in `trials` and `outdated`, and count for nothing else.
    """

    def __init__(self, config: Config):
        self._config = config
        self.trials: dict[int, Trial] = {}
        self.stamps: dict[int, tuple[str, str]] = {}  # The `uid` and `rev` of each trial's last event.
        self.counts: Counter[str] = Counter()  # By state, or else as "outdated".
        self.open: dict[int, Trial] = {}
        self.to_retry: dict[int, Trial] = {}  # Interrupted, and not yet taken up again.
        self.definition: Event = {}  # The config as it was last recorded,
        self.definitions: dict[str, Event] = {}  # and each that ever was, by its mark.
        self.today: Event = {}  # The config as it would be recorded now.
        self.stop: Stop | None = None  # Why the last run ended, if nothing has happened since.
        self.units: dict[str, str] = {}  # Each metric's first.
        self.as_suggested: dict[int, Params] = {}  # Of the trials that were run with other values.
        self.next_id = 1
        self.finish_order: dict[int, None] = {}
        self.corrections = 0  # Rises whenever a finished trial changes.
        self.withdrawals = 0  # Rises whenever a point becomes free again.
        self._underived: dict[int, Trial] = {}
        self._comparable: set[str] = set()  # The marks of the configs that have today's objective,
        self._as_strict: set[str] = set()  # and of those that have today's space and constraints.

    @property
    def spent(self) -> int:
        return self.counts["pending"] + self.finished

    @property
    def finished(self) -> int:
        return len(self.finish_order)

    @property
    def revision(self) -> Hashable:
        """Changes whenever the finished trials do."""
        return self, self.finished, self.corrections

    def having(self, *states: str) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.state in states and not trial.outdated]

    @property
    def outdated(self) -> list[Trial]:
        return [trial for trial in self.trials.values() if trial.outdated] if self.counts["outdated"] else []

    @property
    def has_new_objective(self) -> bool:
        """Whether it has changed since the last write."""
        return bool(self.definition) and self.definition["config"] not in self._comparable

    @cached_property
    def taken(self) -> Counter[tuple[Any, ...]]:
        """How many trials stand at each point."""
        return Counter(self._config.space.key(trial.params) for trial in self.having(*OPEN, *FINISHED))

    @cached_property
    def dataset(self) -> Dataset:
        return self.dataset_of(self.having(*FINISHED))

    def dataset_of(self, trials: Iterable[Trial]) -> Dataset:
        return Dataset(self._config, trials, self.is_allowed)

    def stored(self, id: int) -> Trial | None:
        """As the history has it, without what formulas add."""
        return self._underived.get(id) or self.trials.get(id)

    def is_allowed(self, trial: Trial) -> bool:
        """Whether no constraint, bound or choice that has changed since it was recorded rules it out."""
        if trial.config in self._as_strict:
            return True
        return not is_ruled_out(trial.params, self.definitions.get(trial.config, {"space": {}}), self._config)

    def compares(self, trial: Trial) -> bool:
        return trial.config in self._comparable or trial.kept_for in self._comparable

    def _is_outdated(self, trial: Trial) -> bool:
        return not self.compares(trial) and trial.state not in WITHDRAWN and not trial.is_waiting

    def clash(self, event: Event) -> str | None:
        """What shows that the event is from another history than those before it."""
        if event["event"] == "study":
            is_second_start = event["format"] == 1 and is_repeat(event, self.definition)
            return "it begins a second time" if is_second_start else None
        if (old := self.trials.get(event.get("id", 0))) is None:
            return None
        uid, rev = self.stamps[old.id]
        follows = descends(event, uid, rev) if "rev" in event else can_follow(event, old) and not rev
        return None if follows else f"an earlier line tells another story of trial {old.id}"

    def apply(self, event: Event) -> None:
        self.stop = None
        if event["event"] == "study":
            self.definition = remember(event, self.definitions)
            self._comparable.add(self.definition["config"])  # Until `judge` is called.
        elif event["event"] == "stopped":
            self.stop = Stop(event.get("rule", ""), event["reason"], tuple(event.get("retry", ())))
        else:
            id, objective = event["id"], self._config.objective
            trial = trial_after(event, self.stored(id), self.definition)
            params = self._config.space.backfilled(trial.params)
            self.stamps[id] = event.get("uid", ""), event.get("rev", "")
            trial = trial if params is trial.params else trial._replace(params=params)
            if objective.derive:
                self._underived[id] = trial
            self._put(objective.with_derived(trial))

    def judge(self, today: Event) -> None:
        """Sets each recorded config beside today's. Call it after `study` events, which may change what that is."""
        self.today, configs = today, self.definitions.items()
        self._as_strict = {mark for mark, old in configs if all(old.get(key) == today[key] for key in RULES)}
        comparable = {mark for mark, old in configs if not differences(old, today)}
        if comparable != self._comparable:
            self._comparable = comparable
            for trial in [trial for trial in self.trials.values() if trial.outdated != self._is_outdated(trial)]:
                self._put(trial)
            self.units = {name: unit for trial in reversed(self.having("done")) for name, unit in trial.units.items()}

    def _put(self, trial: Trial) -> None:
        if trial.outdated or trial.config not in self._comparable:
            trial = trial._replace(outdated=self._is_outdated(trial))
        id, old = trial.id, self.trials.get(trial.id)
        before, now = old and ("outdated" if old.outdated else old.state), "outdated" if trial.outdated else trial.state
        self.trials[id] = trial
        if id >= self.next_id:
            self.next_id = id + 1
        self.counts[now] += 1
        if old and before:
            self.counts[before] -= 1
            self.open.pop(id, None)
            self.withdrawals += now in WITHDRAWN or trial.outdated or old.params != trial.params
            self.corrections += before in FINISHED
            if before == "pending" and old.params != trial.params:
                self.as_suggested.setdefault(id, old.params)
        if now in FINISHED:
            self.finish_order[id] = None
        elif old:
            self.finish_order.pop(id, None)
        if trial.origin.retry_of:
            self.to_retry.pop(trial.origin.retry_of, None)
        if now in OPEN:
            self.open[id] = trial
        if now != "interrupted":
            self.to_retry.pop(id, None)
        elif before != now or id in self.to_retry:
            self.to_retry[id] = trial
        if now == "done" and (units := trial.units) and not self.units.keys() >= units.keys():
            self.units = {**units, **self.units}
        if "taken" in vars(self):
            for version, change in ((old, -1), (trial, 1)):
                if version and version.state not in WITHDRAWN and not version.outdated:
                    self.taken[self._config.space.key(version.params)] += change
        if "dataset" in vars(self):
            if before in FINISHED:
                del self.dataset
            elif now in FINISHED:
                self.dataset.add(trial)
