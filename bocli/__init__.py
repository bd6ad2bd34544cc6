"""A Bayesian optimiser for experiments that are slow or costly."""

from typing import TYPE_CHECKING, Any

from bocli.core.errors import BocliError, Exhausted

if TYPE_CHECKING:
    from bocli.study import Study

__all__ = ["BocliError", "Exhausted", "Study"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # Imported late, so that the command line decides how its libraries are loaded.
    if name == "Study":
        from bocli.study import Study

        return Study
    raise AttributeError(f"module 'bocli' has no attribute {name!r}")
