"""`objective.pattern`, and which of its groups holds which metric."""

import re
from collections.abc import Sequence

from bocli.core.errors import hint

RUN_TIME = "seconds"  # The metric that is built in.


def compile_pattern(text: str, metrics: Sequence[str]) -> tuple[re.Pattern[str], dict[str, int]]:
    """With each metric's group. `metrics` start with the objective. Raises ValueError, with the fix."""
    # Python wants identifiers, so a group may also be called val_loss for val/loss.
    names = {re.sub(r"\W", "_", name): name for name in metrics} | {name: name for name in metrics}
    for index, name in enumerate(metrics):
        if not name.isidentifier():
            text = text.replace(f"(?P<{name}>", f"(?P<_{index}_>")
            names[f"_{index}_"] = name
    try:
        regex = re.compile(text, re.MULTILINE)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression ({error}). Write one such as 'took (\\S+) ms'.") from None
    for group in regex.groupindex.keys() - names.keys():
        raise ValueError(f"the group '{group}' is not a metric. {hint(group, metrics)}")
    if regex.groupindex or not metrics:
        return regex, {names[group]: number for group, number in regex.groupindex.items()}
    return regex, {_meant(text, metrics): min(regex.groups, 1)}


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
