"""A command as words, and where in them each placeholder stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")
TOKEN = re.compile(
    PLACEHOLDER.pattern
    + r"""
    | \$?\(\( | \$\( | \$' | <<<
    | <<-?[ \t]*(?P<marker>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|()<>'"`])+)
    | (?<![^\s;&|(`])case(?=[ \t][^\n;]*\sin\s) | \besac\b
    | [ \t]+ | .
    """,
    re.DOTALL | re.VERBOSE,
)
BLANK, SEPARATORS = " \t", "\n;&|()<>`"
COMMAND_CONTEXTS = ("", "(", "((", "`", "case")  # Those in which no quote is open.


@dataclass(frozen=True)
class Slot:
    """A placeholder, and the quoting that is open where it stands."""

    name: str
    quote: str = ""


class Gap(str):
    """What a shell script has between two words."""


class Quote(str):
    """A quotation mark that the shell takes away."""


Word = list[str | Slot]


class Place(NamedTuple):
    """What is around a placeholder, as the program gets it: without the shell's quotes."""

    slot: Slot
    command: list[str]  # The earlier words of its command.
    before: str  # In its own word,
    after: str
    earlier: str  # and in the whole script.
    later: str


def words_of(command: str | Sequence[str], names: set[str]) -> list[Word]:
    if isinstance(command, str):
        return _Scanner(command, names).scan()
    return [_plain_word(text, names) for text in command]


def places(words: list[Word]) -> Iterator[tuple[tuple[int, int], Place]]:
    """Each with the index of its word, and its index in that."""
    texts = [_text(word) for word in words]
    previous: list[str] = []
    command: list[str] = []
    for index, word in enumerate(words):
        for position, part in enumerate(word):
            if isinstance(part, Slot):
                before, after = _text(word[:position]), _text(word[position + 1 :])
                earlier, later = " ".join([*texts[:index], before]), " ".join([after, *texts[index + 1 :]])
                own = previous if part.quote.startswith("<<") else command
                yield (index, position), Place(part, own[:], before, after, earlier, later)
        if not word or not isinstance(word[0], Gap):
            command.append(texts[index])
        elif word[0][0] not in BLANK + "<>\\":
            previous, command = command, []


def _text(word: Word) -> str:
    parts = (f"{{{part.name}}}" if isinstance(part, Slot) else part for part in word if not isinstance(part, Quote))
    return "".join(part[1:] if len(part) == 2 and part[0] == "\\" else part for part in parts)


def _plain_word(text: str, names: set[str]) -> Word:
    word: Word = []
    position = 0
    for match in PLACEHOLDER.finditer(text):
        if match[1] in names:
            word += [text[position : match.start()], Slot(match[1])]
            position = match.end()
    return [part for part in [*word, text[position:]] if part]


class _Scanner:
    """Splits a script into words and the text between them, with just enough grammar to know which quote is open."""

    def __init__(self, script: str, names: set[str]):
        self._script, self._names = script, names
        self._position = 0
        self._words: list[Word] = [[]]
        # What is open, innermost last: one of COMMAND_CONTEXTS, a quote, or a here-document (<<, or <<' if quoted).
        self._open = [""]
        self._markers: list[str] = []  # Of the here-documents that have not ended.

    def scan(self) -> list[Word]:
        while match := TOKEN.match(self._script, self._position):
            quote = "" if self._open[-1] in COMMAND_CONTEXTS else self._open[-1]
            depth, token = len(self._open), self._take(match, quote)
            self._position += len(token)
            if match[1] in self._names:
                self._words[-1].append(Slot(match[1], quote))
            elif not quote and (token[0] in BLANK + SEPARATORS or token in ("$(", "$((", "\\\n")):
                self._words += [[Gap(token)], []]
            elif token in ("'", '"', "$'") and depth != len(self._open):
                self._words[-1].append(Quote(token))
            else:
                self._words[-1].append(token)
        return [word for word in self._words if word]

    def _take(self, match: re.Match[str], quote: str) -> str:
        """Gives the whole token that starts here, and notes what it opens or closes."""
        token = match[0]
        if token == "\\" and quote not in ("'", "<<'"):
            return self._script[self._position : self._position + 2]
        if token == "#" and not quote and not self._words[-1]:
            return self._line_from(self._position)
        if token == "\n" and self._markers and quote in ("", "<<", "<<'"):
            return self._here_document_line(is_first=not quote)
        if match["marker"]:
            if quote or self._open[-1] == "((":  # Mere text, or a shift.
                return "<<"
            self._markers.append(match["marker"])
        elif quote in ("'", "$'"):
            if token in ("'", "$'"):
                self._open.pop()
        elif quote != "<<'":
            self._nest(token, quote)
        return token

    def _nest(self, token: str, quote: str) -> None:
        top = self._open[-1]
        if (top, token) in (('"', '"'), ("`", "`"), ("(", ")"), ("((", ")"), ("case", "esac")):
            self._open.pop()
        elif token == "$((" or (token == "((" and not quote):
            self._open += ["((", "(("]  # One for each closing parenthesis.
        elif token in ("$(", "`"):
            self._open.append(token.removeprefix("$"))
        elif quote:
            return
        elif token == "(":
            self._open.append("((" if top == "((" else "(")
        elif token in ("'", '"', "$'", "case"):
            self._open.append(token)

    def _here_document_line(self, is_first: bool) -> str:
        marker, line = self._markers[0], self._line_from(self._position + 1)
        unquoted = re.sub(r"['\"\\]", "", marker)
        if is_first:
            self._open.append("<<" if unquoted == marker else "<<'")
        if line.lstrip("\t") != unquoted:
            return "\n"
        del self._open[-1], self._markers[0]
        return "\n" + line

    def _line_from(self, position: int) -> str:
        return self._script[position:].partition("\n")[0]
