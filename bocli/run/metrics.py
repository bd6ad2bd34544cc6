"""Which metrics to look for, and by which of the rules in `output`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bocli.config import Config
from bocli.core.values import Metrics
from bocli.run import output


@dataclass(frozen=True)
class MetricReader:
    names: list[str]
    needed: list[str]  # A trial fails without these. The first is an objective.
    pattern: re.Pattern[str] | None
    result_file: str | None

    @classmethod
    def of(cls, config: Config) -> "MetricReader":
        objective = config.objective_keys
        pattern = re.compile(objective.pattern, re.MULTILINE) if objective.pattern else None
        return cls(config.objective.metrics, config.objective.needed, pattern, objective.result_file)

    def read(self, files: list[Path], seconds: float) -> Metrics:
        """Raises Unreadable if a needed metric is missing, or is no finite number."""
        metrics: Metrics = {}
        for name in self.names:
            try:
                metrics[name] = round(seconds, 6) if name == "seconds" else self._find(name, files)
            except output.Unreadable:
                if name in self.needed:
                    raise
        return metrics

    def pattern_for(self, name: str) -> re.Pattern[str] | None:
        """A pattern finds the metrics that its groups name, or else the first one."""
        if self.pattern and name in (self.pattern.groupindex or self._printed[:1]):
            return self.pattern
        return None

    @property
    def _printed(self) -> list[str]:
        return [name for name in self.needed if name != "seconds"]

    def _find(self, name: str, files: list[Path]) -> float:
        for value in self._candidates(name, files):
            if value is not None:
                return value
        if self.result_file:
            raise output.Unreadable(
                f"the command did not write {name} to {self.result_file}. Check objective.result_file"
            )
        if self.pattern_for(name):
            raise output.Unreadable(f"the output has no {name}. Check objective.pattern against it")
        raise output.Unreadable(f"the output has no {name}. Print `{name}=0.3`, or set objective.pattern")

    def _candidates(self, name: str, files: list[Path]) -> Iterator[float | None]:
        pattern = self.pattern_for(name)
        for path in files:
            yield output.last_matched(path, pattern, name) if pattern else output.last_named(path, name)
        if files and not pattern and self._printed == [name]:
            yield output.bare_number(files[0], name)
