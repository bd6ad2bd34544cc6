"""What goes to a worker, and what comes back. Both are plain data, so that they can travel to another machine."""

import itertools
import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from bocli.config.instances import INSTANCE
from bocli.core.trial import REPEATS, Evaluation, Trial, mean_metrics, trial_variables
from bocli.core.units import in_units
from bocli.core.values import Metrics, Params
from bocli.run.command.rerun import ready_line
from bocli.run.command.template import Template
from bocli.run.reading.metrics import MetricReader
from bocli.search.pruning.capping import Cap, cap_for
from bocli.search.pruning.curves import Pruner, pruner_for
from bocli.search.pruning.racing import Race, race_for
from bocli.store.events import digest
from bocli.study import Study

# Of a failure. "broken": the command cannot work. "silent": it ran, and gave no metric that can be read.
Symptom = Literal["crash", "broken", "silent"]


@dataclass(frozen=True)
class Outcome:
    state: str
    evaluations: tuple[Evaluation, ...] = ()
    error: str = ""
    logs: str = ""  # The folder of the evaluation that failed.
    tail: str = ""  # The last lines that the command printed, after a failure.
    symptom: Symptom = "crash"
    cause: str = ""  # The line of its output that says why.
    bounds: Mapping[str, str] = field(default_factory=dict)

    @property
    def metrics(self) -> Metrics:
        return {} if self.error else mean_metrics([evaluation.metrics for evaluation in self.evaluations])

    def in_units(self, units: Mapping[str, str]) -> "Outcome":
        """The study's, which only the run knows for sure: another trial may have set them meanwhile."""
        if self.error or not self.evaluations:
            return self
        try:
            printed = reversed([pair for evaluation in self.evaluations for pair in evaluation.units.items()])
            units = {name: units.get(name, unit) for name, unit in printed}
            return replace(self, evaluations=tuple(in_units(evaluation, units) for evaluation in self.evaluations))
        except ValueError as error:
            unmeasured = tuple(run._replace(metrics={}, curves={}, units={}) for run in self.evaluations)
            return Outcome("failed", unmeasured, str(error), symptom="silent")

    def of(self, trial: Trial) -> Trial:
        """The trial, ended so."""
        measured = trial._replace(metrics=self.metrics, evaluations=self.evaluations, bounds=self.bounds)
        return measured._replace(state=self.state, error=self.error, logs=self.logs)


class Call(NamedTuple):
    """One evaluation to be made."""

    argv: list[str]
    seed: int
    instance: str = ""
    number: int = 1  # Within its trial.
    line: str = ""  # The same, for a person to run again.


@dataclass(frozen=True)
class Job:
    calls: list[Call]
    params: Params
    variables: dict[str, str]
    cwd: Path
    logs: Path
    reader: MetricReader
    timeout: float | None
    retries: int
    success: list[int]
    pruner: Pruner | None
    race: Race | None
    cap: Cap | None
    seconds_left: float = math.inf  # Of the run, as the job starts.

    @classmethod
    def of(cls, trial: Trial, study: Study, logs: Path, slot: int) -> "Job":
        config, ledger, objective = study.config, study.ledger, study.config.objective_keys
        variables = {name: text for name, text in trial_variables(trial, config.space).items() if text is not None}
        reader = MetricReader.of(config)
        return cls(
            calls=_calls(trial, study),
            params=trial.params,
            variables=variables | {"BOCLI_SLOT": str(slot)},
            cwd=config.folder.resolve(),
            logs=logs.resolve(),
            reader=reader,
            timeout=objective.timeout,
            retries=objective.retries,
            success=objective.success,
            pruner=pruner_for(trial, config, ledger) if objective.prune else None,
            race=race_for(trial, config, ledger),
            cap=cap_for(trial, config, ledger) if reader.is_timed else None,
        )


def _calls(trial: Trial, study: Study) -> list[Call]:
    """Rivals meet the instances in one order, and with the same seeds. A point that is measured again gets new ones."""

    def seed(*parts: object) -> int:
        return zlib.crc32(repr((study.seed, *parts)).encode())

    config, template, spent = study.config, Template.of(study.config), study.ledger.spent
    if config.instances:
        draw = trial.origin.round or (spent if trial.origin.why in REPEATS else "")
        order = sorted(config.instances, key=lambda name: digest([study.seed, name]))
        firsts = [Call(template.argv(trial.params | {INSTANCE: name}), seed(name, draw), name) for name in order]
    else:  # Not from the id, so that a retry gets the seed of the trial that it replaces.
        firsts = [Call(template.argv(trial.params), seed(trial.params, spent))]
    every = enumerate(itertools.product(firsts, range(config.objective_keys.repeats)), 1)
    calls = [call._replace(seed=(call.seed + repeat) % 2**31, number=number) for number, (call, repeat) in every]
    folder = config.folder.resolve()
    return [c._replace(line=ready_line(template, trial, config.space, c.seed, c.instance, folder)) for c in calls]
