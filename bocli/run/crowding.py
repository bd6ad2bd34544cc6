"""Trials that are timed while they compete for cores measure each other."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bocli.config import Config
from bocli.core.units import is_timing

TIMING_WORD = r"(run|wall|cpu)?time|sec(ond)?s?|[mun]?s|latency|duration|elapsed|wall|real|speed|throughput|[fqrt]ps"


def free_cores() -> float:
    """Those that this process may use, within a container's quota, and that other work leaves idle."""
    total = os.cpu_count() or 1
    cores: float = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else total
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, quota / period)
    return max(math.floor(min(cores, total - os.getloadavg()[0] + 0.9)), 0)


def timed_metrics(config: Config, units: Mapping[str, str]) -> list[str]:
    """By their names or their units."""
    return [
        name
        for name in config.objective.needed
        if is_timing(units.get(name, "")) or re.search(rf"(?<![a-z])({TIMING_WORD})(?![a-z])", name.lower())
    ]
