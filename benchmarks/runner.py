"""`bocli run`: `python runner.py [utilisation] [overhead] [memory] [kills]`."""

from __future__ import annotations

import random
import re
import subprocess
import time
from collections import Counter

from studies import cube, events, run_parts, scratch, timed

SQUARES = "awk 'BEGIN { print " + " + ".join(f"({{x{i}}} - 0.3)^2" for i in range(6)) + " }'"


def sweep(command: str | list[str], method: str, trials: int, dimension: int = 1) -> dict:
    return {
        "space": cube(dimension),
        "objective": {"minimize": "y", "command": command},
        "search": {"method": method},
        "budget": {"trials": trials},
    }


def utilisation() -> None:
    """the share of the whole run, start-up included, for which workers are busy, with the default method"""
    for workers, seconds, trials in ((8, 1, 240), (32, 10, 192)):
        with scratch(**sweep(f"sleep {seconds}; {SQUARES}", "gp", trials, 6)) as folder:
            wall = timed(folder, "bocli", "run", "-j", workers).seconds
            print(f"  {workers} workers, {trials} trials of {seconds} s: {trials * seconds / workers / wall:.0%}")


def overhead() -> None:
    """milliseconds a trial, with `echo` as the command and `method: random`"""
    for trials in (500, 5000):
        with scratch(**sweep(["echo", "{x0}"], "random", trials)) as folder:
            wall = timed(folder, "bocli", "run").seconds
            idle = timed(folder, "bocli", "run").seconds
            print(
                f"  {trials} trials: {1000 * wall / trials:.1f} in all, {1000 * (wall - idle) / trials:.1f} "
                "without start-up and the closing summary"
            )


def memory() -> None:
    """peak memory, when the metric comes before much output"""
    for size in ("1K", "1G"):
        with scratch(**sweep(f"echo y={{x0}}; head -c {size} < <(yes 'some output')", "random", 1)) as folder:
            result = timed(folder, "bocli", "run")
            print(f"  {size}B: {result.megabytes:.0f} MB, {result.seconds:.1f} s")


def kills() -> None:
    """SIGKILL at 200 random moments, four in each of 50 sweeps that are then resumed to their end"""
    rng, tally, budget = random.Random(0), Counter(), 150
    for _ in range(50):
        with scratch(**sweep("sleep 0.01; echo {x0}", "random", budget)) as folder:
            acknowledged = set()
            for _ in range(4):
                run = subprocess.Popen(
                    ["bocli", "run", "-j", "3"],
                    cwd=folder,
                    stderr=subprocess.PIPE,
                    text=True,
                    stdout=subprocess.DEVNULL,
                )
                first = run.stderr.readline() if rng.random() < 0.8 else ""  # The rest die as they start.
                time.sleep(rng.uniform(0, 0.1))
                run.kill()
                acknowledged |= set(map(int, re.findall(r"trial (\d+) done", first + run.stderr.read())))
                tally["kills that hit a live run"] += run.wait() == -9
            timed(folder, "bocli", "run", "-j", 3)
            done = [event["id"] for event in events(folder) if event.get("state") == "done"]
            tally.update(
                {
                    "acknowledged": len(acknowledged),
                    "lost": len(acknowledged - set(done)),
                    "recorded twice": len(done) - len(set(done)),
                    "off the budget": int(len(done) != budget),
                }
            )
    print(" ", dict(tally))


if __name__ == "__main__":
    run_parts(utilisation, overhead, memory, kills)
