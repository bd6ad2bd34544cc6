"""The summary as Markdown, short enough for a GitHub step summary."""

import re
from collections.abc import Sequence

from bocli.core.trial import Trial
from bocli.core.values import printable, rounded
from bocli.report import wording
from bocli.report.formats import readable_grid
from bocli.report.summary import Summary
from bocli.report.terminal import strip

MAX_ROWS = 30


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
        parts += [f"### What matters for {_escaped(metric)}", _table([["parameter", "importance"], *rows[:MAX_ROWS]])]
    if summary.advice:
        parts += ["### Advice", "\n".join(f"- {_escaped(advice)}" for advice in summary.advice)]
    if listed := [*summary.recent, *summary.pending]:
        parts += [f"### {summary.listing_title}{_cut(listed)}", _trials(listed, summary)]
    return "\n\n".join(parts) + "\n"


def _cut(trials: list[Trial]) -> str:
    return f" ({MAX_ROWS} of {len(trials)})" if len(trials) > MAX_ROWS else ""


def _trials(trials: list[Trial], summary: Summary) -> str:
    return _table(readable_grid(trials[:MAX_ROWS], summary.config))


def _table(rows: Sequence[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(_escaped(cell[:300]) for cell in row)} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, and is left readable."""
    text = re.sub(r"[\\`*\[\]|~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
