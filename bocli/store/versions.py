"""Takes a history apart into the versions of its trials, however its lines were joined, repeated or cut."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from bocli.core.trial import FINISHED, Trial
from bocli.store.events import (
    BLANK,
    REQUIRED_KEYS,
    Event,
    can_follow,
    descends,
    digest,
    event_fault,
    is_newer,
    is_repeat,
    remember,
    too_new,
    trial_after,
)
from bocli.store.journal import CONFLICT_MARKERS

EVENT_START = rf'\{{"event": ?"(?:{"|".join(REQUIRED_KEYS)})"'


@dataclass(eq=False)
class Version:
    """A trial, as some event left it."""

    trial: Trial
    uid: str
    marks: dict[str, str]  # Of the events that led to it, each with the state that it measured, if any.
    time: str = ""
    rev: str = ""
    is_named: bool = False  # Whether its events hold its uid. Those of format 1 do not.
    retry_of: "Version | None" = None
    parent: "Version | None" = None
    children: "dict[str, Version]" = field(default_factory=dict)  # By the digest of the next event.

    def lineage(self) -> Iterator["Version"]:
        version: Version | None = self
        while version:
            yield version
            version = version.parent


def salvage(content: bytes, name: str) -> tuple[list[Event], list[int]]:
    """Every whole event, and the numbers of the lines that hold something else."""
    events: list[Event] = []
    damaged: list[int] = []
    decoder = json.JSONDecoder()
    for number, line in enumerate(content.split(b"\n"), 1):
        if line.startswith(CONFLICT_MARKERS):
            continue
        text, end = line.decode(errors="replace").replace("\ufeff", "").strip(), 0
        for start in [0, *(match.start() for match in re.finditer(EVENT_START, text))] if text else []:
            if start < end:
                continue
            try:
                event, stop = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                event = None
            if isinstance(event, dict) and is_newer(event):
                raise too_new(f"{name}:{number}", event)
            if isinstance(event, dict) and not event_fault(event):
                event.pop("more", None)
                events.append(event)
                end = stop
            elif number not in damaged[-1:]:
                damaged.append(number)
    return events, damaged


class Versions:
    """A file may hold several copies of a trial's beginning. Each copy is followed, and equal events fall together."""

    def __init__(self, events: Iterable[Event]):
        self.definitions: dict[str, Event] = {}
        self.definition: Event = {}  # The last one.
        self._roots: dict[str, Version] = {}
        self._all: list[Version] = []
        self._copies: dict[int, list[Version]] = defaultdict(list)  # By id: where each has got to, the latest last.
        self._ended: set[Version] = set()  # Where copies stood when the file began anew.
        # An event that names its trial does not depend on its place in the file.
        for event in sorted(events, key=lambda event: len(event.get("rev", "")) if "uid" in event else 0):
            if event["event"] == "study":
                if is_repeat(event, self.definition):
                    self._ended = set(self._all)
                self.definition = remember(event, self.definitions)
            elif "id" in event:
                self._take(event)

    @property
    def latest(self) -> list[Version]:
        """In the order in which the trials began. There are several of a trial that two branches changed."""
        places = {version.uid: place for place, version in reversed(list(enumerate(self._all)))}
        leaves = (version for version in self._all if not version.children and version.trial.params)
        return sorted(leaves, key=lambda version: places[version.uid])

    def _take(self, event: Event) -> None:
        copies, content = self._copies[event["id"]], digest(event)
        parent = self._parent(event, content, copies)
        siblings = parent.children if parent else self._roots
        if content not in siblings:
            siblings[content] = self._after(event, content, parent)
            self._all.append(siblings[content])
        if parent in copies:
            copies.remove(parent)
        copies.append(siblings[content])

    def _parent(self, event: Event, content: str, copies: list[Version]) -> Version | None:
        def is_same_point(version: Version) -> bool:
            return bool(event.get("params", version.trial.params) == version.trial.params)

        def fits(version: Version) -> bool:
            if "rev" in event:
                return descends(event, version.uid if version.is_named else "", version.rev)
            if version.rev or not can_follow(event, version.trial):
                return False
            if event["event"] in ("amended", "discarded"):
                return version in copies
            # A result at another point may give the values really used, but only to the trial just before it.
            return is_same_point(version) or (version is copies[-1] and version not in self._ended)

        def likelihood(version: Version) -> tuple[int, bool, bool, bool]:
            is_head = version in copies
            return len(version.rev), is_head and content in version.children, is_same_point(version), is_head

        candidates = (version for copy in reversed(copies) for version in copy.lineage())
        return max(filter(fits, candidates), key=likelihood, default=None)

    def _after(self, event: Event, content: str, parent: Version | None) -> Version:
        trial = trial_after(event, parent.trial if parent else BLANK, self.definition)
        uid = event.get("uid") or (parent.uid if parent else content)
        # In format 1, a correction may be undone and made again within one second.
        mark = digest([content, *parent.marks]) if parent and content in parent.marks else content
        measured = trial.state if event["event"] == "result" and trial.state in FINISHED else ""
        marks = event.get("marks") or (parent.marks if parent else {}) | {mark: measured}
        earlier = self._copies.get(trial.origin.retry_of or 0, [])
        retried = max(reversed(earlier), key=lambda other: _is_retried(other.trial, trial), default=None)
        retried = (parent and parent.retry_of) or retried
        return Version(trial, uid, marks, event.get("time", ""), event.get("rev", ""), "uid" in event, retried, parent)


def _is_retried(earlier: Trial, retry: Trial) -> tuple[bool, bool]:
    return earlier.params == retry.params, earlier.state == "interrupted"
