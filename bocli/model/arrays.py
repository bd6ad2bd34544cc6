"""Array types, and the thread limit under which the arithmetic runs."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Score = Callable[[Array], Array]  # Of each row; more is better.


@contextmanager
def one_thread() -> Iterator[None]:
    """Small matrices are quicker on one thread, and their sums then come out the same on every machine."""
    with _controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _controller(with_scipy: bool) -> Any:
    """It finds the libraries that are loaded now, and SciPy brings a BLAS of its own."""
    return ThreadpoolController()
