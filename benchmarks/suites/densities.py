"""Histograms beside NumPy's, and kernel densities beside SciPy's and KDEpy's."""

import time

import numpy as np
from KDEpy import FFTKDE
from scipy import special, stats

import likely as lk
from benchmarks.timing import Row, race, timed


def rows():
    rng = np.random.default_rng(0)
    yield from histograms(rng.normal(size=10_000_000))
    yield plane(rng)
    yield from line(*rng.normal(size=(2, 1_000_000)))


def histograms(x):
    def same_counts(ours, theirs):
        return np.allclose(ours.probabilities * theirs[0].sum(), theirs[0], rtol=1e-12)

    def own_counts(ours, theirs):  # the rules for automatic bins differ a little
        return same_counts(ours, np.histogram(x, ours.edges))

    edges, pairs = np.linspace(-6, 6, 101), x.reshape(-1, 2)
    for job, data, bins, peer, agree in (
        ("100 bins", x, 100, lambda: np.histogram(x, 100), same_counts),
        ("100 given bins", x, edges, lambda: np.histogram(x, 100, (-6, 6)), same_counts),
        ("automatic bins", x, "auto", lambda: np.histogram(x, "auto"), own_counts),
        ("50 × 50 bins", pairs, 50, lambda: np.histogramdd(pairs, 50), same_counts),
    ):
        yield race(
            f"histogram, 10M values, {job}",
            lambda data=data, bins=bins: lk.fit(data, lk.histogram(bins)).distribution,
            {"NumPy": peer},
            2,
            agree,
        )


def plane(rng):
    """SciPy's pdf is its quicker method, but it underflows, so the plain sum checks the tails."""
    points = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 2]], 100_000)
    queries = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 2]], 2000)
    queries[:100] *= np.geomspace(2, 50, 100)[:, None]
    family = lk.kernel_density("scott")
    seconds, ours = timed(lambda: lk.fit(points, family).distribution.logpdf(queries))
    began = time.perf_counter()  # once is enough, at seconds a run
    theirs = (peer := stats.gaussian_kde(points.T)).pdf(queries.T)
    peer_seconds = time.perf_counter() - began
    kernel = stats.multivariate_normal(cov=peer.covariance)
    far = [special.logsumexp(kernel.logpdf(x - points), b=1 / len(points)) for x in queries[:100]]
    if (error := abs(ours - np.r_[far, np.log(theirs[100:])]).max()) > 1e-6:
        raise SystemExit(f"The log densities in two dimensions are off by {error:.1e}.")
    job = f"2-D kernel density, 100k points, 2k queries (log error {error:.0e})"
    return Row(job, seconds, {"SciPy": peer_seconds}, 30)


def line(points, queries):
    width = lk.fit(points, lk.kernel_density()).distribution.bandwidth
    few = np.r_[queries.argmin(), queries.argmax(), :30]
    exact = np.log([stats.norm.pdf(x, points, width).mean() for x in queries[few]])
    for job, ours, theirs in ("given bandwidth", width, width), ("chosen bandwidth", "auto", "ISJ"):
        yield race(
            f"1-D kernel density, 1M points, 1M queries, {job} (log error under 1e-6)",
            lambda ours=ours: lk.fit(points, lk.kernel_density(ours)).distribution.pdf(queries),
            {"KDEpy": lambda bw=theirs: np.interp(queries, *FFTKDE(bw=bw).fit(points).evaluate())},
            1,
            lambda a, b: abs(np.log(a[few]) - exact).max() < 1e-6 and abs(a - b).max() < 0.01,
        )
