"""Draws docs/convergence.png from the main suite's results: `python plot.py [RESULTS]`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from measure import load, typical_curve
from problems import PROBLEMS

HERE = Path(__file__).parent
COLOURS = {"bocli": "#2563eb", "optuna-gp": "#e8833a", "optuna-tpe": "#6b7280"}

folder = Path(sys.argv[1]) if sys.argv[1:] else HERE / "results"
runs = {name: load(folder / "main" / f"{name}.jsonl") for name in COLOURS}
figure, panels = plt.subplots(5, 6, figsize=(15, 10), layout="constrained")
for panel, problem in zip(panels.flat, PROBLEMS):
    curves = {name: typical_curve(list(runs[name][problem].values())) for name in COLOURS if runs[name][problem]}
    for name, curve in curves.items():
        panel.plot(np.arange(1, len(curve) + 1), curve, color=COLOURS[name], label=name)
    if curves:
        low, high = min(c[-1] for c in curves.values()), max(c[len(c) // 6] for c in curves.values())
        if low > 0 and high > 5 * low:
            panel.set_yscale("log")
        else:
            panel.set_ylim(low - 0.05 * (high - low), high)
    panel.set_title(problem, fontsize=10)
    panel.tick_params(which="both", labelsize=7)
    panel.spines[["top", "right"]].set_visible(False)
figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
figure.supxlabel("evaluations")
figure.supylabel("best value so far (less is better)")
figure.savefig(HERE.parent / "docs" / "convergence.png", dpi=80)
