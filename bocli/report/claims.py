"""What may be said of a winner: a gain has an interval, or is within noise, or rests on one measurement."""

from collections.abc import Hashable, Iterator

from bocli.core.errors import counted, listing
from bocli.core.trial import Estimate, Trial
from bocli.core.values import rounded
from bocli.report import wording
from bocli.store.evidence import Gain, gain_of
from bocli.study import Study

UNTESTED = "`bocli confirm` tests it."
LISTED = 6


def against_defaults(study: Study, gain: Gain) -> str:
    dataset, objective = study.ledger.dataset, study.config.objective
    best, defaults, [metric] = dataset.best, dataset.defaults, objective.goals
    assert best and defaults
    if dataset.key(best) == dataset.key(defaults):
        return "Nothing beats the defaults yet."
    # In the rounds that both were in, so that the three numbers add up.
    before = best.metrics[metric] + objective.loss(metric, gain.gain)
    them = f"the defaults ({rounded(before if gain.basis == 'rounds' else defaults.metrics[metric])})"
    if not objective.is_feasible(defaults):
        return f"{them.capitalize()} miss a requirement."
    if gain.gain < 0 and best.has_instances:
        return f"Ahead of {them} on the typical instance, but behind by {rounded(-gain.gain, 3)} in the mean."
    share = f" ({abs(gain.gain / before):.1%})" if before and best.metrics[metric] / before > 0 else ""
    size = f"{rounded(gain.gain, 3)}{share}"
    if gain.is_real is None:
        single = [name for name, p in (("of the best", best), ("of the defaults", defaults)) if len(p.replicates) < 2]
        whose = single[0] if len(single) == 1 else "each"
        return f"Ahead of {them} by {size}, but that rests on one measurement {whose}. {UNTESTED}"
    if not gain.is_real:
        return f"Within noise of {them}: the gain may be anything from {_interval(gain)}."
    if gain.basis == "exact":
        return f"Beats {them} by {size}. A repeat gave the very same result."
    return f"Beats {them} by {size}; the 90% interval is {_interval(gain)}."


def luck(study: Study) -> str | None:
    """Of a best result that is known to vary, and has not been measured again."""
    dataset, goals = study.ledger.dataset, study.config.objective.goals
    if len(goals) > 1 or not dataset.varies or not (best := dataset.best) or best.confirmed:
        return None
    return f"Results vary, so the best may owe something to luck. {UNTESTED}"


def among_finalists(study: Study) -> Iterator[str]:
    """The leader of the last confirmation beside each of the others."""
    dataset, objective = study.ledger.dataset, study.config.objective
    points, defaults = list(map(dataset.point, _last_finalists(study))), dataset.defaults

    def name(point: Trial) -> str:
        return "the defaults" if defaults and point.id == defaults.id else f"trial {point.id}"

    places = {point.id: place for place, point in enumerate(dataset.ranked() if points else ())}
    for point in dataset.finalists[-LISTED:]:
        if failures := dataset.failures[dataset.key(point)]:
            yield f"Measured again, {name(point)} failed {counted(failures, 'time')}."
    if missed := [point for point in dataset.finalists if not objective.is_feasible(point)]:
        yield f"Measured again, {listing(map(name, missed))} missed a requirement."
    points = sorted((point for point in points if point.id in places), key=lambda point: places[point.id])
    for column, metric in enumerate(objective.goals if points else ()):
        if len(objective.goals) > 1:
            points.sort(key=lambda point: dataset.losses(point)[column])
        lead, *others = points
        for other in others:
            if len(objective.goals) == 1 and other is defaults and lead is dataset.best:
                continue  # `against_defaults` says it.
            gain = gain_of(lead, other, metric, dataset, objective)
            pair = f"{name(lead).capitalize()} against {name(other)}"
            yield f"{pair}{f' in {metric}' if len(objective.goals) > 1 else ''}: {_verdict(gain)}."


def _verdict(gain: Gain) -> str:
    if gain.is_real is None:
        return "too few measurements to tell"
    if gain.basis == "exact":
        return f"better by exactly {rounded(gain.gain, 3)}" if gain.is_real else "no better"
    if gain.is_real:
        return f"really better, by {rounded(gain.gain, 3)} (90%: {_interval(gain)})"
    return f"within noise (90%: {_interval(gain)})"


def _last_finalists(study: Study) -> list[Hashable]:
    """A confirmation's rounds only ever lose points, so an earlier round that lacks one belongs to another."""
    keys: list[Hashable] = []
    for trials in reversed(study.ledger.dataset.rounds):
        if not trials.keys() >= set(keys):
            break
        keys = list(trials)
    return keys


def _interval(gain: Gain) -> str:
    margin = gain.margin or 0
    return wording.interval(Estimate(gain.gain, gain.gain - margin, gain.gain + margin))


def sentences(study: Study, gain: Gain | None) -> list[str]:
    """On the incumbent, which has this gain over the defaults. The weightiest comes first."""
    first = against_defaults(study, gain) if gain else None
    doubt = None if first and UNTESTED in first else luck(study)
    return [text for text in (first, doubt, *among_finalists(study)) if text]
