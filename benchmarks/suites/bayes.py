"""Seconds for 1,000 effective samples, against emcee on the same Python function.

The effective size comes from the scatter of the posterior means over repeated runs, about their
exact values. emcee is given the true posterior to start from, so it pays nothing for burn-in.
"""

import time

import emcee
import numpy as np

import likely as lk
from benchmarks.timing import Row

RUNS = 12
STEPS = 1500
PRIOR_STD = 3.0


def rows():
    for size in (3, 10):
        yield _race(f"linear model, {size} parameters", size, lambda slopes: slopes)
    for size in (3, 10):
        yield _race(f"curved ridge, {size} parameters", size, _bent)


def _bent(point):
    """A change of variables with Jacobian 1, which bends the posterior into a parabola."""
    straight = point.copy()
    straight[..., 1] -= 15 * point[..., 0] ** 2
    return straight


def _race(job, size, straightened):
    rng = np.random.default_rng(size)
    x = rng.normal(size=(100, size)) + 0.5 * rng.normal(size=(100, 1))
    table = np.c_[x, x[:, 1:] @ rng.normal(size=size - 1) + rng.normal(size=100)]

    def log_likelihood(data, point):
        return -0.5 * (data[:, -1] - data[:, :-1] @ straightened(point)) ** 2

    def log_posterior(point):
        return log_likelihood(table, point).sum() - 0.5 * (point @ point) / PRIOR_STD**2

    # The likelihood is normal in the straight variables, so draws from it need only the prior.
    covariance = np.linalg.inv(x.T @ x)
    draws = rng.multivariate_normal(covariance @ x.T @ table[:, -1], covariance, 2_000_000)
    draws = 2 * draws - straightened(draws)
    truth = lk.Samples(draws, np.exp(-0.5 * (draws * draws).sum(axis=1) / PRIOR_STD**2))
    mean, std = truth.mean, truth.std

    def ours(seed):
        prior = {"point": lk.Normal(np.zeros(size), PRIOR_STD)}
        return lk.fit(table, lk.custom(log_likelihood), prior=prior, seed=seed).parameters["point"]

    def theirs(seed):
        walkers = max(4 * size, 32)
        sampler = emcee.EnsembleSampler(walkers, size, log_posterior)
        sampler.random_state = np.random.RandomState(seed).get_state()
        sampler.run_mcmc(truth.sample(walkers, seed), STEPS)
        return sampler.get_chain(flat=True).mean(axis=0)

    def seconds(run):
        began = time.perf_counter()
        errors = (np.array([run(seed) for seed in range(RUNS)]) - mean) / std
        each = (time.perf_counter() - began) / RUNS
        if abs(errors.mean(axis=0)).max() > 0.1:
            raise SystemExit(f"{job}: {run.__name__} missed the posterior mean.")
        return each * 1000 * np.mean(errors**2)

    ours(0)
    return Row(job, seconds(ours), {"emcee": seconds(theirs)}, 2)
