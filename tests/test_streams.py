"""Closed pipes, closed streams and locales."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def dead_end():
    """A pipe whose reader has left."""
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def status_of(bocli, words, **streams):
    bocli.env.pop("PYTHONUNBUFFERED", None)
    process = bocli.start(*words.split(), **streams)
    assert "Error" not in (process.communicate()[1] or "")
    return process.returncode


@pytest.mark.parametrize("words", ["best", "trials", "status", "report", "--help"])
def test_a_closed_pipe_gives_141(bocli, dead_end, words):
    bocli.configure()
    bocli("register", "x=0.25", "y=2")
    assert status_of(bocli, words, stdout=dead_end) == 141


def test_remarks_that_nobody_reads_cost_no_result_and_hide_no_error(bocli, dead_end):
    bocli.sweep("echo y={x}")
    assert status_of(bocli, "run --trials 3", stdout=dead_end, stderr=dead_end) == 141
    assert status_of(bocli, "register 9 1", stderr=dead_end) == 2
    assert bocli.states() == ["done"] * 3


def test_closed_streams_are_as_good_as_empty_ones(bocli):
    bocli.sweep("echo y={x}")
    bocli.shell("bocli run --trials 2 <&- >&- 2>&-; bocli report >&-")
    assert bocli.shell("bocli register x=0.5 y=1 2>&-") == ""
    assert "no header" in bocli.shell("bocli register --csv - <&- 2>&1 || [ $? = 2 ]")
    assert bocli.states() == ["done"] * 3


def test_an_ascii_locale_keeps_every_letter(bocli):
    bocli.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    bocli.sweep("test {süß} = β && echo y=1", space={"süß": {"choices": ["β"]}}, history="größe.jsonl")
    bocli("run", "--trials", 1)
    bocli("register", "süß=β", "y=2", "--note", "trüb")
    first, second = bocli.json("trials")
    assert (first["state"], second["note"]) == ("done", "trüb") and (bocli.folder / "größe.jsonl").exists()


def test_typer_is_not_left_to_expand_arguments_as_on_windows(bocli):
    bocli.configure()
    script = (
        "import types, os, typer.core; typer.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'})\n"
        "from bocli.cli import main; main()"
    )
    words = ["register", "x=0.5", "y=1", "--note", "*.yaml"]
    subprocess.run([sys.executable, "-c", script, *words], cwd=bocli.folder, check=True)
    assert bocli.json("trials")[0]["note"] == "*.yaml"
