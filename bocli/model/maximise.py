"""Finds where a score is highest, by its values alone, so that any product of acquisitions can be maximised."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bocli.model.arrays import Array, Mask, Score

SURVIVORS = 100
RIDGE_ROUNDS, POLISHES = 12, 8
MAX_POLISHED = 12  # Parameters in one Newton step, whose stencil grows as their square.


@dataclass(frozen=True)
class Moves:
    """How points can change."""

    counts: Array  # Levels of each parameter; infinite for a real number.
    unordered: Mask
    free: Mask
    admit: Callable[[Array], Array]  # Moves rows to allowed points, and may drop some.

    def mutate(self, parents: Array, count: int, least: float, most: float, rng: np.random.Generator) -> Array:
        """Children at distances from `least` to `most`. Earlier parents have more of them."""
        rows = parents[(len(parents) * rng.random(count) ** 2).astype(int)]
        size = (count, rows.shape[1])
        # Some children differ in one parameter, and some in all.
        draws = np.where(self.free, rng.random(size), 2)
        changed = (draws < rng.random((count, 1)) ** 2) | (draws == draws.min(axis=1, keepdims=True))
        scale = np.exp(rng.uniform(np.log(least), np.log(most), (count, 1)))
        is_absent, rows = np.isnan(rows), np.where(np.isnan(rows), 0.5 * ~self.unordered, rows)  # It may come to exist.
        moved = rows + np.maximum(scale, 1 / self.counts) * rng.standard_normal(size)
        if self.unordered.any():
            redrawn = np.floor(rng.random(size) * np.where(self.unordered, self.counts, 0))
            moved, changed = np.where(self.unordered, redrawn, moved), changed | (self.unordered & is_absent)
        return self.admit(np.where(changed, moved, rows))


def maximise(
    score: Score, candidates: Array, moves: Moves, known: Array, rng: np.random.Generator, ridged: bool = False
) -> Array:
    """Rows from the best down. `known` are the points with results, near which the score changes fastest.

    A `ridged` score has walls too sharp for finite differences, as a well-known requirement makes.
    """
    rows, values = _ranked(candidates, score(candidates))

    def consider(more: Array) -> None:
        nonlocal rows, values
        if len(more):
            rows, values = _ranked(np.vstack([rows[:SURVIVORS], more]), np.append(values[:SURVIVORS], score(more)))

    for widest in (0.2, 0.05):
        consider(moves.mutate(rows[:10], 100, widest / 30, widest, rng))
    smooth = np.flatnonzero(moves.free & (moves.counts > 1000) & ~moves.unordered)
    if not len(smooth):
        return rows
    for _ in range(RIDGE_ROUNDS if ridged else 0):
        consider(moves.admit(_along_ridges(rows[:25], smooth, rng)))
    for _ in range(POLISHES):
        if not len(columns := smooth[~np.isnan(rows[0, smooth])]):
            break
        columns = columns if len(columns) <= MAX_POLISHED else rng.choice(columns, MAX_POLISHED, replace=False)
        nearest, before = np.nan_to_num(np.abs(known - rows[0])).max(axis=1).min(), values[0]
        h = min(max(0.02 * nearest, 1e-7), 2e-3)
        consider(moves.admit(_newton_steps(score, rows[0], columns, h, 2 * nearest + 1e-3)))
        if not values[0] > before + 0.01:
            break
    return rows


def _along_ridges(leaders: Array, columns: np.ndarray, rng: np.random.Generator) -> Array:
    """Differential evolution: the differences between good points run along the ridge that they lie on."""
    base, ahead, behind = rng.integers(len(leaders), size=(3, 60))
    children = leaders[base // 3]
    children[:, columns] += rng.uniform(0.2, 1.2, (60, 1)) * np.nan_to_num(leaders[ahead] - leaders[behind])[:, columns]
    return children


def _ranked(rows: Array, values: Array) -> tuple[Array, Array]:
    values, first = np.unique(-values, return_index=True)
    return rows[first], -values


def _newton_steps(score: Score, row: Array, columns: np.ndarray, h: float, reach: float) -> Array:
    """Points along the damped Newton path, from one batch of finite differences."""
    k = len(columns)
    axes = h * np.eye(len(row))[columns]
    i, j = np.nonzero(np.tri(k, k=-1))
    values = score(row + np.vstack([np.zeros(len(row)), axes, -axes, axes[i] + axes[j]]))
    if not np.isfinite(values).all():
        return row[None]
    centre, up, down, both = values[0], values[1 : k + 1], values[k + 1 : 2 * k + 1], values[2 * k + 1 :]
    gradient, hessian = (up - down) / (2 * h), np.diag(up + down - 2 * centre)
    hessian[i, j] = hessian[j, i] = both - up[i] - up[j] + centre
    loose = ~(((row[columns] <= 0) & (gradient < 0)) | ((row[columns] >= 1) & (gradient > 0)))
    bends, directions = np.linalg.eigh(hessian[loose][:, loose] / h**2)
    slopes = gradient[loose] @ directions
    damping = (np.linalg.norm(slopes) / reach + 1e-12) * np.logspace(-3, 2, 11)[:, None]
    steps = np.tile(row, (2 * len(damping), 1))
    path = (slopes / (np.abs(bends) + damping)) @ directions.T
    steps[:, columns[loose]] += np.vstack([path, 0.4 * path])
    return steps
