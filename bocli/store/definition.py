"""What a history remembers of its config, so that a change can be reported or refused."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from bocli.config import Config
from bocli.core.errors import counted, listing
from bocli.core.space import ABSENT, Parameter
from bocli.core.trial import FINISHED, Trial, id_ranges
from bocli.core.values import to_text
from bocli.store.comparison import MEANING, READING, differences
from bocli.store.events import FORMAT, Event, config_mark, digest
from bocli.store.ledger import Ledger
from bocli.store.secrets import hidden

LONGEST = 400  # Characters of a parameter's description that are worth showing. A sheet may list thousands of choices.


def define(config: Config, last: Event, written: str | None, files: Mapping[str, str] | None = None) -> Event:
    """The config as a `study` event, but for its seed. `last` is the history's.

    A run says which command is `written` in the config, as it may have been given another. Nobody else measures
    anything, so for them that other command stands until the config's is changed. Likewise, only a command
    that searches reads the `files` that the config names, and for the others their last digests stand.
    """
    texts = {"command": config.command_text} | {key: getattr(config.objective_keys, key) for key in READING}
    meaning: Event = {key: text and hidden(text) for key, text in texts.items()}
    meaning["instances"] = _instances(config, last if written is None else {})
    own = meaning["command"] or ""
    if written is not None:
        meaning |= {"instead_of": hidden(written)} if hidden(written) != own else {}
    elif last.get("instead_of") == own:
        meaning |= {"command": last.get("command"), "instead_of": own}
    elif not own and last.get("command"):
        meaning |= {key: last[key] for key in MEANING if key in last}
    definition = {
        "format": FORMAT,
        "goals": dict(config.objective.goals),
        "version": config.objective_keys.version,
        "space": {name: describe(parameter) for name, parameter in config.space.items()},
        "constraints": [rule.text for rule in config.constraints],
        "require": [rule.text for rule in config.objective.requirements],
        **meaning,
        "method": config.search.method,
    }
    if config.objective_keys.derive or "derive" in last:
        definition["derive"] = [f"{name} = {text}" for name, text in config.objective_keys.derive.items()]
    if files or "files" in last:
        definition["files"] = dict(last["files"] if files is None else files)
    return definition | {"config": config_mark(definition)}


def _instances(config: Config, last: Event) -> str | None:
    """Such as `problems/*.cnf (20, 1a2b3c)`. Where the config still says the same, their files need not be at hand."""
    if not (written := config.objective_keys.instances):
        return None
    text = hidden(written[0]) + (f" and {len(written) - 1} more, {digest(written)[:6]}" if written[1:] else "")
    if str(last.get("instances")).rpartition(" (")[0] == text:
        return str(last["instances"])
    return f"{text} ({len(config.instances)}, {digest(sorted(config.instances))[:6]})"


def fingerprint(content: bytes) -> str:
    """Of a file, whichever line ends git has given it."""
    from hashlib import blake2b

    return blake2b(content.replace(b"\r\n", b"\n"), digest_size=6).hexdigest()


def file_changes(old: Event, files: Mapping[str, str]) -> Iterator[str]:
    for name, mark in old.get("files", {}).items():
        if name not in files:
            yield f"{name} is no longer read. Earlier suggestions went by it, and later ones will not."
        elif files[name] != mark:
            yield f"{name} has changed since the last suggestion. Later ones go by it as it is now."


def describe(parameter: Parameter) -> str:
    when = " and ".join(f"{name} is {' or '.join(map(to_text, values))}" for name, values in parameter.when.items())
    return f"{parameter}, when {when}" if when else str(parameter)


def mismatch(old: Event, trials: Collection[Trial], config: Config, where: object) -> str | None:
    """Why the results of a history, whose last config was `old`, cannot be set beside new ones."""
    version = config.objective_keys.version
    afresh = "or start a new history with --history FILE or `history:`"
    if old["version"] != version and any(trial.state in ("pending", *FINISHED) for trial in trials):
        return (
            f"{where} was recorded for objective.version {old['version']}, and the config says {version}. "
            f"Change the version back to go on with those results, {afresh}."
        )
    added = config.objective.goals.keys() - old["goals"].keys()
    sources = set(config.objective.sources(*added))
    done = [trial.metrics.keys() for trial in trials if trial.state == "done" and not trial.outdated] if added else []
    if done and not any(added <= names or sources <= names for names in done):
        return (
            f"{where} was recorded for the metric {listing(old['goals'])}, and the config asks for "
            f"{listing(config.objective.goals)}. Change the objective back to go on with those results, {afresh}."
        )
    return None


def outdated_remark(ledger: Ledger) -> str | None:
    if not (trials := [trial for trial in ledger.outdated if trial.state == "done"]):
        return None
    configs = [ledger.definitions[mark] for mark in {t.config for t in trials} if mark in ledger.definitions]
    keys = sorted({key for old in configs for key in differences(old, ledger.today)}) or ["objective or unit"]
    changed = " and ".join(keys).replace("instances", "set of instances")
    return (
        f"Not counted, as measured with another {changed}: {counted(len(trials), 'result')} "
        f"({listing(id_ranges(trial.id for trial in trials))}). If old and new results still compare, run `bocli keep`."
    )


def changes(ledger: Ledger, config: Config) -> Iterator[str]:
    old, new = ledger.definition, ledger.today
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
            was = f"was {old['space'][name]}, and is now {now}" if len(now) < LONGEST else "has other choices now"
            yield f"{name} {was}{kept}"
    is_measured_alike = old.get("command") and new["command"] and not differences(old, new)
    for key in ("goals", "derive", "constraints", "require", *(() if is_measured_alike else MEANING), "method"):
        if key in old and old[key] != new[key]:
            yield f"{key} was {_shown(old[key])}, and is now {_shown(new[key])}"


def _shown(setting: Any) -> str:
    if isinstance(setting, dict):
        setting = [f"{direction} {name}" for name, direction in setting.items()]
    return f"`{listing(setting) if isinstance(setting, list) else setting}`" if setting else "not set"
