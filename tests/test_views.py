"""How a study looks: status, and the Markdown report's size."""

from conftest import optimise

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
