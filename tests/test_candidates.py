"""`candidates`: only the rows of a sheet are suggested."""

import itertools

import numpy as np
import pytest
from conftest import bowl, box, optimise, study_of

from bocli import BocliError, Exhausted

SPACE = {"solvent": {"choices": ["THF", "water", "3.10"]}, "temp": {"low": 0, "high": 100, "unit": "°C"}}
SHEET = "solvent,temp\nTHF,20.123456789\nwater,0.1\nwater,99\n3.10,50\n"
ROWS = [("THF", 20.123456789), ("water", 0.1), ("water", 99), ("3.10", 50)]


@pytest.fixture
def library(tmp_path):
    def study(text, space=SPACE, **sections):
        if not isinstance(text, str):
            text = "\n".join(",".join(map(str, row)) for row in [space, *text])
        (tmp_path / "library.csv").write_bytes(text.encode())
        return study_of(space, candidates=tmp_path / "library.csv", **sections)

    return study


def points(trials):
    return [tuple(trial.params.values()) for trial in trials]


def test_a_campaign_uses_each_row_once_and_then_says_that_none_is_left(bocli):
    bocli.write("library.csv", SHEET + "water,99.0\nTHF,150\nTHF,80\n")
    bocli.configure(space=SPACE, candidates="library.csv", constraints=['solvent != "THF" or temp < 66'])
    checked = bocli("check")
    assert "library.csv, 7 rows, of which 4 distinct and allowed" in checked.stdout
    assert "1 row of library.csv. On line 7, temp is '150'" in checked.stderr
    assert {tuple(trial["params"].values()) for trial in bocli.json("suggest", "-n", 5)} == set(ROWS)
    assert "every allowed row of library.csv has been tried" in bocli("suggest", status=3).stderr

    bocli.write("library.csv", SHEET + "THF,30\n")
    result = bocli("suggest")
    assert "library.csv has changed" in result.stderr and "30" in result.stdout
    (bocli.folder / "library.csv").unlink()
    assert "library.csv cannot be read" in bocli.refuses("suggest")
    bocli("register", 1, 0.5)


def test_a_run_stops_at_the_end_of_the_library(bocli):
    bocli.write("library.csv", "x\n0.11\n0.52\n0.73\n0.04\n0.95\n")
    bocli.sweep("echo {x}", candidates="library.csv", search={"method": "gp"})
    result = bocli("run", "--trials", 9, "-j", 2)
    assert "the candidates are exhausted" in result.stdout + result.stderr
    assert {trial["params"]["x"] for trial in bocli.json("trials")} == {0.04, 0.11, 0.52, 0.73, 0.95}


@pytest.mark.parametrize(
    "sections",
    [{"search": {"method": method}} for method in ("gp", "tpe", "cmaes", "spsa", "grid", "random", "sobol")]
    + [{"acquisition": {"kind": kind}} for kind in ("kg", "explore")],
    ids=str,
)
def test_every_method_suggests_each_row_once_exactly_as_written(library, sections):
    rows = [tuple(row) for row in np.random.default_rng(0).uniform(1e-4, 1, (14, 2)).tolist()]
    space = {"a": {"low": -7, "high": 3}, "b": {"low": 1e-5, "high": 1, "log": True}}
    study = optimise(library(rows, space, **sections), bowl, len(rows))
    assert sorted(points(study.trials)) == sorted(rows)
    with pytest.raises(Exhausted):
        study.suggest()


def test_random_draws_rows_evenly_however_they_crowd(library):
    rows = [(x / 1e4,) for x in range(99)] + [(1,)]
    firsts = [library(rows, box(1), search={"method": "random"}, seed=seed).suggest() for seed in range(20)]
    assert points(firsts).count((1,)) <= 2


def test_the_best_of_a_large_library_is_found_soon(library):
    rows = np.random.default_rng(1).random((20_000, 3)).round(4)
    study = optimise(library(rows.tolist(), box(3)), bowl, 20)
    assert study.best().metrics["y"] == pytest.approx(((rows - 0.3) ** 2).sum(axis=1).min())


def test_fix_keeps_to_the_rows_with_that_value(library):
    study = library(SHEET)
    assert set(points(study.suggest_batch(3, fix={"solvent": "water"}))) == set(ROWS[1:3])
    with pytest.raises(Exhausted, match="with solvent=water"):
        study.suggest(fix={"solvent": "water"})
    with pytest.raises(BocliError, match=r"No allowed row .* has temp=51") as error:
        study.suggest(fix={"temp": 51})
    assert error.value.status == 2


def test_share_picks_a_value_that_enough_rows_have(library):
    rows = [("THF", temp) for temp in range(30, 70)] + [(solvent, 5) for solvent in SPACE["solvent"]["choices"]]
    assert [trial.params["temp"] for trial in library(rows).suggest_batch(3, share=["temp"])] == [5, 5, 5]


def test_the_defaults_come_first_only_if_they_are_a_row(library):
    def first(default):
        return library(SHEET, SPACE | {"temp": SPACE["temp"] | {"default": default}}).suggest()

    assert (first(99).origin.why, first(99).params) == ("defaults", {"solvent": "water", "temp": 99})
    assert first(98).origin.why == "start" and points([first(98)])[0] in ROWS


def test_a_parameter_that_a_row_lacks_is_absent(library):
    space = {"opt": {"choices": ["adam", "sgd"]}, "momentum": {"low": 0, "high": 1, "when": {"opt": "sgd"}}}
    study = library("opt,momentum\nadam,\nadam,n/a\nadam,0.5\nsgd,0.9\n", space)
    assert sorted(points(study.suggest_batch(4))) == [("adam",), ("sgd", 0.9)]


def test_a_row_on_a_constraints_edge_is_judged_as_written(library):
    rows = [(x / 1e4,) for x in range(1, 30)]
    for (edge,) in rows[::4]:
        study = library(rows, box(1, -1000, 1000), constraints=[f"x0 == {edge}"])
        assert points(study.suggest_batch(2)) == [(edge,)]


def test_a_result_typed_by_hand_takes_its_row_and_a_discarded_one_frees_it(library):
    study = library(SHEET)
    for solvent, temp in ROWS:
        study.register(None, 1, params={"solvent": solvent, "temp": temp})
    study.discard(3)
    assert points(study.suggest_batch(2)) == [ROWS[2]]


def test_an_interrupted_trial_is_not_retried_once_its_row_is_gone(library, tmp_path):
    history = str(tmp_path / "history.jsonl")
    study = library(ROWS[:1], history=history)
    study.finish(study.suggest().id, "interrupted", {})
    assert points(library(ROWS[1:2], history=history).suggest_batch(2)) == ROWS[1:2]


def test_a_sheet_as_a_spreadsheet_saves_it(library):
    saved = (
        "\ufeffShelf B;;;\r\n\r\nNo.;Temp (°C);Solvent;solvent_2\r\n"
        "1;20,123456789;thf;\r\n;;;\r\n2; 0,1 ;Water;x\r\n3;99;water\r\n4;50;3.10;\r\n"
    )
    assert points(library(saved, search={"method": "grid"}).suggest_batch(9)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("solvent\nTHF\n", r"library.csv:1: there is no column for temp"),
        ("solvent,temp\n", "has no rows"),
        ("", "has no header"),
        (SHEET + "THF,hot\n", r"library.csv:6: temp: 'hot' is not a finite number"),
        (SHEET + "THF,inf\n", r"library.csv:6: temp: 'inf' is not a finite number"),
        (SHEET + ",20\n", r"library.csv:6: there is no value for solvent"),
        (SHEET + "THF,20,5\n", r"library.csv:6: this row has more cells"),
        (SHEET + 'THF,"1,200"\n', r"library.csv:6: temp: '1,200' could hold a decimal mark"),
        ("solvent,temp\nDMF,20\n", "No row .* is in the space. On line 2, solvent is 'DMF'"),
        ("solvent,temp\nTHF,0\n", r"No row .* satisfies the constraints \(temp > 0\)"),
        ("solvent,temp\n" + "THF,1\n" * 1_000_000, "more than 1,000,000 lines"),
    ],
    ids=itertools.count(),
)
def test_a_faulty_sheet_is_refused_with_its_line(library, text, message):
    with pytest.raises(BocliError, match=message):
        library(text, constraints=["temp > 0"]).suggest()
