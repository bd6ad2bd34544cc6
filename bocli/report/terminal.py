"""The summary in a terminal. Users' text goes in as `Text`, which rich does not read as markup."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from bocli.config import Config
from bocli.core.errors import counted
from bocli.core.space import Choice
from bocli.core.trial import Trial
from bocli.core.values import printable, rounded
from bocli.report import wording
from bocli.report.summary import Summary

COLOURS = {"done": "green", "failed": "red", "timeout": "red", "pending": "yellow", "queued": "yellow"}
BLOCKS = "▁▂▃▄▅▆▇█"
STRIP_WIDTH, BAR_WIDTH = 36, 20
LISTED = 8  # Of the front, and of the pending trials.


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def status_view(summary: Summary, screen: Console) -> RenderableType:
    config = summary.config
    parts: list[RenderableType] = [Text.assemble(_text(summary.name, "bold"), "  ", _text(wording.goal(config))), ""]
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="bold cyan", no_wrap=True)
    facts.add_column(overflow="fold")
    for label, fact in _facts(summary, screen.options.ascii_only):
        facts.add_row(label, fact)
    parts.append(facts)
    if len(config.objective.goals) > 1 and summary.front:
        step = max(1, (len(summary.front) - 1) / (LISTED - 1))
        shown = [summary.front[round(i * step)] for i in range(min(LISTED, len(summary.front)))]
        parts += ["", Text("Pareto front", "bold cyan"), trials_table(shown, config, screen.width)]
    if listed := [*summary.recent, *summary.pending[:LISTED]]:
        title = summary.listing_title
        if len(summary.pending) > LISTED:
            title += f" ({len(summary.pending) - LISTED} more pending)"
        parts += ["", Text(title, "bold cyan"), trials_table(listed, config, screen.width)]
    return Group(*parts)


def _facts(summary: Summary, plain: bool) -> Iterator[tuple[str, RenderableType]]:
    config = summary.config
    if not summary.front:
        yield "Best", _text(summary.no_best.removesuffix(" `bocli status` shows more."))
    elif len(config.objective.goals) > 1:
        yield "Best", _text(f"{len(summary.front)} on the Pareto front; `bocli best` lists them")
        if summary.units:
            yield "Units", _text(", ".join(f"{name} in {unit}" for name, unit in summary.units.items()))
    else:
        yield "Best", _point(summary.front[0], config, summary.units)
    is_real = bool(summary.versus_defaults and summary.versus_defaults.is_real)
    for place, claim in enumerate(summary.claims):
        yield "" if place else "Evidence", _text(claim, "green" if is_real and not place else "")
    if pick := summary.model_pick:
        yield "Model", _text(summary.noise_remark or "")
        yield "", _text(wording.pairs(pick.params, exact=True))
    if summary.counts:
        yield "Trials", budget_line(summary.used, summary.limit, summary.counts, plain)
    if summary.cost:
        yield "Cost", _text(str(summary.cost))
    if (
        len(values := [value for value in summary.progress if value is not None]) > 1
        and len(config.objective.goals) == 1
    ):
        first, last = rounded(values[0], 4), rounded(values[-1], 4)
        yield "So far", Text.assemble(f"{first} ", (strip(values, plain), "cyan"), f" {last}")
    for name, shares in summary.importance.items():
        leading = ", ".join(
            f"{parameter} {share:.0%}" for parameter, share in list(shares.items())[:6] if share >= 0.01
        )
        if leading and len(config.space) > 1:
            yield "Matters", _text(f"for {name}: {leading}" if len(summary.importance) > 1 else leading)
    if summary.awaited:
        yield "Awaited", _text(summary.awaited)
    if summary.outdated:
        yield "Outdated", _text(summary.outdated)
    for place, text in enumerate(summary.earlier):
        yield "" if place else "Earlier", _text(text)
    if summary.has_model and not summary.importance and len(config.space) > 1:
        yield "Matters", _text("The results cannot yet tell which parameters matter", "dim")
    if summary.stop:
        yield "Stopped", _text(summary.stop)
    for advice in summary.advice:
        yield "Advice", _text(advice, "yellow")


def _point(trial: Trial, config: Config, units: dict[str, str]) -> RenderableType:
    values = Table.grid(padding=(0, 2))
    values.add_column(style="dim", overflow="fold")
    values.add_column(overflow="fold")
    for name, value in trial.params.items():
        values.add_row(_text(name), _text(wording.with_unit(config, name, value)))
    result = wording.result(trial, units)
    headline = Text.assemble(_text(result, "bold green"), f"  ({wording.title(trial).lower()})")
    return Group(headline, values if len(trial.params) <= 12 else _text(wording.pairs(trial.params, exact=True)))


def budget_line(used: int, limit: int | None, counts: dict[str, int], plain: bool) -> Text:
    if not limit:
        return Text(wording.tally(counts))
    filled = min(BAR_WIDTH, BAR_WIDTH * used // limit)
    full, empty = "#-" if plain else "━─"
    return Text.assemble(
        (full * filled, "green"), (empty * (BAR_WIDTH - filled), "dim"), f" {used}/{limit}  {wording.tally(counts)}"
    )


def strip(values: Sequence[float], plain: bool = False) -> str:
    """By rank and not by size, so that one huge early result does not flatten the rest."""
    width, blocks = min(STRIP_WIDTH, len(values)), "_.-=+*#@" if plain else BLOCKS
    picks = [values[round(i * (len(values) - 1) / max(width - 1, 1))] for i in range(width)]
    levels = sorted(set(picks))
    return "".join(blocks[levels.index(value) * (len(blocks) - 1) // max(len(levels) - 1, 1)] for value in picks)


def trials_table(trials: Sequence[Trial], config: Config, width: int) -> Table:
    """With as many whole columns as fit."""
    columns = {"id": [str(t.id) for t in trials], "state": [wording.state(t) for t in trials]}
    for name in [*config.objective.names, *config.space]:
        cells = [(t.metrics | t.params).get(name, "") for t in trials]
        texts = [printable(rounded(cell) if isinstance(cell, float) else wording.short(cell)) for cell in cells]
        columns[name] = [trial.bounds.get(name, "") + text for trial, text in zip(trials, texts)]
    if any(remarks := [printable(t.note or t.error) for t in trials]):
        columns["note"] = [text if len(text) <= 24 else text[:23] + "…" for text in remarks]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    shown: list[str] = []
    for name, texts in columns.items():
        width -= max(Text(text).cell_len for text in [name, *texts]) + 2
        if width < 0 and len(shown) > 2:
            table.caption = f"and {counted(len(columns) - len(shown), 'more column')}: see `bocli trials`"
            break
        shown.append(name)
        parameter = config.space.get(name)
        is_text = name in ("state", "note") or (isinstance(parameter, Choice) and not parameter.ordered)
        table.add_column(_text(name), justify="left" if is_text else "right", overflow="fold")
    for row, trial in enumerate(trials):
        styles = {"state": COLOURS.get(trial.state, "dim")}
        table.add_row(*(Text(columns[name][row], styles.get(name, "")) for name in shown))
    table.caption_justify = "left"
    return table


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
