"""Stands in for a training script."""

import argparse
import math

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, required=True)
parser.add_argument("--layers", type=int, required=True)
parser.add_argument("--optimizer", required=True)
parser.add_argument("--momentum", type=float, default=0)
args = parser.parse_args()

loss = 0.1 + 0.1 * (math.log10(args.lr) + 1.7) ** 2 + 0.2 * math.log(args.layers / 5) ** 2
loss += 0.05 if args.optimizer == "adam" else 0.5 * (args.momentum - 0.8) ** 2
print(f"loss={loss:.5f}")
