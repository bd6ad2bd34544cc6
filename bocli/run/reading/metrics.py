"""Which metrics to look for, where, and by which rule."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bocli.config import Config
from bocli.config.pattern import compile_pattern
from bocli.core.objective import RUN_TIME
from bocli.run.reading.mentions import Name, bare_number
from bocli.run.reading.pattern import Group
from bocli.run.reading.quantity import NotFinite, Quantity, Unreadable

RUN_TIME_UNIT = "seconds of run time"  # Where a result file might have given them, so that the two are never mixed.


@dataclass(frozen=True)
class MetricReader:
    names: list[str]
    needed: list[str]  # A trial fails without these. The first is an objective.
    pattern: re.Pattern[str] | None
    groups: Mapping[str, int]  # Of the pattern, by metric or by the name of the step.
    result_file: str | None

    @classmethod
    def of(cls, config: Config) -> "MetricReader":
        keys, objective = config.objective_keys, config.objective
        pattern, groups = compile_pattern(keys.pattern, objective.metrics, keys.step) if keys.pattern else (None, {})
        return cls(objective.metrics, objective.needed, pattern, groups, keys.result_file)

    def read(self, files: list[Path], seconds: float) -> dict[str, Quantity]:
        """Raises Unreadable if a needed metric is missing, or is no finite number."""
        quantities = {}
        for name in self.names:
            try:
                quantities[name] = self._find(name, files, round(seconds, 6))
            except Unreadable:
                if name in self.needed:
                    raise
        return quantities

    @property
    def is_timed(self) -> bool:
        """Whether `seconds` is the run time, and not what the command says."""
        return RUN_TIME not in self.groups and not self.result_file

    def finder(self, name: str) -> Group | Name:
        if self.pattern and name in self.groups:
            return Group(name, self.pattern, self.groups[name])
        return Name(name, self.names)

    def _find(self, name: str, files: list[Path], seconds: float) -> Quantity:
        if name == RUN_TIME and self.is_timed:
            return Quantity(seconds)
        for quantity in self._candidates(name, files):
            if quantity:
                self._require_finite_ends(name, files[1:])
                return quantity
        if name == RUN_TIME and name not in self.groups and len(self.names) > 1:  # The file is for the others.
            return Quantity(seconds, RUN_TIME_UNIT)
        if self.result_file:
            raise Unreadable(f"the command did not write {name} to {self.result_file}. Check objective.result_file")
        if name in self.groups:
            raise Unreadable(f"the output has no {name}. Check objective.pattern against it")
        raise Unreadable(f"the output has no {name}. Print `{name}=0.3`, or set objective.pattern")

    def _require_finite_ends(self, name: str, files: list[Path]) -> None:
        """A run that diverged may say so on stderr alone, and nothing tells which stream had the last word."""
        for path in files:
            try:
                self.finder(name).last_in(path, only_end=True)
            except NotFinite:
                raise
            except Unreadable:  # Such as the `loss=mse` among its settings.
                continue

    def _candidates(self, name: str, files: list[Path]) -> Iterator[Quantity | None]:
        finder = self.finder(name)
        if isinstance(finder, Name):
            # Where it is never `name=` or `name:`, a name beside a number is the weakest sign.
            yield from (finder.last_in(path) for path in files if finder.is_labelled(path))
            if files and name == self._only_metric:
                yield bare_number(files[0], name)
        yield from (finder.last_in(path) for path in files)

    @property
    def _only_metric(self) -> str | None:
        printed = [name for name in self.needed if name != RUN_TIME or name in self.groups or self.names == [RUN_TIME]]
        return printed[0] if len(printed) == 1 else None
