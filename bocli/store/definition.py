"""What a history remembers of its config, so that a change can be reported or refused."""

from collections.abc import Iterator
from typing import Any

from bocli.config import Config
from bocli.core.errors import counted, listing
from bocli.core.space import ABSENT, Parameter
from bocli.core.trial import FINISHED
from bocli.core.values import to_text
from bocli.store.ledger import Ledger


def define(config: Config) -> dict[str, Any]:
    return {
        "goals": dict(config.objective.goals),
        "version": config.objective_keys.version,
        "space": {name: describe(parameter) for name, parameter in config.space.items()},
        "constraints": [rule.text for rule in config.constraints],
        "require": [rule.text for rule in config.objective.requirements],
        "command": config.command_text,
        "method": config.search.method,
    }


def describe(parameter: Parameter) -> str:
    when = " and ".join(f"{name} is {' or '.join(map(to_text, values))}" for name, values in parameter.when.items())
    return f"{parameter}, when {when}" if when else str(parameter)


def mismatch(ledger: Ledger, config: Config) -> str | None:
    """Why the recorded results cannot be set beside new ones."""
    old, version = ledger.definition, config.objective_keys.version
    where = config.history or "The history"
    afresh = "or start a new history with --history FILE or `history:`"
    if old["version"] != version and ledger.spent:
        return (
            f"{where} was recorded for objective.version {old['version']}, and the config says {version}. "
            f"Change the version back to go on with those results, {afresh}."
        )
    added = config.objective.goals.keys() - old["goals"].keys()
    if added and any(not added <= trial.metrics.keys() for trial in ledger.having("done")):
        return (
            f"{where} was recorded for the metric {listing(old['goals'])}, and the config asks for "
            f"{listing(config.objective.goals)}. Change the objective back to go on with those results, {afresh}."
        )
    return None


def changes(ledger: Ledger, config: Config) -> Iterator[str]:
    old, new = ledger.definition, define(config)
    for name in old["space"].keys() - new["space"].keys():
        yield f"{name} was removed. Old trials still inform the search, by their other parameters"
    for name, now in new["space"].items():
        parameter = config.space[name]
        if name not in old["space"] and parameter.previously is not ABSENT:
            yield f"{name} is new, and old trials count as {name}={to_text(parameter.previously)}"
        elif name not in old["space"]:
            yield f"{name} is new. Give it `previously: VALUE` to say what it was in the old trials"
        elif old["space"][name] != now:
            outside = sum(name in t.params and not parameter.allows(t.params[name]) for t in ledger.having(*FINISHED))
            kept = f". Kept, though now outside it: {counted(outside, 'trial')}" if outside else ""
            yield f"{name} was {old['space'][name]}, and is now {now}{kept}"
    for key in ("goals", "constraints", "require", "command", "method"):
        if old.get(key) != new[key]:
            advice = ". If old results no longer compare, raise objective.version" if key == "command" else ""
            yield f"{key} was {_shown(old.get(key))}, and is now {_shown(new[key])}{advice}"


def _shown(setting: Any) -> str:
    if isinstance(setting, dict):
        setting = [f"{direction} {name}" for name, direction in setting.items()]
    return f"`{listing(setting) if isinstance(setting, list) else setting}`" if setting else "not set"
