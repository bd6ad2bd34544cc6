"""Plans the trials that confirm a winner: the leaders and the defaults again, in rounds.

Nothing but the history says how far a confirmation has got, so a run that is resumed goes on with it.
"""

import itertools
import math
from collections.abc import Iterable, Sequence

from bocli.core.errors import BocliError, counted
from bocli.core.trial import CRASHED, OPEN, REPEATS, WITHDRAWN, Origin, Trial
from bocli.search.bayes.start import defaults
from bocli.search.problem import Problem
from bocli.store.dataset import Dataset
from bocli.store.events import digest

SHARE, MOST = 0.3, 30  # Of a search's trials. With no defaults to be beaten, half as many will do.
SHORTEST = 10  # A search of fewer trials has none to spare.
EARLIEST = 5  # Trials, before the first repeat.
MOST_TRIES = 3  # At the first repeat, if it fails.
WIDEST, CONSIDERED = 5, 300  # Points in a round, and the leading ones that they are chosen from.
QUIET = 1 / 50  # Noise below this share of what the search has gained needs little confirmation.
PAIRS = 12  # Over instances, two rounds may give that many.
USUAL, ROUNDS, MAX_TRIALS = 12, 4, 1000  # On request: trials, or rounds of the points that are named.


def due(problem: Problem, remaining: float, is_ending: bool) -> list[Trial]:
    """First one repeat, which shows whether results vary. If they do, a round at a time as the trials run out."""
    dataset = problem.ledger.dataset
    if dataset.varies is False or len(problem.config.objective.goals) > 1 or not dataset.best:
        return []
    if not is_ending and (problem.config.search.method == "grid" or (dataset.varies and remaining > MOST)):
        return []
    searched, confirming = _last_search(problem)
    total = len(searched) + len(confirming) + remaining
    if dataset.varies is None:
        is_time = remaining <= total / 2 or (len(searched) >= EARLIEST and _stands_out(dataset))
        return _first_repeat(problem, searched) if is_ending or (is_time and total >= SHORTEST) else []
    done = len({trial.origin.round for trial in confirming})
    sizes = _schedule(problem, max(len(searched) / (1 - SHARE), 2 * SHORTEST) if is_ending else total)[done:]
    if not sizes or (remaining > sum(sizes) and not is_ending) or (size := int(min(sizes[0], remaining))) < 2:
        return []
    baseline = _baseline(problem)
    rivals = _still_in(problem, confirming) if confirming else _promising(problem, size - len(baseline))
    rivals = _besides(problem, baseline, rivals)[: size - len(baseline)]
    return _queued(problem, _round(problem, [*rivals, *baseline], done, "confirm")) if rivals else []


def _first_repeat(problem: Problem, searched: list[Trial]) -> list[Trial]:
    tries = [trial for trial in searched if trial.origin.why in REPEATS]
    if len(tries) >= MOST_TRIES or any(trial.state not in CRASHED for trial in tries) or not problem.results.has_signal:
        return []
    # A result that was typed in may have been rounded, or measured elsewhere.
    points = sorted(problem.ledger.dataset.ranked(), key=lambda point: (not point.origin.runner, not point.origin.why))
    best = itertools.islice(filter(problem.could_suggest, points), 1)
    return _queued(problem, [(point, Origin("repeat")) for point in best])


def on_request(problem: Problem, named: Sequence[Trial], trials: int | None) -> list[Trial]:
    dataset, space = problem.ledger.dataset, problem.config.space
    for trial in named:
        if lacking := space.missing(trial.params):
            raise BocliError(f"Trial {trial.id} has no value for {lacking[0]}, so it cannot be run again. Name others.")
    baseline = _baseline(problem)
    if not baseline and dataset.best and (untried := defaults(problem)):
        baseline = [Trial(0, "queued", untried.params, {})]
    count = max(min((trials or USUAL) // ROUNDS, WIDEST), 2) - len(baseline)
    points = _distinct(problem, [*(named or _besides(problem, baseline, _leaders(problem, count))[:count]), *baseline])
    if not points:
        raise BocliError("There is no result to confirm yet. Get some with `bocli run` or `bocli suggest`.")
    trials = trials or (ROUNDS * len(points) if named else USUAL)
    if trials < len(points):
        raise BocliError(
            f"{counted(trials, 'trial')} cannot measure {len(points)} points. Ask for {len(points)} or more, "
            f"or better {ROUNDS * len(points)}."
        )
    rounds = (_round(problem, points, number, "recheck" if named else "confirm") for number in itertools.count())
    return _queued(problem, list(itertools.islice(itertools.chain.from_iterable(rounds), trials)))


def _stands_out(dataset: Dataset) -> bool:
    """Whether the best is worth repeating. On a plateau, such as a yield of 0, even a noisy result is the same."""
    losses = [dataset.losses(point) for point in dataset.ranked()[:2]]
    return len(losses) > 1 and losses[0] != losses[1]


def _last_search(problem: Problem) -> tuple[list[Trial], list[Trial]]:
    """The trials since the confirmation before this one, and this one's so far."""
    trials = (t for t in reversed(problem.ledger.trials.values()) if t.state not in WITHDRAWN and not t.outdated)
    stretches: dict[bool, list[Trial]] = {True: [], False: []}
    for is_confirming, stretch in itertools.groupby(trials, lambda trial: bool(trial.origin.round)):
        stretches[is_confirming] = list(stretch)
        if not is_confirming:
            break
    return stretches[False], stretches[True]


def _schedule(problem: Problem, total: float) -> list[int]:
    """The points in each round, for a search of so many trials. The second half goes to the last two points."""
    dataset, [metric] = problem.ledger.dataset, problem.config.objective.goals
    assert dataset.best
    if total < SHORTEST:
        return []
    trials = max(round(min(SHARE * total, MOST) / (1 if dataset.defaults else 2)), 4)
    first = sorted(dataset.losses(point)[0] for point in dataset.points[:SHORTEST])
    noise, gained = dataset.noise(metric), first[len(first) // 2] - dataset.losses(dataset.best)[0]
    if noise.freedom and noise.sd < QUIET * gained:
        trials = min(trials, 6)
    width = min(2 + trials // 8, WIDEST)
    wide = [width] * math.ceil(trials / 2 / width)
    instances = len({evaluation.instance for evaluation in dataset.best.evaluations}) or 1
    return [*wide, *[2] * ((trials - sum(wide)) // 2)][: max(math.ceil(PAIRS / instances), 2)]


def _leaders(problem: Problem, count: int) -> list[Trial]:
    """The incumbent, and then those that the model believes best. Or about so many from along the front."""
    from bocli.search.beliefs import Beliefs  # Late, since most runs of a method without a model never need SciPy.

    dataset = problem.ledger.dataset
    if len(problem.config.objective.goals) > 1:
        front = dataset.front()
        return front[:: max(len(front) // count, 1)]
    return [dataset.best, *Beliefs(problem).ranked()] if dataset.best else []


def _promising(problem: Problem, count: int) -> list[Trial]:
    """Where noise is loud, the incumbent was mostly lucky, and the model knows better from all the results."""
    from bocli.search.bayes.replication import believed_best
    from bocli.search.bayes.surrogate import Surrogate

    best, *believed = leaders = _leaders(problem, count)
    if not Surrogate(problem).is_noisy:
        return leaders
    is_free = count > 1 and problem.config.search.method == "gp"
    untried = [Trial(0, "queued", params, {})] if is_free and (params := believed_best(problem)) else []
    return [*([best] if best.confirmed else []), *untried, *believed[:1], best, *believed[1:]]


def _still_in(problem: Problem, confirming: list[Trial]) -> list[Trial]:
    """Best first. A finalist that has failed or missed a requirement gives its place to the next in the ranking."""
    dataset = problem.ledger.dataset
    failed = {dataset.key(trial) for trial in confirming if trial.error}
    entered = {dataset.key(trial) for trial in confirming}
    ranked = [point for point in dataset.ranked() if dataset.key(point) not in failed]
    awaited = [trial for trial in reversed(confirming) if trial.state in OPEN]
    return [*(point for point in ranked if point is dataset.best or dataset.key(point) in entered), *awaited, *ranked]


def _baseline(problem: Problem) -> list[Trial]:
    """The defaults, if they have a result and can be run again."""
    return _usable(problem, filter(None, [problem.ledger.dataset.defaults]))


def _besides(problem: Problem, baseline: list[Trial], points: list[Trial]) -> list[Trial]:
    return _distinct(problem, [*baseline, *_usable(problem, points[:CONSIDERED])])[len(baseline) :]


def _usable(problem: Problem, points: Iterable[Trial]) -> list[Trial]:
    return [point for point in points if problem.could_suggest(point)]


def _distinct(problem: Problem, points: list[Trial]) -> list[Trial]:
    return list({problem.config.space.key(point.params): point for point in points}.values())


def _round(problem: Problem, points: list[Trial], number: int, why: str) -> list[tuple[Trial, Origin]]:
    """Every other round runs backwards, which cancels a steady drift. Its mark stays its own in a merged history."""
    mark = digest([problem.seed, problem.ledger.next_id, number, [(p.params, p.metrics) for p in points]])[:8]
    return [(point, Origin(why, round=mark)) for point in (points[::-1] if number % 2 else points)]


def _queued(problem: Problem, repeats: list[tuple[Trial, Origin]]) -> list[Trial]:
    return [
        Trial(id, "queued", problem.config.space.active(point.params), {}, origin=origin)
        for id, (point, origin) in enumerate(repeats, problem.ledger.next_id)
    ]
