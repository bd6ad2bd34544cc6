"""The trials that a sequence of events amounts to. docs/history.md describes the events."""

import math
from collections import Counter
from collections.abc import Hashable
from functools import cached_property

from bocli.config import Config
from bocli.store.journal import Event
from bocli.store.ranking import Ranking
from bocli.trial import FINISHED, OPEN, STATES, WITHDRAWN, Trial

FORMAT = 1
STATE_AFTER = {"queued": "queued", "suggested": "pending", "discarded": "discarded", "result": None, "amended": None}
CORE_KEYS = {"event", "id", "state", "params", "metrics", "note"}
PLAIN_TYPES = {int, float, str, bool, type(None)}
DETAIL_TYPES = {
    "time": (str,),
    "error": (str,),
    "runner": (str,),
    "why": (str,),
    "retry_of": (int,),
    "sheet": (str,),
    "curve": (list,),
    "duration": (int, float),
}


class NewerFormat(Exception):
    pass


class Ledger:
    """Every count is kept up to date, so that the cost of one more event does not grow with the history."""

    def __init__(self, config: Config):
        self._config = config
        self.trials: dict[int, Trial] = {}
        self.counts: Counter[str] = Counter()
        self.open: dict[int, Trial] = {}
        self.to_retry: dict[int, Trial] = {}  # Interrupted, and not yet taken up again.
        self.definition: Event = {}  # The config as it was last recorded.
        self.stop: Event = {}  # Why the last run ended, if nothing has happened since.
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
    def ranking(self) -> Ranking:
        return Ranking(self._config, self.having("done"))

    def apply(self, event: Event) -> None:
        """Raises ValueError for an event that no bocli of this format writes."""
        kind = event.get("event")
        if kind == "study":
            self._define(event)
        elif not self.definition:
            raise ValueError("a history starts with a `study` event")
        elif kind == "stopped" and isinstance(event.get("reason"), str):
            self.stop = event
        elif isinstance(kind, str) and kind in STATE_AFTER:
            self._put(self._trial_after(event, STATE_AFTER[kind] or event.get("state")))
        else:
            raise ValueError("its event is not known")

    def _define(self, event: Event) -> None:
        if type(event.get("format")) is int and event["format"] > FORMAT:
            raise NewerFormat(event["format"])
        shape = {"format": int, "seed": int, "space": dict, "goals": dict, "version": str}
        if any(type(event.get(key)) is not kind for key, kind in shape.items()) or event["seed"] < 0:
            raise ValueError(f"a `study` event needs {', '.join(shape)}")
        self.definition, self.stop = event, {}

    def _trial_after(self, event: Event, state: object) -> Trial:
        if type(id := event.get("id")) is not int or id < 1 or state not in STATES:
            raise ValueError("its id or state is missing or wrong")
        old = self.trials.get(id)
        params, metrics = event.get("params", old and old.params), event.get("metrics", old.metrics if old else {})
        if type(params) is not dict or not PLAIN_TYPES.issuperset(map(type, params.values())):
            raise ValueError("its params are missing or wrong")
        if type(metrics) is not dict or not all(
            type(v) in (int, float) and abs(v) < math.inf for v in metrics.values()
        ):
            raise ValueError("its metrics are not all numbers")
        details = {key: event[key] for key in event.keys() - CORE_KEYS}
        if any(type(value) not in DETAIL_TYPES.get(key, (type(value),)) for key, value in details.items()):
            raise ValueError("one of its keys has the wrong type")
        if old:
            details = {**old.details, **details}
            if state == "done":
                details.pop("error", None)
        note = str(event.get("note", old.note if old else ""))
        return Trial(id, state, self._config.space.backfilled(params), metrics, note, details)

    def _put(self, trial: Trial) -> None:
        old = self.trials.get(trial.id)
        self.trials[trial.id], self.stop = trial, {}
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
        self.to_retry.pop(trial.details.get("retry_of", 0), None)
        if trial.state in OPEN:
            self.open[trial.id] = trial
        elif trial.state == "interrupted" and not (old and old.state == "interrupted"):
            self.to_retry[trial.id] = trial
        if "taken" in vars(self):
            for version, change in ((old, -1), (trial, 1)):
                if version and version.state not in WITHDRAWN:
                    self.taken[self._config.space.key(version.params)] += change
        if "ranking" in vars(self):
            if old and old.state == "done":
                del self.ranking
            elif trial.state == "done":
                self.ranking.add(trial)
