"""Cross-validates a support vector regressor. It knows nothing of bocli."""

import argparse

from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

parser = argparse.ArgumentParser(argument_default=argparse.SUPPRESS)
parser.add_argument("--kernel")
parser.add_argument("--C", type=float)
parser.add_argument("--gamma", type=float)
parser.add_argument("--epsilon", type=float)
parser.add_argument("--degree", type=int)

model = make_pipeline(StandardScaler(), SVR(max_iter=100_000, **vars(parser.parse_args())))
print(f"r2: {cross_val_score(model, *load_diabetes(return_X_y=True), cv=5).mean():.5f}")
