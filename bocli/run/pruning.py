"""Ends a trial that has not got as far as the best finished trial had, well before the same step."""

import bisect
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bocli.config import Config
from bocli.core.objective import Objective
from bocli.core.trial import Curve
from bocli.core.units import converted
from bocli.run.reading import output
from bocli.run.reading.mentions import Name, counter
from bocli.run.reading.metrics import MetricReader
from bocli.run.reading.pattern import Group
from bocli.run.reading.quantity import Quantity, Unreadable
from bocli.store.ledger import Ledger

LAG = 0.6  # A trial must have matched the leader as it was at this share of its steps, so slow starters get a chance.
EARLIEST = 0.04  # Of a full run's steps.
MAX_POINTS = 40  # Of a curve, in the history.


@dataclass(frozen=True)
class Pruner:
    step_name: str
    metric: str
    objective: Objective  # Without requirements, which cannot travel to another machine.
    warmup: float
    leader: Curve
    unit: str | None  # The study's, and so the leader's.

    def is_hopeless(self, curve: Curve) -> bool:
        if not self.leader or not curve:
            return False
        step, first, last = curve[-1][0], self.leader[0][0], self.leader[-1][0]
        if not max(self.warmup, first + EARLIEST * (last - first)) <= step < last:
            return False
        return self.objective.least_loss(curve, step) > self.objective.least_loss(self.leader, LAG * step)


def pruner_for(config: Config, ledger: Ledger) -> Pruner | None:
    """It sets a trial against the best point that has a curve."""
    if not (prune := config.objective_keys.prune):
        return None
    [metric], best = config.objective.goals, ledger.dataset.best
    if best and metric not in best.curves:
        best = next((point for point in ledger.dataset.ranked() if metric in point.curves), None)
    leader = best.curves[metric] if best else []
    return Pruner(prune.step, metric, Objective(config.objective.goals), prune.warmup, leader, ledger.units.get(metric))


def no_steps_remark(config: Config) -> str:
    assert config.objective_keys.prune
    [metric] = config.objective.goals
    return (
        f"Nothing can be pruned: the command printed no steps such as "
        f"`{config.objective_keys.prune.step}=3 {metric}=0.4`. "
        "Check objective.prune.step against its output."
    )


class Progress:
    """Follows the steps and values that a running command prints, on stdout or else on stderr."""

    def __init__(self, pruner: Pruner, reader: MetricReader, logs: Path):
        self._pruner = pruner
        self._streams = [_Stream(logs / name, pruner, reader.finder(pruner.metric)) for name in ("stdout", "stderr")]

    def read(self) -> tuple[Curve, str]:
        """With its unit, which is the study's if that has one."""
        return next(((stream.curve, stream.unit or "") for stream in self._streams if stream.read()), ([], ""))

    def is_hopeless(self) -> bool:
        return self._pruner.is_hopeless(self.read()[0])


class _Stream:
    def __init__(self, path: Path, pruner: Pruner, finder: Group | Name):
        self._path, self._pruner, self._finder = path, pruner, finder
        self.curve: Curve = []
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
        return self.curve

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
        return self._finder.may_be_in(block) or self._pruner.step_name.rpartition(".")[2].lower() in block.lower()

    def _note(self, line: str) -> None:
        if (step := counter(line, self._pruner.step_name)) is not None:
            self._step = step
        if self._step is None or not (quantity := self._quantity(line)):
            return
        self.unit = quantity.unit if self.unit is None else self.unit
        value = converted(*quantity, self.unit)
        # A step that is printed again replaces the old one, and all after it.
        del self.curve[bisect.bisect_left(self.curve, [self._step]) :]
        self.curve.append([self._step, value])
        if len(self.curve) > 100 * MAX_POINTS:
            self.curve = thinned(self.curve, 50 * MAX_POINTS)

    def _quantity(self, line: str) -> Quantity | None:
        if isinstance(self._finder, Group):
            return self._finder.in_text(line)
        mention = self._finder.in_line(line)
        if not mention or mention.name not in (self._pruner.metric, self._full_name or mention.name):
            return None
        self._full_name = mention.name
        return self._finder.read(mention)


def thinned(curve: Curve, count: int = MAX_POINTS) -> Curve:
    """Evenly in steps, with both ends."""
    if len(curve) <= count:
        return curve
    first, last = curve[0][0], curve[-1][0]
    picks = {bisect.bisect_left(curve, [first + (last - first) * i / (count - 1)]) for i in range(count - 1)}
    return [curve[index] for index in sorted(picks | {len(curve) - 1})]
