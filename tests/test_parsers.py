"""The parsers that we wrote: command templates and durations."""

import contextlib
import os
import subprocess

import numpy as np
import pytest
from conftest import soup, study_of
from hypothesis import given, settings

from bocli.core.trial import Trial, trial_variables
from bocli.core.units import to_seconds
from bocli.run.command.template import Template


def run_template(command, space, params):
    space = study_of(space).config.space
    variables = trial_variables(Trial(1, "pending", params, {}), space)
    env = os.environ | {name: text for name, text in variables.items() if text is not None}
    template = Template(command, space)
    outputs = {
        subprocess.run(argv, env=env, capture_output=True, check=True).stdout.decode()
        for argv in (template.argv(params), ["bash", "-c", template.shown(params)])
    }
    assert len(outputs) == 1, "the line that is shown does something else"
    return outputs.pop()


@settings(max_examples=30)
@given(soup("'", '"', "$(echo no)", "`echo no`", "$HOME", "\\", " ", "*", ";", "\n", "{v}", "é", "#", "x"))
def test_a_value_arrives_as_the_text_that_it_is(value):
    line = """# it's a comment\nprintf '<%s>' {v} "{v}" '{v}' a{v}b "it's {v}" $'{v}' "$(printf %s. '{v}')"; """
    line += "cat <<E\n'{v}'\nE"
    space, params = {"v": {"choices": [value]}}, {"v": value}
    assert run_template(line, space, params) == "<@><@><@><a@b><it's @><@><@.>'@'\n".replace("@", value)
    assert run_template(["printf", "<%s>", "{v}", "a{v}"], space, params) == f"<{value}><a{value}>"


@pytest.mark.parametrize("form", [str, str.split], ids=["shell", "list"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--lr {lr} --momentum {m} end", "--lr,-0.00001,end,"),
        ("--momentum={m} -m{m} {on} {off} end", "--fast,end,"),
        ("--keep {off} {args}", "--keep,--lr=-0.00001,--opt=a b,--fast,"),
    ],
)
def test_arguments_fit_real_programs(form, command, expected):
    space = {
        "lr": {"low": -1, "high": 1},
        "opt": {"choices": ["a b", "sgd"]},
        "m": {"low": 0, "high": 1, "when": {"opt": "sgd"}},
        "on": {"choices": [True, False], "flag": "--fast"},
        "off": {"choices": [True, False], "flag": "--slow"},
    }
    params = {"lr": -1e-5, "opt": "a b", "on": True, "off": False}
    assert run_template(form(f"printf %s, {command}"), space, params) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ('echo "$(case {v} in z) echo no;; *) printf "<%s>" {v};; esac)" {v}', "<a  b> a  b"),
        ("k=2; echo $((1 << k)) $(( ({n} + 1) << k ))\nprintf '<%s>' {v}", "4 16\n<a  b>"),
        ("((k = 1 << k))\nprintf '<%s>' {v}", "<a  b>"),
        ("cat <<'THE-END'\nit's\n THE-END\nTHE-END\nprintf '<%s>' {v}", "it's\n THE-END\n<a  b>"),
        ("cat <<-A <<B\n\t1\n\tA\n{v}\nB\nprintf '<%s>' {v}", "a  b\n<a  b>"),
        ('[[ {v} == "a  b" && {n} -gt 2 ]] && echo yes', "yes"),
        ("echo {1..{n}}", "1 2 3"),
        ("bash -c 'echo --n {n} --m {m} --m={m} end'", "--n 3 end"),
        (["bash", "-c", "echo --n {n} --m {m} end"], "--n 3 end"),
    ],
)
def test_real_shell_syntax(command, expected):
    space = {"v": {"choices": ["a  b", "z"]}, "n": {"choices": [3]}, "m": {"choices": [1], "when": {"v": "z"}}}
    assert run_template(command, space, {"v": "a  b", "n": 3}).strip() == expected


def test_other_braces_pass_through():
    command = "x=4; echo ${x} {x} {a,b} | awk '{print}'"
    assert run_template(command, {"x": {"choices": [7]}}, {"x": 7}) == "4 7 a b\n"


@settings(max_examples=300)
@given(
    soup("{v}", "{args}", "{", "}", "'", '"', "$(", ")", "`", "\\", "<<E", "<<'E'", "\nE", "\n", " ", "#", "-o", "$'")
)
def test_any_command_can_be_filled(command):
    template = Template(command, study_of({"v": {"choices": ["secret"]}}).config.space)
    assert "secret" not in template.argv({"v": "secret"})[-1] + template.argv({})[-1]
    assert all(fault.endswith((".", "?")) for fault in template.faults())
    assert template.mentioned or template.argv({})[-1] == command


ABSENCE = {"o": {"choices": ["a", "b"]}, "momentum": {"low": 0, "high": 1, "when": {"o": "b"}}}
SHOW = "printf %s, "


def faults(command, space):
    return " ".join(Template(command, study_of(space).config.space).faults())


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (SHOW + "1 {momentum} \"{momentum}\" '{momentum}' 2", "1,,,,2,"),
        ([*SHOW.split(), "1", "{momentum}", "2"], "1,,2,"),
        (SHOW + "run{momentum}.txt {momentum}px {momentum}{momentum} 2", "run.txt,px,,2,"),
        (SHOW + "--verbose {momentum} 2", "--verbose,,2,"),
        (SHOW + "-m {momentum} --sgd.momentum '{momentum}' --mom \\\n {momentum} +m={momentum} 2", "2,"),
        (SHOW + "${BOCLI_PARAM_MOMENTUM:+--beta {momentum}} --beta={momentum} -b{momentum} 2", "2,"),
        ("awk -v m={momentum} 'BEGIN { printf m 2 }'", "2"),
        ("m={momentum}; {momentum} " + SHOW + '"$m" 2', ",2,"),
        (f"bash -c '{SHOW} 1 {{momentum}} \"{{momentum}}\" -m{{momentum}} 2'", "1,,,2,"),
        (f"sh -ec \"{SHOW} 1 {{momentum}} '{{momentum}}' --verbose {{momentum}} 2\"", "1,,,--verbose,,2,"),
        (f"bash -c '{SHOW} 1 '{{momentum}}' --mom '{{momentum}}' 2'", "1,,2,"),
        (["env", "bash", "-c", SHOW + "1 {momentum} 2"], "1,,2,"),
        (f"eval {SHOW} 1 {{momentum}} 2", "1,,2,"),
        (f"bash <<E\n{SHOW} 1 {{momentum}} 2\nE", "1,,2,"),
        ('echo -n "it is {momentum} today"; cat <<E\nm: {momentum}\nE', "it is  todaym: \n"),
        ('[ -n "{momentum}" ] || test -z {momentum} && echo -n {momentum} 2', " 2"),
        (SHOW + "--nesterov {momentum} 2", None),
        (["bash", "-c", SHOW + "-x {momentum} 2"], None),
        ('echo "1 {momentum} 2" | xargs prog', None),
        ('prog --args "1 {momentum} 2"', None),
    ],
)
def test_an_absent_value_moves_no_other_argument(command, expected):
    if expected is None:
        assert "momentum can be absent" in faults(command, ABSENCE)
    else:
        assert not faults(command, ABSENCE)
        assert run_template(command, ABSENCE, {"o": "a"}) == expected


@pytest.mark.parametrize(
    "command",
    [
        "python3 -c 'print(1 + {x} ** 2)'",
        ["python", "-c", "print({x}**{x})"],
        "python3 -c 'print('{x}'**0.5)'",
        "python3 - <<E\nprint((({x}**3**2)))\nE",
        "awk 'BEGIN { print {x}^2 }'",
        "awk 'BEGIN { a = 1; print a-{x} }'",
        'awk \'BEGIN { print "y=" {x} " z=" 1 }\'',
        "bash -c \"awk 'BEGIN { print 1-{x} }'\"",
        "Rscript -e 'cat({x}^4)'",
        "octave --eval 'disp({x}.^2)'",
        "node -e 'console.log({x}**3)'",
        "perl -e 'print -{x}'",
        'echo "y=$(echo "scale=3; 1-{x}" | bc -l)"',
        "bc <<< 1-{x}",
        "a=1; echo $((a-{x}))",
    ],
)
def test_a_formula_that_a_minus_sign_would_change_is_refused(command):
    assert "Write ({x})" in faults(command, {"x": {"low": -1, "high": 1}})
    assert "Write ({x})" in faults(command, {"x": {"choices": [2, -2]}})
    assert not faults(command, {"x": {"low": 0, "high": 1}})


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python3 -Sc 'print(({x})**2, {x}**3, 1-{x}, 2**{x}, ({x}-1)**2, {x}^1)'", "9 -27 4 0.125 16 -4"),
        (
            "awk -v x={x} -v f=out-{x}.txt 'BEGIN { print x^2, 1 - {x}, {x}*{x}, f, \"a-{x}\" }'",
            "9 4 9 out--3.txt a--3",
        ),
        ("echo $(({x}**2)) $(( (1) + {x} ** 2 )) $((1-{x})); bash -c 'echo $(({x}**2))'", "9 10 4\n9"),
        ("echo run-{x} '**{x}**'; awk 'BEGIN {}'", "run--3 **-3**"),
        ("true || echo '{x}^2' | bc", ""),  # There, the sign comes first.
    ],
)
def test_a_formula_that_is_right_is_not_refused(command, expected):
    space = {"x": {"type": "int", "low": -3, "high": 3}}
    assert not faults(command, space)
    assert run_template(command, space, {"x": -3}).strip() == expected


def test_text_that_a_second_shell_would_split_is_refused_unless_it_is_options():
    names, options = {"v": {"choices": ["a b", "c"]}}, {"v": {"choices": ["-O2 -g", ""]}}
    assert "'a b' as one argument" in faults("bash -c 'prog {v} 2'", names)
    assert not faults("""bash -c 'prog "{v}" 2'; prog {v} 2""", names) + faults("bash -c 'cc {v} a.c'", options)


def test_the_command_names_the_fix_before_anything_runs(bocli):
    bocli.sweep("awk 'BEGIN { print {x}^2 }' --beta {momentum}", space=ABSENCE | {"x": {"low": -1, "high": 1}})
    message = bocli.refuses("run")
    assert "Write ({x})" in message and "--beta={momentum}" in message


@pytest.mark.parametrize(
    ("text", "seconds"), [(90, 90), ("10m", 600), ("1h 30min", 5400), ("1.5 Hours", 5400), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert to_seconds(text) == seconds


@given(soup("1", "0", ".", "h", "m", "s", "x", " ", "-", "e999"))
def test_any_duration_is_positive_or_refused(text):
    with contextlib.suppress(ValueError):
        assert 0 < to_seconds(text) < np.inf
