"""The package's shape, and its manual."""

import ast
import re
import shutil
import subprocess
import sys
import textwrap
from typing import get_args

import pytest
from conftest import ROOT

from bocli.cli.app import COMMANDS
from bocli.config import schema

# From the top down. A layer imports only those below it.
LAYERS = ["__main__", "cli", "report", "run", "sheet", "study", "search", "store", "config", "table", "model", "core"]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_imports_point_one_way():
    for path in (ROOT / "bocli").rglob("*.py"):
        own = path.relative_to(ROOT / "bocli").parts[0].removesuffix(".py")
        names = [
            f"{node.module}.{alias.name}"
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        ]
        used = {name.split(".")[1] for name in names if name.startswith("bocli.")}
        if own != "__init__":
            assert used <= set(LAYERS[LAYERS.index(own) :]), path


def test_the_folders_of_the_search_point_one_way_too():
    order = ["methods", "bayes", "encoding"]
    for place, folder in enumerate(order):
        for path in (ROOT / "bocli/search" / folder).glob("*.py"):
            used = set(re.findall(r"from bocli\.search\.(\w+)", path.read_text(encoding="utf-8")))
            assert not used & set(order[:place]) and (folder != "encoding" or used <= {folder}), path
    methods = {path.stem for path in (ROOT / "bocli/search/methods").glob("[!_]*.py")}
    assert methods == set(get_args(schema.Search.model_fields["method"].annotation))


def test_only_the_study_reaches_the_history():
    for path in (ROOT / "bocli").rglob("*.py"):
        if path.name != "study.py" and path.parent.name != "store":
            assert not re.search(r"bocli\.store\.history|\bJournal\b|study\._", path.read_text(encoding="utf-8")), path


def test_the_files_that_the_engines_page_names_exist():
    for name in re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/engine.md").read_text(encoding="utf-8")):
        assert any((ROOT / folder / name).exists() for folder in ("", "bocli", "bocli/search")), name


@pytest.mark.parametrize("words", ["register x=0.5 y=1", "best", "trials", "--help"])
def test_quick_commands_load_no_numerics(bocli, words):
    bocli.configure()
    bocli("register", "x=0.1", "y=2")
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bocli", *words.split()],
        cwd=bocli.folder,
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert "bocli.study" in imports and "numpy" not in imports and "scipy" not in imports


def test_the_bench_needs_nothing_of_posix(bocli):
    bocli.configure()
    bocli.write("s.csv", "id,y\n1,2\n")
    script = (
        "import os, signal, sys; del os.killpg, os.setsid, signal.SIGHUP, signal.SIGKILL, signal.SIGPIPE\n"
        "sys.modules['bocli.run.process'] = None; from bocli.cli import main; main()"
    )
    for words in ("check", "suggest", "register --csv s.csv", "status", "report"):
        subprocess.run(
            [sys.executable, "-c", script, *words.split()], cwd=bocli.folder, capture_output=True, check=True
        )


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example_and_every_option_is_in_the_manual(bocli, command):
    shown, manual = bocli(command, "--help").stdout, (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert re.search(rf"Examples?:\n +bocli {command}", shown)
    for name in [f"`{command}", *re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", shown)]:
        assert name in manual


def test_every_config_key_is_in_the_manual():
    manual = (ROOT / "docs/config.md").read_text(encoding="utf-8")
    keys = {key for section in schema.Section.__subclasses__() for key in section.model_fields}
    assert {key for key in keys if not re.search(rf"[`.]{key}`", manual)} == set()


def test_version_and_completion(bocli):
    assert re.fullmatch(r"bocli \d+\.\d+\.\d+\n", bocli("--version").stdout)
    bocli.env |= {"_BOCLI_COMPLETE": "complete_bash", "COMP_WORDS": "bocli su", "COMP_CWORD": "1"}
    assert bocli().stdout.split() == ["suggest"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere_and_its_examples_run(bocli, page):
    """A block whose first line is `# NAME.EXT` is that file. `sh` and `python` blocks run; `bash` blocks do not."""
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    shutil.copytree(ROOT / "configs", bocli.folder / "configs", ignore=shutil.ignore_patterns("*.jsonl*", "*.trials"))
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            bocli.write(named[1], block)
        elif language == "sh":
            bocli.shell(block)
        elif language == "python":
            bocli.write("example.py", textwrap.dedent(block))
            bocli.shell("python example.py")
