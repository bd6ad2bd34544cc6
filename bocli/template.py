"""The objective's command line, with `{name}` placeholders.

In a shell command a placeholder becomes a quoted reference to the parameter's environment variable. The shell then
never parses a value, so it arrives as the text that it is.
"""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bocli.errors import near_miss
from bocli.space import Parameter, Space
from bocli.values import Value, to_text

PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")
OPTION = re.compile(r"--?[^\W\d][\w.-]*")
TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|\$\(|\$'|<<<|<<-?[ \t]*['\"\\]?[^\W\d]\w*['\"]?|[ \t]+|.", re.DOTALL)
BLANK, SEPARATORS = " \t", "\n;&|()<>`"


@dataclass(frozen=True)
class Slot:
    """A placeholder, and the quoting that is open where it stands."""

    name: str
    quote: str = ""


Word = list[str | Slot]


class Template:
    def __init__(self, command: str | Sequence[str], space: Space):
        self.command, self.space = command, space
        self._names = {*space, "args"}
        self.words = self._shell_words(command) if isinstance(command, str) else list(map(self._plain_word, command))
        self.mentioned = {part.name for word in self.words for part in word if isinstance(part, Slot)}

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)

    def faults(self) -> Iterator[str]:
        for word in dict.fromkeys(PLACEHOLDER.findall(self.text)):
            if word not in self._names and (meant := _slip_for(word, self._names)):
                yield f"{{{word}}} is not a parameter. Did you mean {{{meant}}}?"
        slots = [(part, word) for word in self.words for part in word if isinstance(part, Slot)]
        if any(slot.quote == "<<'" for slot, _ in slots):
            yield "a quoted here-document takes no placeholders. Remove the quotes around its end marker."
        if "args" not in self.space and any(
            slot.name == "args" and len(word) > 1 and not isinstance(self.command, str) for slot, word in slots
        ):
            yield "{args} stands for several arguments. Make it an item of its own."

    def unmentioned(self) -> list[str]:
        if self.mentioned - self.space.keys() or "BOCLI_PARAMS" in self.text:
            return []
        return [
            name
            for name, parameter in self.space.items()
            if name not in self.mentioned and parameter.variable not in self.text
        ]

    def argv(self, params: Mapping[str, Value]) -> list[str]:
        """What to execute, in an environment that holds the parameters' variables."""
        if isinstance(self.command, str):
            script = self._fill(params, lambda parameter, quote: _reference(parameter.variable, quote))
            return ["bash", "-o", "pipefail", "-c", "".join(script)]
        return self._fill(params, lambda parameter, quote: to_text(params[parameter.name]))

    def shown(self, params: Mapping[str, Value]) -> str:
        """The same command with the values written out, for a person to read or paste."""
        if isinstance(self.command, str):
            return "".join(
                self._fill(params, lambda parameter, quote: _literal(to_text(params[parameter.name]), quote))
            )
        return shlex.join(self.argv(params))

    def _fill(self, params: Mapping[str, Value], write: Callable[[Parameter, str], str]) -> list[str]:
        shell = isinstance(self.command, str)

        def argument(parameter: Parameter, quote: str, prefix: str = "") -> str | None:
            if parameter.name not in params or (parameter.flag and params[parameter.name] is not True):
                return None
            if parameter.flag:
                return _literal(parameter.flag, quote) if shell else parameter.flag
            return prefix + write(parameter, quote)

        def others(quote: str) -> list[str]:
            rest = (parameter for name, parameter in self.space.items() if name not in self.mentioned)
            return [text for p in rest if (text := argument(p, quote, f"--{p.name}=")) is not None]

        filled: list[str] = []
        for word in self.words:
            slots = [part for part in word if isinstance(part, Slot)]
            if not shell and slots and slots[0].name not in self.space:
                filled += others("")
                continue
            texts = [
                part
                if isinstance(part, str)
                else argument(self.space[part.name], part.quote)
                if part.name in self.space
                else " ".join(others(part.quote))
                for part in word
            ]
            around = "".join(part for part in word if isinstance(part, str)).strip("'\"" if shell else "")
            if None not in texts or len(slots) > 1 or not re.fullmatch(r"[\w.+=:-]*", around):
                filled.append("".join(text or "" for text in texts))
            elif not around and not self.space[slots[0].name].flag:
                _drop_option(filled)
        return filled

    def _plain_word(self, text: str) -> Word:
        pieces = PLACEHOLDER.split(text)
        return [
            piece if index % 2 == 0 else Slot(piece) if piece in self._names else f"{{{piece}}}"
            for index, piece in enumerate(pieces)
            if piece
        ]

    def _shell_words(self, script: str) -> list[Word]:
        """Words, and the text between them, with just enough of bash's grammar to know which quote is open."""
        words: list[Word] = [[]]
        markers: list[str] = []  # Of the here-documents that are open.
        stack, position = [""], 0
        while match := TOKEN.match(script, position):
            token, top = match[0], stack[-1]
            quote = "" if top in ("(", "`") else top
            if token == "\\" and quote not in ("'", "<<'"):
                token = script[position : position + 2]
            elif token == "#" and not quote and not words[-1]:
                token = script[position:].partition("\n")[0]
            elif token == "\n" and markers and (not quote or quote.startswith("<<")):
                line = script[position + 1 :].partition("\n")[0]
                if not quote:
                    stack.append("<<'" if re.search(r"['\"\\]", markers[0]) else "<<")
                if line.strip() == markers[0].strip("<-'\"\\ \t"):
                    token += line
                    del stack[-1], markers[0]
            elif token.startswith("<<") and token != "<<<" and not quote:
                markers.append(token)
            elif quote in ("'", "$'", "<<'"):
                if token in ("'", "$'") and quote != "<<'":
                    stack.pop()
            elif (token, top) in (('"', '"'), ("`", "`"), (")", "(")):
                stack.pop()
            elif token in ("$(", "`") or (not quote and token in ("'", '"', "$'", "(")):
                stack.append("(" if token == "$(" else token)
            position += len(token)
            if match[1] in self._names:
                words[-1].append(Slot(match[1], quote))
            elif not quote and (token[0] in BLANK + SEPARATORS or token in ("$(", "\\\n")):
                words += [[token], []]
            else:
                words[-1].append(token)
        return [word for word in words if word]


def _slip_for(word: str, names: set[str]) -> str | None:
    """Other braces, such as awk's {print}, are left alone."""
    swapped = (name for name in sorted(names) if sorted(name) == sorted(word))
    return near_miss(word, names, cutoff=0.8) or next(swapped, None)


def _drop_option(filled: list[str]) -> None:
    """Takes `--momentum` away, when the value after it is absent."""
    for index in reversed(range(len(filled))):
        if filled[index].strip(BLANK + "\\\n") or filled[index] == "\n":
            if OPTION.fullmatch(filled[index]):
                del filled[index:]
            return


def _reference(variable: str, quote: str) -> str:
    return f"${{{variable}}}" if quote in ('"', "<<") else _outside(f'"${{{variable}}}"', quote)


def _literal(text: str, quote: str) -> str:
    if quote in ('"', "<<"):
        return re.sub(r'[$`\\"]' if quote == '"' else r"[$`\\]", r"\\\g<0>", text)
    return text if shlex.quote(text) == text else _outside(shlex.quote(text), quote)


def _outside(text: str, quote: str) -> str:
    """Steps out of single quotes, and back in."""
    return f"'{text}{quote}" if quote else text
