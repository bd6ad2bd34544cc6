"""Whether one point is really better than another, and by how much. No model is involved."""

import math
from typing import Literal, NamedTuple

from bocli.core.instances import Scale, by_instance
from bocli.core.objective import Objective
from bocli.core.trial import COVERAGE, Trial
from bocli.core.values import mean
from bocli.store.confirmations import GIVEN, Noise
from bocli.store.dataset import Dataset

FEWEST = 4  # Degrees of freedom, for telling noise from signal.

# What a gain rests on: rounds of confirmation; other replicates or error bars; results that do not vary; or nothing.
Basis = Literal["rounds", "replicates", "exact", "single"]


class Gain(NamedTuple):
    """In the metric's units, and positive for better. The interval allows for the luck of being picked."""

    gain: float
    basis: Basis
    margin: float | None = None

    @property
    def ends(self) -> tuple[float, float] | tuple[None, None]:
        return (None, None) if self.margin is None else (self.gain - self.margin, self.gain + self.margin)

    @property
    def is_real(self) -> bool | None:
        return None if self.margin is None else self.gain > self.margin

    def as_json(self) -> dict[str, float | bool | None]:
        low, high = self.ends
        return {"gain": self.gain, "low": low, "high": high, "is_real": self.is_real}


def gain_of(point: Trial, other: Trial, metric: str, dataset: Dataset, objective: Objective) -> Gain:
    ours, theirs = dataset.key(point), dataset.key(other)
    gain = objective.loss(metric, other.metrics[metric] - point.metrics[metric]) + 0.0
    if dataset.varies is False:
        return Gain(gain, "exact", 0.0)
    pairs = [(trials[ours], trials[theirs]) for trials in dataset.rounds if {ours, theirs} <= trials.keys()]
    if ours == theirs:
        return Gain(0.0, "rounds", 0.0) if pairs else Gain(0.0, "single")
    if pairs and (paired := _paired(pairs, metric, dataset, objective)):
        return paired
    noise, errors = dataset.noise(metric), []
    for each in (point, other):
        count = len(each.replicates) or 1
        if metric not in each.error_bars and count == 1 and noise.freedom != GIVEN:
            return Gain(gain, "single")
        errors.append(max(each.error_bars.get(metric, 0), noise.sd / math.sqrt(count)))
    if not any(errors) and not dataset.varies and min(len(point.replicates), len(other.replicates)) < 2:
        return Gain(gain, "single")
    has_bars = metric in point.error_bars and metric in other.error_bars
    freedom = GIVEN if has_bars else max(noise.freedom, 1)
    return Gain(gain, "replicates", _reach(freedom, len(dataset.points) - 1) * math.hypot(*errors))


def _paired(pairs: list[tuple[Trial, Trial]], metric: str, dataset: Dataset, objective: Objective) -> Gain | None:
    """A paired t-interval."""
    differences = [theirs.metrics[metric] - ours.metrics[metric] for ours, theirs in pairs]
    own, overall = Noise.within([differences]), dataset.standings(lambda trial: trial.metrics[metric]).noise
    if not own.freedom:
        return None
    # The other finalists tell more about the noise, unless these two vary more. Rounded results may show none.
    sd = max(own.sd, math.sqrt(2) * overall.sd) or math.sqrt(2) * dataset.noise(metric).sd
    error = Noise(sd / math.sqrt(len(pairs)), max(own.freedom, overall.freedom))
    # Instances give many more pairs, unless the rounds differ by more than those explain, as they do in a drift.
    if (finer := _over_instances(pairs, metric)) and own.sd / math.sqrt(len(pairs)) <= 2 * finer.sd:
        error = finer
    bars = math.hypot(*(trial.error_bars.get(metric, 0) for pair in pairs for trial in pair)) / len(pairs)
    rivals = len(dataset.finalists) - 1
    margin = max(_reach(error.freedom, rivals) * error.sd, _reach(GIVEN, rivals) * bars)
    return Gain(objective.loss(metric, mean(differences)) + 0.0, "rounds", margin)


def _over_instances(pairs: list[tuple[Trial, Trial]], metric: str) -> Noise | None:
    """The standard error of the mean difference, where an instance's noise grows with its results."""
    shares, sizes = [], []
    for pair in pairs:
        results, others = (by_instance(trial.evaluations, metric) for trial in pair)
        if not results or results.keys() != others.keys():
            return None
        scale = Scale.of(others)
        for name, result in results.items():
            sizes.append(scale.slope(abs(result) / 2 + abs(others[name]) / 2))
            shares.append((others[name] - result) / sizes[-1])
    noise = Noise.within([shares])
    return Noise(noise.sd * math.hypot(*sizes) / len(sizes), noise.freedom)


def _reach(freedom: int, rivals: int) -> float:
    """In standard errors, with Bonferroni's correction, so that it holds for whichever of the rivals won."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - (1 - COVERAGE) / 2 / max(rivals, 1)))


def is_all_noise(metric: str, dataset: Dataset) -> bool | None:
    """Whether different points differ no more than the trials of one point do: an F-test. None if too few are."""
    noise, points = dataset.noise(metric), dataset.points
    if noise.freedom < FEWEST or len(points) < 2:
        return None
    from scipy.special import fdtri

    counts = [len(point.replicates) or 1 for point in points]
    total = sum(counts)
    centre = math.fsum(count / total * point.metrics[metric] for count, point in zip(counts, points))
    offsets = (math.sqrt(count) * (point.metrics[metric] - centre) for count, point in zip(counts, points))
    between = Noise.of(offsets, len(points) - 1)
    return bool(between.sd < noise.sd * math.sqrt(fdtri(between.freedom, noise.freedom, 0.95)))


def may_be_coarse_noise(metric: str, dataset: Dataset) -> bool:
    """Where different points give equal results, as times to 0.01 s do, a repeat may have been equal by chance."""
    values = [point.metrics[metric] for point in dataset.points]
    return dataset.noise(metric).freedom in range(1, FEWEST) and 1 < len(set(values)) < 0.75 * len(values)
