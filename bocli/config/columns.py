"""Finds a sheet's header and its columns, by the config's names, labels and units."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from bocli.config import Config
from bocli.config.parameters import RESERVED
from bocli.core.errors import BocliError, listing, near_miss
from bocli.core.space import ABSENT, Choice
from bocli.core.trial import BAR
from bocli.table.files import the_one
from bocli.table.records import Record, Table, unguarded
from bocli.table.summaries import without_summaries
from bocli.table.titles import folded, is_same_unit, looks_like_unit, split_unit, spread_of, unit_in

MAX_COLUMNS = 2000  # That are looked at to find the header.


class Column(NamedTuple):
    name: str
    unit: str = ""  # As the sheet states it.
    is_bar: bool = False
    is_exact: bool = True  # Whether its title is one that the config gives.


def declared_unit(config: Config, name: str) -> str:
    """A metric has a unit only as part of its label or name, as in `Yield (%)`."""
    parameter = config.space.get(name)
    return (parameter and parameter.unit) or split_unit(_label(config, name))[1]


def titles_of(config: Config) -> dict[str, str]:
    """By name, for a sheet that goes out: the label and the unit, unless two columns would then look alike."""
    titles = {}
    for name in (*config.space, *config.objective.metrics):
        label, unit = _label(config, name), declared_unit(config, name)
        titles[name] = f"{label} ({unit})" if unit and not split_unit(label, [unit])[1] else label
    uses = Counter(title for name in titles for title in {folded(name), folded(titles[name])}) + Counter(RESERVED)
    return {name: title if uses[folded(title)] == 1 else name for name, title in titles.items()}


def is_numeric(config: Config, name: str) -> bool:
    parameter = config.space.get(name)
    return name not in ("note", "state") and (not isinstance(parameter, Choice) or parameter.ordered)


def _label(config: Config, name: str) -> str:
    label = config.space[name].label if name in config.space else config.objective_keys.labels.get(name)
    return (label or "").strip() or name


class _Vocabulary:
    """Each way to head the columns of `names`. Later entries win, so an exact name comes before all else."""

    def __init__(self, config: Config, names: Collection[str]):
        self._config, self._metrics = config, {*config.objective.metrics} & {*names}
        labels, titles = {_label(config, name): name for name in names}, titles_of(config)
        exact = labels | {titles.get(name, name): name for name in names} | {name: name for name in names}
        self.exact = {folded(title): name for title, name in exact.items()} | exact
        self._bars = {folded(BAR.format(title)): name for title, name in exact.items() if name in self._metrics}
        self._units = [*{declared_unit(config, name) for name in names} - {""}]
        stems = {folded(split_unit(title)[0]): name for title, name in exact.items()} | self.exact
        self._stems = {stem: name for stem, name in stems.items() if name not in RESERVED}
        self._stems |= {"notes": "note", "note": "note"} if "note" in names else {}

    def column(self, title: str) -> Column | None:
        if name := self.exact.get(unguarded(title)) or self.exact.get(folded(title)):
            is_plain = title in self.exact or title.isupper() or title.islower()  # Or else MW may stand for mW.
            return Column(name, "" if is_plain else split_unit(title)[1])
        if name := self._bars.get(folded(title)):
            return Column(name, is_bar=True)
        if spread := spread_of(title):
            name = self._stems.get(folded(spread[0]), "")
            return Column(name, spread[1], is_bar=True) if name in self._metrics or not spread[0] else None
        stem, unit = (title, "") if folded(title) in self._stems else split_unit(title, self._units)
        if not (name := self._stems.get(folded(stem))):
            return None
        if not unit and folded(stem) == folded(split_unit(name)[0]) and "_" in name:  # `lr` is not `lr_min`.
            return None
        declared = declared_unit(self._config, name)
        return Column(name, unit, is_exact=bool(unit and declared and is_same_unit(unit, declared)))

    def known(self, titles: Sequence[str]) -> set[str]:
        # A number is no title, and most rows that are looked at hold little else.
        columns = (self.column(title) for title in titles[:MAX_COLUMNS] if title.strip("0123456789.,-"))
        return {column.name for column in columns if column and not column.is_bar}


class Columns:
    """The table that has some of `names` as its header, and what each of its columns is: None for one of no use."""

    def __init__(self, tables: Sequence[Table], config: Config, names: list[str], ignore: Collection[str] = ()):
        self._config, self._vocabulary = config, _Vocabulary(config, names)
        self.table, self.header = self._find_header(tables, names)
        self.where, self.titles = f"{self.table.name}:{self.header[0]}", self.header[1]
        unwanted = set(map(folded, ignore))
        self._refuse_unknown(unwanted)
        columns = [None if folded(title) in unwanted else self._vocabulary.column(title) for title in self.titles]
        self._units_line = self._read_units_row(columns)
        self.columns = self._with_their_bars(self._one_for_each(columns))
        self.names = [column.name if column and not column.is_bar else None for column in self.columns]
        self._refuse_conflicts()
        self._refuse_slips(t for t, column in zip(self.titles, columns) if not column and folded(t) not in unwanted)

    def unit(self, place: int) -> str:
        """That which a cell of this column may end in."""
        column = self.columns[place]
        return column.unit or declared_unit(self._config, column.name) if column else ""

    def data(self, records: Iterable[Record], skip: Callable[[int], None] = lambda line: None) -> Iterator[Record]:
        """Without the row of units, and without summaries."""
        rows = (record for record in records if record[0] != self._units_line)
        return without_summaries(rows, self.table.name, self._is_value, skip)

    def _is_value(self, place: int, cell: str) -> bool:
        """Whether a word is in its place in this column: as a note, or as one of its choices."""
        name = self.names[place] if place < len(self.names) else None
        parameter = self._config.space.get(name or "")
        return name == "note" or (isinstance(parameter, Choice) and parameter.find(cell) is not ABSENT)

    def _find_header(self, tables: Sequence[Table], names: list[str]) -> tuple[Table, Record]:
        """The table and the row that give the most known columns; of equals, the highest row."""
        found = []
        for table in tables:
            rows = [(self._vocabulary.known(record[1]), record) for record in table.head]
            known, header = max(rows, key=lambda row: len(row[0]), default=(set(), (0, [])))
            if known:
                found.append((known, table, header))
        if not found:
            raise BocliError(
                f"{tables[0].name} has no header row with any of "
                f"{listing(name for name in names if name not in ('note', 'state'))}. "
                "Name the columns, as `bocli suggest -o` does."
            )
        found.sort(key=lambda each: (-len(each[0]), each[2][0]))
        (best, _, header), goals = found[0], {*self._config.objective.needed}
        essential = best & {*self._config.space, *goals}
        fitting = [table for known, table, _ in found if known >= essential or ("id" in known and known & goals)]
        return the_one(fitting), header

    def _read_units_row(self, columns: list[Column | None]) -> int | None:
        """Gives its line, if the row under the header has units in place of numbers, and gives the columns those."""
        line, cells = next((record for record in self.table.head if record[0] > self.header[0]), (None, []))
        units = {
            place: (column, unit_in(cell))
            for place, (column, title, cell) in enumerate(zip(columns, self.titles, cells))
            if column and column.name not in ("note", "state") and cell != title
        }
        are_known = [
            looks_like_unit(unit) or unit != cells[place] or is_same_unit(unit, declared_unit(self._config, c.name))
            for place, (c, unit) in units.items()
            if unit
        ]
        choices = self._config.space
        if not any(are_known) or any(
            re.match(r"(?i)[^\w/]*\d(?!/)|failed", unit)
            or (isinstance(parameter := choices.get(c.name), Choice) and parameter.find(cells[place]) is not ABSENT)
            for place, (c, unit) in units.items()
        ):
            return None
        for place, (column, unit) in units.items():
            if unit and column.name != "id" and is_numeric(self._config, column.name):
                columns[place] = column._replace(unit=unit)
        return line

    def _one_for_each(self, columns: list[Column | None]) -> list[Column | None]:
        """Beside `yield`, a column `yield (g)` is something else."""
        exact = {column.name for column in columns if column and column.is_exact and not column.is_bar}
        kept = [c if c and (c.is_exact or c.name not in exact) else None for c in columns]
        first: dict[str, str] = {}
        for title, column in zip(self.titles, kept):
            if column and not column.is_bar:
                if column.name in first:
                    raise BocliError(
                        f"{self.where}: there are two columns for {column.name}, '{first[column.name]}' and "
                        f"'{title}'. Remove or rename one."
                    )
                first[column.name] = title
        return kept

    def _with_their_bars(self, columns: list[Column | None]) -> list[Column | None]:
        """A bare `SD` is of the metric before it. A bar in another unit than its metric's is of no use."""
        metrics = {c.name: c for c in columns if c and not c.is_bar and c.name in self._config.objective.metrics}
        kept = list(columns)
        for place, bar in enumerate(columns):
            if bar and bar.is_bar:
                before = columns[place - 1] if place else None
                metric = metrics.pop(bar.name or (before.name if before else ""), None)
                unit = metric and (metric.unit or declared_unit(self._config, metric.name))
                is_usable = metric and (not bar.unit or is_same_unit(bar.unit, unit or ""))
                kept[place] = bar._replace(name=metric.name, unit=unit or "") if metric and is_usable else None
        return kept

    def _refuse_unknown(self, unwanted: set[str]) -> None:
        for title in unwanted - set(map(folded, self.titles)):
            raise BocliError(f"{self.where}: there is no column '{title}' to ignore. It has {listing(self.titles)}.")

    def _refuse_conflicts(self) -> None:
        for title, column in zip(self.titles, self.columns):
            if column and column.unit and is_numeric(self._config, column.name):
                refuse_conflict(f"{self.where}: '{title}'", column.unit, declared_unit(self._config, column.name))

    def _refuse_slips(self, titles: Iterable[str]) -> None:
        known = self._vocabulary.exact
        for title in filter(None, titles):
            meant = near_miss(split_unit(title)[0], known)
            if meant and known[meant] not in (*RESERVED, *self.names) and not spread_of(title):
                raise BocliError(
                    f"{self.where}: the column '{title}' is nearly '{known[meant]}'. Correct its name and keep any "
                    "unit, or give it as a label in the config. To have it ignored, name it otherwise."
                )


def refuse_conflict(column: str, unit: str, expected: str) -> None:
    if expected and not is_same_unit(unit, expected):
        raise BocliError(
            f"{column} is in {unit}, which conflicts with the study's unit, {expected}. "
            f"Convert its values to {expected}, and then change the unit in the sheet."
        )
