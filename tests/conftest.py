import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a command that sleeps."""
    return (os.cpu_count() or 1) + 1


class Project:
    """A folder in which the real command runs."""

    def __init__(self, folder):
        self.folder = folder
        self.history = folder / "bocli.jsonl"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("BOCLI_")}
        self.env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "COLUMNS": "80"}

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def configure(self, text=None, **sections):
        """From YAML, or from sections over a small default."""
        default = {"space": {"x": {"low": 0, "high": 1}}, "objective": {"minimize": "y"}, "seed": 0}
        self.write("bocli.yaml", text or json.dumps(default | sections))

    def sweep(self, command, objective=(), **sections):
        self.configure(
            **{"search": {"method": "random"}} | sections,
            objective={"minimize": "y", "command": command, **dict(objective)},
        )

    def start(self, *words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            ["bocli", *map(str, words)], cwd=self.folder, env=self.env, text=True, **pipes | options
        )

    def __call__(self, *words, status=0, **options):
        process = self.start(*words, **options)
        out, err = process.communicate(timeout=120)
        assert "Traceback" not in err and "Warning" not in err, err
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(words, status, out, err)

    def json(self, *words):
        return [json.loads(line) for line in self(*words, "--format", "json").stdout.splitlines()]

    def refuses(self, *words):
        """Status 2 with the history unchanged. Gives the message."""
        before = self.history.read_bytes() if self.history.exists() else None
        result = self(*words, status=2)
        assert (self.history.read_bytes() if self.history.exists() else None) == before
        return result.stderr

    def states(self):
        return [trial["state"] for trial in self.json("trials")]

    def shell(self, script):
        result = subprocess.run(["bash", "-ec", script], cwd=self.folder, env=self.env, text=True, capture_output=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout


@pytest.fixture
def bocli(tmp_path):
    return Project(tmp_path)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def box(count, low=0, high=1):
    return {f"x{i}": {"low": low, "high": high} for i in range(count)}


def study_of(space, objective=None, seed=0, **sections):
    from bocli import Study

    return Study({"space": space, "objective": objective or {"minimize": "y"}, "seed": seed, **sections})


def optimise(study, function, count):
    """`function` takes the parameters, and gives a result, or None for a crash."""
    for _ in range(count):
        trial = study.suggest()
        result = function(trial.params)
        study.fail(trial.id) if result is None else study.register(trial.id, result)
    return study


def bowl(params):
    return sum((value - 0.3) ** 2 for value in params.values())


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)
