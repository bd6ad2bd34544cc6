"""Follows the steps and values that a running command prints."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bocli.config import Config
from bocli.core.trial import Curve
from bocli.core.units import converted
from bocli.run.reading import output
from bocli.run.reading.mentions import counter
from bocli.run.reading.metrics import MetricReader
from bocli.run.reading.pattern import Group
from bocli.run.reading.quantity import Quantity, Unreadable
from bocli.search.pruning.curves import Pruner, Steps


def no_steps_remark(config: Config) -> str:
    assert config.objective_keys.prune
    [metric] = config.objective.goals
    return (
        f"Nothing can be pruned: the command printed no steps such as "
        f"`{config.objective_keys.prune.step}=3 {metric}=0.4`. "
        "Check objective.prune.step against its output, or give objective.pattern a group (?P<step>…)."
    )


class Progress:
    """On stdout, or else on stderr."""

    def __init__(self, pruner: Pruner, reader: MetricReader, logs: Path):
        self._pruner = pruner
        self._streams = [_Stream(logs / name, pruner, reader) for name in ("stdout", "stderr")]

    def read(self) -> tuple[Steps, str]:
        """With their unit, which is the study's if that has one."""
        return next(((stream.steps, stream.unit or "") for stream in self._streams if stream.read()), (Steps(), ""))

    def is_hopeless(self) -> bool:
        return self._pruner.is_hopeless(self.read()[0])


class _Stream:
    def __init__(self, path: Path, pruner: Pruner, reader: MetricReader):
        self._path, self._pruner = path, pruner
        self._finder, self._step_finder = reader.finder(pruner.metric), reader.finder(pruner.step_name)
        self.steps = Steps()
        self.unit = pruner.unit
        self._offset = 0
        self._step: float | None = None  # It may stand on an earlier line than the value.
        self._full_name: str | None = None  # A curve of `train loss` takes no `val loss`.

    def read(self) -> Curve:
        with suppress(FileNotFoundError):  # The command may have emptied its folder.
            for block in self._new_blocks():
                if self._may_hold_steps(block):
                    for line in block.split("\n"):
                        with suppress(Unreadable, ValueError):  # No number, or one in another kind of unit.
                            self._note(line)
        return self.steps.curve

    def _new_blocks(self) -> Iterator[str]:
        """Whole lines only, since the last one may end in half a number."""
        with self._path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            while self._offset < size:
                file.seek(self._offset)
                content = file.read(output.BLOCK)
                length = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
                if not length and len(content) < output.BLOCK:
                    return
                whole = content[:length] or content
                self._offset += len(whole)
                yield output.clean(whole)

    def _may_hold_steps(self, block: str) -> bool:
        """A quick test, so that a command that prints a flood is not parsed line by line."""
        is_named = self._pruner.step_name.rpartition(".")[2].lower() in block.lower()
        return is_named or self._finder.may_be_in(block) or self._step_finder.may_be_in(block)

    def _note(self, line: str) -> None:
        if (step := self._step_in(line)) is not None:
            self._step = step
        if self._step is None or not (quantity := self._quantity(line)):
            return
        self.unit = quantity.unit if self.unit is None else self.unit
        self.steps.add(self._step, converted(*quantity, self.unit))

    def _step_in(self, line: str) -> float | None:
        if isinstance(self._step_finder, Group):
            return self._step_finder.counter(line)
        return counter(line, self._pruner.step_name)

    def _quantity(self, line: str) -> Quantity | None:
        if isinstance(self._finder, Group):
            return self._finder.in_text(line)
        mention = self._finder.in_line(line)
        if not mention or mention.name not in (self._pruner.metric, self._full_name or mention.name):
            return None
        self._full_name = mention.name
        return self._finder.read(mention)
