"""Works out what other histories add to this one. Doing it twice adds nothing, and neither does a shared beginning."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bocli.core.trial import Trial
from bocli.store.events import BLANK
from bocli.store.versions import Version, Versions


@dataclass
class Merged:
    """What a merge did. Ids are this history's."""

    added: dict[int, int] = field(default_factory=dict)  # With the id that each had.
    updated: set[int] = field(default_factory=set)
    remeasured: dict[int, int] = field(default_factory=dict)  # Added for a second result, with the trial that has one.
    overruled: dict[int, Trial] = field(default_factory=dict)  # Corrected on both sides; the earlier correction.


class Merger:
    def __init__(self, own: Versions):
        self.merged = Merged()
        self._trials: dict[int, Version] = {}
        self._ids: dict[str, list[int]] = defaultdict(list)  # By uid, by imported row, and by the mark of a result.
        for version in own.latest:
            self._put(version.trial.id, version)
        self._next_id = max(self._trials, default=0) + 1
        self._changed: dict[int, None] = {}

    def changes(self) -> Iterator[Version]:
        """The versions to write."""
        return (self._trials[id] for id in self._changed)

    def take(self, versions: list[Version]) -> None:
        """The latest versions of one history."""
        known = {id: theirs.trial.id for theirs in versions for id in self._ids[theirs.uid]}
        claimed: set[int] = set()
        ids: dict[Version | None, int] = {}
        for theirs in versions:
            ours = self._same_trial(theirs) or self._same_row(theirs, claimed, known)
            id = ours.trial.id if ours else self._new_id(theirs)
            if id not in known or theirs.trial.id != known[id]:
                claimed.add(id)
            ids |= dict.fromkeys(theirs.lineage(), id)
            if ours and theirs.marks.keys() <= ours.marks.keys():
                continue
            trial = self._reconciled(ours, theirs) if ours else theirs.trial
            retry_of = ours.trial.origin.retry_of if ours else ids.get(theirs.retry_of)
            trial = trial._replace(id=id, origin=trial.origin._replace(retry_of=retry_of))
            if ours and trial != ours.trial and id not in self.merged.added:
                self.merged.updated.add(id)
            base = ours or theirs
            self._put(id, Version(trial, base.uid, base.marks | theirs.marks, max(base.time, theirs.time), parent=base))
            self._changed[id] = None

    def _put(self, id: int, version: Version) -> None:
        for key in (version.uid, _row(version), *_results(version)):
            if key and id not in self._ids[key]:
                self._ids[key].append(id)
        self._trials[id] = version

    def _new_id(self, theirs: Version) -> int:
        id, self._next_id = self._next_id, self._next_id + 1
        self.merged.added[id] = theirs.trial.id
        if twins := self._ids[theirs.uid]:
            self.merged.remeasured[id] = twins[0]
        return id

    def _same_trial(self, theirs: Version) -> Version | None:
        """A trial that got a different result on each side is two measurements."""

        def is_one_measurement(ours: Version) -> bool:
            here, there = _results(ours), _results(theirs)
            return not here or not there or bool(here & there) or _outcome(ours.trial) == _outcome(theirs.trial)

        namesakes = [self._trials[id] for id in self._ids[theirs.uid]]
        # Where lines of format 1 were interleaved, its result may have gone to another trial at the same point.
        holders = (self._trials[id] for mark in _results(theirs) for id in self._ids[mark] if namesakes)
        return _closest(filter(is_one_measurement, namesakes), theirs) or _closest(holders, theirs)

    def _same_row(self, theirs: Version, claimed: set[int], known: dict[int, int]) -> Version | None:
        """A sheet that both sides imported counts once, as it does when one history imports it twice.

        `known` has their ids for our trials. An equal row that they had earlier makes this one a replicate.
        """
        ids = (id for id in self._ids[_row(theirs)] if known.get(id, theirs.trial.id) >= theirs.trial.id)
        ours = _closest((self._trials[id] for id in ids if id not in claimed), theirs)
        *_, imported = theirs.lineage()
        if ours and not ours.marks.keys() & theirs.marks.keys():
            return replace(ours, marks=ours.marks | imported.marks)
        return ours

    def _reconciled(self, ours: Version, theirs: Version) -> Trial:
        """Each side's changes since they parted. Where both changed one thing, the later stands."""
        if ours.marks.keys() <= theirs.marks.keys():
            return theirs.trial
        earlier, later = sorted((ours, theirs), key=lambda version: (bool(_results(version)), version.time))
        if _results(later) and not _results(earlier):  # A result outranks all that became of the trial without it.
            return later.trial._replace(note=later.trial.note or earlier.trial.note)
        common = ours.marks.keys() & theirs.marks.keys()
        shared = (version for side in (ours, theirs) for version in side.lineage() if version.marks.keys() <= common)
        base = max(shared, key=lambda version: len(version.marks), default=Version(BLANK, "", {})).trial
        trial = Trial._make(old if new == was else new for old, new, was in zip(earlier.trial, later.trial, base))
        if any(
            getattr(earlier.trial, key) not in (getattr(base, key), getattr(trial, key))
            for key in ("params", "metrics")
        ):
            self.merged.overruled[ours.trial.id] = earlier.trial
        return trial


def _closest(candidates: Iterator[Version], theirs: Version) -> Version | None:
    return max(candidates, key=lambda ours: len(ours.marks.keys() & theirs.marks.keys()), default=None)


def _row(version: Version) -> str:
    """The mark of an imported row, without its third part, which tells one import from another."""
    parts = version.trial.origin.sheet.split(":")
    return ":".join(parts[:2] + parts[3:])


def _results(version: Version) -> set[str]:
    return {mark for mark, state in version.marks.items() if state}


def _outcome(trial: Trial) -> object:
    return trial.state, trial.params, trial.metrics, trial.evaluations
