"""Writes the folder $FIELD_TABLES from the published data, which docs/benchmarks.md lists.

It needs pandas, simple-hpo-bench, and a folder of clones, each named OWNER+NAME/repo.
"""

from __future__ import annotations

import argparse
import gzip
import io
import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from table_problems import TABLES

OLYMPUS, EDBO, OCHEM = "aspuru-guzik-group/olympus", "b-shields/edbo", "doyle-lab-ucla/ochem-data"
MOOT, RELEASES = "timm/moot", "ChristianKaltenecker/PerformanceEvolution_Website"
KERNELS, TASKSET = "AutoTuningAssociation/benchmark_hub", "machinelearningnuremberg/DPL"
QUANTILE = "geoalgo/A-Quantile-based-Approach-for-Hyperparameter-Transfer-Learning"
MAX_LEVELS = 32


class Maker:
    def __init__(self, clones: Path, out: Path):
        self.clones, self.out = clones, out

    def git(self, repo: str, *words: str) -> bytes:
        return subprocess.check_output(["git", "-C", self.clones / repo.replace("/", "+") / "repo", *words])

    def files(self, repo: str, part: str) -> list[str]:
        return [
            name
            for name in self.git(repo, "ls-tree", "-r", "--name-only", "HEAD").decode().splitlines()
            if part in name
        ]

    def raw(self, repo: str, path: str) -> bytes:
        return self.git(repo, "show", f"HEAD:{path}")

    def csv(self, repo: str, path: str, **options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(self.raw(repo, path)), compression="zip" if path.endswith(".zip") else None, **options
        )

    def write(
        self,
        name: str,
        rows: pd.DataFrame,
        budget: int,
        *,
        lookup: str = "nearest",
        log: Sequence[str] = (),
        features: dict[str, pd.DataFrame] | None = None,
        **facts: Any,
    ) -> None:
        """`rows` has the parameters, `y` (to minimise; NaN for a crash), and perhaps `task`, `cost` and `curve`."""
        rows = rows if "task" in rows else rows.assign(task="only")
        names = [c for c in rows if c not in ("task", "y", "cost", "curve") and rows[c].nunique() > 1]
        rows = rows[["task", *names, *(c for c in ("y", "cost", "curve") if c in rows)]]
        if lookup == "nearest":
            rows = rows.groupby(["task", *names], sort=False, as_index=False).mean()
        space = {}
        for column in names:
            values = rows[column]
            is_number = pd.api.types.is_numeric_dtype(values)
            if is_number and (lookup != "nearest" or facts.get("mixture") or values.nunique() > MAX_LEVELS):
                space[column] = {"low": float(values.min()), "high": float(values.max())} | (
                    {"log": True} if column in log else {}
                )
            else:
                space[column] = {"choices": sorted(values.unique().tolist())}
        stem = name.split("/")[1]
        for column, table in (features or {}).items():
            table = (
                table.loc[space[column]["choices"]]
                .select_dtypes("number")
                .dropna(axis=1)
                .map(lambda x: float(f"{x:.6g}"))
            )
            table.loc[:, table.nunique() > 1].rename_axis(column).to_csv(
                self.out / f"{stem}.{column}.csv", float_format="%.6g"
            )
        rows.to_csv(
            self.out / f"{stem}.csv.gz", index=False, float_format="%.7g", compression={"method": "gzip", "mtime": 0}
        )
        about = {
            "group": name.split("/")[0],
            "budget": budget,
            "lookup": lookup,
            "features": list(features or {}),
            "tasks": rows.task.nunique(),
            "has_cost": "cost" in rows,
            **facts,
            "space": space,
        }
        (self.out / f"{stem}.json").write_text(json.dumps(about) + "\n")

    def olympus(self, name: str, metric: int = 0, sign: int = 1) -> pd.DataFrame:
        folder = f"src/olympus/datasets/dataset_{name}"
        names = [
            parameter["name"] for parameter in json.loads(self.raw(OLYMPUS, f"{folder}/config.json"))["parameters"]
        ]
        table = self.csv(OLYMPUS, f"{folder}/data.csv", header=None, skiprows=int(name == "liquid_dce"))
        return table.iloc[:, : len(names)].set_axis(names, axis=1).assign(y=sign * table[len(names) + metric])

    def olympus_features(self, name: str) -> dict[str, pd.DataFrame]:
        table = self.csv(OLYMPUS, f"src/olympus/datasets/dataset_{name}/descriptors.csv", header=None)
        return {column: part.pivot_table(index=1, columns=2, values=3) for column, part in table.groupby(0)}

    def edbo(self, name: str, described: dict[str, str]) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
        table = self.csv(EDBO, f"experiments/data/{name}/experiment_index.csv").iloc[:, 1:]
        table.columns = [column.removesuffix("_SMILES").lower() for column in table]
        features = {}
        for column, file in described.items():
            numbers = self.csv(EDBO, f"experiments/data/{name}/{file}_dft.csv")
            numbers = numbers.set_index(next(c for c in numbers if c.endswith("_SMILES")))
            features[column] = numbers[[c for c in numbers if not c.endswith(("_MING", "_MAXG", "_MEAN", "_STDEV"))]]
        return table.assign(y=-table.pop("yield")), features

    def kraken(self, ligands: pd.DataFrame) -> pd.DataFrame:
        """Descriptors of the phosphines that the kraken library lists by the same name or SMILES."""
        ids = self.csv(OCHEM, "kraken/identifiers.csv").dropna(subset="id")
        known = {
            str(key).lower(): int(id)
            for column in ("ligand", "smiles", "can_smiles")
            for key, id in zip(ids[column], ids.id)
        }
        numbers = self.csv(OCHEM, "kraken/kraken_features_only.csv").set_index("id")
        found = {
            name: known.get(smiles.lower(), known.get(name.lower()))
            for name, smiles in zip(ligands.ligand_name, ligands.ligand_smiles)
        }
        return pd.DataFrame({name: numbers.loc[id] for name, id in found.items() if id in numbers.index}).T

    def releases(self, system: str, groups: dict[str, list[str]], sign: int = 1) -> pd.DataFrame:
        """Five releases, spread over the system's life. The objective is the run time, and so also the cost."""
        table = self.csv(
            RELEASES, f"PerformanceEvolution_Data/{system}/measurements.csv", sep=";", dtype={"revision": str}
        )
        versions = table.revision.unique()
        table = table[table.revision.isin(versions[np.linspace(0, len(versions) - 1, 5).astype(int)])]
        options = table[
            [column for column in table if table[column].isin([0, 1]).all() and table[column].nunique() > 1]
        ]
        return folded(options, groups).assign(task=table.revision, y=sign * table.performance)

    def moot(self, path: str, metric: str, groups: dict[str, list[str]] | None = None, sign: int = 1) -> pd.DataFrame:
        table = self.csv(MOOT, f"optimize/{path}.csv")
        return folded(table[[c for c in table if c[-1] not in "+-"]], groups or {}).assign(y=sign * table[metric])

    def kernel(self, name: str, named: Sequence[str] = ()) -> pd.DataFrame:
        def one(path: str) -> pd.DataFrame:
            cache = json.loads(gzip.decompress(self.raw(KERNELS, path)))
            table = pd.DataFrame(cache["cache"].values())
            time = pd.to_numeric(table.time, errors="coerce")
            rows = table[cache["tune_params_keys"]].assign(**{c: "method" + table[c].astype(str) for c in named})
            return rows.assign(y=time.where(time < 1e10))

        folder = f"cachefiles/{name}/" if name.endswith("_milo") else f"KernelTuner data/{name}/"
        paths = [
            p for p in self.files(KERNELS, folder) if not any(word in p for word in ("_T4", "_original", "laptop"))
        ]
        return stacked({Path(path).name.split(".")[0]: one(path) for path in paths})

    def taskset(self, chosen: slice) -> pd.DataFrame:
        def one(path: str) -> pd.DataFrame:
            runs = json.loads(self.raw(TASKSET, path))
            curves = np.array([run["valid"]["loss"][1:] for run in runs], dtype=float)
            text = [" ".join(f"{value:.4g}" for value in curve) for curve in curves]
            return (
                pd.DataFrame(run["hp"] for run in runs)
                .assign(
                    beta1=lambda t: 1 - t.beta1,
                    beta2=lambda t: 1 - t.beta2,
                    y=curves[:, -1],
                    curve=text,
                )
                .rename(columns={"beta1": "one_minus_beta1", "beta2": "one_minus_beta2"})
            )

        return stacked(
            {Path(path).stem.split("imdb_")[1]: one(path) for path in self.files(TASKSET, "data/taskset/Fixed")[chosen]}
        )

    def quantile(self, name: str, metric: str, **more: str) -> pd.DataFrame:
        table = self.csv(QUANTILE, f"src/blackbox/offline_evaluations/{name}.csv.zip")
        return table.filter(regex="^hp_|^task$").assign(
            y=table[metric], **{new: table[old] for new, old in more.items()}
        )


def folded(table: pd.DataFrame, groups: dict[str, list[str]]) -> pd.DataFrame:
    """One-hot columns as one parameter: those in `groups`, and those named like `threads_4`. A flag is off or on."""
    table, ladders = table.copy(), {}
    for column in table:
        stem, _, number = column.rpartition("_")
        if number.isdigit():
            ladders.setdefault(stem, []).append(column)
    for stem, columns in ladders.items():
        if len(columns) > 1:
            table[stem] = sum(table.pop(column) * int(column.rpartition("_")[2]) for column in columns)
    for name, columns in groups.items():
        chosen = table[columns].idxmax(axis=1).where(table[columns].any(axis=1), "none")
        table = table.drop(columns=columns).assign(**{name: chosen})
    return table.apply(lambda column: column.map({0: "off", 1: "on"}) if set(column) == {0, 1} else column)


def stacked(tasks: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table.assign(task=task) for task, table in tasks.items()], ignore_index=True)


def by_place(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis([*(f"part{i + 1}" for i in range(table.shape[1] - 1)), "y"], axis=1)


def networks(family: str, datasets: Iterable[str]) -> pd.DataFrame:
    import hpo_benchmarks

    def one(dataset: str) -> pd.DataFrame:
        bench = getattr(hpo_benchmarks, family)(dataset)
        [(metric, direction)] = bench.directions.items()
        return pd.DataFrame(
            {name: levels[int(digit)] for (name, levels), digit in zip(bench.search_space.items(), key)}
            | {
                "y": float(f"{np.mean(run[metric]) if direction == 'minimize' else 1 - np.mean(run[metric]):.4g}"),
                "cost": float(f"{np.mean(run['train_time']):.3g}"),
            }
            for key, run in bench._dataset.items()
        )

    return stacked({dataset: one(dataset) for dataset in datasets})


def summit(make: Maker, name: str, metric: str = "yld") -> pd.DataFrame:
    table = make.csv("sustainable-processes/summit", f"summit/benchmarks/data/{name}.csv", skiprows=[1]).iloc[:, 1:]
    return table.drop(columns=["ton", "yld"], errors="ignore").assign(y=-table[metric])


def write_tables(make: Maker) -> None:
    rows, features = make.edbo("direct_arylation", {"base": "base", "ligand": "ligand-boltzmann", "solvent": "solvent"})
    make.write("chemistry/arylation", rows, 50, features=features)
    table = make.csv(OCHEM, "deebo/amidation.csv")
    make.write(
        "chemistry/amidation",
        table[["base_name", "solvent_name", "activator_name"]].assign(task=table.nucleophile_id, y=-table["yield"]),
        24,
        related=True,
    )
    table = make.csv(OCHEM, "deebo/merck-cn.csv")
    make.write(
        "chemistry/coupling",
        table[["catalyst", "base"]].assign(task=table.electrophile + table.nucleophile, y=-table.relative_count),
        16,
        related=True,
    )
    table = make.csv(OCHEM, "deebo/unused/vbur.csv", encoding="utf-8-sig")
    numbers = make.kraken(table)
    table = table[table.ligand_name.isin(numbers.index)]
    make.write(
        "chemistry/phosphines",
        table[["ligand_name"]].assign(
            task=table.groupby(["chloride_smiles", "boronic_acid_smiles"]).ngroup(), y=-table["yield"]
        ),
        20,
        features={"ligand_name": numbers},
        cold=False,
    )
    make.write(
        "chemistry/reizman",
        stacked({str(i): summit(make, f"reizman_suzuki_case_{i}") for i in (1, 2, 3, 4)}),
        30,
        lookup="forest",
        related=True,
    )
    make.write(
        "chemistry/lipids", stacked({str(i): make.olympus("lnp3", i, sign) for i, sign in enumerate((-1, -1, 1))}), 30
    )
    make.write(
        "chemistry/redoxmers",
        stacked({str(i): make.olympus("redoxmers", i) for i in range(3)}),
        40,
        features=make.olympus_features("redoxmers"),
    )
    make.write(
        "chemistry/solar-dyes", make.olympus("mmli_opv", sign=-1), 50, features=make.olympus_features("mmli_opv")
    )

    make.write("materials/barrel", make.olympus("crossed_barrel", sign=-1), 50)
    make.write("materials/p3ht", make.olympus("p3ht", sign=-1), 40, lookup="forest", mixture=100)
    make.write(
        "materials/catalysts",
        stacked({p: by_place(make.olympus(f"oer_plate_{p}")) for p in ("3496", "3851")}),
        50,
        mixture=1,
    )
    make.write("materials/blend", make.olympus("photo_pce10"), 40, mixture=1)
    make.write("materials/colours", make.olympus("colors_bob"), 30, lookup="forest")
    make.write(
        "materials/pipetting",
        stacked({n: make.olympus(f"liquid_{n}") for n in ("toluene", "dce", "water")}),
        40,
        lookup="forest",
        related=True,
    )
    make.write("materials/snar", make.olympus("snar"), 24, lookup="forest")

    make.write(
        "software/storm-sort",
        stacked(
            {
                "latency": make.moot("config/SS-J", "Latency-"),
                "throughput": make.moot("config/SS-J", "Throughput+", sign=-1),
            }
        ),
        40,
    )
    make.write(
        "software/7z",
        make.moot("systems/7z", "Performance-", {"method": ["lZMA", "lZMA2", "pPMd", "bZip2", "deflate"]}),
        40,
        timed=True,
    )
    make.write(
        "software/vp8",
        make.releases(
            "VP8", {"quality": ["bestQuality", "goodQuality", "rtQuality"], "alt_ref": ["autoAltRef", "noAltRef"]}
        ),
        30,
        timed=True,
        related=True,
    )
    make.write(
        "software/lrzip",
        make.releases("lrzip", {"compression": [f"compression{n}" for n in ("Bzip2", "Gzip", "Lzo", "Lzma")]}),
        30,
        timed=True,
        related=True,
    )
    make.write(
        "software/mariadb",
        make.releases("MariaDB", {"flush": ["fsyncFlush", "dsyncFlush", "directFlush"]}),
        30,
        timed=True,
        related=True,
    )
    make.write("software/convolution", make.kernel("convolution_milo"), 60, timed=True, related=True)
    make.write("software/polygons", make.kernel("pnpoly", named=["between_method", "use_method"]), 50, related=True)

    make.write(
        "training/xgboost",
        make.quantile("XGBoost", "metric_error").groupby("task").head(2000),
        50,
        lookup="forest",
        log_y=True,
        related=True,
    )

    def translation(pair: str) -> pd.DataFrame:
        settings, results = (
            make.csv("Este1le/hpo_nmt", f"datasets/{pair}.{kind}", sep="\t", header=None) for kind in ("hyps", "evals")
        )
        return settings.set_axis(["bpe", "layers", "embed", "hidden", "heads", "lr"], axis=1).assign(
            y=-results[0], cost=results[3] * results[5] / 1e12
        )

    make.write(
        "training/translation", stacked({pair: translation(pair) for pair in ("sw-en", "so-en")}), 30, related=True
    )
    rows = make.taskset(slice(0, None, 2))
    make.write("training/rnn", rows, 50, lookup="leaf", log=list(rows)[:8], related=True)
    make.write("training/fcnet", networks("HPOLib", ["naval_propulsion", "protein_structure"]), 50, related=True)
    make.write("training/mlp", networks("HPOBench", ["car", "vehicle", "kc1", "credit_g"]), 50, related=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    clones = parser.parse_args().clones
    TABLES.mkdir(parents=True, exist_ok=True)
    write_tables(Maker(clones, TABLES))


if __name__ == "__main__":
    main()
