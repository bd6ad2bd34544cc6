"""What all figures share, as plotly.js takes it. It reads tags in text, so users' text is escaped here too."""

import math
import textwrap
from collections.abc import Collection, Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

from bocli.core.trial import Trial
from bocli.core.values import Value, printable, to_text
from bocli.report.captions import Captions, Mark
from bocli.report.tables import cell

Spec = dict[str, Any]

BLUE, ORANGE, GREY, RED, INK = "#2563eb", "#e8833a", "#8793a1", "#c2362f", "#1f2933"


class Symbol(NamedTuple):
    shape: str
    glyph: str  # The same in text.
    meaning: str


SYMBOLS: dict[Mark, Symbol] = {
    "misses": Symbol("x", "✕", "misses a requirement"),
    "pruned": Symbol("triangle-down-open", "▽", "pruned"),
    "doubtful": Symbol("square-open", "□", "incomplete or ruled out"),
    "bound": Symbol("diamond-open", "◇", "only a bound"),
    "averaged": Symbol("circle-open", "◎", "averaged"),
}


class Figure(NamedTuple):
    """Its titles are left to the page, which can wrap them."""

    spec: Spec
    across: str = ""
    up: str = ""
    remark: str = ""


class Panel(NamedTuple):
    title: str
    hint: str
    figures: Sequence[Figure] = ()
    trials: Sequence[Trial] = ()  # Those that are drawn, for the key to their marks.
    shares: Sequence[tuple[str, float]] = ()  # Bars.


def dots(
    trials: Sequence[Trial],
    x: Sequence[Any],
    y: Sequence[Any],
    colour: str,
    captions: Captions,
    names: Collection[str],
    size: int = 0,
) -> list[Spec]:
    """A shape for each trial's weightiest mark, and a ring if it was averaged. The hover has the values of `names`."""
    size = size or (8 if len(trials) < 100 else 6 if len(trials) < 1000 else 4)
    marks = list(map(captions.marks, trials))
    shapes = [next((SYMBOLS[mark].shape for mark in each if mark != "averaged"), "circle") for each in marks]
    colours = [RED if "misses" in each and colour != ORANGE else colour for each in marks]
    outlines = [1.5 if shape.endswith("open") else 0 for shape in shapes]
    marker = {"symbol": shapes, "color": colours, "size": size, "opacity": 0.85, "line": {"width": outlines}}
    texts = [hover(trial, captions, names) for trial in trials]
    traces = [{"x": x, "y": y, "mode": "markers", "marker": marker, "text": texts, "hoverinfo": "text"}]
    if ringed := [place for place, each in enumerate(marks) if "averaged" in each]:
        ring = {"symbol": SYMBOLS["averaged"].shape, "color": colour, "size": size + 6}
        traces.append({"x": [x[at] for at in ringed], "y": [y[at] for at in ringed], "mode": "markers", "marker": ring})
    return traces


def hover(trial: Trial, captions: Captions, names: Iterable[str]) -> str:
    values = (f"{captions.title(name)}: {cell(trial, name) or to_text(trial.params.get(name, ''))}" for name in names)
    return lines(f"trial {trial.id}", *captions.marks(trial).values(), *values)


def plot(data: list[Spec], across: Spec, up: Spec, height: int = 260) -> Spec:
    axis = {
        "automargin": True,
        "gridcolor": "#eef0f3",
        "zeroline": False,
        "exponentformat": "e",
        "ticklabelstandoff": 4,
        "minorloglabels": "complete",  # By default a log axis labels 0.05 and 50 alike, as 5.
    }
    return {
        "data": [{"hoverinfo": "skip"} | trace for trace in data],  # Plotly's own would name no trial.
        "layout": {
            "xaxis": axis | across,
            "yaxis": axis | up,
            "height": height,
            "showlegend": False,
            "hovermode": "closest",
            "hoverlabel": {"bgcolor": "white", "align": "left", "font": {"size": 12, "color": INK}},
            "margin": {"l": 10, "r": 10, "t": 6, "b": 10},
            "font": {"family": "system-ui, sans-serif", "size": 11, "color": "#3e4c59"},
        },
    }


def axis_for(values: Sequence[float]) -> Spec:
    return {"type": "log" if is_wide(values) else "linear"}


def is_wide(values: Sequence[float]) -> bool:
    """Whether they need a log scale."""
    return 0 < 300 * min(values, default=0) < max(values, default=0)


def choice_axis(values: Sequence[Value], width: int = 22) -> Spec:
    """By place and not by text, so that no two choices can merge."""
    texts = [lines(to_text(value), width=width) for value in values]
    return {"tickvals": list(range(len(values))), "ticktext": texts, "range": [-0.5, len(values) - 0.5]}


def lines(*texts: str, width: int = 38) -> str:
    """Wrapped, and never cut."""
    safe = map(printable, texts)
    parts = (part for text in safe for part in ([text] if len(text) <= width else textwrap.wrap(text, width)))
    return "<br>".join(escape(part, quote=False) for part in parts)


def sample(trials: list[Trial], most: int, keep: Iterable[Trial] = ()) -> tuple[list[Trial], str]:
    """Evenly spaced, and the sentence that says so."""
    if len(trials) <= most:
        return trials, ""
    step, ids = math.ceil(len(trials) / most), {trial.id for trial in keep}
    shown = [trial for place, trial in enumerate(trials) if place % step == 0 or trial.id in ids]
    return shown, f" A sample of {len(shown):,} of {len(trials):,} is drawn."


def batches(items: list[Any], most: int) -> list[list[Any]]:
    """As few as can be, of like sizes."""
    count = math.ceil(len(items) / most)
    return [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]
