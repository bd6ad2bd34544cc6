"""Tells a command that cannot work from a region that crashes."""

from bocli.core.trial import CRASHED, Trial
from bocli.run.job import Outcome

# Failures in a row that end a run.
BROKEN_PATIENCE = 3
SILENT_PATIENCE = 5
PATIENCE = 10


class Failures:
    """Those since this run's last success."""

    def __init__(self, forgiven: set[int]):
        self._forgiven = forgiven  # Trials that an earlier run blamed on the command.
        self._has_succeeded = False
        self._recent: list[Outcome] = []
        self.blamed_on_command: list[int] = []

    def note(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.state == "interrupted":
            return
        if outcome.state not in CRASHED:
            self._has_succeeded, self._recent, self.blamed_on_command = True, [], []
            return
        if outcome.symptom != "crash":
            self.blamed_on_command.append(trial.id)
        # The same points failing again are no news. If they counted, no later run would ever get past them.
        if trial.origin.retry_of not in self._forgiven:
            self._recent = [*self._recent, outcome][-PATIENCE:]

    def reason_to_stop(self, has_ever_succeeded: bool) -> str | None:
        # Once the command has worked, a missing module is more likely the fault of one choice.
        limits: dict[str | None, int] = {"broken": PATIENCE if self._has_succeeded else BROKEN_PATIENCE}
        if not has_ever_succeeded:
            limits |= {"silent": SILENT_PATIENCE, None: PATIENCE}
        for symptom, limit in limits.items():
            last = self._recent[-limit:]
            if len(last) == limit and all(symptom in (None, outcome.symptom) for outcome in last):
                return f"{limit} trials in a row failed: {_cause(last[-1])}"
        return None


def _cause(outcome: Outcome) -> str:
    if outcome.tail and outcome.symptom != "silent":
        return f"{outcome.error} ({outcome.tail.splitlines()[-1].strip()[:200]})"
    return outcome.error
