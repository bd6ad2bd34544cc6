"""The XML inside an .xlsx or .ods file, for what calamine does not tell: its size, and two misleading kinds of cell.

A cell that shows 41% holds 0.41, and a formula that a script wrote holds 0 or nothing until a spreadsheet has
calculated it. Both are turned into text here, so that neither can pass for a plain number.
"""

import html
import io
import re
from contextlib import suppress
from zipfile import ZipFile

from bocli.core.errors import BocliError
from bocli.table.records import MAX_BYTES

MAX_CELLS = 10_000_000
UNCALCULATED = b"uncalculated formula: recalculate and save the workbook"
PERCENT_FORMATS = {b"9", b"10"}  # Those that are built in.

TAG = rb"(?:\w+:)?"  # Some programs give each tag a prefix.
CELL = re.compile(rb"<(%bc)\b([^<>]*)(?<!/)>(.*?)</\1>" % TAG, re.DOTALL)
VALUE = re.compile(rb"<%bv>([^<]+)" % TAG)
FORMULA = re.compile(rb"<%bf\b" % TAG)


class Archive:
    def __init__(self, content: bytes, name: str):
        with ZipFile(io.BytesIO(content)) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith((".xml", ".rels", "mimetype"))]
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise BocliError(f"{name} unpacks to more than {MAX_BYTES:,} bytes. Keep fewer worksheets or rows.")
            self._parts = {member.filename: archive.open(member).read(member.file_size) for member in members}
        self.is_xlsx = "content.xml" not in self._parts
        self._worksheets = [path for path in self._parts if "worksheets/" in path]
        if sum(_extent(self._parts[path]) for path in self._worksheets) > MAX_CELLS:
            raise too_large(name)

    def as_shown(self) -> bytes:
        parts = self._parts | (self._xlsx_as_shown() if self.is_xlsx else self._ods_as_shown())
        with ZipFile(buffer := io.BytesIO(), "w") as archive:
            for path, part in parts.items():
                archive.writestr(path, part)
        return buffer.getvalue()

    def _xlsx_as_shown(self) -> dict[str, bytes]:
        percent_styles = _percent_styles(self._parts.get("xl/styles.xml", b""))
        is_stale = b'fullCalcOnLoad="1"' in self._parts.get("xl/workbook.xml", b"")

        def shown(cell: re.Match[bytes]) -> bytes:
            tag, attributes, inside = cell.groups()
            if _attribute(b"t", attributes) not in (b"", b"n"):
                return cell[0]
            value = found[1] if (found := VALUE.search(inside)) else b""
            if FORMULA.search(inside) and (not value or (is_stale and value == b"0")):
                text = UNCALCULATED
            elif value and (_attribute(b"s", attributes) or b"0") in percent_styles:
                text = _percent(value)
            else:
                return cell[0]
            return b'<%b%b t="str"><v>%b</v></%b>' % (tag, attributes.replace(b't="n"', b""), text, tag)

        parts = {path: self._parts[path] for path in self._worksheets}
        return {path: CELL.sub(shown, part) for path, part in parts.items() if percent_styles or FORMULA.search(part)}

    def _ods_as_shown(self) -> dict[str, bytes]:
        def shown(cell: re.Match[bytes]) -> bytes:
            text = b'office:string-value="%b"' % _percent(_attribute(b"office:value", cell[0]))
            return re.sub(rb'office:value="[^"]*"', text, cell[0]).replace(b'"percentage"', b'"string"')

        return {"content.xml": re.sub(rb'<[^<>]*value-type="percentage"[^<>]*>', shown, self._parts["content.xml"])}


def too_large(name: str) -> BocliError:
    return BocliError(f"{name} spans more than {MAX_CELLS:,} cells. Delete any stray cell far from the table.")


def _extent(worksheet: bytes) -> int:
    """The cells from A1 to the farthest value, for all of which calamine takes memory."""

    def area(places: list[tuple[bytes, bytes]]) -> int:
        columns = [sum((c - 64) * 26**i for i, c in enumerate(letters[::-1])) for letters in {c for c, _ in places}]
        return max(columns, default=0) * max((int(row) for _, row in places), default=0)

    # What it declares is quick to find, but counts cells that have only a colour.
    declared = area(re.findall(rb'dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"', worksheet[:5000]))
    if 1 < declared <= MAX_CELLS // 10:
        return declared
    return area(re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>', worksheet))


def _percent_styles(styles: bytes) -> set[bytes]:
    """The places of the styles that show a hundred times the value. A quoted or escaped % does not."""
    formats = set(PERCENT_FORMATS)
    for element in re.findall(rb"<%bnumFmt\b[^<]*" % TAG, styles.partition(b"cellXfs")[0]):
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", html.unescape(_attribute(b"formatCode", element).decode())):
            formats.add(_attribute(b"numFmtId", element))
    elements = re.findall(rb"<%bxf\b[^<]*" % TAG, b"".join(styles.split(b"cellXfs")[1:2]))
    return {b"%d" % place for place, each in enumerate(elements) if _attribute(b"numFmtId", each) in formats}


def _percent(value: bytes) -> bytes:
    with suppress(ValueError):
        return b"%.15g%%" % (100 * float(value))
    return value


def _attribute(name: bytes, element: bytes) -> bytes:
    found = re.search(rb'\s%b="([^"]*)"' % name, element)
    return found[1] if found else b""
