"""Coverage and error of prior="pooled" in simulations: `python -m benchmarks.pooling_quality`."""

import sys

import numpy as np

import likely as lk


def shares(rng, codes, groups, spread):
    truth = rng.beta(0.3 * 10 / spread**2, 0.7 * 10 / spread**2, groups)
    return lk.bernoulli(), "p", truth, rng.random(len(codes)) < truth[codes]


def rates(rng, codes, groups, spread):
    truth = rng.gamma(4 / spread**2, spread**2 / 4, groups)
    return lk.poisson(), "rate", truth, rng.poisson(truth[codes])


def waits(rng, codes, groups, spread):
    truth = rng.gamma(4 / spread**2, spread**2 / 4, groups)
    return lk.exponential(), "rate", truth, rng.exponential(1 / truth[codes])


def means(rng, codes, groups, spread):
    truth = rng.normal(10, spread, groups)
    return lk.normal(), "mean", truth, rng.normal(truth[codes], 2)


SIMULATIONS = shares, rates, waits, means


def measured(simulation, groups, repeats, spread=1.0):
    """The coverage of 90% intervals, and the root mean squared errors: pooled, apart and as one."""
    rng, covered, errors = np.random.default_rng(0), [], []
    for _ in range(repeats):
        sizes = np.exp(rng.uniform(0, np.log(100), groups)).astype(int)  # from 1 row to 99
        codes = np.arange(groups).repeat(sizes)
        family, name, truth, values = simulation(rng, codes, groups, spread)
        model = lk.fit({"group": codes, "y": values}, family, by="group", prior="pooled")
        table = model.groups.table(0.9)
        covered.append((table[f"{name}_lower"] <= truth) & (truth <= table[f"{name}_upper"]))
        whole = np.full(groups, lk.fit(values, family).parameters[name])
        errors.append(np.square([table[name], table[f"{name}_raw"], whole] - truth).mean(axis=1))
    return np.mean(covered), *np.sqrt(np.mean(errors, axis=0))


if __name__ == "__main__":
    total = int(sys.argv[1]) if sys.argv[1:] else 4000  # groups in all, for each line
    print("| family | groups | spread | coverage | error: pooled | none | complete |")
    print("| --- " * 7 + "|")
    for simulation in SIMULATIONS:
        for groups in (8, 200):
            for spread in (0.5, 1, 2):
                coverage, *errors = measured(simulation, groups, total // groups, spread)
                cells = simulation.__name__, groups, spread, f"{coverage:.1%}"
                print("|", " | ".join([*map(str, cells), *(f"{e:.3g}" for e in errors)]), "|")
