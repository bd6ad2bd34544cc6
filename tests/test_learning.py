"""Earlier studies guide the search, and count for nothing else."""

import json
import os
import re
import statistics
from dataclasses import replace

import numpy as np
import pytest
import yaml
from conftest import ROOT, box, optimise, study_of

from bocli import BocliError, Study
from bocli.search.bayes.surrogate import Surrogate
from bocli.store.earlier import MAX_FILES

SPACE = box(4)
BEST = np.array([0.85, 0.15, 0.8, 0.25])


def distance(params):
    return float(((np.array([params[name] for name in SPACE]) - BEST) ** 2).sum())


def points(count=40, seed=0):
    return [dict(zip(SPACE, row)) for row in np.random.default_rng(seed).random((count, len(SPACE))).round(3).tolist()]


def sheet(path, function=distance, count=40, seed=0):
    """`function` gives y, or cells by their title."""
    rows = [p | (y if isinstance(y := function(p), dict) else {"y": y}) for p in points(count, seed)]
    path.write_text("\n".join(",".join(map(str, row)) for row in [rows[0], *(row.values() for row in rows)]) + "\n")
    return path


def history(path, function=distance, objective=None):
    study = study_of(SPACE, objective, history=path)
    with study.transaction():
        for params in points():
            study.register(None, function(params), params=params)
    return path


def best_after(count, seeds=3, **sections):
    studies = (optimise(study_of(SPACE, seed=seed, **sections), distance, count) for seed in range(seeds))
    return statistics.median(study.best().metrics["y"] for study in studies)


def with_results(study, count=10):
    for params in points(count, seed=9):
        study.register(None, distance(params), params=params)
    return study


def problem_of(study):
    return replace(study._problem(study.ledger), files=study._earlier())


# The search


def test_a_related_study_on_another_scale_saves_trials(tmp_path):
    shifted = sheet(tmp_path / "a.csv", lambda p: 1e6 * np.exp(distance({n: v + 0.04 for n, v in p.items()})))
    assert best_after(5, learn_from=shifted) < 0.5 * best_after(5)


def test_the_model_follows_an_earlier_study_where_today_has_no_result(tmp_path):
    """There is no start to be taken from its winners, and today's results all lie far from them."""

    def next_point(**sections):
        study = study_of(SPACE, **sections)
        for params in sorted(points(12, seed=9), key=distance)[6:]:
            study.register(None, distance(params), params=params)
        return distance(study.suggest().params)

    assert next_point(learn_from=sheet(tmp_path / "a.csv")) < 0.5 * next_point()


@pytest.mark.parametrize("is_rough", [True, False])
def test_a_study_shows_whether_neighbouring_levels_are_alike(tmp_path, is_rough):
    rng, space = np.random.default_rng(0), {"size": {"choices": list(range(16))}} | box(1)
    effects = (rng.permutation(16) if is_rough else np.arange(16)) / 16
    rows = [f"{size},{x},{effects[size] + x}\n" for size, x in zip(rng.integers(16, size=40), rng.random(40).round(2))]
    (path := tmp_path / "a.csv").write_text("size,x0,y\n" + "".join(rows))
    study = optimise(study_of(space, learn_from=path), lambda p: effects[p["size"]] + p["x0"], 4)
    problem = problem_of(study)
    kernel = Surrogate(problem).objective().gp.kernel
    assert (kernel.roughness > 0).tolist() == [is_rough, False]
    x = problem.results.x
    np.testing.assert_allclose(kernel(x, x), kernel.with_gradients(x, problem.features.distances(x, x))[0])


def test_the_search_keeps_to_what_a_study_found_good_only_while_it_holds(tmp_path):
    def penalties(function):
        study = with_results(study_of(SPACE, learn_from=sheet(tmp_path / "a.csv", function)))
        surrogate = Surrogate(problem_of(study))
        return surrogate.learning.penalty(surrogate.objective())(np.array([BEST, 1 - BEST]))

    assert np.diff(penalties(distance)) > 1 and not penalties(lambda p: -distance(p)).any()


def test_the_results_overrule_a_study_that_misleads(tmp_path):
    opposite = sheet(tmp_path / "a.csv", lambda p: -distance(p))
    assert best_after(2, learn_from=opposite) > 0.5
    assert best_after(16, learn_from=opposite) < 0.05


def test_a_history_with_another_metric_is_taken_in_its_own_direction(tmp_path):
    path = history(tmp_path / "a.jsonl", lambda p: -distance(p), {"maximize": "score"})
    study = study_of(SPACE, learn_from=path)
    assert distance(study.suggest().params) < 0.2
    assert [(each.stand_in, each.agrees) for each in with_results(study).agreements()] == [("score", True)]


def test_a_metric_of_the_same_name_is_taken_in_todays_direction(tmp_path):
    path = history(tmp_path / "a.jsonl", objective={"maximize": "y"})
    assert distance(study_of(SPACE, learn_from=path).suggest().params) < 0.2


def test_the_spaces_need_only_overlap(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "x,solvent,stirring,y\n0.1,water,1,9\n0.5,water,2,5\n1.4,benzene,3,1\n0.9,thf,1,2\n0.2,THF,9,8\nrt,THF,1,0\n"
    )
    space = {"x": {"low": 0, "high": 1}, "solvent": {"choices": ["water", "THF"]}, "time": {"low": 1, "high": 2}}
    study = study_of(space, learn_from=path)
    first = study.suggest().params
    assert 0.9 <= first["x"] <= 1 and first["solvent"] in ("water", "THF") and 1 <= first["time"] <= 2
    assert [(each.results, each.left_out, each.lacks) for each in study.agreements()] == [(5, 1, ["time"])]


def test_batches_keep_to_constraints_and_fixed_values(tmp_path):
    study = study_of(SPACE, learn_from=sheet(tmp_path / "a.csv"), constraints=["x0 + x2 <= 1"])
    batch = study.suggest_batch(8, fix={"x1": 0.9}, share=["x3"])
    assert all(t.params["x0"] + t.params["x2"] <= 1 and t.params["x1"] == 0.9 for t in batch)
    assert len({t.params["x3"] for t in batch}) == 1 and len({t.params["x0"] for t in batch}) > 4
    assert {t.origin.why for t in batch} == {"earlier", "start"}


def test_the_start_avoids_what_missed_a_requirement(tmp_path):
    path = sheet(tmp_path / "a.csv", lambda p: {"y": distance(p), "load": p["x0"]}, count=80)
    study = study_of(SPACE, {"minimize": "y", "require": "load <= 0.4"}, learn_from=path)
    assert all(trial.params["x0"] <= 0.4 for trial in study.suggest_batch(2))
    assert optimise(study, lambda p: {"y": distance(p), "load": p["x0"]}, 6).best().metrics["y"] < 0.4


def test_each_of_several_objectives_has_its_own_agreement(tmp_path):
    path = sheet(tmp_path / "a.csv", lambda p: {"y": distance(p), "z": -p["x1"]})
    study = study_of(SPACE, {"minimize": ["y", "z", "new"]}, learn_from=path)
    optimise(study, lambda p: {"y": distance(p), "z": p["x1"], "new": p["x2"]}, 10)
    assert {each.metric: each.agrees for each in study.agreements()} == {"y": True, "z": False, "new": None}


def test_outdated_results_guide_the_search(tmp_path):
    path = history(tmp_path / "a.jsonl", objective={"minimize": "y", "command": "old"})
    study = study_of(SPACE, {"minimize": "y", "command": "new"}, history=path)
    assert distance(study.suggest().params) < 0.2 and study.best() is None
    assert [each.name for each in study.agreements()] == ["outdated trials 1-40"]


def test_a_resumed_study_makes_the_same_trials(tmp_path):
    config = {"space": SPACE, "objective": {"minimize": "y"}, "seed": 0, "learn_from": sheet(tmp_path / "a.csv")}
    for _ in range(5):
        resumed = optimise(Study(config | {"history": tmp_path / "h.jsonl"}), distance, 1)
    assert [t.params for t in resumed.trials] == [t.params for t in optimise(Study(config), distance, 5).trials]


def test_an_unrelated_study_is_seldom_said_to_agree_or_not(tmp_path):
    study, rng, claims = study_of(SPACE, learn_from=sheet(tmp_path / "a.csv")), np.random.default_rng(0), 0
    ids = [study.register(None, 0, params=params).id for params in points(8, seed=9)]
    for _ in range(200):
        for id in ids:
            study.amend(id, {"y": rng.random()})
        claims += study.agreements()[0].agrees is not None
    assert claims <= 16


# The files


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("a.csv", "x0,loss\n0.1,2\n", "no column for y"),
        ("a.csv", "a,y\n0.1,2\n", "none of this study's parameters"),
        ("a.csv", "x0,y\n0.1,2\n0.2,4O\n", r"a\.csv:3: y: '4O'"),
        ("a.csv", "x0;y\n0,1;1.200\n", r"a\.csv:2: y: '1\.200' could hold"),
        ("a.jsonl", '{"id": 1}\n', "is not a history"),
    ],
)
def test_a_file_that_cannot_serve_is_refused_if_named_and_left_out_if_matched(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(BocliError, match=cause):
        study_of(SPACE, learn_from=tmp_path / name).suggest()
    study, remarks = study_of(SPACE, learn_from=tmp_path / "a.*"), []
    study.remark = remarks.append
    assert study.suggest().origin.why == "start" and re.search(cause, remarks[0])


@pytest.mark.parametrize("rows", ["", "0.1,failed", "0.1,2\n0.7,2", "0.1,2\n0.1,3", "100,1\n200,2"])
def test_a_study_with_nothing_to_teach_changes_nothing(tmp_path, rows):
    (path := tmp_path / "a.csv").write_text(f"x0,y\n{rows}")
    study, cold = (optimise(study_of(SPACE, **keys), distance, 4) for keys in ({"learn_from": path}, {}))
    assert [t.params for t in study.trials] == [t.params for t in cold.trials]
    assert [each.has_model for each in study.agreements()] == [False]


def test_too_many_files_are_refused(tmp_path):
    with pytest.raises(BocliError, match=f"takes {MAX_FILES}"):
        study_of(SPACE, learn_from=[tmp_path / f"{n}.csv" for n in range(MAX_FILES + 1)]).suggest()


def test_a_sheet_as_a_spreadsheet_saves_it_and_a_joined_history_teach_the_same(tmp_path):
    clean, whole = sheet(tmp_path / "a.csv"), history(tmp_path / "a.jsonl")
    saved = "\ufeffLast week\n\n" + clean.read_text().upper().replace(",", ";").replace(".", ",")
    (tmp_path / "b.csv").write_bytes(re.sub(r"(,\d{3})(?=[;\n])", r"\g<1>0", saved).replace("\n", "\r\n").encode())
    (tmp_path / "b.jsonl").write_text(f"<<<<<<< ours\n{whole.read_text()}=======\n{whole.read_text()}>>>>>>> theirs\n")
    runs = [
        optimise(study_of(SPACE, learn_from=tmp_path / name), distance, 3).trials[-1].params
        for name in ("a.csv", "b.csv", "a.jsonl", "b.jsonl")
    ]
    assert runs[1:] == runs[:-1]


def test_earlier_results_are_never_the_best_and_their_files_are_only_read(bocli):
    (folder := bocli.folder / "old").mkdir()
    history(folder / "a.jsonl"), sheet(folder / "b.csv", lambda p: -distance(p))
    (folder / "a.jsonl.lock").unlink()
    before = {path: path.read_bytes() for path in folder.iterdir()}
    bocli.configure(space=SPACE, learn_from=["old/a.jsonl", "old/b.csv"], budget={"trials": 20})
    assert "earlier study" in bocli("suggest").stderr
    assert "No trial has succeeded" in bocli("best", "--require", "y < 9", status=1).stderr
    assert bocli("report").stdout.count("too early to tell") == 2
    with_results(Study.load(bocli.folder / "bocli.yaml"))
    [status] = bocli.json("status")
    assert status["used"] == 10
    assert {each["name"]: each["agrees"] for each in status["learn_from"]} == {"old/a.jsonl": True, "old/b.csv": False}
    assert re.search(r"Earlier +old/a.jsonl \(40 trials\): agrees", bocli("status").stdout)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_changed_or_missing_file_is_reported_by_the_commands_that_need_it(bocli):
    path = sheet(bocli.folder / "a.csv")
    bocli.configure(space=SPACE, learn_from="a.csv")
    Study.load(bocli.folder / "bocli.yaml").suggest()
    assert list(json.loads(bocli.read("bocli.jsonl").splitlines()[0])["files"]) == ["a.csv"]
    path.unlink()
    assert "a.csv" not in bocli("register", "1", "y=1").stderr + bocli("best").stderr
    assert "a.csv cannot be read" in bocli.refuses("suggest")
    assert "a.csv cannot be read" in bocli("report").stdout
    sheet(path, count=39)
    assert "a.csv has changed" in bocli("suggest").stderr
    assert "a.csv" not in bocli("suggest").stderr


def test_another_method_says_that_it_does_not_learn(bocli):
    bocli.configure(learn_from="absent.csv", search={"method": "random"})
    assert "`learn_from` has no effect" in bocli("suggest").stderr


def test_the_ci_recipe_starts_cold_and_then_learns_from_the_commits_before(bocli):
    workflow = re.search(r"(?s)```yaml\n(# sweep.yml.*?)```", (ROOT / "docs/ci.md").read_text(encoding="utf-8"))[1]
    _, prune, sweep, *_ = [step["run"] for step in yaml.safe_load(workflow)["jobs"]["sweep"]["steps"] if "run" in step]
    objective = {"minimize": "loss", "command": "echo loss={x}"}
    bocli.configure(objective=objective, learn_from="sweeps/*.jsonl", budget={"trials": 2})
    for commit, why in (("aaa", "start"), ("bbb", "earlier")):
        bocli.shell(f"export GITHUB_SHA={commit}\n({prune})\n{sweep}")
        assert f'"why": "{why}"' in bocli.read(f"sweeps/{commit}.jsonl")
    for age, name in enumerate(["bbb", "w", "x", "y", "z"]):
        (bocli.folder / f"sweeps/{name}.jsonl").touch()
        os.utime(bocli.folder / f"sweeps/{name}.jsonl", (age, age))
    bocli.shell(f"GITHUB_SHA=bbb; find sweeps -mindepth 1 -maxdepth 1 ! -name '*.jsonl' -exec rm -r {{}} +; {prune}")
    assert sorted(path.stem for path in (bocli.folder / "sweeps").iterdir()) == ["aaa", "bbb", "y", "z"]
