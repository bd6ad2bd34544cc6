"""Array types, an even sequence, and the thread limit under which the arithmetic runs."""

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
Indices = NDArray[np.intp]
Score = Callable[[Array], Array]  # Of each row; more is better.


def row_keys(rows: Array) -> list[bytes]:
    """Equal for equal rows, in which NaN equals NaN."""
    plain = np.ascontiguousarray(np.where(np.isnan(rows), -np.inf, rows + 0.0))
    return plain.view(f"V{plain.itemsize * plain.shape[1]}").ravel().tolist()


def low_discrepancy(index: Any, sequence: int = 0) -> Any:
    """Numbers from 0 to 1 that are spread evenly however many are taken. Two sequences are independent."""
    return index * (0.6180339887, 0.4142135624)[sequence] % 1


@contextmanager
def one_thread() -> Iterator[None]:
    """Small matrices are quicker on one thread, and their sums then come out the same on every machine."""
    with _controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _controller(with_scipy: bool) -> Any:
    """It finds the libraries that are loaded now, and SciPy brings a BLAS of its own."""
    return ThreadpoolController()
