"""One trial's evaluation, with its repeats and retries. A job is plain data, so it can travel to another machine."""

import itertools
import json
import os
import re
import signal
import string
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from bocli.config import Config
from bocli.run import output
from bocli.run.process import run_process
from bocli.run.pruning import Progress, Pruner, thinned
from bocli.trial import CRASHED, Trial, trial_variables
from bocli.values import Metrics, Params, mean

# Failures that no choice of parameters causes. Exit statuses 126 and 127 are the shell's "cannot run".
BROKEN = re.compile(r"can't open file|ModuleNotFoundError|SyntaxError|syntax error|unrecognized arguments")


@dataclass(frozen=True)
class Outcome:
    state: str
    metrics: Metrics = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # For the history.
    stderr: str = ""  # Its last lines, after a failure.
    symptom: str = "crash"  # Of a failure: "broken" if the command cannot work, "silent" if it printed no metric.


@dataclass(frozen=True)
class Job:
    argv: list[str]
    params: Params
    variables: dict[str, str]
    cwd: Path
    logs: Path
    seed: int
    metrics: list[str]
    needed: list[str]
    pattern: str | None
    result_file: str | None
    timeout: float | None
    retries: int
    repeats: int
    pruner: Pruner | None

    @classmethod
    def of(cls, trial: Trial, config: Config, logs: Path, seed: int, slot: int, pruner: Pruner | None = None) -> "Job":
        objective = config.objective
        variables = {name: text for name, text in trial_variables(trial, config.space).items() if text is not None}
        return cls(
            config.command().argv(trial.params),
            trial.params,
            variables | {"BOCLI_SLOT": str(slot)},
            config.folder.resolve(),
            logs.resolve(),
            seed,
            config.metrics,
            config.needed_metrics,
            objective.pattern,
            objective.result_file,
            objective.timeout,
            objective.retries,
            objective.repeats,
            pruner,
        )

    def run(self, is_cancelled: Callable[[], bool]) -> Outcome:
        folders = self._folders()
        outcomes: list[Outcome] = []
        for repeat in range(self.repeats):
            for _ in range(1 + self.retries):
                if is_cancelled():
                    return Outcome("interrupted")
                outcome = self._evaluate(next(folders), (self.seed + repeat) % 2**31, is_cancelled)
                if outcome.state not in CRASHED:
                    break
            if outcome.state != "done" or self.repeats == 1:
                return outcome
            outcomes.append(outcome)
        shared = [name for name in self.metrics if all(name in each.metrics for each in outcomes)]
        return Outcome(
            "done",
            {name: mean(each.metrics[name] for each in outcomes) for name in shared},
            {
                "duration": round(sum(each.details["duration"] for each in outcomes), 4),
                "repeats": [each.metrics for each in outcomes],
            },
        )

    def _folders(self) -> Iterator[Path]:
        """7, 7-2, 7-3, …: a new one for each evaluation, even where an earlier history left some."""
        for number in itertools.count(1):
            folder = self.logs.with_name(f"{self.logs.name}-{number}") if number > 1 else self.logs
            with suppress(FileExistsError):
                folder.mkdir(parents=True)
                yield folder

    def _evaluate(self, logs: Path, seed: int, is_cancelled: Callable[[], bool]) -> Outcome:
        (logs / "params.json").write_text(json.dumps(self.params) + "\n")
        env = {name: text for name, text in os.environ.items() if not name.startswith("BOCLI_PARAM_")}
        env |= self.variables | {
            "BOCLI_TRIAL_DIR": str(logs),
            "BOCLI_PARAMS": str(logs / "params.json"),
            "BOCLI_TRIAL_SEED": str(seed),
        }
        progress = Progress(self.pruner, logs) if self.pruner else None
        if progress:
            env.setdefault("PYTHONUNBUFFERED", "1")  # Or Python would hold the steps back until the end.

        def watch(seconds: float) -> str | None:
            if self.pruner and progress and self.pruner.is_hopeless(progress.read()):
                return "pruned"
            return "interrupted" if is_cancelled() else "timeout" if seconds > (self.timeout or seconds) else None

        def failure(error: str, symptom: str = "crash", state: str = "failed") -> Outcome:
            return Outcome(
                state, {}, details | {"error": error, "logs": logs.name}, output.last_lines(logs / "stderr", 8), symptom
            )

        details: dict[str, Any] = {}
        with self._sources(logs, env) as sources:
            try:
                status, seconds, ended_for = run_process(self.argv, self.cwd, env, logs, watch)
            except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
                return failure(f"cannot run {error.filename}: {error.strerror}", "broken")
            details["duration"] = round(seconds, 4)
            if progress and ended_for in (None, "pruned") and (curve := progress.read()):
                details["curve"] = thinned(curve)
            if ended_for == "pruned":
                return Outcome("pruned", {self.needed[0]: curve[-1][1]}, details)
            if ended_for == "timeout":
                return failure(f"no result within {self.timeout:g} s", state="timeout")
            if ended_for or (status and is_cancelled()):
                return Outcome("interrupted")
            if status:
                cause = f"exit status {status}" if status > 0 else f"ended by signal: {signal.strsignal(-status)}"
                broken = status in (126, 127) or BROKEN.search(output.last_lines(logs / "stderr", 3))
                return failure(cause, "broken" if broken else "crash")
            try:
                metrics = self._read(sources(), seconds)
            except output.Unreadable as error:
                return failure(str(error))
            if missing := [name for name in self.needed if name not in metrics]:
                return failure(self._not_found(missing[0]), "silent")
        return Outcome("done", metrics, details)

    @contextmanager
    def _sources(self, logs: Path, env: dict[str, str]) -> Iterator[Callable[[], list[Path]]]:
        """Gives a function that, after the command, lists the files that may hold its metrics."""
        if not self.result_file:
            yield lambda: [logs / "stdout", logs / "stderr"]
            return
        name = string.Template(self.result_file).safe_substitute(env)
        own, shared = logs / name, self.cwd / name
        if has_own_result_file(self.result_file, self.argv):
            path = shared if "$" in self.result_file else own
            before = _backdate(path)
            yield lambda: [path] if _modified(path) not in (None, before) else []
            return
        with FileLock(self.logs.parent / "result_file.lock"):  # Other runs on this history write the same file.
            before = _backdate(shared)
            yield (
                lambda: (
                    [own] if own != shared and own.is_file() else [shared] * (_modified(shared) not in (None, before))
                )
            )

    def _read(self, sources: list[Path], seconds: float) -> Metrics:
        pattern = re.compile(self.pattern, re.MULTILINE) if self.pattern else None
        printed = [name for name in self.needed if name != "seconds"]

        def find(name: str) -> Iterator[float | None]:
            if pattern and (name in pattern.groupindex or (not pattern.groupindex and [name] == printed[:1])):
                yield from (output.last_matched(path, pattern, name) for path in sources)
                return
            yield from (output.last_named(path, name) for path in sources)
            if [name] == printed and sources:
                yield output.bare_number(sources[0], name)

        metrics: Metrics = {}
        for name in self.metrics:
            with suppress(*[output.Unreadable] * (name not in self.needed)):
                value = round(seconds, 6) if name == "seconds" else next((v for v in find(name) if v is not None), None)
                if value is not None:
                    metrics[name] = value
        return metrics

    def _not_found(self, name: str) -> str:
        if self.result_file:
            return f"the command did not write {name} to {self.result_file}. Check objective.result_file"
        if self.pattern:
            return f"the output has no {name}. Check objective.pattern against it"
        return f"the output has no {name}. Print `{name}=0.3`, or set objective.pattern"


def has_own_result_file(result_file: str, argv: list[str]) -> bool:
    """Whether trials that run side by side write to different files."""
    return "BOCLI_TRIAL" in result_file or any(
        f"BOCLI_TRIAL_DIR{end}/{result_file}" in word for word in argv for end in ("", "}", '"', '}"')
    )


def _modified(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


def _backdate(path: Path) -> int | None:
    """Makes a leftover file older than any new write, however coarse the clock."""
    if (modified := _modified(path)) is not None:
        with suppress(OSError):
            os.utime(path, ns=(modified, modified - 3 * 10**9))
    return _modified(path)
