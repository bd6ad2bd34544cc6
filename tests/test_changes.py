"""The config or the world changes in mid-study."""

import errno
import fcntl
import os
import shutil

import pytest
from conftest import ROOT, box, wait_for

from bocli import BocliError, Study
from bocli.run.lease import Lease
from bocli.store.secrets import hidden

UNIT = {"low": 0, "high": 1}


def studies(tmp_path, *configs):
    default = {"space": {"x": UNIT}, "objective": {"minimize": "y"}, "history": str(tmp_path / "h.jsonl")}
    return [Study(default | config) for config in configs]


# The objective


def test_only_results_of_todays_objective_count_until_the_user_keeps_them(bocli):
    def configure(pattern):
        bocli.sweep("echo train=1 val=$((5 + {n}))", {"pattern": pattern}, space={"n": {"choices": [1, 2]}})

    configure(r"train=(\d)")
    bocli("run", "--trials", 2)
    configure(r"val=(\d)")
    shown = bocli("best", "--require", "y < 2", status=1).stderr
    assert "another pattern: 2 results (1-2)" in shown and "bocli keep" in shown
    bocli("run", "--trials", 2)  # The old ones cost nothing, and their points are free.
    assert [trial.get("outdated") for trial in bocli.json("trials")] == [True, True, None, None]
    assert [point["metrics"] for point in bocli.json("status")[0]["best"]] == [{"y": 6}]
    configure(r"train=(\d)")
    assert bocli.json("best")[0]["metrics"] == {"y": 1}
    bocli("keep")
    assert bocli.json("best")[0]["metrics"] == {"y": 3.5}


@pytest.mark.parametrize(
    ("old", "new", "compares"),
    [
        ("a {x}", "a  '{x}'", True),
        ("a {x}", "a {x} --n {n}", True),
        ("a {x}; b", "a {x} {n}; b", True),
        ("a --n=4 {x}", "a --n={n} {x}", True),
        (["a", "{x}", "-n", "4"], ["a", "{x}", "-n", "{n}"], True),
        ("a {x} --token first-one", "a {x} --token second-one", True),
        (None, "a {x}", True),
        ("a {x}", None, True),
        ("a {x}", "b {x} {n}", False),
        ("a {x}", "a {x}*{n}", False),
        ("a {x} --epochs 1", "a {x} --epochs 2", False),
        ("a", "a {x}", False),
    ],
)
def test_which_changes_of_the_command_make_another_objective(tmp_path, old, new, compares):
    before, after = studies(
        tmp_path,
        {"objective": {"minimize": "y", "command": old}},
        {"objective": {"minimize": "y", "command": new}, "space": {"x": UNIT, "n": UNIT}},
    )
    before.register(None, 1, params={"x": 0.5})
    assert bool(after.best()) == compares == bool(after.ledger.spent)


@pytest.mark.parametrize("written", [None, "echo 9 # {x}"])
def test_a_command_given_to_run_stands_until_another_runs(bocli, written):
    bocli.configure(objective={"minimize": "y", "command": written}, search={"method": "random"})
    bocli("run", "--trials", 1, "--", "echo 1 # {x}")
    bocli("register", "x=0.5", "y=5")
    assert bocli.json("best")[0]["metrics"] == {"y": 1}
    bocli("run", "--trials", 1, *([] if written else ["--", "echo 9 # {x}"]))
    assert bocli.json("best")[0]["metrics"] == {"y": 9}
    assert "Nothing to do" in bocli("run", "--trials", 1, "--", "echo 1 # {x}").stderr
    assert bocli.json("best")[0]["metrics"] == {"y": 1}


def test_format_1_counts_under_the_pattern_with_which_it_is_first_written_to(tmp_path):
    shutil.copytree(ROOT / "tests/format-1", tmp_path, dirs_exist_ok=True)
    path = tmp_path / "bocli.yaml"
    path.write_text(path.read_text().replace("  timeout", "  pattern: y=(.)\n  timeout"))
    Study.load(path).probe({"x": 0, "n": 1})
    assert Study.load(path).best()
    path.write_text(path.read_text().replace("y=(.)", "s=(.)"))
    assert not Study.load(path).best()


# The space

MIX = {"a": {"low": 0, "high": 100, "step": 5}, "b": {"low": 0, "high": 100}, "c": {"choices": ["p", "q"]}}


@pytest.mark.parametrize(
    ("space", "constraints", "best"),
    [
        ({}, ["a <= 90"], 1),
        ({"a": {"low": 10, "high": 90, "step": 5}}, [], 1),
        ({"c": {"choices": ["p", "q", "r"]}}, [], 1),
        ({}, ["a <= 60"], 2),
        ({"b": {"low": 30, "high": 100}}, [], 2),
        ({"c": {"choices": ["q", "r"]}}, [], 2),
    ],
)
def test_what_has_since_been_forbidden_is_never_the_best(tmp_path, space, constraints, best):
    before, after = studies(
        tmp_path,
        {"space": MIX, "constraints": ["a + b == 100"]},
        {"space": MIX | space, "constraints": ["a + b == 100", *constraints]},
    )
    before.register(None, 1, params={"a": 72, "b": 28.1, "c": "p"})  # Off its step, and over the sum.
    before.register(None, 2, params={"a": 50, "b": 50, "c": "q"})
    assert before.best().id == 1 and after.best().id == best
    after.amend(1, note="a note changes nothing")
    assert after.best().id == best


@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        ({"choices": ["a, b", "c"]}, {"choices": ["c", "d"]}, ["a, b", "c"]),
        ({"low": 0, "high": 9, "step": 2}, {"low": 1, "high": 9, "step": 2}, [4, 5]),
    ],
)
def test_a_value_that_is_no_longer_on_offer_is_not_the_best(tmp_path, old, new, values):
    before, after = studies(tmp_path, {"space": {"x": old}}, {"space": {"x": new}})
    for result, value in enumerate(values):
        before.register(None, result, params={"x": value})
    assert after.best().id == 2


def test_respacing_a_constraint_rules_nothing_out(tmp_path):
    before, after = studies(tmp_path, {"constraints": ["x <= 0.5"]}, {"constraints": ["x<=0.5"]})
    before.register(None, 1, params={"x": 0.51})
    assert after.best()


def test_a_result_for_a_point_that_was_forbidden_while_it_was_pending(bocli):
    bocli.configure()
    bocli("suggest", "--fix", "x=0.9")
    bocli.configure(constraints=["x < 0.6"])
    assert "rule it out" in bocli("register", 1, "y=1").stderr
    assert "rule out every result" in bocli("best", status=1).stderr


def test_discard_takes_ids_and_ranges_all_or_nothing(bocli):
    bocli.configure()
    Study.load(bocli.folder / "bocli.yaml").suggest_batch(6)
    for words, message in (("1 4-9", "no trial 9"), ("5-2", "2-5"), ("1 two", "not an id")):
        assert message in bocli.refuses("discard", *words.split())
    bocli("discard", 4)
    assert "Trials 1, 3, 5 are" in bocli("discard", 1, "3-5").stderr
    assert [state == "pending" for state in bocli.states()] == [False, True, False, False, False, True]


# Under a run


def test_the_next_trial_follows_an_edit_and_a_faulty_one_costs_nothing(bocli):
    bocli.sweep("echo {x}", space={"x": {"low": 2, "high": 3}}, budget={"trials": 99})
    (bocli.folder / "bocli.yaml").rename(bocli.folder / "next.yaml")
    bocli.sweep("false")
    command = "case $BOCLI_TRIAL in 1) echo 'space: {' > bocli.yaml;; 2) cp next.yaml bocli.yaml;; esac; echo {x}"
    assert "goes on with the config as it was" in bocli("run", "--trials", 4, "--", command).stderr
    assert [trial["metrics"]["y"] >= 2 for trial in bocli.json("trials")] == [False, False, True, True]


def test_a_result_belongs_to_the_objective_under_which_it_started(bocli):
    bocli.sweep("echo 7 # {x}", budget={"trials": 2})
    (bocli.folder / "bocli.yaml").rename(bocli.folder / "next.yaml")
    slow = "until [ -e bocli.trials/3 ]; do sleep 0.02; done"
    bocli.sweep(f"if [ $BOCLI_TRIAL = 1 ]; then {slow}; else mv next.yaml bocli.yaml; fi; echo 0 # {{x}}")
    bocli("run", "-j", 2)
    assert [(t["metrics"]["y"], "outdated" in t) for t in bocli.json("trials")] == [(0, True)] * 2 + [(7, False)] * 2


def test_a_result_that_the_history_cannot_take_is_recorded_by_the_next_run(bocli):
    block = "[ $BOCLI_TRIAL = 2 ] && rm bocli.jsonl.lock && mkdir bocli.jsonl.lock"
    bocli.sweep(f"{block}; echo >> calls; echo y={{x}}ms", budget={"trials": 3})
    assert "The next run records it" in bocli("run", status=2).stderr
    (bocli.folder / "bocli.jsonl.lock").rmdir()
    bocli("run")
    assert [t["metrics"]["y"] == t["params"]["x"] for t in bocli.json("trials")] == [True] * len(bocli.read("calls"))


def test_clearing_the_trials_folder_loses_no_live_trial(bocli):
    bocli.sweep("touch started; until [ -e go ]; do sleep 0.02; done; echo {x}", budget={"trials": 1})
    run = bocli.start("run")
    wait_for((bocli.folder / "started").exists)
    shutil.rmtree(bocli.folder / "bocli.trials")
    assert "Nothing to do" in bocli("run").stderr
    bocli.write("go", "")
    assert run.wait() == 0 and bocli.states() == ["done"]


@pytest.mark.parametrize(
    ("failure", "jobs", "trials"), [("exit 1", 1, 40), ("exit 1", 3, 40), ("sleep 9", 2, 40), ("exit 0", 1, 6)]
)
def test_an_outage_stops_the_run_and_costs_nothing(bocli, failure, jobs, trials):
    timeout = {"timeout": 0.5} if "sleep" in failure else {}
    bocli.sweep(f"if [ $BOCLI_TRIAL -gt 3 ] && [ ! -e mended ]; then {failure}; fi; echo {{x}}", timeout)
    bocli("run", "--trials", 3)
    assert "which had worked" in bocli("run", "--trials", trials, "-j", jobs, status=1).stderr
    states = bocli.states()
    assert set(states[3:]) == {"interrupted"} and len(states) < 14
    bocli.write("mended", "")
    bocli("run", "--trials", 6)
    assert bocli.states()[len(states) :] == ["done"] * 3


def test_a_space_that_mostly_crashes_is_searched_to_the_end(bocli):
    space = {"n": {"type": "int", "low": 0, "high": 999, "default": 0}}
    bocli.sweep("echo >> calls; [ {n} -lt 50 ] && echo {n}", space=space, budget={"trials": 60})
    bocli("run")
    assert len(bocli.states()) == 60 < len(bocli.read("calls")) <= 66 and "interrupted" not in bocli.states()


# Secrets


def test_no_shared_file_holds_a_secret_and_a_new_one_is_no_new_objective(bocli):
    def run(token, trials):
        bocli.env |= {"T": token, "STORE_PASSWORD": "it's long " * 8 + "enough"}
        line = ["sh", "-c", 'echo "$2" >> seen; echo $3', "-", "--token", token, "{x}"]
        return bocli("run", "--trials", trials, "-p", "x=0:1", "--minimize", "y", "--", *line)

    run("first-value", 1), run("second-value", 2)
    [config] = bocli.folder.glob("*.yaml")
    bocli("run", "-c", config, "--trials", 3)
    assert bocli.read("seen").split() == ["first-value", "second-value", "second-value"]
    bocli.sweep('echo "$STORE_PASSWORD $T" >&2; echo "y: $STORE_PASSWORD" # {x}', {"pattern": "y: (.*)"})
    assert "second-value" in bocli("run", status=1).stderr
    shared = bocli("report").stdout + "".join(path.read_text() for path in bocli.folder.glob("bocli*.*l"))
    assert "-value" not in shared and "long it" not in shared


@pytest.mark.parametrize(
    ("name", "value", "line"),
    [
        ("MY_API_KEY", "k1k2", "a {}"),
        ("DBPASS", "cat", "mysql -p{}"),
        ("DEPLOY_TOKENS", "summer", "a --as=me{}1"),
        ("STORE", "db://me:pw@host/x", "a --to={}"),
        ("T", "some-value", "a -H 'Authorization: token {}'"),
        ("T", "Zq81mB04xxKe7TTw9LpA", "a {}"),
        ("OTHER", "", "PGPASSWORD=typed-in a"),
    ],
)
def test_what_counts_as_a_secret(monkeypatch, name, value, line):
    plain = "train --max-tokens 512 --sort-key length --data sets/june --token {token} --auth-file /etc/auth"
    for variable in ((name, value), ("DATA", "sets/june"), ("MAX_TOKENS", "512"), ("AUTH_FILE", "/etc/auth")):
        monkeypatch.setenv(*variable)
    assert hidden(line.format(value)) == line.format("***").replace("typed-in", "***")
    assert hidden(plain) == plain


# Locks


def test_a_file_system_without_flock_works_and_one_without_locks_says_so(tmp_path, monkeypatch):
    def fail_with(number):
        def flock(*_):
            raise OSError(number, os.strerror(number))

        monkeypatch.setattr(fcntl, "flock", flock)

    [study] = studies(tmp_path, {"space": box(1)})
    study.register(None, 1, params={"x0": 0})
    fail_with(errno.ENOSYS)
    study.register(None, 2, params={"x0": 0})
    with Lease(tmp_path / "h.jsonl") as lease:
        lease.renew()
        study.start(lease.name)
        assert not Lease(tmp_path / "h.jsonl").lost_trials(study.ledger)
    assert Lease(tmp_path / "h.jsonl").lost_trials(study.ledger)
    fail_with(errno.ENOLCK)
    with pytest.raises(BocliError, match="gives no locks"):
        study.register(None, 3, params={"x0": 0})
    assert len(study.trials) == 3
