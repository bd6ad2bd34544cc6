"""A result that the history could not take waits among the trials' folders, until the next run records it."""

import json
from contextlib import suppress
from pathlib import Path

from bocli.core.trial import Evaluation, Trial
from bocli.run.job import Outcome


def save(logs: Path, trial: Trial, outcome: Outcome) -> bool:
    """Whether that worked. The disk may be full."""
    evaluations = [evaluation._asdict() for evaluation in outcome.evaluations]
    with suppress(OSError):
        _path(logs, trial).write_text(json.dumps([trial.params, outcome.state, evaluations]))
        return True
    return False


def saved(logs: Path, trial: Trial) -> Outcome | None:
    with suppress(OSError, ValueError, TypeError):
        params, state, evaluations = json.loads(_path(logs, trial).read_text())
        if params.items() <= trial.params.items():  # A merge may have given its id to another trial.
            return Outcome(state, tuple(Evaluation(**keys) for keys in evaluations))
    return None


def _path(logs: Path, trial: Trial) -> Path:
    return logs / f"{trial.id}-{Path(trial.origin.runner).name}.json"
