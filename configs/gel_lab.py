"""A made-up laboratory, for the campaign in docs/goals.md.

`python gel_lab.py notebook FILE` writes its old notebook, and `python gel_lab.py measure FILE` fills in a sheet.
"""

import math
import sys

import xlsxwriter
from python_calamine import CalamineWorkbook

INGREDIENTS = ["Xanthan", "Guar", "Carbomer", "Base"]
RESULTS = ["pH", "Viscosity", "Haze"]
OLD_RECIPES = [
    (0.2, 0, 0, 0.1),
    (1.2, 0.4, 0, 0),
    (0, 1.5, 0, 0.6),
    (0, 0, 1.0, 0.2),
    (0.5, 0, 0.3, 0.8),
    (0, 0.3, 0.2, 0.3),
]


def measure(xanthan, guar, carbomer, base):
    ph = 6.5 + 4 * math.tanh(1.2 * base - 0.9 * carbomer)
    viscosity = 0.1 + 2 * xanthan + 1.5 * guar + 3 * xanthan * guar + 9 * carbomer / (1 + math.exp(5.5 - ph))
    haze = 4 * guar + 1.5 * xanthan
    return [round(ph, 2), round(viscosity, 2), round(haze, 1) if haze >= 0.5 else "<0.5"]


def notebook():
    yield from (["Hand gel, first tries"], [], ["Run", "Date", *INGREDIENTS, *RESULTS, "Notes"])
    yield ["", "", *["wt%"] * len(INGREDIENTS), "", "Pa·s", "NTU"]
    for run, recipe in enumerate(OLD_RECIPES, 1):
        yield [run, f"2026-03-0{run}", *recipe, *measure(*recipe), "lumpy" if run == 2 else ""]


def filled(path):
    header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    names = [title.partition(" (")[0] for title in header]
    yield header
    for row in rows:
        cells = dict(zip(names, row))
        yield list((cells | dict(zip(RESULTS, measure(*(cells[name] for name in INGREDIENTS))))).values())


_, task, path = sys.argv
rows = list(notebook() if task == "notebook" else filled(path))
with xlsxwriter.Workbook(path) as book:
    sheet = book.add_worksheet()
    for number, row in enumerate(rows):
        sheet.write_row(number, 0, row)
