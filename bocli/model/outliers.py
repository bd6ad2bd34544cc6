"""Keeps one wild result, such as a typo or a run that diverged, from spoiling a model of all the others."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bocli.model.arrays import Array, Indices
from bocli.model.fit import Fit
from bocli.model.gp import GP
from bocli.model.kernel import nearest_gaps

FEWEST = 8  # Results, for calling one of them wild.
SUSPECT = 5  # Times the typical misfit.
WILD = 6  # Standard deviations from what the other results predict.
LEAST = 1  # Standard deviations of all the results. A smaller miss does no harm.
NEAR = 0.12  # In ranges.


def without_outlier(model_of: Callable[[Indices], Fit], order: Indices, y: Array) -> tuple[Fit, int | None]:
    """The model of the results `y` in `order`, less one that the others rule out; and that one."""
    model = model_of(order)
    if (place := _suspect(model.gp)) is None:
        return model, None
    others = model_of(np.delete(order, place))
    mean, sd = others.gp.predict_result(model.gp.x[[place]])
    is_wild = abs(others.warp.of(y[order[place]]) - mean[0]) > max(WILD * sd[0], LEAST)
    return (others, int(order[place])) if is_wild else (model, None)


def _suspect(gp: GP) -> int | None:
    """The result that fits far worse than is typical. The fit has bent to meet it, so a stiffer GP judges that."""
    if len(gp.z) < FEWEST:
        return None
    stiff = replace(gp.kernel, lengths=np.maximum(gp.kernel.lengths, 0.4 * math.sqrt(gp.x.shape[1])))
    mean, sd = GP.given(stiff, gp.prior_mean, gp.x, gp.z, 0.1).leave_one_out()
    misfits = np.abs(gp.z - mean) / sd
    place = int(misfits.argmax())
    # A surprisingly good result far from all others is news: it may be another basin.
    [gap] = nearest_gaps(gp.x[[place]], np.delete(gp.x, place, axis=0), gp.kernel.unordered)
    is_news = gp.z[place] < mean[place] and gap > NEAR
    stands_out = misfits[place] > SUSPECT * np.median(misfits) and abs(gp.z[place] - mean[place]) > LEAST
    return place if stands_out and not is_news else None
