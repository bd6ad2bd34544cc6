"""Workbooks in, sheets out, and a config for a notebook's table."""

import datetime
import io
import zipfile

import pytest
import xlsxwriter
import yaml
from conftest import soup, study_of
from hypothesis import given, settings
from hypothesis import strategies as st

from bocli import BocliError
from bocli.config.sheets import read_sheet
from bocli.report.formats import grid
from bocli.sheet.importing import import_sheet
from bocli.sheet.notebook.draft import draft_config
from bocli.sheet.saving import check_destination, save
from bocli.table.files import read_tables

SPACE = {"temp": {"low": 0, "high": 100, "unit": "°C", "label": "Bath"}, "ratio": {"choices": ["1:1", "Pd₂(dba)₃"]}}
HEADER = ["temp", "ratio", "yield"]
TEXT = soup(*"\r\n ,;\"'=-@1é₂\x01", "http://a.b", "1:1", "_x000D_", "Total", "true", "(h)", " sd")


def workbook(edit=lambda sheet: None, **worksheets):
    """A cell that is a tuple has a number format. `edit` gets the last worksheet."""
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        for name, rows in worksheets.items():
            sheet = book.add_worksheet(name)
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    value, *style = cell if isinstance(cell, tuple) else [cell]
                    sheet.write(r, c, value, *(book.add_format({"num_format": each}) for each in style))
        edit(sheet)
    return buffer.getvalue()


def zipped(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def rows_of(content, **options):
    study = study_of(SPACE, {"maximize": "yield"})
    import_sheet(study, read_sheet(content, "s.xlsx", study.config, **options))
    return [[*trial.params.values(), *trial.metrics.values()] for trial in study.trials]


def test_cells_count_as_they_are_shown():
    def edit(sheet):
        sheet.merge_range("A1:C1", "Yield screen")
        sheet.merge_range("A3:A4", 1.234)
        sheet.write_formula("C4", "=0.1+0.2", None, 0.1 + 0.2)

    rows = [[], ["temp", "ratio", "Yield (%)"], [None, (datetime.time(1, 1), "h:mm"), (0.41, "0%")], [None, "1:1"]]
    rows += [["20,5", "Pd₂(dba)₃", (41, '0"%"')], [30, "1:1", (0.075, "0.0%")]]
    assert rows_of(workbook(edit, About=[["Yield"], ["see Data"]], Data=rows)) == [
        [1.234, "1:1", 41],
        [1.234, "1:1", 0.3],
        [20.5, "Pd₂(dba)₃", 41],
        [30, "1:1", 7.5],
    ]


def test_a_percentage_in_an_ods_file():
    texts = "".join(f'<table:table-cell office:value-type="string" office:string-value="{t}"/>' for t in ("x", "y %"))
    cells = "".join(f'<table:table-cell office:value-type="{t}" office:value="0.41"/>' for t in ("float", "percentage"))
    rows = "".join(f"<table:table-row>{row}</table:table-row>" for row in (texts, cells))
    content = zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>',
        }
    )
    assert read_sheet(content, "s.ods", study_of({"x": {"low": 0, "high": 1}}).config).rows == [
        (2, {"x": "0.41", "y": "41"})
    ]


def test_between_two_worksheets_the_user_chooses():
    weeks = {"One": [HEADER, [1, "1:1", 2]], "Two": [HEADER, [3, "1:1", 4]]}
    with pytest.raises(BocliError, match=r"s\.xlsx\[One\], s\.xlsx\[Two\]: each of these"):
        rows_of(workbook(**weeks))
    assert rows_of(workbook(**weeks), worksheet="two") == [[3, "1:1", 4]]
    assert rows_of(workbook(lambda sheet: sheet.hide(), **weeks)) == [[1, "1:1", 2]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: workbook(S=[HEADER, [1, "1:1", (0.41, "0%")]]), "s.xlsx:2: yield: '41%' has a per cent sign"),
        (lambda: workbook(S=[HEADER, [1, "1:1", "=A2*2"]]), "s.xlsx:2: yield: 'uncalculated formula"),
        (lambda: workbook(lambda s: s.write_formula("C2", "=1/0", None, "#DIV/0!"), S=[HEADER, [1, "1:1"]]), "#DIV/0!"),
        (lambda: workbook(S=[HEADER, [1, (datetime.date(2026, 1, 2), "d-mmm"), 2]]), "'2026-01-02' is not one of"),
        (lambda: workbook(S=[HEADER, ["20,5", "1:1", "1.200"]]), "yield: '1.200' could hold a decimal mark"),
        (lambda: workbook(S=[HEADER])[:-50], "is damaged"),
        (lambda: zipped({"word/document.xml": "<a/>"}), "is damaged, or no workbook"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "old .xls workbook, or has a password"),
        (lambda: workbook(lambda sheet: sheet.write(1_000_000, 90, "x"), S=[HEADER]), "more than 10,000,000 cells"),
        (lambda: zipped({"xl/worksheets/sheet1.xml": bytes(200_000_001)}), "unpacks to more than 200,000,000 bytes"),
    ],
    ids=range(10),
)
def test_a_faulty_workbook_is_refused(make, message):
    with pytest.raises(BocliError, match=message):
        rows_of(make())


def test_features_candidates_and_earlier_studies_come_from_one_workbook(tmp_path):
    features = [["ratio", "size"], ["1:1", 1.125], ["2:1", 2.5], ["Total", 3.625]]
    runs = [["Temp (C)", "ratio", "y"], [1.125, (datetime.time(2, 1), "h:mm"), 5], [40, "1:1", 6]]
    (path := tmp_path / "lab.xlsx").write_bytes(workbook(ratio=features, runs=runs))
    study = study_of({"temp": SPACE["temp"], "ratio": {"features": path}}, candidates=path, learn_from=[path])
    assert sorted(tuple(trial.params.values()) for trial in study.suggest_batch(3)) == [(1.125, "2:1"), (40, "1:1")]


def test_a_plate_goes_out_with_labels_and_is_never_overwritten_with_results_in_it(bocli):
    bocli.configure(space=SPACE, objective={"maximize": "yield", "labels": {"yield": "Yield (%)"}})
    assert "Cannot use nowhere/plate.xlsx" in bocli.refuses("suggest", "-o", "nowhere/plate.xlsx")
    bocli("suggest", "-n", 2, "-o", "plate.xlsx")
    header, first, second = (row for _, row in read_tables((bocli.folder / "plate.xlsx").read_bytes(), "")[0].head)
    assert header == ["id", "Bath (°C)", "ratio", "Yield (%)", "note"]
    first[3] = 45
    (bocli.folder / "plate.xlsx").write_bytes(filled := workbook(S=[header, first, second]))
    assert "holds something that the history does not" in bocli.refuses("suggest", "-o", "plate.xlsx")
    assert (bocli.folder / "plate.xlsx").read_bytes() == filled
    assert "1 row recorded" in bocli("register", "--csv", "plate.xlsx").stderr
    bocli("trials", "-o", "plate.xlsx")
    assert "study's history" in bocli.refuses("trials", "-o", "h.csv", "--history", "h.csv")


@pytest.mark.parametrize(
    "added",
    [
        "id,x,y,who\n1,0.5,,me\n",
        "id,x,y,note\n1,0.5,,cloudy\n",
        "id,x,y\n1,0.6,\n",
        "id,x,y\n1,0.5,failed\n",
        "x,y\n0.1,\n",
        "My plan\nid,x,y\n",
        "shopping list",
    ],
)
def test_nothing_that_a_user_added_is_overwritten(tmp_path, added):
    study = study_of({"x": {"low": 0, "high": 1}})
    study.probe({"x": 0.5})
    (path := tmp_path / "s.csv").write_text(added)
    with pytest.raises(BocliError, match="left as it is"):
        check_destination(path, study)


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(TEXT, st.floats(-1e9, 1e9), st.sampled_from(["", " ± 0.25"]), TEXT), min_size=1, max_size=3
    ),
    labels=st.tuples(TEXT, TEXT, TEXT),
    suffix=st.sampled_from([".xlsx", ".csv"]),
)
def test_a_sheet_that_goes_out_comes_back(tmp_path_factory, rows, labels, suffix):
    space = {
        "c": {"choices": list(dict.fromkeys(row[0] for row in rows)), "label": labels[0]},
        "x": {"low": -1e9, "high": 1e9, "unit": "µL", "label": labels[1]},
    }
    study = study_of(space, {"minimize": "y", "labels": {"y": labels[2]}})
    for choice, number, bar, note in rows:
        study.register(None, f"{number}{bar}", params={"c": choice, "x": number}, note=note)
        study.probe({"c": choice, "x": number}, note=note)
    before, path = study.trials, tmp_path_factory.getbasetemp() / f"out{suffix}"
    save(path, grid(before, study.config), study)
    sheet = read_sheet(path.read_bytes(), "s", study.config)
    import_sheet(study, sheet)
    assert study.trials == before and not sheet.ignored
    assert ["±" in cells["y"] for _, cells in sheet.rows[::2]] == [bool(row[2]) for row in rows]
    check_destination(path, study)


def test_a_notebook_becomes_a_config_that_imports_it(bocli):
    header = ["ID", "Day", "Resin (wt%)", "Water (wt%)", "Cure", "Ratio", "Rig", "Gloss (GU)", "SD", "Haze", "Notes"]
    rows = [
        [n + 1, (datetime.date(2026, 3, n + 1), "d.m.yy"), r, 100 - r, t, (datetime.time(n % 2 + 1, 1), "h:mm"), "A"]
        for n, (r, t) in enumerate([(30.5, 60), (45, 80), (60, 60), (52, 120)])
    ]
    rows = [[*row, 60 + n * n, 1.5, (n / 100, "0%"), "ok"] for n, row in enumerate(rows)]
    table = [["Clear coats"], header, [None] * 4 + ["°C"], *rows, ["Mean", *[None] * 6, 63.5]]
    (bocli.folder / "my book.xlsx").write_bytes(workbook(S=table))
    said = bocli("init", "--from", "my book.xlsx", "--maximize", "gloss")
    assert "left out: dates" in said.stdout and "mending" not in said.stderr
    bocli.shell(said.stderr.rpartition("Then: ")[2])
    assert bocli.json("best")[0] == {
        "id": 4,
        "state": "done",
        "params": {"Resin": 52, "Water": 48, "Cure": 120, "Ratio": "2:1"},
        "metrics": {"gloss": 69, "Haze": 3},
        "note": "ok",
        "error_bars": {"gloss": 1.5},
    }
    assert "Resin + Water == 100" in bocli.read("bocli.yaml")


def test_init_names_the_cells_that_the_import_would_refuse(bocli):
    bocli.write("s.csv", "t,y\n20,1\n3O,2\n40,3\n50,4\n")
    assert "s.csv:3: t: '3O' is not" in bocli("init", "--from", "s.csv", "--minimize", "y").stderr


@pytest.mark.parametrize(
    "titles", ["1st dose;T (°C);T (K)", "α-pinene;in;Se (mol%)", "a: b;a, b;ID (mm)", "温度;pH;time_min"]
)
def test_any_titles_give_a_config_that_imports_them(titles):
    content = f"{titles};y\n1,5;7;none;1\n2,5;9;3.10;2\n0,5;2;a, b;3\n".encode()
    draft = draft_config(read_tables(content, "s.csv"), {"y": "minimize"}, [], [])
    study = study_of(**yaml.safe_load(draft.text))
    import_sheet(study, read_sheet(content, "s.csv", study.config, ignore=draft.ignore))
    assert [list(trial.params.values()) for trial in study.trials] == [
        [1.5, 7, "none"],
        [2.5, 9, "3.10"],
        [0.5, 2, "a, b"],
    ]


def test_the_unused_parts_of_a_recipe_may_be_blank():
    content = b"A,B,C,D,y\n60,40,,,1\n30,-,70,,2\n,50,50,,3\n80,,,20,4\n10,90,,,5\n"
    study = study_of(**yaml.safe_load(draft_config(read_tables(content, "s"), {"y": "minimize"}, [], []).text))
    import_sheet(study, read_sheet(content, "s", study.config))
    assert study.trial(4).params == {"A": 80, "B": 0, "C": 0, "D": 20} and study.config.space["D"].low == 0
    with pytest.raises(BocliError, match="no value for B, C, D"):
        import_sheet(study, read_sheet(b"A,B,C,D,y\n60,,,,1\n", "s", study.config))
