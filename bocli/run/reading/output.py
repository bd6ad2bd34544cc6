"""What a program printed, as clean text, from the end and in constant memory."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

BLOCK = 1 << 18
LARGEST_BLOCK = 1 << 23
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


def last_lines(path: Path, count: int) -> str:
    block = next((block for block in blocks_from_end(path) if block.strip()), "")
    return "\n".join([line for line in block.split("\n") if line.strip()][-count:])


def clean(content: bytes) -> str:
    """Without colours, and with each redraw of a progress bar on a line of its own."""
    text = content.decode("utf-8-sig", errors="replace")
    text = ESCAPES.sub("", text) if "\x1b" in text else text
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\b", "\n").replace("\N{MINUS SIGN}", "-")


def blocks_from_end(path: Path, whole_objects: bool = False) -> Iterator[str]:
    """With `whole_objects`, a block that would start inside braces is made larger, up to a limit."""
    with path.open("rb") as file:
        end, size = file.seek(0, os.SEEK_END), BLOCK
        while end:
            start = file.seek(max(end - size, 0))
            content = file.read(end - start)
            content = content[_partial_line(content) if start else 0 :]
            if whole_objects and start and size < LARGEST_BLOCK and _starts_inside_braces(content):
                size *= 2
            else:
                yield clean(content)
                end, size = end - len(content), BLOCK


def _starts_inside_braces(content: bytes) -> bool:
    return b"}" in content and content.count(b"}") > content.count(b"{")


def _partial_line(content: bytes) -> int:
    """How much to leave for the next block. A line longer than half a block is cut, where it can be between pairs."""
    half = content[: BLOCK // 2]
    cut = re.search(rb"[\r\n]", half) or re.search(rb"[,;]\s|\d\s(?=\w{1,40}=)", half) or re.search(rb"\s", half)
    return cut.end() if cut else BLOCK // 2
