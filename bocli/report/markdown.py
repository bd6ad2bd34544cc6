"""The summary as Markdown, short enough for a GitHub step summary."""

import re
from collections.abc import Sequence, Sized

from bocli.core.errors import counted
from bocli.core.trial import Trial
from bocli.core.values import printable, rounded
from bocli.report import wording
from bocli.report.formats import readable_grid
from bocli.report.summary import Summary
from bocli.report.terminal import strip

MAX_ROWS = 30
MAX_BYTES = 1_000_000  # A step summary holds 1 MiB, and the step may add a little of its own.
MAX_CELL, MIN_CELL, MAX_ROW = 300, 50, 30_000  # In characters. A wide table has shorter cells.


def markdown_report(summary: Summary) -> str:
    config = summary.config
    parts = [f"## {_escaped(summary.name)}: {_escaped(wording.goal(config))}", *map(_escaped, summary.sentences())]
    if (
        len(values := [value for value in summary.progress if value is not None]) > 1
        and len(config.objective.goals) == 1
    ):
        parts.append(f"Best so far: {rounded(values[0])} `{strip(values)}` {rounded(values[-1])}")
    if summary.front:
        more = _cut(summary.front)
        parts += [
            f"### {'Best' if len(config.objective.goals) == 1 else 'Pareto front'}{more}",
            _trials(summary.front, summary),
        ]
    for metric, shares in summary.importance.items():
        rows = [[name, f"{share:.0%}"] for name, share in shares.items()]
        title = f"### What matters for {_escaped(metric)}{_cut(rows)}"
        parts += [title, _table([["parameter", "importance"], *rows[:MAX_ROWS]])]
    if summary.advice:
        parts += ["### Advice", "\n".join(f"- {_escaped(advice)}" for advice in summary.advice)]
    if listed := [*summary.recent, *summary.pending]:
        parts += [f"### {summary.listing_title}{_cut(listed)}", _trials(listed, summary)]
    return "\n\n".join(_fitted(parts)) + "\n"


def _fitted(parts: list[str]) -> list[str]:
    """Short parts stay whole, and long ones share the room that is left."""
    room = MAX_BYTES
    fitted: dict[int, str] = {}
    for index, part in sorted(enumerate(parts), key=lambda pair: len(pair[1].encode())):
        fitted[index] = _shortened(part, room // (len(parts) - len(fitted)) - len("\n\n"))
        room -= len(fitted[index].encode()) + len("\n\n")
    return [fitted[index] for index in range(len(parts))]


def _shortened(part: str, size: int) -> str:
    if len(part.encode()) <= size:
        return part
    remark = "\n\n*Cut to fit a step summary: {}. `bocli trials` and `bocli status` show the rest.*"
    start = part.encode()[: size - len(remark) - 50].decode(errors="ignore")
    if "\n" not in start:
        return start.rpartition(" ")[0] + " …" + remark.format("the end of this text")
    lines = part.count("\n") + 1 - start.count("\n")
    return start.rpartition("\n")[0] + remark.format(counted(lines, "more line"))


def _cut(rows: Sized) -> str:
    return f" ({MAX_ROWS} of {len(rows)})" if len(rows) > MAX_ROWS else ""


def _trials(trials: list[Trial], summary: Summary) -> str:
    return _table(readable_grid(trials[:MAX_ROWS], summary.config))


def _table(rows: Sequence[Sequence[str]]) -> str:
    width = min(max(MAX_ROW // len(rows[0]), MIN_CELL), MAX_CELL)
    cells = [[cell if len(cell) <= width else f"{cell[:width]}…" for cell in row] for row in rows]
    header, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in cells)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, and is left readable."""
    text = re.sub(r"[\\`*\[\]|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
