"""How the best of each objective has moved."""

from bocli.core.trial import FINISHED, Trial
from bocli.report.summary import Summary
from bocli.study import Study


def best_so_far(study: Study, summary: Summary) -> dict[str, list[float | None]]:
    """By goal, after each finished trial. Only a point that can be the best counts, with its replicates averaged."""
    objective, dataset = study.config.objective, study.ledger.dataset
    if len(objective.goals) == 1:
        return dict.fromkeys(objective.goals, summary.progress) if objective.has_goal else {}
    eligible = {point.id: point for point in dataset.ranked()}
    curves: dict[str, list[float | None]] = {}
    for place, metric in enumerate(objective.goals):
        best: Trial | None = None
        curves[metric] = []
        for trial in study.ledger.having(*FINISHED):
            point = eligible.get(trial.id)
            if point and (not best or dataset.losses(point)[place] < dataset.losses(best)[place]):
                best = point
            curves[metric].append(best.metrics[metric] if best else None)
    return curves
