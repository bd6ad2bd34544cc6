"""Results that join a study later, by a merge or because the user keeps them, in the study's units."""

from bocli.core.trial import Trial, mean_metrics
from bocli.core.units import in_units


def converted(trial: Trial, units: dict[str, str]) -> Trial:
    """Adds to `units` those that it is the first to have. Raises ValueError for one that cannot be converted."""
    if trial.state not in ("done", "pruned") or not trial.units:
        return trial
    printed = {name: unit for evaluation in trial.evaluations for name, unit in evaluation.units.items()}
    wanted = {name: units.get(name, unit) for name, unit in printed.items()}
    evaluations = tuple(in_units(evaluation, wanted) for evaluation in trial.evaluations)
    units |= wanted
    if evaluations == trial.evaluations:
        return trial
    return trial._replace(evaluations=evaluations, metrics=mean_metrics([each.metrics for each in evaluations]))
