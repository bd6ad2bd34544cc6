"""The bench workflow, through commands and sheets alone: `python bench.py [campaign] [mixture] [big_sheet]`."""

from __future__ import annotations

import csv
import io
import statistics
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

from problems import DATA, PROBLEMS
from studies import cube, random_points, ripples, run_parts, scratch, timed

MOST = 100


def bring_back(folder: Path, rows: list[dict]) -> float:
    with (folder / "sheet.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return timed(folder, "bocli", "register", "--csv", "sheet.csv").seconds


def plate(folder: Path, count: int) -> list[dict]:
    return list(csv.DictReader(io.StringIO(timed(folder, "bocli", "suggest", "-n", count, "--format", "csv").stdout)))


def experiments_to_99(seed: int) -> float:
    problem = PROBLEMS["lab/arylation"](seed)
    with scratch(space=problem.space, objective={"maximize": "yield"}, seed=seed) as folder:
        for done in range(5, MOST + 1, 5):
            rows = plate(folder, 5)
            for row in rows:
                row["yield"] = -problem.truth(
                    {name: type(spec["choices"][0])(row[name]) for name, spec in problem.space.items()}
                )
            bring_back(folder, rows)
            if max(row["yield"] for row in rows) >= 99:
                return done
    return float("inf")


def campaign() -> None:
    """experiments to a yield of 99 in the arylation table, in whole batches of 5, over 20 seeds"""
    with ThreadPoolExecutor(2) as pool:
        counts = sorted(pool.map(experiments_to_99, range(20)))
    print(f"  median {statistics.median(counts)}: {counts}")


def mixture() -> None:
    """the P3HT table as earlier data, and then 24 suggestions that must sum to 100"""
    *parts, result = (DATA / "p3ht.csv").read_text(encoding="utf-8-sig").splitlines()[0].split(",")
    space = {f"part{i}": {"low": 0, "high": 100, "label": label} for i, label in enumerate(parts)}
    with scratch(
        space=space, objective={"maximize": "y", "labels": {"y": result}}, constraints=[" + ".join(space) + " == 100"]
    ) as folder:
        timed(folder, "bocli", "register", "--csv", (DATA / "p3ht.csv").resolve())
        rows = plate(folder, 24)
        exact = sum(sum(Decimal(row[name]) for name in space) == 100 for row in rows)
        print(f"  after {int(rows[0]['id']) - 1} earlier rows, {exact} of {len(rows)} sum to exactly 100")


def big_sheet() -> None:
    """10,000 rows of 6 parameters, beside one row"""
    rows = [params | {"y": round(ripples(params), 5)} for params in random_points(cube(6), 10_000)]
    for count in (1, 10_000):
        times = []
        for _ in range(5):
            with scratch(space=cube(6)) as folder:
                times.append(bring_back(folder, rows[:count]))
        print(f"  {count}: {statistics.median(times):.2f} s")


if __name__ == "__main__":
    run_parts(campaign, mixture, big_sheet)
