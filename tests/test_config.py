import json
import resource

import jsonschema
import pytest
import yaml
from conftest import ROOT, study_of

from bocli import BocliError, Study

GOAL = "objective: {minimize: y}\n"


def load(tmp_path, text):
    (tmp_path / "bocli.yaml").write_text(text, encoding="utf-8")
    return Study.load(tmp_path / "bocli.yaml")


def test_all_errors_come_at_once_with_their_lines(bocli):
    bocli.configure("""
        space:
          a: {low: 5, high: 1}
          b: {low: 0, high: 1, log: true}
          c: {low: 0, hgih: 1}
          rate: {choices: [1, 2], default: 3}
          a: {low: 0, high: 1}
        objective:
          minimize: y
          timout: 3
          command: run {rtae}
        budget: {trials: many}
        """)
    lines = bocli.refuses("check").splitlines()
    expected = [
        (2, "Swap"),
        (3, "above 0"),
        (4, "'high'"),
        (5, "not among"),
        (6, "repeated from line 2"),
        (9, "'timeout'"),
        (10, "{rate}"),
        (11, "not a finite number"),
    ]
    assert len(lines) == len(expected)
    for line, (number, words) in zip(lines, expected):
        assert line.startswith(f"bocli.yaml:{number}: ") and words in line


def test_yaml_means_what_it_looks_like(tmp_path):
    study = load(
        tmp_path,
        "space:\n  lr: {low: 1e-4, high: 010, log: yes}\n"
        "  c: {choices: [NO, off, '1:30', 010, true, 1, 1.0, '1', null]}\n"
        "objective: {minimize: y, command: [python, {lr}, 1.10]}\n",
    )
    lr, c = study.config.space.values()
    assert (lr.low, lr.high, lr.log) == (1e-4, 10, True)
    assert json.dumps(c.choices) == '["NO", "off", "1:30", "010", true, 1, 1.0, "1", null]'
    assert study.config.objective_keys.command == ["python", "{lr}", "1.10"]


def test_a_version_a_label_and_a_path_stay_as_written(tmp_path):
    objective = "objective: {minimize: y, version: 1.10, labels: {y: 280}}\n"
    config = load(tmp_path, f"space: {{x: {{low: 0, high: 1}}}}\n{objective}history: ~no-such-user.jsonl").config
    assert (config.objective_keys.version, config.objective_keys.labels) == ("1.10", {"y": "280"})
    assert config.history == tmp_path / "~no-such-user.jsonl"


@pytest.mark.parametrize(
    "change",
    [
        lambda b: b"\xef\xbb\xbf" + b,
        lambda b: b.replace(b"\n", b"\r\n"),
        lambda b: b.decode().encode("utf-16"),
        lambda b: b"---\n" + b.rstrip(),
    ],
)
def test_a_config_as_editors_save_it(tmp_path, change):
    (tmp_path / "c.yaml").write_bytes(change((ROOT / "configs/lab.yaml").read_bytes()))
    assert Study.load(tmp_path / "c.yaml").config.space == Study.load(ROOT / "configs/lab.yaml").config.space


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no parameters"),
        ("- a\n", "not a config"),
        ("space:\n\tx: 1\n", ":2: .*tabs"),
        ("space:\n  x: {low: 0, high: 1\n" + GOAL, ":2: .*not valid YAML"),
        ("space: {x: {low: 0, high: 1}}\n", "no direction"),
        ("space: {x: {low: 0, high: 1}}\nminimize: y\n", "belongs under `objective:`"),
        ("space: {x: [0, 1]}\n" + GOAL, "not a parameter"),
        ("space: {x: {min: 0, max: 1}}\n" + GOAL, "'low'"),
        ("space: {x: {low: true, high: 2}}\n" + GOAL, "not a finite number"),
        ("space: {x: {low: 0, high: .inf}}\n" + GOAL, "not a finite number"),
        ("space: {x: {low: 0, high: '1,5'}}\n" + GOAL, "decimal point"),
        ("space: {x: {type: int, low: 0.5, high: 2}}\n" + GOAL, "whole number"),
        ("space: {x: {low: 0, high: 1, step: 0}}\n" + GOAL, "above 0"),
        ("space: {x: {low: 0,5, high: 1}}\n" + GOAL, "decimal point"),
        ("space: {x: {low:0, high: 1}}\n" + GOAL, "`low: 0`"),
        ("space: {x: {low: 0, high: 1}}\nobjective:\n  minimize:\n", "has no value"),
        ("space: {x: {low: 0, high: 1}}\nobjective:\n  minimize\xa0: y\n", "no-break space"),
        ("space: {python: {choices: [3.9, 3.10]}}\n" + GOAL, "versions in quotes"),
        ("space: {x: {choices: []}}\n" + GOAL, "0 choices"),
        ("space: {x: {choices: [a, a]}}\n" + GOAL, "twice"),
        ("space: {x y: {choices: [a]}}\n" + GOAL, "cannot be a name"),
        ("space: {id: {choices: [a]}}\n" + GOAL, "column"),
        ("space: {y: {choices: [a]}}\n" + GOAL, "is a parameter"),
        ("space: {a.b: {choices: [a]}, a-b: {choices: [a]}}\n" + GOAL, "BOCLI_PARAM_A_B"),
        ("space: {a: {choices: [u], when: {b: v}}, b: {choices: [v], when: {a: u}}}\n" + GOAL, "circle"),
        ("space: {a: {choices: [adam, sgd]}, b: {low: 0, high: 1, when: {a: [sdg]}}}\n" + GOAL, "'sgd'"),
        ("space: {temp: {low: 0, high: 1}}\nconstraints: [tmep < 1]\n" + GOAL, "'temp'"),
        ("space: {x: {low: 0, high: 1}}\nobjective: {minimize: y, timeout: soon}\n", "duration"),
        ("space: {x: {low: 0, high: 1}}\nobjective: {minimize: y, pattern: '('}\n", "regular expression"),
        ("space: {x: {low: 0, high: 1}}\nacquisition: {kind: uxb}\n" + GOAL, "'ucb'"),
        ("space: {x: {choices: [a, b]}}\nsearch: {method: cmaes}\n" + GOAL, "Use gp or tpe"),
        ("space: {x: {low: 0, high: 1}}\nobjective: {minimize: [y, z]}\nbudget: {target: 1}\n", "single objective"),
        ("space: {x: {low: 0, high: 1}}\nseed: -1\n" + GOAL, "seed"),
    ],
)
def test_a_faulty_config_names_the_cause(tmp_path, text, words):
    with pytest.raises(BocliError, match=words):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
            + "".join(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)),
            "expands",
        ),
        ("a: &a [*a]", "nested"),
        ("[" * 100_000, "nested"),
        ("#" * 600_000, "larger than"),
        (json.dumps({"space": {f"x{i}": {"choices": [1]} for i in range(1001)}}), "1,000 parameters"),
    ],
    ids=["alias bomb", "self reference", "deep", "long", "wide"],
)
def test_a_config_past_the_limits_is_refused_under_a_cap_on_memory(bocli, text, words):
    bocli.configure(text)
    result = bocli("trials", status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28)))
    assert words in result.stderr


def test_a_config_in_python_is_checked_too():
    with pytest.raises(BocliError, match=r"space\.x\.low"):
        study_of({"x": {"low": 2, "high": 1}})


def test_init_writes_a_config_that_runs_and_never_overwrites(bocli):
    assert "bocli init" in bocli.refuses("status")
    bocli("init")
    assert "loss=" in bocli("check", "--run").stdout
    assert not bocli.history.exists()
    bocli.write("bocli.yaml", "mine")
    assert "already exists" in bocli.refuses("init")
    assert bocli.read("bocli.yaml") == "mine"


def test_paths_are_relative_to_the_config_and_options_override_it(bocli):
    (bocli.folder / "sub").mkdir()
    bocli.write("sub/value", "0.25")
    bocli.write("sub/s.yaml", "space: {x: {low: 0, high: 1}}\nobjective: {minimize: y, command: cat value}\n")
    bocli.env["BOCLI_CONFIG"] = "sub/s.yaml"
    bocli("run", "--trials", 1)
    assert (bocli.folder / "sub/s.jsonl").exists()
    points = [
        bocli.json("suggest", "-n", 3, "--history", f"{name}.jsonl", "--seed", seed)
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    ]
    assert points[0] == points[1] != points[2]


def test_the_schema_accepts_the_examples_and_rejects_a_typo(bocli):
    schema = json.loads(bocli("schema").stdout)
    for path in (ROOT / "configs").glob("*.yaml"):
        text = path.read_text(encoding="utf-8").replace("1e-", "1.0e-")  # An editor reads YAML 1.2.
        jsonschema.validate(yaml.safe_load(text), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"space": {"x": {"lwo": 0}}, "objective": {"minimize": "y"}}, schema)


def choices(tmp_path, text):
    return load(tmp_path, f"space:\n  c:\n    choices: {text}\n{GOAL}").config.space["c"].choices


@pytest.mark.parametrize(
    "text",
    [
        "[water, 1,2-dichloroethane]",
        "[water,1,2-dichloroethane]",
        "[N,N-dimethylacetamide]",
        "[water, N,N dimethylacetamide]",
        "[2,2'-bipyridine, none]",
        "[butane-1,4-diol, 1,2,4-triazole]",
        "[trans,trans-farnesol, α,β-enone]",
        "[(R,R)-DIPAMP, BINAP]",
        "[(32, 16), (64, 8)]",
        "[0,25, 1,75]",
        "[1, 2,5, 4]",
        "[0,5 M, 1 M]",
        "[0,1,0,2]",
        "[500, 1,500]",
        "[1,000]",
        "[1,250,500, 10]",
        "[\n      0,25,\n      1,75]",
    ],
)
def test_a_comma_that_may_belong_to_a_choice_is_refused(tmp_path, text):
    with pytest.raises(BocliError, match=r":[34]: YAML cuts .* at the comma.* in quotes"):
        choices(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "[1,2,4]",
        "[0,5]",
        "[10,100,1000]",
        "[a,b]",
        "[adam,sgd, lion]",
        "[0.1,0.2, 0.5]",
        "[1e-3,1e-4, 1e-5]",
        "[1,2,4,\n      8,16]",
        "[4-bit,8-bit]",
        "[1-5,6-10]",
        "[0.9, 0.10, 1.10, 1.20]",
        "[a-b,c-d]",
        "[resnet-18,n-beats]",
        "[01,02,03]",
        "[-1,0,1]",
        "[1-butanol,2-butanol]",
        "[n-hexane,t-butanol, Pd(OAc)2]",
        '[water, "1,4-dioxane"]',
        '["1","4-dioxane"]',
        "\n    - 1,4-dioxane\n    - water",
    ],
)
def test_an_ordinary_list_needs_no_spaces(tmp_path, text):
    assert len(choices(tmp_path, text)) == len(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "space: {x: {low: 0, high: 2,500}}\n" + GOAL,
        "space: {x: {low: 0, high: 1, label: Time, total}}\n" + GOAL,
        "space: {s: {choices: [1, 4-ol, '1,4-ol'], default: 1,4-ol}}\n" + GOAL,
        "space: {s: {choices: [1, 4-ol, '1,4-ol']}, x: {low: 0, high: 1, when: {s: [1,4-ol]}}}\n" + GOAL,
        "space: {x: {low: 0, high: 1}}\nconstraints: [x <= 0,5]\n" + GOAL,
        "space: {x: {low: 0, high: 1}}\nconstraints: [max(x, 0.2) <= 1]\n" + GOAL,
        "space: {x: {low: 0, high: 1}}\nobjective: {minimize: y, command: [train, --use, a,b, {x}]}",
    ],
)
def test_a_comma_is_named_wherever_it_cuts_a_value(tmp_path, text):
    with pytest.raises(BocliError, match="at the comma"):
        load(tmp_path, text)


def test_a_tag_gives_a_value_its_type(tmp_path):
    text = "!!seq [!!str 2.50, !!str true, !!int '7', !!int 0x10, !!float 2, !!bool no, !!null '']"
    assert json.dumps(choices(tmp_path, text)) == '["2.50", "true", 7, 16, 2.0, false, null]'


@pytest.mark.parametrize(
    "text", ["[!env HOME]", "[! a]", "!!set {a, b}", "[!!int 1.5]", "[!!int 010]", "[!!float .inf]", "!!str [a]"]
)
def test_a_tag_that_is_unknown_or_does_not_fit_is_refused(tmp_path, text):
    with pytest.raises(BocliError, match=r":3: .* tag"):
        choices(tmp_path, text)


def test_in_a_merge_own_keys_win_and_then_the_earlier_source(tmp_path):
    space = (
        "space:\n  a: &a {low: 1, high: 2, label: 1.10}\n  b: &b {<<: *a, high: 8, log: true}\n"
        "  c: {low: 0.5, <<: [*a, *b]}\n"
    )
    c = load(tmp_path, space + GOAL).config.space["c"]
    assert (c.low, c.high, c.log, c.label) == (0.5, 2, True, "1.10")
    for merge, words in (("{<<: 3}", "merges keys"), ("{<<: *a, <<: *b}", "repeated"), ("&d {<<: *d}", "nested")):
        with pytest.raises(BocliError, match=words):
            load(tmp_path, f"{space}  d: {merge}\n{GOAL}")
