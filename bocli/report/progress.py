"""What `bocli run` shows as it goes: a live table in a terminal, and one plain line a trial elsewhere."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from bocli import stopping
from bocli.report import wording
from bocli.report.terminal import budget_line, console, trials_table
from bocli.run.job import Outcome
from bocli.study import Study
from bocli.trial import Trial

Show = Callable[[Trial, Outcome | None], None]  # Called as a trial starts, and with its outcome as it ends.
ROWS = 6


@contextmanager
def progress_display(study: Study, logs: Path, say: Callable[[str], None]) -> Iterator[Show]:
    limit, screen, started = stopping.trial_limit(study), console(stderr=True), time.monotonic()
    is_live = sys.stderr.isatty() and not screen.is_dumb_terminal
    recent: deque[Trial] = deque(maxlen=ROWS)
    # The drawing thread reads only this, and never the study.
    snapshot: tuple[list[Trial], int, dict[str, int], str] = ([], 0, {}, "")

    def show(trial: Trial, outcome: Outcome | None) -> None:
        nonlocal snapshot
        ledger = study.history.current()
        best = ledger.ranking.best if len(study.config.goals) == 1 else None
        leader = f"best {wording.pairs({name: best.metrics[name] for name in study.config.goals})}" if best else ""
        if outcome:
            recent.append(trial)
            error = outcome.details.get("error")
            if error or not is_live:
                result = (
                    f"({error}; see {logs / outcome.details.get('logs', '')})"
                    if error
                    else wording.pairs(trial.metrics)
                )
                count = f"[{ledger.finished}/{limit}]" if limit else f"[{ledger.finished}]"
                say(
                    "  ".join(
                        filter(
                            None,
                            [
                                f"{count} trial {trial.id} {trial.state}",
                                result,
                                wording.pairs(trial.params, exact=True),
                                leader,
                            ],
                        )
                    )
                )
                for line in outcome.stderr.splitlines():
                    say(f"    | {line[:300].expandtabs()}")
        if is_live:
            snapshot = [*recent, *list(ledger.open.values())[:ROWS]], ledger.finished, dict(ledger.counts), leader

    def draw() -> RenderableType:
        trials, used, counts, leader = snapshot
        elapsed = timedelta(seconds=round(time.monotonic() - started))
        return Group(
            trials_table(trials, study.config, screen.width),
            "",
            budget_line(used, limit, counts, screen.options.ascii_only),
            Text(f"{elapsed}  {leader}", "bold"),
        )

    live = Live(console=screen, get_renderable=draw, transient=True, refresh_per_second=4)
    if is_live:
        live.start()
    try:
        yield show
    finally:
        with suppress(OSError):  # The terminal may be gone.
            live.stop()
