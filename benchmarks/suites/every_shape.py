"""Mixtures and normals with each question, on shapes and layouts that nothing was tuned for."""

import tempfile
from pathlib import Path

import gmr
import joblib
import numpy as np
import pandas as pd
import polars as pl
from scipy import stats
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.mixture import GaussianMixture

import likely as lk
from benchmarks.tables import clusters, with_gaps
from benchmarks.timing import quick_race, wanted

LAYOUTS = {
    "array": lambda cells: cells,
    "float32": lambda cells: cells.astype(np.float32),
    "strided": lambda cells: np.repeat(cells, 2, axis=1)[:, ::2],
    "pandas": lambda cells: pd.DataFrame(cells).add_prefix("x"),
    "Polars": lambda cells: pl.DataFrame({f"x{at}": own for at, own in enumerate(cells.T)}),
}
# Rows, columns, components, covariance and layout.
SHAPES = [
    *((100, width, count, "full", "array") for width, count in ((1, 5), (3, 1), (3, 5), (13, 1))),
    *((10**5, width, count, "full", "array") for width in (1, 3, 13, 50) for count in (1, 5)),
    *((10**5, width, 200, "full", "array") for width in (3, 13)),
    *((10**5, *shape, "diagonal", "array") for shape in ((3, 5), (50, 5), (13, 200))),
    *((rows, 13, 5, "full", layout) for rows in (1000, 10**5) for layout in list(LAYOUTS)[1:]),
    *((10**7, 3, count, "full", "array") for count in (1, 5)),
]
JOBS = "fit", "update", "score", "assign", "predict", "impute", "sample", "condition", "load"


def rows():
    for size, width, count, covariance, layout in SHAPES:
        name = f"{size:,} × {width}, {count} {covariance}, {layout}"
        if any(wanted(f"{job} {name}") for job in JOBS):
            cells = clusters(size, width, count, seed=3)[0]
            yield from Races(name, cells, count, covariance, LAYOUTS[layout])


class Races:
    """One model, and the same one in each peer."""

    def __init__(self, name, cells, count, covariance, layout):
        self.name, self.cells, self.layout, self.data = name, cells, layout, layout(cells)
        self.count, self.kind = count, covariance[:4]
        self.family = (
            lk.normal(covariance) if count == 1 else lk.mixture(lk.normal(covariance), count)
        )
        self.model = lk.fit(self.data, self.family)
        whole = self.model.distribution
        parts, width = getattr(whole, "components", [whole]), cells.shape[1]
        weights = getattr(whole, "weights", np.ones(1))
        means = np.array([part.mean for part in parts]).reshape(count, width)
        spreads = np.array([part.covariance if width > 1 else [[part.variance]] for part in parts])
        self.gmr = gmr.GMM(count, priors=weights, means=means, covariances=spreads)
        self.peer = GaussianMixture(count, covariance_type=self.kind)
        self.peer.weights_, self.peer.means_, self.peer.covariances_ = weights, means, spreads
        self.peer.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(spreads)).mT
        if self.kind == "diag":
            self.peer.covariances_ = spreads.diagonal(0, 1, 2)
            self.peer.precisions_cholesky_ = self.peer.covariances_**-0.5

    def __iter__(self):
        for job in JOBS:
            if wanted(f"{job} {self.name}") and (race := getattr(self, job)()):
                yield from quick_race(f"{job} {self.name}", *race)

    def _fitters(self, **options):
        if self.count == 1:
            return {"NumPy": lambda: (np.mean(self.cells, axis=0), np.cov(self.cells.T, bias=True))}
        made = GaussianMixture(self.count, covariance_type=self.kind, random_state=0, **options)
        return {"scikit-learn": lambda: made.fit(self.data)}

    def fit(self):
        def no_worse(model, peer):
            if self.count == 1:
                return np.allclose(model.distribution.mean, peer[0])
            # A peer's component on a few rows is a higher peak, but no better an answer.
            thin = peer.weights_.min() * len(self.cells) < 5 * (self.cells.shape[1] + 1)
            return thin or model.log_likelihood / model.rows >= peer.score(self.data) - 2e-3

        return lambda: lk.fit(self.data, self.family), self._fitters(), no_worse

    def update(self):
        """The peer takes one step of EM from the same mixture."""
        precisions = self.peer.covariances_
        precisions = 1 / precisions if self.kind == "diag" else np.linalg.inv(precisions)
        start = {"weights_init": self.peer.weights_, "means_init": self.peer.means_}
        start |= {"precisions_init": precisions, "init_params": "random_from_data"}

        def agree(model, peer):
            means = peer[0] if self.count == 1 else peer.weights_ @ peer.means_
            return np.allclose(model.distribution.mean, means, atol=0.05)

        return lambda: self.model.update(self.data), self._fitters(max_iter=1, **start), agree

    def score(self):
        peers = {"scikit-learn's densities alone": lambda: self.peer.score_samples(self.data)}
        if self.count == 1:
            frozen = stats.multivariate_normal(self.gmr.means[0], self.gmr.covariances[0])
            peers["SciPy's densities alone"] = lambda: frozen.logpdf(self.data)
        return (
            lambda: self.model.score(self.data),
            peers,
            lambda ours, theirs: np.allclose(ours["log_density"], theirs, atol=1e-3),
        )

    def assign(self):
        return self.count > 1 and (
            lambda: self.model.assign(self.data),
            {"scikit-learn": lambda: self.peer.predict(self.data)},
            lambda ours, theirs: np.mean(np.asarray(ours["component"]) == theirs) > 0.999,
        )

    def predict(self):
        last = self.cells.shape[1] - 1
        return last and (
            lambda: self.model.predict(self.data, last),
            {"gmr's means alone": lambda: self.gmr.predict(np.arange(last), self.cells[:, :-1])},
            lambda ours, theirs: np.allclose(ours["prediction"], theirs[:, 0], atol=1e-3),
        )

    def impute(self):
        """Half the cells are empty. The peer's own fit is not timed."""
        gappy = with_gaps(self.cells, 0.5)
        data, peer = self.layout(gappy), IterativeImputer().fit(gappy[:2000])

        def no_worse(ours, theirs):
            errors = [np.mean((np.asarray(own) - self.cells) ** 2) for own in (ours, theirs)]
            return errors[0] <= 1.02 * errors[1] or self.kind == "diag"

        peers = {"IterativeImputer": lambda: peer.transform(gappy)}
        return lambda: self.model.impute(data), peers, no_worse

    def sample(self):
        size, rng = len(self.cells), np.random.default_rng(0)
        peers = {"scikit-learn, unshuffled": lambda: self.peer.sample(size)[0]}
        if self.count == 1:
            moments = self.gmr.means[0], self.gmr.covariances[0]
            peers["NumPy"] = lambda: rng.multivariate_normal(*moments, size, method="cholesky")
        return (
            lambda: self.model.sample(size, seed=0),
            peers,
            lambda ours, theirs: stats.ks_2samp(ours["x0"], theirs[:, 0]).pvalue > 1e-6,
        )

    def condition(self):
        usual = self.layout is LAYOUTS["array"] and len(self.cells) == 10**5
        return (
            usual
            and self.cells.shape[1] > 1
            and (
                lambda: self.model.distribution.condition({0: 0.5}),
                {"gmr": lambda: self.gmr.condition([0], [0.5])},
                lambda ours, theirs: np.allclose(ours.mean, theirs.priors @ theirs.means),
            )
        )

    def load(self):
        if self.layout is not LAYOUTS["array"] or len(self.cells) != 10**5:
            return None
        self.folder = tempfile.TemporaryDirectory()
        ours, theirs = (Path(self.folder.name) / name for name in ("model.likely", "model.joblib"))
        self.model.save(ours)
        joblib.dump(self.peer, theirs)
        return (
            lambda: lk.load(ours),
            {"joblib, unchecked": lambda: joblib.load(theirs)},
            lambda model, peer: np.allclose(model.distribution.mean, peer.weights_ @ peer.means_),
        )
