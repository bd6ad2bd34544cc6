"""Errors that a user can act on. Each message names the cause and the fix."""

from collections.abc import Iterable

MAX_LISTED = 12


class BocliError(Exception):
    """Bad usage, config or input."""

    status = 2


class WorkFailed(BocliError):
    """The input was fine, but the work was not: no trial succeeded, or a gate was missed."""

    status = 1


class Exhausted(BocliError):
    """The search has no new point to give."""

    status = 3

    def __init__(self, reason: str, fix: str = ""):
        super().__init__(f"{reason[0].upper()}{reason[1:]}. {fix}".strip())
        self.reason = reason


class OverBudget(Exception):
    """The next trial of a run is not expected to fit in what this `rule` of the budget has left."""

    def __init__(self, rule: str, reason: str):
        self.rule, self.reason = rule, reason


def near_miss(word: str, known: Iterable[str], cutoff: float = 0.75) -> str | None:
    """The known name that `word` is probably a slip for."""
    import difflib

    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def listing(names: Iterable[object]) -> str:
    texts = [str(name) for name in names]
    rest = len(texts) - MAX_LISTED
    return ", ".join(texts[:MAX_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def hint(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name."""
    names = list(known)
    match = near_miss(word, names, cutoff=0.6)
    return f"Did you mean '{match}'?" if match else f"Use one of: {listing(names)}."


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
