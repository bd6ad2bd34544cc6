"""The summary as Markdown, short enough for a GitHub step summary."""

import re
from collections.abc import Sequence, Sized

from bocli.core.errors import counted
from bocli.core.trial import Trial
from bocli.core.values import printable, rounded
from bocli.report import wording
from bocli.report.accuracy import METHOD, accuracies
from bocli.report.captions import Captions
from bocli.report.convergence import best_so_far
from bocli.report.summary import Summary
from bocli.report.tables import columns, failures
from bocli.report.terminal import strip
from bocli.study import Study

MAX_ROWS = 30
MAX_BYTES = 1_000_000  # A step summary holds 1 MiB, and the step may add a little of its own.
MAX_CELL, MIN_CELL, MAX_ROW = 300, 50, 30_000  # In characters. A wide table has shorter cells.


def markdown_report(study: Study, summary: Summary) -> str:
    config, captions = summary.config, Captions(study)
    parts = [f"## {_escaped(summary.name)}: {_escaped(wording.goal(config))}", *map(_escaped, summary.sentences())]
    for metric, curve in best_so_far(study, summary).items():
        if len(values := [value for value in curve if value is not None]) > 1:
            which = f" {_escaped(captions.title(metric))}" if len(config.objective.goals) > 1 else ""
            parts.append(f"Best{which} so far: {rounded(values[0])} `{strip(values)}` {rounded(values[-1])}")
    if summary.front:
        title = "Best" if len(config.objective.goals) == 1 else "Pareto front"
        parts += [f"### {title}{_cut(summary.front)}", _trials(summary.front, captions)]
    for metric, shares in summary.importance.items():
        rows = [[captions.title(name), f"{share:.0%}"] for name, share in shares.items()]
        title = f"### What matters for {_escaped(captions.title(metric))}{_cut(rows)}"
        parts += [title, _table([["parameter", "importance"], *rows[:MAX_ROWS]])]
    if checks := accuracies(study, summary):
        lines = (f"- {_escaped(f'{captions.title(check.metric)}: {check}')}" for check in checks)
        parts += ["### How well the model predicts", METHOD, "\n".join(lines)]
    if summary.advice:
        parts += ["### Advice", "\n".join(f"- {_escaped(advice)}" for advice in summary.advice)]
    if rows := failures(study):
        parts += [f"### Failures{_cut(rows)}", _table([["trials", "reason"], *rows[:MAX_ROWS]])]
    if listed := [*summary.recent, *summary.pending]:
        parts += [f"### {summary.listing_title}{_cut(listed)}", _trials(listed, captions)]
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


def _trials(trials: list[Trial], captions: Captions) -> str:
    return _table(list(zip(*([column.title, *column.cells] for column in columns(trials[:MAX_ROWS], captions)))))


def _table(rows: Sequence[Sequence[str]]) -> str:
    half = min(max(MAX_ROW // len(rows[0]), MIN_CELL), MAX_CELL) // 2
    # Cut in the middle, since names that begin alike differ at their ends, and an error ends with its cause.
    cells = [[cell if len(cell) <= 2 * half else f"{cell[:half]}…{cell[-half:]}" for cell in row] for row in rows]
    header, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in cells)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, and is left readable."""
    text = re.sub(r"[\\`*\[\]|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
