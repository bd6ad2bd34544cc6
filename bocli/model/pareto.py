"""Several objectives: who beats whom, and what a new result would add to the hypervolume."""

import numpy as np

from bocli.core.objective import undominated
from bocli.model.arrays import Array, Indices


def ranking(y: Array, excess: Array, layers: int = 5) -> Indices:
    """Indices, best first: by how far requirements are missed, then by Pareto layer, then by mean rank."""
    missed = (_ranks(np.nan_to_num(excess, nan=np.inf)) + 1) * ~(excess <= 0)
    layer = np.full(len(y), layers)
    for depth in range(layers if y.shape[1] > 1 else 0):
        open_ = np.flatnonzero((layer == layers) & ~missed.any(axis=1))[-2000:]
        layer[open_[undominated(y[open_].tolist())]] = depth
    return np.lexsort([_ranks(y).sum(axis=1), layer, missed.sum(axis=1)])


def _ranks(values: Array) -> np.ndarray:
    return values.argsort(axis=0, kind="stable").argsort(axis=0)


def open_boxes(front: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Boxes that tile the region which the front does not dominate, as lower and upper corners.

    Coordinates are ranks: the front's run from 1, with 0 for minus infinity and `top` for the reference point.
    """

    def boxes(points: list[list[int]], m: int) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        if m == 1:
            return [((0,), (min((point[0] for point in points), default=top),))]
        cuts = [0, *sorted({point[m - 1] for point in points}), top]
        opened: dict[tuple[tuple[int, ...], tuple[int, ...]], int] = {}
        closed = []
        # Sweeps the last objective. A box stays open for as long as the slices go on holding it.
        for cut in cuts:
            present = boxes([point for point in points if point[m - 1] <= cut], m - 1) if cut < top else []
            closed += [((*box[0], opened.pop(box)), (*box[1], cut)) for box in sorted(opened.keys() - set(present))]
            opened = dict.fromkeys(present, cut) | opened
        return closed

    lower, upper = np.array(boxes(front.tolist(), front.shape[1])).transpose(1, 0, 2)
    return lower, upper
