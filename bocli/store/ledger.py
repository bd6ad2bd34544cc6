"""The trials that a sequence of events amounts to. docs/history.md describes the events."""

from collections import Counter
from collections.abc import Hashable
from functools import cached_property

from bocli.config import Config
from bocli.core.trial import FINISHED, OPEN, WITHDRAWN, Trial
from bocli.store.dataset import Dataset
from bocli.store.events import Event, Stop, trial_after


class Ledger:
    """Every count is kept up to date, so that the cost of one more event does not grow with the history."""

    def __init__(self, config: Config):
        self._config = config
        self.trials: dict[int, Trial] = {}
        self.counts: Counter[str] = Counter()
        self.open: dict[int, Trial] = {}
        self.to_retry: dict[int, Trial] = {}  # Interrupted, and not yet taken up again.
        self.definition: Event = {}  # The config as it was last recorded.
        self.stop: Stop | None = None  # Why the last run ended, if nothing has happened since.
        self.units: dict[str, str] = {}  # Each metric's first.
        self.next_id = 1
        self.finish_order: dict[int, None] = {}
        self.corrections = 0  # Rises whenever a finished trial changes.
        self.withdrawals = 0  # Rises whenever a point becomes free again.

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
        return [trial for trial in self.trials.values() if trial.state in states]

    @cached_property
    def taken(self) -> Counter[Hashable]:
        """How many trials stand at each point."""
        return Counter(self._config.space.key(t.params) for t in self.trials.values() if t.state not in WITHDRAWN)

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset(self._config, self.having("done"))

    def apply(self, event: Event) -> None:
        self.stop = None
        if event["event"] == "study":
            self.definition = event
        elif event["event"] == "stopped":
            self.stop = Stop(event.get("rule", ""), event["reason"], tuple(event.get("retry", ())))
        else:
            trial = trial_after(event, self.trials.get(event["id"]), self.definition)
            params = self._config.space.backfilled(trial.params)
            self._put(trial if params is trial.params else trial._replace(params=params))

    def _put(self, trial: Trial) -> None:
        old = self.trials.get(trial.id)
        self.trials[trial.id] = trial
        self.next_id = max(self.next_id, trial.id + 1)
        self.counts[trial.state] += 1
        if old:
            self.counts[old.state] -= 1
            self.open.pop(old.id, None)
            self.to_retry.pop(old.id, None)
            self.withdrawals += trial.state in WITHDRAWN or old.params != trial.params
            self.corrections += old.state in FINISHED
        if trial.state in FINISHED:
            self.finish_order[trial.id] = None
        elif old:
            self.finish_order.pop(trial.id, None)
        self.to_retry.pop(trial.origin.retry_of or 0, None)
        if trial.state in OPEN:
            self.open[trial.id] = trial
        elif trial.state == "interrupted" and not (old and old.state == "interrupted"):
            self.to_retry[trial.id] = trial
        if trial.state == "done" and trial.evaluations and (units := trial.evaluations[0].units):
            self.units = {**units, **self.units}
        if "taken" in vars(self):
            for version, change in ((old, -1), (trial, 1)):
                if version and version.state not in WITHDRAWN:
                    self.taken[self._config.space.key(version.params)] += change
        if "dataset" in vars(self):
            if old and old.state == "done":
                del self.dataset
            elif trial.state == "done":
                self.dataset.add(trial)
