"""A running trial that a Python program tells of, by the rules that `bocli run` follows."""

import math
from collections.abc import Hashable
from typing import Any

from bocli.config import Config
from bocli.core.errors import BocliError
from bocli.core.objective import RUN_TIME
from bocli.core.trial import Evaluation, Trial
from bocli.core.values import to_number, unboxed
from bocli.search.pruning.capping import Cap, cap_for
from bocli.search.pruning.curves import Pruner, Steps, pruner_for
from bocli.store.ledger import Ledger


class Watch:
    def __init__(self) -> None:
        self._steps, self._metric = Steps(), ""
        self._seconds: float | None = None
        self._revision: Hashable = None  # Of the results that the rules were made from.
        self._cap: Cap | None = None
        self._pruner: Pruner | None = None

    def is_hopeless(self, trial: Trial, value: Any, step: Any, config: Config, ledger: Ledger) -> bool:
        if self._revision != ledger.revision:
            self._revision, self._metric = ledger.revision, next(iter(config.objective.goals))
            self._cap, self._pruner = cap_for(trial, config, ledger), pruner_for(trial, config, ledger)
        if step is None:
            self._seconds = _number("The seconds so far", value)
            return bool(self._cap and self._cap.is_passed(self._seconds))
        step, value = _number("The step", step), unboxed(value)
        # As in a command's output, a step without a number is passed over. The result will tell.
        if not self._pruner or (isinstance(value, float) and not math.isfinite(value)):
            return False
        self._steps.add(step, _number(self._metric, value))
        return self._pruner.is_hopeless(self._steps)

    def pruned(self, trial: Trial) -> Trial:
        trial = trial._replace(state="pruned")
        if self._cap and self._seconds and self._cap.is_passed(self._seconds):
            return self.finished(trial._replace(metrics={RUN_TIME: self._seconds}, bounds={RUN_TIME: ">"}))
        return self.finished(trial._replace(metrics={self._metric: self._steps.curve[-1][1]}))

    def finished(self, trial: Trial) -> Trial:
        """With what it has told."""
        curves = {self._metric: self._steps.thinned()} if self._steps.curve else {}
        return trial._replace(evaluations=(Evaluation(trial.metrics, self._seconds, curves=curves),))


def _number(what: str, given: Any) -> float:
    try:
        return float(to_number(given))
    except ValueError as error:
        raise BocliError(f"{what}: {error}") from None
