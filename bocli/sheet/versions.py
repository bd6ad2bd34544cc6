"""Tells a corrected sheet from a new one, where its rows have no ids.

A sheet that only grew has lost no row, and next week's sheet has little in common with this week's. So a row may be a
correction only where the sheet is a version of an earlier one, and the row stands in for one that has gone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from bocli.config import Config
from bocli.core.trial import Trial
from bocli.sheet.marks import Mark, Point, texts

MAX_SEARCHED = 20  # Gone rows that are compared with every new one, which keeps an import linear.

Pair = tuple[Point, Trial]  # A row, and the trial that it may correct.
Key = Callable[[Point | Trial], tuple[str, ...]]


class Version(NamedTuple):
    """An earlier sheet, of which this one is a version."""

    family: str
    corrections: list[Pair]


class Comparison:
    """Of one sheet's rows, of which some are `known`, with each earlier sheet."""

    def __init__(self, config: Config, points: list[Point], known: Mapping[int, Trial]):
        self._config, self._points = config, points
        self._kept = {trial.id for trial in known.values()}
        self._fresh = {p.row.line: p for p in points if p.row.line not in known and p.row.id is None}

    def versions(self, earlier: list[Trial], is_same_file: Callable[[Mark], bool]) -> Iterator[Version]:
        families = defaultdict(list)
        for trial in earlier:
            if trial.id in self._kept or trial.state != "discarded":
                families[Mark.of(trial).family].append(trial)
        for family, trials in families.items():
            gone = [trial for trial in trials if trial.id not in self._kept]
            pairs = self._alike(gone) if self._fresh else []
            size, kept = len(trials), len(trials) - len(gone)
            overlap = min(size, len(self._points))
            if kept and (2 * kept >= overlap or kept + len(pairs) >= 0.75 * size):
                yield Version(family, pairs + self._replaced(trials, pairs))
            elif len(pairs) == overlap:
                # With no row in common, all may as well be replicates. It takes two signs of three.
                are_unlike = 2 * sum(map(self._is_no_replicate, pairs)) > len(pairs)
                if is_same_file(Mark.of(trials[-1])) + (len(pairs) == size) + are_unlike >= 2:
                    yield Version(family, pairs)

    def _alike(self, gone: list[Trial]) -> list[Pair]:
        """Rows with a gone trial's parameters, or with its result and all parameters but one."""
        pairs: dict[int, Pair] = {}
        for key, index in self._indexes:
            paired = {trial.id for _, trial in pairs.values()}
            taken: Counter[Hashable] = Counter()
            for trial in gone:
                rows = index.get(value := key(trial))
                if rows and trial.id not in paired and taken[value] < len(rows):
                    point = rows[taken[value]]
                    taken[value] += 1
                    if _apart(self._place(point), self._place(trial)) <= 1:
                        pairs.setdefault(point.row.line, (point, trial))
        return list(pairs.values())

    @cached_property
    def _indexes(self) -> list[tuple[Key, Mapping[Hashable, list[Point]]]]:
        by_place: dict[Hashable, list[Point]] = defaultdict(list)
        by_result: dict[Hashable, list[Point]] = defaultdict(list)
        for point in self._fresh.values():
            by_place[self._place(point)].append(point)
            if any(point.metrics.values()):  # Zeros and failures are common, and tell nothing.
                by_result[self._result(point)].append(point)
        return [(self._place, by_place), (self._result, by_result)]

    def _replaced(self, trials: list[Trial], pairs: list[Pair]) -> list[Pair]:
        """Once the sheet is known to be a version, weaker signs will do: one cell apart, or in the gone row's place."""
        lines, ids = {point.row.line for point, _ in pairs}, self._kept | {trial.id for _, trial in pairs}
        gone = [trial for trial in trials if trial.id not in ids]
        fresh = [(point, self._cells(point)) for line, point in self._fresh.items() if gone and line not in lines]
        # A sheet that drops its oldest rows as it gains new ones replaces none.
        is_swap = len(fresh) == len(gone) and gone != trials[: len(gone)]
        in_place = {trial.id: point.row.line for trial, point in zip(trials, self._points)}
        found = []
        for trial in gone[-MAX_SEARCHED:] if fresh else ():
            cells = self._cells(trial)
            point, nearest = min(fresh, key=lambda row: _apart(row[1], cells))
            if is_swap or _apart(nearest, cells) <= 1:
                found.append((point, trial))
            elif (line := in_place.get(trial.id)) in self._fresh and line not in lines:
                found.append((self._fresh[line], trial))
        return found

    def _is_no_replicate(self, pair: Pair) -> bool:
        point, trial = pair
        return self._place(point) != self._place(trial) or not all(
            math.isclose(point.metrics[name], trial.metrics[name], rel_tol=0.5)
            for name in point.metrics.keys() & trial.metrics.keys()
        )

    def _place(self, point: Point | Trial) -> tuple[str, ...]:
        return texts(point.params, self._config.space)

    def _result(self, point: Point | Trial) -> tuple[str, ...]:
        return texts(point.metrics, self._config.objective.essential)

    def _cells(self, point: Point | Trial) -> tuple[str, ...]:
        return self._place(point) + self._result(point)


def _apart(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return sum(map(str.__ne__, first, second))
