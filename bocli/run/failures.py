"""Tells a command that cannot work, or has stopped working, from a region that crashes."""

import itertools
from typing import NamedTuple

from bocli.config import Config, entry
from bocli.core.trial import CRASHED, Trial
from bocli.run.job import Outcome
from bocli.store.ledger import Ledger

# Failures in a row that end a run, while no point is known to work.
BROKEN_PATIENCE = 3
SILENT_PATIENCE = 5
PATIENCE = 10
# Failures in a row after which such a point is tried again. Each time that it still works, it takes twice as many.
FIRST_STREAK, LONGEST_STREAK = 5, 20
LAST_STREAK = 2  # As a run ends.
RECENT = 5


class Failure(NamedTuple):
    trial: Trial
    outcome: Outcome
    time: float


class Failures:
    """Those that no success has followed. A trial that was already running when one happened proves nothing."""

    def __init__(self, ledger: Ledger, forgiven: set[int]):
        self._forgiven = forgiven  # Trials that an earlier run blamed on the command.
        self._streak: list[Failure] = []
        self._limit = FIRST_STREAK
        last = map(ledger.trials.__getitem__, reversed(ledger.finish_order))
        self._inherited = list(itertools.takewhile(lambda t: t.state in CRASHED and t.origin.runner, last))[:RECENT]

    def note(self, trial: Trial, outcome: Outcome, started: float, ended: float) -> None:
        if trial.outdated:  # It tells nothing of the command as it is now.
            return
        if outcome.state in CRASHED:
            self._streak.append(Failure(trial, outcome, ended))
        elif outcome.state != "interrupted":
            self._streak, self._inherited = [failure for failure in self._streak if failure.time > started], []

    @property
    def suspects(self) -> list[Trial]:
        """With those in which an earlier run ended."""
        return [*self._inherited, *(failure.trial for failure in self._streak)] if self._streak else []

    def needs_control(self, is_ending: bool) -> bool:
        return len(self.suspects) >= (LAST_STREAK if is_ending else self._limit)

    def acquit_command(self) -> None:
        """It still works, so the points were at fault."""
        self._streak, self._inherited, self._limit = [], [], min(2 * self._limit, LONGEST_STREAK)

    def blamed_on_command(self) -> list[Trial]:
        return [failure.trial for failure in self._streak if failure.outcome.symptom != "crash"]

    def hopeless(self) -> list[Outcome]:
        """The last outcomes, if they show that the command cannot work."""
        # The same points failing again are no news. If they counted, no later run would ever get past them.
        news = [f.outcome for f in self._streak if f.trial.origin.retry_of not in self._forgiven]
        for symptom, limit in (("broken", BROKEN_PATIENCE), ("silent", SILENT_PATIENCE), (None, PATIENCE)):
            if len(last := news[-limit:]) == limit and all(symptom in (None, outcome.symptom) for outcome in last):
                return last
        return []


def control_point(ledger: Ledger, config: Config) -> Trial | None:
    """A point that has worked, and may still be run: the quickest of the latest, and one of a run's if there is any."""
    space, latest = config.space, map(ledger.trials.__getitem__, reversed(ledger.finish_order))
    usable = (
        trial
        for trial in sorted(latest, key=lambda trial: not trial.origin.runner)
        if trial.state == "done" and not space.missing(trial.params) and not any(entry.strays(config, trial.params))
    )
    return min(itertools.islice(usable, RECENT), key=lambda t: (not t.origin.runner, t.seconds or 0), default=None)


def last_words(outcome: Outcome) -> str:
    """For the terminal alone: a program may print anything."""
    if outcome.tail and outcome.symptom != "silent":
        return f" ({(outcome.cause or outcome.tail.splitlines()[-1].strip())[:200]})"
    return ""
