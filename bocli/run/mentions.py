"""Finds a metric by its name. The last mention decides: it is read, or the trial fails."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bocli.core.units import is_unit
from bocli.core.values import NUMBER, quoted
from bocli.run import output
from bocli.run.quantity import REACH, VALUE, Quantity, Unreadable, not_plain, read_quantity

LOOK_BACK = 10_000  # Mentions, for another metric whose name ends alike.
BAR = "[|│┃║]"
WRAPPING = re.compile(
    r"""(?:\[1\]\ +(?=[-+.\d]) | <tf\.Tensor:[^>]*numpy=)?  # R, TensorFlow
    (?:[A-Za-z][\w.]*\()*  # tensor(0.3), np.float64(0.3)
    (?:[\[(]+\ *(?=[^\s,\])]+\ *[\])]))?  # array([0.3]), but not [0.3, 0.4]
    (?:\\?["']|[~≈`]|\*\*(?!\*))?""",
    re.VERBOSE,
)
# After a number: others that have as good a claim.
CHANGE = re.compile(rf" *(?:->|=>|→) *{VALUE}")
LIST = re.compile(rf",? +[-+]?[0-9]*\.[0-9]+(?:[eE][-+]?[0-9]+)?(?:,? +[-+]?\.?[0-9]|\s*$)|, *{NUMBER} *\)")
COLUMN = re.compile(r"(?:[ \t]+|[,;] ?)[-+]?\.?[0-9]")
WORDS_BEFORE = re.compile(r"(?<![^\s,;|│(\[{\"'])((?:[^\W\d][\w'@-]{0,30} ){1,2}|[^\W\d]\w{0,30}:)\Z")
# Words before a name that do not make it the name of something else.
ASIDES = re.compile(
    r"trace|debug|info|notice|warn(?:ing)?|error|critical|log|root|am|pm|utc|z|"
    r"a|an|the|my|our|its|and|with|at|of|to|for|is|was|has|had|got|gave|gives|now|then|so|"
    r"final|last|latest|current|new|initial|starting|start|ending|end|result(?:s|ing)?|metrics?|summary|"
    r"ok|done|finished|completed?|converged|reached|achieved|obtained|improved|stopped|saved|"
    r"(?:epoch|step|iter|iteration|trial|run|round)s?[-_]?\d*"
)
STRING = re.compile(r'"(?:[^"\\]|\\.){0,2000}+"')
BRACE = r"""(?P<open>(?:["'](?P<parent>[^"'{}]{1,200})["']: *\[? *)?\{)|(?P<close>\})"""
INDENTED_JSON = re.compile(r'\{\n\s*"')
DECODER = json.JSONDecoder()


class Mention(NamedTuple):
    qualifier: str  # `val ` of `val loss`, or `val.` of a nested key. Empty if it has none.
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
        return any(self._label.search(_tidy(block)) for block in output.blocks_from_end(path) if self.may_be_in(block))

    def last_in(self, path: Path) -> Quantity | None:
        mentions = self._from_end(path)
        if not (last := next(mentions, None)):
            return None
        if last.qualifier:
            for earlier in islice(mentions, LOOK_BACK):
                if earlier.qualifier or not last.qualifier.endswith("."):
                    self._require_same(earlier, last)
        return self.read(last)

    def in_line(self, line: str) -> Mention | None:
        """The last of the outermost, and one without a qualifier before all else."""
        best: dict[str, Mention] = {}
        least = (float("inf"), True)
        for rank, mention in self._all(line):
            if rank < least:
                best, least = {}, rank
            if rank == least:
                best[mention.qualifier] = mention
        if "" in best or not best:
            return best.get("")
        first, *others = best.values()
        for other in others:
            self._require_same(first, other)
        return first

    def read(self, mention: Mention) -> Quantity:
        match = mention.match
        text = match.string[match.end() : match.end() + REACH]
        wrapping = WRAPPING.match(text)
        assert wrapping
        quantity, rest = read_quantity(text[wrapping.end() :], self.name)
        if _has_rivals(match, quantity, rest):
            raise not_plain(self.name, text)
        note = match["note"] or ""
        return quantity._replace(unit=note) if is_unit(note) and not quantity.unit else quantity

    def _from_end(self, path: Path) -> Iterator[Mention]:
        for block in output.blocks_from_end(path, whole_objects=True):
            if not self.may_be_in(block):
                continue
            self._require_whole(block)
            for line in reversed(_tidy(block).split("\n")):
                if self._mention.search(line) and (mention := self.in_line(line)):
                    yield mention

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
            before = line[max(match.start() - 80, 0) : match.start()]
            if not before.endswith(self._longer) and not _is_prose(match, before):
                qualifier = ("" if ASIDES.fullmatch(path[:-1]) else path) or _qualifier(match, before)
                yield (len(parents), bool(parents and not match["quote"])), Mention(qualifier, match)

    def _require_same(self, first: Mention, second: Mention) -> None:
        if first.qualifier.casefold() != second.qualifier.casefold():
            a, b = (self._full_name(mention) for mention in (first, second))
            raise Unreadable(
                f"{self.name} is ambiguous: the output has both {quoted(a)} and {quoted(b)}. "
                "Give the metric its full name, or set objective.pattern"
            )

    def _full_name(self, mention: Mention) -> str:
        words, _, note = mention.qualifier.partition("\n")
        return words + self.name + note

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
        longer = r"(?!:[0-9]*\.[0-9]+(?: *[=:]|\s+[0-9]))" if re.search(r"\.[0-9]+$", self.name) else ""  # mAP@.5:.95
        return rf"""(?P<key>{"|".join(keys)}){longer}(?:(?P<quote>["'])|\\"|\*\*|`)?"""

    @cached_property
    def _label(self) -> re.Pattern[str]:
        return re.compile(rf"{self._key}[ \t]*[=:]")

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        return re.compile(
            self._key
            + r"(?:[ \t]?[(\[](?P<note>[^()\[\]\n]{1,40})[)\]]|(?: (?:at|after) [\w ]{1,30}(?=[=:] *"
            + rf"{VALUE})))?"
            + rf"(?:[ \t]*+(?:(?P<sign>=[=>]?|:=|:(?!:))|(?P<bar>{BAR}))[ \t]*"
            + rf"|(?:[ \t]++(?:(?:is|was|of|became|->|<-|[-–—→≈~]|\.\.+)[ \t]+)?|[,;])(?={VALUE}|tensor\())"
        )

    @cached_property
    def _token(self) -> re.Pattern[str]:
        return re.compile(f"{self._mention.pattern}|{BRACE}")


def counter(line: str, name: str) -> float | None:
    """A step's number, which may also be written `Epoch 3` or `epoch 3/10`."""
    key = re.escape(name.rpartition(".")[2] if f'"{name}"' not in line and "{" in line else name)
    texts = re.findall(rf"""(?<![\w./-]){key}["']?[ \t=:]+["'\[]?({NUMBER})""", line, re.IGNORECASE)
    return read_quantity(texts[0 if "{" in line else -1], name)[0].value if texts else None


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


def _qualifier(match: re.Match[str], before: str) -> str:
    """The words that may be part of the name: up to two before it, and after a line break a note in brackets."""
    found = WORDS_BEFORE.search(before)
    words = re.findall(r"\S+ ?", found[1]) if found else []
    if found and re.search(r"\w ?= $", before[: found.start()]):
        del words[0]  # The value of another key.
    kept = ""
    for word in reversed(words):
        if ASIDES.fullmatch(word.lower().rstrip(" :")) or (is_unit(word[:-1]) and re.search(rf"\d {word}", before)):
            break
        kept = word + kept
    note = match["note"]
    is_name = note and not is_unit(note) and not ASIDES.fullmatch(re.sub(r"[\d/ ]+$", "", note.lower()))
    return kept + (f"\n{match.string[match.end('key') : match.end('note') + 1]}" if is_name else "")


def _is_prose(match: re.Match[str], before: str) -> bool:
    """For a name with no `=` or `:` after it, as in `plotted the loss 3 times`."""
    if match["sign"]:
        return False
    after = match.string[match.end() : match.end() + 80]
    if match["bar"]:
        return not re.search(BAR, before) and not re.match(VALUE, after)
    count = re.match(r"[0-9]+(?:/[0-9]|[-:][0-9]+[-:][0-9]|(?:st|nd|rd|th)\b| ([^\W\d]++)(?![=:/]| +[-+.0-9]))", after)
    is_count = count and not is_unit(count[1] or "") and re.search(r"[^\W\d] $", before)
    return bool(is_count or before.endswith("="))


def _has_rivals(match: re.Match[str], quantity: Quantity, rest: str) -> bool:
    """Whether another number on the line has as good a claim to the name."""
    if match["bar"]:
        return bool(re.match(rf" *{BAR} *{VALUE}", rest))
    if CHANGE.match(rest) or (not quantity.unit and (LIST if match["sign"] else COLUMN).match(rest)):
        return True
    # The name may follow its number, as in Go's `12 ns/op 56 B/op` and in `0.5 real 0.3 user`.
    before = match.string[max(match.start() - 80, 0) : match.start()]
    if match["sign"] or not re.search(r"(?<!\S)[0-9.,]*[0-9]\s+$", before):
        return False
    is_reversed = re.match(r"\s*[0-9.,]+\s+[^\W\d]", before + "x") and re.search(r"\s[^\W\d]+\s*$", rest)
    return bool(is_reversed or (is_unit(match["key"]) and quantity.unit))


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
