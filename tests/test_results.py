"""Results that come in parts, and results that are only bounds."""

import pytest
from conftest import box, study_of

from bocli import BocliError

PURE = {"maximize": "y", "require": "purity >= 95"}


def test_one_metric_today_and_another_next_week(bocli):
    bocli.configure(objective=PURE)
    bocli("suggest")
    assert "bocli register 1 purity=VALUE" in bocli("register", 1, "y=40").stderr
    assert "purity of trial 1" in bocli("status").stdout and "whole" in bocli("best", status=1).stderr
    assert "already done" in bocli.refuses("register", 1, "y=41", "purity=99")
    bocli("register", 1, "purity=99")
    assert bocli.json("best")[0]["metrics"] == {"y": 40, "purity": 99}


@pytest.mark.parametrize(
    ("objective", "known"),
    [
        (PURE, "y"),
        (PURE, "purity"),
        ({"maximize": ["y", "purity"]}, "y"),
        ({"require": ["y >= 95", "purity >= 95"]}, "y"),
    ],
)
def test_what_is_known_guides_the_search_at_once(objective, known):
    study = study_of(box(1), objective)
    for x in (0, 0.2, 0.45, 0.6, 0.8, 1):
        study.register(None, {known: 96 - 300 * (x - 0.7) ** 2}, params={"x0": x})
    assert study.predict({"x0": 0.7})[known].mean == pytest.approx(96, abs=4)
    assert study.suggest().params["x0"] == pytest.approx(0.7, abs=0.09)


@pytest.mark.parametrize("first", ["y", "purity"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_a_sheet_is_filled_in_over_time(bocli, first, has_ids):
    bocli.configure(objective=PURE)
    points = [f"{t['id']},{t['params']['x']}" for t in bocli.json("suggest", "-n", 2)] if has_ids else [",0.1", ",0.2"]
    early = {"y": "{y},", "purity": ",{purity}"}[first]
    for cells, fate in ((early, "recorded"), ("{y},{purity}", "given more metrics"), (early, "skipped")):
        rows = [f"{point},{cells.format(y=y, purity=y + 50)}" for point, y in zip(points, (46, 48))]
        bocli.write("s.csv", "\n".join(["id,x,y,purity", *rows]))
        assert f"2 rows {fate}" in bocli("register", "--csv", "s.csv").stderr
    assert [t["metrics"] for t in bocli.json("trials")] == [{"y": 46, "purity": 96}, {"y": 48, "purity": 98}]


def test_a_bound_goes_in_and_out_as_a_bound(bocli):
    bocli.configure(objective={"minimize": "y", "derive": {"pure": "100 - y"}})
    assert "y<0.1 pure>99.9" in bocli("register", "x=0.1", "y<0.1").stderr
    bocli.write("s.csv", "x;y\n0,2;< 0,05\n0,3;0,4\n")
    bocli("register", "--csv", "s.csv")
    bocli("trials", "-o", "all.xlsx")
    assert "3 rows skipped" in bocli("register", "--csv", "all.xlsx").stderr
    [best] = bocli.json("best", "--require", "y < 0.05")
    assert best["metrics"]["y"] == 0.05 and best["bounds"] == {"y": "<", "pure": ">"}
    assert "lacks its limit" in bocli.refuses("register", "x=0.4", "y=<LOD")
    bocli("amend", 2, "y=0.2")
    assert [t.get("bounds", {}).get("y") for t in bocli.json("trials")] == ["<", None, None]


@pytest.mark.parametrize(
    ("rule", "is_met"),
    [("z <= 0.1", True), ("z < 0.1", True), ("0 <= z <= 0.5", True), ("z <= 0.05", False), ("z >= 0.05", False)],
)
def test_a_bound_meets_a_requirement_only_if_all_below_it_does(rule, is_met):
    for goal in ({"maximize": "y"}, {"record": "y"}):
        study = study_of(box(1), {"require": rule, **goal})
        study.register(None, {"y": 1, "z": "<0.1"}, params={"x0": 0})
        assert bool(study.best()) is is_met


def test_a_bound_on_the_bad_side_is_never_the_best():
    study = study_of(box(1), {"maximize": "y"})
    for x, y in ((0, "<5"), (1, 3)):
        study.register(None, y, params={"x0": x})
    assert study.best().id == 2
    with pytest.raises(BocliError, match="lacks y"):
        study.register(None, {}, params={"x0": 0.5})


def test_the_model_goes_on_below_the_limit_of_detection():
    study = study_of(box(1))
    for x in range(8):
        study.register(None, 9 - x if x < 5 else "<5", params={"x0": x / 7})
    assert study.predict({"x0": 1})["y"].mean < 4


@pytest.mark.parametrize(
    ("formula", "results", "is_met"),
    [
        ("abs(z - 7)", [">6.9"], False),
        ("5 - z", ["<0.1"], False),
        ("(z + 5) / 6", ["<0.1"], True),
        ("z", ["<0.05", ">0.1"], False),
        ("z", ["<0.05", "0.2"], True),
    ],
)
def test_a_bound_is_followed_through_formulas_and_replicates(formula, results, is_met):
    study = study_of(box(1), {"derive": {"y": formula}, "minimize": "y", "require": "y <= 1"})
    for result in results:
        study.register(None, result, params={"x0": 0})
    assert bool(study.best()) is is_met


def test_a_late_metric_leaves_the_repeats_as_they_were(bocli):
    objective = {"derive": {"y": "abs(pH - 7)"}, "repeats": 2, "record": "purity"}
    bocli.sweep("[ -e once ] && echo pH=9 || echo pH=5; touch once # {x}", objective)
    bocli("run", "--trials", 1)
    assert "y=2" in bocli("register", 1, "purity=99").stderr


def test_an_awaited_goal_may_fail(bocli):
    bocli.configure(objective=PURE)
    bocli("register", "x=0", "purity=99")
    bocli.write("s.csv", "id,y\n1,failed\n")
    bocli("register", "--csv", "s.csv")
    assert [(t["state"], t["metrics"]) for t in bocli.json("trials")] == [("failed", {"purity": 99})]
