"""The rules under `budget` that end a search."""

from bocli.core.errors import counted
from bocli.core.values import rounded
from bocli.store.costs import cost_allowance, cost_of
from bocli.study import Study

DEFAULT_TRIALS = 50
UNCOSTED = 3


def trial_limit(study: Study) -> int | None:
    """For `bocli run`."""
    budget = study.config.budget
    has_limit = budget.trials or budget.time or budget.cost or budget.min_gain or budget.target is not None
    return budget.trials if has_limit else DEFAULT_TRIALS


def rule_met(study: Study, trials: int | None) -> tuple[str, str] | None:
    """The rule's key, and what it means in words."""
    ledger, budget = study.ledger, study.config.budget
    objective = study.config.objective
    metric = next(iter(objective.goals))
    if not objective.has_goal and ledger.dataset.best:
        return "specification", f"trial {ledger.dataset.best.id} meets every requirement"
    best = None if budget.target is None else ledger.dataset.best
    if (
        best
        and budget.target is not None
        and objective.losses(best.metrics)[0] <= objective.loss(metric, budget.target)
    ):
        return "target", f"{metric} has reached the target of {rounded(budget.target)} (budget.target)"
    if trials is not None and ledger.spent >= trials:
        return "trials", f"the budget of {counted(trials, 'trial')} is used (budget.trials)"
    if allowance := cost_allowance(ledger, study.config):
        if allowance.left < 0 or (allowance.left == 0 and not objective.has_known_cost):
            return "cost", f"the budget of {rounded(allowance.total)} {objective.cost} is used (budget.cost)"
        runs = [trial for trial in ledger.having("done") if trial.origin.runner][-UNCOSTED:]
        if len(runs) == UNCOSTED and all(cost_of(trial, ledger, study.config) is None for trial in runs):
            return "uncosted", f"the last {UNCOSTED} results have no {objective.cost}, so budget.cost cannot be kept"
    if budget.min_gain and (gain := study.beliefs().expected_gain()) is not None and gain < budget.min_gain:
        return "min_gain", (
            f"one more trial is expected to gain {rounded(gain, 2)} in {metric}, "
            f"less than {rounded(budget.min_gain)} (budget.min_gain)"
        )
    return None
