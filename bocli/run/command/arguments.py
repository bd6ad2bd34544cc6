"""Keeps a command's other arguments in their places, above all when a placeholder's parameter is absent."""

import re
from enum import Enum, auto

from bocli.core.space import Choice, Parameter
from bocli.core.values import quoted
from bocli.run.command.words import Place

OPTION = re.compile(r"--?[^\W\d][\w.-]*")
NAMED = re.compile(rf"{OPTION.pattern}(?:[=:][\w.+=:-]*)?|\+*[\w.-]+=[\w.+=:-]*")  # --momentum=  -m  +momentum=
SWITCHES = re.compile(r"--?(?:verbose|quiet|silent|debug|force|dry[-_]run|yes|(?:no|enable|disable)[-_].+)")
NEXT_WORD = re.compile(r"[ \t]+[\w{$\"'./-]")
SHELL = re.compile(r"(?:.*/)?(?:(?:ba|z|da|k|a)?sh|su|flock)")  # These take a line of shell after -c,
REREADERS = re.compile(r"(?:.*/)?(?:ssh|eval|watch|parallel)")  # and these join their arguments to one.
LINE_TAKERS = re.compile(r"(?:.*/)?(?:hyperfine|--wrap)")


class Fate(Enum):
    EMPTY = auto()
    QUOTES = auto()  # An empty argument for a second shell.
    WORD_GOES = auto()  # --momentum={m}
    WORD_AND_OPTION_GO = auto()  # --momentum {m}
    OPTION_GOES = auto()  # Either, within a longer word: bash -c 'train --momentum {m}'
    UNCLEAR = auto()


def fate(place: Place, parameter: Parameter) -> Fate:
    word = place.before + place.after
    if parameter.flag:
        return Fate.WORD_GOES if re.fullmatch(r"[\w.+=:-]*", word) else Fate.EMPTY
    if re.search(r"\s", word) or place.slot.quote.startswith("<<"):
        return _fate_in_text(place)
    option = _option_before(place)
    if word:
        # In `awk -v m={m}`, the option would be left to take the next argument.
        is_needed = (option and not word.startswith(("-", "+"))) or _is_assignment(place)
        is_named = NAMED.fullmatch(place.before) and re.fullmatch(r"[\w.%]*", place.after)
        return Fate.WORD_GOES if is_named and not is_needed else Fate.EMPTY
    if option:
        return Fate.WORD_AND_OPTION_GO if _is_own(option, parameter.name) else Fate.UNCLEAR
    if all(re.match(r"\w+=", earlier) for earlier in place.command):  # As in `{profiler} train`.
        return Fate.WORD_GOES
    return Fate.QUOTES if any(map(REREADERS.fullmatch, place.command)) else Fate.EMPTY


def absence_fault(place: Place, parameter: Parameter) -> str | None:
    if not parameter.when or fate(place, parameter) is not Fate.UNCLEAR:
        return None
    slot, variable = f"{{{parameter.name}}}", parameter.variable
    if option := _option_before(place):
        joined = f"{option}{'=' if option[2:] else ''}{slot}"
        return (
            f"{parameter.name} can be absent, and it is not clear whether {option} then goes too. If so, write "
            f"{joined}, or in a line of shell ${{{variable}:+{option} {slot}}}. If not, move {option} elsewhere."
        )
    return (
        f"{parameter.name} can be absent, and the words after {slot} would then move up. "
        f'Put quotes around it within that text, "{slot}", or write {parameter.name}={slot}.'
    )


def splitting_fault(place: Place, parameter: Parameter) -> str | None:
    """A second shell makes two arguments of `a b`, and none of empty text. For a list of options, that is meant."""
    if not isinstance(parameter, Choice) or parameter.flag or fate(place, parameter) is not Fate.QUOTES:
        return None
    texts = [text for text in parameter.levels if isinstance(text, str) and text]
    uneven = [text for text in parameter.levels if isinstance(text, str) and len(text.split()) != 1]
    if not uneven or any(text.startswith("-") for text in texts) or not NEXT_WORD.match(place.later):
        return None
    return (
        f"a second shell would not take {quoted(uneven[0])} as one argument, and the later ones would move. "
        f'Give that shell quotes around it, "{{{parameter.name}}}", or write ${parameter.variable} to have it split.'
    )


def _fate_in_text(place: Place) -> Fate:
    if re.search(rf"(?:^|\s){OPTION.pattern}=?\Z", place.before) and re.match(r"\Z|[\s;&|)]", place.after):
        return Fate.OPTION_GOES
    if not re.search(r"(?:^|\s)\Z", place.before) or not re.match(r"\Z|[\s;&|)<>]", place.after):
        return Fate.EMPTY
    if option := _option_before(place):
        return Fate.OPTION_GOES if _is_own(option, place.slot.name) else Fate.UNCLEAR
    unquoted = re.sub(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\"""", "_", place.before)
    if _is_shell_code(place) and not re.search("['\"]", unquoted):
        return Fate.QUOTES if re.search(r"[^\s;&|(][ \t]+\Z", place.before) else Fate.EMPTY
    # Who splits this text, and how, is not known. A message may have a gap, and so may the end of a line.
    is_message = re.search(r"\b(?:echo|printf)\b[^;&|]*\Z", place.earlier) and not re.match(
        r"[^;&\n]*[|>]", place.later
    )
    return Fate.UNCLEAR if NEXT_WORD.match(place.after) and not is_message else Fate.EMPTY


def _option_before(place: Place) -> str | None:
    """One that may take the placeholder's word as its value."""
    if re.search(r"\s", place.before + place.after):
        words = re.split(r"[ \t]+", re.split(r"[;&|]", place.before)[-1])[:-1]
    else:
        words = place.command
    if not words or {"[", "[["} & {*words} or words[0] == "test" or words[-2:] in (["echo", "-n"], ["echo", "-e"]):
        return None  # The shell's own, as in [ -n "{m}" ].
    return words[-1] if OPTION.fullmatch(words[-1]) and not SWITCHES.fullmatch(words[-1]) else None


def _is_own(option: str, name: str) -> bool:
    """Whether one is short for the other, or they share a word: --lr and {learning_rate}, --momentum and {m}."""
    first, second = (re.findall(r"[^\W_]+", text.lower()) for text in (option, name))
    return bool({*first} & {*second}) or _abbreviates(first, second) or _abbreviates(second, first)


def _abbreviates(short: list[str], long: list[str]) -> bool:
    letters = "".join(short)
    for start, word in enumerate(long):
        rest = iter("".join(long[start:]))
        if word[:1] == letters[:1] and all(letter in rest for letter in letters):
            return True
    return False


def _is_assignment(place: Place) -> bool:
    """A statement of its own, which the shell would miss."""
    return place.command in ([], ["export"]) and bool(re.match(r"[ \t]*[;&\n]", place.later))


def _is_shell_code(place: Place) -> bool:
    command = place.command
    if place.before.startswith("--wrap=") or any(REREADERS.fullmatch(w) or LINE_TAKERS.fullmatch(w) for w in command):
        return True
    is_code = place.slot.quote.startswith("<<") or (command and re.fullmatch("-[a-z]*c", command[-1]))
    return bool(is_code and any(map(SHELL.fullmatch, command)))
