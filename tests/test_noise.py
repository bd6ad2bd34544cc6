"""Where results vary, the winner is measured again, and nothing is claimed that those measurements do not bear out."""

import os

import numpy as np
import pytest
from conftest import study_of
from hypothesis import given
from hypothesis import strategies as st

from bocli import BocliError, Exhausted
from bocli.core.trial import Origin, Trial
from bocli.report.summary import summarise
from bocli.store.confirmations import standings

SPACE = {"x": {"low": 0, "high": 1, "default": 0.9}}
ABC = {"c": {"choices": ["a", "b", "c"], "default": "a"}}
NOISE = "(rand() + rand() + rand() - 1.5) * 2"  # Its standard deviation is 1.


def awk(formula, values="-v x={x}"):
    return f"awk {values} -v s=$BOCLI_TRIAL_SEED 'BEGIN {{ srand(s); print {formula} }}'"


def confirmed(space, measure, trials=40, seed=0, **sections):
    study = study_of(space, seed=seed, **{"search": {"method": "random"}} | sections)
    for remaining in range(trials, 0, -1):
        trial = study.suggest(remaining=remaining)
        study.register(trial.id, measure(trial))
    return study


def reasons(study):
    return [trial.origin.why for trial in study.trials]


def test_a_run_confirms_its_winner_and_the_gate_rests_on_that(bocli):
    bocli.sweep(awk(f"10 + 8 * x + {NOISE}"), space=SPACE, budget={"trials": 40})
    assert "Beats the defaults" in bocli("run").stdout
    trials, [best], [status] = bocli.json("trials"), bocli.json("best"), bocli.json("status")
    again = [trial for trial in trials if trial["id"] in best["replicates"]]
    assert len(trials) == 40 and best["confirmed"] and len(again) >= 4 and again[0]["id"] > 28
    assert best["metrics"]["y"] == pytest.approx(np.mean([trial["metrics"]["y"] for trial in again]))
    gain = status["versus_defaults"]
    assert gain["is_real"] and 0 < gain["low"] < 8 * (0.9 - best["params"]["x"]) < gain["high"]
    luckiest = min(trial["metrics"]["y"] for trial in trials)
    bocli("best", "--require", f"y <= {luckiest + 0.01}", status=1)
    assert "90% interval" in bocli("report").stdout and "90% interval" in bocli("best").stderr


@pytest.mark.parametrize("drift", [0, -0.2])
def test_parameters_that_do_nothing_win_nothing_and_are_not_ranked(drift):
    summaries = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        space = SPACE | {"z": {"low": 0, "high": 1}}
        summaries.append(summarise(confirmed(space, lambda t, r=rng: 20 + drift * t.id + r.normal(), seed=seed)))
    assert sum(bool(summary.versus_defaults.is_real) for summary in summaries) <= 1
    assert sum("no signal" in " ".join(summary.advice) for summary in summaries) >= 8
    assert not any(summary.importance or summary.model_pick for summary in summaries)


def test_a_deterministic_objective_loses_one_trial(bocli):
    bocli.sweep("echo {x}", space=SPACE, budget={"trials": 24})
    assert "the very same result" in " ".join(bocli("run", "-j", 3).stdout.split())
    assert len({trial["params"]["x"] for trial in bocli.json("trials")}) == 23
    bocli("run", "--trials", 40)
    assert len({trial["params"]["x"] for trial in bocli.json("trials")}) == 39
    gain = bocli.json("status")[0]["versus_defaults"]
    assert gain["is_real"] and gain["low"] == gain["gain"] == gain["high"]


def test_coarse_noise_that_repeats_by_chance_is_no_proof():
    rng = np.random.default_rng(0)
    studies = [confirmed(SPACE, lambda t: int(rng.integers(3)), seed=seed) for seed in range(12)]
    assert any(study.ledger.dataset.varies is False for study in studies)
    assert sum(bool(study.versus_defaults().is_real) for study in studies) <= 1


def test_a_stated_noise_of_zero_costs_no_trial():
    assert "repeat" not in reasons(confirmed(SPACE, lambda t: t.params["x"], search={"method": "random", "noise": 0}))


def test_a_lucky_result_does_not_meet_the_target(bocli):
    bocli.sweep("[ $BOCLI_TRIAL = 3 ] && echo 1 || echo 10.$BOCLI_TRIAL # {x}", budget={"trials": 14, "target": 6})
    assert "budget.trials" in bocli("run").stderr
    assert bocli.json("best")[0]["metrics"]["y"] > 10


def test_a_run_that_only_time_limits_confirms_too(bocli):
    bocli.sweep(f"sleep 0.1; {awk(f'10 + 8 * x + {NOISE}')}", space=SPACE, budget={"time": 6})
    bocli("run")
    assert bocli.json("best")[0].get("confirmed")


def test_a_winner_that_misses_a_requirement_when_measured_again_is_out():
    def measure(trial):
        x = trial.params["x"]
        return {"y": x + 0.001 * trial.id, "ms": 1 if x > 0.2 or trial.origin.why != "confirm" else 9}

    study = confirmed(SPACE, measure, objective={"minimize": "y", "require": ["ms <= 5"]})
    missed = [trial.params for trial in study.trials if trial.metrics["ms"] > 5]
    assert missed and study.best().params not in missed


def test_more_budget_goes_on_searching_and_only_a_clear_gain_unseats_the_winner():
    rng = np.random.default_rng(0)
    study = confirmed(SPACE, lambda t: 10 + 5 * t.params["x"] + rng.normal())
    winner = study.best()
    assert study.suggest(remaining=5).origin.why == "random"
    study.register(None, winner.metrics["y"] - 1, params={"x": 0.51})
    assert study.best().id == winner.id
    assert study.register(None, -10, params={"x": 0.52}).id == study.best().id
    assert study.versus_defaults().is_real is None


def test_a_winner_that_fails_when_measured_again_is_out():
    study = study_of(SPACE)
    for x, result in ((0.9, 9), (0.1, 1), (0.2, 2)):
        study.register(None, result, params={"x": x})
    for trial in study.confirm():
        x = trial.params["x"]
        study.fail(trial.id) if x == 0.1 else study.register(trial.id, 10 * x + trial.id % 2)
    assert study.best().id == 3 and "trial 2 failed 4 times" in " ".join(summarise(study).claims)


def test_confirming_a_poor_point_does_not_make_it_the_best():
    study = study_of({"x": {"low": 0, "high": 1}})
    for x, result in ((0.1, 10), (0.1, 10.5), (0.5, 13)):
        study.register(None, result, params={"x": x})
    for trial, result in zip(study.confirm([3]), (11, 14, 13, 15), strict=True):
        study.register(trial.id, result)
    assert study.best().id == 1


def test_a_changed_default_is_measured_before_anything_beats_it():
    results = [{"x": 0.9, "y": 9}, {"x": 0.4, "y": 4}]
    study = study_of({"x": {"low": 0, "high": 1, "default": 0.3}})
    for id, (result, why) in enumerate(zip(results, ("defaults", "random")), 1):
        study.record(Trial(id, "done", {"x": result["x"]}, {"y": result["y"]}, origin=Origin(why)))
    assert study.versus_defaults() is None and study.suggest(dry_run=True).params == {"x": 0.3}
    assert {"x": 0.3} in [trial.params for trial in study.confirm()]


@pytest.mark.parametrize("results", [("19 ± 5", "20 ± 5", "21 ± 5", "19.9 ± 5"), (19, 20, 23, 22)])
def test_two_rounds_that_agree_by_chance_prove_nothing(results):
    study = study_of(SPACE)
    study.register(None, 19, params={"x": 0.1})
    for trial, result in zip(study.confirm(trials=4), results, strict=True):
        study.register(trial.id, result)
    assert study.versus_defaults().is_real is False


def test_a_first_repeat_that_fails_is_tried_again():
    study, rng = study_of(SPACE, search={"method": "random"}), np.random.default_rng(0)
    for remaining in range(20, 0, -1):
        trial = study.suggest(remaining=remaining)
        study.fail(trial.id) if trial.id == 6 else study.register(trial.id, rng.normal())
    assert reasons(study)[5:7] == ["repeat"] * 2 and study.best().confirmed


def test_an_interrupted_confirmation_is_taken_up_again():
    rng = np.random.default_rng(0)
    study = study_of(SPACE, search={"method": "random"})
    while remaining := 20 - study.ledger.spent:
        trial = study.suggest(remaining=remaining)
        study.finish(trial.id, *(("interrupted", {}) if trial.id in (11, 17) else ("done", rng.normal())))
    assert sum(map(len, study.ledger.dataset.rounds)) == 6 and not study.ledger.open


def test_three_noisy_choices_are_not_exhausted_after_three_trials(bocli):
    bocli.sweep(awk(f'10 - 2 * (c == "b") + {NOISE}', "-v c={c}"), space=ABC, search={}, budget={"trials": 24})
    bocli("run")
    assert len(bocli.states()) == 24 and bocli.json("best")[0]["params"] == {"c": "b"}


def test_by_hand_a_point_is_repeated_only_once_results_are_known_to_vary():
    study, results = study_of(ABC), {"a": 10, "b": 10.5, "c": 30}
    for trial in study.suggest_batch(3):
        study.register(trial.id, results[trial.params["c"]])
    with pytest.raises(Exhausted, match="bocli confirm"):
        study.suggest()
    study.register(None, 11.5, params={"c": "a"})
    assert {trial.params["c"] for trial in study.suggest_batch(4)} == {"a", "b"}


def test_confirm_at_the_bench_queues_rounds_and_gives_its_verdict(bocli):
    bocli.configure(space=ABC, objective={"maximize": "y"})
    assert "no result" in bocli.refuses("confirm")
    results = {"a": 50, "b": 60, "c": 60.2}
    for choice, result in results.items():
        bocli("register", f"c={choice}", f"y={result}")
    assert bocli.json("status")[0]["versus_defaults"] == {
        "gain": pytest.approx(10.2), "low": None, "high": None, "is_real": None
    }  # fmt: skip
    assert "one measurement each" in " ".join(bocli("status").stdout.split())
    assert "3 or more" in bocli.refuses("confirm", 2, 3, "--trials", 2)
    bocli("confirm", "--trials", 12)
    assert "12 trials left" in bocli("confirm").stderr
    batch = bocli.json("suggest", "-n", 12)
    assert "".join(trial["params"]["c"] for trial in batch) in ("cbaabccbaabc", "bcaacbbcaacb")
    rows = [f"{t['id']},{results[t['params']['c']] + (t['id'] - 4) // 3 * 7 + t['id'] % 5 / 4}" for t in batch]
    bocli.write("plate.csv", "\n".join(["id,y", *rows]))
    verdict = bocli("register", "--csv", "plate.csv").stderr
    assert "Beats the defaults" in verdict and "within noise" in verdict


def test_a_narrower_range_withdraws_the_confirmations_outside_it(bocli):
    bocli.configure(space=SPACE)
    bocli("register", "x=0.1", "y=1")
    bocli("confirm", "--trials", 4)
    bocli.configure(space={"x": SPACE["x"] | {"low": 0.5}})
    assert [trial["params"]["x"] for trial in bocli.json("suggest", "-n", 2)] == [0.9, 0.9]
    assert bocli.states().count("discarded") == 2


def test_confirm_runs_the_command_past_the_budget(bocli):
    bocli.sweep(awk(f"10 + 30 * x + {NOISE}"), space=SPACE, budget={"trials": 5})
    assert "one measurement each" in " ".join(bocli("run").stdout.split())
    assert "Beats the defaults" in bocli("confirm", "--trials", 8, "-j", 2).stdout
    assert bocli.states() == ["done"] * 13


def test_the_confirmations_of_two_jobs_stay_apart_in_a_merge(bocli):
    for seed, offset in ((1, 10), (2, 50)):
        command = awk(f'ENVIRON["OFFSET"] + 12 * x + {NOISE}')
        bocli.sweep(command, space=SPACE, budget={"trials": 20})
        bocli.shell(f"OFFSET={offset} bocli run --seed {seed} --history {seed}.jsonl")
    bocli("merge", "1.jsonl", "2.jsonl")
    gain = bocli.json("status")[0]["versus_defaults"]
    assert gain["low"] < 12 * (0.9 - bocli.json("best")[0]["params"]["x"]) < gain["high"] < 20


@pytest.mark.parametrize(
    "words", [["45 ± 3"], ["45", "±", "3"], ["y=45+-3"], ["y=45", "+/-", "3"], ["--value", "45", "±3"]], ids=" ".join
)
def test_an_error_bar_can_be_typed_in_any_usual_way(bocli, words):
    bocli.configure()
    bocli("probe", "x=0.5")
    assert "y=45.0 ± 3" in bocli("register", 1, *words).stderr
    assert bocli.json("trials")[0]["error_bars"] == {"y": 3}


def test_error_bars_in_a_sheet_are_kept_and_can_be_corrected(bocli):
    bocli.configure()
    bocli.write("a.csv", "x;y\n0,5;45,5 ± 0,5\n0,5;60 ± 50\n0,7;1e+2")
    bocli("register", "--csv", "a.csv")
    assert bocli.json("best")[0]["metrics"]["y"] == pytest.approx(45.5, abs=0.01)
    bocli.shell("bocli trials --format csv | bocli register --csv -")
    assert "3 rows skipped" in bocli("register", "--csv", "a.csv").stderr
    bocli("amend", 2, "y=60")
    assert [trial.get("error_bars") for trial in bocli.json("trials")] == [{"y": 0.5}, None, None]
    assert "not an error bar" in bocli.refuses("amend", 2, "y=60 ± 5%")


def test_a_result_weighs_in_the_model_by_its_error_bar():
    def predicted(bar):
        study = study_of(SPACE)
        for x in np.linspace(0, 1, 9):
            study.register(None, f"{10 * x} ± 0.2", params={"x": x})
        study.register(None, f"9 ± {bar}", params={"x": 0.44})
        return study.predict({"x": 0.44})["y"].mean

    assert predicted(6) == pytest.approx(4.4, abs=0.2) and predicted(0.01) > 5


@pytest.mark.parametrize(("bar", "is_real"), [(1, True), (6, False)])
def test_error_bars_are_evidence(bar, is_real):
    study = study_of(ABC)
    for choice, result in (("a", 50), ("b", 42)):
        study.register(None, f"{result} ± {bar}", params={"c": choice})
    assert study.versus_defaults().is_real is is_real


@pytest.mark.parametrize(("metric", "is_timed"), [("seconds", True), ("latency_ms", True), ("loss", False)])
def test_timing_with_more_workers_than_cores_is_pointed_out(bocli, metric, is_timed):
    bocli.sweep(f"echo {metric}={{x}}", {"minimize": metric}, budget={"trials": 2})
    assert ("crowding" in bocli("run", "-j", os.cpu_count() + 1).stderr) is is_timed


def test_crowded_confirmations_run_alone(bocli):
    command = "touch $BOCLI_TRIAL.on; sleep 0.1; echo time=$(ls *.on | wc -l).$RANDOM; rm $BOCLI_TRIAL.on # {x}"
    bocli.sweep(command, {"minimize": "time"}, budget={"trials": 3})
    bocli("run")
    bocli("confirm", "--trials", 6, "-j", os.cpu_count() + 1)
    assert all(trial["metrics"]["time"] < 2 for trial in bocli.json("trials"))


@pytest.mark.parametrize("bad", [{"trials": 0}, {"trials": 10**6}, {"ids": [7]}, {"ids": ["a"]}])
def test_a_bad_request_queues_nothing(bad):
    study = study_of(SPACE)
    study.register(None, 1, params={"x": 0.5})
    with pytest.raises(BocliError):
        study.confirm(**bad)
    assert len(study.trials) == 1


@given(st.integers(2, 5), st.integers(2, 6), st.integers(0, 999))
def test_standings_of_whole_rounds_are_a_two_way_analysis_of_variance(points, rounds, seed):
    y = np.random.default_rng(seed).normal(size=(rounds, points)) + 100 * np.arange(rounds)[:, None]
    levels, noise = standings(dict(enumerate(row)) for row in y)
    residuals = y - y.mean(axis=0) - y.mean(axis=1, keepdims=True) + y.mean()
    assert np.diff(list(levels.values())) == pytest.approx(np.diff(y.mean(axis=0)))
    assert noise.sd**2 == pytest.approx((residuals**2).sum() / (rounds - 1) / (points - 1))
