"""Every number of the default method that was chosen by trial. benchmarks/tune.py fits them, and prints `FITTED`."""

from typing import NamedTuple

from bocli.model.priors import Modes, Widths


class Policy(NamedTuple):
    """How widely to search. Nothing reads the budget, so a study that is extended, or has none, loses nothing."""

    first_exploration: float  # The weight on the model's standard deviation, where plain expected improvement has 1.
    last_exploration: float
    stall_exploration: float  # What is added to that weight, as a share, while no new best comes.
    edge_penalty: float  # In logs, for each parameter at an end of its range. It fades.


class Regime(NamedTuple):
    """A kind of problem."""

    modes: Modes
    policy: Policy


class Constants(NamedTuple):
    slope: Regime  # The best may lie anywhere, and often on a bound.
    bowl: Regime  # The ends of the ranges are bad.
    widths: Widths
    bowl_threshold: float  # The evidence of a bowl, in standard errors, at which the two regimes weigh the same,
    bowl_softness: float  # and how much more raises its odds by e.
    bowl_hint: float  # The evidence that it is if all the ranges have a log scale or an inner default.
    coarse_bowl: float  # The weight that the bowl regime keeps where all parameters have few levels.

    start_points: float
    start_width: float  # The share of each range over which they spread. Above 1, some lie on its ends.
    horizon: float  # Trials from the first weight of exploration to the last, with 6 more for each parameter.
    patience: float  # Trials without a real gain, for each parameter, after which half of them look elsewhere.
    misfit: float  # There, what the model may be wrong by, in standard deviations for each range from any result.

    local_neighbours: float  # The results that the local model sees, for each parameter.
    local_stretch: float  # 1 would make the leaders' spread round. They are few, so it is trusted only in part.
    local_penalty: float  # In logs, for a point twice as far out as those results.

    front_exploration: float  # With several objectives.
    requirement_exploration: float
    crash_penalty: float  # In logs, for each standard deviation of the crash labels past the margin.
    pending_doubt: float  # Standard deviations by which a pending trial is expected to disappoint.

    predictive_modes: Modes  # For `predict` and `status`, where nothing is gained by leaning one way.
    predictive_widths: Widths


FITTED = Constants(
    slope=Regime(
        Modes(
            length=-1.0,
            ladder_length=-0.55,
            choice_length=-0.3,
            joint=0.8,
            main=0.0,
            trend=0.6,
            cross=-2.8,
            noise=-6.5,
            offset=0.0,
            pessimism=0.1,
            curvature=-0.1,
        ),
        Policy(first_exploration=1.35, last_exploration=0.95, stall_exploration=0.35, edge_penalty=0.0),
    ),
    bowl=Regime(
        Modes(
            length=-1.0,
            ladder_length=-0.7,
            choice_length=-0.8,
            joint=1.2,
            main=1.4,
            trend=0.7,
            cross=-2.6,
            noise=-9.0,
            offset=-1.3,
            pessimism=1.2,
            curvature=0.4,
        ),
        Policy(first_exploration=1.15, last_exploration=0.37, stall_exploration=0.35, edge_penalty=0.55),
    ),
    widths=Widths(
        length=0.68,
        shared_length=0.55,
        variance=0.95,
        trend=1.7,
        noise=2.5,
        offset=2.0,
        curvature=0.5,
        least_offset=0.55,
    ),
    bowl_threshold=1.3,
    bowl_softness=0.3,
    bowl_hint=1.0,
    coarse_bowl=0.6,
    start_points=3.4,
    start_width=0.9,
    horizon=35,
    patience=4,
    misfit=5,
    local_neighbours=5.2,
    local_stretch=0.75,
    local_penalty=100,
    front_exploration=0.8,
    requirement_exploration=0.6,
    crash_penalty=300,
    pending_doubt=0.5,
    predictive_modes=Modes(
        length=-1.15,
        ladder_length=-1.15,
        choice_length=-0.7,
        joint=0.2,
        main=0.1,
        trend=-1.2,
        cross=-2.0,
        noise=-4.0,
        offset=0.5,
        pessimism=0.5,
        curvature=0.15,
    ),
    predictive_widths=Widths(
        length=0.7, shared_length=0.7, variance=1.0, trend=1.7, noise=3.0, offset=2.1, curvature=0.5, least_offset=2.0
    ),
)
