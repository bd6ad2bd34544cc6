"""Real programs' arguments, statuses and failures; and getting the winner out."""

import pytest
import yaml

from bocli.run.reading.cause import cause

SPACE = {
    "opt.lr": {"low": 0, "high": 1, "default": 0.25},
    "opt.name": {"choices": ["it's $a", "1e-3"], "default": "it's $a"},
}


@pytest.mark.parametrize(
    ("command", "args", "printed"),
    [
        ("printf '<%s>' {args} > got; echo 1", "{name}={value}", "<opt.lr=0.25><opt.name=it's $a>"),
        (
            ["bash", "-c", 'printf "<%s>" "$@" > got; echo 1', "-", "{args}"],
            "--{name} {value}",
            "<--opt.lr><0.25><--opt.name><it's $a>",
        ),
        (
            'echo $BOCLI_TRIAL "$BOCLI_PARAM_OPT_NAME" $(< $BOCLI_PARAMS) | cut -c-24 > got; echo 1 # end',
            "{value}",
            '1 it\'s $a {"opt.lr": 0.2\n',
        ),
    ],
)
def test_the_winners_line_and_the_trials_own_do_what_the_trial_did(bocli, command, args, printed):
    bocli.sweep(command, {"args": args}, space=SPACE)
    bocli("run", "--trials", 1)
    assert bocli.read("got") == printed
    for again in (
        'mkdir away; cd away; eval "$(bocli best -c ../bocli.yaml --format command)"',
        "bash bocli.trials/1/command",
    ):
        bocli.shell(f"rm got; {again}")
        assert bocli.read("got") == printed


def test_the_winner_as_yaml_and_a_probe_like_it(bocli):
    bocli.configure(space=SPACE)
    bocli("register", "opt.lr=1e-5", "opt.name=1e-3", "y=1")
    text = bocli("best", "--format", "yaml").stdout
    assert yaml.safe_load(text) == {"opt": {"lr": 1e-5, "name": "1e-3"}} and "'1e-3'" in text
    bocli("probe", "--like", 1, "opt.lr=0.5")
    assert bocli.json("suggest")[0]["params"] == {"opt.lr": 0.5, "opt.name": "1e-3"}


def test_other_statuses_can_be_a_success_and_a_failure_shows_its_cause(bocli):
    script = "echo {x}; [ $BOCLI_TRIAL = 1 ] && exit 20; (echo 'java.lang.OutOfMemoryError: heap'; seq 30) >&2; exit 1"
    bocli.sweep(script, {"success": [10, 20]})
    assert "| java.lang.OutOfMemoryError: heap\n    | …" in bocli("run", "--trials", 2).stderr
    assert bocli.states() == ["done", "failed"]


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        ("KeyError: 'a'\nDuring handling…\n  raise ValueError(x)", "ValueError: no", ""),
        ("Traceback", "xgboost.core.XGBoostError: bad depth", "Stack trace:\n  [bt] (0) libxgboost.so"),
        ('Exception in thread "main" a.BException: b\n\tat a.B', "Caused by: java.io.IOException: full", "\tat c.D"),
        ("", "panic: runtime error: index out of range", "goroutine 1 [running]:\nmain.main()"),
        ("a.c: In function 'f':", "a.c:1:2: error: no x", "a.c:2:2: error: no y\nmake: *** [a] Error 1"),
        ("all is well, with 0 errors", "", ""),
    ],
)
def test_the_cause_is_found_among_the_rest(before, line, after):
    assert cause(f"{before}\n{line}\n{after}\n") == line


def test_a_progress_line_shows_what_differs_from_many_defaults(bocli):
    space = {f"a-long-flag-{i}": {"choices": [False, True], "default": False} for i in range(36)}
    bocli.sweep("echo 1 # {args}", space=space)
    bocli("register", *(f"{name}=false" for name in space), "y=1")
    bocli("probe", "--like", 1, "a-long-flag-7=true")
    lines = [line for line in bocli("run", "--trials", 4).stderr.splitlines() if line.startswith("[")]
    assert "y=1  defaults, but a-long-flag-7=true  best" in lines[0] and max(map(len, lines)) < 180
