"""What the model expects as one parameter moves, or two, with the others as in one trial."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bocli.core.errors import counted, listing
from bocli.core.space import ABSENT, Range, tagged
from bocli.core.trial import Estimate, Trial
from bocli.core.values import Value, is_number, rounded, to_text
from bocli.report import wording
from bocli.report.captions import Captions
from bocli.report.plots import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Figure,
    Panel,
    Spec,
    batches,
    choice_axis,
    dots,
    is_wide,
    lines,
    plot,
    sample,
)

if TYPE_CHECKING:
    from bocli.search.beliefs import Beliefs

MAX_PARAMETERS, MAX_CHOICES, CHOICES_A_FIGURE = 60, 200, 15
PAIRED, PAIRED_CHOICES, PAIRED_TRIALS = 4, 10, 200
BAND = "rgba(37, 99, 235, 0.15)"
SHADES = [[0, "#ffffe0"], [0.5, "#cfedc0"], [0.8, "#7fcdc8"], [1, "#4f94e0"]]  # Finest at the good end.

Curve = list[tuple[Value, Estimate]]


class Effects:
    def __init__(
        self, beliefs: "Beliefs", metric: str, anchor: Trial, results: list[Trial], order: list[str], captions: Captions
    ):
        """`order` has the parameters by importance, if that is known."""
        self._results = results
        self._is_wide = is_wide([trial.metrics[metric] for trial in results if metric in trial.metrics])
        self._beliefs, self._metric, self._anchor, self._captions = beliefs, metric, anchor, captions
        self._space = space = captions.config.space
        self._free = [name for name in order or space if space[name].count > 1]
        names = [name for name in self._free if name in anchor.params][:MAX_PARAMETERS]
        self._curves = {name: curve for name in names if (curve := beliefs.effect(metric, anchor.params, name))}

    def panels(self) -> Iterator[Panel]:
        if not self._curves:
            return
        title, anchor = self._captions.title(self._metric), self._anchor
        held = f"with the other parameters as in trial {anchor.id}, which is orange."
        if self._captions.config.constraints:
            held += " Constraints are not applied."
        # On one scale, or a parameter that does nothing would look as steep as the rest.
        axis = self._shared_axis()
        figures = [
            figure
            for name in self._curves
            for figure in ([self._line(name, axis)] if self._is_range(name) else self._choices(name, axis))
        ]
        hint = f"The model's mean and 90% interval, {held}{self._left_out()}"
        yield Panel(f"Each parameter's effect on {title}", hint, figures, [anchor])
        if len(self._curves) > 1:
            yield self._pairs_panel(f"How two parameters act together on {title}", held)

    def _left_out(self) -> str:
        absent = [name for name in self._free if name not in self._anchor.params]
        rest = [name for name in self._free if name in self._anchor.params and name not in self._curves]
        return "".join(
            f" Not drawn, {why}: {listing(map(self._captions.title, names))}."
            for why, names in (("as that trial lacks them", absent), ("for want of room", rest))
            if names
        )

    def _line(self, name: str, axis: Spec) -> Figure:
        x, estimates = map(list, zip(*self._curves[name]))
        means, lows, highs = map(list, zip(*estimates))
        band = {"x": x + x[::-1], "y": lows + highs[::-1], "fill": "toself", "fillcolor": BAND, "mode": "none"}
        line = {"x": x, "y": means, "mode": "lines", "line": {"color": BLUE}, "hoverinfo": "text"}
        line["text"] = [self._hover(estimate, value) for value, estimate in self._curves[name]]
        mark = self._mark(self._anchor.params[name], self._anchor.metrics[self._metric], name)
        spec = plot([band, line, *mark], self._axis(name, x), axis, 200)
        return Figure(spec, self._captions.title(name), self._captions.title(self._metric))

    def _choices(self, name: str, axis: Spec) -> Iterator[Figure]:
        """A row each, since their names may be long."""
        shown = self._leading(name, MAX_CHOICES)
        parts = batches(shown, CHOICES_A_FIGURE)
        for number, part in enumerate(parts, 1):
            values, estimates = map(list, zip(*part[::-1]))
            bars = {
                "array": [each.high - each.mean for each in estimates],
                "arrayminus": [each.mean - each.low for each in estimates],
                "color": GREY,
            }
            data: list[Spec] = [
                {
                    "x": [each.mean for each in estimates],
                    "y": list(range(len(part))),
                    "error_x": bars,
                    "mode": "markers",
                    "marker": {"color": BLUE, "size": 8},
                    "text": list(map(self._hover, estimates, values)),
                    "hoverinfo": "text",
                }
            ]
            if (place := self._place(name, values, self._anchor)) is not None:
                data += self._mark(self._anchor.metrics[self._metric], place, name)
            up = choice_axis(values)
            title = self._captions.title(name) + (f", {number} of {len(parts)}" if parts[1:] else "")
            remark = self._cut(name, len(shown)) if number == len(parts) else ""
            yield Figure(plot(data, axis, up, _height(up, 200)), self._captions.title(self._metric), title, remark)

    def _pairs_panel(self, title: str, held: str) -> Panel:
        def reach(name: str) -> float:
            means = [estimate.mean for _, estimate in self._curves[name]]
            return max(means) - min(means)

        # Choices last, where they get the upright axis, which has room for their names.
        names = sorted(sorted(self._curves, key=reach, reverse=True)[:PAIRED], key=self._is_range, reverse=True)
        levels = {name: self._levels(name) for name in names}
        grids = {
            (a, b): [self._row(a, levels[a], b, value) for value in levels[b]]
            for a, b in itertools.combinations(names, 2)
        }
        means = [each.mean for grid in grids.values() for row in grid for each in row if each]
        shown, sampled = sample(self._results, PAIRED_TRIALS)
        figures = [self._map(pair, levels, grid, means, shown) for pair, grid in grids.items()]
        some = f" These are the {PAIRED} of {len(self._curves)} whose own effects are largest."
        hint = (
            f"The model's mean, {held}{some if len(self._curves) > PAIRED else ''} "
            f"The dots are trials, whatever their other parameters.{sampled}"
        )
        return Panel(title, hint, figures, [self._anchor, *shown])

    def _levels(self, name: str) -> list[Value]:
        if not self._is_range(name):
            return [value for value, _ in self._leading(name, PAIRED_CHOICES)]
        values = [value for value, _ in self._curves[name]]
        return values if len(values) <= 20 else [*values[:-1:2], values[-1]]

    def _row(self, name: str, values: list[Value], other: str, fixed: Value) -> list[Estimate | None]:
        """None where one of the two switches the other off."""
        points = [self._anchor.params | {name: value, other: fixed} for value in values]
        return [
            estimate if self._space[name].is_active(point) and self._space[other].is_active(point) else None
            for point, estimate in zip(points, self._beliefs.true_values(self._metric, points))
        ]

    def _map(
        self,
        pair: tuple[str, str],
        levels: dict[str, list[Value]],
        grid: list[list[Estimate | None]],
        means: list[float],
        trials: list[Trial],
    ) -> Figure:
        """All the maps have one scale of colour, which holds the `means`."""
        xs, ys = (levels[name] for name in pair)
        low, high = min(means, default=0), max(means, default=0)
        is_log = self._is_wide and low > 0
        shade: Any = math.log if is_log else float
        ticks = [low, math.sqrt(low) * math.sqrt(high) if is_log else low / 2 + high / 2, high]
        digits = Estimate(low, low, high).digits
        data = [
            {
                "type": "heatmap",
                "x": xs if self._is_range(pair[0]) else list(range(len(xs))),
                "y": ys if self._is_range(pair[1]) else list(range(len(ys))),
                "z": [[each and shade(each.mean) for each in row] for row in grid],
                "text": [[each and self._hover(each, x, y) for x, each in zip(xs, row)] for y, row in zip(ys, grid)],
                "hoverinfo": "text",
                "hoverongaps": False,
                "zmin": shade(low),
                "zmax": shade(high),
                "colorscale": SHADES,
                "reversescale": self._captions.config.objective.goals.get(self._metric) == "minimize",
                "colorbar": {
                    "thickness": 8,
                    "outlinewidth": 0,
                    "tickvals": list(map(shade, ticks)),
                    "ticktext": [rounded(tick, digits) for tick in ticks],
                },
            }
        ]
        for some, colour, size in ((trials, INK, 5), ([self._anchor], ORANGE, 10)):
            places = {trial.id: [self._place(name, levels[name], trial) for name in pair] for trial in some}
            placed = [trial for trial in some if None not in places[trial.id]]
            x, y = ([places[trial.id][side] for trial in placed] for side in (0, 1))
            data += dots(placed, x, y, colour, self._captions, [*pair, self._metric], size)
        across, up = (self._axis(name, levels[name]) | {"showgrid": False} for name in pair)
        remark = " ".join(self._cut(name, len(levels[name])) for name in pair if not self._is_range(name)).strip()
        titles = list(map(self._captions.title, pair))
        return Figure(plot(data, across, up, _height(up, 260)), titles[0], titles[1], remark)

    def _leading(self, name: str, most: int) -> Curve:
        """The anchor's choice and those that look best. Choices that are numbers stay in their order."""
        objective, own = self._captions.config.objective, tagged(self._anchor.params[name])
        ranked = sorted(self._curves[name], key=lambda pair: objective.loss(self._metric, pair[1].mean))
        kept = {tagged(value) for value, _ in sorted(ranked, key=lambda pair: tagged(pair[0]) != own)[:most]}
        order = self._curves[name] if all(is_number(value) for value, _ in ranked) else ranked
        return [pair for pair in order if tagged(pair[0]) in kept]

    def _cut(self, name: str, shown: int) -> str:
        if not (rest := len(self._curves[name]) - shown):
            return ""
        side = "no less" if self._captions.config.objective.loss(self._metric, 1) > 0 else "no more"
        return f"Not drawn: {counted(rest, 'choice')} of {self._captions.title(name)}, where the model expects {side}."

    def _is_range(self, name: str) -> bool:
        return isinstance(self._space[name], Range)

    def _axis(self, name: str, values: list[Value]) -> Spec:
        parameter = self._space[name]
        if isinstance(parameter, Range):
            return {"type": "log" if parameter.log else "linear"}
        return choice_axis(values, 16)

    def _place(self, name: str, values: list[Value], trial: Trial) -> Value:
        """On the parameter's axis; None if it has no place there."""
        value, known = trial.params.get(name, ABSENT), list(map(tagged, values))
        if self._is_range(name):
            return value if is_number(value) else None
        return known.index(tagged(value)) if tagged(value) in known else None

    def _mark(self, x: Value, y: Value, name: str) -> list[Spec]:
        return dots([self._anchor], [x], [y], ORANGE, self._captions, [name, self._metric], 10)

    def _hover(self, estimate: Estimate, *values: Value) -> str:
        at = " and ".join(map(to_text, values))
        return lines(f"trial {self._anchor.id}, but at {at}", f"expected: {wording.estimate(estimate)}")

    def _shared_axis(self) -> Spec:
        """It holds every mean, and the intervals as far as they do not flatten the means."""
        estimates = [estimate for curve in self._curves.values() for _, estimate in curve]
        means = [self._anchor.metrics[self._metric], *(estimate.mean for estimate in estimates)]
        ends = [means[0], *(end for estimate in estimates for end in (estimate.low, estimate.high))]
        reach = max(means) - min(means) or math.inf
        low, high = max(min(ends), min(means) - reach), min(max(ends), max(means) + reach)
        if is_log := self._is_wide and low > 0:
            low, high = math.log10(low), math.log10(high)
        margin = 0.05 * high - 0.05 * low
        return {"type": "log" if is_log else "linear", "range": [low - margin, high + margin]}


def _height(up: Spec, least: int) -> int:
    """Enough for the names on the upright axis, if it has any."""
    texts = up.get("ticktext", [])
    return max(least, 40 + len(texts) * (19 + 14 * max((text.count("<br>") for text in texts), default=0)))
