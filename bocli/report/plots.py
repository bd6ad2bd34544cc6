"""The report's figures, as plotly.js takes them. It reads tags in text, so users' text is escaped here too."""

import itertools
import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from bocli.config import Config
from bocli.core.space import Choice, Parameter, Range
from bocli.core.trial import FINISHED, Estimate, Trial
from bocli.core.values import Params, Value, is_number, printable, rounded, to_text
from bocli.report import wording
from bocli.report.summary import Summary
from bocli.search.beliefs import Beliefs
from bocli.study import Study

Figure = dict[str, Any]

BLUE, ORANGE, GREY, BAND = "#2563eb", "#e8833a", "#9aa5b1", "rgba(37, 99, 235, 0.15)"
MAX_POINTS, MAX_LINES, MAX_PARAMETERS, MAX_PAIRS = 5000, 200, 12, 6


class Panel(NamedTuple):
    title: str
    hint: str
    figures: list[Figure]
    is_wide: bool = False


def panels(study: Study, summary: Summary) -> Iterator[Panel]:
    config, ledger = study.config, study.ledger
    done = [trial for trial in ledger.having("done") if config.objective.is_measured(trial.metrics)]
    if not done:
        return
    first = next(iter(config.objective.goals))
    progress = _convergence(ledger.having(*FINISHED), summary.progress, first, config)
    crosses = " A cross misses a requirement." if config.objective.requirements else ""
    yield Panel("Convergence", f"Each result, and the best so far.{crosses}", [progress])
    if len(config.objective.goals) > 1:
        pairs = list(itertools.combinations(config.objective.goals, 2))[:MAX_PAIRS]
        fronts = [_front(done, summary.front, config, *pair) for pair in pairs]
        yield Panel(
            "Pareto front", "In blue, the trials that no other beats in every objective.", fronts, len(pairs) > 1
        )
        yield _parallel_panel(done, summary.front, "The Pareto front is blue.", summary)
    for metric in config.objective.goals if summary.has_model else ():
        beliefs = study.beliefs()
        if shares := summary.importance.get(metric):
            yield _importance_panel(metric, shares)
        yield _accuracy_panel(beliefs, metric)
        yield _effects_panel(beliefs, config, metric, list(shares or config.space), summary.front or done)
    if len(config.objective.goals) == 1:
        leaders = ledger.dataset.ranked()[: max(1, min(10, len(done) // 10))]
        yield _parallel_panel(done, leaders, "The best are blue.", summary)


def _parallel_panel(done: list[Trial], leaders: list[Trial], legend: str, summary: Summary) -> Panel:
    config = summary.config
    names = list(summary.importance.get(next(iter(config.objective.goals)), config.space))[:MAX_PARAMETERS]
    lines = "A line for each trial" if len(done) <= MAX_LINES else "A sample of the trials, a line each"
    figure = _parallel(_thinned(leaders, MAX_LINES), _thinned(done, MAX_LINES), config, names)
    return Panel("Parallel coordinates", f"{lines}. {legend}", [figure], is_wide=True)


def _importance_panel(metric: str, shares: dict[str, float]) -> Panel:
    names = list(shares)[:MAX_PARAMETERS]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": names,
        "x": [shares[name] for name in names],
        "width": min(0.7, 0.12 * len(names)),
        "marker": {"color": BLUE},
    }
    up = {"autorange": "reversed", "type": "category", "showgrid": False}
    figure = _figure([bars], _axis("share of the variation") | {"tickformat": ".0%"}, up)
    return Panel(f"What matters for {metric}", "By the model, with interactions included.", [figure])


def _accuracy_panel(beliefs: Beliefs, metric: str) -> Panel:
    trials, estimates = zip(*beliefs.held_out(metric))
    observed, expected = [trial.metrics[metric] for trial in trials], [estimate.mean for estimate in estimates]
    ends, scale = [min(observed), max(observed)], _scale(observed + expected)
    diagonal = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}
    dots = _dots(observed, expected, trials, BLUE)
    figure = _figure([diagonal, dots], _axis(f"observed {metric}", scale), _axis("predicted", scale))
    return Panel("Predicted against observed", "Each trial, as predicted from the others.", [figure])


def _effects_panel(beliefs: Beliefs, config: Config, metric: str, names: list[str], leaders: list[Trial]) -> Panel:
    best = min(leaders, key=lambda trial: config.objective.loss(metric, trial.metrics[metric]))
    curves = {
        name: beliefs.effect(metric, best.params, name)
        for name in names[:MAX_PARAMETERS]
        if name in best.params and config.space[name].count > 1
    }
    # On one scale, or a parameter that does nothing would look as steep as the rest.
    up = _shared_axis(metric, best.metrics[metric], [estimate for curve in curves.values() for _, estimate in curve])
    return Panel(
        f"Each parameter's effect on {metric}",
        f"The model's mean and 90% interval, with the other parameters as in trial {best.id}, which is orange.",
        [_effect(curve, config, metric, best, config.space[name], up) for name, curve in curves.items()],
        is_wide=True,
    )


def _convergence(finished: list[Trial], progress: list[float | None], metric: str, config: Config) -> Figure:
    results = _thinned(
        [(n, trial) for n, trial in enumerate(finished, 1) if trial.state == "done" and metric in trial.metrics],
        MAX_POINTS,
    )
    values = [trial.metrics[metric] for _, trial in results]
    steps = [n for n, value in enumerate(progress) if n in (0, len(progress) - 1) or value != progress[n - 1]]
    line = {
        "x": [n + 1 for n in steps],
        "y": [progress[n] for n in steps],
        "mode": "lines",
        "line": {"color": BLUE, "shape": "hv", "width": 2.5},
    }
    trials = [trial for _, trial in results]
    dots = _dots([n for n, _ in results], values, trials, GREY)
    _cross_out(dots, trials, config)
    across = _axis("trials")
    if len(finished) < 10:
        across["dtick"] = 1
    return _figure([dots, line], across, _axis(metric, _scale(values)))


def _cross_out(dots: Figure, trials: list[Trial], config: Config) -> None:
    if config.objective.requirements:
        dots["marker"]["symbol"] = ["circle" if config.objective.is_feasible(t) else "x" for t in trials]


def _front(done: list[Trial], front: list[Trial], config: Config, across: str, up: str) -> Figure:
    def layer(trials: list[Trial], colour: str) -> Figure:
        return _dots([t.metrics[across] for t in trials], [t.metrics[up] for t in trials], trials, colour)

    shown = _thinned(done, MAX_POINTS)
    every = layer(shown, GREY)
    _cross_out(every, shown, config)
    return _figure([every, layer(front, BLUE)], _axis(across, _scale(every["x"])), _axis(up, _scale(every["y"])))


def _effect(
    curve: list[tuple[Params, Estimate]], config: Config, metric: str, best: Trial, parameter: Parameter, up: Figure
) -> Figure:
    points, estimates = zip(*curve)
    means, lows, highs = map(list, zip(*estimates))
    x = [point.get(parameter.name) for point in points]
    heading = wording.heading(config, parameter.name)
    if isinstance(parameter, Choice):
        bars = {
            "array": [h - m for h, m in zip(highs, means)],
            "arrayminus": [m - b for b, m in zip(lows, means)],
            "color": GREY,
        }
        colours = [ORANGE if value == best.params[parameter.name] else BLUE for value in x]
        dots = {
            "x": list(map(_label, x)),
            "y": means,
            "mode": "markers",
            "error_y": bars,
            "marker": {"color": colours, "size": 9},
        }
        return _figure([dots], _axis(heading, "category"), up, 250)
    band = {
        "x": x + x[::-1],
        "y": lows + highs[::-1],
        "fill": "toself",
        "fillcolor": BAND,
        "mode": "none",
        "hoverinfo": "skip",
    }
    line = {"x": x, "y": means, "mode": "lines", "line": {"color": BLUE}}
    mark = _dots([best.params[parameter.name]], [best.metrics[metric]], [best], ORANGE)
    scale = "log" if isinstance(parameter, Range) and parameter.log else "linear"
    return _figure([band, line, mark], _axis(heading, scale), up, 250)


def _parallel(leaders: list[Trial], others: list[Trial], config: Config, names: list[str]) -> Figure:
    """Drawn with plain lines, since plotly's own kind needs WebGL."""
    trials = leaders + others
    columns = [*names, *config.objective.goals]
    heights, marks = zip(
        *(_heights([(t.params | t.metrics).get(name, "") for t in trials], config.space.get(name)) for name in columns)
    )
    rows = list(zip(*heights))
    lines = [_lines(rows[len(leaders) :], GREY, 1, 0.45), _lines(rows[: len(leaders)], BLUE, 2, 0.9)]
    across = {
        "tickvals": list(range(len(columns))),
        "ticktext": [_label(wording.heading(config, n)) for n in columns],
        "range": [-0.3, len(columns) - 0.7],
        "gridcolor": "#52606d",
    }
    figure = _figure(lines, across, {"visible": False, "range": [-0.05, 1.05]}, 360)
    figure["layout"]["annotations"] = [
        {"x": x, "y": y, "text": text, "showarrow": False, "bgcolor": "rgba(255, 255, 255, 0.85)", "font": {"size": 11}}
        for x, column in enumerate(marks)
        for y, text in column.items()
    ]
    return figure


def _lines(rows: list[tuple[float | None, ...]], colour: str, width: int, opacity: float) -> Figure:
    """All in one trace, which None breaks into lines."""
    return {
        "x": [x for row in rows for x in [*range(len(row)), None]],
        "y": [y for row in rows for y in [*row, None]],
        "mode": "lines",
        "line": {"color": colour, "width": width},
        "opacity": opacity,
        "hoverinfo": "skip",
    }


def _heights(values: list[Any], parameter: Parameter | None) -> tuple[list[float | None], dict[float, str]]:
    """Where each value lies on its axis, from 0 to 1, and the axis's labels."""
    present = [value for value in values if value != ""]
    if isinstance(parameter, Choice) or not all(map(is_number, present)):
        levels = sorted(set(present)) if all(map(is_number, present)) else sorted(set(present), key=to_text)
        places = {level: index / max(len(levels) - 1, 1) for index, level in enumerate(levels)}
        return list(map(places.get, values)), {places[level]: _label(level) for level in _thinned(levels, 14)}
    if not present:
        return [None for _ in values], {}
    least, most = min(present), max(present)
    is_log = parameter.log and least > 0 if isinstance(parameter, Range) else _scale(present) == "log"
    # Halved, so that the difference of two huge numbers cannot overflow.
    scaled = {value: math.log(value) if is_log else value / 2 for value in present}
    span = scaled[most] - scaled[least] or 1
    places = {value: (number - scaled[least]) / span for value, number in scaled.items()}
    return list(map(places.get, values)), {places[end]: rounded(end, 4) for end in (least, most)}


def _dots(x: Sequence[Any], y: Sequence[Any], trials: Sequence[Trial], colour: str) -> Figure:
    return {
        "x": x,
        "y": y,
        "text": [f"trial {trial.id}" for trial in trials],
        "mode": "markers",
        "hoverinfo": "text+x+y",
        "marker": {"color": colour, "size": 8 if len(x) < 100 else 5 if len(x) < 1000 else 3, "opacity": 0.85},
    }


def _figure(data: list[Figure], across: Figure, up: Figure, height: int = 300) -> Figure:
    axis = {
        "automargin": True,
        "gridcolor": "#eef0f3",
        "zeroline": False,
        "exponentformat": "e",
        "ticklabelstandoff": 4,
    }
    return {
        "data": data,
        "layout": {
            "xaxis": axis | across,
            "yaxis": axis | up,
            "height": height,
            "showlegend": False,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "font": {"family": "system-ui, sans-serif", "color": "#3e4c59"},
        },
    }


def _axis(title: str, scale: str = "linear") -> Figure:
    # By default a log axis labels 0.05 and 50 alike, as 5.
    return {"title": {"text": _label(title), "standoff": 8}, "type": scale, "minorloglabels": "complete"}


def _shared_axis(title: str, observed: float, estimates: list[Estimate]) -> Figure:
    """It holds every mean, and the intervals as far as they do not flatten the means."""
    means = [observed, *(estimate.mean for estimate in estimates)]
    ends = [observed, *(end for estimate in estimates for end in (estimate.low, estimate.high))]
    reach = max(means) - min(means) or math.inf
    low, high = max(min(ends), min(means) - reach), min(max(ends), max(means) + reach)
    scale = _scale([low, high])
    if scale == "log":
        low, high = math.log10(low), math.log10(high)
    margin = 0.05 * high - 0.05 * low
    return _axis(title, scale) | {"range": [low - margin, high + margin]}


def _scale(values: Sequence[float]) -> str:
    return "log" if 0 < 300 * min(values, default=0) < max(values, default=0) else "linear"


def _label(value: Value) -> str:
    return escape(printable(to_text(value))[:40], quote=False)


def _thinned(items: list[Any], most: int) -> list[Any]:
    return items[:: math.ceil(len(items) / most) or 1]
