"""Tells values that were really used from rows that only happen to bear the ids of pending trials."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bocli.core.space import Choice, Parameter, Range, Space
from bocli.core.trial import Trial
from bocli.core.values import Params, is_number, to_text
from bocli.sheet.rows import NEW, Row

NEAR = 0.15  # Of a parameter's range.
# What a cell says for its row being the trial, in bits. One far value may have been really used; two need support.
MOST_IF_SAME, IF_NEAR, IF_FAR, DOUBT = 4, 1, -3, -4
FIX = (
    "If they were sorted apart from their rows, put them back. If these values were really used, first give them with "
    "`bocli amend ID NAME=VALUE`."
)


class Claim(NamedTuple):
    """A row, the unfinished trial whose id it bears, and the point that it gives that trial."""

    row: Row
    trial: Trial
    params: Params


def are_foreign(rows: Sequence[Row], has_trials: bool) -> bool:
    """Whether a sheet of points has ids that cannot be ours: none is a number, or there is no trial yet."""
    named = [row for row in rows if row.id and row.id.lower() != NEW]
    could_be_ours = has_trials and any(re.fullmatch(r"[\d.,]+", row.id or "") for row in named)
    return bool(named) and not could_be_ours and all(row.params for row in named) and (len(named) > 1 or not has_trials)


def false_claims(space: Space, claims: Sequence[Claim]) -> Iterator[tuple[int, str]]:
    """The line and the fault of each row that plainly is another point."""
    moved = [claim for claim in claims if claim.params != claim.trial.params]
    if not moved:
        return
    owners = {space.key(claim.trial.params): claim.trial.id for claim in moved}
    landings = {claim.trial.id: owners.get(space.key(claim.params)) for claim in moved}
    evidence = {claim.row.line: _evidence(space, claim) for claim in claims}
    # One value that stands in for another all over the plate is one change.
    cells = [cell for row in evidence.values() for cell in row.items()]
    in_all = sum(bits for _, bits in cells if bits > 0) + sum(dict(cell for cell in cells if cell[1] < 0).values())
    for row, trial, params in moved:
        bits, owner = evidence[row.line].values(), landings[trial.id]
        if owner and landings[owner]:
            yield row.line, f"This row has the id {trial.id}, but the point of trial {owner}."
        elif sum(bits) < DOUBT or (in_all < DOUBT and IF_FAR in bits):
            point = " ".join(f"{name}={to_text(v)}" for name, v in trial.params.items() if v != params.get(name))
            yield row.line, f"This row is another point than trial {trial.id}, which has {point}."


def _evidence(space: Space, claim: Claim) -> dict[tuple[str, Any], float]:
    """By parameter and cell."""
    old, new = claim.trial.params, claim.params
    names = claim.row.params.keys() & old.keys() & new.keys()
    return {(name, new[name]): _bits(space[name], old[name], new[name]) for name in names}


def _bits(parameter: Parameter, old: Any, new: Any) -> float:
    if old == new:
        return min(math.log2(parameter.count), MOST_IF_SAME)
    if not (is_number(old) and is_number(new)):
        return IF_FAR
    if isinstance(parameter, Range):
        numbers = [old, new, parameter.low, parameter.high]
        if parameter.log and min(numbers) > 0:
            numbers = list(map(math.log, numbers))
    elif isinstance(parameter, Choice) and parameter.ordered:
        numbers = [old, new, parameter.levels[0], parameter.levels[-1]]
    else:
        return IF_FAR
    old, new, low, high = numbers
    return IF_NEAR if abs(new - old) <= NEAR * (high - low) else IF_FAR
