"""What goes to a worker, and what comes back. Both are plain data, so that they can travel to another machine."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bocli.config import Config
from bocli.core.trial import Trial, trial_variables
from bocli.core.values import Metrics, Params
from bocli.run.metrics import MetricReader
from bocli.run.pruning import Pruner
from bocli.run.template import Template

# Of a failure. "broken": the command cannot work. "silent": it ran, and gave no metric that can be read.
Symptom = Literal["crash", "broken", "silent"]


@dataclass(frozen=True)
class Outcome:
    state: str
    metrics: Metrics = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # For the history.
    tail: str = ""  # The last lines that the command printed, after a failure.
    symptom: Symptom = "crash"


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
