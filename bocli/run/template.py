"""The objective's command line, with `{name}` placeholders.

In a shell command a placeholder becomes a quoted reference to the parameter's environment variable. The shell then
never parses a value, so it arrives as the text that it is.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bocli.config.checks import Config, Faults
from bocli.core.errors import BocliError, near_miss
from bocli.core.space import Parameter, Space
from bocli.core.values import Value, to_text

PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")
OPTION = re.compile(r"--?[^\W\d][\w.-]*")
LAST_OPTION = re.compile(rf"(?<=\s){OPTION.pattern}(?:=|[ \t]+)\Z")
NAME_BEFORE_VALUE = re.compile(r"[\w.+=:-]*")  # As in --momentum={m}, -m{m} and +momentum={m}.
BRACE_RANGE = re.compile(r"\{-?\d+\.\.-?\d+(?:\.\.-?\d+)?\}")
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


Word = list[str | Slot]
Params = Mapping[str, Value]


class Template:
    def __init__(self, command: str | Sequence[str], space: Space):
        self.command, self.space = command, space
        self._names = {*space, "args"}
        self._is_shell = isinstance(command, str)
        if isinstance(command, str):
            self.words = _ShellScanner(command, self._names).scan()
        else:
            self.words = [self._plain_word(text) for text in command]
        self.mentioned = {part.name for word in self.words for part in word if isinstance(part, Slot)}

    @classmethod
    def of(cls, config: Config) -> "Template":
        if config.objective_keys.command is None:
            raise BocliError(
                "There is no command to run. Set objective.command, or give one after `--`. "
                "To work by hand, use `bocli suggest` and `bocli register`."
            )
        return cls(config.objective_keys.command, config.space)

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
        if not self._is_shell and any(slot.name not in self.space and len(word) > 1 for slot, word in slots):
            yield "{args} stands for several arguments. Make it an item of its own."

    def unmentioned(self) -> list[str]:
        if self.mentioned - self.space.keys() or "BOCLI_PARAMS" in self.text:
            return []
        return [
            name
            for name, parameter in self.space.items()
            if name not in self.mentioned and parameter.variable not in self.text
        ]

    def argv(self, params: Params) -> list[str]:
        """What to execute, in an environment that holds the parameters' variables."""
        if self._is_shell:
            return ["bash", "-o", "pipefail", "-c", "".join(self._fill(params, by_reference=True))]
        return self._fill(params, by_reference=False)

    def shown(self, params: Params) -> str:
        """The same command with the values written out, for a person to read or paste."""
        words = self._fill(params, by_reference=False)
        return "".join(words) if self._is_shell else shlex.join(words)

    def _fill(self, params: Params, by_reference: bool) -> list[str]:
        filled: list[str] = []
        for word in self.words:
            slots = [part for part in word if isinstance(part, Slot)]
            around = "".join(part for part in word if isinstance(part, str))
            if self._is_shell:
                around = around.strip("'\"")
            lone = self.space.get(slots[0].name) if len(slots) == 1 else None
            if slots and slots[0].name not in self.space and not self._is_shell:
                filled += self._others(params, "", by_reference)
            elif lone and _is_left_out(lone, params) and NAME_BEFORE_VALUE.fullmatch(around):
                if not around and not lone.flag:
                    _drop_option(filled)
            else:
                filled.append(self._fill_word(word, params, by_reference))
        return filled

    def _fill_word(self, word: Word, params: Params, by_reference: bool) -> str:
        if by_reference and _is_brace_range(word, params):
            by_reference = False  # bash expands {1..3} before it expands variables.
        text = ""
        for part in word:
            if isinstance(part, str):
                text += part
            elif not (parameter := self.space.get(part.name)):
                text += " ".join(self._others(params, part.quote, by_reference))
            elif not _is_left_out(parameter, params):
                text += self._argument(parameter, params, part.quote, by_reference)
            elif not parameter.flag:
                text = LAST_OPTION.sub("", text)  # As in bash -c 'train --momentum {m}'.
        return text

    def _others(self, params: Params, quote: str, by_reference: bool) -> list[str]:
        """What {args} stands for."""
        return [
            ("" if parameter.flag else f"--{name}=") + self._argument(parameter, params, quote, by_reference)
            for name, parameter in self.space.items()
            if name not in self.mentioned and not _is_left_out(parameter, params)
        ]

    def _argument(self, parameter: Parameter, params: Params, quote: str, by_reference: bool) -> str:
        if by_reference and not parameter.flag:
            return _reference(parameter.variable, quote)
        text = parameter.flag or to_text(params[parameter.name])
        return _literal(text, quote) if self._is_shell else text

    def _plain_word(self, text: str) -> Word:
        word: Word = []
        position = 0
        for match in PLACEHOLDER.finditer(text):
            if match[1] in self._names:
                word += [text[position : match.start()], Slot(match[1])]
                position = match.end()
        return [part for part in [*word, text[position:]] if part]


def command_faults(config: Config) -> Faults:
    """For `build_config`, in the commands that use the template."""
    if config.command_text:
        yield from ((("objective", "command"), fault) for fault in Template.of(config).faults())


class _ShellScanner:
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
            token = self._take(match, quote)
            self._position += len(token)
            if match[1] in self._names:
                self._words[-1].append(Slot(match[1], quote))
            elif not quote and (token[0] in BLANK + SEPARATORS or token in ("$(", "$((", "\\\n")):
                self._words += [[token], []]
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


def _is_left_out(parameter: Parameter, params: Params) -> bool:
    return parameter.name not in params or bool(parameter.flag and params[parameter.name] is not True)


def _is_brace_range(word: Word, params: Params) -> bool:
    """Whether this is like {1..{n}}, with nothing but whole numbers to fill in."""
    texts = []
    for part in word:
        if isinstance(part, Slot) and (part.quote or type(params.get(part.name)) is not int):
            return False
        texts.append(str(params[part.name]) if isinstance(part, Slot) else part)
    return bool(BRACE_RANGE.search("".join(texts)))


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
