"""The report as one HTML file that needs no network."""

from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files

from bocli.core.errors import BocliError
from bocli.core.trial import CRASHED, Trial
from bocli.core.values import printable
from bocli.report import wording
from bocli.report.captions import Captions
from bocli.report.panels import panels
from bocli.report.plots import SYMBOLS, Figure, Panel
from bocli.report.summary import Summary
from bocli.report.tables import Column, columns, failures
from bocli.study import Study

try:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs
except ImportError:
    raise BocliError(
        'An HTML report needs the extra `report`. In a clone of bocli: pip install ".[report]". '
        "--format markdown needs nothing more."
    ) from None

MAX_ROWS, MAX_REASONS, LONG_NAME = 20_000, 10, 30
FIRST_TRIALS, FIRST_OF_FRONT = 200, 10  # Rows that are laid out until the reader asks for all.


def html_report(study: Study, summary: Summary) -> str:
    style, script = (files("bocli.report").joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    return (
        f'<!doctype html><html lang=en><meta charset=utf-8><link rel=icon href="data:,">'
        f'<meta name=viewport content="width=device-width, initial-scale=1">'
        f"<title>{_text(summary.name)}</title><style>{style}</style>"
        f"<h1>{_text(summary.name)} <small>{_text(wording.goal(study.config))}</small></h1>"
        f"<main>{''.join(_sections(study, summary))}</main>"
        f"<script>{get_plotlyjs()}</script><script>{script}</script></html>\n"
    )


def _sections(study: Study, summary: Summary) -> Iterator[str]:
    captions, (lead, *facts) = Captions(study), summary.sentences()
    front = summary.front
    yield _section(
        lead,
        *(f"<p>{_text(fact)}</p>" for fact in facts),
        _table(front, captions, FIRST_OF_FRONT) if front[1:] else _values(front, captions),
        *(f"<p class=advice>{_text(advice)}</p>" for advice in summary.advice),
    )
    yield from (_panel(panel, captions) for panel in panels(study, summary, captions))
    if reasons := failures(study):
        more = f"The {MAX_REASONS} commonest of {len(reasons):,} reasons. The trials below have all."
        rows = "".join(f"<dt>{_text(ids)}<dd>{_text(reason)}" for ids, reason in reasons[:MAX_REASONS])
        yield _section("Failures", _hint(more if reasons[MAX_REASONS:] else ""), f"<dl class=failures>{rows}</dl>")
    if trials := list(study.ledger.trials.values()):
        yield _section("Trials", _table(trials, captions, FIRST_TRIALS), name="trials")


def _section(title: str, *parts: str, name: str = "", span: int = 3) -> str:
    """`span` is its width, in figures."""
    return f"<section class=span{span}{f' id={name}' if name else ''}><h2>{_text(title)}</h2>{''.join(parts)}</section>"


def _panel(panel: Panel, captions: Captions) -> str:
    bars = "".join(
        f'<dt>{_text(name)}<dd><span style="width: {share:.1%}"></span>{share:.0%}' for name, share in panel.shares
    )
    body = f"<dl class=shares>{bars}</dl>" if bars else f"<div class=plots>{''.join(map(_figure, panel.figures))}</div>"
    span = 3 if any(len(name) > LONG_NAME for name, _ in panel.shares) else min(len(panel.figures), 3) or 1
    return _section(panel.title, _hint(panel.hint), _key(panel.trials, captions), body, span=span)


def _figure(figure: Figure) -> str:
    # In single quotes, or JSON's double ones would be most of the file.
    spec = escape(to_json_plotly(figure.spec), quote=False).replace("'", "&#39;")
    return (
        f"<figure><p class=up>{_text(figure.up)}</p><div data-figure='{spec}'></div>"
        f"<p class=across>{_text(figure.across)}</p><figcaption>{_text(figure.remark)}</figcaption></figure>"
    )


def _key(trials: Iterable[Trial], captions: Captions) -> str:
    marks = {mark for trial in trials for mark in captions.marks(trial)}
    entries = (
        f"<span><i class={m}>{each.glyph}</i> {each.meaning}</span> " for m, each in SYMBOLS.items() if m in marks
    )
    return f"<p class='hint key'>{''.join(entries)}</p>" if marks else ""


def _values(best: list[Trial], captions: Captions) -> str:
    """Of one trial, which reads better down the page than across it."""
    shown = (column for column in columns(best, captions) if (column.kind, column.cells) != ("state", ["done"]))
    pairs = "".join(f"<div><dt>{_text(column.title)}<dd>{_text(column.cells[0])}</div>" for column in shown)
    return f"<dl class=values>{pairs}</dl>" if pairs else ""


def _table(every: list[Trial], captions: Captions, first: int) -> str:
    """The script adds sorting and filters."""
    trials = every[-MAX_ROWS:]
    table = columns(trials, captions)
    head = "".join(f"<th data-kind={c.kind}{' data-key' * c.is_key}>{_text(c.title)}" for c in table)
    rows = "".join(
        f"<tr{_row_marks(trial, captions)}{' hidden' * (place >= first)}>{''.join(cells)}"
        for place, (trial, cells) in enumerate(zip(trials, zip(*map(_cells, table))))
    )
    cut = f"The last {MAX_ROWS:,} of {len(every):,}. `bocli trials` lists all." if every[MAX_ROWS:] else ""
    return (
        f"{_hint(cut)}{_key(trials, captions)}<div class=listing data-first={first}>"
        f"<div class=scroll tabindex=0><table><thead><tr>{head}<tbody>{rows}</table></div></div>"
    )


def _row_marks(trial: Trial, captions: Captions) -> str:
    marks = captions.marks(trial)
    if trial.state in CRASHED:
        return " class=failed"
    glyphs = "".join(SYMBOLS[mark].glyph for mark in marks)
    return f""" class="{" ".join(marks)}" style="--marks: ' {glyphs}'\"""" if marks else ""


def _cells(column: Column) -> Iterator[str]:
    start = "<td>" if column.kind == "number" else f"<td class={column.kind}>"
    for text, exact in zip(column.cells, column.exact or [None] * len(column.cells)):
        yield (start if exact is None else f"<td data-exact={exact}>") + _text(text)


def _hint(text: str) -> str:
    return f"<p class=hint>{_text(text)}</p>" if text else ""


def _text(text: str) -> str:
    return escape(printable(text))
