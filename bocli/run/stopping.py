"""The rules under `budget` that end a search."""

from bocli.core.errors import counted
from bocli.core.values import rounded
from bocli.study import Study

DEFAULT_TRIALS = 50


def trial_limit(study: Study) -> int | None:
    """For `bocli run`."""
    budget = study.config.budget
    has_limit = budget.trials or budget.time or budget.min_gain or budget.target is not None
    return budget.trials if has_limit else DEFAULT_TRIALS


def rule_met(study: Study, trials: int | None) -> tuple[str, str] | None:
    """The rule's key, and what it means in words."""
    ledger, budget = study.ledger, study.config.budget
    objective = study.config.objective
    metric = next(iter(objective.goals))
    best = None if budget.target is None else ledger.dataset.best
    if (
        best
        and budget.target is not None
        and objective.losses(best.metrics)[0] <= objective.loss(metric, budget.target)
    ):
        return "target", f"{metric} has reached the target of {rounded(budget.target)} (budget.target)"
    if trials is not None and ledger.spent >= trials:
        return "trials", f"the budget of {counted(trials, 'trial')} is used (budget.trials)"
    if budget.min_gain and (gain := study.beliefs().expected_gain()) is not None and gain < budget.min_gain:
        return "min_gain", (
            f"one more trial is expected to gain {rounded(gain, 2)} in {metric}, "
            f"less than {rounded(budget.min_gain)} (budget.min_gain)"
        )
    return None
