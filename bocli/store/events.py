"""Trials as events and back, as docs/history.md describes them. Each event is checked as it is read or written."""

import json
import os
from collections.abc import Iterable
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from bocli.core.errors import BocliError
from bocli.core.trial import FINISHED, OPEN, STATES, Evaluation, Origin, Trial
from bocli.core.values import LARGEST

FORMAT = 2

Event = dict[str, Any]

REQUIRED_KEYS = {
    "study": {"format", "seed", "goals", "version", "space"},
    "queued": {"id", "params"},
    "suggested": {"id", "params"},
    "result": {"id", "state", "params", "metrics"},
    "amended": {"id", "state"},
    "discarded": {"id"},
    "merged": {"id", "state", "params", "metrics", "marks"},
    "stopped": {"reason"},
}
KEYS_BY_TYPE = {
    int: ("format", "seed", "id", "retry_of", "pair"),
    str: (
        *("version", "instead_of", "rule", "reason", "time", "uid", "rev", "config", "kept_for"),
        *("note", "error", "logs", "runner", "why", "model", "round", "sheet", "instance"),
    ),
    dict: ("goals", "space", "params", "metrics", "curves", "units", "error_bars", "bounds", "marks", "files"),
    list: ("retry", "evaluations", "repeats", "curve", "constraints"),
}
TYPES = {key: kind for kind, keys in KEYS_BY_TYPE.items() for key in keys}
NUMBERS = {int, float}
VALUES = {*NUMBERS, str, bool, type(None)}
STATE_AFTER = {"queued": "queued", "suggested": "pending", "discarded": "discarded"}  # The others name theirs.
ORIGIN_KEYS, EVALUATION_KEYS = frozenset(Origin._fields), frozenset(Evaluation._fields)
TEXTS = ("note", "error", "logs", "config", "kept_for")  # Of a trial.
BLANK = Trial(0, "", {}, {})
_texts = attrgetter(*TEXTS)


class Stop(NamedTuple):
    """Why a run ended."""

    rule: str
    reason: str
    retry: tuple[int, ...] = ()  # The trials that a broken command failed.


def event_for(trial: Trial, old: Trial | None, kind: str = "") -> Event:
    """What takes a trial from `old`, or from nothing, to what it is now."""
    old = old or BLANK
    kind = kind or _kind(old.state, trial.state)
    event: Event = {"event": kind, "id": trial.id}
    if kind in ("result", "amended", "merged"):
        event["state"], event["params"], event["metrics"] = trial.state, trial.params, trial.metrics
    elif kind != "discarded":
        event["params"] = trial.params
    _add_changes(event, Origin._fields, trial.origin, old.origin)
    if trial.error_bars != old.error_bars:
        event["error_bars"] = dict(trial.error_bars)
    if trial.bounds != old.bounds:
        event["bounds"] = dict(trial.bounds)
    if trial.evaluations and (
        trial.evaluations != (Evaluation(trial.metrics),)
        if kind in ("result", "merged")
        else kind == "amended" and trial.units != old.units  # It was converted.
    ):
        event["evaluations"] = [_add_changes({}, each._fields, each, Evaluation({})) for each in trial.evaluations]
        event |= {} if trial.seconds is None else {"duration": trial.seconds}
    return _add_changes(event, TEXTS, _texts(trial), _texts(old))


def _add_changes(event: Event, keys: Iterable[str], new: Iterable[Any], old: Iterable[Any]) -> Event:
    for key, now, before in zip(keys, new, old):
        if now != before:
            event[key] = now
    return event


@lru_cache
def _kind(before: str, now: str) -> str:
    if (before, now) == ("", "queued"):
        return "queued"
    if before in ("", "queued") and now == "pending":
        return "suggested"
    if before not in ("", now) and now == "discarded":
        return "discarded"
    has_ended = before in (*OPEN, "interrupted") and now in (*FINISHED, "interrupted") and now != before
    return "result" if has_ended or not before else "amended"


def next_rev(rev: str) -> str:
    """Each event of a trial adds a few random digits, so that what it follows is plain in any mix of histories."""
    return rev + os.urandom(2).hex()


def descends(event: Event, uid: str, rev: str) -> bool:
    """Whether an event that has a `rev` comes after the one that had these."""
    return bool(event.get("uid", "") == uid and event["rev"] != rev and event["rev"].startswith(rev))


def can_follow(event: Event, old: Trial) -> bool:
    """Whether one history can have both. This is all that tells joined histories of format 1 from a sound one."""
    match event["event"]:
        case "queued":
            return False
        case "suggested":
            return old.state == "queued" and event.get("why") == "queued" and "retry_of" not in event
        case "result":
            return old.state in (*OPEN, "interrupted")
    return True


def is_repeat(study: Event, last: Event) -> bool:
    """A history has another `study` event only when its config has changed."""
    return bool(last) and all(last.get(key) == value for key, value in study.items() if key != "time")


def remember(study: Event, definitions: dict[str, Event]) -> Event:
    """Files a `study` event under its mark. What format 1 did not record is as it was first recorded after."""
    study = study if "config" in study else study | {"config": config_mark(study)}
    if "pattern" in study and not any("pattern" in old for old in definitions.values()):
        reading = {key: study.get(key) for key in ("pattern", "result_file")}
        definitions |= {mark: old | reading for mark, old in definitions.items()}
    definitions.setdefault(study["config"], study)
    return study


def config_mark(study: Event) -> str:
    unmarked = ("event", "time", "seed", "method", "files")
    return digest({key: value for key, value in study.items() if key not in unmarked})[:10]


def digest(content: object) -> str:
    from hashlib import blake2b

    return blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=6).hexdigest()


def trial_after(event: Event, old: Trial | None, definition: Event) -> Trial:
    kind, get = event["event"], event.get
    old = old if old and kind != "merged" else BLANK
    state, metrics, origin = STATE_AFTER.get(kind) or event["state"], get("metrics", old.metrics), old.origin
    if not ORIGIN_KEYS.isdisjoint(event):
        origin = Origin._make(map(get, Origin._fields, origin))
    if kind in ("result", "merged") or "evaluations" in event:
        evaluations = _evaluations(event, definition)
    elif metrics == old.metrics:
        evaluations = old.evaluations
    elif old.metrics and old.evaluations and metrics.items() > old.metrics.items():  # A result has come in parts.
        added = {name: value for name, value in metrics.items() if name not in old.metrics}
        evaluations = tuple(each._replace(metrics=each.metrics | added) for each in old.evaluations)
    else:  # A correction takes the place of all that was measured.
        evaluations = (Evaluation(metrics, old.seconds, curves=old.curves, units=old.units),)
    error = "" if state == "done" else get("error", old.error)
    params, note, logs = get("params", old.params), get("note", old.note), get("logs", old.logs)
    config, kept_for = get("config", old.config), get("kept_for", old.kept_for)
    if "rev" not in event and (not config or (old.is_waiting and (origin.runner or "metrics" in event))):
        config = definition.get("config", "")  # Format 1 goes by the last `study` event.
    id, doubts = event["id"], (get("error_bars", old.error_bars), get("bounds", old.bounds))
    return Trial(id, state, params, metrics, note, origin, evaluations, error, logs, config, kept_for, False, *doubts)


def _evaluations(result: Event, definition: Event) -> tuple[Evaluation, ...]:
    if "evaluations" in result:
        return tuple(
            [Evaluation(**keys) if "metrics" in keys else Evaluation({}, **keys) for keys in result["evaluations"]]
        )
    # Format 1 has only the total time, and one curve, which is of the objective of its day.
    if repeats := result.get("repeats"):
        seconds = result["duration"] / len(repeats) if "duration" in result else None
        return tuple(Evaluation(metrics, seconds) for metrics in repeats)
    if "curve" in result:
        curves = {next(iter(definition["goals"])): result["curve"]}
        return (Evaluation(result["metrics"], result.get("duration"), curves=curves),)
    return (Evaluation(result["metrics"], result.get("duration")),) if result["metrics"] or "duration" in result else ()


def is_newer(event: Event) -> bool:
    return "format" in event and type(event["format"]) is int and event["format"] > FORMAT


def too_new(place: str, event: Event) -> BocliError:
    return BocliError(
        f"{place}: this history has format {event['format']}, and this bocli reads up to {FORMAT}. "
        "The file is unchanged. Upgrade bocli to a newer version."
    )


def event_fault(event: Event) -> str | None:
    """Why no bocli of this format, or an earlier one, can have written the event."""
    if type(kind := event.get("event")) is not str or kind not in REQUIRED_KEYS:
        return "its event is not known"
    if fault := _key_fault(event, kind):
        return fault
    if event.get("state", "done") not in STATES or event.get("id", 1) < 1 or event.get("seed", 0) < 0:
        return "its state, id or seed is not possible"
    return None


def _key_fault(keys: Event, kind: str = "") -> str | None:
    fault, filled = _shape(kind, *keys, *map(type, keys.values()))
    for key in filled:
        if not CONTENTS[key](keys[key]):
            return f"its {key} {'hold' if key.endswith('s') else 'holds'} something impossible"
    return fault


@lru_cache(1000)
def _shape(kind: str, *keys_then_types: Any) -> tuple[str | None, list[str]]:
    """Its fault, or the keys whose contents are yet to be checked. A long history has only a few shapes."""
    types = dict(zip(keys_then_types, keys_then_types[len(keys_then_types) // 2 :]))
    if lacking := REQUIRED_KEYS.get(kind, set()) - types.keys():
        return f"it has no {min(lacking)}", []
    for key, found in types.items():
        if TYPES.get(key, found) is not found:
            return f"its {key} has the wrong type", []
    return None, [key for key in types if key in CONTENTS]


def _is_number(value: Any) -> bool:
    return type(value) in NUMBERS and abs(value) < LARGEST


def _are_numbers(values: Any) -> bool:
    return all(map(_is_number, values))


def _is_curve(curve: Any) -> bool:
    return type(curve) is list and all(type(pair) is list and len(pair) == 2 and _are_numbers(pair) for pair in curve)


def _is_evaluation(keys: Any) -> bool:
    return type(keys) is dict and EVALUATION_KEYS.issuperset(keys) and not _key_fault(keys)


CONTENTS: dict[str, Any] = {
    "params": lambda params: VALUES.issuperset(map(type, params.values())),
    "metrics": lambda metrics: _are_numbers(metrics.values()),
    "error_bars": lambda bars: _are_numbers(bars.values()) and min(bars.values(), default=0) >= 0,
    "bounds": lambda bounds: all(sign in ("<", ">") for sign in bounds.values()),
    "duration": _is_number,
    "seconds": _is_number,
    "command": lambda command: type(command) in (str, type(None)),
    "retry": _are_numbers,
    "curve": _is_curve,
    "curves": lambda curves: all(map(_is_curve, curves.values())),
    "units": lambda units: {str}.issuperset(map(type, units.values())),
    "repeats": lambda repeats: all(_is_evaluation({"metrics": metrics}) for metrics in repeats),
    "evaluations": lambda evaluations: all(map(_is_evaluation, evaluations)),
}
