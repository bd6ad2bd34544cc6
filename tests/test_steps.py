"""Stepping through a study by hand."""

import re

import pytest
from conftest import box, study_of

MIXED = {
    "opt": {"choices": ["adam", "sgd"]},
    "lr": {"low": 1e-5, "high": 0.1, "log": True},
    "momentum": {"low": 0, "high": 1, "when": {"opt": ["sgd"]}},
}


def test_the_line_that_suggest_shows_registers_the_result(bocli):
    bocli.write("my study.yaml", "space: {x: {low: 0, high: 1, default: 0.2}}\nobjective: {maximize: y}")
    shown = bocli("suggest", "-c", "my study.yaml").stderr
    bocli.shell(re.search(r"bocli register .*", shown)[0].replace("VALUE", "-1.5"))
    assert bocli.json("best", "-c", "my study.yaml") == [
        {"id": 1, "state": "done", "params": {"x": 0.2}, "metrics": {"y": -1.5}}
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("register 9 --value 1", "no trial 9"),
        ("register 1 --value 2", "bocli amend 1"),
        ("register 2 --value nan", "--failed"),
        ("register 2 --value 1e999", "finite"),
        ("register 2 --value 0,5", "decimal point"),
        ("register 2 0,5", "decimal point"),
        ("register 2 failed", "--failed"),
        ("register 2 -v 1", "no option -v"),
        ("register 2", "lacks loss"),
        ("register 2 los=1", "'loss'"),
        ("register 2 loss=1 loss=2", "twice"),
        ("register 2 loss=1 --failed", "either"),
        ("register 2 --vaule 1", "no option --vaule"),
        ("register loss=1", "which trial"),
        ("register opt=sgd lr=0.1 loss=1", "momentum"),
        ("register opt=adam lr=0.1 momentum=0.5 loss=1", "does not exist"),
        ("register opt=adma lr=0.1 loss=1", "'adam'"),
        ("register --csv nowhere.csv", "nowhere.csv"),
        ("probe lr=0.1", "opt"),
        ("amend 1", "nothing to change"),
        ("discard 7", "no trial 7"),
        ("suggest -n 0", "1 to 10,000"),
        ("suggest -n 2 --format env", "one trial"),
        ("suggest --fix otp=sgd", "'opt'"),
        ("run", "no command"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(bocli, words, message):
    from bocli import Study

    bocli.configure(space=MIXED, objective={"minimize": "loss"})
    study = Study.load(bocli.folder / "bocli.yaml")
    study.suggest_batch(2)
    study.register(1, 1.0)
    assert message in bocli.refuses(*words.split())


def test_values_really_used_replicates_and_corrections(bocli):
    bocli.configure()
    bocli("suggest")
    assert "outside" in bocli("register", 1, "x=1.5", "y=1", "--note", "overshot").stderr
    bocli("register", "x=1.5", "y=5")
    bocli("register", "x=0.2", "--value", 2)
    assert bocli.json("best")[0]["id"] == 3
    before = bocli.history.read_text()
    bocli("amend", 2, "y=2")
    assert bocli.json("best") == [
        {
            "id": 1,
            "state": "done",
            "params": {"x": 1.5},
            "metrics": {"y": 1.5},
            "note": "overshot",
            "replicates": [1, 2],
        }
    ]
    bocli("discard", 1)
    bocli("amend", 2, "--failed")
    assert bocli.states() == ["discarded", "failed", "done"]
    assert bocli.history.read_text().startswith(before)
    assert bocli.json("suggest")[0]["id"] == 4


def test_amend_takes_a_result_as_register_does(bocli):
    bocli.configure(space={"x": {"low": 0, "high": 100, "step": 5, "unit": "°C"}})
    assert "outside the steps of 5" in bocli("register", "x=72 °C", "y=1").stderr
    assert "y=-2.5" in bocli("amend", 1, -2.5).stderr
    assert "now has x=70" in bocli("amend", 1, "x=70", "--value", 3).stderr
    assert "at 4 (trials 1, 2, averaged)" in bocli("register", "x=70", "y=5").stderr


def test_a_fixed_value_outside_its_range_gets_a_remark(bocli):
    bocli.configure(space=box(2))
    assert "x0=7 is outside" in bocli("suggest", "--fix", "x0=7").stderr


def test_a_probe_goes_first_and_a_dry_run_records_nothing(bocli):
    bocli.configure(space=MIXED)
    bocli("probe", "opt=SGD", "lr=1e-3", "momentum=0.9")
    before = bocli.history.read_bytes()
    dry = bocli.json("suggest", "-n", 3, "--dry-run")
    assert bocli.history.read_bytes() == before
    assert bocli.json("suggest", "-n", 3) == dry
    assert dry[0] == {
        "id": 1,
        "state": "pending",
        "params": {"opt": "sgd", "lr": 0.001, "momentum": 0.9},
        "metrics": {},
    }


def test_the_env_format_drives_a_shell_loop_to_exhaustion(bocli):
    bocli.configure(space={"a": {"choices": ["it's $(here)", "b"]}, "n": {"choices": [1, 2], "when": {"a": "b"}}})
    seen = bocli.shell("""
        while out=$(bocli suggest --format env); do
          eval "$out"; echo "$BOCLI_PARAM_A/${BOCLI_PARAM_N-absent}"; bocli register "$BOCLI_TRIAL" -1.5
        done""")
    assert sorted(seen.splitlines()) == ["b/1", "b/2", "it's $(here)/absent"]
    assert "exhausted" in bocli("suggest", status=3).stderr


def test_fix_and_share_hold_in_a_batch(bocli):
    bocli.configure(space=box(3), budget={"trials": 2})
    result = bocli("suggest", "-n", 4, "--fix", "x0=0.123", "--share", "x1", "--format", "csv")
    _, x0, x1, x2, *_ = zip(*(line.split(",") for line in result.stdout.splitlines()[1:]))
    assert set(x0) == {"0.123"} and len(set(x1)) == 1 and len(set(x2)) == 4
    assert "past the budget" in result.stderr


def test_choices_that_look_alike_stay_apart(bocli):
    bocli.sweep("echo {c} >> seen; echo 1", space={"c": {"choices": [1, 1.0, True, "1", "True"]}})
    bocli("run")
    assert sorted(repr(trial["params"]["c"]) for trial in bocli.json("trials")) == ["'1'", "'True'", "1", "1.0", "True"]
    assert sorted(bocli.read("seen").split()) == ["1", "1", "1.0", "True", "true"]


def test_an_edited_config_keeps_the_old_trials_and_says_what_changed(bocli):
    bocli.configure(space={"x": {"low": 0, "high": 10}, "c": {"choices": ["a", "b"]}, "gone": {"low": 0, "high": 1}})
    bocli.write("old.csv", "x,c,gone,y\n" + "".join(f"{x},{'ab'[x % 2]},0.5,{(x - 4.5) ** 2}\n" for x in range(11)))
    bocli("register", "--csv", "old.csv")
    bocli.configure(
        space={
            "x": {"low": 2, "high": 6},
            "c": {"choices": ["a", "z"]},
            "new": {"low": 0, "high": 1, "previously": 0.3},
        }
    )
    result = bocli("suggest", "--fix", "c=a", "--fix", "new=0.3", "--format", "json")
    for change in ("gone was removed", "x was 0 to 10, and is now 2 to 6", "6 trials", "new=0.3"):
        assert change in result.stderr
    *old, new = bocli.json("trials")
    assert len(old) == 11 and old[0]["params"]["new"] == 0.3
    assert new["params"]["x"] == pytest.approx(4.5, abs=0.4)
    assert "changed" not in bocli("suggest").stderr


@pytest.mark.parametrize("objective", [{"minimize": "z"}, {"minimize": "y", "version": 2}])
def test_results_for_another_objective_are_not_mixed_in(bocli, objective):
    bocli.configure()
    bocli("register", "x=0.5", "y=1")
    bocli.configure(objective=objective)
    for command in ("suggest", "best", "status"):
        assert "--history" in bocli.refuses(command)
    assert len(bocli.json("trials")) == 1


def test_no_view_calls_a_trial_best_that_broke_a_requirement(bocli):
    bocli.configure(objective={"minimize": "y", "require": ["ms <= 20"]})
    bocli("register", "x=0.1", "y=0.111", "ms=21")
    assert "requirements" in bocli("best", status=1).stderr
    bocli("register", "x=0.2", "y=0.222", "ms=20")
    assert bocli.json("best")[0]["id"] == bocli.json("best", "--model")[0]["id"] == 2
    assert "y=0.222 ms=20  (trial 2)" in bocli("status").stdout
    assert "Best: y=0.222" in bocli("report").stdout


def test_best_is_a_gate(bocli):
    bocli.configure()
    bocli("best", status=1)
    bocli("register", "x=0.5", "y=0.3")
    bocli("best", "--require", "y <= 0.3")
    assert "missed" in bocli("best", "--require", "y <= 0.2", status=1).stderr
    assert "not a metric" in bocli.refuses("best", "--require", "loss <= 0.2")


def test_several_objectives_give_the_pareto_front(bocli):
    bocli.configure(objective={"minimize": "cost", "maximize": "yield"})
    bocli.write("s.csv", "x,cost,yield\n0.1,1,10\n0.2,2,30\n0.3,3,20\n0.4,4,40\n")
    bocli("register", "--csv", "s.csv")
    assert [trial["id"] for trial in bocli.json("best")] == [1, 2, 4]
    assert "3 on the Pareto front" in bocli("status").stdout
    assert "name each" in bocli.refuses("register", "x=0.5", "--value", 1)


def test_a_choice_is_known_however_its_accents_are_encoded():
    study = study_of({"c": {"choices": ["th\u00e9", "Th\u00e9", "cafe\u0301"]}})
    given = ("the\u0301", "The\u0301", "CAF\u00c9")
    assert [study.probe({"c": text}).params["c"] for text in given] == study.config.space["c"].levels
