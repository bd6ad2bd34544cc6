"""Plain advice, each piece only on clear evidence."""

from collections.abc import Iterator, Mapping
from typing import Any

from bocli.core.space import Range
from bocli.core.trial import Trial
from bocli.core.values import is_number, rounded, to_text
from bocli.search.beliefs import Beliefs
from bocli.study import Study

MATTERS = 0.03  # The least importance of a parameter that is worth a remark.
SLIPS = {"a misplaced decimal point": (10, 100, 1000, 0.1, 0.01, 0.001), "a wrong sign": (-1,)}


def advise(study: Study, beliefs: Beliefs, importance: Mapping[str, Mapping[str, float]]) -> Iterator[str]:
    yield from (slips := typos(study, beliefs))
    points = study.ledger.dataset.ranked()
    if slips or not points or len(study.config.objective.goals) > 1:
        return
    [(metric, shares)] = importance.items()
    for name, parameter in study.config.space.items():
        if isinstance(parameter, Range) and is_number(points[0].params.get(name)) and shares.get(name, 1) >= MATTERS:
            yield from _log_scale(parameter, points) or _bound(parameter, points[0], beliefs, metric)
    yield from _diminishing(study, beliefs, points, metric)


def _bound(parameter: Range, best: Trial, beliefs: Beliefs, metric: str) -> list[str]:
    side = beliefs.pressed_bound(best.params, parameter.name, metric)
    if not side or parameter.count < 3:
        return []
    return [
        f"The best {parameter.name} presses on its {'lower' if side == 'low' else 'upper'} bound of "
        f"{getattr(parameter, side):g}. If it can go further, move `{side}`."
    ]


def _log_scale(parameter: Range, points: list[Trial]) -> list[str]:
    if parameter.log or not 0 < 100 * parameter.low <= parameter.high or len(points) < 10:
        return []
    leading: list[Any] = [point.params.get(parameter.name) for point in points[:3]]
    if not all(is_number(value) and value <= 0.1 * parameter.high for value in leading) or leading[0] <= parameter.low:
        return []
    return [
        f"The best values of {parameter.name} are crowded at the bottom of its range. It wants a log scale: "
        "add `log: true`."
    ]


def typos(study: Study, beliefs: Beliefs) -> list[str]:
    return [text for metric in study.config.objective.essential for text in _typos(study, beliefs, metric)]


def _typos(study: Study, beliefs: Beliefs, metric: str) -> Iterator[str]:
    """A typed result that the others make very unlikely, and that one slip of the finger would explain."""
    for trial, expected in beliefs.surprises(metric):
        value, width = trial.metrics[metric], expected.high - expected.low
        if abs(value - expected.mean) < 3 * width:
            continue
        for slip, factors in SLIPS.items():
            meant = min((value * factor for factor in factors), key=lambda number: abs(number - expected.mean))
            if abs(meant - expected.mean) < min(width, 0.6 * abs(expected.mean)):
                yield (
                    f"Trial {trial.id}'s {metric} of {to_text(value)} looks like a typo, such as {slip}: the other "
                    f"results suggest {rounded(expected.mean, 3)}. If so: bocli amend {trial.id} {metric}={meant:.12g}"
                )
                break


def _diminishing(study: Study, beliefs: Beliefs, points: list[Trial], metric: str) -> Iterator[str]:
    if len(points) < 15 + 5 * len(study.config.space):
        return
    in_order = sorted(points, key=lambda point: point.id)
    losses = [study.config.objective.losses(point.metrics)[0] for point in in_order]
    best = min(losses)
    negligible = 1e-3 * (sorted(losses[:5])[1] - best)  # Beside what the search has gained since its start.
    stalled = min(losses[: len(losses) * 3 // 4]) - best <= negligible
    if stalled and (gain := beliefs.expected_gain()) is not None and gain < negligible:
        yield f"More trials are unlikely to pay: the next is expected to gain {rounded(gain, 1)} in {metric}."
