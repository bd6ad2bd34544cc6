"""One point, and what became of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from bocli.core.space import Space
from bocli.core.values import Metrics, Params, mean, to_text

OPEN = ("queued", "pending")
CRASHED = ("failed", "timeout")
FINISHED = ("done", "pruned", *CRASHED)
WITHDRAWN = ("interrupted", "discarded")  # These teach nothing and cost no budget.
# Why a point is measured again: on its own, in a round of the leaders, or in a round of points that the user named.
REPEATS = ("repeat", "confirm", "recheck")
WANTED_WHOLE = ("defaults", *REPEATS)  # These are run to be compared, and so to their end.
STATES = (*OPEN, *FINISHED, *WITHDRAWN)
BAR = "{} +/-"  # The title of a column of a metric's error bars.
SIDES = {"<": -1, "": 0, "~": 0, ">": 1}  # Where the truth lies from a bound. The mean of opposite bounds has "~".
COVERAGE = 0.9  # Of the intervals of predictions and of gains.

Curve = list[list[float]]  # The [step, value] pairs that a command printed as it went.


class Evaluation(NamedTuple):
    """One run of the command, or one measurement."""

    metrics: Metrics
    seconds: float | None = None
    seed: int | None = None
    curves: Mapping[str, Curve] = {}  # By metric.
    units: Mapping[str, str] = {}  # Of the metrics that were printed.
    instance: str = ""  # Of `objective.instances`.


class Origin(NamedTuple):
    """Where a trial came from."""

    why: str = ""  # The method that chose it, or its reason: defaults, start, queued, explore, refine or REPEATS.
    model: str = ""  # Of `gp`: "local" or "escape", where one of those chose it.
    pair: int | None = None  # Of `spsa`: the gradient that it is one half of.
    round: str = ""  # Of a confirmation: it is compared with the trials that have the same.
    retry_of: int | None = None
    runner: str = ""  # The run that holds it. Without one it was suggested by hand, and never expires.
    sheet: str = ""  # A mark of the imported row, by which a second import skips it.


class Estimate(NamedTuple):
    """A mean, and its 90% interval."""

    mean: float
    low: float
    high: float

    @property
    def digits(self) -> int:
        """Enough to tell the ends apart."""
        size, width = max(abs(self.low), abs(self.high)), self.high - self.low
        return min(max(3, 2 + math.ceil(math.log10(size / width))), 12) if 0 < width < math.inf else 6


class Trial(NamedTuple):
    id: int
    state: str
    params: Params
    metrics: Metrics  # The mean of its evaluations.
    note: str = ""
    origin: Origin = Origin()
    evaluations: tuple[Evaluation, ...] = ()
    error: str = ""  # Why it gave no result,
    logs: str = ""  # and the folder of that evaluation.
    config: str = ""  # The mark of the config under which it was recorded,
    kept_for: str = ""  # and of a later one for which the user has said that it still compares.
    outdated: bool = False  # It was measured for another objective than today's, and does not count.
    error_bars: Mapping[str, float] = {}  # The standard errors that were given with its metrics.
    bounds: Mapping[str, str] = {}  # "<" or ">", for each metric of which only that is known.
    # Only of a trial that stands for its point, as the best one does:
    replicates: tuple[int, ...] = ()  # The trials that were averaged, if there are several.
    confirmed: bool = False  # Those are its confirmations alone.
    predicted: Mapping[str, Estimate] = {}  # Its true values, where the model picked it.

    @property
    def seconds(self) -> float | None:
        times = [evaluation.seconds for evaluation in self.evaluations if evaluation.seconds is not None]
        return round(sum(times), 4) if times else None

    @property
    def is_waiting(self) -> bool:
        """Whether it is open, and no run is measuring it."""
        return self.state in OPEN and not self.origin.runner

    @property
    def has_instances(self) -> bool:
        return bool(self.evaluations and self.evaluations[0].instance)

    @property
    def curves(self) -> Mapping[str, Curve]:
        return self.evaluations[0].curves if self.evaluations else {}

    @property
    def units(self) -> Mapping[str, str]:
        return self.evaluations[0].units if self.evaluations else {}

    def as_json(self) -> dict[str, Any]:
        extras = {
            "note": self.note,
            "error": self.error,
            "outdated": self.outdated,
            "error_bars": dict(self.error_bars),
            "bounds": dict(self.bounds),
            "replicates": list(self.replicates),
            "confirmed": self.confirmed,
            "predicted": {name: estimate._asdict() for name, estimate in self.predicted.items()},
        }
        record = {"id": self.id, "state": self.state, "params": self.params, "metrics": self.metrics}
        return record | {key: value for key, value in extras.items() if value}


def mean_metrics(results: Sequence[Metrics]) -> Metrics:
    """Each metric's mean, over the results that have it."""
    names = dict.fromkeys(name for metrics in results for name in metrics)
    return {name: mean(metrics[name] for metrics in results if name in metrics) for name in names}


def error_bars(trials: Sequence[Trial], metric: str) -> list[float]:
    """A result without one counts as the least precise of the others."""
    widest = max((trial.error_bars.get(metric, 0.0) for trial in trials), default=0.0)
    return [trial.error_bars.get(metric, widest) for trial in trials]


def pooled(replicates: Sequence[Trial]) -> Trial:
    """The first of them, with the evaluations and the ids of all. Metrics with error bars weigh by their precision."""
    trials = sorted(replicates, key=lambda trial: trial.id)
    metrics, bars = mean_metrics([trial.metrics for trial in trials]), {}
    for name in {name for trial in trials for name in trial.error_bars} & metrics.keys():
        having = [trial for trial in trials if name in trial.metrics]
        least = min(errors := error_bars(having, name))
        weights = [(least / error) ** 2 if error else 1 for error in errors]
        total = sum(weights)
        metrics[name] = math.fsum(weight / total * trial.metrics[name] for weight, trial in zip(weights, having))
        bars[name] = least / math.sqrt(total)
    evaluations = tuple(evaluation for trial in trials for evaluation in trial.evaluations)
    ids = tuple(trial.id for trial in trials)
    signs = {pair for trial in trials for pair in trial.bounds.items()}
    bounds = {name: "~" if {(name, "<"), (name, ">")} <= signs else sign for name, sign in signs}
    return trials[0]._replace(metrics=metrics, error_bars=bars, bounds=bounds, evaluations=evaluations, replicates=ids)


def id_ranges(ids: Iterable[int]) -> list[str]:
    """Such as 3 and 7-60, as `discard` takes them."""
    runs = ([id for _, id in run] for _, run in groupby(enumerate(sorted(ids)), lambda pair: pair[1] - pair[0]))
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]


def trial_variables(trial: Trial, space: Space) -> dict[str, str | None]:
    """A trial as environment variables; None for a parameter that it does not have."""
    values = {p.variable: to_text(trial.params[name]) if name in trial.params else None for name, p in space.items()}
    return {"BOCLI_TRIAL": str(trial.id), **values}
