"""Finds a metric by its name. The last mention decides: it is read, or the trial fails."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bocli.core.units import is_unit
from bocli.core.values import NUMBER, quoted
from bocli.run.reading import output, phrases
from bocli.run.reading.quantity import REACH, VALUE, Quantity, Unreadable, not_plain, read_quantity

LOOK_BACK, LOOK_BACK_BLOCKS = 10_000, 16  # Before the last mention, for another metric whose name ends alike.
# What ties a name to its value. After a mere space, only a value makes it a mention.
TIE = rf"""
    (?: \ ?[(\[] (?P<note>[^()\[\]\n]{{1,40}}) [)\]] | \ (?:at|after)\ [\w\ ]{{1,30}} (?=[=:]\ *{VALUE}) | \.\.++ )?
    (?: [^\S\n]*+ (?: (?P<sign>=[=>]?|:=|[:：](?!:)) | (?P<bar>{phrases.BAR}) ) [^\S\n]*
      | (?: [^\S\n]++ (?:(?:is|was|of|has|became|->|<-|[-–—→≈~]|\.\.+)\ +)? | [,;>] ) (?={VALUE}|tensor\()
    )"""
WRAPPING = re.compile(
    r"""(?:\[1\]\ + | <tf\.Tensor:[^>]*numpy=)?  # R, TensorFlow
    (?:[A-Za-z][\w.]*\()*  # tensor(0.3), np.float64(0.3)
    (?:[\[(]+\ *(?=[^\s,\])]+\ *[\])]))?  # array([0.3]), but not [0.3, 0.4]
    (?:\\?["']|[~≈`]|\*\*(?!\*))?""",
    re.VERBOSE,
)
STRING = re.compile(r'"(?:[^"\\]|\\.){0,2000}+"')
BRACE = r"""(?P<open>(?:["'](?P<parent>[^"'{}]{1,200})["']:\ *\[?\ *)?\{)|(?P<close>\})"""
INDENTED_JSON = re.compile(r'\{\n\s*"')
DECODER = json.JSONDecoder()


class Mention(NamedTuple):
    name: str  # In full, such as `val loss` for `loss`, or `val.loss` for a nested key.
    is_nested: bool
    match: re.Match[str]


class Name:
    """`others` are the study's other metrics, since `val loss` is then no mention of `loss`."""

    def __init__(self, name: str, others: Collection[str] = ()):
        self.name = name
        self._longer = tuple(other.removesuffix(name) for other in others if other.endswith(" " + name))
        self._last_part = re.split(r"\.(?=[^\W\d])", name)[-1]  # `val.loss` may be a nested key.
        # All that is sure to be printed as it is, for a quick test.
        self._core = max(re.findall("[A-Za-z0-9_]*", self._last_part), key=len)

    def may_be_in(self, text: str) -> bool:
        return self._core in text and bool(self._mention.search(text))

    def is_labelled(self, path: Path) -> bool:
        """Whether the file has it as `name=` or `name:` anywhere."""
        return any(
            match["sign"] and not phrases.is_no_value(match)
            for block in output.blocks_from_end(path)
            if self._core in block and self._label.search(block)
            for match in self._mention.finditer(_tidy(block))
        )

    def last_in(self, path: Path, only_end: bool = False) -> Quantity | None:
        """With `only_end`, in the last block, and with a sign: `loss is nan, skipping this batch` ends nothing."""
        mentions = self._from_end(islice(output.blocks_from_end(path, whole_objects=True), 1 if only_end else None))
        if not (last := next(mentions, None)) or (only_end and not last.match["sign"]):
            return None
        if last.name != self.name and not only_end:
            # A result may come wrapped, or summed up, after its steps.
            names = {last.name.casefold(), *([self.name.casefold()] if last.is_nested else [])}
            rival = next((other for other in islice(mentions, LOOK_BACK) if other.name.casefold() not in names), None)
            if rival and not (rival.name == self.name and phrases.sums_up(last.match, rival.match)):
                self._require_agreement(rival, last)
        return self.read(last)

    def in_line(self, line: str) -> Mention | None:
        """The last of the outermost, and one with the plain name before all else."""
        best: dict[str, Mention] = {}
        least = (float("inf"), True)
        for rank, mention in self._all(line) if self.may_be_in(line) else ():
            if rank < least:
                best, least = {}, rank
            if rank == least:
                best[mention.name] = mention
        if self.name in best or not best:
            return best.get(self.name)
        first, *others = best.values()
        for other in others:
            self._require_agreement(first, other)
        return first

    def read(self, mention: Mention) -> Quantity:
        match = mention.match
        text = match.string[match.end() : match.end() + REACH]
        wrapping = WRAPPING.match(text)
        assert wrapping
        quantity, rest = read_quantity(text[wrapping.end() :], self.name)
        if phrases.has_rivals(match, quantity, rest):
            raise not_plain(self.name, text)
        note = match["note"] or ""
        return quantity._replace(unit=note) if is_unit(note) and not quantity.unit else quantity

    def _from_end(self, blocks: Iterator[str]) -> Iterator[Mention]:
        is_last, passed = True, 0
        for block in blocks:
            if (passed := passed + (not is_last)) > LOOK_BACK_BLOCKS:
                return
            if self._core not in block or not self._sign_of_it.search(block):
                continue
            self._require_whole(block)
            below = ""
            for line in reversed(_tidy(block).split("\n")):
                if self._core in line:
                    if mention := self.in_line(line):
                        yield mention
                    elif is_last and phrases.heads_column(self.name, line, below):
                        raise Unreadable(f"{self.name} is last printed as a column. Pick its row by objective.pattern")
                    is_last = is_last and not mention
                below = line

    def _all(self, line: str) -> Iterator[tuple[tuple[float, bool], Mention]]:
        """Each with its rank: how deep in braces it lies, and whether it is mere text there."""
        if "{" in line:
            line = STRING.sub(lambda string: re.sub("[{}]", " ", string[0]), line)
        parents: list[str] = []
        closed = ""  # The items of a list share their parent.
        for match in (self._token if "{" in line else self._mention).finditer(line):
            if not match["key"]:
                if match["open"]:
                    parents.append(match["parent"] or (closed if parents else ""))
                    closed = ""
                elif parents:
                    closed = parents.pop()
                continue
            path = "".join(f"{parent}." for parent in parents[-8:] if parent) if match["quote"] else ""
            if match["key"] == self._last_part != self.name:
                if not f".{path}{self._last_part}".endswith(f".{self.name}"):
                    continue
                path = (path + self._last_part).removesuffix(self.name)
            if not phrases.before(match).endswith(self._longer) and not phrases.is_no_value(match):
                is_nested = bool(path) and not phrases.ASIDES.fullmatch(path[:-1])
                name = path + self.name if is_nested else phrases.qualified(match, self.name)
                yield (len(parents), bool(parents and not match["quote"])), Mention(name, is_nested, match)

    def _require_agreement(self, first: Mention, second: Mention) -> None:
        with suppress(Unreadable):
            if self.read(first) == self.read(second):
                return
        raise Unreadable(
            f"{self.name} is ambiguous: the output has both {quoted(first.name)} and {quoted(second.name)}. "
            "Give the metric its full name, or set objective.pattern"
        )

    def _require_whole(self, block: str) -> None:
        """In an object too large for a block, only an outermost key is sure to be the right one."""
        if len(block) < output.LARGEST_BLOCK // 2 or block.count("}") <= block.count("{"):
            return
        _, key, after = block.rpartition(f'"{self._last_part}"')
        if key and after.count("}") - after.count("{") > 1:
            raise Unreadable(f"{self.name} is nested in JSON that is too large. Print it on a line of its own")

    @cached_property
    def _key(self) -> str:
        """Not as the end of a longer name, such as val_loss or val/loss."""
        escaped = json.dumps(self.name)[1:-1]
        forms = dict.fromkeys([self.name, escaped, escaped.replace("/", r"\/"), self._last_part])
        # The first letter comes before the look behind, since a search then skips ahead to it.
        keys = [rf"{re.escape(form[0])}(?<![\w/@-].)(?<!\w\..){re.escape(form[1:])}" for form in forms]
        longer = r"(?!:[0-9]*\.[0-9]+(?:\ *[=:]|\s+[0-9]))" if re.search(r"\.[0-9]+$", self.name) else ""  # mAP@.5:.95
        return rf"""(?P<key>{"|".join(keys)}){longer}(?:(?P<quote>["'])|\\"|\*\*|`)?"""

    @cached_property
    def _sign_of_it(self) -> re.Pattern[str]:
        """A mention, or the title of a column."""
        return re.compile(rf"{self._key}(?:{TIE}|(?=(?:[,;\t]|\ \ |$)[^\n]{{0,500}}+\n\ *{VALUE}))", re.X | re.M)

    @cached_property
    def _label(self) -> re.Pattern[str]:
        return re.compile(rf"{self._key}[^\S\n]*[=:]")

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        return re.compile(self._key + TIE, re.VERBOSE)

    @cached_property
    def _token(self) -> re.Pattern[str]:
        return re.compile(f"{self._key}{TIE}|{BRACE}", re.VERBOSE)


def counter(line: str, name: str) -> float | None:
    """A step's number, which may also be written `Epoch 3` or `epoch 3/10`."""
    texts = _counter_mention(name).findall(line)
    # In a dict, the outer key mostly comes first.
    return read_quantity(texts[0 if "{" in line else -1], name)[0].value if texts else None


@cache
def _counter_mention(name: str) -> re.Pattern[str]:
    key = f"{re.escape(name)}|{re.escape(name.rpartition('.')[2])}"
    return re.compile(rf"""(?<![\w./-])(?:{key})["']?[ \t=:]+["'\[]?({NUMBER})""", re.IGNORECASE)


def bare_number(path: Path, name: str) -> Quantity | None:
    """Alone on the last line, or as R prints it."""
    line = output.last_lines(path, 1).strip().removeprefix("[1] ")
    if len(line) > REACH or not re.match(VALUE, line):
        return None
    try:
        quantity, rest = read_quantity(line, name)
    except Unreadable:
        if re.search(r"\s[^\W\d]|[=:]\s", line):  # A line of a log, which starts with its date.
            return None
        raise
    return None if rest or (quantity.unit and not is_unit(quantity.unit)) else quantity


def _tidy(block: str) -> str:
    """With each object on one line, or a nested key would pass for the outer one."""
    if "Warning: " in block:  # Python's warnings quote a line of code, such as `loss = f(x)`.
        block = re.sub(r"(Warning: [^\n]{0,2000}+)\n  \w+ [-+]?= [^\W\d].*", r"\1", block)
    if "{" not in block:
        return block
    pieces, done = [], 0
    for match in INDENTED_JSON.finditer(block):
        if match.start() >= done:
            with suppress(ValueError, RecursionError):
                _, end = DECODER.raw_decode(block, match.start())
                pieces += [block[done : match.start()], re.sub(r"\n\s*", " ", block[match.start() : end])]
                done = end
    return re.sub(r",\n +(?=\{?')", ", ", "".join(pieces) + block[done:])  # As pprint breaks lines.
