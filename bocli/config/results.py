"""Checks the results that a user types: numbers, perhaps with error bars, and bounds."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from bocli.config import Config
from bocli.config.entry import BadEntry, wanted
from bocli.core.errors import BocliError, hint
from bocli.core.trial import Trial
from bocli.core.values import Metrics, quoted, split_bound, split_error_bar, to_number, to_text

Result = float | str | Mapping[str, Any]


class Reading(NamedTuple):
    """Some or all of a trial's metrics."""

    metrics: Metrics
    error_bars: Metrics
    bounds: dict[str, str]

    def onto(self, trial: Trial) -> Trial:
        """In place of what the trial has for these metrics."""

        def merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
            return {name: old[name] for name in old if name in trial.metrics and name not in self.metrics} | dict(new)

        bars, bounds = merged(trial.error_bars, self.error_bars), merged(trial.bounds, self.bounds)
        return trial._replace(metrics=trial.metrics | self.metrics, error_bars=bars, bounds=bounds)

    def only(self, names: Collection[str]) -> "Reading":
        return Reading._make({name: part[name] for name in part if name in names} for part in self)

    def adds_to(self, trial: Trial) -> bool:
        """Whether it brings a result more metrics, and changes none."""
        known = self.metrics.keys() & trial.metrics.keys()
        agrees = all((self.metrics[n], self.bounds.get(n)) == (trial.metrics[n], trial.bounds.get(n)) for n in known)
        return trial.state == "done" and agrees and len(known) < len(self.metrics)


def by_metric(config: Config, result: Result) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    objective = config.objective
    if len(objective.essential) > 1:
        what = "objectives" if len(objective.goals) > 1 else "metrics"
        raise BocliError(f"There are several {what}, so name each one: {wanted(objective.needed)}.")
    return {objective.essential[0]: result}


def read_result(config: Config, result: Result) -> Reading:
    reading = Reading({}, {}, {})
    for name, given in by_metric(config, result).items():
        _require_measured(config, name)
        number, *bars = split_error_bar(given)
        sign, number = split_bound(number)
        try:
            reading.metrics[name] = float(to_number(number))
        except ValueError as error:
            if sign or str(given).lower() in ("nd", "n.d.", "bdl", "lod", "loq", "trace"):
                raise BocliError(
                    f"{name}: {quoted(given)} lacks its limit. Write that as a number, as in <0.1."
                ) from None
            raise BadEntry(
                f"{name}: {error}",
                "If the trial gave no result, register it with --failed.",
                "If the trial gave no result, write `failed`; if it has none yet, leave the cell empty.",
            ) from None
        if sign:
            reading.bounds[name] = sign
        for bar in bars:
            reading.error_bars[name] = _error_bar(name, bar)
    return reading


def beyond_limits(config: Config, metrics: Metrics) -> Iterator[str]:
    for name, (low, high) in config.objective.limits.items():
        if name in metrics and not low <= metrics[name] <= high:
            yield f"{shlex.quote(name)}={to_text(metrics[name])} is beyond its limits ({low:g} to {high:g})"


def _require_measured(config: Config, name: str) -> None:
    objective = config.objective
    if formula := objective.derive.get(name):
        fix = f"Give {wanted(sources)} instead." if (sources := objective.sources(name)) else "Leave it out."
        raise BocliError(f"{name} is computed as `{formula.text}`. {fix}")
    if name not in objective.metrics:
        raise BocliError(
            f"'{name}' is not a metric. {hint(str(name), objective.metrics)} A new metric goes under objective.record."
        )


def _error_bar(name: str, text: str) -> float:
    try:
        if (bar := float(to_number(text))) >= 0:
            return bar
    except ValueError:
        pass
    fix = "Write a standard error in the metric's own units, as in 45 ± 3."
    raise BocliError(f"{name}: {quoted(text)} is not an error bar. {fix}")
