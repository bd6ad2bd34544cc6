"""Finds a metric by `objective.pattern`.

A pattern such as `loss=([0-9.]+)` passes over a last `loss=nan`, and takes the 1 of `1e-5`. So its group only says
where the number is, and a second pattern with a wider group finds what the first would pass over.
"""

import re
from collections import deque
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from bocli.core.units import is_unit
from bocli.core.values import NUMBER, quoted, to_number
from bocli.run.reading import output
from bocli.run.reading.quantity import NO_NUMBER, REACH, NotFinite, Quantity, Unreadable, read_quantity

SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<group>\((?:\?P<\w+>|(?!\?)))|[()]", re.DOTALL)
# What shows that a number began before the group: 1,234  1e-5  1m30s  1 min 30 s  -3  .5
BEGINNING = re.compile(r"(?:[0-9](?:[.,:'hm]|[eE][-+]?| ?(?:h|min) )?|(?<![\w.-])(?:-|-?\.))\Z")
THOUSANDS = re.compile(r"(?<![\w.:])[0-9]{1,3} \Z")
OTHER_VALUE = rf"(?P<_value_>{NO_NUMBER}|{NUMBER} ?(?P<_unit_>[^\W\d]+))"
LEADING_UNIT = re.compile(r"(?: |\\s)?[*+?]?([^\W\d]+)(?:\\b)?")


class Group:
    def __init__(self, name: str, regex: re.Pattern[str], number: int):
        self.name, self._regex, self._number = name, regex, number
        self._before, self._after = _around(regex.pattern, number)

    def last_in(self, path: Path, only_end: bool = False) -> Quantity | None:
        passed_over = None
        for block in islice(output.blocks_from_end(path), 1 if only_end else None):
            if not self._ending.search(block):
                continue
            match = self._last(block)
            passed_over = passed_over or self._passed_over(block, match)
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
        return self._read(match) if (match := self._last(text)) else None

    def counter(self, text: str) -> float | None:
        """A step, which is just what the group holds. Raises ValueError."""
        return float(to_number(match[self._number])) if (match := self._last(text)) else None

    def _last(self, text: str) -> re.Match[str] | None:
        matches = deque((match for match in self._regex.finditer(text) if match[self._number] is not None), 1)
        return matches[0] if matches else None

    def _read(self, match: re.Match[str]) -> Quantity:
        text, held = match.string, match[self._number]
        start, end = match.end(self._number) - len(held.lstrip()), match.end(self._number)
        lead = text[max(start - 8, 0) : start].rpartition("\n")[2]
        is_cut = BEGINNING.search(lead) or (THOUSANDS.search(lead) and re.match("[0-9]{3}(?![0-9])", held))
        if is_cut and re.match("[0-9.]", held) and not self._spells_what_is_before(lead[-1]):
            raise self._in_part(lead + held)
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
        forms = {".": r"\\\.$", ",": ",", " ": r"(?: |\\s)[*+]?$"}
        return bool(re.search(forms.get(character, re.escape(character) + "$"), self._before))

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

    def _passed_over(self, block: str, last: re.Match[str] | None) -> str | None:
        """A mention after the last match."""
        like_last = [self._like_line_of(last)] if last and not _has_words(self._before) else []
        for regex in self._wider + like_last:
            for match in regex.finditer(block, last.end() if last else 0):
                unit = match.groupdict().get("_unit_")
                if match["_value_"] is not None and (not unit or is_unit(unit)):
                    return block[match.start() : match.end() + 40].strip().partition("\n")[0]
        return None

    @cached_property
    def _ending(self) -> re.Pattern[str]:
        """A quick test for a pattern such as `(\\S+) ms`, which would be tried at every character."""
        if not _has_words(self._before) and not re.search(r"\\[0-9]", self._after):
            with suppress(re.error):  # It may be no pattern by itself.
                return re.compile(self._after, self._regex.flags)
        return re.compile("")

    @cached_property
    def _wider(self) -> list[re.Pattern[str]]:
        """With any value in the group; and with any unit, where the pattern spells one out."""
        before, after = self._before, self._after
        if not _has_words(before + after):  # Then any number at all would do.
            value = rf"(?<!\w)[-+]?(?i:nan|inf)\b|(?<!.)(?:{NO_NUMBER}|{NUMBER})(?!.)"
        elif re.search(r"[^\W\d]\W{0,3}[=:](?: |\\s|\\t)?[*+?]?$", before):
            value = r"[ \t]*\S{0,80}?"
        else:
            value = rf"(?<![\w.])(?:{NO_NUMBER}|[-+]?\.?[0-9]\S{{0,40}})"
        forms = [f"{before}(?P<_value_>{value}){after}"]
        if _has_words(before) and (unit := LEADING_UNIT.match(after)) and is_unit(unit[1]):
            forms.append(before + OTHER_VALUE + after[unit.end() :])
        wider = []
        for form in forms if self._number else ():
            with suppress(re.error):  # The pattern may refer to a group that is now gone.
                wider.append(re.compile(form, re.MULTILINE))
        return wider

    def _like_line_of(self, match: re.Match[str]) -> re.Pattern[str]:
        """For a pattern with no words before its group: lines like the match's, but for their numbers and unit."""
        start, end = match.span(self._number)
        lead = match.string[max(start - REACH, 0) : start].rpartition("\n")[2].rstrip()
        tail = re.sub(r"^ ?[^\W\d]+", "", match.string[end : end + REACH].partition("\n")[0])
        before, after = ("[0-9.]++".join(map(re.escape, re.split("[0-9.]+", text))) for text in (lead, tail))
        return re.compile(rf"^{before}[ \t]*{OTHER_VALUE}(?: ?[^\W\d]+)?{after}$", re.MULTILINE)


def _has_words(pattern: str) -> bool:
    return bool(re.search(r"[^\W\d]", SYNTAX.sub("", re.sub(r"\(\?\w*", "", pattern))))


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
