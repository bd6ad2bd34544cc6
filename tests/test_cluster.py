"""A real scheduler and two worker processes, on loopback."""

import json
import os
import signal
import subprocess

import pytest
from conftest import is_running, wait_for


@pytest.fixture
def worker_options():
    return [["--no-nanny"]] * 2


@pytest.fixture
def processes(bocli, worker_options):
    bocli.env = {name: value for name, value in bocli.env.items() if not name.endswith("_NUM_THREADS")}
    bocli.env["MKL_NUM_THREADS"] = "1"

    def dask(*words):
        return subprocess.Popen(
            ["dask", *words, "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "s.json"],
            cwd=bocli.folder,
            env=bocli.env,
            stderr=subprocess.DEVNULL,
        )

    processes = [
        dask("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0"),
        *(dask("worker", "--nthreads", "1", *options) for options in worker_options),
    ]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()


@pytest.fixture
def scheduler(bocli, processes):
    wait_for(lambda: (bocli.folder / "s.json").exists() and bocli.read("s.json").endswith("}"))
    return json.loads(bocli.read("s.json"))["address"]


def hanging_run(bocli, scheduler):
    bocli.sweep("if [ $BOCLI_TRIAL = 1 ]; then echo $PPID $$ > pids; sleep 600; fi; echo {x}", budget={"trials": 6})
    bocli.write("pids", "")
    run = bocli.start("run", "--scheduler", scheduler)
    wait_for(lambda: bocli.read("pids") and bocli.states().count("done") == 5)
    return run, *map(int, bocli.read("pids").split())


def test_a_worker_that_is_killed_in_mid_trial_loses_nothing(bocli, scheduler):
    run, worker, command = hanging_run(bocli, scheduler)
    os.kill(worker, signal.SIGKILL)
    assert run.wait(60) == 0, run.stderr.read()
    trials = bocli.json("trials")
    assert [trial["state"] for trial in trials] == ["interrupted"] + ["done"] * 6
    assert trials[0]["params"] == trials[-1]["params"]
    assert not is_running(command)


def test_a_signal_ends_the_commands_on_the_workers(bocli, scheduler):
    run, _, command = hanging_run(bocli, scheduler)
    run.terminate()
    assert run.wait(60) == 143
    wait_for(lambda: not is_running(command), seconds=20)
    assert bocli.states()[0] == "interrupted"


def test_the_commands_on_the_workers_end_when_the_run_is_killed(bocli, scheduler):
    run, _, command = hanging_run(bocli, scheduler)
    run.kill()
    wait_for(lambda: not is_running(command))


def test_a_scheduler_that_dies_leaves_a_message_and_nothing_running(bocli, processes, scheduler):
    run, _, command = hanging_run(bocli, scheduler)
    processes[0].kill()
    _, shown = run.communicate(timeout=120)
    assert run.returncode == 2 and "connection to the scheduler is lost" in shown and "Traceback" not in shown
    assert bocli.states()[0] == "interrupted"
    wait_for(lambda: not is_running(command))


@pytest.mark.parametrize("worker_options", [[]])
def test_with_no_worker_the_run_says_that_it_waits_and_ends_on_time(bocli, scheduler):
    bocli.sweep("echo {x}")
    shown = bocli("run", "--scheduler", scheduler, "--time", 1, status=1).stderr
    assert "no workers" in shown and "time limit" in shown
    assert set(bocli.states()) <= {"interrupted"}


@pytest.mark.parametrize("worker_options", [[["--nanny"]]])
def test_a_command_keeps_its_threads_and_is_not_blamed_for_a_sigterm(bocli, scheduler):
    bocli.sweep("[ $BOCLI_TRIAL = 1 ] && kill $$; echo ${OMP_NUM_THREADS-7}${MKL_NUM_THREADS-7} # {x}")
    bocli("run", "--scheduler", scheduler, "--trials", 1)
    assert [(t["state"], t["metrics"]) for t in bocli.json("trials")] == [("interrupted", {}), ("done", {"y": 71})]
