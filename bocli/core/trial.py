"""One point, and what became of it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from bocli.core.space import Space
from bocli.core.values import Metrics, Params, to_text

OPEN = ("queued", "pending")
CRASHED = ("failed", "timeout")
FINISHED = ("done", "pruned", *CRASHED)
WITHDRAWN = ("interrupted", "discarded")  # These teach nothing and cost no budget.
STATES = (*OPEN, *FINISHED, *WITHDRAWN)

Curve = list[list[float]]  # The [step, value] pairs that a command printed as it went.


class Trial(NamedTuple):
    id: int
    state: str
    params: Params
    metrics: Metrics
    note: str = ""
    details: Mapping[str, Any] = MappingProxyType({})  # The other keys of its events: see docs/history.md.

    def as_json(self) -> dict[str, Any]:
        record = {"id": self.id, "state": self.state, "params": self.params, "metrics": self.metrics}
        extras = {key: self.details[key] for key in ("error", "replicates", "predicted") if key in self.details}
        return record | ({"note": self.note} if self.note else {}) | extras


def trial_variables(trial: Trial, space: Space) -> dict[str, str | None]:
    """A trial as environment variables; None for a parameter that it does not have."""
    values = {p.variable: to_text(trial.params[name]) if name in trial.params else None for name, p in space.items()}
    return {"BOCLI_TRIAL": str(trial.id), **values}
