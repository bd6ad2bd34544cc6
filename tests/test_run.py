"""`bocli run`, with real processes."""

import json
import os
import pty
import random
import re
import shutil
import signal
import time

import pytest
from conftest import ROOT, box, is_running, wait_for

from bocli import Study

BOWL = "awk -v a={x0} -v b={x1} 'BEGIN { print \"y=\" (a - 0.3)^2 + (b - 0.3)^2 }'"


def results(bocli):
    return [(trial["params"], trial["metrics"]) for trial in bocli.json("trials") if trial["state"] == "done"]


def test_a_run_that_is_interrupted_and_resumed_equals_one_that_is_not(bocli):
    bocli.sweep(
        f'if [ -e trap ] && [ "$BOCLI_TRIAL" = 8 ]; then kill -INT $PPID; sleep 60; fi; {BOWL}',
        space=box(2),
        search={},
        budget={"trials": 12},
    )
    bocli("run")
    unbroken = results(bocli)
    bocli.history.unlink()
    bocli.write("trap", "")
    bocli("run", status=130)
    assert bocli.states() == ["done"] * 7 + ["interrupted"]
    bocli("run")
    assert results(bocli) == unbroken
    assert "Nothing to do" in bocli("run").stderr


def test_trials_is_a_total_and_each_gets_one_plain_line(bocli):
    bocli.sweep("echo {x}")
    bocli("run", "--trials", 3)
    result = bocli("run", "--trials", 5)
    assert re.findall(r"^\[(\d)/5\] trial \1 done", result.stderr, re.M) == ["4", "5"]
    assert "\x1b" not in result.stdout + result.stderr
    bocli("run")
    assert len(bocli.states()) == 50


def test_a_terminal_gets_a_live_table(bocli):
    bocli.sweep("sleep 0.2; echo {x}")
    bocli.env["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    process = bocli.start("run", "--trials", 4, stderr=terminal)
    shown = b""
    while b"Stopped" not in shown:
        shown += os.read(screen, 10_000)
    assert process.wait() == 0 and b"pending" in shown and re.search(rb"\d/4", shown)


def test_what_a_command_is_given(bocli):
    bocli.env |= {"BOCLI_PARAM_STALE": "1"}
    bocli.env.pop("OPENBLAS_NUM_THREADS", None)
    bocli.sweep(
        'echo "$BOCLI_TRIAL $BOCLI_SLOT $BOCLI_PARAM_A_B ${BOCLI_PARAM_STALE-} ${OPENBLAS_NUM_THREADS-}$(cat)'
        '$(cat "$BOCLI_PARAMS")" > "$BOCLI_TRIAL_DIR/seen"; echo y=1 >&2',
        space={"a.b": {"choices": [2]}},
        search={"method": "gp"},
    )
    assert "exhausted" in bocli("run").stderr
    assert bocli.read("bocli.trials/1/seen") == '1 0 2  {"a.b": 2}\n'
    assert bocli.read("bocli.trials/1/stderr") == "y=1\n"


@pytest.mark.parametrize(
    ("command", "objective", "state", "metrics"),
    [
        ("echo y=1; echo y=2 >&2", {}, "done", {"y": 1}),
        ("echo log; echo ' -3e-2 '; echo", {}, "done", {"y": -0.03}),
        ("echo took 12.5 ms", {"pattern": r"took (\S+) ms"}, "done", {"y": 12.5}),
        ("echo y=1 z=2 w=nan", {"record": ["z", "w", "v"]}, "done", {"y": 1, "z": 2}),
        ("""echo '{"y": 4}' > out.json; echo y=1""", {"result_file": "out.json"}, "done", {"y": 4}),
        ("echo y=1", {"result_file": "out.json"}, "failed", {}),
        ("echo y=4 > $BOCLI_TRIAL_DIR/r1", {"result_file": "r$BOCLI_TRIAL"}, "done", {"y": 4}),
        ('echo y=1; rm -r "$BOCLI_TRIAL_DIR"; sleep 0.1; echo y=2', {"prune": {"step": "i"}}, "done", {"y": 2}),
        ("echo y=1; exit 3", {}, "failed", {}),
        ("(echo y=1; false) | tee log", {}, "failed", {}),
        ("echo y=1; echo y=nan", {}, "failed", {}),
        ("echo y=1; sleep 60", {"timeout": 0.2}, "timeout", {}),
        ("sleep 60 & echo y=1", {}, "done", {"y": 1}),
        ("[ -e again ] && echo y=1 || { touch again; false; }", {"retries": 1}, "done", {"y": 1}),
    ],
)
def test_outcomes(bocli, command, objective, state, metrics):
    bocli.write("out.json", '{"y": 99}')  # Left by another trial.
    bocli.sweep(command, objective)
    assert "never mentions x" in bocli("run", "--trials", 1, status=int(state != "done")).stderr
    [trial] = bocli.json("trials")
    assert (trial["state"], trial["metrics"]) == (state, metrics)


def test_a_result_file_that_grows_never_gives_an_earlier_trials_value(bocli):
    bocli.sweep("[ $BOCLI_TRIAL = 2 ] && echo oops >> log || echo y=$BOCLI_TRIAL >> log", {"result_file": "log"})
    bocli("run", "--trials", 3)
    assert [trial["metrics"] for trial in bocli.json("trials")] == [{"y": 1}, {}, {"y": 3}]


def test_repeats_have_their_own_seeds_and_are_averaged(bocli):
    bocli.sweep("echo $BOCLI_TRIAL_SEED | tee -a seeds", {"repeats": 3})
    bocli("run", "--trials", 2)
    seeds = list(map(int, bocli.read("seeds").split()))
    assert len(set(seeds)) == 6
    assert results(bocli)[0][1]["y"] == pytest.approx(sum(seeds[:3]) / 3)
    evaluations = Study.load(bocli.folder / "bocli.yaml").trials[0].evaluations
    assert [(e.seed, e.metrics, e.seconds > 0) for e in evaluations] == [(n, {"y": n}, True) for n in seeds[:3]]


@pytest.mark.parametrize(
    ("command", "cause", "count"),
    [
        ("no-such-program {x}", "not found", 3),
        (["no-such-program"], "cannot run no-such-program", 3),
        (["./script"], "#!/bin/sh", 3),
        ("python3 -m no_such_module", "No module named", 3),
        ("echo hello", "has no y", 5),
        ("echo y=1,5", "decimal point", 5),
        ("echo y=nan", "not a finite number", 10),
        ("echo boom >&2; exit 1", "boom", 10),
    ],
)
def test_a_command_that_cannot_work_stops_the_run(bocli, command, cause, count):
    bocli.write("script", "echo y=1")
    (bocli.folder / "script").chmod(0o755)
    bocli.sweep(command)
    assert cause in bocli("run", status=1).stderr.splitlines()[-1]
    assert bocli.states() == ["failed"] * count


def test_trials_that_a_broken_command_failed_are_tried_again_once_it_is_mended(bocli):
    bocli.sweep("no-such-program")
    bocli("run", status=1)
    assert "command was" in bocli("run", "--trials", 4, "--", "echo", "{x}").stderr
    trials = bocli.json("trials")
    assert [trial["state"] for trial in trials] == ["interrupted"] * 3 + ["done"] * 4
    assert trials[0]["params"] == trials[3]["params"]


def test_a_broken_command_does_not_use_up_a_small_budget(bocli):
    bocli.sweep("echo Loss is {x}", budget={"trials": 2})
    shown = bocli("run", status=1).stderr
    assert "| Loss is 0." in shown and "check --run" in shown
    assert "| Loss is 0." in bocli("check", "--run", status=1).stderr
    bocli("run", "--", "echo {x}")
    assert len(results(bocli)) == 2


def test_a_choice_whose_module_is_missing_cannot_block_the_run(bocli):
    bocli.sweep(
        "if [ {c} = a ]; then echo {x}; else no-such-program; fi",
        space={"c": {"choices": ["a", "b"]}, "x": {"low": 0, "high": 1}},
    )
    for x in range(3):
        bocli("probe", "c=b", f"x=0.{x}")
    bocli("probe", "c=a", "x=0.5")
    for x in range(3, 6):
        bocli("probe", "c=b", f"x=0.{x}")
    bocli("run", "--trials", 8, status=1)
    bocli("run", "--trials", 8)
    assert len([state for state in bocli.states() if state != "interrupted"]) == 8


def test_points_that_fail_again_do_not_stop_the_next_run(bocli):
    bocli.sweep("if [ $BOCLI_TRIAL -le 6 ]; then no-such-program; else echo {x}; fi", budget={"trials": 5})
    bocli("run", status=1)
    bocli("run")
    assert bocli.states() == ["interrupted"] * 3 + ["failed"] * 3 + ["done"] * 2


def test_a_trial_folder_that_cannot_be_written_blames_no_point(bocli):
    # Trial 2 fails as on a full disk: nothing more can be written in its folder.
    bocli.sweep('[ $BOCLI_TRIAL != 2 ] && echo {x} || { mkdir "$BOCLI_TRIAL_DIR/error"; false; }')
    assert "free space" in bocli("run", "--trials", 3, status=2).stderr
    assert bocli.states() == ["done", "interrupted"]
    bocli("run", "--trials", 3)
    assert len(results(bocli)) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--time", "soon"], "--time: 'soon'"),
        (["--time", ""], "--time: ''"),
        (["--", ""], "is empty"),
        (["-p", "x=0:1", "--", "true"], "--minimize"),
        (["-p", "x=a,", "--minimize", "y", "--", "true"], "empty choice"),
    ],
)
def test_bad_options_are_named(bocli, words, message):
    bocli.sweep("echo {x}")
    assert message in bocli.refuses("run", *words)
    assert [path.name for path in bocli.folder.iterdir()] == ["bocli.yaml"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_check_in_good_order(bocli, number):
    bocli.sweep("trap 'touch cleaned; exit' TERM; sleep 60 & echo $BOCLI_TRIAL_DIR > folder; wait")
    bocli.write("folder", "")
    check = bocli.start("check", "--run")
    wait_for(lambda: bocli.read("folder"))
    check.send_signal(number)
    assert check.wait() == 128 + number
    assert (bocli.folder / "cleaned").exists() and not os.path.exists(bocli.read("folder").strip())


@pytest.mark.skipif(not os.path.exists("/proc/self"), reason="other process groups are found through /proc")
@pytest.mark.parametrize("ending", ["", "kill -TERM $PPID; wait", "kill -KILL $PPID; wait"])
def test_a_child_in_a_process_group_of_its_own_is_ended_too(bocli, ending):
    bocli.sweep(f"set -m; sleep 600 & echo $! > pid; sleep 0.2; echo {{x}}; {ending}")
    bocli.start("run", "--trials", 1).wait()
    wait_for(lambda: not is_running(bocli.read("pid").strip()), seconds=20)


def test_a_region_that_crashes_does_not_stop_the_run(bocli):
    bocli.sweep("awk -v x={x} 'BEGIN { if (x < 0.8) exit 1; print x }'", search={}, budget={"trials": 20})
    bocli("run")
    assert len(bocli.states()) == 20


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        ({"target": 0.01}, "target"),
        ({"time": 0.5}, "time limit"),
        ({"min_gain": 0.001}, "min_gain"),
        ({"trials": 3}, "3 trials"),
    ],
)
def test_run_and_status_say_which_rule_stopped_it(bocli, budget, words):
    bocli.sweep(BOWL, space=box(2), search={}, budget=budget)
    assert words in bocli("run").stderr.splitlines()[-1]
    assert words in bocli.json("status")[0]["stop"]


def test_a_worker_is_refilled_while_another_is_busy(bocli):
    bocli.sweep(
        "mkdir slot$BOCLI_SLOT || exit; if [ $BOCLI_TRIAL = 1 ]; then until [ -e done9 ]; do sleep 0.02; done; fi;"
        "rmdir slot$BOCLI_SLOT; echo $BOCLI_SLOT; touch done$BOCLI_TRIAL",
        {"timeout": 60},
    )
    bocli("run", "-j", 2, "--trials", 9)
    assert [metrics["y"] for _, metrics in results(bocli)] == [0] + [1] * 8


def test_parallel_trials_may_not_share_a_result_file(bocli):
    bocli.sweep("echo {x} > out", {"result_file": "out"})
    assert "$BOCLI_TRIAL_DIR/out" in bocli.refuses("run", "-j", 2)
    bocli("run", "-j", 2, "--trials", 6, "--", 'echo {x} > "$BOCLI_TRIAL_DIR/out"')
    assert [params["x"] == metrics["y"] for params, metrics in results(bocli)] == [True] * 6


def test_several_runs_share_one_budget(bocli):
    bocli.sweep("sleep 0.05; echo {x}", budget={"trials": 30})
    runs = [bocli.start("run", "-j", 2) for _ in range(3)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0, 0]
    assert bocli.states() == ["done"] * 30


def hanging_run(bocli):
    bocli.sweep("[ -e go ] && echo {x} && exit; trap '' TERM; sleep 60 & echo $! >> pids; wait", budget={"trials": 4})
    bocli.write("pids", "")
    run = bocli.start("run", "-j", 2)
    wait_for(lambda: len(bocli.read("pids").split()) == 2)
    return run, bocli.read("pids").split()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_ends_every_process_and_a_resume_retries(bocli, number):
    run, pids = hanging_run(bocli)
    run.send_signal(number)
    assert run.wait() == (-9 if number == signal.SIGKILL else 128 + number)
    wait_for(lambda: not any(map(is_running, pids)), seconds=20)
    bocli.write("go", "")
    bocli("run")
    trials = bocli.json("trials")
    assert [trial["state"] for trial in trials] == ["interrupted"] * 2 + ["done"] * 4
    assert sorted(t["params"]["x"] for t in trials[:2]) == sorted(t["params"]["x"] for t in trials[2:4])


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs /proc")
def test_a_kill_just_as_a_command_starts_ends_that_too(bocli):
    bocli.sweep("sleep 60 # {x}")
    bocli.write(
        "die.py",
        """
        import os, subprocess
        from bocli.cli import main

        def start(argv, start=subprocess.Popen, **options):
            process = start(argv, **options)
            if "env" in options:
                print(process.pid, flush=True)
                os.kill(os.getpid(), 9)
            return process

        subprocess.Popen = start
        main()
        """,
    )
    pid = int(bocli.shell("python die.py run || true"))
    wait_for(lambda: not is_running(pid), seconds=20)


def test_a_history_restored_elsewhere_recovers_but_a_live_run_keeps_its_trials(bocli):
    run, _ = hanging_run(bocli)
    shutil.copy(bocli.history, bocli.folder / "cached.jsonl")
    bocli.write("go", "")
    assert "was lost" in bocli("run", "--history", "cached.jsonl").stderr
    bocli("run")
    assert bocli.states() == ["pending", "pending", "done", "done"]
    run.kill()


def test_a_trial_by_hand_never_expires_and_a_late_result_is_accepted(bocli):
    bocli.sweep("kill -TERM $PPID; sleep 60")
    bocli("suggest")
    bocli("run", status=143)
    assert bocli.states() == ["pending", "interrupted"]
    bocli("register", 2, "--value", 1)
    assert bocli.states() == ["pending", "done"]


def test_kills_at_random_moments_lose_and_double_nothing(bocli):
    bocli.sweep("sleep 0.01; echo {x}", budget={"trials": 60})
    rng, acknowledged = random.Random(0), set()
    for _ in range(8):
        run = bocli.start("run", "-j", 3)
        first = run.stderr.readline()
        time.sleep(rng.uniform(0, 0.02))
        run.kill()
        acknowledged |= set(map(int, re.findall(r"trial (\d+) done", first + run.stderr.read())))
    bocli("run")
    events = [json.loads(line) for line in bocli.history.read_text().splitlines()]
    done = [event for event in events if event.get("state") == "done"]
    assert acknowledged and acknowledged <= {event["id"] for event in done}
    assert len(done) == 60 and len({event["params"]["x"] for event in done}) == 59  # One shows that none varies.


def test_hopeless_trials_are_pruned_and_good_ones_are_not(bocli):
    bocli.sweep(
        'for epoch in $(seq 10); do echo "epoch=$epoch y=$(({n} + 10 - epoch))"; sleep 0.05; done',
        {"prune": {"step": "epoch"}},
        space={"n": {"type": "int", "low": 0, "high": 99}},
        search={"init_points": 0},
    )
    for n in (10, 9, 90, 8):
        bocli("probe", f"n={n}")
    bocli("run", "--trials", 5)
    trials = bocli.json("trials")
    assert [trial["state"] for trial in trials[:4]] == ["done", "done", "pruned", "done"]
    assert trials[2]["metrics"]["y"] > 90 and trials[4]["params"]["n"] < 50


def test_steps_are_found_as_keras_prints_them_and_by_a_pattern(bocli):
    bocli.sweep(
        "for i in 1 2; do echo Epoch $i/2; echo error is $i; done",
        {"prune": {"step": "epoch"}, "pattern": r"error is (\S+)"},
    )
    assert "pruned" not in bocli("run", "--trials", 1).stderr
    assert Study.load(bocli.folder / "bocli.yaml").trials[0].curves == {"y": [[1, 1], [2, 2]]}


def test_pruning_that_finds_no_steps_says_so(bocli):
    bocli.sweep("echo iteration=1 y={x}", {"prune": {"step": "epoch"}})
    assert "Nothing can be pruned" in bocli("check", "--run").stderr
    assert bocli("run", "--trials", 3).stderr.count("Nothing can be pruned") == 1


def test_a_one_liner_needs_no_config_and_resumes(bocli):
    line = [
        "-p",
        "x=1e-3:1:log",
        "-p",
        "n=1:4:int",
        "-p",
        "c=a,b",
        "--maximize",
        "y",
        "--",
        "sh",
        "-c",
        "echo y=$0 $*",
        "{x}",
        "{args}",
    ]
    bocli("run", "--trials", 2, *line)
    saved = re.search(r"bocli status -c (\S+)", bocli("run", "--trials", 3, *line).stderr)[1]
    assert [list(trial["params"]) for trial in bocli.json("trials", "-c", saved)] == [["x", "n", "c"]] * 3
    assert "LOW:HIGH" in bocli.refuses("run", "-p", "x=0-1", "--minimize", "y", "--", "true")


@pytest.mark.parametrize(("name", "trials"), [("demo", 15), ("sklearn", 10), ("runtime", 5)])
def test_each_example_beats_its_defaults(bocli, name, trials):
    shutil.copytree(ROOT / "configs", bocli.folder / "configs", ignore=shutil.ignore_patterns("*.jsonl*", "*.trials"))
    shown = bocli("run", "-c", f"configs/{name}.yaml", "--trials", trials).stdout
    assert f" {trials}/{trials} " in shown and "failed" not in shown
    assert name == "runtime" or "Beats the defaults" in shown  # No test depends on a timing.


def test_the_lab_example_keeps_its_constraints(bocli):
    batch = bocli.json("suggest", "-n", 20, "-c", ROOT / "configs/lab.yaml", "--history", "lab.jsonl")
    assert all(
        trial["params"]["temp"] <= {"water": 95, "ethanol": 75}.get(trial["params"]["solvent"], 120) for trial in batch
    )
