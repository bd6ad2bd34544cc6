"""Finds metrics in whatever a program prints, in constant memory."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from bocli.values import NUMBER, is_number, quoted

BLOCK = 1 << 18
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
NO_NUMBER = r"[-+]?(?i:nan|inf(?:inity)?|null|none|n/a)\b"
# What shows that the digits so far are not the whole number: 1,234  1.2.3  1:30  1m30s  0x1F  1.5D-3  1e  2k.
CONTINUATION = re.compile(r"[.,:/_'’][0-9]|[^\W\d]+[-+]?[0-9]|(?:[eEkKMGB]|x[a-fA-F]+)\b")


class Unreadable(Exception):
    """The metric is there, but it is not a number."""


def last_named(path: Path, name: str) -> float | None:
    for block in _blocks_from_end(path):
        for line in reversed(block.split("\n")) if name.rpartition(".")[2] in block else ():
            if (value := named(line, name)) is not None:
                return value
    return None


def named(line: str, name: str, counter: bool = False) -> float | None:
    """The last `name=0.3` or `name: 0.3` in a line, or the line's own key if it is JSON.

    A `counter` may also be written `epoch 3` or `epoch 3/10`.
    """
    if name.rpartition(".")[2] not in line:
        return None
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        value = json.loads(line)
        for key in [name] if name in value else name.split("."):
            value = value[key]
        return _finite(
            name, repr(value) if is_number(value) else value if isinstance(value, str) else json.dumps(value)
        )
    *_, match = None, *_mention(name, counter).finditer(line)
    if match and not counter and CONTINUATION.match(line, match.end()):
        raise Unreadable(
            f"{name} is printed as {quoted(line[match.start(1) :].split()[0])}, which is not a plain "
            "number. Print it with a decimal point, or set objective.pattern"
        )
    return match and _finite(name, match[1])


def last_matched(path: Path, pattern: re.Pattern[str], name: str) -> float | None:
    """By the group of that name, or else the first group, or else the whole match."""
    group = name if name in pattern.groupindex else min(pattern.groups, 1)
    for block in _blocks_from_end(path):
        if texts := [match[group] for match in pattern.finditer(block) if match[group] is not None]:
            return _finite(name, texts[-1])
    return None


def bare_number(path: Path, name: str) -> float | None:
    line = last_lines(path, 1).strip()
    return _finite(name, line) if re.fullmatch(f"{NUMBER}|{NO_NUMBER}", line) else None


def last_lines(path: Path, count: int) -> str:
    block = next((block for block in _blocks_from_end(path) if block.strip()), "")
    return "\n".join([line for line in block.split("\n") if line.strip()][-count:])


def clean(content: bytes) -> str:
    """Without colours, and with each redraw of a progress bar on a line of its own."""
    text = content.decode("utf-8-sig", errors="replace")
    text = ESCAPES.sub("", text) if "\x1b" in text else text
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\b", "\n").replace("\N{MINUS SIGN}", "-")


@cache
def _mention(name: str, counter: bool) -> re.Pattern[str]:
    sign = r"[ \t=:]+" if counter else r"[ \t]*[=:][ \t]*"
    wrapper = r"(?:[A-Za-z][\w.]*\()?"  # As in tensor(0.3) and np.float64(0.3).
    return re.compile(rf"""(?<![\w./-]){re.escape(name)}["']?{sign}{wrapper}["']?({NO_NUMBER}|{NUMBER})""")


def _finite(name: str, text: str) -> float:
    if not re.fullmatch(NUMBER, text.strip()) or not abs(float(text)) < 2**1023:
        raise Unreadable(f"{name} is {quoted(text)}, which is not a finite number")
    return float(text)


def _blocks_from_end(path: Path) -> Iterator[str]:
    """Whole lines. A line longer than half a block is cut, at a space if it has one."""
    with path.open("rb") as file:
        end = file.seek(0, 2)
        while end:
            start = file.seek(max(end - BLOCK, 0))
            content = file.read(end - start)
            cut = start and (re.search(rb"[\r\n]", content[: BLOCK // 2]) or re.search(rb"\s", content[: BLOCK // 2]))
            skipped = cut.end() if cut else BLOCK // 2 if start else 0
            yield clean(content[skipped:])
            end = start + skipped
