"""The options of the commands that read or write a sheet."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bocli.core.errors import BocliError
from bocli.study import Study

Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a sheet: .xlsx or .csv.")]
Worksheet = Annotated[str | None, typer.Option("--worksheet", metavar="NAME", help="Of a workbook that has several.")]
Ignore = Annotated[list[str] | None, typer.Option("--ignore", metavar="COLUMN", help="A column to leave out.")]


def content_of(path: Path) -> bytes:
    from bocli.table.records import MAX_BYTES

    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def check_output(path: Path, format: str, study: Study) -> None:
    from bocli.sheet.saving import check_destination

    if format not in ("table", "csv"):
        raise BocliError(f"-o writes a sheet. For {format}, leave it out and redirect the output with >.")
    check_destination(path, study)
