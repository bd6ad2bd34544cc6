"""A study at a glance, as plain data."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from bocli.config import Config
from bocli.core.errors import counted
from bocli.core.trial import FINISHED, Trial
from bocli.core.values import rounded
from bocli.report import claims, wording
from bocli.report.learning import earlier_studies
from bocli.run import stopping
from bocli.store.costs import cost_allowance, cost_so_far
from bocli.store.definition import outdated_remark
from bocli.store.evidence import Gain, is_all_noise
from bocli.store.secrets import hidden_in_output
from bocli.study import Study

if TYPE_CHECKING:
    from bocli.search.agreement import Agreement
    from bocli.search.beliefs import Beliefs

RECENT = 6
ENOUGH_TO_MODEL = 6
NO_SIGNAL = (
    "There is no signal yet: the results {}. Check that the parameters reach the experiment, or widen their ranges."
)


class Spending(NamedTuple):
    metric: str
    used: float
    limit: float | None

    def __str__(self) -> str:
        return f"{rounded(self.used, 4)}{f' of {rounded(self.limit)}' if self.limit else ''} {self.metric}"


@dataclass(frozen=True)
class Summary:
    config: Config
    counts: dict[str, int]
    used: int
    limit: int | None
    cost: Spending | None
    front: list[Trial]  # With one objective, the incumbent alone.
    units: dict[str, str]  # Of the metrics that were printed with one.
    versus_defaults: Gain | None
    claims: list[str]  # What the evidence says of the incumbent.
    progress: list[float | None]  # The first objective's best after each finished trial.
    recent: list[Trial]
    pending: list[Trial]
    stop: str | None
    no_best: str  # Why there is none, if so.
    awaited: str | None  # The metrics that results still lack.
    outdated: str | None  # Which results do not count, and why.
    model_pick: Trial | None = None  # If it differs from the incumbent.
    has_model: bool = False
    importance: dict[str, dict[str, float]] = field(default_factory=dict)  # By objective, where it can be told.
    advice: list[str] = field(default_factory=list)
    agreements: list["Agreement"] = field(default_factory=list)  # Of earlier studies,
    earlier: list[str] = field(default_factory=list)  # and the same in words.

    @property
    def name(self) -> str:
        return self.config.history.stem if self.config.history else "study"

    @property
    def listing_title(self) -> str:
        if not self.pending:
            return "Recent trials"
        return "Recent and pending trials" if self.recent else "Pending trials"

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
            result = wording.result(best, self.units)
            facts = [f"Best: {result} ({wording.title(best).lower()})."]
        facts += self.claims
        if self.model_pick:
            facts.append(f"{self.noise_remark}, at {wording.pairs(self.model_pick.params, exact=True)}.")
        if self.counts:
            budget = f", of a budget of {self.limit}" if self.limit else ""
            facts.append(f"Trials: {wording.tally(self.counts)}{budget}.")
        if self.cost:
            facts.append(f"Cost: {self.cost}.")
        if self.awaited:
            facts.append(f"Awaited: {self.awaited}.")
        if self.outdated:
            facts.append(self.outdated)
        facts += [f"Earlier: {text}" for text in self.earlier]
        if self.stop:
            facts.append(f"Stopped: {self.stop}.")
        return facts

    def as_json(self) -> dict[str, Any]:
        return {
            "counts": self.counts,
            "used": self.used,
            "limit": self.limit,
            "cost": self.cost and self.cost._asdict(),
            "stop": self.stop,
            "best": [trial.as_json() for trial in self.front],
            "versus_defaults": self.versus_defaults and self.versus_defaults.as_json(),
            "model_pick": self.model_pick and self.model_pick.as_json(),
            "pending": [trial.as_json() for trial in self.pending],
            "learn_from": [agreement.as_json() for agreement in self.agreements],
            "importance": self.importance,
            "advice": self.advice,
        } | ({"units": self.units} if self.units else {})


def summarise(study: Study) -> Summary:
    ledger, config = study.ledger, study.config
    finished, front = ledger.having(*FINISHED), study.front()
    stop = None if ledger.has_new_objective else ledger.stop
    met = stopping.rule_met(study, config.budget.trials) if not stop and not ledger.counts["pending"] else None
    gain = study.versus_defaults()
    return Summary(
        config=config,
        counts={state: count for state, count in ledger.counts.items() if count},
        used=ledger.finished,
        limit=config.budget.trials,
        cost=_spending(study),
        front=front,
        units={name: unit for name, unit in ledger.units.items() if unit},
        versus_defaults=gain,
        claims=claims.sentences(study, gain),
        progress=_progress(study, finished) if config.objective.has_goal else [],
        recent=ledger.having(*FINISHED, "interrupted")[-RECENT:],
        pending=list(ledger.open.values()),
        stop=met[1] if met else hidden_in_output(stop.reason) if stop else None,
        no_best="" if front else wording.no_best(study),
        awaited=wording.awaited(study),
        outdated=outdated_remark(ledger),
        **earlier_studies(study),
        **(_insights(study, front, gain) if ledger.counts["done"] >= ENOUGH_TO_MODEL else {}),
    )


def _spending(study: Study) -> Spending | None:
    if not (metric := study.config.objective.cost):
        return None
    if allowance := cost_allowance(study.ledger, study.config):
        return Spending(metric, allowance.used, allowance.total)
    return Spending(metric, cost_so_far(study.ledger, study.config), None)


def _progress(study: Study, finished: list[Trial]) -> list[float | None]:
    dataset, metric = study.ledger.dataset_of([]), next(iter(study.config.objective.goals))
    curve = []
    for trial in finished:
        dataset.add(trial)
        curve.append(dataset.best.metrics[metric] if dataset.best else None)
    return curve


def _insights(study: Study, front: list[Trial], gain: Gain | None) -> dict[str, Any]:
    from bocli.report.advice import advise, typos

    beliefs = study.beliefs()
    if not study.config.objective.has_goal:
        return {"advice": typos(study, beliefs)} if beliefs.has_model else {}
    if not beliefs.has_model:
        return {"advice": [NO_SIGNAL.format("do not differ")]} if beliefs.is_flat else {}
    if _is_noise(study, beliefs, gain):
        # One typo can hide any pattern.
        return {"advice": typos(study, beliefs) or [NO_SIGNAL.format("differ no more than noise would make them")]}
    importance = {metric: beliefs.importance(metric) for metric in study.config.objective.goals}
    pick = beliefs.pick() if front and len(study.config.objective.goals) == 1 and not front[0].confirmed else None
    return {
        "has_model": True,
        "importance": {metric: shares for metric, shares in importance.items() if shares},
        "advice": list(advise(study, beliefs, importance)),
        "model_pick": pick if pick and pick.params != front[0].params else None,
    }


def _is_noise(study: Study, beliefs: "Beliefs", gain: Gain | None) -> bool:
    """Replicates tell best. Without enough of them, it is noise if no result can be predicted from the others."""
    dataset = study.ledger.dataset
    if dataset.varies is False or (gain and gain.is_real):
        return False
    # The replicates' test sees only the trials that were not pruned, and those are the ones that are alike.
    is_whole = not study.ledger.counts["pruned"]
    verdicts = ((name, is_all_noise(name, dataset) if is_whole else None) for name in study.config.objective.goals)
    return all(beliefs.finds_no_pattern(metric) if verdict is None else verdict for metric, verdict in verdicts)
