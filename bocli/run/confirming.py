"""When a run confirms its winner. `search.confirmation` says on which points."""

import math

from bocli.core.errors import counted, listing
from bocli.core.trial import REPEATS, Trial
from bocli.core.values import mean
from bocli.run import stopping
from bocli.run.crowding import timed_metrics
from bocli.run.workers import Workers
from bocli.search.confirmation import MOST, SHARE
from bocli.store.costs import Allowance, cost_allowance, cost_of
from bocli.study import Study


class Confirmer:
    def __init__(self, study: Study, workers: Workers):
        self._study, self._workers = study, workers
        self._horizon: float = 0  # The trials that time and cost allow in all, as judged when a confirmation began.
        self._has_told_of_crowding = False

    @property
    def has_room(self) -> bool:
        return self._trials_left() > 0

    def queue(self, running: list[Trial], clock: Allowance | None, is_ending: bool) -> bool:
        """Queues the repeats that are due. False if results that are on their way must come in first."""
        study, ledger = self._study, self._study.ledger
        if ledger.dataset.varies is False or not self.has_room:
            return True
        affordable = self._horizon - ledger.spent if self._horizon > ledger.spent else self._affordable(clock)
        if affordable < 1:
            return True
        is_awaited = ledger.dataset.varies is None and any(trial.origin.why in REPEATS for trial in running)
        if is_awaited and self._trials_left() <= max(SHARE * ledger.spent / (1 - SHARE), 4):
            return False  # The trials that are left may be needed for a confirmation.
        due = study.due_repeats(min(self._trials_left(), affordable), is_ending)
        if due and due[0].origin.round:
            if not all(trial.origin.round for trial in running):
                return False
            if not ledger.trials[ledger.next_id - 1].origin.round:
                study.remark("Results vary, so the last trials measure the leading points again, in turn.")
            self._horizon = ledger.spent + affordable
        study.record_all(due)
        return True

    def would_crowd(self, running: list[Trial]) -> bool:
        """Whether the next trial is a confirmation that must have the machine to itself."""
        if (crowding := self.crowding()) and not self._has_told_of_crowding:
            self._has_told_of_crowding = True
            self._study.remark(crowding)
        return bool(crowding and running and any(t.origin.round for t in [*running, *self._study.waiting_repeats]))

    def crowding(self) -> str | None:
        free = self._workers.free_cores()
        if free == math.inf or (workers := self._workers.capacity()) <= max(free, 1):
            return None
        if not (timed := timed_metrics(self._study.config, self._study.ledger.units)):
            return None
        return (
            f"{workers} workers share {counted(int(free), 'free core')}, so {listing(timed)} also measures the "
            f"crowding, and confirmations run one at a time. Use -j {max(int(free), 1)}, unless the command only waits."
        )

    def _trials_left(self) -> float:
        return (stopping.trial_limit(self._study) or math.inf) - self._study.ledger.spent

    def _affordable(self, clock: Allowance | None) -> float:
        """The trials that fit in the time and the cost, if they are as dear as the best and the defaults."""
        ledger, config = self._study.ledger, self._study.config
        allowances = list(filter(None, (clock, cost_allowance(ledger, config))))
        points = filter(None, (ledger.dataset.best, ledger.dataset.defaults)) if allowances else ()
        trials, counts = [ledger.dataset.trials_at(point)[-1] for point in points], [math.inf]
        for allowance in allowances:
            costs = [trial.seconds if allowance is clock else cost_of(trial, ledger, config) for trial in trials]
            if known := list(filter(None, costs)):
                workers = self._workers.capacity() if allowance is clock and not self.crowding() else 1
                count = math.floor(allowance.left / mean(known) * workers)
                # After many cheap trials, a share of the trials would be too much of the budget.
                is_early = ledger.dataset.varies and allowance.left > SHARE * allowance.total
                counts.append(max(count, MOST + 1) if is_early else count)
        return min(counts)
