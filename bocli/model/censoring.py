"""Results of which only a bound is known: a run that was ended, or an amount below the limit of detection.

Expectation propagation stands a normal result, with a variance of its own, in for each (Rasmussen and Williams, 3.6).
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import erfcx

from bocli.model.arrays import Array
from bocli.model.gp import GP

SWEEPS, DAMPING = 4, 0.3
PUSH = 0.5  # Standard deviations of the results.


def pushed(y: Array, sides: Array) -> Array:
    """A first guess, from which hyperparameters are learned. A side is 1 where the truth is above `y`, and -1 below."""
    if not sides.any():
        return y
    size = np.nanmax(np.abs(y)) or 1.0
    return y + PUSH * size * np.nanstd(y / size) * sides


def censored(given: Callable[[Array, Array], GP], z: Array, noises: Array, sides: Array) -> GP:
    """`given` makes a GP of results and their variances."""
    at, sites, variances = np.flatnonzero(sides), z.copy(), noises + 0.3 * (sides != 0)
    for _ in range(SWEEPS):
        mean, sd = (part[at] for part in given(sites, variances).leave_one_out())
        spread = np.sqrt(np.maximum(sd**2 - variances[at], 1e-12) + noises[at])
        # The moments of a normal that is cut off at the bound: its mean moves by `hazard`, and its variance shrinks.
        depth = np.maximum(sides[at] * (z[at] - mean) / spread, -5)
        hazard = math.sqrt(2 / math.pi) / erfcx(depth / math.sqrt(2))
        shrink = np.clip(hazard * (hazard - depth), 1e-3, 0.999)
        new, old = (1 - DAMPING) / (spread**2 * (1 / shrink - 1) + noises[at]), DAMPING / variances[at]
        sites[at] = (new * (mean + sides[at] * spread * hazard / shrink) + old * sites[at]) / (new + old)
        variances[at] = 1 / (new + old)
    gp = given(sites, variances)
    return replace(gp, z=np.where(sides, gp.mean(gp.x), z))
