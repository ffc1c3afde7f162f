"""Many columns: factor analysis, its mixtures, and the table model."""

import subprocess
import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import likely as lk
from benchmarks.factor_rows import factor_rows
from benchmarks.timing import race, shown

_SEEDS = range(8)
# In a process of its own, whose peak memory includes Python's and the rows'.
_DEFAULT_FIT = """
import resource, sys, time
import likely as lk
from benchmarks.factor_rows import factor_rows
lk.fit(factor_rows(200, 150, 3))
cells, seconds = factor_rows(1000, int(sys.argv[1]), 10), []
for _ in range(2):
    began = time.perf_counter()
    lk.fit(cells)
    seconds.append(time.perf_counter() - began)
unit = 1 if sys.platform == "darwin" else 1024
print(min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9)
"""


def factor_analysis():
    for factors, strength, target in ("clear", 1, 3), ("faint", 0.1, 0):
        cells = factor_rows(5000, 2000, 20, strength)
        yield race(
            f"factor analysis, 5,000 × 2,000, 20 {factors} factors",
            lambda cells=cells: lk.fit(cells, lk.normal("low_rank", rank=20)),
            {"scikit-learn": lambda cells=cells: FactorAnalysis(20).fit(cells)},
            target,
            # To rounding, which is about 1e-7 in a total of 16 million.
            lambda ours, theirs, cells=cells: (
                ours.log_likelihood >= theirs.score(cells) * len(cells) - 1e-6
            ),
        )


def default_fit():
    def run(width):
        words = sys.executable, "-c", _DEFAULT_FIT, str(width)
        return map(float, subprocess.check_output(words).split())

    run(150)  # so that no compiler counts toward the memory
    (narrow, _), (wide, peak) = run(300), run(3000)
    over = " (over)" * (peak >= 1.5), " (over)" * (wide > 15 * narrow)
    yield f"| default fit, 1,000 × 3,000 | {shown(wide)} | | {peak:.2f} GB | 1.5 GB{over[0]} |"
    yield (
        f"| the same: its cost over 300 columns' | {shown(wide)} | 300 columns {shown(narrow)} | "
        f"{wide / narrow:.3g}× | at most 15×{over[1]} |"
    )


def digits():
    cells, truth = load_digits(return_X_y=True)

    def agreement(clusters):
        return float(np.mean([adjusted_rand_score(truth, clusters(seed)) for seed in _SEEDS]))

    def reduced(seed):
        steps = PCA(20, random_state=seed), GaussianMixture(10, random_state=seed)
        return make_pipeline(*steps).fit_predict(cells)

    family = lk.mixture(lk.normal("low_rank"), 10)
    ours = agreement(lambda seed: lk.fit(cells, family, seed=seed).assign(cells)["component"])
    means = agreement(lambda seed: KMeans(10, random_state=seed).fit_predict(cells))
    yield (
        f"| digits in ten clusters: adjusted Rand index | {ours:.3f} | PCA to 20 and a mixture "
        f"{agreement(reduced):.3f}, k-means {means:.3f} | | 0.78{' (short)' * (ours < 0.78)} |"
    )


def rows():
    yield from factor_analysis()
    yield from default_fit()
    yield from digits()
