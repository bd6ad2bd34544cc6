"""The default method's priors, weights and penalties. benchmarks/tune.py fits them, and prints `FITTED`."""

from typing import NamedTuple

from bocli.model.embedding import Reliance
from bocli.model.priors import Modes, Trust, Widths


class Policy(NamedTuple):
    """How widely to search. It reads no count of trials, so a study that is extended, or has none, loses nothing."""

    first_exploration: float  # The weight on the model's standard deviation, where plain expected improvement has 1.
    last_exploration: float
    stall_exploration: float  # What is added to that weight, as a share, while no new best comes.
    edge_penalty: float  # In logs, for each parameter at an end of its range. It fades.
    change_penalty: float  # In logs, for each parameter in which every third trial differs from the incumbent.


class Regime(NamedTuple):
    """A kind of problem."""

    modes: Modes
    policy: Policy


class Thrift(NamedTuple):
    """How costs count. These were chosen by hand, on benchmarks/spending.py."""

    power: float  # Of the cost, by which the score is divided while the whole budget is left.
    negligible: float  # A share of the budget that is added to every cost.
    exploration: float  # What is added to the weight of uncertainty, as a share,
    spread: float  # once the logs of the costs have this standard deviation.


class Constants(NamedTuple):
    slope: Regime  # The best may lie anywhere, and often on a bound.
    bowl: Regime  # The ends of the ranges are bad.
    noisy: Regime  # Results are known to vary, by so much that closing in on one of them would chase luck.
    widths: Widths
    bowl_threshold: float  # The evidence of a bowl, in standard errors, at which the two regimes weigh the same,
    bowl_softness: float  # and how much more raises its odds by e.
    bowl_hint: float  # The evidence that it is if all the ranges have a log scale or an inner default.
    coarse_bowl: float  # The weight that the bowl regime keeps where all parameters have few levels.
    loud_noise: float  # The share of the gap from the median result to the best at which the noisy regime has half.

    start_points: float
    start_width: float  # The share of each range over which they spread. Above 1, some lie on its ends.
    horizon: float  # Trials from the first weight of exploration to the last, with 6 more for each parameter.
    patience: float  # Trials without a real gain, for each parameter, after which half of them look elsewhere.
    misfit: float  # There, what the model may be wrong by, in standard deviations for each range from any result.

    local_neighbours: float  # The results that the local model sees, for each parameter.
    local_stretch: float  # 1 would make the leaders' spread round. They are few, so it is trusted only in part.
    local_penalty: float  # In logs, for a point twice as far out as those results.

    front_start_points: float  # With several objectives.
    front_start_width: float
    front_exploration: float
    requirement_exploration: float
    crash_penalty: float  # In logs, for each standard deviation of the crash labels past the margin.
    pending_doubt: float  # Standard deviations by which a pending trial is expected to disappoint.

    predictive_modes: Modes  # For `predict` and `status`, which need no optimum found soon.
    predictive_widths: Widths


FITTED = Constants(
    slope=Regime(
        modes=Modes(
            length=-1.03,
            ladder_length=-0.639,
            choice_length=-0.314,
            joint=0.721,
            main=0.548,
            trend=0.596,
            cross=-2.76,
            noise=-5.82,
            offset=0.358,
            pessimism=0.122,
            curvature=-0.0842,
        ),
        policy=Policy(
            first_exploration=1.42,
            last_exploration=0.897,
            stall_exploration=0.412,
            edge_penalty=-0.116,
            change_penalty=0.507,
        ),
    ),
    bowl=Regime(
        modes=Modes(
            length=-1.06,
            ladder_length=-1.03,
            choice_length=-0.869,
            joint=0.927,
            main=1.26,
            trend=0.915,
            cross=-2.78,
            noise=-9.2,
            offset=-1.5,
            pessimism=1.25,
            curvature=0.292,
        ),
        policy=Policy(
            first_exploration=1.27,
            last_exploration=0.304,
            stall_exploration=0.208,
            edge_penalty=0.569,
            change_penalty=0.279,
        ),
    ),
    noisy=Regime(
        modes=Modes(
            length=-1.05,
            ladder_length=-0.8,
            choice_length=-0.6,
            joint=0.8,
            main=0.5,
            trend=0.3,
            cross=-2.8,
            noise=-3.5,
            offset=0.0,
            pessimism=0.3,
            curvature=0.1,
        ),
        policy=Policy(
            first_exploration=1.2,
            last_exploration=1.2,
            stall_exploration=0.0,
            edge_penalty=0.25,
            change_penalty=0.2,
        ),
    ),
    widths=Widths(
        length=0.622,
        shared_length=0.448,
        variance=1.1,
        trend=1.43,
        noise=2.8,
        offset=2.22,
        curvature=0.487,
        least_offset=0.632,
    ),
    bowl_threshold=1.16,
    bowl_softness=0.301,
    bowl_hint=0.888,
    coarse_bowl=0.516,
    loud_noise=0.01,
    start_points=2.95,
    start_width=0.852,
    horizon=40.4,
    patience=5.83,
    misfit=4.14,
    local_neighbours=4.62,
    local_stretch=0.718,
    local_penalty=148.0,
    front_start_points=5.0,
    front_start_width=0.55,
    front_exploration=0.8,
    requirement_exploration=0.6,
    crash_penalty=242.0,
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

THRIFT = Thrift(power=2.0, negligible=0.005, exploration=0.4, spread=0.5)

# With features of choices.
RELIANCE = Reliance(own=0.15, trend=4.0, redundancy=4.0)

# With earlier studies, today's results choose between these: that they hold, and that each may as well mislead.
TRUSTS = (
    Trust(
        weight=1.1, weight_sd=0.3, inherited=0.5, smoothness=-1, offset=-2, log_odds=0.6, exploration=1.6, penalty=0.75
    ),
    Trust(weight=0, weight_sd=1, inherited=0.5, smoothness=0, offset=-2, log_odds=0, exploration=1, penalty=0),
)
ROUGHNESS, ROUGH_LOG_ODDS = 0.5, 1.5  # Of an earlier study's ladders if they are rough, and that they are.
EARLIER_NOISE = -4.8  # The mode of an earlier study's log noise variance. Ranks are rougher than results.
FIRST_WINNERS = 2  # Earlier winners that are tried before any other point.
