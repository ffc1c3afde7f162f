"""`python -m benchmarks.imputation [TRIALS] [ROWS]`: whether multiple imputation is proper.

A quarter of each of three predictors is missing, the more often the higher the outcome. A line is
fitted to each imputation, and the fits are pooled: by `lk.combine`, and by R's mice if it is there.
"""

import io
import shutil
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import likely as lk

IMPUTATIONS = 10
TRUTH = pd.Series({"intercept": 1.0, "x": 1.0, "z": 0.5, "yes": 2.0})
MICE = f"""
set.seed(0)
every <- read.csv(file("stdin"))
for (one in split(every[-1], every$trial)) {{
  one$yes <- factor(one$yes)
  fits <- with(mice::mice(one, m = {IMPUTATIONS}, printFlag = FALSE), lm(y ~ x + z + yes))
  found <- summary(mice::pool(fits), conf.int = TRUE)[c("estimate", "2.5 %", "97.5 %")]
  write.table(found, row.names = FALSE, col.names = FALSE)
}}
"""


def gappy_table(rows, seed):
    rng = np.random.default_rng([1, seed])
    x = rng.normal(size=rows)
    z, yes = 0.5 * x + rng.normal(0, 0.75**0.5, rows), 1.0 * (rng.random(rows) < expit(x / 2))
    table = pd.DataFrame({"x": x, "z": z, "yes": yes})
    y = TRUTH["intercept"] + table @ TRUTH[1:] + rng.normal(size=rows)
    chances = expit((y - y.mean()) / y.std() - 1.3).to_numpy()
    return table.mask(rng.random((rows, 3)) < chances[:, None]).assign(y=y)


def ours(table, seed):
    """Each coefficient's estimate and interval."""
    model, rng = lk.fit(table), np.random.default_rng(seed)
    draws = (model.impute(table, draw=True, seed=rng) for _ in range(IMPUTATIONS))
    pooled = lk.combine(lk.fit(one, lk.regression("y")) for one in draws)
    return [(pooled.parameters[name], *pooled.intervals()[name]) for name in TRUTH.index]


def by_mice(tables):
    text = pd.concat(tables, keys=range(len(tables))).droplevel(1).to_csv(index_label="trial")
    printed = subprocess.check_output(["Rscript", "-e", MICE], input=text, text=True)
    return np.loadtxt(io.StringIO(printed)).reshape(len(tables), len(TRUTH), 3)


def measured(found):
    estimates, low, high = np.moveaxis(found, 2, 0)
    inside = (low <= TRUTH.to_numpy()) & (TRUTH.to_numpy() <= high)
    measures = {"coverage": inside, "bias": estimates - TRUTH.to_numpy(), "width": high - low}
    return pd.DataFrame({name: each.mean(axis=0) for name, each in measures.items()}, TRUTH.index)


def main(trials=200, rows=500):
    tables = [gappy_table(rows, seed) for seed in range(trials)]
    found = np.array([ours(table, seed) for seed, table in enumerate(tables)])
    print("likely", measured(found).round(3), sep="\n", flush=True)
    if shutil.which("Rscript"):
        print("mice", measured(by_mice(tables)).round(3), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*map(int, sys.argv[1:]))
