"""Finds metrics in whatever a program prints, in constant memory."""

import json
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from bocli.core.values import NUMBER, quoted

BLOCK = 1 << 18
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
NO_NUMBER = r"[-+]?(?i:nan|inf(?:inity)?|null|none|n/a)\b"
# What shows that the digits so far are not the whole number: 1,234  1.2.3  1:30  1m30s  0x1F  1.5D-3  1e  2k  2 x 10^3.
CONTINUATION = re.compile(
    r"[.,:/_'’^\u00a0\u202f][0-9]|[^\W\d]+[-+]?[0-9]|(?:[eEkKMGB]|x[a-fA-F]+)\b| ?[x×*] ?10(?:\^|\*\*)"
)
INDENTED_JSON = re.compile(r'\{\n\s*"')
DECODER = json.JSONDecoder()


class Unreadable(Exception):
    """The metric is missing, or is not printed as a plain number."""


class NotFinite(Unreadable):
    """The metric is nan or the like, as after a run that diverged."""


def last_named(path: Path, name: str) -> float | None:
    for block in _blocks_from_end(path):
        if last_part(name) not in block:
            continue
        for line in reversed(_json_on_one_line(block).split("\n")):
            if (value := named(line, name)) is not None:
                return value
    return None


def named(line: str, name: str) -> float | None:
    """The line's own key if it holds JSON, or else its last `name=0.3` or `name: 0.3`."""
    if last_part(name) not in line:
        return None
    if (text := _json_value(line, name)) is not None:
        return _finite(name, text)
    if not (match := _outermost(_mention(name).finditer(line))):
        return None
    if CONTINUATION.match(line, match.end()):
        raise Unreadable(
            f"{name} is printed as {quoted(line[match.start(1) :].split()[0])}, which is not a plain "
            "number. Print it with a decimal point, or set objective.pattern"
        )
    return _finite(name, match[1])


def counter(line: str, name: str) -> float | None:
    """A step's number, which may also be written `Epoch 3` or `epoch 3/10`."""
    if (text := _json_value(line, name)) is not None:
        return _finite(name, text)
    texts = _counter_mention(name).findall(line)
    return _finite(name, texts[-1]) if texts else None


def last_matched(path: Path, pattern: re.Pattern[str], name: str) -> float | None:
    for block in _blocks_from_end(path):
        if (value := matched(block, pattern, name)) is not None:
            return value
    return None


def matched(text: str, pattern: re.Pattern[str], name: str) -> float | None:
    """The last match's group of that name, or else its first group, or else all of it."""
    group = name if name in pattern.groupindex else min(pattern.groups, 1)
    texts = [match[group] for match in pattern.finditer(text) if match[group] is not None]
    return _finite(name, texts[-1]) if texts else None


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


def last_part(name: str) -> str:
    """All that is sure to be printed, since `val.loss` may be a nested key."""
    return name.rpartition(".")[2]


def _json_on_one_line(block: str) -> str:
    """Line by line, a nested key of indented JSON would pass for the outer one."""
    pieces, done = [], 0
    for match in INDENTED_JSON.finditer(block):
        if match.start() >= done:
            with suppress(ValueError, RecursionError):
                _, end = DECODER.raw_decode(block, match.start())
                pieces += [block[done : match.start()], block[match.start() : end].replace("\n", " ")]
                done = end
    return "".join(pieces) + block[done:]


def _json_value(line: str, name: str) -> str | None:
    """As text, from an object that ends the line. A logger's prefix may come before it."""
    if not line.rstrip().endswith("}"):
        return None
    try:
        value = json.loads(line[line.index("{") :])
        for key in [name] if name in value else name.split("."):
            value = value[key]
    except (ValueError, RecursionError, LookupError, TypeError):
        return None
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    return value if isinstance(value, str) else json.dumps(value)


def _outermost(matches: Iterator[re.Match[str]]) -> re.Match[str] | None:
    """The last of those within the fewest braces, for a dict such as {'loss': 1, 'val': {'loss': 2}}."""
    found, least, depth, position = None, math.inf, 0, 0
    for match in matches:
        passed = match.string[position : match.start()]
        depth += passed.count("{") - passed.count("}")
        position = match.start()
        if depth <= least:
            found, least = match, depth
    return found


@cache
def _mention(name: str) -> re.Pattern[str]:
    call = r"(?:[A-Za-z][\w.]*\()?"  # As in tensor(0.3) and np.float64(0.3).
    single = r"(?:\[+(?=[^\s,\]]+ *\]))?"  # As in array([0.3]), but not [0.3, 0.4].
    return re.compile(rf"""{_key(name)}[ \t]*[=:][ \t]*{call}{single}["'$]?({NO_NUMBER}|{NUMBER})""")


@cache
def _counter_mention(name: str) -> re.Pattern[str]:
    return re.compile(rf"""{_key(name)}[ \t=:]+["'\[]?({NUMBER})""", re.IGNORECASE)


def _key(name: str) -> str:
    """Not as the end of a longer name, such as val_loss or val/loss."""
    return rf"""(?<![\w./-]){re.escape(name)}["']?"""


def _finite(name: str, text: str) -> float:
    text = text.strip()
    is_numeric = re.fullmatch(NUMBER, text)
    if is_numeric and abs(float(text)) < 2**1023:
        return float(text)
    kind = NotFinite if is_numeric or re.fullmatch(NO_NUMBER, text) else Unreadable
    raise kind(f"{name} is {quoted(text)}, which is not a finite number")


def _blocks_from_end(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(end - BLOCK, 0))
            content = file.read(end - start)
            skipped = _partial_line(content) if start else 0
            yield clean(content[skipped:])
            end = start + skipped


def _partial_line(content: bytes) -> int:
    """How much to leave for the next block. A line longer than half a block is cut, at a space if it has one."""
    half = content[: BLOCK // 2]
    cut = re.search(rb"[\r\n]", half) or re.search(rb"\s", half)
    return cut.end() if cut else BLOCK // 2
