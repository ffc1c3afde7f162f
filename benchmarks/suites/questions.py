"""Row-wise questions, against gmr and SciPy."""

import gmr
import numpy as np
from scipy import stats

import likely as lk
from benchmarks.tables import clusters
from benchmarks.timing import race


def rows():
    for width, count in ((2, 3), (8, 16)):
        yield predictions(width, count)
    cells, _ = clusters(10**6, 10, 1)
    normal = lk.fit(cells, lk.normal()).distribution
    peer = stats.multivariate_normal(normal.mean, normal.covariance)
    peers = {"SciPy": lambda: peer.logpdf(cells)}
    yield race(
        "normal logpdf, 1,000,000 × 10", lambda: normal.logpdf(cells), peers, 10, np.allclose
    )


def predictions(width, count):
    cells, _ = clusters(100_000, width, count)
    model = lk.fit(cells, lk.mixture(components=count))
    parts = model.distribution.components
    peer = gmr.GMM(
        count,
        priors=model.distribution.weights,
        means=np.array([part.mean for part in parts]),
        covariances=np.array([part.covariance for part in parts]),
    )
    return race(
        f"predict with intervals, 100,000 × {width}, {count}",
        lambda: model.predict(cells, width - 1),
        {"gmr's means alone": lambda: peer.predict(np.arange(width - 1), cells[:, :-1])},
        3,
        lambda ours, theirs: np.allclose(ours["prediction"], theirs[:, 0], atol=1e-6),
    )
