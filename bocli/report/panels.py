"""Which plots the report has, and those of the results themselves."""

import itertools
from collections.abc import Iterator, Sequence

from bocli.core.errors import counted
from bocli.core.trial import FINISHED, Trial
from bocli.report.accuracy import METHOD, Accuracy, accuracies
from bocli.report.captions import Captions
from bocli.report.convergence import best_so_far
from bocli.report.effects import Effects
from bocli.report.parallel import parallel_panel
from bocli.report.plots import BLUE, GREY, Figure, Panel, axis_for, dots, plot, sample
from bocli.report.summary import Summary
from bocli.store.costs import costs_of
from bocli.study import Study

MAX_POINTS = 2000


def panels(study: Study, summary: Summary, captions: Captions) -> Iterator[Panel]:
    objective, finished = study.config.objective, study.ledger.having(*FINISHED)
    results = [trial for trial in finished if trial.state in ("done", "pruned") and trial.metrics]
    if not results:
        return
    curves, ids = best_so_far(study, summary), [trial.id for trial in finished]
    required = [name for name in objective.judged if name not in objective.goals]
    shown, sampled = sample(results, MAX_POINTS, summary.front[:MAX_POINTS])
    if lacking := len(finished) - len(results):
        sampled += f" Not drawn: {counted(lacking, 'trial')} with no result."

    def course(metric: str, x: Sequence[float], across: str) -> Figure:
        return _course(metric, dict(zip(ids, x)), across, shown, curves.get(metric, []), captions)

    if curves:
        figures = [course(metric, ids, "trial") for metric in curves]
        if objective.cost and (spent := list(itertools.accumulate(costs_of(finished, study.ledger, study.config)))):
            figures += [course(metric, spent, f"{captions.title(objective.cost)} spent") for metric in curves]
        yield Panel("Convergence", f"Each result, and the best so far.{sampled}", figures, shown)
    if required:
        hint = f"Each result, against {' and '.join(study.config.objective_keys.require)}.{sampled}"
        yield Panel("Requirements", hint, [course(metric, ids, "trial") for metric in required], shown)
    if len(objective.goals) > 1:
        yield _front_panel(results, summary.front, captions)
    metrics = list(curves) or required
    checks, importance = accuracies(study, summary), dict(summary.importance)
    modelled = _modelled(study, summary, metrics, checks)
    if not objective.has_goal:
        importance = {metric: study.beliefs().importance(metric) for metric in modelled}
    for metric, shares in importance.items():
        if bars := [(captions.title(name), share) for name, share in shares.items()]:
            hint = "Shares of the variation, by the model, with interactions included."
            yield Panel(f"What matters for {captions.title(metric)}", hint, shares=bars)
    if checks:
        points = [each.point for check in checks for each in check.points]
        yield Panel("How well the model predicts", METHOD, [_accuracy(check, captions) for check in checks], points)
    for metric in modelled:
        if having := [trial for trial in summary.front or results if metric in trial.metrics]:
            anchor = min(having, key=lambda trial: _rank(trial, metric, captions))
            order = list(importance.get(metric, ()))
            yield from Effects(study.beliefs(), metric, anchor, results, order, captions).panels()
    ranked = study.ledger.dataset.ranked()
    leaders = summary.front if len(objective.goals) > 1 else ranked[: max(1, min(10, len(results) // 10))]
    names = list(next(iter(importance.values()), None) or study.config.space)
    yield parallel_panel(results, leaders, names, metrics, captions)


def _modelled(study: Study, summary: Summary, metrics: list[str], checks: list[Accuracy]) -> list[str]:
    """Those in which the model has found a pattern. Of the goals, the summary has judged that."""
    if not summary.has_model and not checks:
        return []
    beliefs = study.beliefs()
    return [m for m in metrics if beliefs.knows(m) and (summary.has_model or not beliefs.finds_no_pattern(m))]


def _rank(trial: Trial, metric: str, captions: Captions) -> tuple[bool, float]:
    """By the metric if it is a goal, and otherwise by the requirements that are unmet."""
    objective = captions.config.objective
    goal = metric if metric in objective.goals else next(iter(objective.goals))
    return trial.state != "done", objective.loss(goal, trial.metrics.get(goal, float("inf")))


def _course(
    metric: str, places: dict[int, float], across: str, shown: list[Trial], best: list[float | None], captions: Captions
) -> Figure:
    """`places` and `best` have an entry for each finished trial."""
    trials, x = [trial for trial in shown if metric in trial.metrics], list(places.values())
    values = [trial.metrics[metric] for trial in trials]
    steps = [n for n, value in enumerate(best) if n in (0, len(best) - 1) or value != best[n - 1]]
    line = {"x": [x[n] for n in steps], "y": [best[n] for n in steps], "mode": "lines"}
    data = [
        *dots(trials, [places[trial.id] for trial in trials], values, GREY, captions, [metric]),
        line | {"line": {"color": BLUE, "shape": "hv", "width": 2.5}},
    ]
    whole = {"dtick": 1} if isinstance(x[-1], int) and x[-1] - x[0] < 10 else {}
    return Figure(
        plot(data, whole, axis_for(values + [y for y in best if y is not None])), across, captions.title(metric)
    )


def _front_panel(results: list[Trial], front: list[Trial], captions: Captions) -> Panel:
    objective = captions.config.objective
    whole, sampled = sample([trial for trial in results if objective.is_measured(trial.metrics)], MAX_POINTS)
    leaders, thinned = sample(front, MAX_POINTS)

    def figure(pair: tuple[str, str]) -> Figure:
        x, y = ([trial.metrics[name] for trial in whole + leaders] for name in pair)
        data = dots(whole, x[: len(whole)], y[: len(whole)], GREY, captions, pair)
        data += dots(leaders, x[len(whole) :], y[len(whole) :], BLUE, captions, pair)
        return Figure(plot(data, axis_for(x), axis_for(y)), *map(captions.title, pair))

    hint = f"Each result.{sampled} In blue, the points that no other beats in every objective.{thinned}"
    return Panel("Pareto front", hint, list(map(figure, itertools.combinations(objective.goals, 2))), whole + leaders)


def _accuracy(check: Accuracy, captions: Captions) -> Figure:
    points, observed, estimates = map(list, zip(*check.points))
    expected, ends = [estimate.mean for estimate in estimates], [min(observed), max(observed)]
    traces = dots(points, observed, expected, BLUE, captions, [check.metric])
    traces[0]["text"] = [f"{text}<br>predicted: {y:.4g}" for text, y in zip(traces[0]["text"], expected)]
    diagonal = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "dash": "dot"}}
    axis = axis_for(observed + expected)
    return Figure(
        plot([diagonal, *traces], axis, axis), f"observed {captions.title(check.metric)}", "predicted", str(check)
    )
