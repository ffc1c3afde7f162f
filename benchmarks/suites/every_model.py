"""The other models of several columns, through arrays, pandas and Polars."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import stats
from sklearn.covariance import MinCovDet
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import IsolationForest, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import HuberRegressor, LinearRegression
from sklearn.mixture import BayesianGaussianMixture
from statsmodels.regression.linear_model import OLS

import likely as lk
from benchmarks.tables import clusters, with_gaps
from benchmarks.timing import quick_race, wanted

KINDS = {"array": None, "pandas": pd.DataFrame, "Polars": pl.DataFrame}
SHAPES = [
    *((100, width, "array") for width in (3, 13)),
    *((10**5, width, "array") for width in (3, 13, 50)),
    *((size, 3, kind) for size in (100, 10**5) for kind in ("pandas", "Polars")),
    (10**7, 3, "array"),
]


def rows():
    for size, width, kind in SHAPES:
        name, cells = f"{size:,} × {width}, {kind}", clusters(size, width, 3, seed=4)[0]

        def form(values, kind=kind):
            columns = {f"x{at}": own for at, own in enumerate(values.T)}
            return KINDS[kind](columns) if KINDS[kind] else values

        # On more cells, the peers of the last two would take many minutes.
        for races in (lines, groups, grids) + (tables, others) * (size * width < 2 * 10**6):
            yield from races(name, cells, form)


def close(ours, theirs, tolerance=1e-6):
    return np.allclose(ours, theirs, atol=tolerance)


def lines(name, cells, form):
    data, x, y = form(cells), form(cells[:, :-1]), cells[:, -1]
    target, design = f"x{cells.shape[1] - 1}", np.c_[np.ones(len(y)), cells[:, :-1]]
    peers = {"scikit-learn": lambda: LinearRegression().fit(x, y).intercept_}
    if data is cells:
        peers["NumPy"] = lambda: np.linalg.lstsq(design, y)[0][0]
    yield from quick_race(
        f"fit regression, {name}",
        lambda: lk.fit(data, lk.regression(target)).parameters["intercept"],
        peers,
        close,
    )
    if len(y) < 10**7:
        yield from quick_race(
            f"fit huber regression, {name}",
            lambda: lk.fit(data, lk.regression(target, loss="huber")),
            {"scikit-learn": lambda: HuberRegressor().fit(x, y)},
            lambda ours, theirs: (
                abs(ours.predict(cells, target)["prediction"] - y).mean()
                < 1.1 * abs(theirs.predict(x) - y).mean()
            ),
        )
    model, peer = lk.fit(data, lk.regression(target)), OLS(y, design).fit()
    yield from quick_race(
        f"predict regression, {name}",
        lambda: model.predict(data, target)["upper"],
        {"statsmodels": lambda: peer.get_prediction(design).conf_int(obs=True, alpha=0.1)[:, 1]},
        close,
    )


def groups(name, cells, form):
    classes = (cells[:, 0] > 0) + 1.0 * (cells[:, 1] > np.median(cells[:, 1]))
    if np.bincount(classes.astype(int)).min() <= cells.shape[1] + 1:
        classes = np.arange(len(cells)) % 2.0
    data, x, last = form(np.c_[cells, classes]), form(cells), cells.shape[1]
    model, peer = lk.fit(data, lk.normal(), by=last), QuadraticDiscriminantAnalysis()
    yield from quick_race(
        f"fit a normal by group, {name}",
        lambda: lk.fit(data, lk.normal(), by=last).groups[0].parameters["mean"],
        {"scikit-learn": lambda: peer.fit(x, classes).means_[0]},
        close,
    )
    peer.fit(x, classes)
    yield from quick_race(
        f"predict the group, {name}",
        lambda: model.predict(data, last)["prediction"],
        {"scikit-learn": lambda: peer.predict(x)},
        lambda ours, theirs: np.mean(np.asarray(ours) == theirs) > 0.97,
    )


def grids(name, cells, form):
    if cells.shape[1] > 3:
        return
    data = form(cells)
    yield from quick_race(
        f"fit histogram, {name}",
        lambda: lk.fit(data, lk.histogram(10)).distribution.probabilities.max(),
        {"NumPy": lambda: np.histogramdd(cells, 10)[0].max() / len(cells)},
        lambda ours, theirs: close(ours, theirs, 0.05),
    )
    if len(cells) < 10**7:
        fresh, cells = np.split(cells, [min(len(cells) // 5, 1000)])
        data = form(cells)
        yield from quick_race(
            f"fit kernel_density and held-out densities, {name}",
            lambda: lk.fit(data, lk.kernel_density()).distribution.logpdf(fresh).mean(),
            {"SciPy": lambda: np.log(stats.gaussian_kde(cells.T)(fresh.T)).mean()},
            lambda ours, theirs: ours > theirs - 0.2,
        )


def tables(name, cells, form):
    data, gappy = form(cells), with_gaps(cells, 0.5)

    def fits_as_well(model, peer):
        return model.log_likelihood / model.rows > peer.score(cells) - 0.1 * cells.shape[1]

    yield from quick_race(
        f"fit table, {name}",
        lambda: lk.fit(data),
        {
            "scikit-learn's Bayesian mixture of 8": lambda: BayesianGaussianMixture(
                n_components=8, random_state=0
            ).fit(cells)
        },
        lambda model, peer: len(cells) < 1000 or fits_as_well(model, peer),
    )
    yield from quick_race(
        f"fit table and impute half, {name}",
        lambda: np.asarray(lk.fit(form(gappy)).impute(form(gappy))),
        {"IterativeImputer": lambda: IterativeImputer().fit_transform(gappy)},
        lambda ours, theirs: np.mean((ours - cells) ** 2) < 1.05 * np.mean((theirs - cells) ** 2),
    )
    if any(map(wanted, (f"score table, {name}", f"predict table, {name}"))):
        model, forest = lk.fit(data), IsolationForest(random_state=0).fit(cells)
        yield from quick_race(
            f"score table, {name}",
            lambda: model.score(data)["log_density"],
            {"IsolationForest": lambda: forest.score_samples(cells)},
            lambda ours, theirs: stats.spearmanr(ours, theirs)[0] > 0,
        )
        peer = RandomForestRegressor(random_state=0, n_jobs=-1).fit(
            cells[:2000, 1:], cells[:2000, 0]
        )
        yield from quick_race(
            f"predict table, {name}",
            lambda: model.predict(data, 0)["prediction"],
            {"a random forest's means alone": lambda: peer.predict(cells[:, 1:])},
            lambda ours, theirs: np.corrcoef(ours, theirs)[0, 1] > 0.5,
        )


def others(name, cells, form):
    data = form(cells)
    if len(cells) * cells.shape[1] < 10**6:
        yield from quick_race(
            f"fit robust, {name}",
            lambda: lk.fit(data, lk.robust()).distribution.covariance.trace(),
            {"scikit-learn": lambda: MinCovDet(random_state=0).fit(cells).covariance_.trace()},
            lambda ours, theirs: 1 / 3 < ours / theirs < 3,
        )
    gappy = with_gaps(cells, 0.5)
    if len(cells) > 100:
        yield from quick_race(
            f"fit normal and impute half, {name}",
            lambda: np.asarray(lk.fit(form(gappy), lk.normal()).impute(form(gappy))),
            {"IterativeImputer": lambda: IterativeImputer().fit_transform(gappy)},
            lambda ours, theirs: np.mean((ours - cells) ** 2) < np.mean((theirs - cells) ** 2),
        )
