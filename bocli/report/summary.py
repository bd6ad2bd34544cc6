"""A study at a glance, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from bocli.config import Config
from bocli.core.errors import counted
from bocli.core.trial import FINISHED, Trial
from bocli.core.values import rounded
from bocli.report import wording
from bocli.run import stopping
from bocli.store.definition import outdated_remark
from bocli.store.secrets import hidden_in_output
from bocli.study import Study

RECENT = 6
ENOUGH_TO_MODEL = 6
NO_SIGNAL = (
    "There is no signal yet: the results do not differ. Check that the parameters reach the experiment, "
    "or widen their ranges."
)


@dataclass(frozen=True)
class Summary:
    config: Config
    counts: dict[str, int]
    used: int
    limit: int | None
    front: list[Trial]  # With one objective, the incumbent alone.
    units: dict[str, str]  # Of the metrics that were printed with one.
    defaults: Trial | None
    progress: list[float | None]  # The first objective's best after each finished trial.
    recent: list[Trial]
    pending: list[Trial]
    stop: str | None
    no_best: str  # Why there is none, if so.
    outdated: str | None  # Which results do not count, and why.
    model_pick: Trial | None = None  # If it differs from the incumbent.
    has_model: bool = False
    importance: dict[str, dict[str, float]] = field(default_factory=dict)  # By objective, where it can be told.
    advice: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.config.history.stem if self.config.history else "study"

    @property
    def listing_title(self) -> str:
        if not self.pending:
            return "Recent trials"
        return "Recent and pending trials" if self.recent else "Pending trials"

    @property
    def against_defaults(self) -> str | None:
        if not self.defaults or len(self.front) != 1 or len(self.config.objective.goals) > 1:
            return None
        [metric] = self.config.objective.goals
        before, now = self.defaults.metrics[metric], self.front[0].metrics[metric]
        if self.defaults.params == self.front[0].params:
            return "Nothing beats the defaults yet."
        if not self.config.objective.is_feasible(self.defaults.metrics):
            return f"The defaults ({rounded(before)}) miss a requirement."
        share = f" ({abs(now / before - 1):.1%})" if before and now / before > 0 else ""
        gain = self.config.objective.loss(metric, before - now)
        return f"Beats the defaults ({rounded(before)}) by {rounded(gain, 3)}{share}."

    @property
    def noise_remark(self) -> str | None:
        if not (pick := self.model_pick):
            return None
        [(metric, belief)] = pick.predicted.items()
        return f"Allowing for noise, trial {pick.id} is best: {metric} {wording.estimate(belief)}"

    def sentences(self) -> list[str]:
        """The main facts, for a page."""
        if not self.front:
            facts = [self.no_best]
        elif len(self.config.objective.goals) > 1:
            facts = [f"The Pareto front has {counted(len(self.front), 'trial')}."]
        else:
            [best] = self.front
            facts = [f"Best: {wording.result(best.metrics, self.units)} ({wording.title(best).lower()})."]
        if self.against_defaults:
            facts.append(self.against_defaults)
        if self.model_pick:
            facts.append(f"{self.noise_remark}, at {wording.pairs(self.model_pick.params, exact=True)}.")
        if self.counts:
            budget = f", of a budget of {self.limit}" if self.limit else ""
            facts.append(f"Trials: {wording.tally(self.counts)}{budget}.")
        if self.outdated:
            facts.append(self.outdated)
        if self.stop:
            facts.append(f"Stopped: {self.stop}.")
        return facts

    def as_json(self) -> dict[str, Any]:
        return {
            "counts": self.counts,
            "used": self.used,
            "limit": self.limit,
            "stop": self.stop,
            "best": [trial.as_json() for trial in self.front],
            "model_pick": self.model_pick and self.model_pick.as_json(),
            "pending": [trial.as_json() for trial in self.pending],
            "importance": self.importance,
            "advice": self.advice,
        } | ({"units": self.units} if self.units else {})


def summarise(study: Study) -> Summary:
    ledger, config = study.ledger, study.config
    finished, front = ledger.having(*FINISHED), study.front()
    stop = None if ledger.has_new_objective else ledger.stop
    met = stopping.rule_met(study, config.budget.trials) if not stop and not ledger.counts["pending"] else None
    first_try = next((t for t in ledger.having("done") if t.origin.why == "defaults" and ledger.is_allowed(t)), None)
    same_point = (point for point in ledger.dataset.ranked() if first_try and point.params == first_try.params)
    return Summary(
        config=config,
        counts={state: count for state, count in ledger.counts.items() if count},
        used=ledger.finished,
        limit=config.budget.trials,
        front=front,
        units={name: unit for name, unit in ledger.units.items() if unit},
        defaults=first_try and next(same_point, first_try),
        progress=_progress(study, finished),
        recent=ledger.having(*FINISHED, "interrupted")[-RECENT:],
        pending=list(ledger.open.values()),
        stop=met[1] if met else hidden_in_output(stop.reason) if stop else None,
        no_best="" if front else wording.no_best(study),
        outdated=outdated_remark(ledger),
        **(_insights(study, front) if ledger.counts["done"] >= ENOUGH_TO_MODEL else {}),
    )


def _progress(study: Study, finished: list[Trial]) -> list[float | None]:
    dataset, metric = study.ledger.dataset_of([]), next(iter(study.config.objective.goals))
    curve = []
    for trial in finished:
        if trial.state == "done":
            dataset.add(trial)
        curve.append(dataset.best.metrics[metric] if dataset.best else None)
    return curve


def _insights(study: Study, front: list[Trial]) -> dict[str, Any]:
    from bocli.report.advice import advise

    beliefs = study.beliefs()
    if not beliefs.has_model:
        return {"advice": [NO_SIGNAL]} if beliefs.is_flat else {}
    importance = {metric: beliefs.importance(metric) for metric in study.config.objective.goals}
    pick = beliefs.pick() if front and len(study.config.objective.goals) == 1 else None
    return {
        "has_model": True,
        "importance": {metric: shares for metric, shares in importance.items() if shares},
        "advice": list(advise(study, beliefs, importance)),
        "model_pick": pick if pick and pick.params != front[0].params else None,
    }
