"""Synthetic tables beside the method of R's synthpop: speed, realism, copying and usefulness."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import likely as lk
from benchmarks.public_tables import (
    BOOST,
    TABLES,
    boosted,
    error_left,
    fitted,
    is_label,
    split,
    worth_asking,
)
from benchmarks.timing import race, wanted

# A child of this process would count its memory too.
_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Donors:
    """A tree for each column given those before it. A cell is copied from a row in its leaf."""

    def __init__(self, table):
        self.table, self.trees = table, []
        columns = [x.cat.codes if is_label(x) else x.fillna(-1e9) for _, x in table.items()]
        self.cells = np.asfortranarray(np.column_stack(columns), np.float32)
        for at, name in list(enumerate(table))[1:]:
            kind = DecisionTreeClassifier if is_label(table[name]) else DecisionTreeRegressor
            tree = kind(min_samples_leaf=5, random_state=0).fit(
                self.cells[:, :at], self.cells[:, at]
            )
            leaves = tree.apply(self.cells[:, :at])
            self.trees.append((tree, leaves.argsort(), np.r_[0, np.bincount(leaves).cumsum()]))

    def sample(self, count):
        rng, made = np.random.default_rng(0), {}
        cells = np.empty((count, self.cells.shape[1]), np.float32, order="F")
        donors = rng.integers(len(self.table), size=count)
        for at, name in enumerate(self.table):
            if at:
                tree, order, starts = self.trees[at - 1]
                leaves = tree.apply(cells[:, :at])
                donors = order[rng.integers(starts[leaves], starts[leaves + 1])]
            cells[:, at], made[name] = self.cells[donors, at], self.table[name].to_numpy()[donors]
        return made


def like(table, cells):
    return pd.DataFrame(
        {c: pd.Series(cells[c], dtype=object).astype(table[c].dtype) for c in table}
    )


def detected(test, drawn):
    """LightGBM's AUC in telling drawn rows from unseen real ones."""
    x = pd.concat([test, drawn], ignore_index=True)
    y, folds = np.arange(len(x)) >= len(test), np.random.default_rng(0).permutation(len(x)) % 3
    guess = np.zeros(len(x))
    for fold in range(3):
        rows = lgb.Dataset(x[folds != fold], y[folds != fold])
        trees = lgb.train(BOOST | {"objective": "binary"}, rows, 100)
        guess[folds == fold] = trees.predict(x[folds == fold], num_threads=1)
    return roc_auc_score(y, guess)


def nearer(train, test, drawn):
    """The share of drawn rows nearer to a training row than to any of as many unseen ones."""
    every = pd.concat([drawn, test, train[: len(test)]], ignore_index=True)
    places = [every.select_dtypes(float).rank(pct=True).fillna(-0.5)]
    places += [pd.get_dummies(every[name]) / 2 for name in every if is_label(every[name])]
    drawn, *real = np.split(np.hstack(places).astype(float), 3)
    unseen, seen = (pairwise_distances_argmin_min(drawn, own, metric="l1")[1] for own in real)
    return np.mean(np.sign(unseen - seen) + 1) / 2


def error(lessons, train, test):
    """Of LightGBM trained on `lessons`, in predicting three columns of real rows."""
    names = np.random.default_rng(0).permutation(worth_asking(train))[:3].tolist()
    return np.mean([error_left(test[n], boosted(lessons, n, test), train[n]) for n in names])


def quality(name):
    train, test = split(name)
    ours, theirs = (
        fitted(train).sample(len(train), seed=0, gaps=True),
        Donors(train).sample(len(train)),
    )
    sides, real = [like(train, cells) for cells in (ours, theirs)], error(train, train, test)
    return [
        *(detected(test, side[: len(test)]) for side in sides),
        *(nearer(train, test, side[: len(test)]) for side in sides),
        *(error(side, train, test) for side in sides),
        real,
    ]


def peak_memory(model, count):
    """Of `likely sample`, in MB, and its seconds."""
    with tempfile.TemporaryDirectory() as folder:
        saved, written = Path(folder, "model.likely"), Path(folder, "rows.parquet")
        model.save(saved)
        words = [sys.executable, "-m", "likely", "sample", saved, "-n", str(count), "-o", written]
        began = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", _PEAK, *words]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10), time.perf_counter() - began


def rows():
    for name in filter(wanted, ("ggplot2/diamonds", "modeldata/wa_churn")):
        train = split(name)[0]
        model, donors, first = fitted(train), Donors(train), train.select_dtypes(float).columns[0]
        yield race(
            f"draw 1,000,000 × {train.shape[1]}, {name}",
            lambda model=model: model.sample(10**6, seed=0, gaps=True),
            {"trees with donors": lambda donors=donors: donors.sample(10**6)},
            3,
            lambda a, b, first=first: abs(np.nanmean(a[first]) / np.nanmean(b[first]) - 1) < 0.02,
        )
    if wanted("memory"):
        megabytes, seconds = peak_memory(lk.fit(split("ggplot2/diamonds")[0]), 10**7)
        yield f"\n10,000,000 × 10 to Parquet: {seconds:.1f} s, {megabytes:.0f} MB (target 1,000)"
    yield "\n| table | detected | peer | nearer | peer | error | peer | error from real rows |"
    yield "| --- " * 8 + "|"
    found = {name: quality(name) for name in TABLES if wanted(f"quality {name}")}
    found |= {"mean": np.mean(list(found.values()), axis=0)} if found else {}
    for name, figures in found.items():
        yield f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |"
