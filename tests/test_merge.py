"""Histories that are joined, cut or swapped."""

import json
import random
import shutil

import pytest
from conftest import ROOT

from bocli import BocliError, Study
from bocli.core.trial import Evaluation, Origin, Trial

CONFIG = {"space": {"x": {"low": 0, "high": 1}}, "objective": {"minimize": "y"}, "search": {"method": "random"}}


def at(path, remark=lambda text: None, **sections):
    return Study(CONFIG | {"history": str(path), "seed": 0} | sections, remark)


def results(path):
    return sorted((t.params["x"], t.metrics["y"]) for t in at(path).trials if t.state == "done")


def measure(path, *values):
    for value in values:
        at(path).register(None, value, params={"x": value / 100})
    return path.read_text()


def as_format_1(text):
    """Without all that format 1 did not have."""
    new = ("uid", "rev", "config", "pattern", "result_file")
    events = ({key: value for key, value in json.loads(line).items() if key not in new} for line in text.splitlines())
    return "".join(json.dumps(event | {"format": 1} if "format" in event else event) + "\n" for event in events)


JOINS = {
    "cat": lambda base, ours, theirs: base + ours + base + theirs,
    "cat with no last newline": lambda base, ours, theirs: (base + ours).rstrip() + base + theirs,
    "cat after a kill": lambda base, ours, theirs: base + ours + theirs[:30] + base + theirs,
    "union": lambda base, ours, theirs: base + ours + theirs,
    "conflict": lambda base, ours, theirs: f"{base}<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> b\n",
    "diff3": lambda base, ours, theirs: f"<<<<<<< a\n{base}{ours}||||||| o\n{base}=======\n{base}{theirs}>>>>>>> b\n",
    "twice over": lambda base, ours, theirs: (base + ours + theirs) * 2 + base,
}


@pytest.mark.parametrize("form", [str, as_format_1])
@pytest.mark.parametrize("join", JOINS)
def test_joined_histories_are_refused_and_then_mended(tmp_path, join, form):
    path = tmp_path / "h.jsonl"
    base = measure(path, 1)
    ours = measure(path, 2, 3).removeprefix(base)
    path.write_text(base)
    measure(path, 4, 5)
    at(path).discard(3)
    at(path).amend(2, {"y": 40})
    joined = JOINS[join](form(base), form(ours), form(path.read_text().removeprefix(base)))
    path.write_text(joined)
    with pytest.raises(BocliError, match="bocli merge"):
        at(path).suggest()
    at(path).merge()
    assert results(path) == [(0.01, 1), (0.02, 2), (0.03, 3), (0.04, 40)]
    assert (tmp_path / "h.jsonl.orig").read_text() == joined
    assert not at(path).merge(tmp_path / "h.jsonl.orig").added


def test_git_leaves_a_conflict_and_merge_mends_it(bocli):
    bocli.configure()
    bocli.shell("""
        git init -q -b one .; git config user.name t; git config user.email t@example.com
        bocli register x=0.1 y=1; git add bocli.jsonl; git commit -qm base; git branch two
        bocli register x=0.2 y=2; git commit -qam one; git checkout -q two
        bocli suggest; git commit -qam two; git checkout -q one; ! git merge two""")
    assert "bocli merge" in bocli.refuses("check")
    assert "trial 2 is now 3" in bocli("merge").stderr
    assert bocli.states() == ["done", "done", "pending"]


def test_two_jobs_at_the_same_points_are_two_measurements(bocli):
    bocli.sweep("echo {x}", budget={"trials": 2})
    for job in "ab":
        bocli("run", "--history", f"{job}.jsonl")
    assert "Added 4 trials (1-4)" in bocli("merge", "a.jsonl", "b.jsonl", "a.jsonl").stderr
    merged = bocli.history.read_bytes()
    assert "nothing to add" in bocli("merge", "b.jsonl", "bocli.jsonl").stderr
    assert bocli.history.read_bytes() == merged and len(bocli.json("best")[0]["replicates"]) == 2
    assert "not a history" in bocli.refuses("merge", "a.jsonl", ROOT / "README.md")
    assert "Cannot read" in bocli.refuses("merge", "missing.jsonl")


def test_interleaved_jobs_of_format_1_at_the_same_points_count_once_each(tmp_path):
    for job in (1, 2):
        study = at(tmp_path / f"{job}.jsonl")
        for y in (job, job + 2):
            study.register(study.start(str(job)).id, y)
        (tmp_path / f"{job}.jsonl").write_text(as_format_1((tmp_path / f"{job}.jsonl").read_text()))
    jobs, path = sorted(tmp_path.glob("?.jsonl")), tmp_path / "both.jsonl"
    path.write_text("".join(a + b for a, b in zip(*(job.read_text().splitlines(keepends=True) for job in jobs))))
    assert len(at(path).merge().added) == 4 and not at(path).merge(*jobs).added
    assert sorted(y for _, y in results(path)) == [1, 2, 3, 4]


def test_a_later_merge_brings_what_has_happened_since(tmp_path):
    mine, other = at(tmp_path / "mine.jsonl"), at(tmp_path / "other.jsonl")
    mine.register(None, 9, params={"x": 0.9})
    other.suggest_batch(4)
    other.register(2, 2)
    mine.merge(tmp_path / "other.jsonl")
    other.register(1, 1)
    other.amend(2, {"y": 20})
    mine.amend(3, note="mine")
    other.discard(3)
    other.finish(4, "interrupted", {})
    other.suggest()
    mine.merge(tmp_path / "other.jsonl")
    assert [(t.state, t.metrics.get("y"), t.note, t.origin.retry_of) for t in mine.trials[1:]] == [
        ("done", 1, "", None),
        ("done", 20, "mine", None),
        ("discarded", None, "", None),
        ("interrupted", None, "", None),
        ("pending", None, "", 5),
    ]
    mine.amend(2, {"y": 10})
    assert not mine.merge(tmp_path / "other.jsonl").updated and mine.trial(2).metrics == {"y": 10}
    assert list(other.merge(tmp_path / "mine.jsonl").added) == [6] and other.trial(1).metrics == {"y": 10}


def test_a_trial_with_a_result_on_each_side_keeps_both(tmp_path):
    mine, other = tmp_path / "mine.jsonl", tmp_path / "other.jsonl"
    at(mine).suggest_batch(2)
    shutil.copy(mine, other)
    for path, first in ((mine, 1), (other, 3)):
        at(path).register(1, first)
        at(path).register(2, 7)  # One result, typed in twice.
    assert at(mine).merge(other).remeasured == {3: 1}
    at(other).amend(1, {"y": 4})
    at(mine).merge(other)
    assert [trial.metrics["y"] for trial in at(mine).trials] == [1, 7, 4]


def test_results_of_another_objective_or_unit_never_become_the_best(tmp_path):
    def job(name, y, unit="s", **objective):
        study = at(tmp_path / name, objective={"minimize": "y", "command": "a {x}"} | objective)
        metrics = dict.fromkeys(study.config.objective.goals, y)
        evaluations = (Evaluation(metrics, units=dict.fromkeys(metrics, unit)),)
        study.record(Trial(1, "done", {"x": y / 10}, metrics, origin=Origin(runner="r"), evaluations=evaluations))
        return study

    mine = job("mine", 5)
    job("command", 1, command="b {x}"), job("unit", 2, "%"), job("version", 3, version=2), job("z", 4, minimize="z")
    for name in ("version", "z"):
        with pytest.raises(BocliError, match="Nothing was merged"):
            mine.merge(tmp_path / name)
    mine.merge(tmp_path / "command", tmp_path / "unit")
    assert [trial.outdated for trial in mine.trials] == [False, True, True] and mine.best().id == 1
    job("ms", 8, "ms"), job("both", 9, "ms", command="b {x}")
    mine.merge(tmp_path / "ms", tmp_path / "both")
    assert [mine.best().metrics, mine.keep([5])[0].metrics] == [{"y": 0.008}, {"y": 0.009}]
    with pytest.raises(BocliError, match="cannot be kept"):
        mine.keep()


def test_the_fixture_of_format_1_merges_whole_and_once(bocli):
    shutil.copytree(ROOT / "tests/format-1", bocli.folder, dirs_exist_ok=True)
    expected = Study.load(bocli.folder / "bocli.yaml").trials
    bocli.write("twice.jsonl", bocli.read("bocli.jsonl") * 2)
    copy = Study.load(bocli.folder / "bocli.yaml", history=bocli.folder / "copy.jsonl")
    copy.merge(bocli.folder / "twice.jsonl", bocli.history)
    assert copy.trials == expected


@pytest.mark.parametrize("next_step", ["merge", "write", "import again"])
def test_a_write_without_its_last_line_is_named_and_comes_back(bocli, next_step):
    bocli.configure()
    bocli.write("s.csv", "x,y\n" + "".join(f"0.{n},{n}\n" for n in range(1, 8)))
    bocli("register", "--csv", "s.csv")
    bocli.history.write_text(bocli.history.read_text().rstrip().rpartition("\n")[0] + "\n")
    if next_step == "import again":
        bocli("register", "--csv", "s.csv")
    else:
        if next_step == "write":
            assert "6 whole results" in bocli("register", "x=0", "y=0").stderr
        shown = bocli("check").stderr
        assert "6 whole results" in shown and "bocli merge" in shown
    bocli("merge")
    assert len(results(bocli.history)) == (6 if next_step == "merge" else 7)
    assert "whole result" not in bocli("check").stderr


def interleaved(rng, first, second):
    sides = [first.splitlines(keepends=True), second.splitlines(keepends=True)]
    order = rng.sample([0] * len(sides[0]) + [1] * len(sides[1]), sum(map(len, sides)))
    return b"".join(sides[side].pop(0) for side in order)


@pytest.mark.parametrize("seed", range(25))
def test_however_histories_are_mangled_every_result_is_there_once(tmp_path, seed):
    rng, paths = random.Random(seed), [tmp_path / f"{name}.jsonl" for name in "abc"]
    has = {path: {} for path in paths}  # The latest value of each result, by its note. A correction raises it.
    count = 0

    def work(path):
        nonlocal count
        count += 1
        study, action = at(path), rng.choice(["own", "own", "suggest", "register", "register", "amend"])
        trials = [t for t in study.trials if t.state == ("done" if action == "amend" else "pending")]
        if action == "suggest":
            study.suggest_batch(2)
        elif action == "amend" and trials:
            trial = rng.choice(trials)
            # Only a side that has the latest value corrects it, so that the right answer is plain.
            if all(other.get(trial.note, 0) <= trial.metrics["y"] for other in has.values()):
                has[path][trial.note] = study.amend(trial.id, {"y": count}).metrics["y"]
        else:
            id = rng.choice(trials).id if action == "register" and trials else None
            study.register(id, count, params=None if id else {"x": rng.choice([0.1, 0.2])}, note=f"r{count}")
            has[path][f"r{count}"] = count

    def is_right(path):
        found = [(t.note, t.metrics["y"]) for t in at(path).trials if t.state == "done"]
        return sorted(found) == sorted(has[path].items())

    for path in paths:
        work(path)
    for _ in range(14):
        path, other = rng.sample(paths, 2)
        for _ in range(rng.randrange(3)):
            work(path)
        ours, theirs = path.read_bytes(), other.read_bytes()
        shared = next((n for n, (a, b) in enumerate(zip(ours, theirs)) if a != b), min(len(ours), len(theirs)))
        rest = theirs[theirs.rfind(b"\n", 0, shared) + 1 :]
        cut = theirs[: rng.randrange(len(theirs))]
        how = rng.choice(["cat", "union", "interleave", "cut", "merge", "copy", "swap under a run"])
        union = {note: max(has[path].get(note, 0), has[other].get(note, 0)) for note in has[path] | has[other]}
        has[path] = dict(has[other]) if how == "copy" else union
        if how == "merge":
            at(path).merge(other)
        elif how == "swap under a run":
            run = at(path)
            run.hold(run.config, "")
            for content in (cut, theirs):
                path.write_bytes(content)
                assert run.ledger.trials
        else:
            joins = {"cat": ours + theirs, "union": ours + rest, "cut": cut + ours + theirs, "copy": theirs}
            path.write_bytes(joins.get(how) or interleaved(rng, ours, theirs))
        try:
            assert is_right(path), how
        except BocliError as refusal:
            assert how not in ("merge", "swap under a run") and "bocli merge" in str(refusal)
            at(path).merge()
            assert is_right(path), how


@pytest.mark.parametrize(
    "change",
    [
        "cp old bocli.jsonl",
        "cp other new; mv new bocli.jsonl",
        ": > bocli.jsonl",
        "rm bocli.jsonl*",
        "cat other >> bocli.jsonl",
        "echo '<<<<<<< Updated upstream' >> bocli.jsonl",
    ],
)
def test_a_run_keeps_its_results_when_the_history_changes_under_it(bocli, change):
    bocli.sweep(f"if [ $BOCLI_TRIAL = 4 ] && mkdir once; then {change}; fi; echo {{x}} | tee -a measured")
    measure(bocli.folder / "other", 0, 0, 0, 0, 0)
    shutil.copy(bocli.folder / "other", bocli.folder / "old")
    bocli.write("old", bocli.read("old").splitlines()[0].replace(', "more": true', "") + "\n")
    bocli("run", "-j", 2, "--trials", 12)
    own = [(x, y) for x, y in results(bocli.history) if x]
    assert own == sorted((float(x), float(x)) for x in bocli.read("measured").split())
    assert "\0" not in bocli.read("bocli.jsonl") and set(bocli.states()) == {"done"}


def test_a_history_that_is_deleted_while_it_is_mended_is_put_back(tmp_path, monkeypatch):
    path, copymode = tmp_path / "h.jsonl", shutil.copymode
    measure(path, 1)
    run = at(path)
    run.hold(run.config, "")
    path.write_text("=======\n")
    monkeypatch.setattr(shutil, "copymode", lambda *paths: (path.unlink(), copymode(*paths)))
    assert len(run.trials) == len(results(path)) == 1


@pytest.mark.parametrize("is_run", [False, True])
@pytest.mark.parametrize("change", [lambda path: path.write_text(""), lambda path: path.unlink()])
def test_a_change_between_reading_and_writing_is_noticed(tmp_path, is_run, change):
    path = tmp_path / "h.jsonl"
    measure(path, 1)
    study = at(path)

    def write():
        with study.transaction():
            change(path)
            study.register(None, 2, params={"x": 0.02})

    if is_run:
        study.hold(study.config, "")
        write()
        assert len(study.trials) == len(results(path)) == 2
    else:
        with pytest.raises(BocliError, match="Another program"):
            write()
        assert path.read_bytes() == b""
