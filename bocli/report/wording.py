"""Phrases that several views share."""

from collections.abc import Mapping

from bocli.config import Config
from bocli.config.entry import wanted
from bocli.core.errors import listing
from bocli.core.trial import STATES, Estimate, Trial, id_ranges
from bocli.core.values import Value, rounded, to_text
from bocli.store.definition import outdated_remark
from bocli.study import Study

NO_TRIALS = "There are no trials yet. Start with `bocli run` or `bocli suggest`."
REASONS = {
    "defaults": "tries the defaults first",
    "start": "is exploring, as there is no signal for a model yet",
    "earlier": "starts from what did well in an earlier study",
    "queued": "was queued",
    "repeat": "repeats a point, to tell its worth from noise",
    "confirm": "measures a point again, to confirm the winner",
    "recheck": "measures a point again, as was asked",
    "explore": "is exploring",
    "refine": "is refining the best region",
}


def pairs(values: Mapping[str, Value], exact: bool = False) -> str:
    return " ".join(f"{name}={to_text(value) if exact else short(value)}" for name, value in values.items())


def result(trial: Trial, units: Mapping[str, str], exact: bool = False) -> str:
    """With the units, since `require`, `target` and typed results are in them."""
    show = to_text if exact else short
    return " ".join(
        f"{name}{trial.bounds.get(name, '=')}{show(value)}{error_bar(trial, name)} {units.get(name, '')}".rstrip()
        for name, value in trial.metrics.items()
    )


def error_bar(trial: Trial, metric: str) -> str:
    return f" ± {rounded(trial.error_bars[metric], 3)}" if metric in trial.error_bars else ""


def short(value: Value) -> str:
    return rounded(value, 6) if isinstance(value, float) else to_text(value)


def with_unit(config: Config, name: str, value: Value) -> str:
    unit = config.space[name].unit if name in config.space else None
    return f"{to_text(value)} {unit}" if unit else to_text(value)


def heading(config: Config, name: str) -> str:
    unit = config.space[name].unit if name in config.space else None
    return f"{name} ({unit})" if unit else name


def title(trial: Trial) -> str:
    if trial.confirmed and trial.id not in trial.replicates:
        return f"Trial {trial.id}, as measured again in {listing(trial.replicates)}"
    return f"Trials {listing(trial.replicates)}, averaged" if trial.replicates[1:] else f"Trial {trial.id}"


def state(trial: Trial) -> str:
    if trial.state == "pruned" and trial.bounds and not trial.outdated:
        return "pruned (too slow)"
    if trial.state == "pruned" and trial.has_instances and not trial.outdated:
        return f"pruned ({len({evaluation.instance for evaluation in trial.evaluations})} instances)"
    return f"{trial.state} (outdated)" if trial.outdated else trial.state


def goal(config: Config) -> str:
    if not config.objective.has_goal:
        return f"looks for {' and '.join(config.objective_keys.require)}"
    goals = ", ".join(f"{direction.replace('z', 's')} {name}" for name, direction in config.objective.goals.items())
    return goals + (f", with {' and '.join(config.objective_keys.require)}" if config.objective.requirements else "")


def tally(counts: Mapping[str, int]) -> str:
    order = sorted((*STATES, "outdated"), key=lambda state: state != "done")
    return ", ".join(f"{counts[state]} {state}" for state in order if counts.get(state))


def interval(estimate: Estimate) -> str:
    return f"{rounded(estimate.low, estimate.digits)} to {rounded(estimate.high, estimate.digits)}"


def estimate(belief: Estimate) -> str:
    return f"{rounded(belief.mean, belief.digits)} (90%: {interval(belief)})"


def reason(study: Study, trial: Trial) -> str:
    """Why a trial was suggested, and what is expected of it."""
    why = trial.origin.why
    text = f"Trial {trial.id} {REASONS.get(why, f'comes from the {why} method')}"
    if trial.origin.retry_of:
        return f"Trial {trial.id} repeats trial {trial.origin.retry_of}, which was interrupted."
    if why in ("explore", "refine") and study.beliefs().has_model:
        text += ": expect " + ", ".join(
            f"{name} {estimate(belief)}" for name, belief in study.predict(trial.params).items()
        )
    return f"{text}."


def awaited(study: Study) -> str | None:
    """The results that have come only in part."""
    ids: dict[str, list[int]] = {}
    for trial in study.ledger.having("done"):
        for name in study.config.objective.awaited(trial):
            ids.setdefault(name, []).append(trial.id)
    return (
        "; ".join(f"{name} of trial{'s' * bool(some[1:])} {listing(id_ranges(some))}" for name, some in ids.items())
        or None
    )


def recorded(study: Study, trial: Trial) -> str:
    if trial.state != "done":
        return f"Trial {trial.id} is recorded as {trial.state}."
    shown = result(trial, study.ledger.units, exact=True)
    text, front = f"Trial {trial.id}: {shown}.", study.front()
    objective = study.config.objective
    if awaited := objective.awaited(trial):
        return f"{text} It awaits {listing(awaited)}: bocli register {trial.id} {wanted(awaited)}"
    if undefined := [name for name in objective.judged if name not in trial.metrics]:
        return f"{text} The formula of {undefined[0]} gives no number for it, so it cannot be the best."
    if not objective.is_feasible(trial):
        return f"{text} It misses a requirement."
    if trial.outdated:
        return f"{text} It was measured for another objective. To make it count: bocli keep {trial.id}"
    if not study.ledger.is_allowed(trial):
        return f"{text} Today's space and constraints rule it out."
    if not objective.has_goal:
        return f"{text} It meets every requirement."
    leads = study.ledger.dataset.key(trial) in map(study.ledger.dataset.key, front)
    if len(study.config.objective.goals) > 1:
        return f"{text} It is {'on' if leads else 'behind'} the Pareto front."
    if not front:
        return text
    [best], [metric] = front, study.config.objective.goals
    value = best.bounds.get(metric, "") + rounded(best.metrics[metric], 6)
    if not leads:
        return f"{text} The best is {value}, from {title(best).lower()}."
    if best.replicates:
        return f"{text} Its point is the best so far, at {value} ({title(best).lower()})."
    return f"{text} This is the best so far."


def no_best(study: Study) -> str:
    ledger = study.ledger
    points, counts = ledger.dataset.points, ledger.counts
    objective, done = study.config.objective, ledger.having("done")
    if any(objective.is_feasible(point) and not objective.may_be_worse(point) for point in points):
        return "Today's space and constraints rule out every result that could be the best. Run more trials."
    if partial := next(filter(objective.awaited, done), None):
        rest = f"bocli register {partial.id} {wanted(objective.awaited(partial))}"
        return f"No result that is whole can be the best yet. Add what is awaited, as in `{rest}`."
    if done and (not objective.requirements or any(map(objective.is_feasible, done))):
        return "No result has more than a bound, or a formula without a value, for its goal. Run more trials."
    if done:
        return "No result meets the requirements yet. Run more trials, or loosen objective.require."
    if outdated_remark(ledger):
        return "Today's objective has no result yet."
    return f"No trial has succeeded yet ({tally(counts)}). `bocli status` shows more." if tally(counts) else NO_TRIALS
