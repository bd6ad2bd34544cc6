"""Carries out a job: each evaluation of the command, on each instance, with its retries and repeats."""

import itertools
import json
import os
import re
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from bocli.config.instances import INSTANCE_VARIABLE
from bocli.core.errors import BocliError
from bocli.core.objective import RUN_TIME
from bocli.core.trial import CRASHED, Evaluation
from bocli.core.units import converted_curve
from bocli.run.job import Call, Job, Outcome, Symptom
from bocli.run.process import CannotStart, Exit, run_process
from bocli.run.reading import output
from bocli.run.reading.cause import cause
from bocli.run.reading.quantity import NotFinite, Quantity, Unreadable
from bocli.run.reading.result_file import ResultFile
from bocli.run.steps import Progress
from bocli.store.secrets import hidden

TAIL_LINES = 8
EARLIEST_CAP = 0.1  # Seconds. Starting a process may take that long by chance.
# Failures that a choice of parameters seldom causes. The statuses are the shell's "cannot run".
BROKEN_STATUSES = (126, 127)
BROKEN_WORDS = re.compile(
    r"can't open file|No module named|SyntaxError|IndentationError|syntax error|unexpected EOF while looking"
    r"|unrecognized (?:arguments|option)|arguments are required|No such option"
)

IsCancelled = Callable[[], bool]


def run_job(job: Job, is_cancelled: IsCancelled) -> Outcome:
    evaluations: list[Evaluation] = []
    deadline = time.monotonic() + job.seconds_left
    for done, (_, calls) in enumerate(itertools.groupby(job.calls, attrgetter("instance"))):
        if job.race and done and job.race.is_lost(evaluations, done):
            return Outcome("pruned", tuple(evaluations))
        for repeat, call in enumerate(calls):
            if repeat and time.monotonic() + (evaluations[-1].seconds or 0) > deadline:
                break
            for _ in range(1 + job.retries):
                outcome = evaluate(job, call, is_cancelled, evaluations)
                if outcome.state not in CRASHED:
                    break
            evaluations += outcome.evaluations
            if outcome.state != "done":
                return outcome if outcome.state == "interrupted" else replace(outcome, evaluations=tuple(evaluations))
    return Outcome("done", tuple(evaluations))


def evaluate(job: Job, call: Call, is_cancelled: IsCancelled, earlier: Sequence[Evaluation] = ()) -> Outcome:
    """Runs the command once. Trouble with the machine is an error and not an outcome: it says nothing of the point."""
    try:
        return Outcome("interrupted") if is_cancelled() else _Evaluation(job, call, is_cancelled, earlier).run()
    except OSError as error:
        raise BocliError(
            f"Cannot evaluate a trial in {job.logs.parent}: {error.strerror or error}. "
            "Check the folder's permissions and free space, and the limits on processes and open files. "
            "Then run again to resume."
        ) from None


def _new_folder(first: Path, number: int) -> Path:
    """7, 7-2, 7-3, …: a new one for each evaluation, even where an earlier history left some."""
    first.parent.mkdir(parents=True, exist_ok=True)
    while True:
        folder = first if number == 1 else first.with_name(f"{first.name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            number += 1
        else:
            return folder


class _Evaluation:
    def __init__(self, job: Job, call: Call, is_cancelled: IsCancelled, earlier: Sequence[Evaluation]):
        self._job, self._call, self._is_cancelled, self._earlier = job, call, is_cancelled, earlier
        self._last_seen = 0.0  # Running, in seconds. It may take longer to end.
        self._logs = _new_folder(job.logs, call.number)
        self._progress = Progress(job.pruner, job.reader, self._logs) if job.pruner else None
        self._measured = Evaluation({}, seed=call.seed, instance=call.instance)

    def run(self) -> Outcome:
        job, logs, env = self._job, self._logs, self._environment()
        (logs / "params.json").write_text(json.dumps(job.params) + "\n")
        (logs / "command").write_bytes(os.fsencode(hidden(self._call.line) + "\n"))
        if not job.reader.result_file:
            return self._run(env, lambda: [logs / "stdout", logs / "stderr"])
        result_file = ResultFile(job.reader.result_file, " ".join(self._call.argv), logs, job.cwd, env)
        with result_file.turn(self._is_cancelled):
            return Outcome("interrupted") if self._is_cancelled() else self._run(env, result_file.written)

    def _run(self, env: dict[str, str], files: Callable[[], list[Path]]) -> Outcome:
        job = self._job
        try:
            exit = run_process(self._call.argv, job.cwd, env, self._logs, self._reason_to_end)
        except CannotStart as error:
            return self._failure(str(error), "broken")
        self._measured = self._measured._replace(seconds=round(exit.seconds, 4))
        if exit.ended_for or exit.status not in job.success:
            return self._unfinished(exit)
        try:
            return self._result("done", job.reader.read(files(), exit.seconds))
        except NotFinite as error:
            return self._failure(str(error), "crash")
        except Unreadable as error:
            return self._failure(str(error), "silent")

    def _result(self, state: str, quantities: dict[str, Quantity]) -> Outcome:
        metrics = {name: quantity.value for name, quantity in quantities.items()}
        units = {name: quantity.unit for name, quantity in quantities.items()}
        curves, goal = {}, self._job.reader.needed[0]
        if self._progress:
            steps, unit = self._progress.read()
            with suppress(ValueError):  # The steps told of something else.
                curves = {goal: converted_curve(steps.thinned(), unit, units[goal])} if steps.curve else {}
        return Outcome(state, (self._measured._replace(metrics=metrics, curves=curves, units=units),))

    def _environment(self) -> dict[str, str]:
        # An absent parameter must not be inherited, as from `bocli suggest --format env`.
        env = {name: text for name, text in os.environ.items() if not name.startswith("BOCLI_PARAM_")}
        env |= self._job.variables
        env["BOCLI_TRIAL_DIR"] = str(self._logs)
        env["BOCLI_PARAMS"] = str(self._logs / "params.json")
        env["BOCLI_TRIAL_SEED"] = str(self._call.seed)
        if self._call.instance:
            env[INSTANCE_VARIABLE] = self._call.instance
        if self._progress:
            env.setdefault("PYTHONUNBUFFERED", "1")  # Or Python would hold the steps back until the end.
        return env

    def _reason_to_end(self, seconds: float) -> str | None:
        if self._progress and self._progress.is_hopeless():
            return "pruned"
        cap, self._last_seen = self._job.cap, seconds
        if cap and seconds > EARLIEST_CAP and cap.is_passed(seconds, self._earlier, self._call.instance):
            return "capped"
        if self._is_cancelled():
            return "interrupted"
        if self._job.timeout and seconds > self._job.timeout:
            return "timeout"
        return None

    def _unfinished(self, exit: Exit) -> Outcome:
        if self._progress and exit.ended_for == "pruned":
            steps, unit = self._progress.read()
            return self._result("pruned", {self._job.reader.needed[0]: Quantity(steps.curve[-1][1], unit)})
        if exit.ended_for == "capped":
            outcome = self._result("pruned", {RUN_TIME: Quantity(round(self._last_seen, 6))})
            return replace(outcome, bounds={RUN_TIME: ">"})
        if exit.ended_for == "timeout":
            return self._failure(f"no result within {self._job.timeout:g} s", "crash", state="timeout")
        if exit.ended_for or self._is_cancelled():
            return Outcome("interrupted")
        if exit.status < 0:
            return self._failure(f"ended by signal: {signal.strsignal(-exit.status)}", "crash")
        is_broken = exit.status in BROKEN_STATUSES or BROKEN_WORDS.search(output.last_lines(self._logs / "stderr", 3))
        return self._failure(f"exit status {exit.status}", "broken" if is_broken else "crash")

    def _failure(self, error: str, symptom: Symptom, state: str = "failed") -> Outcome:
        error = f"on {self._call.instance}: {error}" if self._call.instance else error
        # If a full disk is what made the command fail, this raises, and so the point is not blamed.
        (self._logs / "error").write_text(error + "\n", encoding="utf-8", errors="backslashreplace")
        tail = output.last_lines(self._logs / "stderr", TAIL_LINES)
        if symptom == "silent" or not tail:  # What was printed in the metric's place says most.
            tail = f"{tail}\n{output.last_lines(self._logs / 'stdout', TAIL_LINES)}".strip("\n")
        why = cause(next(output.blocks_from_end(self._logs / "stderr"), ""))
        if why not in " ".join(map(str.strip, tail.split("\n"))):
            tail = "\n".join([why, "…", *tail.split("\n")[2:]])
        return Outcome(state, (self._measured,), error, self._logs.name, tail, symptom, why)
