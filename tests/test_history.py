import json
import resource
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT, bowl, box, optimise, study_of, wait_for
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli import BocliError, Study


def test_eight_callers_that_start_together_get_eight_trials(bocli):
    bocli.configure(space=box(2), seed=None)
    optimise(Study.load(bocli.folder / "bocli.yaml"), bowl, 6)
    callers = [bocli.start("suggest", "--format", "json") for _ in range(8)]
    trials = [json.loads(caller.communicate()[0]) for caller in callers]
    assert sorted(trial["id"] for trial in trials) == list(range(7, 15))
    assert len({str(trial["params"]) for trial in trials}) == 8


def test_a_write_torn_at_any_byte_loses_nothing_acknowledged(bocli):
    bocli.configure()
    path = bocli.folder / "bocli.yaml"
    Study.load(path).register(None, 1.0, params={"x": 0.1}, note="é")
    acknowledged = bocli.history.read_bytes()
    study = Study.load(path)
    with study.transaction():
        study.register(None, 2.0, params={"x": 0.2}, note="é")
        study.register(None, 3.0, params={"x": 0.3})
    whole = bocli.history.read_bytes()
    for length in [*range(1, len(acknowledged), 9), *range(len(acknowledged) - 1, len(whole) + 1)]:
        bocli.history.write_bytes(whole[:length])
        Study.load(path).register(None, 9.0, params={"x": 0.9})
        kept = [1, 2, 3] if length >= len(whole) - 1 else [1] if length >= len(acknowledged) - 1 else []
        assert [trial.metrics["y"] for trial in Study.load(path).trials] == [*kept, 9]
        assert all(json.loads(line) for line in bocli.history.read_bytes().splitlines())


def test_a_full_disk_loses_nothing_and_says_so(bocli):
    bocli.configure()
    bocli("register", "x=0.1", "y=1")
    before = bocli.history.read_bytes()
    room = len(before) + 20
    result = bocli(
        "register", "x=0.2", "y=2", status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert "Nothing new was recorded" in result.stderr
    assert bocli.history.read_bytes() == before
    bocli("register", "x=0.2", "y=2")


def test_a_history_that_cannot_be_locked_can_still_be_read(bocli):
    bocli.configure()
    bocli("register", "x=0.1", "y=1")
    lock = bocli.folder / "bocli.jsonl.lock"
    lock.unlink(missing_ok=True)
    lock.mkdir()  # Stands in for a read-only folder, which does not stop root.
    assert "Cannot write" in bocli.refuses("suggest")
    assert bocli.states() == ["done"]


def test_a_kill_while_holding_the_lock_does_not_hold_up_the_next_caller(bocli):
    bocli.configure()
    script = "import bocli, time\nwith bocli.Study.load().transaction(): open('held', 'w'); time.sleep(99)"
    holder = subprocess.Popen([sys.executable, "-c", script], cwd=bocli.folder)
    wait_for((bocli.folder / "held").exists)
    holder.send_signal(signal.SIGKILL)
    holder.wait()
    assert "Waiting" not in bocli("suggest").stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('{"event": "result", "id": 1', "<<<<<<< HEAD", "bocli.jsonl:2"),
        ('"y": 1.0', '"y": "high"', "bocli.jsonl:2"),
        ('"y": 1.0', '"y": NaN', "bocli.jsonl:2"),
        ('"id": 1', '"id": [1]', "bocli.jsonl:2"),
        ('"format": 2', '"format": 3', "bocli.jsonl:1: this history has format 3"),
    ],
)
def test_a_damaged_or_newer_history_is_named_and_left_alone(bocli, old, new, words):
    bocli.configure()
    study = Study.load(bocli.folder / "bocli.yaml")
    for x in (1, 2):
        study.register(None, x, params={"x": x / 4})
    bocli.history.write_text(bocli.history.read_text().replace(old, new))
    assert words in bocli.refuses("suggest")


def test_another_kind_of_file_is_never_taken_for_a_torn_history(bocli):
    bocli.configure()
    bocli.history.write_text("my notes")
    assert "bocli.jsonl:1" in bocli.refuses("suggest")


def test_a_history_as_an_editor_saves_it_opens(bocli):
    bocli.configure()
    bocli("register", "x=0.1", "y=1")
    bocli.history.write_bytes(b"\xef\xbb\xbf" + bocli.history.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    bocli("register", "x=0.2", "y=2")
    assert bocli.states() == ["done", "done"]


def test_format_1_opens_whole(bocli):
    """The fixture is never regenerated: every later version must read it."""
    shutil.copytree(ROOT / "tests/format-1", bocli.folder, dirs_exist_ok=True)
    events = {json.loads(line)["event"] for line in bocli.read("bocli.jsonl").splitlines()}
    assert events == {"study", "queued", "suggested", "result", "amended", "discarded", "stopped"}
    assert bocli.json("trials") == [json.loads(line) for line in bocli.read("trials.jsonl").splitlines()]
    trials = {trial.id: trial for trial in Study.load(bocli.folder / "bocli.yaml").trials}
    assert [evaluation.metrics for evaluation in trials[15].evaluations] == [{"y": 2}] * 2
    assert (trials[15].seconds, trials[13].curves, trials[7].origin.retry_of) == (1.0548, {"y": [[1, 9], [2, 8]]}, 4)
    bocli("suggest")


def test_format_2_opens_whole(bocli):
    """Likewise never regenerated, once it is released."""
    shutil.copytree(ROOT / "tests/format-2", bocli.folder, dirs_exist_ok=True)
    events = {json.loads(line)["event"] for line in bocli.read("bocli.jsonl").splitlines()}
    assert events == {"study", "queued", "suggested", "result", "amended", "discarded", "merged", "stopped"}
    assert bocli.json("trials") == [json.loads(line) for line in bocli.read("trials.jsonl").splitlines()]
    assert "nothing to add" in bocli("merge", "job.jsonl").stderr
    bocli("suggest")


@pytest.mark.parametrize("method", ["gp", "tpe", "cmaes", "spsa", "sobol", "random", "grid"])
def test_a_study_that_is_reopened_at_every_step_equals_one_that_is_not(bocli, method):
    sections = {"space": box(2), "search": {"method": method}}
    bocli.configure(**sections)

    def crashing(params):
        return None if params["x0"] > 0.7 else bowl(params)

    for _ in range(20):
        reopened = optimise(Study.load(bocli.folder / "bocli.yaml"), crashing, 1)
    unbroken = optimise(study_of(**sections), crashing, 20)
    assert [trial.params for trial in reopened.trials] == [trial.params for trial in unbroken.trials]
    assert len({str(trial.params) for trial in reopened.trials}) == 20


ACTIONS = st.lists(
    st.tuples(
        st.sampled_from(["suggest", "register", "own", "fail", "amend", "discard", "probe", "lose"]),
        st.integers(1, 6),
        st.integers(0, 3),
    ),
    max_size=25,
)


@settings(max_examples=40)
@given(ACTIONS)
def test_any_history_replays_to_the_same_study(tmp_path_factory, actions):
    config = {
        "space": {"n": {"type": "int", "low": 0, "high": 3}},
        "objective": {"maximize": "y"},
        "search": {"method": "random"},
        "history": str(tmp_path_factory.mktemp("replay") / "h.jsonl"),
    }
    study = Study(config)
    for action, id, n in actions:
        try:
            match action:
                case "suggest":
                    study.suggest()
                case "register":
                    study.register(id, n)
                case "own":
                    study.register(None, id, params={"n": n})
                case "fail":
                    study.fail(id)
                case "amend":
                    study.amend(id, {"y": n, "n": n})
                case "discard":
                    study.discard(id)
                case "probe":
                    study.probe({"n": n})
                case "lose":
                    study.finish(id, "interrupted", {})
        except BocliError:
            pass
        study.best()
    replayed = Study(config)
    assert replayed.trials == study.trials
    assert replayed.best() == study.best()
    assert +replayed.ledger.taken == +study.ledger.taken


def test_an_interrupted_point_that_has_since_been_measured_is_not_retried():
    study = study_of(box(1))
    lost = study.finish(study.suggest().id, "interrupted", {})
    study.register(None, 1, params=lost.params)
    assert study.suggest().params != lost.params


def test_a_history_that_cannot_be_read_says_so(tmp_path):
    with pytest.raises(BocliError, match="Cannot read"):
        study_of(box(1), history=str(tmp_path)).best()


@pytest.mark.parametrize(
    "call",
    [
        lambda study: study.register(True, 1),
        lambda study: study.register([1], 1),
        lambda study: study.register(study.trials[0], 1),
        lambda study: study.register(1, None),
        lambda study: study.register(1, 1, params=[1]),
        lambda study: study.finish(1, "over", {}),
        lambda study: study.record(study.trials[0]._replace(state="failed", error=None)),
        lambda study: study.record(study.trials[0]._replace(state="done", metrics={"y": float("nan")})),
        lambda study: study.suggest_batch(2.5),
        lambda study: study.suggest_batch(2, share=[1]),
        lambda study: study.suggest(fix="x0"),
        lambda study: study.probe({"x0": 1, "k": {"a"}}),
        lambda study: study.amend(1, {1: 2}),
        lambda study: study.predict(3),
        lambda study: Study("bocli.yaml"),
        lambda study: Study.load({}),
        lambda study: Study.load(ROOT / "tests/format-1/bocli.yaml", seed=-1),
    ],
)
def test_a_wrong_type_is_refused_and_records_nothing(call):
    study = study_of({**box(1), "k": {"choices": ["a", "b"]}})
    before = study.suggest_batch(1)
    with pytest.raises(BocliError):
        call(study)
    assert study.trials == before


def test_numpy_scalars_are_recorded_as_plain_values(tmp_path):
    study = study_of({**box(1), "k": {"choices": [1, "1", True]}}, history=str(tmp_path / "h.jsonl"))
    study.suggest_batch(np.int64(3), share="x0")
    for id, choice in zip(np.arange(1, 4), [np.int64(1), np.str_("1"), np.True_]):
        study.register(id, np.float64(2), params={"x0": np.float64(0.5), "k": choice})
    assert repr([list(trial.params.values()) for trial in study.trials]) == "[[0.5, 1], [0.5, '1'], [0.5, True]]"
