"""How a study looks: status, tables and reports."""

import json
from html.parser import HTMLParser

import pytest
from conftest import box, optimise

from bocli import Study

NASTY = "[/b] :x: <b>|</script>\x1b[2J"


def test_status_fits_80_columns_and_keeps_users_text_as_text(bocli):
    space = {f"a_long_parameter_name_{i}": {"low": 0, "high": 1e-3} for i in range(5)}
    bocli.configure(space={"c": {"choices": [NASTY]}, **space}, budget={"trials": 20})
    study = optimise(Study.load(bocli.folder / "bocli.yaml"), lambda p: p["a_long_parameter_name_3"], 9)
    study.suggest()
    shown = bocli("status").stdout
    assert max(map(len, shown.splitlines())) <= 80
    for words in ("9/20", "1 pending", "█", "[/b] :x: <b>|</script>\\x1b[2J", "a_long_parameter_name_3"):
        assert words in shown
    for command in ("status", "best", "trials", "suggest", "report"):
        assert "\x1b" not in bocli(command).stdout
    assert all(repr(value) in bocli("best").stdout or value < 1e-4 for value in list(study.best().params.values())[1:])


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.figures = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.figures += [json.loads(value) for name, value in attributes if name == "data-figure"]


@pytest.mark.parametrize(("count", "figures"), [(0, 0), (1, 3), (12, 11)])
def test_reports_are_self_contained_and_keep_users_text_as_text(bocli, count, figures):
    bocli.configure(
        space={"x": {"low": 0, "high": 1, "unit": NASTY}, "c": {"choices": [NASTY, "b"]}},
        objective={"minimize": ["y", "z"]},
    )
    optimise(Study.load(bocli.folder / "bocli.yaml"), lambda p: {"y": p["x"], "z": len(p["c"]) - p["x"]}, count)
    bocli("report", "-o", "r.html")
    page = Page(bocli.read("r.html"))
    assert len(page.figures) == figures and "<b>" not in json.dumps(page.figures)
    assert [attributes for tag, attributes in page.tags if tag in ("script", "b")] == [{}, {}]
    assert "<b>" not in bocli("report", "--format", "markdown").stdout
    assert "own config or history" in bocli.refuses("report", "-o", "bocli.jsonl")


def report_of(bocli, sheet):
    bocli.write("s.csv", sheet)
    bocli("register", "--csv", "s.csv")
    bocli("report", "-o", "r.html")
    return Page(bocli.read("r.html"))


def test_no_plot_shows_a_trial_as_best_that_broke_a_requirement(bocli):
    bocli.configure(objective={"minimize": "y", "require": ["ms <= 20"]})
    convergence, parallel = report_of(bocli, "x,y,ms\n0,1,30\n0.5,2,10\n1,3,10\n").figures
    assert convergence["data"][0]["marker"]["symbol"] == ["x", "circle", "circle"]
    assert parallel["data"][-1]["y"] == [0.5, 0.5, None]


def test_the_parallel_plot_marks_the_whole_pareto_front(bocli):
    bocli.configure(objective={"minimize": ["y", "z"]})
    *_, parallel = report_of(bocli, "x,y,z\n0,1,3\n0.5,3,3\n1,3,1\n").figures
    assert parallel["data"][-1]["y"] == [0, 0, 1, None, 1, 1, 0, None]


def test_effects_share_one_scale_and_tables_round_metrics(bocli):
    bocli.configure(space=box(2))
    page = report_of(bocli, "x0,x1,y\n" + "".join(f"{i / 10},{i * 3 % 7 / 7},{(i + 1) / 3}\n" for i in range(10)))
    first, second = (f["layout"]["yaxis"]["range"] for f in page.figures if "fill" in f["data"][0])
    assert first == second
    assert "| 0.333333 |" in bocli("report").stdout


def test_the_markdown_report_fits_a_step_summary_and_says_what_it_cut(bocli):
    bocli.configure(space={f"c{i}": {"choices": ["&é" * 200]} for i in range(100)})
    study = Study.load(bocli.folder / "bocli.yaml")
    point = dict.fromkeys(study.config.space, "&é" * 200)
    study.register(None, 0.125, params=point)
    with study.transaction():
        for _ in range(30):
            study.probe(point)
    report = bocli("report").stdout
    assert 2**19 < len(report.encode()) <= 2**20
    assert "…" in report and "| 0.125 |" in report and "more lines" in report.splitlines()[-1]
    assert all(line.endswith("|") for line in report.splitlines() if line.startswith("|"))
