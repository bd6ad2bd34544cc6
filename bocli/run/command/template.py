"""The objective's command line, with `{name}` placeholders.

In a shell command a placeholder becomes a quoted reference to the parameter's environment variable. The shell then
never parses a value, so it arrives as the text that it is.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from bocli.config.checks import Config, Faults
from bocli.config.instances import INSTANCE, INSTANCE_VARIABLE, file_faults
from bocli.core.errors import BocliError, near_miss
from bocli.core.space import Choice, Parameter, Space
from bocli.core.values import Value, to_text
from bocli.run.command.arguments import OPTION, Fate, absence_fault, fate, splitting_fault
from bocli.run.command.formulas import sign_fault
from bocli.run.command.words import PLACEHOLDER, Place, Slot, Word, places, words_of

BRACE_RANGE = re.compile(r"\{-?\d+\.\.-?\d+(?:\.\.-?\d+)?\}")
LAST_OPTION = re.compile(rf"""(?<![^\s'"]){OPTION.pattern}(?:=|[ \t]*)(['"]?)\Z""")

Params = Mapping[str, Value]


class _Instance(Choice):
    """It enters the command as a parameter does, but is never among {args}."""

    variable = INSTANCE_VARIABLE


class Template:
    def __init__(self, command: str | Sequence[str], space: Space, args: str = "--{name}={value}"):
        self.command, self.space, self._args = command, space, args.split()
        self._names = {*space, "args"}
        self._is_shell = isinstance(command, str)
        self.words = words_of(command, self._names)
        self.mentioned = {part.name for word in self.words for part in word if isinstance(part, Slot)}

    @cached_property
    def _places(self) -> dict[tuple[int, int], Place]:
        return dict(places(self.words))

    @classmethod
    def of(cls, config: Config, given: str = "") -> "Template":
        """Of the config's command, unless another is given."""
        if (command := given or config.objective_keys.command) is None:
            raise BocliError(
                "There is no command to run. Set objective.command, or give one after `--`. "
                "To work by hand, use `bocli suggest` and `bocli register`."
            )
        space = config.space
        if config.objective_keys.instances:
            space = Space({**space, INSTANCE: _Instance(name=INSTANCE, choices=config.instances)})
        return cls(command, space, config.objective_keys.args)

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)

    def faults(self) -> Iterator[str]:
        for word in dict.fromkeys(PLACEHOLDER.findall(self.text)):
            if word == INSTANCE and word not in self._names:
                yield "{instance} has no values. List them under objective.instances."
            elif word not in self._names and (meant := _slip_for(word, self._names)):
                yield f"{{{word}}} is not a parameter. Did you mean {{{meant}}}?"
        slots = [(part, word) for word in self.words for part in word if isinstance(part, Slot)]
        if any(slot.quote == "<<'" for slot, _ in slots):
            yield "a quoted here-document takes no placeholders. Remove the quotes around its end marker."
        if not self._is_shell and any(slot.name not in self.space and len(word) > 1 for slot, word in slots):
            yield "{args} stands for several arguments. Make it an item of its own."
        found = (
            check(place, self.space[place.slot.name])
            for place in self._places.values()
            if place.slot.name in self.space
            for check in (absence_fault, splitting_fault, sign_fault)
        )
        yield from dict.fromkeys(filter(None, found))

    def unmentioned(self) -> list[str]:
        has_all = bool(self.mentioned - self.space.keys() or "BOCLI_PARAMS" in self.text)
        return [
            name
            for name, parameter in self.space.items()
            if name not in self.mentioned and parameter.variable not in self.text
            if not has_all or isinstance(parameter, _Instance)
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
        for index, word in enumerate(self.words):
            slots = {position: part for position, part in enumerate(word) if isinstance(part, Slot)}
            fates = {
                position: fate(self._places[index, position], parameter)
                for position, slot in slots.items()
                if (parameter := self.space.get(slot.name)) and _is_left_out(parameter, params)
            }
            if not self._is_shell and any(slot.name not in self.space for slot in slots.values()):
                filled += self._others(params, "", by_reference)
            elif Fate.WORD_AND_OPTION_GO in fates.values():
                while not OPTION.fullmatch(filled.pop().strip("'\"")) and filled:
                    pass
            elif Fate.WORD_GOES not in fates.values():
                text = self._fill_word(word, fates, params, by_reference)
                filled.append('""' if fates and self._is_shell and not text else text)
        return filled

    def _fill_word(self, word: Word, fates: Mapping[int, Fate], params: Params, by_reference: bool) -> str:
        if by_reference and _is_brace_range(word, params):
            by_reference = False  # bash expands {1..3} before it expands variables.
        text = ""
        for position, part in enumerate(word):
            if isinstance(part, str):
                text += part
            elif not (parameter := self.space.get(part.name)):
                text += " ".join(self._others(params, part.quote, by_reference))
            elif position not in fates:
                text += self._argument(parameter, params, part.quote, by_reference)
            elif fates[position] is Fate.OPTION_GOES:
                text = LAST_OPTION.sub(r"\1", text)
            elif fates[position] is Fate.QUOTES:
                text += _literal('""', part.quote) if self._is_shell else '""'
        return text

    def _others(self, params: Params, quote: str, by_reference: bool) -> list[str]:
        """What {args} stands for."""
        return [
            self._argument(parameter, params, quote, by_reference).join(
                _literal(part, quote) if part and self._is_shell else part
                for part in form.replace("{name}", name).split("{value}")
            )
            for name, parameter in self.space.items()
            if name not in self.mentioned and not _is_left_out(parameter, params)
            if not isinstance(parameter, _Instance)
            for form in (["{value}"] if parameter.flag else self._args)
        ]

    def _argument(self, parameter: Parameter, params: Params, quote: str, by_reference: bool) -> str:
        if by_reference and not parameter.flag:
            return _reference(parameter.variable, quote)
        text = parameter.flag or to_text(params[parameter.name])
        return _literal(text, quote) if self._is_shell else text


def command_faults(config: Config) -> Faults:
    """For `build_config`, in the commands that use the template."""
    if faults := list(file_faults(config.objective_keys, config.instances, config.folder)):
        yield from ((("objective", "instances"), fault) for fault in faults)
    elif config.command_text:
        yield from ((("objective", "command"), fault) for fault in Template.of(config).faults())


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


def _reference(variable: str, quote: str) -> str:
    return f"${{{variable}}}" if quote in ('"', "<<") else _outside(f'"${{{variable}}}"', quote)


def _literal(text: str, quote: str) -> str:
    if quote in ('"', "<<"):
        return re.sub(r'[$`\\"]' if quote == '"' else r"[$`\\]", r"\\\g<0>", text)
    return text if shlex.quote(text) == text else _outside(shlex.quote(text), quote)


def _outside(text: str, quote: str) -> str:
    """Steps out of single quotes, and back in."""
    return f"'{text}{quote}" if quote else text
