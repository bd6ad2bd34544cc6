"""The report as one HTML file that needs no network."""

from html import escape

from bocli.core.errors import BocliError
from bocli.core.trial import Trial
from bocli.core.values import printable
from bocli.report import wording
from bocli.report.formats import readable_grid
from bocli.report.summary import Summary
from bocli.study import Study

try:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs
except ImportError:
    raise BocliError(
        'An HTML report needs the extra `report`. In a clone of bocli: pip install ".[report]". '
        "--format markdown needs nothing more."
    ) from None

MAX_ROWS = 5000

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #f4f6f8; margin: 0 auto; max-width: 1180px;
       padding: 24px; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px } h1 small { font-size: 16px; font-weight: 400; color: #52606d; margin-left: 8px }
h2 { margin: 0; font-size: 17px } p { margin: 4px 0 } .hint { color: #616e7c; font-size: 13px }
main { display: flex; flex-wrap: wrap; gap: 16px; margin-top: 16px }
section { flex: 1 1 320px; min-width: 0; box-sizing: border-box; background: white; border-radius: 8px;
          padding: 16px 20px; box-shadow: 0 1px 2px #0002 }
.wide { flex-basis: 100% }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(250px, 1fr)); gap: 8px 16px; margin-top: 8px }
.plots > div { min-width: 0 }
.advice { border-left: 4px solid #e8833a; background: #fff6ee; padding: 6px 12px; margin-top: 8px }
.scroll { max-height: 420px; overflow: auto; margin-top: 8px }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; width: 100% }
th, td { padding: 4px 10px; text-align: left; border-bottom: 1px solid #e4e7eb; white-space: nowrap }
th { position: sticky; top: 0; background: #f4f6f8 }
"""
DRAW = """
for (const plot of document.querySelectorAll("[data-figure]")) {
  const figure = JSON.parse(plot.dataset.figure);
  Plotly.newPlot(plot, figure.data, figure.layout, {responsive: true, displayModeBar: false});
}
"""


def html_report(study: Study, summary: Summary) -> str:
    from bocli.report.plots import panels

    lead, *facts = summary.sentences()
    overview = [
        f"<h2>{_text(lead)}</h2>",
        *(f"<p>{_text(fact)}</p>" for fact in facts),
        _table(summary.front, summary),
        *(f"<p class=advice>{_text(advice)}</p>" for advice in summary.advice),
    ]
    sections = [f"<section class=wide>{''.join(overview)}</section>"]
    for panel in panels(study, summary):
        plots = "".join(f'<div data-figure="{escape(to_json_plotly(figure))}"></div>' for figure in panel.figures)
        sections.append(
            f"<section class={'wide' if panel.is_wide else 'narrow'}><h2>{_text(panel.title)}</h2>"
            f"<p class=hint>{_text(panel.hint)}</p><div class=plots>{plots}</div></section>"
        )
    if trials := study.trials:
        sections.append(f"<section class=wide><h2>Trials</h2>{_table(trials, summary)}</section>")
    return (
        f'<!doctype html><html lang=en><meta charset=utf-8><link rel=icon href="data:,">'
        f'<meta name=viewport content="width=device-width"><title>{_text(summary.name)}</title><style>{STYLE}</style>'
        f"<h1>{_text(summary.name)} <small>{_text(wording.goal(study.config))}</small></h1>"
        f"<main>{''.join(sections)}</main><script>{get_plotlyjs()}</script><script>{DRAW}</script></html>\n"
    )


def _table(trials: list[Trial], summary: Summary) -> str:
    if not trials:
        return ""
    header, *rows = readable_grid(trials[-MAX_ROWS:], summary.config)
    head = "".join(f"<th>{_text(name)}" for name in header)
    body = "".join("<tr>" + "".join(f"<td>{_text(cell)}" for cell in row) for row in rows)
    table = f"<div class=scroll><table><thead><tr>{head}<tbody>{body}</table></div>"
    if len(trials) > MAX_ROWS:
        return f"<p class=hint>The last {MAX_ROWS:,}. <code>bocli trials</code> lists all.</p>{table}"
    return table


def _text(text: str) -> str:
    return escape(printable(text))
