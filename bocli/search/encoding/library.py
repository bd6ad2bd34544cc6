"""A region that is a list: the candidates that can still be suggested.

A point is moved into it by taking the nearest candidate, so every method can search it.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from bocli.core.errors import BocliError, Exhausted
from bocli.core.values import Params, Value, to_text
from bocli.model.arrays import Array, Indices, Mask, Score, row_keys
from bocli.model.embedding import Embeddings
from bocli.model.kernel import distances
from bocli.search.encoding.candidates import Candidates
from bocli.search.encoding.domain import Domain
from bocli.search.encoding.features import Features
from bocli.search.encoding.region import Region

COMPARED = 3_000_000  # Differences, past which several points are compared with only a sample of the candidates.
SCORED = 2000  # Candidates at random. A library of no more is scored whole.
CLIMBS, NEIGHBOURS, LEADERS = 8, 200, 30
NARROWEST = 0.1  # Of the leaders' spread, in ranges.


class Library(Region):
    def __init__(self, domain: Domain, candidates: Candidates, places: Indices, embeddings: Embeddings):
        """`places` are those of the candidates that are still open."""
        super().__init__(domain, [])
        self._candidates, self._places, self._embeddings = candidates, places, embeddings
        self.rows, self._features = candidates.rows[places], Features(domain)

    def allows(self, params: Params) -> bool:
        return bool(self._candidates.among([params]).any())

    def move(self, rows: Array) -> tuple[Array, Mask]:
        if not len(self.rows) or not len(rows):
            return rows, np.zeros(len(rows), dtype=bool)
        count = max(COMPARED // rows.size, 1) if len(rows) > 1 else len(self.rows)
        among = self._drawn(np.random.default_rng(len(self.rows)), count)
        gaps = self._squares(self.domain.snap(rows), self._inputs[among])
        return self.rows[among[gaps.argmin(axis=1)]], np.ones(len(rows), dtype=bool)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        return self.rows[self._drawn(rng, count)]

    def decode(self, row: Array, digits: int) -> Params | None:
        """Exactly as it is written, whatever the digits."""
        return self._candidates.point(self._places[self._squares(row[None], self._inputs).argmin()])

    def maximise(self, score: Score, starts: Array, rng: np.random.Generator) -> Array:
        """Rows from the best down. In a large library, it climbs from a sample through the best rows' neighbours."""
        rows = self.sample(rng, SCORED)
        if len(rows) == len(self.rows):
            return rows[np.argsort(-score(rows), kind="stable")]
        rows = np.vstack([rows, starts])
        values, is_seen = score(rows), np.zeros(len(self.rows), dtype=bool)
        for _ in range(CLIMBS):
            leaders = rows[np.argsort(-values, kind="stable")[:LEADERS]]
            # A parameter in which the leaders differ widely matters little, and so does not say who is a neighbour.
            spreads = np.square(self._distances(leaders[:1], self._features(leaders))).mean(axis=(1, 2))
            [squares] = self._squares(leaders[:1], self._inputs, 1 / (spreads + NARROWEST**2))
            nearest = np.sort(np.argpartition(np.where(is_seen, np.inf, squares), NEIGHBOURS)[:NEIGHBOURS])
            is_seen[nearest] = True
            rows, values = np.vstack([rows, self.rows[nearest]]), np.append(values, score(self.rows[nearest]))
        return rows[np.argsort(-values, kind="stable")]

    def dead_end(self) -> BocliError:
        name, fixed = self._candidates.name, self.domain.fixed
        among = " ".join(f"{name}={to_text(value)}" for name, value in fixed.items())
        if not self._candidates.agreeing(fixed).any():
            return BocliError(f"No allowed row of {name} has {among}. Fix other values, or add such rows.")
        return Exhausted(
            f"the candidates are exhausted: every allowed row of {name}{f' with {among}' if fixed else ''} "
            "has been tried or is pending",
            "Add rows, or repeat a point with `bocli probe`.",
        )

    @cached_property
    def _inputs(self) -> Array:
        return np.asfortranarray(self._features(self.rows))  # As `distances` takes them without a copy.

    def _distances(self, rows: Array, inputs: Array) -> Array:
        return distances(self._features(rows), inputs, self.domain.unordered, self._embeddings)

    def _squares(self, rows: Array, inputs: Array, weights: Array | None = None) -> Array:
        """(row, input): the squared distance over all parameters."""
        gaps = self._distances(rows, inputs)
        return np.tensordot(np.ones(len(gaps)) if weights is None else weights, np.square(gaps, out=gaps), 1)

    def _drawn(self, rng: np.random.Generator, count: int) -> Indices:
        return rng.choice(len(self.rows), min(count, len(self.rows)), replace=False)


def open_places(
    candidates: Candidates, domain: Domain, taken: Sequence[Mapping[str, Value]], share: Collection[str], count: int
) -> Indices:
    """Of the candidates that have the fixed values and are not taken.

    Where `count` trials are to `share` some parameters, only those whose values enough others have too.
    """
    places = np.flatnonzero(candidates.agreeing(domain.fixed) & ~candidates.among(taken))
    shared = [domain.index[name] for name in share if name not in domain.fixed]
    if not shared or not len(places):
        return places
    keys = row_keys(candidates.values[places][:, shared])
    sizes = Counter(keys)
    return places[np.array([sizes[key] for key in keys]) >= min(count, max(sizes.values()))]
