"""Results in other units than the study's. A metric keeps the unit in which it was first printed."""

from collections.abc import Mapping

from bocli.core.trial import Evaluation


def in_units(evaluation: Evaluation, units: Mapping[str, str]) -> Evaluation:
    """Raises ValueError, with the cause and the fix, for a unit that cannot be converted."""
    for name, unit in evaluation.units.items():
        if unit != units.get(name, unit):
            raise ValueError(f"{name} is printed in '{unit}', and was in '{units[name]}'. Print it in one unit")
    return evaluation
