"""Shapes of work that are hard for us: many components, few rows, counts, and a cold start."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

import likely as lk
from benchmarks.suites.every_shape import LAYOUTS, Races
from benchmarks.tables import clusters
from benchmarks.timing import race, shown, timed, wanted

EXAMPLES = Path(__file__).parent.parent.parent / "examples"
COUNTS = (
    (lk.bernoulli(), lk.Bernoulli(0.3)),
    (lk.binomial(12), lk.Binomial(12, 0.4)),
    (lk.poisson(), lk.Poisson(4)),
    (lk.poisson(), lk.Poisson(900)),
)
DEMO = (
    f"fit {EXAMPLES}/penguins.csv -o penguins.likely",
    f"report penguins.likely {EXAMPLES}/penguins.csv -o penguins.html",
    f"audit {EXAMPLES}/spoiled-penguins.csv -o audit.html",
)


def rows():
    for job in diagonal, many_components, few_rows, counts, first_run:
        if wanted(job.__name__):
            yield from job()


def diagonal():
    cells, family = clusters(40_000, 39, 40, seed=7)[0], lk.mixture(lk.normal("diagonal"), 40)
    peer = GaussianMixture(40, covariance_type="diag", random_state=0)
    yield race(
        "fit and score, 40,000 × 39, 40 diagonal",
        lambda: lk.fit(cells, family).score(cells)["log_density"],
        {"scikit-learn's densities alone": lambda: peer.fit(cells).score_samples(cells)},
        4,
        lambda ours, theirs: ours.mean() >= theirs.mean() - 1e-3,
    )


def many_components():
    for width in (3, 13):
        races = Races("", clusters(10**5, width, 200, seed=7)[0], 200, "full", LAYOUTS["array"])
        ours, peers, agree = races.impute()
        yield race(f"impute half of 100,000 × {width}, 200", ours, peers, 2, agree)


def few_rows():
    for count, layout in (3, "array"), (5, "array"), (5, "pandas"), (8, "array"):
        races = Races("", clusters(1000, 13, count, seed=7)[0], count, "full", LAYOUTS[layout])
        ours, peers, agree = races.fit()
        yield race(f"default fit, 1,000 × 13, {count}, {layout}", ours, peers, 1.5, agree)


def counts():
    for family, truth in COUNTS:
        for kind in np.int64, np.float64:
            x = truth.sample(10**7, seed=0).astype(kind)
            yield race(
                f"fit 10,000,000 of {truth}, {kind.__name__}",
                lambda x=x, family=family: lk.fit(x, family).distribution.mean,
                {"their mean": x.mean},
                0.7,
                np.isclose,
            )


def first_run():
    """The time spent compiling is that of a first run, less that of a later one."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder}

        def demo():
            for words in DEMO:
                command = [sys.executable, "-m", "likely", *words.split()]
                subprocess.run(command, check=True, capture_output=True, **options)

        cold = timed(demo, warm_up=False)[0]
        spent = cold - (warm := timed(demo)[0])
    job = f"compiling for `make demo`, which then takes {shown(warm)}"
    yield f"| {job} | {shown(spent)} | | | 10 s{' (over)' * (spent > 10)} |"
