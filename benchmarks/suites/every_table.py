"""The table model's jobs through each interface, on public tables that nothing was tuned for."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import IsolationForest

import likely as lk
from benchmarks.public_tables import error_left, is_label, lightgbm_trees, split
from benchmarks.timing import quick_race, wanted
from likely.threads import thread_count

# Each with a number to predict.
TABLES = {
    "DAAG/tinting": "it",
    "mosaicData/SaratogaHouses": "price",
    "Stat2Data/MathPlacement": "PlcmtScore",
    "Ecdat/HI": "whrswk",
    "nycflights13/flights": "arr_delay",
}
MOST_ROWS, MOST_ERROR = 100_000, 1.15  # the second is over the peer's
SCRIPT = """
import sys, lightgbm, pandas as pd
rows = pd.read_csv("gaps.csv")
rows = rows.astype({name: "category" for name in rows.select_dtypes(exclude="number")})
filled = rows.copy()
for name, cells in rows.items():
    x, known = rows.drop(columns=name), cells.notna()
    model = lightgbm.LGBMClassifier if cells.dtype == "category" else lightgbm.LGBMRegressor
    filled.loc[~known, name] = model(verbose=-1).fit(x[known], cells[known]).predict(x[~known])
filled.to_csv("theirs.csv", index=False)
"""


def coded(table):
    codes = {n: c.cat.codes.where(c.notna()) for n, c in table.items() if is_label(c)}
    return table.assign(**codes).to_numpy(float)


LAYOUTS = {"pandas": lambda table: table, "Polars": pl.from_pandas, "array": coded}


def rows():
    for name, target in TABLES.items():
        train, test = split(name, MOST_ROWS)
        title = f"{name.partition('/')[2]}, {len(train):,} × {train.shape[1]}"
        if any(wanted(f"{job} {title} {how}") for job in Races.JOBS for how in (*LAYOUTS, "CSV")):
            yield from Races(title, train, test, target)


class Races:
    """The model is fitted to four fifths of a table, and asked about the rest."""

    JOBS = "fit", "predict", "impute", "score"

    def __init__(self, title, train, test, target):
        self.title, self.train, self.test, self.target = title, train, test, target
        self.gappy = test.mask(np.random.default_rng(0).random(test.shape) < 0.2)
        self.trees = self._boosted()

    def __iter__(self):
        for how, self.layout in LAYOUTS.items():
            self.names = {n: f"x{at}" if how == "array" else n for at, n in enumerate(self.train)}
            labels = {self.names[n]: "label" for n, c in self.train.items() if is_label(c)}
            self.family = lk.table(types=labels if how == "array" else {})
            self.model = lk.fit(self.layout(self.train), self.family)
            for job in self.JOBS[how != "pandas" :]:
                yield from quick_race(f"{job} {self.title}, {how}", *getattr(self, job)())
        with tempfile.TemporaryDirectory() as folder:
            yield from quick_race(f"fit and impute {self.title}, CSV", *self.commands(Path(folder)))

    def fit(self):
        def no_worse(model, trees):
            ours = model.predict(self.test, self.target)
            return self._no_worse(ours, self._predicted(trees, self.target, self.test))

        return lambda: lk.fit(self.train), {"LightGBM": self._boosted}, no_worse

    def predict(self):
        data, name = self.layout(self.test), self.names[self.target]
        peer = {"LightGBM's means": lambda: self._predicted(self.trees, self.target, self.test)}
        return lambda: self.model.predict(data, name), peer, self._no_worse

    def impute(self):
        data = self.layout(self.gappy)

        def theirs():
            gaps = ((name, self.gappy[cells.isna()]) for name, cells in self.gappy.items())
            return {name: self._predicted(self.trees, name, rows) for name, rows in gaps}

        def no_worse(ours, theirs):
            at, empty = list(self.test).index(self.target), self.gappy[self.target].isna()
            fills = np.asarray(ours)[empty, at].astype(float)
            return self._error(fills, empty) <= MOST_ERROR * self._error(theirs[self.target], empty)

        return lambda: self.model.impute(data), {"LightGBM": theirs}, no_worse

    def score(self):
        data, cells = self.layout(self.test), coded(self.test)
        forest = IsolationForest(random_state=0).fit(coded(self.train))
        return (
            lambda: self.model.score(data),
            {"Isolation Forest": lambda: forest.score_samples(cells)},
            lambda ours, theirs: np.corrcoef(ours["tail_probability"], theirs)[0, 1] > 0,
        )

    def commands(self, folder):
        few = [n for n, c in self.train.items() if not is_label(c) or c.nunique() <= 20]
        table = self.train[few]
        table.mask(np.random.default_rng(0).random(table.shape) < 0.2).to_csv(
            folder / "gaps.csv", index=False
        )

        def run(*commands):
            for words in commands:
                subprocess.run(
                    [sys.executable, *words], check=True, capture_output=True, cwd=folder
                )

        def no_worse(*_):
            ours, theirs = (
                error_left(table[self.target], pd.read_csv(path)[self.target], table[self.target])
                for path in (folder / "ours.csv", folder / "theirs.csv")
            )
            return ours <= MOST_ERROR * theirs

        ours = "fit gaps.csv -o model", "impute model gaps.csv -o ours.csv"
        commands = [["-m", "likely", *words.split()] for words in ours]
        return lambda: run(*commands), {"a LightGBM script": lambda: run(["-c", SCRIPT])}, no_worse

    def _boosted(self):
        return {n: lightgbm_trees(self.train, n, num_threads=thread_count()) for n in self.train}

    def _predicted(self, trees, name, rows):
        return trees[name].predict(rows.drop(columns=name), num_threads=thread_count())

    def _no_worse(self, ours, theirs):
        return self._error(ours["prediction"]) <= MOST_ERROR * self._error(theirs)

    def _error(self, guesses, rows=slice(None)):
        return error_left(self.test[self.target][rows], guesses, self.train[self.target])
