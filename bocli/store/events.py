"""Trials as events and back, as docs/history.md describes them. Each event is checked as it is read or written."""

from typing import Any, NamedTuple

from bocli.core.trial import FINISHED, OPEN, STATES, Evaluation, Origin, Trial

FORMAT = 2

Event = dict[str, Any]

REQUIRED_KEYS = {
    "study": {"format", "seed", "goals", "version", "space"},
    "queued": {"id", "params"},
    "suggested": {"id", "params"},
    "result": {"id", "state", "params", "metrics"},
    "amended": {"id", "state"},
    "discarded": {"id"},
    "stopped": {"reason"},
}
KEYS_BY_TYPE = {
    int: ("format", "seed", "id", "retry_of", "pair"),
    str: ("version", "rule", "reason", "note", "error", "logs", "runner", "why", "model", "sheet"),
    dict: ("goals", "space", "params", "metrics", "curves", "units"),
    list: ("retry", "evaluations", "repeats", "curve"),
}
TYPES = {key: kind for kind, keys in KEYS_BY_TYPE.items() for key in keys}
NUMBERS = {int, float}
VALUES = {*NUMBERS, str, bool, type(None)}
STATE_AFTER = {"queued": "queued", "suggested": "pending", "discarded": "discarded"}  # The others name theirs.
ORIGIN_KEYS, EVALUATION_KEYS = frozenset(Origin._fields), frozenset(Evaluation._fields)
BLANK = Trial(0, "", {}, {})


class Stop(NamedTuple):
    """Why a run ended."""

    rule: str
    reason: str
    retry: tuple[int, ...] = ()  # The trials that a broken command failed.


def event_for(trial: Trial, old: Trial | None) -> Event:
    """What takes a trial from `old`, or from nothing, to what it is now."""
    old = old or BLANK
    kind = _kind(old.state, trial.state)
    event: Event = {"event": kind, "id": trial.id}
    if kind in ("result", "amended"):
        event |= {"state": trial.state, "params": trial.params, "metrics": trial.metrics}
    elif kind != "discarded":
        event["params"] = trial.params
    event |= _changes(trial.origin, old.origin)
    if kind == "result" and trial.evaluations not in ((), (Evaluation(trial.metrics),)):
        event["evaluations"] = [_changes(evaluation, Evaluation({})) for evaluation in trial.evaluations]
        event |= {} if trial.seconds is None else {"duration": trial.seconds}
    return event | {key: getattr(trial, key) for key in ("note", "error", "logs") if _differ(trial, old, key)}


def _kind(before: str, now: str) -> str:
    if (before, now) == ("", "queued"):
        return "queued"
    if before in ("", "queued") and now == "pending":
        return "suggested"
    if before not in ("", now) and now == "discarded":
        return "discarded"
    has_ended = before in (*OPEN, "interrupted") and now in (*FINISHED, "interrupted") and now != before
    return "result" if has_ended or not before else "amended"


def _changes(new: Any, old: Any) -> Event:
    return {key: getattr(new, key) for key in new._fields if _differ(new, old, key)} if new != old else {}


def _differ(new: object, old: object, key: str) -> bool:
    return bool(getattr(new, key) != getattr(old, key))


def trial_after(event: Event, old: Trial | None, definition: Event) -> Trial:
    old, get = old or BLANK, event.get
    state, metrics, origin = STATE_AFTER.get(event["event"]) or event["state"], get("metrics", old.metrics), old.origin
    if keys := ORIGIN_KEYS.intersection(event):
        origin = origin._replace(**{key: event[key] for key in keys})
    if event["event"] == "result":
        evaluations = _evaluations(event, definition)
    elif metrics == old.metrics:
        evaluations = old.evaluations
    else:  # A correction takes the place of all that was measured.
        evaluations = (Evaluation(metrics, old.seconds, curves=old.curves),)
    error = "" if state == "done" else get("error", old.error)
    params, note, logs = get("params", old.params), get("note", old.note), get("logs", old.logs)
    return Trial(event["id"], state, params, metrics, note, origin, evaluations, error, logs)


def _evaluations(result: Event, definition: Event) -> tuple[Evaluation, ...]:
    if "evaluations" in result:
        return tuple(Evaluation(**{"metrics": {}} | keys) for keys in result["evaluations"])
    # Format 1 has only the total time, and one curve, which is of the objective of its day.
    if repeats := result.get("repeats"):
        seconds = result["duration"] / len(repeats) if "duration" in result else None
        return tuple(Evaluation(metrics, seconds) for metrics in repeats)
    if "curve" in result:
        curves = {next(iter(definition["goals"])): result["curve"]}
        return (Evaluation(result["metrics"], result.get("duration"), curves=curves),)
    return (Evaluation(result["metrics"], result.get("duration")),) if result["metrics"] or "duration" in result else ()


def is_newer(event: Event) -> bool:
    return type(event.get("format")) is int and event["format"] > FORMAT


def event_fault(event: Event) -> str | None:
    """Why no bocli of this format, or an earlier one, can have written the event."""
    required = REQUIRED_KEYS.get(str(event.get("event")))
    if required is None:
        return "its event is not known"
    if not required <= event.keys():
        return f"it has no {min(required - event.keys())}"
    if fault := _key_fault(event):
        return fault
    if event.get("state", "done") not in STATES or event.get("id", 1) < 1 or event.get("seed", 0) < 0:
        return "its state, id or seed is not possible"
    return None


def _key_fault(keys: Event) -> str | None:
    for key, value in keys.items():
        if key in TYPES and type(value) is not TYPES[key]:
            return f"its {key} has the wrong type"
        if key in CONTENTS and not CONTENTS[key](value):
            return f"its {key} {'hold' if key.endswith('s') else 'holds'} something impossible"
    return None


def _are_numbers(values: Any) -> bool:
    return NUMBERS.issuperset(map(type, values)) and all(-(2**1023) < value < 2**1023 for value in values)


def _is_curve(curve: Any) -> bool:
    return type(curve) is list and all(type(pair) is list and len(pair) == 2 and _are_numbers(pair) for pair in curve)


def _is_evaluation(keys: Any) -> bool:
    return type(keys) is dict and keys.keys() <= EVALUATION_KEYS and not _key_fault(keys)


CONTENTS: dict[str, Any] = {
    "params": lambda params: VALUES.issuperset(map(type, params.values())),
    "metrics": lambda metrics: _are_numbers(metrics.values()),
    "duration": lambda seconds: _are_numbers([seconds]),
    "seconds": lambda seconds: _are_numbers([seconds]),
    "retry": _are_numbers,
    "curve": _is_curve,
    "curves": lambda curves: all(map(_is_curve, curves.values())),
    "units": lambda units: all(type(unit) is str for unit in units.values()),
    "repeats": lambda repeats: all(_is_evaluation({"metrics": metrics}) for metrics in repeats),
    "evaluations": lambda evaluations: all(map(_is_evaluation, evaluations)),
}
