"""The parsers that we wrote: command templates, metric output and durations."""

import contextlib
import os
import subprocess

import numpy as np
import pytest
from conftest import soup, study_of
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli.core.trial import Trial, trial_variables
from bocli.core.values import to_number, to_seconds, to_text
from bocli.run import output
from bocli.run.template import Template

FLOATS = st.floats(-1e300, 1e300)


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
    assert template.mentioned or template.argv({})[-1] == command


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("loss=1\nloss=-2.5e-3\nval_loss=9 val/loss=9 --loss=9 loss_2=9", -0.0025),
        ("\x1b[32mloss\x1b[0m: \x1b[1m+.5\x1b[0m", 0.5),
        (" 10%|#  | loss=3\r100%|###| loss=2, acc=1\r\n", 2),
        ('{"loss": 0.3, "val": {"loss": 9}, "text": "loss=9"}', 0.3),
        ("{'loss': np.float64(0.25)}", 0.25),
        ('start\n{\n  "loss": 0.3,\n  "val": {\n    "loss": 9\n  }\n}\nend', 0.3),
        ('12:00:01,5 INFO {"loss": 0.3, "val": {"loss": 9}}', 0.3),
        ("{'loss': 0.3, 'val': {'loss': 9}}", 0.3),
        ("32/32 ━━━━ 0s 2ms/step - accuracy: 0.9 - loss: 0.25 - val_loss: 0.4", 0.25),
        ("loss=9\nloss: array([0.3])", 0.3),
        ("loss: $12.50", 12.5),
        ("The final loss = 4. Done", 4),
        ("loss: 7\nloss: computing", 7),
        ("loss=5\n" + "noise " * 200_000, 5),
        ("x" * 600_000 + " loss=123456 " + "y" * (output.BLOCK - 5), 123456),
        ("loss is low", None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_metric_is_found_whole(tmp_path, text, expected):
    (tmp_path / "out").write_text(text, newline="")
    assert output.last_named(tmp_path / "out", "loss") == expected


def test_a_dotted_name_finds_a_key_of_indented_json(tmp_path):
    (tmp_path / "out").write_text('{\n  "val": {\n    "loss": 9\n  },\n  "loss": 0.3\n}')
    assert output.last_named(tmp_path / "out", "val.loss") == 9


@pytest.mark.parametrize(
    "text",
    [
        "1\u202f234",
        "2 x 10^-3",
        "nan",
        "-inf",
        "None",
        "1e999",
        "1,234.5",
        "0,3",
        "1.2.3",
        "1:30",
        "1m30s",
        "0x1F",
        "2k",
        "1.5D-3",
        "3/4",
    ],
)
def test_a_metric_that_is_no_plain_number_is_a_failure(text):
    with pytest.raises(output.Unreadable):
        output.named(f"loss=1 loss={text}", "loss")


@given(
    FLOATS, st.sampled_from(["y={}", "a=1, y: {}, b=2", '{{"y": {}}}', "[y = {}]"]), st.sampled_from([repr, to_text])
)
def test_any_number_survives_printing(number, form, write):
    assert output.named(form.format(write(number)), "y") == to_number(write(number)) == number


@given(
    st.binary(max_size=40) | soup("y", "=", "{", "}", '"y":', "1", "e", "-", ".", "[", "\n", "\x1b[").map(str.encode)
)
def test_any_output_gives_a_finite_number_or_none(content):
    with contextlib.suppress(output.Unreadable):
        assert np.isfinite(output.named(output.clean(content), "y") or 0)


@pytest.mark.parametrize(
    ("text", "seconds"), [(90, 90), ("10m", 600), ("1h 30min", 5400), ("1.5 Hours", 5400), ("250ms", 0.25)]
)
def test_durations(text, seconds):
    assert to_seconds(text) == seconds


@given(soup("1", "0", ".", "h", "m", "s", "x", " ", "-", "e999"))
def test_any_duration_is_positive_or_refused(text):
    with contextlib.suppress(ValueError):
        assert 0 < to_seconds(text) < np.inf
