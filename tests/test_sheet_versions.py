"""Which trial a row is: corrected sheets without ids, and ids that are not ours."""

import re

import pytest
from conftest import study_of

from bocli import BocliError
from bocli.config.sheets import read_sheet
from bocli.core.trial import Origin, Trial
from bocli.sheet.importing import import_sheet

SPACE = {"t": {"low": 0, "high": 100}, "s": {"choices": ["a", "b", "c"]}}
OBJECTIVE = {"maximize": "y", "record": ["z"]}
WEEK = "20,a,11,1 40,b,72,2 60,c,35,3 80,a,0,4"


def bring(study, rows, name="week.csv", header="t,s,y,z"):
    return import_sheet(study, read_sheet("\n".join([header, *rows.split()]).encode(), name, study.config))


@pytest.fixture
def study():
    study = study_of(SPACE, OBJECTIVE)
    bring(study, WEEK)
    return study


@pytest.mark.parametrize("name", ["week.csv", "week (final).csv", "-"])
@pytest.mark.parametrize(
    ("rows", "fix"),
    [
        (WEEK.replace("72", "27"), "amend 2 y=27"),
        (WEEK.replace("40", "45"), "amend 2 t=45.0"),
        (WEEK.replace("80,a", "80,b"), "amend 4 s=b"),
        (WEEK.replace("72,2", "72,2.5"), "amend 2 z=2.5"),
        (WEEK.replace("40,b,72", "45,a,27"), "amend 2 t=45.0 s=a y=27"),
        (WEEK.replace("72,2", "failed,"), "amend 2 --failed"),
        (WEEK.replace("72,2", "72,failed"), "discard 2"),
        ("90,c,5,5 80,a,0,4 60,c,35,3 20,a,11,1 40,b,27,2", "amend 2 y=27"),
        ("80,a,0,4 60,c,35,3 20,a,11,1 4,b,72,2", "amend 2 t=4.0"),
        ("80,b,0,4 60,c,35,3 20,a,11,1 40,b,72,2", "amend 4 s=b"),
        ("80,a,0,4 45,a,27,2 60,c,35,3 20,a,11,1", "amend 2 t=45.0 s=a y=27"),
        ("20,a,11,1 40,b,27,2", "amend 2 y=27"),
        ("20,a,0.11,1 40,b,0.72,2 60,c,0.35,3 80,a,0.01,4", "amend 1 y=0.11"),
    ],
)
def test_a_row_that_may_be_a_correction_is_asked_about(study, name, rows, fix):
    with pytest.raises(BocliError, match=f"`bocli {fix}`"):
        bring(study, rows, name)
    assert len(study.trials) == 4


@pytest.mark.parametrize("name", ["week.csv", "next.csv", "-"])
@pytest.mark.parametrize(
    ("rows", "added"),
    [
        (f"{WEEK} 40,b,27,2 40,b,72,2 50,b,72,2", 3),
        (f"40,b,70,2 {WEEK}", 1),
        ("40,b,70,2", 1),
        ("40,b,27,2 45,b,72,1 10,c,0,1", 3),
        ("80,a,0,4 40,b,70,2 10,c,3,1 15,c,4,1", 3),
        ("60,c,35,3 80,a,0,4 10,b,3,1 15,c,4,1", 2),
    ],
)
def test_more_rows_and_replicates_are_taken_once(study, name, rows, added):
    for _ in range(2):
        bring(study, rows, name)
        assert len(study.trials) == 4 + added


def test_a_plate_that_was_run_again_is_replicates(study):
    assert bring(study, "20,a,12,1 40,b,70,2 60,c,33,3 80,a,1,4", "again.csv") == {"recorded": 4}


def test_a_row_that_was_added_later_or_stood_alone_can_be_corrected_too(study):
    bring(study, f"{WEEK} 90,b,50,1")
    with pytest.raises(BocliError, match="amend 5 y=51"):
        bring(study, f"90,b,51,1 {WEEK}", "copy.csv")
    bring(study, "5,c,8,1", "one.csv")
    with pytest.raises(BocliError, match="amend 6 y=9"):
        bring(study, "5,c,9,1", "one.csv")


def test_both_answers_to_the_question_work(bocli):
    bocli.configure()
    bocli.write("s.csv", "x,y\n0.1,5\n0.2,6\n0.3,7\n")
    bocli("register", "--csv", "s.csv")
    bocli.write("s.csv", "x,y\n0.1,5\n0.2,60\n0.3,8\n")
    question = bocli.refuses("register", "--csv", "s.csv")
    bocli.shell(re.findall("`(bocli .*?)`", question)[0])
    bocli.write("s.csv", "x,y,id\n0.1,5,\n0.2,60,\n0.3,8,new\n")
    assert "replicate of trial 3" in bocli("register", "--csv", "s.csv").stderr
    assert "3 rows skipped" in bocli("register", "--csv", "s.csv").stderr
    assert [trial["metrics"]["y"] for trial in bocli.json("trials")] == [5, 60, 7, 8]


def test_a_metric_that_is_filled_in_later_joins_its_trial():
    study = study_of(SPACE, OBJECTIVE)
    bring(study, "20,a,11, 40,b,72,failed")
    bring(study, "20,a,11,1 40,b,72,2")
    assert [trial.metrics for trial in study.trials] == [{"y": 11, "z": 1}, {"y": 72, "z": 2}]


def test_the_marks_of_version_0_1_are_known():
    study = study_of(SPACE, OBJECTIVE)
    amended = Trial(1, "done", {"t": 20.0, "s": "a"}, {"y": 12.0, "z": 1.0}, origin=Origin(sheet="7ad5a95c5165c88f"))
    study.record(amended)
    assert bring(study, "20,a,11,1") == {"skipped as already recorded": 1}
    with pytest.raises(BocliError, match="amend 1 y=13"):
        bring(study, "20,a,13,1")


@pytest.fixture
def plate():
    study = study_of(SPACE, OBJECTIVE)
    for t, s in ((10, "a"), (50, "b"), (90, "c")):
        study.probe({"t": t, "s": s})
    return study


@pytest.mark.parametrize(
    "rows",
    [
        "1,70,c,5",
        "1,70,a,5 2,10,b,6 3,95,a,7",
        "1,70,c, 2,10,a, 3,20,b,",
        "1,10,a,5 2,90,c,6 3,50,b,7",
        "1,51,b,5 2,88,c,6 3,11,a,7",
    ],
)
def test_other_points_do_not_overwrite_the_trials_whose_ids_they_bear(plate, rows):
    before = plate.trials
    with pytest.raises(BocliError, match="your own numbering"):
        bring(plate, rows, header="ID,t,s,y")
    assert plate.trials == before


@pytest.mark.parametrize(
    "rows",
    [
        "1,12,a,5 2,47,b,6 3,82,c,7",
        "1,12,b,5",
        "1,70,a,5",
        "1,10,b,5 2,50,c,6 3,90,a,7",
        "1,30,a,5 2,30,b,6 3,30,c,7",
    ],
)
def test_values_that_were_really_used_are_taken(plate, rows):
    assert bring(plate, rows, header="ID,t,s,y") == {"recorded": len(rows.split())}
