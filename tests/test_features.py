"""`features`: a sheet of numbers about each choice."""

import itertools
import statistics

import numpy as np
import pytest
from conftest import optimise, study_of

from bocli import BocliError
from bocli.model.embedding import Embedding, Reliance
from bocli.model.kernel import Kernel, distances

SIZES = {"L1": 1.5, "L2": 2.5, "L3": 3.25, "L4": 4.5, "L5": 5.5, "L6": 6.5}
CLEAN = "ligand,size,charge\n" + "".join(f"{n},{s},{i % 3}\n" for i, (n, s) in enumerate(SIZES.items()))


@pytest.fixture
def described(tmp_path):
    def study(text, seed=0, **keys):
        (tmp_path / "ligands.csv").write_bytes(text.encode())
        return study_of({"ligand": {"features": tmp_path / "ligands.csv", **keys}}, seed=seed)

    return study


def untried(study):
    """What is predicted of L2 and L5, where the result is the size."""
    for name in ("L1", "L3", "L4", "L6"):
        study.register(None, SIZES[name], params={"ligand": name})
    return [study.predict({"ligand": name})["y"].mean for name in ("L2", "L5")]


def sheet(table):
    rows = [["ligand", *(f"f{j}" for j in range(table.shape[1]))], *([f"L{i}", *row] for i, row in enumerate(table))]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_the_sheet_gives_the_choices_and_the_history_notes_it(bocli):
    bocli.write("ligands.csv", CLEAN)
    bocli.configure(space={"ligand": {"features": "ligands.csv"}})
    checked = bocli("check").stdout
    assert "one of L1, L2, L3, L4, L5, L6" in checked and "ligands.csv, 2 useful columns" in checked
    assert bocli.json("suggest")[0]["params"]["ligand"] in SIZES
    bocli.write("ligands.csv", CLEAN.replace("3.25", "3.5"))
    assert "ligands.csv has changed" in bocli("suggest").stderr
    (bocli.folder / "ligands.csv").unlink()
    assert "bocli.yaml:1: space.ligand.features: ligands.csv cannot be read" in bocli.refuses("suggest")


def test_a_choice_without_a_row_is_named_before_any_trial_is_spent(bocli):
    bocli.write("ligands.csv", CLEAN)
    bocli.configure(space={"ligand": {"features": "ligands.csv", "choices": ["L1", "XPhos", "L2"]}})
    assert "ligands.csv has no row for 'XPhos'" in bocli.refuses("suggest")
    bocli("register", "ligand=L1", "y=2")  # A result is never held up by the sheet.


def test_untried_choices_are_predicted_by_their_features(described):
    small, large = untried(described(CLEAN))
    assert small + 1 < large


def rewritten(row):
    return "".join(row(line, *text.split(",")) + "\n" for line, text in enumerate(CLEAN.splitlines()))


@pytest.mark.parametrize(
    "text",
    [
        rewritten(lambda i, n, s, c: f"{n},{c},7,{s},,{s},text {i},n/a,{float(s) * 1e300 if i else 'huge'}"),
        "\ufeffDescriptors;;\r\nExported;2024\r\n\r\n"
        + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        CLEAN.replace("ligand", "Name").replace("charge\n", "charge\n,Å,e\n").replace(",", "\t"),
        "From the DFT run\n" + CLEAN.replace("ligand", "Name"),
        rewritten(lambda i, n, s, c: f"{i - 1 if i else ''},{n},{s},{c}"),
        rewritten(lambda i, n, s, c: f"{n},{s},{c},0,0" if i else "name,0,1,2,3"),
        rewritten(lambda i, n, s, c: f"{n},{s},{c}" if i else ",0,1"),
        CLEAN.replace("L", "l") + "other,99,99\n" + CLEAN.replace("L", "l"),
    ],
    ids=["idle columns", "excel", "units", "title", "pandas", "numbered", "unnamed", "joined"],
)
def test_a_sheet_as_it_comes_gives_what_the_clean_one_does(described, text):
    assert untried(described(text, choices=list(SIZES))) == pytest.approx(untried(described(CLEAN)))


@pytest.mark.parametrize("gap", ["", "NA", "#N/A", "nan", "-inf", "n/a", "-", "n.d."])
def test_a_gap_is_at_the_mean_of_its_column(described, gap):
    mean = statistics.mean(size for name, size in SIZES.items() if name != "L3")
    with_gap, with_mean = (untried(described(CLEAN.replace("3.25", str(cell)))) for cell in (gap, mean))
    assert with_gap == pytest.approx(with_mean)


def test_names_stay_as_they_are_written(described):
    def choices(*names):
        text = "name,size\n" + "".join(f"{name},{size}\n" for size, name in enumerate(names))
        return {trial.params["ligand"] for trial in described(text).suggest_batch(9)}

    assert choices("3.10", "3.1", "007", '"1,4-dioxane"', "true") == {"3.10", "3.1", "007", "1,4-dioxane", "true"}
    assert choices(12, 7, 100) == {12, 7, 100}


@pytest.mark.parametrize(
    "footer", ["Total,23.75,6\n", "Mean,3.96,1\nMax:,6.5,2\nStd. dev.,1.9,\n", "Source: DFT run 7\n", "Unit,Å,e\n"]
)
def test_a_footer_is_no_choice(described, footer):
    assert described(CLEAN + footer).config.space["ligand"].choices == list(SIZES)


def test_a_choice_may_have_the_name_of_a_summary(described):
    text = "ligand,size\nfirst,1\nmax,5\nlast,3\nmean,4\n"
    assert described(text).config.space["ligand"].choices == ["first", "max", "last", "mean"]


def test_choices_with_the_same_features_can_still_differ(described):
    study = described("ligand,size\nA,1\nB,1\nC,2\nD,3\n")
    for name, y in zip("ABCDABCD", (1, 9, 5, 4) * 2):
        study.register(None, y, params={"ligand": name})
    assert [study.predict({"ligand": name})["y"].mean for name in "AB"] == pytest.approx([1, 9], abs=0.5)


def test_features_that_never_differ_change_nothing(described):
    def tried(study):
        return [trial.params for trial in optimise(study, lambda params: SIZES[params["ligand"]], 6).trials]

    constant = "ligand,size\n" + "".join(f"{name},1\n" for name in SIZES)
    assert tried(described(constant)) == tried(study_of({"ligand": {"choices": list(SIZES)}}))


def test_the_best_of_many_choices_is_found_after_trying_few(described):
    table = np.random.default_rng(0).normal(size=(2000, 2)).round(4)
    losses = {f"L{i}": loss for i, loss in enumerate(((table - [0.8, -0.5]) ** 2).sum(axis=1))}
    study = optimise(described(sheet(table)), lambda params: losses[params["ligand"]], 25)
    assert study.best().metrics["y"] <= sorted(losses.values())[3]


def test_many_measures_of_one_thing_do_not_drown_another():
    rng = np.random.default_rng(0)
    size, charge = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])
    table = np.column_stack([size[:, None] + 0.01 * rng.normal(size=(4, 50)), charge])
    [[by_size, by_charge]] = Embedding(table, Reliance(0.15, 4, 4)).distances(np.array([0.0]), np.array([1.0, 2.0]))
    assert by_charge == pytest.approx(by_size, rel=0.05)


def test_the_kernel_is_sound_with_absent_and_removed_choices():
    rng, unordered = np.random.default_rng(0), np.array([True, False])
    embeddings = {0: Embedding(rng.normal(size=(6, 3)), Reliance(0.15, 4, 4))}
    x = np.column_stack([np.arange(20) % 10 - 1, rng.random(20)])

    def kernel(logs):
        return Kernel(np.exp(logs[:2]), np.exp(logs[2:]), unordered, embeddings=embeddings)

    logs = rng.normal(size=6)
    matrix, gradients = kernel(logs).with_gradients(x, distances(x, x, unordered, embeddings))
    assert kernel(logs)(x, x) == pytest.approx(matrix) and kernel(logs).diagonal(x) == pytest.approx(matrix.diagonal())
    assert np.linalg.eigvalsh(matrix).min() > 0
    for gradient, step in zip(gradients, 1e-5 * np.eye(6)):
        assert gradient == pytest.approx((kernel(logs + step)(x, x) - kernel(logs - step)(x, x)) / 2e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no numbers"),
        ("ligand,colour\nL1,red\n", "has no numbers"),
        (CLEAN.partition("\n")[2], "has no header"),
        ("size,ligand,charge\n1.5,L1,0\n2.5,L2,1\n", "a later one is titled ligand"),
        (CLEAN + "L2,9,9\n", r"ligands.csv:8: 'L2' differs from line 3"),
        (CLEAN + ",9,9\n", r"ligands.csv:8: this row has no name"),
        (CLEAN + "1,4-dioxane,9,9\n", r"ligands.csv:8: this row has more cells"),
        (CLEAN + 'L7,"1,200",9\n', r"ligands.csv:8: size: '1,200' could hold a decimal mark"),
        (CLEAN.replace("3.25", "1.2.3"), r"ligands.csv:4: size: '1.2.3' is not a number"),
        (CLEAN.replace("3.25", "O.5"), r"ligands.csv:4: size: 'O.5' is not a number"),
        (CLEAN + "Mean,70,9\n", r"ligands.csv:8: 'Mean' reads as a summary"),
        (sheet(np.ones((2, 5000))), "more than 5,000 columns"),
        (sheet(np.ones((20_001, 1))), "there are 20001 choices"),
    ],
    ids=itertools.count(),
)
def test_a_faulty_sheet_is_refused_with_its_line(described, text, message):
    with pytest.raises(BocliError, match=message):
        described(text).suggest()
