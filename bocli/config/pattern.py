"""`objective.pattern`, and which of its groups holds which metric."""

import re
from collections.abc import Sequence

from bocli.core.errors import hint
from bocli.core.objective import RUN_TIME


def compile_pattern(text: str, metrics: Sequence[str], step: str | None) -> tuple[re.Pattern[str], dict[str, int]]:
    """With the group of each metric, and of the step. `metrics` start with the objective. Raises ValueError."""
    known = [*metrics, *filter(None, [step])]
    # Python wants identifiers, so a group may also be called val_loss for val/loss.
    names = {re.sub(r"\W", "_", name): name for name in known} | {name: name for name in known}
    names = {"step": step} | names if step else names
    for index, name in enumerate(known):
        if not name.isidentifier():
            text = text.replace(f"(?P<{name}>", f"(?P<_{index}_>")
            names[f"_{index}_"] = name
    try:
        regex = re.compile(text, re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression ({error}). Write one such as 'took (\\S+) ms'.") from None
    for group in regex.groupindex.keys() - names.keys():
        raise ValueError(f"the group '{group}' is not a metric. {hint(group, known)}")
    groups = {names[group]: number for group, number in regex.groupindex.items()}
    if groups.keys() - {step} or not metrics:
        return regex, groups
    unnamed = [number for number in range(1, regex.groups + 1) if number not in groups.values()]
    if groups and not unnamed:  # It finds the step alone.
        return regex, groups
    return regex, groups | {_meant(text, metrics): next(iter(unnamed), 0)}


def _meant(text: str, metrics: Sequence[str]) -> str:
    """The objective. But `seconds` needs no pattern, so beside it a pattern is for the metric that it spells."""
    if RUN_TIME not in metrics:
        return metrics[0]
    words = re.sub(r"\\[a-zA-Z]", " ", text).lower()
    if metrics[0] != RUN_TIME:
        return RUN_TIME if re.match(rf"\W*{RUN_TIME}", words) else metrics[0]
    spelt = (
        name for name in metrics if re.search(rf"\b{re.escape(name.lower())}{'' if name[2:] else '(?![a-z])'}", words)
    )
    return next(spelt, RUN_TIME)
