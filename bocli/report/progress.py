"""What `bocli run` shows as it goes: a live table in a terminal, and one plain line a trial elsewhere."""

import itertools
import os
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from bocli.core.trial import REPEATS, Trial
from bocli.report import wording
from bocli.report.terminal import budget_line, console, trials_table
from bocli.run import stopping
from bocli.run.job import Outcome
from bocli.store.ledger import Ledger
from bocli.study import Study

ROWS = 6  # Of finished trials, and again of running ones.
FEW, SETTINGS_LENGTH = 12, 100  # Parameters that a line shows in full; and its characters for more.
LINE_LENGTH = 300  # Of a failed command's output.


class Snapshot(NamedTuple):
    """The drawing thread reads only this, and never the history."""

    trials: list[Trial]
    finished: int
    counts: dict[str, int]
    leader: str


class ProgressDisplay:
    def __init__(self, study: Study, logs: Path, say: Callable[[str], None]):
        self._study, self._say = study, say
        self._logs = min(str(logs), os.path.relpath(logs), key=len)
        self._started = time.monotonic()
        self._recent: deque[Trial] = deque(maxlen=ROWS)
        self._snapshot = Snapshot([], 0, {}, "")
        self._screen = console(stderr=True)
        self._is_live = sys.stderr.isatty() and not self._screen.is_dumb_terminal
        self._live = Live(console=self._screen, get_renderable=self._draw, transient=True, refresh_per_second=4)

    def __enter__(self) -> "ProgressDisplay":
        if self._is_live:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # The terminal may be gone.
            self._live.stop()

    @property
    def _limit(self) -> int | None:
        return stopping.trial_limit(self._study)  # The config may be edited meanwhile.

    def show(self, trial: Trial, outcome: Outcome | None) -> None:
        """Called as a trial starts, and with its outcome as it ends."""
        ledger = self._study.ledger
        if outcome:
            self._recent.append(trial)
            if outcome.error or not self._is_live:
                self._say(self._line(trial, outcome, ledger))
                for line in outcome.tail.splitlines():
                    self._say(f"    | {line[:LINE_LENGTH].expandtabs()}")
        if self._is_live:
            trials = [*self._recent, *itertools.islice(ledger.open.values(), ROWS)]
            self._snapshot = Snapshot(trials, ledger.finished, dict(ledger.counts), self._leader(ledger))

    def _line(self, trial: Trial, outcome: Outcome, ledger: Ledger) -> str:
        count = f"{ledger.finished}/{self._limit}" if ledger.finished <= (self._limit or 0) else ledger.finished
        result = wording.result(trial, {})
        if outcome.error:
            result = f"({outcome.error}; see {self._logs}/{outcome.logs})" if outcome.logs else f"({outcome.error})"
        again = " (confirming)" if trial.origin.round else " (again)" if trial.origin.why in REPEATS else ""
        parts = [
            f"[{count}] trial {trial.id} {wording.state(trial)}",
            result,
            self._settings(trial) + again,
        ]
        if not self._is_live:
            parts.append(self._leader(ledger))
        return "  ".join(part for part in parts if part)

    def _settings(self, trial: Trial) -> str:
        """Of many parameters, those that differ from the defaults, as far as they fit."""
        space = self._study.config.space
        if len(space) <= FEW:
            return wording.pairs(trial.params, exact=True)
        changed = {
            name: value
            for name, value in trial.params.items()
            if not space.agrees({name: value}, space.defaults) or name not in space.defaults
        }
        words = [wording.pairs({name: value}, exact=True) for name, value in changed.items()]
        count = sum(length <= SETTINGS_LENGTH for length in itertools.accumulate(len(word) + 1 for word in words))
        rest = [f"and {len(words) - count} more"] * (count < len(words))
        return " ".join(["defaults, but"] * bool(space.defaults) + words[:count] + rest) if words else "defaults"

    def _leader(self, ledger: Ledger) -> str:
        goals = self._study.config.objective.goals
        if len(goals) > 1 or not (best := ledger.dataset.best):
            return ""
        return f"best {wording.pairs({name: best.metrics[name] for name in goals})}"

    def _draw(self) -> RenderableType:
        snapshot = self._snapshot
        elapsed = timedelta(seconds=round(time.monotonic() - self._started))
        return Group(
            trials_table(snapshot.trials, self._study.config, self._screen.width),
            "",
            budget_line(snapshot.finished, self._limit, snapshot.counts, self._screen.options.ascii_only),
            Text(f"{elapsed}  {snapshot.leader}", "bold"),
        )
