"""Each family of one column with each question, at three sizes, against SciPy and NumPy."""

import numpy as np
import pandas as pd
from scipy import stats

import likely as lk
from benchmarks.tables import with_gaps
from benchmarks.timing import quick_race, wanted

SIZES = 100, 10**5, 10**7
SEARCHED = {"weibull", "student_t", "generalized_pareto", "negative_binomial"}
AT_ZERO = {"floc": 0}


def by_fit(peer, **fixed):
    return lambda x: peer(*peer.fit(x, **fixed))


def counted(make):
    """The estimate by NumPy, made into a distribution of SciPy's."""
    return lambda x: make(x.mean())


def negative_binomial(x):
    from statsmodels.discrete.discrete_model import NegativeBinomial

    log_mean, alpha = NegativeBinomial(x, np.ones(len(x))).fit(disp=0).params
    return stats.nbinom(1 / alpha, 1 / (1 + alpha * np.exp(log_mean)))


# The family, the truth, and the peer's way from values to a frozen SciPy distribution.
FAMILIES = [
    (lk.normal(), lk.Normal(3, 2), by_fit(stats.norm)),
    (lk.lognormal(), lk.LogNormal(1, 0.5), by_fit(stats.lognorm, **AT_ZERO)),
    (lk.exponential(), lk.Exponential(2), by_fit(stats.expon, **AT_ZERO)),
    (lk.gamma(), lk.Gamma(2.5, 4), by_fit(stats.gamma, **AT_ZERO)),
    (lk.beta(), lk.Beta(2, 5), by_fit(stats.beta, **AT_ZERO, fscale=1)),
    (lk.laplace(), lk.Laplace(1, 2), by_fit(stats.laplace)),
    (lk.uniform(), lk.Uniform(1, 2), by_fit(stats.uniform)),
    (lk.weibull(), lk.Weibull(1.7, 40), by_fit(stats.weibull_min, **AT_ZERO)),
    (lk.student_t(), lk.StudentT(4, 10, 2), by_fit(stats.t)),
    (lk.generalized_pareto(), lk.GeneralizedPareto(0.2, 3), by_fit(stats.genpareto, **AT_ZERO)),
    (lk.bernoulli(), lk.Bernoulli(0.3), counted(stats.bernoulli)),
    (lk.binomial(12), lk.Binomial(12, 0.4), counted(lambda mean: stats.binom(12, mean / 12))),
    (lk.poisson(), lk.Poisson(4), counted(stats.poisson)),
    (lk.negative_binomial(), lk.NegativeBinomial(3, 6), negative_binomial),
]


def rows():
    for size in SIZES:
        for family, truth, peer_fit in FAMILIES:
            if any(wanted(f"{job} {family.name}, {size:,}") for job in JOBS):
                yield from races(family, truth.sample(size, seed=0), peer_fit)
        yield from labels(size)


JOBS = "fit", "update", "score", "impute", "sample"


def races(family, x, peer_fit):
    name, model = f"{family.name}, {len(x):,}", lk.fit(x, family)
    peer, gappy = model.distribution.to_scipy(), with_gaps(x, 0.5)
    log_density = getattr(peer, "logpmf", None) or peer.logpdf
    if len(x) < 10**7 or family.name not in SEARCHED:  # those peers would take many minutes
        peers = {"SciPy": lambda: peer_fit(x)}
        yield from quick_race(f"fit {name}", lambda: lk.fit(x, family), peers, same_mean)
        peers = {"SciPy's fit": lambda: peer_fit(x)}
        yield from quick_race(f"update {name}", lambda: model.update(x), peers, same_mean)
    yield from quick_race(
        f"score {name}",
        lambda: model.score(x),
        {"SciPy's density and one tail": lambda: (log_density(x), peer.cdf(x))},
        lambda ours, theirs: np.allclose(ours["log_density"], theirs[0]),
    )
    yield from quick_race(
        f"impute {name}",
        lambda: model.impute(gappy),
        {"pandas": lambda: pd.Series(gappy).fillna(peer.mean()).to_numpy()},
        lambda ours, theirs: np.allclose(ours, theirs, rtol=0.05),
    )
    yield from quick_race(
        f"sample {name}",
        lambda: model.sample(len(x), seed=0),
        {"SciPy": lambda: peer.rvs(len(x), random_state=np.random.default_rng(0))},
        lambda ours, theirs: stats.ks_2samp(ours["x0"][:5000], theirs[:5000]).pvalue > 1e-6,
    )


def same_mean(model, peer):
    return np.isclose(model.distribution.mean, peer.mean(), rtol=0.02)


def labels(size):
    name = f"categorical, {size:,}"
    if not any(wanted(f"{job} {name}") for job in JOBS):
        return
    words, rng = np.array(["north", "south", "east", "west", "none"]), np.random.default_rng(0)
    x = pd.Series(words[rng.integers(5, size=size)], name="x")
    model, shares = lk.fit(x, lk.categorical()), x.value_counts(normalize=True)
    yield from quick_race(
        f"fit {name}",
        lambda: lk.fit(x, lk.categorical()),
        {"pandas": lambda: x.value_counts(normalize=True)},
        lambda ours, theirs: np.isclose(ours.distribution.pdf("east"), theirs["east"]),
    )
    yield from quick_race(
        f"score {name}",
        lambda: model.score(x),
        {"pandas, densities alone": lambda: x.map(np.log(shares))},
        lambda ours, theirs: np.allclose(ours["log_density"], theirs),
    )
    yield from quick_race(
        f"sample {name}",
        lambda: model.sample(size, seed=0),
        {"NumPy": lambda: rng.choice(shares.index.to_numpy(), size, p=shares.to_numpy())},
        lambda ours, theirs: set(ours["x"][:500]) == set(theirs[:500]),
    )
