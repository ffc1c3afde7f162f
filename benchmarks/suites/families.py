"""One-column fits and single questions, against scipy.stats."""

import numpy as np
from scipy import stats

import likely as lk
from benchmarks.timing import Row, race, timed

AT_ZERO = {"floc": 0}
# The family, the truth, SciPy's family with what it must hold fixed, and the target at each size.
FITS = [
    (lk.weibull(), lk.Weibull(1.7, 40), stats.weibull_min, AT_ZERO, {100: 5, 10**6: 10}),
    (lk.student_t(), lk.StudentT(4, 10, 2), stats.t, {}, {100: 5, 10**6: 20}),
    (
        lk.generalized_pareto(),
        lk.GeneralizedPareto(0.2, 3),
        stats.genpareto,
        AT_ZERO,
        {100: 5, 10**6: 2},
    ),
    (lk.normal(), lk.Normal(3, 2), stats.norm, {}, {100: 2, 10**7: 2}),
    (lk.lognormal(), lk.LogNormal(1, 0.5), stats.lognorm, AT_ZERO, {100: 2, 10**7: 2}),
    (lk.exponential(), lk.Exponential(2), stats.expon, AT_ZERO, {100: 2, 10**7: 2}),
    (lk.gamma(), lk.Gamma(2.5, 4), stats.gamma, AT_ZERO, {100: 2, 10**7: 2}),
    (lk.beta(), lk.Beta(2, 5), stats.beta, AT_ZERO | {"fscale": 1}, {100: 2, 10**7: 2}),
    (lk.laplace(), lk.Laplace(1, 2), stats.laplace, {}, {100: 2, 10**7: 2}),
    (lk.uniform(), lk.Uniform(1, 2), stats.uniform, {}, {100: 2, 10**7: 2}),
]
UPDATES = [
    (lk.normal(), lk.NormalInverseGamma(0, 1, 2, 1), [1.0]),
    (lk.bernoulli(), lk.Beta(2, 2), [1]),
    (lk.binomial(10), lk.Beta(2, 2), [4]),
    (lk.poisson(), lk.Gamma(2, 2), [3]),
    (lk.exponential(), lk.Gamma(2, 2), [0.5]),
    (lk.categorical(), lk.Dirichlet({"a": 1, "b": 1}), ["a"]),
    (lk.normal(), lk.NormalInverseWishart([0, 0], 1, 4, np.eye(2)), [[1.0, 2.0]]),
]


def rows():
    for family, truth, peer, fixed, targets in FITS:
        for size, target in targets.items():
            yield fit(family, truth.sample(size, seed=0), peer, fixed, target)
    yield race(
        "make a gamma, and one density",
        lambda: lk.Gamma(2.5, 4).logpdf(0.3),
        {"SciPy": lambda: stats.gamma(2.5, scale=0.25).logpdf(0.3)},
        10,
        np.isclose,
    )
    yardstick = {"SciPy's norm.logpdf": timed(lambda: stats.norm.logpdf(0.3))[0]}
    for family, prior, row in UPDATES:
        model = lk.fit(row, family, prior=prior)
        seconds, _ = timed(lambda model=model, row=row: model.update(row), 0.3)
        yield Row(f"one-row update, {family.name} with {prior._kind}", seconds, yardstick, 1)


def fit(family, x, peer, fixed, target):
    def no_worse(model, found):
        theirs = peer.logpdf(x, *found).sum()
        return model.log_likelihood >= theirs - 1e-10 * abs(theirs)

    peers = {"SciPy": lambda: peer.fit(x, **fixed)}
    return race(
        f"fit {family.name}, {len(x):,}", lambda: lk.fit(x, family), peers, target, no_worse
    )
