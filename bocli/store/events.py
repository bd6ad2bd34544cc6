"""The shape of the events, as docs/history.md describes them. What is read from a file is checked against it."""

from typing import Any

from bocli.core.trial import STATES

FORMAT = 1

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
    int: ("format", "seed", "id", "retry_of"),
    str: ("version", "reason", "note", "error", "runner", "why", "sheet"),
    dict: ("goals", "space", "params", "metrics"),
    list: ("retry", "curve"),
}
TYPES = {key: kind for kind, keys in KEYS_BY_TYPE.items() for key in keys}
NUMBERS = {int, float}
VALUES = {*NUMBERS, str, bool, type(None)}


def is_newer(event: Event) -> bool:
    return type(event.get("format")) is int and event["format"] > FORMAT


def event_fault(event: Event) -> str | None:
    """Why no bocli of this format can have written the event."""
    required = REQUIRED_KEYS.get(str(event.get("event")))
    if required is None:
        return "its event is not known"
    if not required <= event.keys():
        return f"it has no {min(required - event.keys())}"
    for key, value in event.items():
        if key in TYPES and type(value) is not TYPES[key]:
            return f"its {key} has the wrong type"
    if event.get("state", "done") not in STATES or event.get("id", 1) < 1 or event.get("seed", 0) < 0:
        return "its state, id or seed is not possible"
    if "params" in event and not VALUES.issuperset(map(type, event["params"].values())):
        return "its params are not plain values"
    if "metrics" in event and not _are_numbers(event["metrics"].values()):
        return "its metrics are not all numbers"
    if "curve" in event and not all(type(p) is list and len(p) == 2 and _are_numbers(p) for p in event["curve"]):
        return "its curve is not a list of pairs"
    if "retry" in event and not _are_numbers(event["retry"]):
        return "its retry is not a list of ids"
    return None


def _are_numbers(values: Any) -> bool:
    return NUMBERS.issuperset(map(type, values)) and max(map(abs, values), default=0) < 2**1023
