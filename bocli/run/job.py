"""What goes to a worker, and what comes back. Both are plain data, so that they can travel to another machine."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bocli.config import Config
from bocli.core.trial import Evaluation, Trial, mean_metrics, trial_variables
from bocli.core.units import in_units
from bocli.core.values import Metrics, Params
from bocli.run.command.template import Template
from bocli.run.pruning import Pruner
from bocli.run.reading.metrics import MetricReader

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
            unmeasured = tuple(Evaluation({}, run.seconds, run.seed) for run in self.evaluations)
            return Outcome("failed", unmeasured, str(error), symptom="silent")

    def of(self, trial: Trial) -> Trial:
        """The trial, ended so."""
        return trial._replace(
            state=self.state, metrics=self.metrics, evaluations=self.evaluations, error=self.error, logs=self.logs
        )


@dataclass(frozen=True)
class Job:
    argv: list[str]
    params: Params
    variables: dict[str, str]
    cwd: Path
    logs: Path
    seed: int
    reader: MetricReader
    timeout: float | None
    retries: int
    repeats: int
    pruner: Pruner | None

    @classmethod
    def of(cls, trial: Trial, config: Config, logs: Path, seed: int, slot: int, pruner: Pruner | None) -> "Job":
        objective = config.objective_keys
        variables = {name: text for name, text in trial_variables(trial, config.space).items() if text is not None}
        return cls(
            argv=Template.of(config).argv(trial.params),
            params=trial.params,
            variables=variables | {"BOCLI_SLOT": str(slot)},
            cwd=config.folder.resolve(),
            logs=logs.resolve(),
            seed=seed,
            reader=MetricReader.of(config),
            timeout=objective.timeout,
            retries=objective.retries,
            repeats=objective.repeats,
            pruner=pruner,
        )
