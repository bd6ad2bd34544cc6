"""The search under `count(…)`: the best recipe of at most 3 of 8 ingredients, against random recipes.

python formulations.py [SEEDS]
"""

import sys

import numpy as np

from bocli import Study

NAMES, MOST, BUDGET = list("ABCDEFGH"), 3, 40


def formulation(kind, seed):
    """A made-up score of the amounts, which run from 0 to 1."""
    rng = np.random.default_rng(seed)
    if kind == "blend":  # Scheffé's quadratic: each ingredient has a worth, and each pair helps or hurts.
        own, pairs = rng.normal(size=8), np.triu(rng.normal(0, 4, (8, 8)), 1)
        return lambda x: own @ x + x @ pairs @ x
    if kind == "match":  # Four properties mix linearly, and are to match those of a hidden recipe.
        properties, hidden = rng.normal(size=(4, 8)), np.zeros(8)
        hidden[rng.choice(8, MOST, replace=False)] = rng.dirichlet([4] * MOST)
        return lambda x: -np.linalg.norm(properties @ (x - hidden))
    gain, dose = rng.normal(0.5, 1, 8), rng.uniform(0.15, 0.7, 8)  # Each additive has its best dose.
    return lambda x: gain @ (x / dose * np.exp(1 - x / dose))


def study(kind, step, seed):
    rules = [f"count({', '.join(f'{name} > 0' for name in NAMES)}) <= {MOST}"]
    return Study(
        {
            "space": {name: {"low": 0, "high": 100, **({"step": step} if step else {})} for name in NAMES},
            "constraints": rules + [f"{' + '.join(NAMES)} == 100"] * (kind != "doses"),
            "objective": {"maximize": "y"},
            "seed": seed,
        }
    )


def random_recipes(kind, step, count=20_000):
    """Any three ingredients, in any amounts."""
    rng, grid = np.random.default_rng(0), (step or 1e-6) / 100
    if kind == "doses":
        amounts = np.round(rng.random((count, MOST)) / grid) * grid
    else:
        cuts = np.sort(np.round(rng.random((count, MOST - 1)) / grid) * grid)
        amounts = np.diff(cuts, prepend=0, append=1)
    return rng.permuted(np.pad(amounts, ((0, 0), (0, len(NAMES) - MOST))), axis=1)


def best_so_far(study, score, count):
    results = []
    for _ in range(count):
        trial = study.suggest()
        results.append(score(np.array([trial.params[name] for name in NAMES]) / 100))
        study.register(trial.id, results[-1])
    return np.maximum.accumulate(results)


def main(seeds):
    print(f"Mean shortfall from the best of many recipes, where the median one's is 1, after 20 and {BUDGET} trials")
    print("kind   step      gp     gp  random random")
    for kind in ("blend", "match", "doses"):
        for step in (None, 5):
            pool, shortfalls = random_recipes(kind, step), []
            for seed in range(seeds):
                score = formulation(kind, seed)
                ours, many = best_so_far(study(kind, step, seed), score, BUDGET), np.array(list(map(score, pool)))
                by_chance = [many.reshape(-1, count).max(axis=1).mean() for count in (20, BUDGET)]
                gaps = np.maximum(many.max() - [ours[19], ours[-1], *by_chance], 0)
                shortfalls.append(gaps / (many.max() - np.median(many)))
            print(f"{kind}  {step or '-':>4} ", *(f"{mean:6.2f}" for mean in np.mean(shortfalls, axis=0)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
