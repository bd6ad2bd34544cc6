"""Finds a metric by `objective.pattern`.

A pattern such as `loss=([0-9.]+)` passes over a last `loss=nan`, and takes the 1 of `1e-5`. So its group only says
where the number is, and a second pattern with a wider group finds what the first would pass over.
"""

import re
from collections import deque
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bocli.core.units import is_unit, seconds_in
from bocli.core.values import NUMBER, quoted
from bocli.run import output
from bocli.run.quantity import NO_NUMBER, REACH, NotFinite, Quantity, Unreadable, read_quantity

SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<group>\((?:\?P<\w+>|(?!\?)))|[()]", re.DOTALL)
# What shows that a number began before the group: 1,234  1e-5  1m30s  1 min 30 s  -3  .5
BEGINNING = re.compile(r"(?:[0-9](?:[.,:'hm]|[eE][-+]?| ?(?:h|min) )?|(?<![\w.-])(?:-|-?\.))\Z")
LEADING_UNIT = re.compile(r"(?: |\\s)?[*+?]?([^\W\d]+)(?:\\b)?")


class Group:
    def __init__(self, name: str, regex: re.Pattern[str], number: int):
        self.name, self._regex, self._number = name, regex, number
        self._before, self._after = _around(regex.pattern, number)

    def last_in(self, path: Path) -> Quantity | None:
        passed_over = None
        for block in output.blocks_from_end(path):
            match = self._last(self._regex, block)
            passed_over = passed_over or self._passed_over(block, match.end() if match else 0)
            if match and passed_over:
                kind = NotFinite if re.search(rf"(?<!\w){NO_NUMBER}", passed_over) else Unreadable
                raise kind(
                    f"{self.name} is last printed as {quoted(passed_over)}, which objective.pattern does not match. "
                    "If that is something else, add to the pattern what tells them apart"
                )
            if match:
                return self._read(match)
        return None

    def may_be_in(self, text: str) -> bool:
        return bool(self._regex.search(text))

    def in_text(self, text: str) -> Quantity | None:
        return self._read(match) if (match := self._last(self._regex, text)) else None

    def _last(self, regex: re.Pattern[str], text: str, start: int = 0) -> re.Match[str] | None:
        matches = deque((match for match in regex.finditer(text, start) if match[self._number] is not None), 1)
        return matches[0] if matches else None

    def _read(self, match: re.Match[str]) -> Quantity:
        text, held = match.string, match[self._number]
        start, end = match.end(self._number) - len(held.lstrip()), match.end(self._number)
        beginning = BEGINNING.search(text[max(start - 8, 0) : start])
        if beginning and held[:1] in "0123456789." and not self._spells_what_is_before(text[start - 1]):
            raise self._in_part(text[max(start - 8, 0) : end].split("\n")[-1])
        others = (match.start(number) for number in self._regex.groupindex.values())
        limit = min([start + REACH, *(place for place in others if place >= end > start)])
        line = text[start:limit].partition("\n")[0]
        try:
            return read_quantity(line, self.name)[0]
        except NotFinite:
            raise
        except Unreadable:
            if not re.fullmatch(NUMBER, held.strip()):
                raise Unreadable(
                    f"{self.name} is {quoted(held)}, which is not a number. Check objective.pattern"
                ) from None
            if not self._spells_what_is_after(match):
                raise self._in_part(line) from None
        unit = re.match(r"[^\W\d]*", text[end : end + 20])
        return read_quantity(held.strip(), self.name)[0]._replace(unit=unit[0] if unit else "")

    def _spells_what_is_before(self, character: str) -> bool:
        return self._before.endswith(character.replace(".", r"\.")) or (character == "," and "," in self._before)

    def _spells_what_is_after(self, match: re.Match[str]) -> bool:
        """As for a column of `3,12`, or the 85 of `85/100`."""
        end = match.end(self._number)
        following = match.string[end : end + 1]
        is_matched = match.end() > end and not self._after.startswith((".", r"\S"))
        return is_matched or following == "/" or (following == "," and "," in self._before)

    def _in_part(self, text: str) -> Unreadable:
        return Unreadable(
            f"objective.pattern takes only a part of {quoted(text.strip())} for {self.name}. "
            "Print a plain number, or let the pattern spell out what stands around it"
        )

    def _passed_over(self, block: str, start: int) -> str | None:
        """A later mention, which the pattern does not match."""
        for regex, unit in self._wider:
            for match in regex.finditer(block, start):
                if match[self._number] is None:
                    continue
                if not unit or seconds_in(word := match["_unit_"]) or is_unit(word):
                    return block[match.start() : match.end() + 40].strip().partition("\n")[0]
        return None

    @cached_property
    def _wider(self) -> list[tuple[re.Pattern[str], bool]]:
        """With any value in the group; and with any unit, where the pattern spells one out."""
        before, after = self._before, self._after
        has_words = re.search(r"[^\W\d]", SYNTAX.sub("", re.sub(r"\(\?\w*", "", before + after)))
        numbers = rf"{NO_NUMBER}|[-+]?\.?[0-9]\S{{0,40}}"
        if not has_words:  # Then any number at all would do.
            value = rf"(?<!\w)[-+]?(?i:nan|inf)\b|(?<!.)(?:{NO_NUMBER}|{NUMBER})(?!.)"
        elif re.search(r"[^\W\d]\W{0,3}[=:](?: |\\s|\\t)?[*+?]?$", before):
            value = r"[ \t]*\S{0,80}?"
        else:
            value = rf"(?<![\w.])(?:{numbers})"
        forms = [(f"{before}({value}){after}", False)]
        if has_words and (unit := LEADING_UNIT.match(after)) and is_unit(unit[1]) and before.strip("^"):
            rest = after[unit.end() :]
            forms += [
                (rf"{before}({NO_NUMBER}){rest}", False),
                (rf"{before}({NUMBER}) ?(?P<_unit_>[^\W\d]+){rest}", True),
            ]
        wider = []
        for text, has_unit in forms if self._number else ():
            with suppress(re.error):  # The pattern may refer to a group that is now gone.
                wider.append((re.compile(text, re.MULTILINE), has_unit))
        return wider


def _around(pattern: str, number: int) -> tuple[str, str]:
    """A pattern's text before and after one of its groups."""
    opened: list[tuple[int, int]] = []  # The number of each open group, and its place.
    count = 0
    for token in SYNTAX.finditer(pattern):
        if token[0].startswith("("):
            count += bool(token["group"])
            opened.append((count if token["group"] else -1, token.start()))
        elif token[0] == ")" and opened and (group := opened.pop())[0] == number:
            return pattern[: group[1]], pattern[token.end() :]
    return "", ""
