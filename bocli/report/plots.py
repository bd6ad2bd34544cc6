"""The report's figures, as plotly.js takes them. It reads tags in text, so users' text is escaped here too."""

import itertools
import math
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any, NamedTuple

from bocli.config import Config
from bocli.report import wording
from bocli.report.summary import Summary
from bocli.search.beliefs import Beliefs
from bocli.space import Choice, Parameter, Range
from bocli.study import Study
from bocli.trial import FINISHED, Trial
from bocli.values import Value, is_number, printable, rounded, to_text

Figure = dict[str, Any]

BLUE, ORANGE, GREY, BAND = "#2563eb", "#e8833a", "#9aa5b1", "rgba(37, 99, 235, 0.15)"
MAX_POINTS, MAX_LINES, MAX_PARAMETERS, MAX_PAIRS = 5000, 200, 12, 6


class Panel(NamedTuple):
    title: str
    hint: str
    figures: list[Figure]
    is_wide: bool = False


def panels(study: Study, summary: Summary) -> Iterator[Panel]:
    config, ledger = study.config, study.history.current()
    done = [trial for trial in ledger.having("done") if config.goals.keys() <= trial.metrics.keys()]
    if not done:
        return
    first = next(iter(config.goals))
    yield Panel(
        "Convergence",
        "Each result, and the best so far.",
        [_convergence(ledger.having(*FINISHED), summary.progress, first)],
    )
    if len(config.goals) > 1:
        pairs = list(itertools.combinations(config.goals, 2))[:MAX_PAIRS]
        yield Panel(
            "Pareto front",
            "In blue, the trials that no other beats in every objective.",
            [_front(done, summary.front, *pair) for pair in pairs],
            len(pairs) > 1,
        )
    names = list(summary.importance.get(first, config.space))[:MAX_PARAMETERS]
    yield Panel(
        "Parallel coordinates", "A line for each trial. The best are blue.", [_parallel(done, config, names)], True
    )
    for metric, shares in summary.importance.items():
        yield from _model_panels(study.beliefs(), config, metric, shares, summary.front or done)


def _model_panels(
    beliefs: Beliefs, config: Config, metric: str, shares: dict[str, float], leaders: list[Trial]
) -> Iterator[Panel]:
    names = list(shares)[:MAX_PARAMETERS]
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": names,
        "x": [shares[name] for name in names],
        "marker": {"color": BLUE},
    }
    yield Panel(
        f"What matters for {metric}",
        "Each parameter's share of the model's variation, with its interactions.",
        [_figure([bars], {"tickformat": ".0%"}, {"autorange": "reversed", "type": "category"})],
    )
    best = min(leaders, key=lambda trial: config.goals[metric] * trial.metrics[metric])
    effects = [
        _effect(beliefs, config, metric, best, config.space[name])
        for name in names
        if name in best.params and config.space[name].count > 1
    ]
    yield Panel(
        f"Each parameter's effect on {metric}",
        f"The model's mean and 90% interval, with the other parameters as in trial {best.id}.",
        effects,
        True,
    )
    trials, estimates = zip(*beliefs.held_out(metric))
    observed, expected = [trial.metrics[metric] for trial in trials], [estimate.mean for estimate in estimates]
    ends, scale = [min(observed), max(observed)], _scale(observed + expected)
    diagonal = {"x": ends, "y": ends, "mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}
    yield Panel(
        f"Predicted against observed {metric}",
        "Each trial, as the model predicts it from the others.",
        [
            _figure(
                [diagonal, _dots(observed, expected, trials, BLUE)], _axis("observed", scale), _axis("predicted", scale)
            )
        ],
    )


def _convergence(finished: list[Trial], progress: list[float | None], metric: str) -> Figure:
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
    dots = _dots([n for n, _ in results], values, [trial for _, trial in results], GREY)
    return _figure(
        [dots, line], _axis("trials") | ({"dtick": 1} if len(finished) < 10 else {}), _axis(metric, _scale(values))
    )


def _front(done: list[Trial], front: list[Trial], across: str, up: str) -> Figure:
    layers = [
        _dots([t.metrics[across] for t in trials], [t.metrics[up] for t in trials], trials, colour)
        for trials, colour in ((_thinned(done, MAX_POINTS), GREY), (front, BLUE))
    ]
    return _figure(layers, _axis(across, _scale(layers[0]["x"])), _axis(up, _scale(layers[0]["y"])))


def _effect(beliefs: Beliefs, config: Config, metric: str, best: Trial, parameter: Parameter) -> Figure:
    points, estimates = zip(*beliefs.effect(metric, best.params, parameter.name))
    means, lows, highs = map(list, zip(*estimates))
    x = [point.get(parameter.name) for point in points]
    heading, up = wording.heading(config, parameter.name), _axis(metric, _scale(lows + highs))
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
    return _figure(
        [band, line, mark],
        _axis(heading, "log" if isinstance(parameter, Range) and parameter.log else "linear"),
        up,
        250,
    )


def _parallel(done: list[Trial], config: Config, names: list[str]) -> Figure:
    """Drawn with plain lines, since plotly's own kind needs WebGL."""
    ranked = sorted(done, key=lambda trial: config.losses(trial.metrics))
    leading = max(1, min(10, len(ranked) // 10))
    trials = ranked[:leading] + _thinned(ranked[leading:], MAX_LINES)
    columns = [*names, *config.goals]
    heights, marks = zip(
        *(_heights([(t.params | t.metrics).get(name, "") for t in trials], config.space.get(name)) for name in columns)
    )
    lines = [
        {
            "x": [*range(len(columns)), None] * len(rows),
            "y": [y for row in rows for y in [*row, None]],
            "mode": "lines",
            "line": {"color": colour, "width": width},
            "opacity": opacity,
            "hoverinfo": "skip",
        }
        for every in [list(zip(*heights))]
        for rows, colour, width, opacity in ((every[leading:], GREY, 1, 0.45), (every[:leading], BLUE, 2, 0.9))
    ]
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


def _heights(values: list[Any], parameter: Parameter | None) -> tuple[list[float | None], dict[float, str]]:
    """Where each value lies on its axis, from 0 to 1, and the axis's labels."""
    present = [value for value in values if value != ""]
    if isinstance(parameter, Choice) or not all(map(is_number, present)):
        levels = sorted(set(present)) if all(map(is_number, present)) else sorted(set(present), key=to_text)
        places = {level: index / max(len(levels) - 1, 1) for index, level in enumerate(levels)}
        return list(map(places.get, values)), {places[level]: _label(level) for level in _thinned(levels, 14)}
    is_log = (parameter.log if isinstance(parameter, Range) else _scale(present) == "log") and min(
        present, default=0
    ) > 0
    scaled = {value: math.log(value) if is_log else value / 2 for value in present}
    low, high = min(scaled.values(), default=0), max(scaled.values(), default=0)
    places = {value: (number - low) / (high - low or 1) for value, number in scaled.items()}
    return list(map(places.get, values)), {
        places[end]: rounded(end, 4) for end in (sorted(present)[:1] + sorted(present)[-1:])
    }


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
    axis = {"automargin": True, "gridcolor": "#eef0f3", "zeroline": False, "exponentformat": "e"}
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
    return {"title": {"text": _label(title), "standoff": 8}, "type": scale}


def _scale(values: Sequence[float]) -> str:
    return "log" if 0 < 300 * min(values, default=0) < max(values, default=0) else "linear"


def _label(value: Value) -> str:
    return escape(printable(to_text(value))[:40], quote=False)


def _thinned(items: list[Any], most: int) -> list[Any]:
    return items[:: math.ceil(len(items) / most) or 1]
