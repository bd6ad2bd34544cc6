"""The histories that a merge reads, and the events that bring their trials into this one."""

from pathlib import Path
from typing import NamedTuple

from bocli.config import Config
from bocli.core.errors import BocliError, counted, listing
from bocli.core.trial import FINISHED, Trial
from bocli.store.comparison import READING, differences
from bocli.store.definition import mismatch
from bocli.store.events import FORMAT, Event, event_for
from bocli.store.journal import torn_file
from bocli.store.ledger import Ledger
from bocli.store.merging import Merged, Merger
from bocli.store.units import converted
from bocli.store.versions import Versions, salvage

OTHER_UNITS = "other-units"  # In place of a config's mark, which makes the trial outdated.


class Source(NamedTuple):
    path: Path | None  # None for what a run holds.
    versions: Versions
    damaged: list[int]  # The numbers of its lines that cannot be read.

    @classmethod
    def of(cls, content: bytes, path: Path | None) -> "Source":
        events, damaged = salvage(content, str(path))
        return cls(path, Versions(events), damaged)

    def checked(self) -> "Source":
        if self.damaged and not self.versions.definition and not self.versions.latest:
            raise BocliError(f"{self.path} is not a history. For a sheet, use `bocli register --csv`.")
        return self

    def remark(self) -> str | None:
        if not self.path or not self.damaged:
            return None
        lines = f"{counted(len(self.damaged), 'line')} ({listing(self.damaged)})"
        return f"Left out of {self.path}, as cut short or damaged: {lines}."


def read_source(path: Path, config: Config) -> Source:
    """Refuses the history of another study."""
    source = Source.of(path.read_bytes(), path).checked()
    last, trials = source.versions.definition, [version.trial for version in source.versions.latest]
    if last and mismatch(last, trials, config, path):
        raise BocliError(
            f"{path} was recorded for {listing(last['goals'])}, version {last['version']}, and the config asks for "
            f"{listing(config.objective.goals)}, version {config.objective_keys.version}. Nothing was merged. "
            "Leave it out, or give the config that it was recorded with."
        )
    if trials and not any(config.space.keys() & trial.params.keys() for trial in trials):
        raise BocliError(f"{path} has none of this study's parameters. Nothing was merged. Leave it out.")
    return source


def set_aside(history: Path) -> int:
    """How many results a merge would get back from the unfinished writes that were moved out of a history."""
    if not (torn := torn_file(history)).exists() or not history.exists():
        return 0
    content = history.read_bytes()
    merger = Merger(Source.of(content, history).versions)
    merger.take(Source.of(content + b"\n" + torn.read_bytes(), history).versions.latest)
    changed = merger.merged.added.keys() | merger.merged.updated
    return sum(version.trial.id in changed and version.trial.state in FINISHED for version in merger.changes())


def events_to_merge(
    own: Versions, sources: list[Source], ledger: Ledger, today: Event
) -> tuple[Merged, list[Event], list[tuple[Event, str]]]:
    """What is done, the configs that this history lacks, and each trial's event with its uid."""
    merger, units = Merger(own), dict(ledger.units)
    lacking: dict[str, Event] = {}
    for source in sources:
        for mark, old in source.versions.definitions.items():
            if mark not in ledger.definitions:
                lacking.setdefault(mark, {key: today[key] for key in READING} | old | {"format": FORMAT})
        comparable = {mark for mark, old in (lacking | ledger.definitions).items() if not differences(old, today)}
        versions = source.versions.latest
        for version in dict.fromkeys(older for latest in versions for older in latest.lineage()):
            if comparable & {version.trial.config, version.trial.kept_for}:
                version.trial = _in_units(version.trial, units)
        merger.take(versions)
    changes = list(merger.changes())
    used = {mark for version in changes for mark in (version.trial.config, version.trial.kept_for)}
    events = [(event_for(v.trial, None, "merged") | {"marks": v.marks, "time": v.time}, v.uid) for v in changes]
    return merger.merged, [old for mark, old in lacking.items() if mark in used], events


def _in_units(trial: Trial, units: dict[str, str]) -> Trial:
    try:
        return converted(trial, units)
    except ValueError:
        return trial._replace(config=OTHER_UNITS, kept_for="")
