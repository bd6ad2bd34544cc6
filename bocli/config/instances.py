"""`objective.instances`: the inputs that each point is run on."""

import glob
import os
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from bocli.config.schema import ObjectiveKeys
from bocli.core.values import quoted

INSTANCE, INSTANCE_VARIABLE = "instance", "BOCLI_INSTANCE"
MAX_EVALUATIONS = 10_000  # Of one trial, which is one line of the history.


def expand(written: list[str], folder: Path) -> list[str]:
    return list(dict.fromkeys(name for item in written for name in _matches(item, folder)))


def _matches(item: str, folder: Path) -> list[str]:
    """An item that is no glob stands for itself, and need not be a file."""
    path = os.path.expanduser(item)
    if not glob.has_magic(item) or "://" in item or os.path.exists(folder / path):
        return [path]
    found = sorted(islice(glob.iglob(path, root_dir=folder, recursive=True), MAX_EVALUATIONS + 1))
    files = [name for name in found if not (folder / name).is_dir()] or found
    return [f"./{name}" if name.startswith("-") else name for name in files]  # Or it would be an option.


def instance_faults(objective: ObjectiveKeys, parameters: Collection[str]) -> Iterator[str]:
    written = objective.instances
    if not written or not all(name.strip() and "\0" not in name for name in written):
        yield "this needs names. Write a glob such as problems/*.cnf, or a list."
    elif len(written) == 1 and not glob.has_magic(written[0]):
        yield f"this is a single instance. For the files in a folder write {written[0].rstrip('/')}/*, or give a list."
    elif (most := Counter(written).most_common(1)[0])[1] > 1:
        yield f"{quoted(most[0])} is named twice. Name each once; `repeats` runs them all more often."
    if INSTANCE in parameters:
        yield "{instance} would stand for these, and also for the parameter of that name. Rename the parameter."
    if objective.prune:
        yield "trials that cannot win are dropped between instances, and not between steps. Remove `prune`."


def file_faults(objective: ObjectiveKeys, instances: list[str], folder: Path) -> Iterator[str]:
    """For the commands that run them."""
    if len(instances) * objective.repeats > MAX_EVALUATIONS:
        yield f"with their repeats, these are more than {MAX_EVALUATIONS:,} evaluations a trial. Name a sample."
        return
    for item in objective.instances:
        if not _matches(item, folder):
            yield f"no file matches {quoted(item)} in {folder.resolve()}. Paths start from the config's folder."
