"""What is said of earlier studies."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bocli.config import Config
from bocli.core.errors import BocliError, counted, listing
from bocli.study import Study

if TYPE_CHECKING:
    from bocli.search.agreement import Agreement

VERDICTS = {True: "agrees with", False: "contradicts", None: "neither clearly agrees with nor contradicts"}


def earlier_studies(study: Study) -> dict[str, Any]:
    """Fields of a summary. A file that has gone must not hide the results."""
    try:
        agreements = study.agreements()
    except BocliError as error:
        study.remark(str(error))  # JSON has no place for it.
        return {"earlier": [str(error)]}
    return {"agreements": agreements, "earlier": [sentence(each, study.config) for each in agreements]}


def sentence(agreement: "Agreement", config: Config) -> str:
    subject, found = f"{agreement.name} ({contents(agreement, config)})", agreement.correlation
    if not agreement.has_model:
        return f"{subject}: nothing to learn, as no two of its points differ in their results."
    if not found:
        return f"{subject}: too early to tell whether it agrees."
    mean, low, high = (f"{round(number, 2) + 0:.2f}" for number in found)
    return (
        f"{subject}: {VERDICTS[agreement.agrees]} the {counted(agreement.compared, 'result')} so far. "
        f"Rank correlation {mean} (95%: {low} to {high})."
    )


def contents(agreement: "Agreement", config: Config) -> str:
    return "; ".join(_contents(agreement, len(config.objective.goals) > 1))


def _contents(agreement: "Agreement", names_metric: bool) -> Iterator[str]:
    yield counted(agreement.results, "trial") + (f" for {agreement.metric}" if names_metric else "")
    if agreement.left_out:
        yield f"{agreement.left_out} more cannot be used"
    if agreement.stand_in:
        yield f"its {agreement.stand_in} stands for {agreement.metric}"
    if agreement.lacks:
        yield f"says nothing of {listing(agreement.lacks)}"
