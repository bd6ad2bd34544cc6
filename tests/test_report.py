"""The HTML and the Markdown report, and the page in a real browser."""

import json
import os
import random
import re
import shutil
from html.parser import HTMLParser

import pytest
from conftest import box, optimise, study_of

from bocli.report.html import html_report
from bocli.report.markdown import markdown_report
from bocli.report.summary import summarise

NASTY = "[/b] :x: <b>|</script>'\x1b[2J"
LONG = "model.encoder.transformer.attention.regularisation.dropout_"
RANDOM = {"search": {"method": "random"}}


class Page(HTMLParser):
    """`panels` has the figures under each heading."""

    def __init__(self, study):
        super().__init__()
        self.tags, self.panels, self.text = [], {}, ""
        self.feed(re.sub(r"(?s)<script>.*?</script>", "<script></script>", html_report(study, summarise(study))))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        for name, value in attributes:
            if name == "data-figure":
                list(self.panels.values())[-1].append(json.loads(value))

    def handle_data(self, data):
        self.text += data + "\n"
        if self.tags and self.tags[-1][0] == "h2":
            self.panels[data] = []


def markdown(study):
    return markdown_report(study, summarise(study))


def shapes(figure):
    """By the first line of the hover."""
    dots = [trace for trace in figure["data"] if "text" in trace and "symbol" in trace.get("marker", {})]
    return {text.split("<")[0]: shape for t in dots for text, shape in zip(t["text"], t["marker"]["symbol"])}


@pytest.mark.parametrize(("count", "figures"), [(0, 0), (1, 4), (12, 12)])
def test_reports_are_self_contained_and_keep_users_text_as_text(count, figures):
    space = {"x": {"low": 0, "high": 1, "unit": NASTY}, "c": {"choices": [NASTY, "b"]}}
    study = study_of(space, {"minimize": ["y", "z"], "labels": {"y": NASTY}}, **RANDOM)
    page = Page(optimise(study, lambda p: {"y": p["x"], "z": len(p["c"]) - p["x"]}, count))
    assert sum(map(len, page.panels.values())) == figures and "<b>" not in json.dumps(list(page.panels.values()))
    assert [attributes for tag, attributes in page.tags if tag in ("script", "b")] == [{}, {}]
    assert "<b>" not in markdown(study)


def test_a_files_ending_gives_the_format_or_is_refused(bocli):
    bocli.configure()
    assert "own config or history" in bocli.refuses("report", "-o", "bocli.jsonl")
    assert "print that to PDF" in bocli.refuses("report", "-o", "r.pdf", "--format", "markdown")
    assert ".html or .md" in bocli.refuses("report", "-o", "r.docx")
    bocli("report", "-o", "r.txt", "--format", "markdown")
    assert [path.name for path in bocli.folder.glob("r.*")] == ["r.txt"]


def test_a_result_that_cannot_be_taken_at_face_value_is_marked_everywhere():
    study = study_of(box(1), {"minimize": "y", "require": ["ms <= 20"], "labels": {"ms": "Latency"}})
    results = [(0, 1, 30), (0.5, 2, 10), (0.5, 2 + 2 / 3, 10), (1, 3, "<5"), (0.9, 4, "<25")]
    for x, y, ms in results:
        study.register(None, {"y": y, "ms": ms}, params={"x0": x})
    study.register(None, {"y": 0.5}, params={"x0": 0.1})
    study.finish(None, "pruned", {"y": 9}, params={"x0": 0.2})
    page = Page(study)
    marks = ["x", "circle", "circle", "diamond-open", "square-open", "square-open", "triangle-down-open"]
    for title in ("Convergence", "Parallel coordinates"):
        assert shapes(page.panels[title][0]) == {f"trial {id}": shape for id, shape in enumerate(marks, 1)}
    _, rings, best = page.panels["Convergence"][0]["data"]
    assert rings["x"] == [2, 3] and best["y"][0] is None and best["y"][-1] == pytest.approx(7 / 3)
    assert "misses ms <= 20" in page.text
    for words in ("averaged over trials 2-3", "averaged with 3", "awaits Latency", "may miss ms", "pruned", "2.33333"):
        assert words in page.text and words in markdown(study)
    study.register(None, {"y": 1, "ms": 21}, params={"x0": 0.3})
    study.fail(None, params={"x0": 0.4}, note="it boiled over")
    assert "misses ms &lt;= 20" in markdown(study) and "| 9 | it boiled over |" in markdown(study)


def test_every_objective_has_its_convergence_and_the_whole_front_is_blue():
    study = study_of(box(1), {"minimize": "y", "maximize": "z", "derive": {"price": "1 + x0"}, "cost": "price"})
    for x, y, z in [(0, 1, 1), (0.5, 3, 1), (1, 3, 3)]:
        study.register(None, {"y": y, "z": z}, params={"x0": x})
    page = Page(study)
    lines = [figure["data"][-1] for figure in page.panels["Convergence"]]
    assert [(line["x"], line["y"]) for line in lines[:2]] == [([1, 3], [1, 1]), ([1, 3], [1, 3])]
    assert lines[3]["x"] == [1, 4.5]
    assert page.panels["Parallel coordinates"][0]["data"][3]["x"] == [0, 0, 0, None, 1, 1, 1, None]
    assert "Best z so far: 1" in markdown(study)


def test_no_parameter_or_choice_is_dropped_or_merged_and_every_hover_names_a_trial():
    choices = [f"{'alike' * 9}{i}" for i in range(45)]
    study, rng = study_of(box(13) | {"c": {"choices": choices}}), random.Random(0)
    for choice in choices:
        point = {name: rng.random() for name in box(13)}
        study.register(None, point["x0"] * point["x1"] - (choice == choices[-1]) / 3, params=point | {"c": choice})
    study.register(None, -0.33, params=point | {"c": choices[-1], "x0": 0})
    page = Page(study)
    effects = page.panels["Each parameter's effect on y"]
    ticks = [text.replace("<br>", "") for figure in effects for text in figure["layout"]["yaxis"].get("ticktext", [])]
    ranges = [tuple(figure["layout"]["yaxis"]["range"]) for figure in effects if "fill" in figure["data"][0]]
    assert sorted(ticks) == sorted(choices) and len(ranges) == 13 and len(set(ranges)) == 1
    for trace in (trace for figures in page.panels.values() for figure in figures for trace in figure["data"]):
        texts = [text for row in trace["text"] for text in row] if "z" in trace else trace.get("text")
        assert trace["hoverinfo"] == "skip" or all(re.match(r"trial \d+", text) for text in texts)


def test_a_specification_shows_how_two_parameters_act_together_and_how_well_that_is_known():
    study = study_of(box(2), {"derive": {"miss": "abs(y - 2)"}, "require": ["miss <= 0.1"]}, **RANDOM)
    page = Page(optimise(study, lambda p: {"y": p["x0"] * p["x1"]}, 20))
    [figure] = page.panels["How two parameters act together on miss"]
    z = figure["data"][0]["z"]
    assert [z[0][0], z[0][-1], z[-1][0], z[-1][-1]] == pytest.approx([2, 2, 2, 1], abs=0.1)
    assert "Requirements" in page.panels and "Convergence" not in page.panels
    assert "R² 0.9" in page.text and "y: R² 0.9" in markdown(study)


def test_a_model_of_noise_is_not_passed_off_as_knowledge():
    rng, study = random.Random(1), study_of(box(2), {"require": ["y >= 2"]}, **RANDOM)
    page = Page(optimise(study, lambda p: {"y": rng.random()}, 30))
    assert "as rough" in page.text and not any("effect" in title for title in page.panels)


def test_an_objective_that_every_result_awaits_leaves_the_other_its_plots():
    study = optimise(study_of(box(2), {"minimize": ["y", "z"]}, **RANDOM), lambda p: {"y": p["x0"]}, 12)
    assert "Each parameter's effect on y" in Page(study).panels and "awaits z" in markdown(study)


@pytest.fixture
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not os.environ.get("REQUIRE_BROWSER"):
        for module in ("playwright", "pypdf"):
            pytest.importorskip(module, reason="needs the extra `browser`")
        if not path:
            pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def test_on_a_phone_the_page_sorts_filters_scrolls_and_prints_whole(browser, tmp_path, monkeypatch):
    from pypdf import PdfReader

    monkeypatch.setattr("bocli.report.html.FIRST_TRIALS", 20)
    study = study_of({f"{LONG}{i}": {"low": 0, "high": 1} for i in range(12)}, **RANDOM)
    trials = optimise(study, lambda p: 20 * p[f"{LONG}0"] + p[f"{LONG}1"], 36).trials
    (tmp_path / "r.html").write_text(html_report(study, summarise(study)), encoding="utf-8")
    page, faults = browser.new_page(viewport={"width": 390, "height": 700}, is_mobile=True, has_touch=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator("figure:has(.main-svg)").count() == page.locator("figure").count() > 12

    top = page.evaluate("document.querySelector('[data-figure]').scrollIntoView(), scrollY")
    touch = page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 200), ("touchMove", 150), ("touchMove", 50), ("touchEnd", None)]:
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 200, "y": y}] if y else []})
    page.wait_for_function(f"scrollY > {top + 50}", timeout=10_000)

    def ids():
        return list(map(int, page.locator("#trials tbody td:first-child").all_text_contents()))

    ranked = sorted(trials, key=lambda trial: trial.metrics["y"])
    page.locator("#trials th").nth(1).dispatch_event("click")
    assert ids() == [trial.id for trial in ranked[:20]]
    least = page.get_by_label(f"{LONG}11: min")
    least.fill("0.7")
    assert ids() == [trial.id for trial in ranked if trial.params[f"{LONG}11"] >= 0.7]
    assert page.evaluate("document.querySelector('#trials .scroll').scrollLeft") > 500
    assert all(0 < page.locator("#trials tbody td").nth(column).bounding_box()["x"] < 200 for column in (0, 1))
    least.fill("")

    page.pdf(path=tmp_path / "r.pdf")
    printed = " ".join(sheet.extract_text() for sheet in PdfReader(tmp_path / "r.pdf").pages).split()
    assert {str(value) for trial in trials for value in trial.params.values()} <= set(printed)
    assert not faults
