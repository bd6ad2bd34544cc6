"""What a report calls each parameter and metric, and what it must say of a trial wherever it shows one."""

from collections.abc import Iterator
from typing import Literal

from bocli.config.columns import titles_of
from bocli.core.errors import listing
from bocli.core.objective import UNMET
from bocli.core.trial import Trial, id_ranges
from bocli.report import wording
from bocli.study import Study

Mark = Literal["pruned", "misses", "doubtful", "bound", "averaged"]


class Captions:
    def __init__(self, study: Study):
        self.config, self._ledger = study.config, study.ledger
        self._titles = self.config.objective_keys.labels | titles_of(self.config)
        if not self.config.objective.has_goal:
            self._titles.setdefault(UNMET, "requirements unmet")
        self._marks: dict[tuple[int, tuple[int, ...]], dict[Mark, str]] = {}

    def title(self, name: str) -> str:
        """The user's label, with the unit."""
        title, unit = self._titles.get(name) or name, self._ledger.units.get(name)
        if unit and not title.endswith(")"):
            return f"{title} ({unit})"
        return wording.heading(self.config, name) if title == name else title

    def marks(self, trial: Trial) -> dict[Mark, str]:
        """Why its numbers cannot be taken at face value, the weightiest first."""
        if (key := (trial.id, trial.replicates)) not in self._marks:
            self._marks[key] = dict(self._find_marks(trial))
        return self._marks[key]

    def state(self, trial: Trial) -> str:
        runs = len(trial.evaluations) if trial.state == "done" and not trial.replicates else 0
        means = [f"mean of {runs} runs"] if runs > 1 else []
        return "; ".join(dict.fromkeys([wording.state(trial), *self.marks(trial).values(), *means]))

    def _find_marks(self, trial: Trial) -> Iterator[tuple[Mark, str]]:
        objective = self.config.objective
        if trial.state == "pruned":
            yield "pruned", wording.state(trial)
        if trial.state != "done" or trial.outdated:
            return
        unmet = [
            r for r in objective.requirements if r.names <= trial.metrics.keys() and not objective.meets(trial, [r])
        ]
        if missed := [rule for rule in unmet if not any(map(rule.holds, objective.cases(trial)))]:
            yield "misses", f"misses {' and '.join(map(str, missed))}"
        if awaited := objective.awaited(trial):
            yield "doubtful", f"awaits {listing(map(self.title, awaited))}"
        elif undefined := [name for name in objective.judged if name not in trial.metrics]:
            yield "doubtful", f"has no value for {listing(map(self.title, undefined))}"
        elif not self._ledger.is_allowed(trial):
            yield "doubtful", "ruled out by today's space or constraints"
        elif unmet and not missed:
            yield "doubtful", f"may miss {' and '.join(map(str, unmet))}"
        if trial.bounds:
            yield "bound", f"only a bound on {listing(map(self.title, trial.bounds))}"
        if trial.replicates[1:]:
            yield "averaged", f"averaged over trials {listing(id_ranges(trial.replicates))}"
        elif not trial.replicates and (twins := self._averaged_with(trial))[1:]:
            others = [id for id in twins[:4] if id != trial.id][:3]
            rest = len(twins) - len(others) - 1
            yield "averaged", f"averaged with {listing(others)}" + (f" and {rest} more" if rest else "")

    def _averaged_with(self, trial: Trial) -> tuple[int, ...]:
        """Itself included. A confirmed point is the mean of its confirmations alone."""
        dataset = self._ledger.dataset
        if not self.config.objective.is_measured(trial.metrics):
            return ()
        point = dataset.point(dataset.key(trial))
        return point.replicates if trial.origin.round or not point.confirmed else ()
