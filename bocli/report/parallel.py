"""Parallel coordinates. The axes lie flat, so that each has the whole width for its name, even on a phone.

They are drawn with plain lines, since plotly's own kind needs WebGL.
"""

import math
from typing import Any, NamedTuple

from bocli.core.space import ABSENT, Choice, Parameter, Range, tagged
from bocli.core.trial import Trial
from bocli.core.values import is_number, rounded, to_text
from bocli.report.captions import Captions
from bocli.report.plots import BLUE, GREY, RED, Figure, Panel, Spec, batches, dots, is_wide, lines, plot, sample

MAX_LINES, MAX_PARAMETERS, PARAMETERS_A_FIGURE = 150, 60, 6
LINE = 44  # Characters that fit across a figure.


class Axis(NamedTuple):
    places: list[float | None]  # Of each trial, from 0 to 1.
    ticks: dict[float, str]
    remark: str = ""


def parallel_panel(
    results: list[Trial], leaders: list[Trial], names: list[str], metrics: list[str], captions: Captions
) -> Panel:
    (others, sampled), (leaders, thinned) = sample(results, MAX_LINES), sample(leaders, MAX_LINES)
    best = "The Pareto front is" if len(captions.config.objective.goals) > 1 else "The best are"
    hint = f"A line for each trial.{sampled}" + (f" {best} blue.{thinned}" if leaders else "")
    if rest := len(names[MAX_PARAMETERS:]):
        hint += f" Not drawn, for want of room: the last {rest} of {len(names)} parameters."
    parts = batches(names[:MAX_PARAMETERS], PARAMETERS_A_FIGURE)
    figures = [_figure(leaders, others, [*metrics, *part], captions) for part in parts]
    return Panel("Parallel coordinates", hint, figures, leaders + others)


def _figure(leaders: list[Trial], others: list[Trial], names: list[str], captions: Captions) -> Figure:
    trials, space = leaders + others, captions.config.space
    values = [trial.params | trial.metrics for trial in trials]
    axes = [_axis([each.get(name, ABSENT) for each in values], space.get(name)) for name in names]
    rows = list(zip(trials, zip(*(axis.places for axis in axes))))
    best, rest = rows[: len(leaders)], rows[len(leaders) :]
    kinds = [next((mark for mark in captions.marks(t) if mark in ("pruned", "misses")), None) for t, _ in rest]
    data = [
        _lines([row for (_, row), its in zip(rest, kinds) if its == kind], {"color": colour, "dash": dash}, 0.4)
        for kind, colour, dash in ((None, GREY, "solid"), ("pruned", GREY, "dot"), ("misses", RED, "dash"))
    ]
    data.append(_lines([row for _, row in best], {"color": BLUE, "width": 2}, 0.9))
    for some, colour in ((rest, GREY), (best, BLUE)):
        for level, name in enumerate(names):
            placed = [(trial, row[level]) for trial, row in some if row[level] is not None]
            if placed:
                shown, x = zip(*placed)
                data += dots(shown, x, [level] * len(x), colour, captions, [name], 5)
    titles = [lines(captions.title(name) + axis.remark, width=LINE) for name, axis in zip(names, axes)]
    up = {"range": [len(names) - 0.6, -0.7], "tickvals": list(range(len(names))), "showticklabels": False}
    height = len(names) * (58 + 15 * max(title.count("<br>") for title in titles)) + 30
    spec = plot(data, {"visible": False, "range": [-0.03, 1.03]}, up | {"gridcolor": "#52606d"}, height)
    spec["layout"]["annotations"] = [
        note
        for level, (title, axis) in enumerate(zip(titles, axes))
        for note in (
            _note(0, level, title, is_title=True),
            *(_note(x, level, lines(text, width=LINE)) for x, text in axis.ticks.items()),
        )
    ]
    return Figure(spec)


def _note(x: float, y: int, text: str, is_title: bool = False) -> Spec:
    return {
        "x": x,
        "y": y,
        "text": text,
        "xanchor": "left" if x < 0.2 else "right" if x > 0.8 else "center",
        "yanchor": "bottom" if is_title else "top",
        "yshift": 4 if is_title else -4,
        "align": "left",
        "showarrow": False,
        "borderpad": 0,
        "bgcolor": "rgba(255, 255, 255, 0.85)",
        "font": {"weight": 600} if is_title else {"size": 10},
    }


def _lines(rows: list[tuple[float | None, ...]], style: Spec, opacity: float) -> Spec:
    """All in one trace, which None breaks into lines."""
    return {
        "x": [x for row in rows for x in [*row, None]],
        "y": [y for row in rows for y in [*range(len(row)), None]],
        "mode": "lines",
        "line": {"width": 1} | style,
        "opacity": opacity,
    }


def _axis(values: list[Any], parameter: Parameter | None) -> Axis:
    present = [value for value in values if value is not ABSENT]
    if not present:
        return Axis([None] * len(values), {})
    if isinstance(parameter, Choice) or not all(map(is_number, present)):
        levels = list({tagged(value): value for value in present}.values())
        levels.sort(key=None if all(map(is_number, levels)) else to_text)
        places = {tagged(level): index / max(len(levels) - 1, 1) for index, level in enumerate(levels)}
        ticks = {places[tagged(level)]: to_text(level) for level in levels}
        row = [places.get(tagged(value)) for value in values]
        if len(ticks) * (max(map(len, ticks.values())) + 1) <= LINE:
            return Axis(row, ticks)
        leading = places[tagged(present[0])]
        return Axis(row, {leading: ticks[leading]}, f" ({len(levels)} choices; hover for more)" if levels[1:] else "")
    least, most = min(present), max(present)
    is_log = parameter.log and least > 0 if isinstance(parameter, Range) else is_wide(present)
    # Halved, so that the difference of two huge numbers cannot overflow.
    scaled = {value: math.log(value) if is_log else value / 2 for value in present}
    span = scaled[most] - scaled[least] or 1
    shares = {value: (number - scaled[least]) / span for value, number in scaled.items()}
    return Axis(list(map(shares.get, values)), {shares[end]: rounded(end, 4) for end in (least, most)})
