"""The trials that come before any new point: repeats, the user's probes, and retries."""

from collections.abc import Callable, Iterator

from bocli.config import Config, entry
from bocli.core.trial import REPEATS, Origin, Trial
from bocli.core.values import Params
from bocli.store.ledger import Ledger


def waiting(ledger: Ledger, config: Config, is_candidate: Callable[[Params], bool]) -> Iterator[Trial]:
    """In the order in which they are taken, and each as it will be once it is pending."""
    space = config.space
    queued = (trial for trial in ledger.open.values() if trial.state == "queued")
    for trial in sorted(queued, key=lambda trial: trial.origin.why not in REPEATS):
        if not space.missing(trial.params) and not is_void(trial, ledger, config):
            origin = trial.origin if trial.origin.why in REPEATS else Origin("queued")
            yield trial._replace(state="pending", params=space.active(trial.params), origin=origin)
    for trial in ledger.to_retry.values():
        if _is_worth_retrying(trial, ledger, config, is_candidate):
            yield Trial(ledger.next_id, "pending", trial.params, {}, origin=trial.origin._replace(retry_of=trial.id))


def is_void(trial: Trial, ledger: Ledger, config: Config) -> bool:
    """Whether it is a queued repeat that a change of the config has ruled out."""
    is_repeat = trial.state == "queued" and trial.origin.why in REPEATS
    return is_repeat and (not ledger.is_allowed(trial) or bool(config.space.missing(trial.params)))


def _is_worth_retrying(trial: Trial, ledger: Ledger, config: Config, is_candidate: Callable[[Params], bool]) -> bool:
    space, params = config.space, trial.params
    if space.missing(params) or params != space.active(params):
        return False
    if trial.origin.why == "queued":  # The user asked for this very point.
        return True
    is_wanted = trial.origin.why in REPEATS or not ledger.taken.get(space.key(params))
    return is_wanted and not any(entry.strays(config, params)) and is_candidate(params)
