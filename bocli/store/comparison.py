"""Whether what was recorded under one config still stands under another. Both come as `study` events."""

import math
import re
from collections.abc import Collection

from bocli.config import Config
from bocli.core.space import Parameter, Range, variable_name
from bocli.core.values import Params, Value, is_number, to_text
from bocli.store.events import Event
from bocli.store.secrets import HIDDEN

READING = ("pattern", "result_file")  # Format 1 did not record these.
MEANING = ("command", *READING, "instances")  # The keys of `objective` that say what is measured.


def differences(old: Event, new: Event) -> list[str]:
    """The keys that make it another objective. Results typed in with no command at all fit any."""
    if old["version"] != new["version"]:
        return ["version"]
    if not old.get("command") or not new.get("command"):
        return []
    keys = [] if _is_same_command(old["command"], new["command"], new["space"].keys() - old["space"]) else ["command"]
    keys += [key for key in READING if key in old and old[key] != new.get(key)]
    return keys + ["instances"] * (_set_of(old) != _set_of(new))


def _set_of(study: Event) -> str:
    """The count and the digest of its instances, by whichever glob they were found."""
    return str(study.get("instances") or "").rpartition(" (")[2]


def _is_same_command(old: str, new: str, added: Collection[str]) -> bool:
    """But for quotes, spaces and secrets, and for new parameters, which take the place of a value or of nothing."""
    if old == new:
        return True
    slots = [rf"\{{{re.escape(name)}\}}|\$\{{?{variable_name('PARAM', name)}\b\}}?" for name in added]
    slot = re.compile("|".join([*slots, r"\{args\}"]) if added else "(?!)")
    before, after = _words(old), _words(new)
    places = {0}  # How many of the old words the new ones so far may stand for.
    for word, following in zip(after, [*after[1:], ""]):
        pattern = r"[\w.+/-]+".join(map(re.escape, slot.split(word)))
        is_new = re.fullmatch(r"[\w.+=:-]*\0", slot.sub("\0", word)) or (word[0] == "-" and slot.fullmatch(following))
        places = (places if is_new else set()) | {
            place + 1
            for place in places
            if place < len(before)
            and (re.fullmatch(pattern, before[place]) or _hides(word, before[place]) or _hides(before[place], word))
        }
    return len(before) in places


def _words(command: str) -> list[str]:
    return re.findall(r"[;|&()]|[^\s;|&()]+", re.sub(r"""['"]|\\\n""", "", command))


def _hides(word: str, other: str) -> bool:
    return HIDDEN in word and bool(re.fullmatch(".+".join(map(re.escape, word.split(HIDDEN))), other))


def is_ruled_out(params: Params, old: Event, config: Config) -> bool:
    """Whether a rule that is new since `old` forbids the point. One that it broke when it was accepted does not."""
    known = {text.replace(" ", "") for text in map(str, old.get("constraints", ()))}
    if any(rule.text.replace(" ", "") not in known and not rule.holds(params) for rule in config.constraints):
        return True
    return any(
        name in params and not parameter.allows(params[name]) and _is_news(parameter, params[name], old["space"])
        for name, parameter in config.space.items()
    )


def _is_news(parameter: Parameter, value: Value, old_space: dict[str, str]) -> bool:
    """Whether what the value breaks has become stricter. The old space is as `describe` words it."""
    old = str(old_space.get(parameter.name, "")).partition(", when ")[0]
    if not isinstance(parameter, Range):
        return not old.startswith("one of ") or f", {to_text(value)}, " in f", {old.removeprefix('one of ')}, "
    was = re.match(r"(whole numbers )?([-+.\de]+) to ([-+.\de]+)(?: in steps of ([-+.\de]+))?", old)
    if not was or not isinstance(value, int | float) or not is_number(value):
        return True
    low, high = (float(f"{number:.12g}") for number in (parameter.low, parameter.high))
    if value < parameter.low:
        return low > float(was[2])
    if value > parameter.high:
        return high < float(was[3])
    step = float(was[4] or bool(was[1]))  # It is off today's steps. That is news if it was on the old ones.
    return not step or abs(math.remainder(value - float(was[2]), step)) < 1e-6 * step
