"""Finds the trials that rows without ids became in an earlier import."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from bocli.config import Config
from bocli.config.results import Reading
from bocli.core.trial import Trial
from bocli.core.values import Metrics, Params, Value
from bocli.sheet.rows import Row


class Mark(NamedTuple):
    """What `Origin.sheet` holds: digests of the row as it came. Version 0.1 wrote only the first."""

    core: str  # Its parameters and objectives.
    rest: str = ""  # Its other metrics.
    family: str = ""  # The same for all versions of one sheet.
    file: str = ""  # Empty for a pipe.

    @classmethod
    def of(cls, trial: Trial) -> "Mark":
        return cls(*trial.origin.sheet.split(":")[: len(cls._fields)])


class Point(NamedTuple):
    """A row without an id, as it was read."""

    row: Row
    params: Params
    state: str
    reading: Reading
    mark: tuple[str, str]  # Its core and its rest.

    @property
    def metrics(self) -> Metrics:
        return self.reading.metrics


class Marker:
    def __init__(self, config: Config):
        self._config, essential = config, config.objective.essential
        self._core = sorted([*config.space, *essential])
        self._rest = sorted({*config.objective.metrics} - {*essential})

    def __call__(self, params: Params, metrics: Metrics) -> tuple[str, str]:
        core = digest(",".join(texts(metrics | params, self._core)))
        if not (names := self._rest and [name for name in self._rest if name in metrics]):
            return core, ""
        return core, digest(",".join(map("{}={}".format, names, texts(metrics, names))))

    def recognise(self, points: list[Point], trials: Sequence[Trial]) -> dict[int, Trial]:
        """By line. No trial stands for two rows, and the closest matches are made first."""
        known: dict[int, Trial] = {}
        cores = {point.mark[0] for point in points}
        left = {
            trial.id: trial
            for trial in trials
            if trial.origin.sheet.partition(":")[0] in cores or self(trial.params, trial.metrics)[0] in cores
        }

        def match(mark_of: Callable[[Trial], tuple[str, ...]], length: int) -> None:
            unknown = [point for point in points if point.row.line not in known] if left else []
            waiting: defaultdict[Hashable, deque[Trial]] = defaultdict(deque)
            for trial in left.values() if unknown else ():
                waiting[mark_of(trial)[:length]].append(trial)
            for point in unknown:
                queue = waiting.get(point.mark[:length])
                if queue and (length == 2 or self._rest_agrees(point, queue[0].metrics)):
                    known[point.row.line] = left.pop(queue.popleft().id)

        for length in (2, 1):  # The core alone outlasts a metric's column that is added or removed.
            match(Mark.of, length)  # The mark that it came with outlasts an amendment,
            match(lambda trial: self(trial.params, trial.metrics), length)  # and its present one a new parameter.
        self._recognise_parts(points, trials, known)
        return known

    def _recognise_parts(self, points: list[Point], trials: Sequence[Trial], known: dict[int, Trial]) -> None:
        """Adds the rows that have since gained a goal, and those of an older version that lacked one."""
        space, essential, taken = (
            self._config.space,
            {*self._config.objective.essential},
            {t.id for t in known.values()},
        )
        unknown = [point for point in points if point.row.line not in known and point.state == "done"]
        has_parts = any(not essential <= point.metrics.keys() for point in unknown)
        waiting: defaultdict[Hashable, list[Trial]] = defaultdict(list)
        for trial in trials if unknown else ():
            if trial.state == "done" and trial.id not in taken and (has_parts or not essential <= trial.metrics.keys()):
                waiting[texts(trial.params, space)].append(trial)
        for point in unknown if waiting else ():
            for trial in (same := waiting.get(texts(point.params, space), [])):
                shared = [name for name in point.metrics if name in trial.metrics]
                if not essential <= {*shared} and texts(point.metrics, shared) == texts(trial.metrics, shared):
                    known[point.row.line] = same.pop(same.index(trial))
                    break

    def _rest_agrees(self, point: Point, metrics: Mapping[str, float]) -> bool:
        had = [name for name in self._rest if name in metrics]
        shared = [name for name in had if name in point.metrics]
        return not {*had} & {*point.row.failed} and texts(point.metrics, shared) == texts(metrics, shared)


def digest(text: str, size: int = 8) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=size).hexdigest()


def texts(values: Mapping[str, Value], names: Iterable[str]) -> tuple[str, ...]:
    """Numbers count to 10 digits, which a spreadsheet keeps when it saves a file again."""
    return tuple([f"{value:.10g}" if type(value) in (int, float) else repr(value) for value in map(values.get, names)])
