"""The one reader of sheets. A file is known by its content, whatever its name."""

from collections.abc import Sequence

from bocli.core.errors import BocliError, hint, listing
from bocli.core.values import quoted
from bocli.table.records import MAX_BYTES, Table

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_tables(content: bytes, name: str, worksheet: str | None = None) -> list[Table]:
    """The ways to read it. Whoever knows the header picks one."""
    if len(content) > MAX_BYTES:
        raise BocliError(f"{name} is larger than {MAX_BYTES:,} bytes. Split it into several sheets.")
    if content.startswith(OLE):  # In these, a cell that shows 41% cannot be told from one that shows 0.41.
        raise BocliError(f"{name} is an old .xls workbook, or has a password. Save it as .xlsx, without one.")
    if not content.startswith(ZIP):
        from bocli.table.text import read_text

        return read_text(content, name)
    from bocli.table.workbook import read_workbook

    tables = read_workbook(content, name)
    if named := [table for table in tables if worksheet is None or table.worksheet.lower() == worksheet.lower()]:
        return named
    raise BocliError(
        f"{name} shows no worksheet {quoted(worksheet)}. {hint(str(worksheet), (t.worksheet for t in tables))}"
    )


def the_one(fitting: Sequence[Table]) -> Table:
    """Of the tables that would serve, with the best first. Between worksheets, only the user can say."""
    if fitting[0].worksheet and len(fitting) > 1:
        raise BocliError(
            f"{listing(table.name for table in fitting)}: each of these worksheets could be meant. "
            "Hide the others or, on the command line, name one with --worksheet."
        )
    return fitting[0]
