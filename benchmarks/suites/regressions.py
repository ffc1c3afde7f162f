"""Regressions with a family, with standard errors, beside peers that reach the same optimum.

`SHARE=0.2` runs on that share of the rows.
"""

import os
from functools import partial

import glum
import lifelines
import numpy as np
import pandas as pd
import scipy
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import likely as lk
from benchmarks.suites.robust import in_r, require
from benchmarks.timing import race, wanted

SHARE = float(os.environ.get("SHARE", "1"))
LABELS = 1000


def table(rng, rows, width):
    """Correlated predictors, and a linear predictor whose standard deviation is about 0.6."""
    x = rng.normal(size=(rows, width)) + 0.5 * rng.normal(size=(rows, 1))
    frame = pd.DataFrame(x, columns=[f"x{at}" for at in range(width)])
    return frame, x @ rng.normal(0, 0.6 / width**0.5, width)


def ours(data, family):
    model = lk.fit(data, lk.regression("y", family=family))
    return np.array([list(own.values()) for own in (model.parameters, model.standard_errors)])


def agree(mine, theirs):
    """To a hundredth of a standard error, and those to a thousandth of themselves."""
    estimates, errors = mine[:, : theirs.shape[1]]
    return (abs(estimates - theirs[0]) < errors / 100).all() and np.allclose(
        errors, theirs[1], 1e-3
    )


def loosest(peer, answer):
    """The peer at the loosest tolerance that agrees, from its default down."""
    tolerance = next((own for own in (1e-4, 1e-5, 1e-6) if agree(answer, peer(own))), 1e-8)
    return partial(peer, tolerance)


def by_sklearn(make, x, y, indicators, tolerance):
    """It has no standard errors, so they come from the quickest NumPy that we know."""
    whole = x if indicators is None else scipy.sparse.hstack([x, indicators], format="csr")
    fitted = make(tol=tolerance, max_iter=5000).fit(whole, y)
    coefficients = np.r_[fitted.intercept_, fitted.coef_.ravel()]
    linear = coefficients[0] + whole @ coefficients[1:]
    logistic = isinstance(fitted, LogisticRegression)
    root = 0.5 / np.cosh(linear / 2) if logistic else np.exp(linear / 2)
    scaled = np.c_[root, x * root[:, None]]
    information = scaled.T @ scaled
    if indicators is not None:
        crossed = indicators.T @ (scaled * root[:, None])
        information = np.block([[information, crossed.T], [crossed, np.diag(crossed[:, 0])]])
    return np.array([coefficients, np.sqrt(np.linalg.inv(information).diagonal())])


def by_glum(family, frame, y, tolerance):
    fitted = glum.GeneralizedLinearRegressor(
        family=family, alpha=0, drop_first=True, gradient_tol=tolerance
    ).fit(frame, y)
    errors = fitted.std_errors(frame, y, robust=False, dispersion=1, expected_information=True)
    count = len(y)  # it multiplies the covariance by n / (n - p)
    return np.array(
        [np.r_[fitted.intercept_, fitted.coef_], errors * (1 - len(errors) / count) ** 0.5]
    )


def by_statsmodels(model, x, y):
    fitted = model(y, sm.add_constant(x, has_constant="add"), check_rank=False).fit(disp=False)
    return np.array([fitted.params, fitted.bse])


def counts(rng, name, labelled):
    job = f"{name}, {round(500_000 * SHARE):,} × 20" + f" and {LABELS:,} labels" * labelled
    if not wanted(job):
        return
    frame, linear = table(rng, round(500_000 * SHARE), 20)
    x, indicators = np.ascontiguousarray(frame), None
    if labelled:
        codes = rng.integers(LABELS, size=len(frame))
        frame["site"] = pd.Categorical.from_codes(codes, [f"s{k:04}" for k in range(LABELS)])
        linear += rng.normal(0, 0.4, LABELS)[codes]
        indicators = scipy.sparse.eye_array(LABELS, format="csr")[codes][:, 1:]
    if name == "logistic":
        y, family = rng.binomial(1, scipy.special.expit(linear)), lk.bernoulli()
        kinds = partial(LogisticRegression, C=np.inf), "binomial", sm.Logit
    else:
        y, family = rng.poisson(np.exp(linear)), lk.poisson()
        kinds = partial(PoissonRegressor, alpha=0), "poisson", sm.Poisson
    mine = partial(ours, frame.assign(y=y), family)
    peers = {"glum": loosest(partial(by_glum, kinds[1], frame, y), mine())}
    for solver in ["newton-cholesky"] + ["lbfgs"] * (not labelled):  # with labels it is slower
        peer = partial(by_sklearn, partial(kinds[0], solver=solver), x, y, indicators)
        peers[f"scikit-learn {solver}"] = loosest(peer, mine())
    if not labelled:  # it would need the indicators as 4 GB of dense columns
        peers["statsmodels"] = partial(by_statsmodels, kinds[2], x, y)
    yield race(job, mine, peers, 3, agree)


def lifetimes(rng):
    job = f"censored Weibull, {round(200_000 * SHARE):,} × 10"
    if not wanted(job):
        return
    frame, linear = table(rng, round(200_000 * SHARE), 10)
    times, ends = np.exp(linear) * rng.weibull(1.5, len(frame)), rng.exponential(2.5, len(frame))
    frame = frame.assign(y=np.minimum(times, ends), dead=times <= ends)

    def mine():
        return ours(lk.censored("y", observed="dead", data=frame), lk.weibull())

    def by_lifelines():
        fitted = lifelines.WeibullAFTFitter().fit(frame, "y", "dead")
        order = ["Intercept", *frame.columns[:10]]
        return np.array(
            [own["lambda_"][order] for own in (fitted.params_, fitted.standard_errors_)]
        )

    row = race(job, mine, {"lifelines": by_lifelines}, 5, agree)
    call = "survreg(Surv(X[, 11], y) ~ X[, 1:10])"
    seconds, answer = in_r(
        frame.to_numpy(float), call, "coef(m), sqrt(diag(vcov(m)))[1:11]", "survival"
    )
    require(job, agree(mine(), answer.reshape(2, -1)), mine(), answer)
    yield row._replace(peers=row.peers | {"survreg": seconds})


def rows():
    for labelled in False, True:
        for name in "logistic", "Poisson":
            yield from counts(np.random.default_rng(0), name, labelled)
    yield from lifetimes(np.random.default_rng(0))
