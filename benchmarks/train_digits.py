"""Trains a small network on handwritten digits, and prints its validation loss after each epoch."""

import argparse
import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

parser = argparse.ArgumentParser()
for name in ("rate", "momentum", "decay", "dropout", "scale"):
    parser.add_argument(f"--{name}", type=float)
args = parser.parse_args()

rng = np.random.default_rng(0)
images, labels = np.load("digits.npz").values()
x, y = images / 16 - 0.3, np.eye(10)[labels]
weights = [args.scale * rng.standard_normal(shape) / shape[0] ** 0.5 for shape in ((64, 128), (128, 10))]
velocities = [np.zeros_like(w) for w in weights]


def log_chances(hidden: np.ndarray) -> np.ndarray:
    scores = hidden @ weights[1]
    return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)


for epoch in range(1, 51):
    for rows in rng.permutation(1200).reshape(-1, 12):
        hidden = np.maximum(x[rows] @ weights[0], 0) * (rng.random((12, 128)) > args.dropout) / (1 - args.dropout)
        error = (np.exp(log_chances(hidden)) - y[rows]) / 12
        gradients = x[rows].T @ (error @ weights[1].T * (hidden > 0) / (1 - args.dropout)), hidden.T @ error
        for w, velocity, gradient in zip(weights, velocities, gradients):
            velocity *= args.momentum
            velocity -= args.rate * (gradient + args.decay * w)
            w += velocity
    loss = -(log_chances(np.maximum(x[1200:] @ weights[0], 0)) * y[1200:]).sum(axis=1).mean()
    print(f"epoch={epoch} loss={loss:.5f}", flush=True)
