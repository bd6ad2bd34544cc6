"""Ends a trial once it is further behind than any of the best finishers was at the same step."""

import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bocli.run.output import BLOCK, Unreadable, clean, named
from bocli.trial import Curve, Trial, best_by

FINISHERS = 3  # The best finishers that a trial is compared with. Nothing is pruned until there are that many.
EARLIEST = 0.1  # Of a full run's steps.
MAX_POINTS = 40  # Of a curve, in the history.


@dataclass(frozen=True)
class Pruner:
    step_name: str
    metric: str
    sign: int
    warmup: float
    finishers: list[Curve]

    def is_hopeless(self, curve: Curve) -> bool:
        if len(self.finishers) < FINISHERS or not curve:
            return False
        step = curve[-1][0]
        first, last = min(c[0][0] for c in self.finishers), min(c[-1][0] for c in self.finishers)
        if not max(self.warmup, first + EARLIEST * (last - first)) <= step < last:
            return False
        return best_by(curve, step, self.sign) > max(best_by(other, step, self.sign) for other in self.finishers)


def finishers(ranked: list[Trial]) -> list[Curve]:
    return [trial.details["curve"] for trial in ranked if trial.details.get("curve")][:FINISHERS]


class Progress:
    """Follows the steps and values that a running command prints, on stdout or else on stderr."""

    def __init__(self, pruner: Pruner, logs: Path):
        self._pruner = pruner
        self._streams = [_Stream(logs / name) for name in ("stdout", "stderr")]

    def read(self) -> Curve:
        for stream in self._streams:
            for line in stream.new_lines(self._pruner.metric, self._pruner.step_name):
                with suppress(Unreadable):
                    stream.note(line, self._pruner)
        return self._streams[0].curve or self._streams[1].curve


class _Stream:
    def __init__(self, path: Path):
        self.curve: Curve = []
        self._path, self._offset = path, 0
        self._step: float | None = None

    def new_lines(self, *names: str) -> Iterator[str]:
        with self._path.open("rb") as file:
            size = file.seek(0, 2)
            while self._offset < size:
                file.seek(self._offset)
                content = file.read(BLOCK)
                whole = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1 or len(content) // BLOCK * BLOCK
                if not whole:
                    return
                self._offset += whole
                text = clean(content[:whole])
                if any(name.rpartition(".")[2] in text for name in names):
                    yield from text.split("\n")

    def note(self, line: str, pruner: Pruner) -> None:
        step = named(line, pruner.step_name, counter=True)
        self._step = self._step if step is None else step
        if self._step is not None and (value := named(line, pruner.metric)) is not None:
            del self.curve[bisect.bisect_left(self.curve, [self._step]) :]
            self.curve.append([self._step, value])
            if len(self.curve) > 100 * MAX_POINTS:
                self.curve = thinned(self.curve, 50 * MAX_POINTS)


def thinned(curve: Curve, count: int = MAX_POINTS) -> Curve:
    """Evenly in steps, with both ends."""
    if len(curve) <= count:
        return curve
    first, last = curve[0][0], curve[-1][0]
    picks = {bisect.bisect_left(curve, [first + (last - first) * i / (count - 1)]) for i in range(count - 1)}
    return [curve[index] for index in sorted(picks | {len(curve) - 1})]
