"""Metrics in what programs print."""

import contextlib
import json
import math
import subprocess

import pytest
from conftest import soup, study_of
from hypothesis import given
from hypothesis import strategies as st

from bocli import Study
from bocli.config.checks import requirement
from bocli.core.units import converted
from bocli.core.values import to_text
from bocli.run.reading import output
from bocli.run.reading.metrics import MetricReader
from bocli.run.reading.quantity import Unreadable

EARLIER = "loss=7\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Gives the metric's value, with its unit if it has one, or the message of the failure."""
    files = [tmp_path_factory.mktemp("logs") / name for name in ("stdout", "stderr")]

    def read(stdout, name="loss", stderr="", **keys):
        for path, text in zip(files, (stdout, stderr)):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        reader = MetricReader.of(study_of({"p": {"choices": [1]}}, {"minimize": name, **keys}).config)
        try:
            value, unit = reader.read(files, 99)[name]
        except Unreadable as error:
            return str(error)
        return (value, unit) if unit else value

    return read


def short(value):
    return repr(value)[:40]


@pytest.mark.parametrize(
    "text",
    [
        "loss=3e-1\nval_loss=9 val/loss=9 --loss=9 loss_2=9 Loss=9",
        "\x1b[32mloss\x1b[0m: \x1b[1m+.3\x1b[0m",
        " 10%|#  | loss=3\r100%|###| 9/9 [00:01<00:00, 9.1it/s, loss=0.3]\r\n",
        '{"loss": 0.3, "val": {"loss": 9}, "text": "loss=9 }"}',
        'start\n{\n  "loss": 0.3,\n  "val": {\n    "loss": 9\n  }\n}\nend',
        '12:00:01,5 INFO {"val": {"loss": 9}, "loss": "0.3"}',
        '{"run": {"loss": 0.3}}',
        '{"history": [{"loss": 9}, {"loss": 0.3}]}',
        "{'loss': np.float64(0.3),\n 'val': {'loss': 9}}",
        json.dumps({"loss": 0.3, "history": [{"loss": 9, "step": 1}] * 12_000}, indent=2),
        "32/32 ━━━━ 0s 2ms/step - accuracy: 0.9 - loss: 0.3 - val_loss: 0.4",
        "loss: array([0.3])",
        "loss: tensor(0.3000, device='cuda:0')",
        "loss: tf.Tensor(0.3, shape=(), dtype=float32)",
        "loss: <tf.Tensor: shape=(), dtype=float64, numpy=0.3>",
        "┃ Test metric ┃ DataLoader 0 ┃\n│    loss     │     0.3      │\n└──┘",
        "wandb:   loss 0.3",
        "| epoch 003 | loss 0.3 | ppl 1.2",
        "iter 10 loss 0.3 acc 0.9",
        "loss after 10 epochs: 0.3",
        "the loss is 0.3.",
        "loss: [1] 0.3",
        " loss =   3.0D-01",
        "loss = 3.0f-1",
        "loss=0.3 ± 0.1",
        "The final loss = 0.3. Done",
        "2027-01-02 10:00:00,123 INFO loss=0.3",
        "INFO:root:loss=0.3",
        "Training finished with loss=0.3",
        "opt=adam loss=0.3 s=5",
        "took 12 ms loss=0.3 improved",
        "epoch 3 loss=0.3 val/acc=0.9",
        "loss=0.3 128 samples",
        "loss 0.3 k 10",
        "SUCCESS loss=0.3",
        "epoch 9 loss: 0.4\nBest loss: 0.3",
        "fold=5 loss=0.4\nmean loss=0.3",
        "loss=0.3\nsaved loss plot\nplotted the loss 3 times\nloss is low",
        "loss: 0.3, val loss: 9",
        "training....loss=0.3",
        "loss.........: 0.3",
        "loss=0.3\nNew best loss: 0.3",
        "loss=0.3\nSGDRegressor(alpha=1, loss='huber')",
        "loss=0.3\nt.py:3: UserWarning: sizes differ\n  loss = mse(a, b)",
        "loss=0.3\n" + "noise " * 200_000,
        "x" * 600_000 + " loss=0.3 " + "y" * (output.BLOCK - 5),
    ],
    ids=short,
)
def test_an_ordinary_last_mention_is_read(read, text):
    assert read(EARLIER + text) == 0.3


@pytest.mark.parametrize(
    "value",
    [
        *["nan", "-inf", "None", "NA", "1e999", "", "diverged", "********", "-1.#IND", "1.#QNAN", "<0.001", "∞", "--"],
        *["1\u202f234", "12 345 678", "1,234.5", "0,3", "1'234", "1.2.3", "1:30", "0x1F", "2M", "3/4", "1e", "1½"],
        *["2 x 10^-3", "2×10⁻³", "10^-3", "1.5 E-3", "0.25-101", "0.3+0.1j", "1 min 30", "1m30", "2027-01-02"],
        *["12:30:05", "[1] NA"],
        *["[0.4, 0.3]", "0.4 0.3", "0.9 -> 0.3", "Fraction(3, 4)", "0.9loss=0.3", '{"mean": 1}'],
    ],
)
def test_a_last_value_that_is_not_one_number_fails_whatever_came_before(read, value):
    assert isinstance(read(f"{EARLIER}loss: {value}\n5", stderr=EARLIER), str)
    assert isinstance(read("", stderr=f"{EARLIER}loss={value}"), str)


@pytest.mark.parametrize(
    "text",
    [
        "loss nan",
        "loss is NaN, stopping",
        '{"loss": null}',
        "│ loss │ 0.3 │ 0.4 │",
        "| step | loss |\n| 2 | 0.3 |",
        "step,loss\n2,0.3",
        "loss diverged",
    ],
)
def test_other_last_mentions_that_cannot_be_read(read, text):
    assert isinstance(read(EARLIER + text), str)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12.5ms", (12.5, "ms")),
        ("12.5 µs ± 1 µs", (12.5, "µs")),
        ("1.2 +/- 0.1 s", (1.2, "s")),
        ("2 min 5 s", (125, "s")),
        ("1h2m3.5s", (3723.5, "s")),
        ("1 minute and 2 seconds", (62, "s")),
        ("1 day, 0:00:01.5", (86401.5, "s")),
        ("1:01.25", (61.25, "s")),
        ("5s 2ms/step", (5, "s")),
        ("93.5 %", (93.5, "%")),
        ("$12.50", (12.5, "$")),
        ("56.25k req/s", (56250, "req/s")),
        ("40 requests per minute", (40, "requests/minute")),
        ("1.5 million", 1.5e6),
        ("1.5 GiB used", (1.5, "GiB")),
    ],
)
def test_a_number_is_read_with_its_unit(read, text, expected):
    assert read(f"loss: {text}") == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("P@1", "N\t3000\nP@1\t0.125\nP@10\t0.5", 0.125),
        ("Requests/sec", "Requests/sec: 748868.53\nTransfer/sec:    606.33MB", 748868.53),
        ("Latency", "    Latency   635.91us    0.89ms  12.92ms   93.69%\n  Latency Distribution", (635.91, "us")),
        ("Time", "  Time (mean ± σ):     102.3 ms ±   1.2 ms    [User: 1.0 ms, System: 0.5 ms]", (102.3, "ms")),
        ("real", "\nreal\t1m1.250s\nuser\t0m0.001s", (61.25, "s")),
        ("Maximum resident set size", "\tMaximum resident set size (kbytes): 1920", (1920, "kbytes")),
        (
            "Elapsed (wall clock) time (h:mm:ss or m:ss)",
            "Elapsed (wall clock) time (h:mm:ss or m:ss): 0:01.50",
            (1.5, "s"),
        ),
        ("mAP@0.5", "mAP@0.5: 0.6 mAP@0.5:0.95: 0.4", 0.6),
        ("mAP@0.5:0.95", "mAP@0.5:0.95=0.4 mAP@0.5=0.6", 0.4),
        ("valid-rmse", "[9]\tvalid-rmse:0.5\ttrain-rmse:0.1", 0.5),
        ("valid_0's l2", "[9]\tvalid_0's l2: 0.5\ttraining's l2: 0.1", 0.5),
        ("val loss", "step 9: val loss 4.5, train loss 4.1", 4.5),
        ("val.loss", '{\n  "val": {\n    "loss": 9\n  },\n  "loss": 0.3\n}', 9),
        ("λ/2", json.dumps({"λ/2": 4}), 4),
        ("loss", "val loss: 9\nval loss: 4", 4),
        ("loss", "train loss: 9\nFinal loss: 4", 4),
        ("loss", "step 1 loss 9\n4", 4),
        ("loss", "[1] 4", 4),
        ("loss", "9\n4 ms", (4, "ms")),
    ],
    ids=short,
)
def test_a_metric_goes_by_its_printed_name(read, name, text, expected):
    assert read(text, name) == expected


@pytest.mark.parametrize(
    "text",
    [
        "policy loss=1 value loss=2",
        "epoch 1 val loss: 2\nepoch 2 train loss: 1\nepoch 3 train loss: 1",
        "loss (train): 1\nloss (test): 2",
        '{"train": {"loss": 1}, "val": {"loss": 2}}',
        "loss=1\nbaseline loss=2",
        "epoch 1 loss=1\nval loss=2",
        "epoch 1 loss=1\nepoch 1 total loss=2",
    ],
)
def test_a_name_that_fits_two_metrics_fails(read, text):
    assert "is ambiguous" in read(text)


@pytest.mark.parametrize("keys", [{}, {"pattern": r"loss=([\d.]+)"}])
def test_a_run_that_diverges_on_stderr_is_not_given_its_value_on_stdout(read, keys):
    assert "nan" in read(EARLIER, stderr="loss=6\nloss=nan\nbye", **keys)
    for harmless in ("loss=nan\nloss=6", "settings: loss=mse", "val_loss: nan", "loss is nan, skipping this batch"):
        assert read(EARLIER, stderr=harmless, **keys) == 7


def test_a_number_that_may_belong_to_the_next_name_is_not_taken(read):
    go = "BenchmarkSort-8   1000   1234 ns/op   56 B/op"
    for name, text in (("ns/op", go), ("BenchmarkSort-8", go), ("real", "  0.50 real  0.30 user  0.10 sys")):
        assert "objective.pattern" in read(text, name)
    assert read(go, pattern=r"(\S+) ns/op") == (1234, "ns/op")


def test_a_key_in_json_too_large_to_hold_is_read_only_if_it_is_the_outer_one(read):
    rows = '{"loss": 9, "text": "%s"}, ' % ("x" * 2000) * (output.LARGEST_BLOCK // 2000)
    assert "too large" in read(f'{{"loss": 1, "rows": [{rows}{{"loss": 9}}]}}')
    assert read(f'{{"rows": [{rows}{{}}], "loss": 1}}') == 1


def test_another_metrics_name_is_no_mention(read):
    assert read("loss: 1\nval loss: 2", record="val loss") == 1


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"loss=([\d.]+)", "loss=7\nloss=nan", str),
        (r"loss=([\d.]+)", "loss=7\nloss=-2", str),
        (r"loss=(\S+)", "loss=7\nloss=\n", str),
        (r"loss: (\d\S*)", "loss: 7\n" + "noise\n" * 50_000 + "loss: failed", str),
        (r"^([\d.]+)$", "7\nnan", str),
        (r"took (\S+) ms", "took 900 ms\ntook 1.2 s", str),
        (r"([\d.]+) ms", "1,234.5 ms", str),
        (r"([\d.]+)s", "1m30s", str),
        (r"(\d+) ms", "took 1 234 ms", str),
        (r"([\d.]+) ms", "run 1: 900 ms\nrun 2: 1.2 s", str),
        (r"^([\d.]+)$", "2\n100% done\nNone of them failed", 2),
        (r"(?<=v=)[\d.]+", "v=7\nv=NA", str),
        (r"([\d.]+) ms", "query 900 ms\ndone in 3 s", (900, "ms")),
        (r"loss.*?([\d.]+)", "loss -2", str),
        (r"loss=(\d+)", "loss=1 234", str),
        (r"loss=([\d.]+)", "loss=1e-05", 1e-5),
        (r"loss (\d\S*)", "loss 2,\nsaved loss plot", 2),
        (r"loss=(\S+) \(val\)", "loss=2 (val)\nloss=nan (train)", 2),
        (r"took (\S+) ms", "took 2 ms\ntook 5 steps", (2, "ms")),
        (r"took ([\d.]+)", "took 2 min", (2, "min")),
        (r"took (.+)", "took 1 min 2 s", (62, "s")),
        (r"used (\d+)[KM]", "used 2M", (2, "M")),
        (r"^ok,\d+,(\d+)", "ok,1,2,3", 2),
        (r"right: (\d+)", "right: 85/100", 85),
        (r"\d+\.\d+", "2.5\nwrote 3 files", 2.5),
        (r"(?i)(?:err|loss) (?P<loss>\S+)", "ERR 2", 2),
    ],
    ids=short,
)
def test_a_pattern_gives_the_last_value_whole_or_fails(read, pattern, text, expected):
    found = read(text, pattern=pattern)
    assert isinstance(found, str) if expected is str else found == expected


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("seconds=3", {}, 99),
        ("took 3", {"pattern": r"took (\S+)"}, 3),
        ("took 3 n=1", {"pattern": r"took (\S+)", "require": "n > 0"}, 3),
        ("accuracy 3", {"pattern": r"accuracy (\S+)", "require": "acc > 0"}, 99),
        ("seconds=3 n=1", {"result_file": "out", "require": "n > 0"}, 3),
        ("n=1", {"result_file": "out", "require": "n > 0"}, (99, "seconds of run time")),
        ("3", {"result_file": "out"}, 3),
    ],
)
def test_the_built_in_seconds_give_way(read, text, keys, expected):
    assert read(text, "seconds", **keys) == expected


@given(
    st.floats(-1e300, 1e300),
    st.sampled_from(["loss={}", "a=1, loss: {}, b=2", '{{"loss": {}}}', "[loss = {}]", "| loss | {} |", "loss\t{}"]),
    st.sampled_from([repr, to_text]),
)
def test_any_number_survives_printing(read, number, form, write):
    assert read(EARLIER + form.format(write(number))) == number


@given(
    st.binary(max_size=40)
    | soup(*["=", "{", "}", '"y":', "1", "e", "-", ".", "[", "m", "s", ":", "k", ",", "\x1b["], " ", "\n").map(
        str.encode
    ),
    st.sampled_from([{}, {"pattern": r"loss=([\d.]+)"}]),
)
def test_whatever_follows_the_last_mention_the_earlier_value_is_not_taken(read, content, keys):
    found = read(b"loss=7654\nloss=" + content, **keys)
    value = found[0] if isinstance(found, tuple) else found
    assert isinstance(value, str) or (math.isfinite(value) and value != 7654)


@pytest.mark.parametrize(
    ("unit", "to", "factor"),
    [
        ("s", "ms", 1000),
        ("minutes", "sec", 60),
        ("µs/op", "ns/op", 1000),
        ("MiB", "kbytes", 1048.576),
        ("GB/s", "MB/min", 60_000),
        ("req/s", "reqs/min", 60),
        *[(*pair, None) for pair in [("%", ""), ("", "ms"), ("MB", "s"), ("Mb", "MB"), ("it/s", "s/it"), ("kg", "g")]],
    ],
)
def test_units_are_converted_or_refused(unit, to, factor):
    with contextlib.nullcontext() if factor else pytest.raises(ValueError, match="first printed"):
        assert converted(1, unit, to) == factor


def values(bocli):
    return [trial["metrics"].get("y") for trial in bocli.json("trials")]


def test_a_study_keeps_its_first_unit(bocli):
    bocli.write("times", "1.5s\n500ms\n250 ms\n250 ms\n1m0s\n1 min\n3\n3\n")
    bocli.sweep("echo took $(head -1 times); sed -i.old 1d times", {"pattern": "took ([0-9.]+)", "repeats": 2})
    bocli("run", "--trials", 1)
    assert "without a unit, and was first printed in 's'" in bocli("run", "--trials", 4).stderr
    assert values(bocli) == [1, 0.25, 60, None]
    bocli.write("times", "20ms\n")
    assert "y=0.02 s in" in bocli("check", "--run").stdout and "y=0.25 s" in bocli("status").stdout


def test_first_trials_that_run_side_by_side_agree_on_a_unit(bocli):
    wait = "touch $BOCLI_TRIAL; until [ -e 1 -a -e 2 ]; do sleep 0.02; done"
    bocli.sweep(f"{wait}; [ $BOCLI_TRIAL = 1 ] && echo y=2MB || echo y=2000kB")
    bocli("run", "-j", 2, "--trials", 2)
    assert values(bocli) in ([2, 2], [2000, 2000])


def test_pruning_compares_in_one_unit(bocli):
    script = "for i in 1 2 3; do echo step=$i y={t}; [ $i$BOCLI_TRIAL = 23 ] && sleep 60; sleep 0.15; done"
    bocli.sweep(script, {"prune": {"step": "step"}}, space={"t": {"choices": ["2s", "900ms", "1min"]}})
    for t in ("2s", "900ms", "1min"):
        bocli("probe", f"t={t}")
    bocli("run", "--trials", 3)
    trials = Study.load(bocli.folder / "bocli.yaml").trials
    assert [(t.state, t.curves["y"][0][1]) for t in trials] == [("done", 2), ("done", 0.9), ("pruned", 60)]


def test_printed_names_serve_wherever_a_metric_does(bocli):
    objective = {"minimize": "val loss", "require": "val/acc >= 0.5 and P@1 > 0", "record": "AP[IoU=0.5]"}
    line = "echo 'val loss: 3, right 0.9, top 0.25, AP[IoU=0.5] = 1'"
    bocli.sweep(line, objective | {"pattern": r"right (?P<val/acc>\S+) top (?P<P_1>\S+)"})
    bocli("run", "--trials", 1)
    bocli("register", "x=0.5", "val loss=4", "val/acc=1", "P@1=1", "AP[IoU=0.5]=2")
    bocli.write("s.csv", bocli("trials", "--format", "csv").stdout.splitlines()[0] + "\n,,0.25,5,1,1,1,\n")
    bocli("register", "--csv", "s.csv")
    assert [len(trial["metrics"]) for trial in bocli.json("trials")] == [4, 4, 4]
    bocli("best", "--require", "val loss < 3 or P@1 > 0.5", status=1)
    exports = bocli("best", "--require", "val loss <= 3", "--format", "env").stdout
    script = exports + "echo $BOCLI_METRIC_VAL_LOSS $BOCLI_METRIC_P_1 $BOCLI_METRIC_VAL_ACC"
    assert subprocess.check_output(["sh", "-ec", script], text=True) == "3.0 0.25 0.9\n"


@pytest.mark.parametrize(
    ("text", "known", "names"),
    [
        ("mAP@0.5:0.95 >= 0.4 and not top-1 acc < 1e-3", [], {"mAP@0.5:0.95", "top-1 acc"}),
        ("abs(a / b - 1) < 2*c/10", [], {"a", "b", "c"}),
        ("a/b < 1 and a-1 > 0", ["a", "b"], {"a", "b"}),
        ("val/loss < loss", ["loss"], {"val/loss", "loss"}),
        ("mAP50-95 > 0.3", ["mAP50"], {"mAP50-95"}),
        ("Time (s) < 3 or valid_0's l2 in [1, 2]", ["Time (s)"], {"Time (s)", "valid_0's l2"}),
    ],
)
def test_names_in_a_requirement(text, known, names):
    assert requirement(text, known).names == names


def test_studies_take_turns_with_a_result_file_and_leave_no_lock(bocli):
    command = "mkdir busy || exit; rm -rf out; mkdir out; echo y={x} > out/y; sleep 0.2; rmdir busy"
    bocli.sweep(command, {"result_file": "out/y"})
    runs = [bocli.start("run", "--trials", 4, "--history", f"{n}.jsonl", "--seed", n) for n in (1, 2)]
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    trials = [trial for n in (1, 2) for trial in bocli.json("trials", "--history", f"{n}.jsonl")]
    assert [trial["metrics"].get("y") == trial["params"]["x"] for trial in trials] == [True] * 8
    assert not list(bocli.folder.rglob("*bocli-lock"))
