import csv
import io
import itertools

import pytest
from conftest import box, soup, study_of
from hypothesis import given
from hypothesis import strategies as st

from bocli import BocliError
from bocli.config.sheets import read_sheet
from bocli.report.formats import render
from bocli.sheet.importing import import_sheet

SPACE = {
    "temp": {"low": 20, "high": 2000, "unit": "°C", "label": "Bath temperature"},
    "solvent": {"choices": ["water", "DMF"]},
}
CLEAN = "temp,solvent,yield,note\n20.5,water,41.25,first\n1200,DMF,0.125,\n30,DMF,failed,\n"
EXPECTED = [
    {
        "id": 1,
        "state": "done",
        "params": {"temp": 20.5, "solvent": "water"},
        "metrics": {"yield": 41.25},
        "note": "first",
    },
    {"id": 2, "state": "done", "params": {"temp": 1200, "solvent": "DMF"}, "metrics": {"yield": 0.125}},
    {"id": 3, "state": "failed", "params": {"temp": 30, "solvent": "DMF"}, "metrics": {}},
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

TEXT = soup(*"\r\n\t\0 ,;|\"'=-@1é\x85\ufeff\udce9", "failed", "id") | st.text()


@pytest.fixture
def lab(bocli):
    bocli.configure(space=SPACE, objective={"maximize": "yield"})
    return bocli


def bring(lab, text, **options):
    (lab.folder / "s.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return lab("register", "--csv", "s.csv", **options).stderr


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        GERMAN,
        "sep=;\n" + GERMAN.replace("1200", "1.200,0"),
        CLEAN.replace("1200", '"1,200.0"'),
        CLEAN.replace("20.5", '"20,5"').replace("41.25", '"41,25"').replace("0.125", '"0,125"'),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("1200", "1'200"),
        CLEAN.replace("1200", "1\N{NARROW NO-BREAK SPACE}200"),
        CLEAN.replace("20.5", "20.5 °C").replace("1200", "\N{FULLWIDTH DIGIT ONE}200"),
        CLEAN.replace("first\n", "first,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.upper().replace("FIRST", "first"),
        "Yield screen, week 3\n\n,,,\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("temp", "Bath temperature (°C)"),
        "".join(f",{','.join(line.split(',')[::-1])},who,\n" for line in CLEAN.splitlines()),
    ],
    ids=range(17),
)
def test_a_sheet_as_people_save_it_gives_the_clean_result(lab, text):
    bring(lab, text)
    assert lab.json("trials") == EXPECTED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("yield", "yeild"), "nearly 'yield'"),
        (CLEAN.replace("temp", "temp (K)"), "is in K, which conflicts with the study's unit, °C"),
        (CLEAN.replace("note", "temp"), "two columns"),
        (CLEAN.replace("1200", '"1,200"'), "s.csv:3: temp: '1,200' could"),
        (GERMAN.replace("1200", "1.200"), "s.csv:3: temp: '1.200' could"),
        (CLEAN.replace("41.25", "41,25"), "s.csv:2: this row has more cells"),
        (CLEAN.replace("0.125", "#DIV/0!"), "s.csv:3: yield"),
        (CLEAN.replace("first", '"first'), "quotation mark"),
        (CLEAN.replace("1200,DMF", "1200,"), "s.csv:3: There is no value for solvent"),
        (b"\x89PNG\0\0\x81", "neither text nor a workbook"),
        ("temp;solvent;yield\n1.200;DMF;41\n", "Write 1200 or 1.2000"),
        ("temp,solvent,yield,note\n30,DMF,41,5,\n", "s.csv:2: this row has more cells"),
        (CLEAN.replace("first", '"first').replace("failed,", 'failed,"third'), "s.csv:2: a quotation mark"),
        (CLEAN.replace("41.25", "41%"), "per cent sign"),
        (CLEAN.replace("41.25", "n/a"), "write `failed`"),
        (CLEAN + ",,41.375,total\n", "s.csv:5: This row has a result, but no id"),
        ("id,yield\n7,1\n", "no trial 7"),
        ("1,2,3\n", "no header"),
        ("temp;solvent;yield\n20,5;DMF;0.5\n1.250;DMF;2\n", "s.csv:3: temp: '1.250' could"),
        ("temp,solvent,yield,who\n30,DMF,41,5,\n", "s.csv:2: this row has more cells"),
        ("temp,solvent,yield,state\n30,DMF,0,failed\n", "its state is failed"),
    ],
    ids=range(21),
)
def test_a_faulty_or_ambiguous_sheet_records_nothing(lab, text, words):
    assert words in bring(lab, text, status=2)
    assert not lab.history.exists()


def test_a_plate_comes_back_partly_filled_and_reordered(lab):
    header, *rows = csv.reader(io.StringIO(lab("suggest", "-n", 4, "--format", "csv").stdout))
    assert header == ["id", "temp", "solvent", "yield", "note"] and {row[3] for row in rows} == {""}
    rows[0][1], rows[0][3], rows[1][3], rows[2][4] = "55", "10", "Failed", "still running"

    def sheet():
        return "\n".join(map(",".join, [header, *rows[::-1]]))

    bring(lab, sheet())
    trials = lab.json("trials")
    assert lab.states() == ["done", "failed", "pending", "pending"]
    assert trials[0]["params"]["temp"] == 55 and trials[2]["note"] == "still running"
    rows[3][3] = "20"
    assert "1 row recorded" in bring(lab, sheet())
    rows[0][3], rows[2][3] = "11", "30"
    assert "bocli amend 1 yield=11" in bring(lab, sheet(), status=2)
    assert lab.states() == ["done", "failed", "pending", "done"]


def test_our_decimal_points_stand_beside_typed_commas(lab):
    lab("probe", "temp=30.125", "solvent=DMF"), lab("probe", "temp=40.5", "solvent=DMF")
    bring(lab, "id;temp;yield\n1;30.125;1,125\n2;40.5;2,5\n")
    first = lab.json("trials")[0]
    assert (first["params"]["temp"], first["metrics"]["yield"]) == (30.125, 1.125)


def test_an_inch_mark_beside_a_note_of_two_lines_is_text(lab):
    bring(lab, 'temp,solvent,yield,note\n30,DMF,1,2" tube\n40,DMF,2,"cloudy,\nthen clear"\n')
    assert [trial["note"] for trial in lab.json("trials")] == ['2" tube', "cloudy,\nthen clear"]


def test_an_id_on_two_rows_names_the_other_line(lab):
    lab("probe", "temp=30", "solvent=DMF")
    assert "s.csv:3: Line 2 has the id 1 too" in bring(lab, "id,yield\n1,10\n1,12\n", status=2)


def test_an_import_says_what_it_changed_and_what_it_left_out(lab):
    lab("probe", "temp=30.25", "solvent=DMF")
    said = bring(lab, "id,temp,,yield\n1,30,17,10\n")
    assert "trial 1 has temp=30.0, not 30.25" in said and "Ignored columns: number 3 (no title)" in said


def test_a_sheet_is_utf8_whatever_the_systems_encoding(bocli):
    bocli.configure(space={"c": {"choices": ["β-pinène"]}})
    bocli.env["PYTHONIOENCODING"] = "cp1252"
    bocli.shell("bocli suggest --format csv > out.csv")
    assert bocli.read("out.csv") == "id,c,y,note\n1,β-pinène,,\n"


def test_equal_rows_are_replicates_but_a_second_import_adds_nothing(lab):
    twice = CLEAN + "1200,DMF,0.125,\n"
    bring(lab, twice)
    lab("amend", 1, "yield=4")
    before = lab.history.read_bytes()
    assert "4 rows skipped" in bring(lab, twice.replace(",", ";"))
    assert lab.history.read_bytes() == before
    bring(lab, twice + "1200,DMF,0.125,\n")
    assert len(lab.states()) == 5


def test_exported_text_is_never_a_formula_and_comes_back_as_it_was(bocli):
    bocli.configure(space={"c": {"choices": ["=1+1", "-x", "'@a"]}, "n": {"low": -2, "high": -1}})
    bocli("register", "c==1+1", "n=-1.5", "y=-2", "--note", "+cmd|x")
    bocli("register", "c='@a", "n=-1", "y=3")
    exported = bocli("trials", "--format", "csv").stdout
    assert exported.splitlines()[1:] == ["1,done,'=1+1,-1.5,-2.0,'+cmd|x", "2,done,''@a,-1.0,3.0,"]
    before = bocli.history.read_bytes()
    assert "2 rows skipped" in bring(bocli, exported)
    assert bocli.history.read_bytes() == before


def test_a_spreadsheets_short_form_of_a_number_is_not_a_change(bocli):
    bocli.configure()
    bocli("probe", "x=0.00001234")
    bring(bocli, "id,x,y\n1.0,1.23E-05,1\n")
    assert bocli.json("best")[0]["params"] == {"x": 0.00001234}


def test_a_choice_that_a_spreadsheet_took_for_a_number_is_not_a_change(bocli):
    bocli.configure(space={"python": {"choices": ["3.9", "3.10"]}})
    bocli("probe", "python=3.10")
    bring(bocli, "id,python,y\n1,3.1,1\n")
    assert bocli.json("best")[0]["params"] == {"python": "3.10"}


@given(
    notes=st.lists(TEXT, min_size=1, max_size=3),
    choices=st.lists(
        TEXT.map(lambda text: text.replace("\0", "").replace("\udce9", "")), min_size=1, max_size=3, unique=True
    ),
)
def test_any_text_in_our_own_sheet_comes_back(notes, choices):
    study = study_of({"c": {"choices": choices}})
    for note, choice in itertools.product(notes, choices):
        study.register(None, 1.5, params={"c": choice}, note=note)
        study.probe({"c": choice}, note=note)
    before = study.trials
    content = render(before, study.config, "csv").encode(errors="backslashreplace")
    import_sheet(study, read_sheet(content, "s.csv", study.config))
    assert study.trials == before


def test_a_carriage_return_and_a_dropped_column_come_back(bocli):
    bocli.configure(space=box(2))
    bocli("register", "x0=0", "x1=1", "y=2", "--note", "50%\r100%")
    bocli.configure(space={"x0": {"low": 0, "high": 1}})
    assert "1 row skipped" in bocli.shell("bocli trials --format csv | bocli register --csv - 2>&1")
    assert bocli.json("trials")[0]["note"] == "50%\r100%"


def test_a_failed_cell_costs_only_its_own_metric(bocli):
    bocli.configure(objective={"minimize": "y", "require": ["ms <= 9"], "record": ["kb"]})
    sheet = "x,y,ms,kb\n0.1,1,failed,7\n0.2,FAILED,5,7\n0.3,3,5,failed\n0.4,failed,n/a,\n"
    bring(bocli, sheet)
    trials = bocli.json("trials")
    assert [(trial["state"], trial["metrics"]) for trial in trials] == [
        ("done", {"y": 1, "kb": 7}),
        ("failed", {"ms": 5, "kb": 7}),
        ("done", {"y": 3, "ms": 5}),
        ("failed", {}),
    ]
    assert bocli.json("best")[0]["id"] == 3
    before, exported = bocli.history.read_bytes(), bocli("trials", "--format", "csv").stdout
    bring(bocli, sheet), bring(bocli, exported)
    assert bocli.history.read_bytes() == before
    bocli.history.unlink()
    bring(bocli, exported.replace("id,", "was,"))
    assert bocli.json("trials") == trials


def test_a_summary_is_no_result_no_candidate_and_nothing_to_learn_from(tmp_path):
    text = "run,x,y\nA,0.1,1\nB,0.3,2\nMean,0.2,1.5\nC,0.5,5\nD,0.9,8\nMean,0.7,6.5\nTotal,1,16\n"
    (path := tmp_path / "s.csv").write_text(text)
    study = study_of({"x": {"low": 0, "high": 1}}, candidates=path)
    assert sorted(trial.params["x"] for trial in study.suggest_batch(9)) == [0.1, 0.3, 0.5, 0.9]
    assert [line for line, _ in read_sheet(text.encode(), "s.csv", study.config).rows] == [2, 3, 5, 6]
    path.write_text("x,y\n0.1,1\nO.3,2\n")
    with pytest.raises(BocliError, match=r"s\.csv:3: x: 'O\.3' is not a finite number"):
        study_of({"x": {"low": 0, "high": 1}}, learn_from=[path]).suggest()


def imported(content, space=SPACE, **objective):
    study = study_of(space, {"maximize": "yield", **objective})
    import_sheet(study, read_sheet(content if isinstance(content, bytes) else content.encode(), "s.csv", study.config))
    return [trial.as_json() for trial in study.trials]


@pytest.mark.parametrize(
    "header",
    [
        "Temp (C),Solvent,Yield (%),Notes",
        "temp / ℃,solvent,% yield,note",
        "temp_degC,solvent,Yield [%],note",
        "temp,solvent,yield,note\n°C,-,%,",
        "Bath temperature,solvent,yield,note,temp (K),yield (g)\n[°C],,,,,",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_ordinary_header_gives_the_clean_result(header, encoding):
    assert imported(CLEAN.replace("temp,solvent,yield,note", header).encode(encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("unit", "header"),
    [("h", "time (min),yield"), ("h", "time,yield\nmin,%"), ("mW", "Time (MW),yield"), ("M", "time/mM,yield")],
)
def test_a_unit_that_conflicts_is_refused(unit, header):
    with pytest.raises(BocliError, match=f"conflicts with the study's unit, {unit}. Convert its values"):
        imported(f"{header}\n30,1\n", {"time": {"low": 0, "high": 99, "unit": unit}})


def test_a_label_gives_a_metric_its_unit():
    assert imported(CLEAN.replace("41.25", "41.25 %"), labels={"yield": "Yield (%)"}) == EXPECTED
    with pytest.raises(BocliError, match="is in g, which conflicts"):
        imported(CLEAN.replace("yield", "Yield (g)"), labels={"yield": "Yield (%)"})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_choices_outlast_excels_csv(encoding):
    space = {"c": {"choices": ["Pd₂(dba)₃", "1:1", "13:2", "5 µL"]}}
    text = "c,yield\nPd₂(dba)₃,1\n01:01:00,2\n1:02:00 PM,3\n5 µL,4\n"
    assert [t["params"]["c"] for t in imported(text.encode(encoding, "replace"), space)] == space["c"]["choices"]


@pytest.mark.parametrize("title", ["yield sd", "SD", "Yield (SEM)", "yield_std", "yield +/-"])
def test_a_column_of_error_bars(title):
    trials = imported(f"temp;solvent;yield;{title}\n30;DMF;45;2,5\n40;DMF;50;n/a\n50;DMF;failed;0\n")
    assert [trial.get("error_bars") for trial in trials] == [{"yield": 2.5}, None, None]


def test_a_control_is_imported_and_a_typo_is_not(lab):
    said = bring(lab, CLEAN + "30,none,1,\n30,acetone,2,\n")
    assert "Accepted 2 rows outside the space" in said and "solvent=none" in said
    assert {trial["params"]["solvent"] for trial in lab.json("suggest", "-n", 3)} <= {"water", "DMF"}
    for cell in ("watre", "2026-01-02", "02-Jan", "-"):
        with pytest.raises(BocliError, match="not one of its choices"):
            imported(CLEAN.replace("water", cell))


def test_a_prediction_for_each_row(lab):
    bring(lab, CLEAN + "600,water,20,\n")
    lab.write("ideas.csv", "idea;Solvent;Bath temperature (°C)\nA;DMF;100,5\nB;water;2500\n")
    first, second = lab.json("predict", "--csv", "ideas.csv")
    assert [first] == lab.json("predict", "temp=100.5", "solvent=DMF") and second["params"]["temp"] == 2500
    lab.write("ideas.csv", "temp,solvent\n30,DMF\n40,\n")
    assert "ideas.csv:3: There is no value for solvent. Fill it in" in lab.refuses("predict", "--csv", "ideas.csv")
