"""Every family, with rows from a known truth, and the invariant that makes each feature right."""

import functools
import runpy
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats

import likely as lk

ROWS = 600
SPREAD = np.array([[2, 0.6], [0.6, 1]])
PAIR = lk.MultivariateNormal([1, 2], SPREAD)
APART = lk.MultivariateNormal([9, -3], SPREAD)
CLUSTERS = lk.Mixture([0.6, 0.4], [PAIR, APART])
ROUND = lk.Mixture([0.6, 0.4], [lk.MultivariateNormal(at, [1, 1]) for at in ([0, 0], [8, 5])])
LABELS = lk.ProbabilityTable({"a": ["p", "q"], "b": ["r", "s"]}, [[0.4, 0.1], [0.2, 0.3]])
COINS = [lk.Product([lk.Bernoulli(p)] * 5) for p in (0.1, 0.85)]
FACTORS = [
    lk.LowRankNormal(np.arange(5) * step, [[2], [1], [-1], [1], [3]], [1, 0.5, 2, 1, 1])
    for step in (1, 5)
]
WIDE, POSITIVE = lk.Normal(0, 30), lk.LogNormal(0, 3)
WIDE_PAIR = lk.MultivariateNormal([0, 0], [900, 900])


class Case(NamedTuple):
    """`exact` is whether the fit is free of chance, and `priors` has one for each parameter."""

    family: Any
    truth: Any
    priors: Any = None
    exact: bool = True


class Line:
    """`a` from `at(line)`. The line has a slope in `b`, and perhaps an intercept for each `c`."""

    def __init__(self, at, sites=None):
        self.at, self.sites = at, sites

    def sample(self, n, seed):
        rng = np.random.default_rng(seed)
        b = rng.normal(size=n)
        rest = {"b": b} | ({"c": self.sites(n, rng) * 1.0} if self.sites else {})
        return {"a": self.at(b + np.sin(rest.get("c", 0))).rvs(random_state=rng)} | rest

    def logpdf(self, cells):
        given = self.at(cells[:, 1] + (np.sin(cells[:, 2]) if self.sites else 0))
        return (given.logpdf if hasattr(given, "logpdf") else given.logpmf)(cells[:, 0])


class Costs(NamedTuple):
    """0, or else a lognormal. Both parts depend on the line."""

    line: Any

    def rvs(self, random_state):
        zero = random_state.random(len(self.line)) < scipy.special.expit(-1 - self.line)
        return np.where(zero, 0, random_state.lognormal(self.line / 2, 0.5))

    def logpdf(self, x):
        zero = scipy.special.expit(-1 - self.line)
        above = scipy.stats.lognorm(0.5, scale=np.exp(self.line / 2)).pdf(x)
        return np.log(np.where(x == 0, zero, (1 - zero) * above))


def _few_sites(n, rng):
    return rng.integers(6, size=n)


def _sites_in_turn(n, rng):
    """Half the rows have half the sites, on whose number an intercept's error depends."""
    return np.arange(n) // 50


def _lives(line):
    return scipy.stats.weibull_min(2, scale=np.exp(1 + line / 2))


def _counts(line):
    return scipy.stats.poisson(np.exp(1 + line / 2))


def _normal_rows(data, mean, std):
    return -(((data["a"] - mean) / std) ** 2 + np.log(2 * np.pi * std**2)) / 2


def _mixed(family, *parts, **options):
    return Case(lk.mixture(family, 2, **options), lk.Mixture([0.6, 0.4], parts), exact=False)


NORMAL_PRIORS = {"mean": WIDE, "std": POSITIVE}
CASES = {
    "`table`": Case(lk.table(), CLUSTERS, exact=False),
    "`normal`, one column": Case(lk.normal(), lk.Normal(3, 2), NORMAL_PRIORS),
    "`normal`, several": Case(
        lk.normal(),
        PAIR,
        {"mean": WIDE_PAIR, "covariance": lk.InverseWishart(4, SPREAD)},
    ),
    '`normal("diagonal")`': Case(
        lk.normal("diagonal"),
        lk.MultivariateNormal([1, 2], [2, 1]),
        {"mean": WIDE_PAIR, "covariance": lk.Product([POSITIVE] * 2)},
    ),
    '`normal("low_rank")`': Case(lk.normal("low_rank"), FACTORS[0], exact=False),
    "`student_t`, one column": Case(
        lk.student_t(), lk.StudentT(4, 10, 2), {"df": POSITIVE, "location": WIDE, "scale": POSITIVE}
    ),
    "`student_t`, several": Case(lk.student_t(), lk.MultivariateStudentT(4, [1, 2], SPREAD)),
    "`lognormal`": Case(
        lk.lognormal(), lk.LogNormal(1, 0.5), {"log_mean": WIDE, "log_std": POSITIVE}
    ),
    "`exponential`": Case(lk.exponential(), lk.Exponential(0.3), {"rate": POSITIVE}),
    "`gamma`": Case(lk.gamma(), lk.Gamma(2.5, 4), {"shape": POSITIVE, "rate": POSITIVE}),
    "`weibull`": Case(lk.weibull(), lk.Weibull(1.7, 40), {"shape": POSITIVE, "scale": POSITIVE}),
    "`generalized_pareto`": Case(
        lk.generalized_pareto(),
        lk.GeneralizedPareto(0.2, 3),
        {"shape": lk.Normal(0, 1), "scale": POSITIVE},
    ),
    "`beta`": Case(lk.beta(), lk.Beta(2, 5), {"a": POSITIVE, "b": POSITIVE}),
    "`laplace`": Case(lk.laplace(), lk.Laplace(1, 2), {"location": WIDE, "scale": POSITIVE}),
    "`uniform`": Case(lk.uniform(), lk.Uniform(-1, 3), {"low": WIDE, "high": WIDE}),
    "`bernoulli`": Case(lk.bernoulli(), lk.Bernoulli(0.3), {"p": lk.Uniform(0.1, 0.9)}),
    "`binomial`": Case(lk.binomial(12), lk.Binomial(12, 0.4), {"p": lk.Uniform(0.1, 0.9)}),
    "`poisson`": Case(lk.poisson(), lk.Poisson(4), {"rate": POSITIVE}),
    "`negative_binomial`": Case(
        lk.negative_binomial(), lk.NegativeBinomial(3, 6), {"size": POSITIVE, "mean": POSITIVE}
    ),
    "`multinomial`": Case(lk.multinomial(), lk.Multinomial(6, [0.2, 0.3, 0.5])),
    "`categorical`, one column": Case(lk.categorical(), lk.Categorical({"p": 0.3, "q": 0.7})),
    "`categorical`, several": Case(lk.categorical(), LABELS),
    "`mixture` of normals": _mixed(lk.normal(), PAIR, APART),
    "the same, diagonal": _mixed(lk.normal("diagonal"), *ROUND.components),
    "the same, low rank": _mixed(lk.normal("low_rank", rank=1), *FACTORS),
    "the same, shared covariance": _mixed(lk.normal(), PAIR, APART, shared_covariance=True),
    "the same, with a background": _mixed(lk.normal(), PAIR, APART, background=True),
    "the same, low rank and shared": _mixed(
        lk.normal("low_rank", rank=1), *FACTORS, shared_covariance=True
    ),
    "the same, low rank with a background": _mixed(
        lk.normal("low_rank", rank=1), *FACTORS, background=True
    ),
    "`mixture` of Student t": _mixed(
        lk.student_t(), *(lk.MultivariateStudentT(5, at, SPREAD) for at in ([0, 0], [14, 3]))
    ),
    "`mixture` of gammas": _mixed(lk.gamma(), lk.Gamma(8, 8), lk.Gamma(40, 4)),
    "`mixture` of Rayleighs": _mixed(lk.rayleigh(), lk.Rayleigh(1), lk.Rayleigh(12)),
    "`mixture` of Poissons": _mixed(lk.poisson(), lk.Poisson(2), lk.Poisson(15)),
    "`mixture` of Bernoullis": _mixed(lk.bernoulli(), *COINS),
    "`robust`": Case(lk.robust(), PAIR, exact=False),
    '`robust("huber")`': Case(lk.robust("huber"), PAIR),
    "`regression`": Case(
        lk.regression("b"), PAIR, {"intercept": WIDE, "a": WIDE, "scale": POSITIVE}
    ),
    "`regression`, robust loss": Case(lk.regression("b", loss="tukey"), PAIR),
    "`regression`, yes or no": Case(
        lk.regression("b", family=lk.bernoulli()),
        lk.Mixture([0.6, 0.4], [lk.Product([lk.Normal(k, 1), lk.Bernoulli(k)]) for k in (0, 1)]),
        {"coefficients": WIDE},
    ),
    "`regression`, pooled": Case(
        lk.regression("a", pooled="c"), Line(scipy.stats.norm, _few_sites)
    ),
    "`regression`, a count": Case(lk.regression("a", family=lk.poisson()), Line(_counts)),
    "`regression`, a pooled count": Case(
        lk.regression("a", family=lk.poisson(), pooled="c"), Line(_counts, _sites_in_turn)
    ),
    "`regression`, a pooled lifetime": Case(
        lk.regression("a", family=lk.weibull(), pooled="c"), Line(_lives, _sites_in_turn)
    ),
    "`regression`, a hurdle": Case(
        lk.regression("a", family=lk.hurdle(lk.lognormal())), Line(Costs)
    ),
    "`regression`, a lifetime": Case(
        lk.regression("a", family=lk.weibull()),
        Line(_lives),
        {"coefficients": WIDE, "shape": POSITIVE},
    ),
    "`hurdle`": Case(
        lk.hurdle(lk.lognormal()),
        lk.Hurdle(0.3, lk.LogNormal(1, 0.5)),
        {"zero": lk.Beta(1, 1), "log_mean": WIDE, "log_std": POSITIVE},
    ),
    "`hurdle` of counts": Case(
        lk.hurdle(lk.poisson()), lk.Hurdle(0.3, lk.Poisson(2)), {"rate": POSITIVE}
    ),
    "`histogram`": Case(lk.histogram(np.linspace(0, 1, 7)), lk.Beta(2, 2)),
    "`kernel_density`": Case(lk.kernel_density(), PAIR, exact=False),
    "`from_scipy`": Case(
        lk.from_scipy(scipy.stats.logistic), lk.StudentT(8, 1, 2), {"loc": WIDE, "scale": POSITIVE}
    ),
    "`custom`": Case(lk.custom(_normal_rows), lk.Normal(3, 2), NORMAL_PRIORS),
}
unlisted = runpy.run_path(Path(__file__).parents[0] / "unlisted_families.py")["unlisted"]
CASES |= {
    f"`{new.family.name}`": Case(*new[:3])
    for new in unlisted(case.family for case in CASES.values())
}


@functools.cache
def rows_of(name):
    draws = CASES[name].truth.sample(ROWS, seed=1)
    if isinstance(draws, dict):
        return draws
    return dict(zip("abcde", draws.reshape(ROWS, -1).T.copy(), strict=False))


def taken(rows, chosen):
    return {name: values[chosen] for name, values in rows.items()}


def densities(model, rows):
    rows = taken(rows, slice(100))
    if model.effective_size and model.family.name not in ("custom", "regression"):
        # A sampled posterior's tail probabilities would take most of the tests' time.
        return model.distribution.logpdf(np.squeeze(np.column_stack(list(rows.values()))))
    return np.asarray(model.score(rows)["log_density"])


def assert_alike(name, method, model, other, exact=True):
    """The same density for each row, or where chance or approximation enters, nearly so."""
    mine, theirs = (densities(one, rows_of(name)) for one in (model, other))
    if exact and CASES[name].exact and method != "priors":
        np.testing.assert_allclose(mine, theirs, rtol=1e-5, atol=1e-6)
    else:
        with np.errstate(invalid="ignore"):
            assert np.quantile(np.nan_to_num(abs(mine - theirs)), 0.75) < 0.2


class Trial:
    """One family and method on rows with one kind of trouble."""

    def __init__(self, name, method, trouble):
        self.name, self.method, self.trouble = name, method, trouble
        self.rows = self.clean = rows_of(name)
        self.each_row, self.options = {}, {}
        getattr(self, trouble.replace(" ", "_"))(np.random.default_rng(2))

    def plain(self, rng):
        """No trouble."""

    def weights(self, rng):
        self.each_row["weights"] = np.arange(ROWS) % 3

    def empty_cells(self, rng):
        self.rows = {
            name: np.where(rng.random(ROWS) < 0.1, None, values)
            for name, values in self.rows.items()
        }

    def noise(self, rng):
        noise = rng.uniform(0.2, 0.8, (ROWS, len(self.rows)))
        if all(values.dtype == float for values in self.rows.values()):
            errors = (noise * rng.normal(size=noise.shape)).T
            unbounded = self.rows["a"].min() < 0
            pairs = zip(self.rows.items(), errors * unbounded, strict=True)
            self.rows = {name: values + error for (name, values), error in pairs}
        self.each_row["noise"] = noise

    def censored(self, rng):
        """A fifth of the values are known only to be above a limit. See `given`."""

    def by(self, rng):
        self.rows = self.rows | {"group": np.array(["left", "right"])[np.arange(ROWS) % 2]}
        self.options["by"] = "group"

    def pooled(self, rng):
        self.by(rng)
        self.options["prior"] = "pooled"

    def given(self, chosen):
        """The data and the options that go with them, for some of the rows."""
        data = taken(self.rows, chosen)
        if self.trouble == "censored":
            limit = np.quantile(self.rows["a"], 0.8)
            columns = data | {"a": np.minimum(data["a"], limit), "seen": data["a"] < limit}
            data = lk.censored("a", observed="seen", data=columns)
        return data, taken(self.each_row, chosen)

    def fit(self, chosen=slice(None)):
        data, each_row = self.given(chosen)
        return fitted(self.name, self.method, data, **each_row, **self.options)

    @functools.cached_property
    def whole(self):
        return untroubled(self.name, self.method) if self.trouble == "plain" else self.fit()

    @functools.cached_property
    def half(self):
        return self.fit(slice(ROWS // 2))

    def check_fit(self):
        name, method, model = self.name, self.method, self.whole
        if self.trouble == "plain":
            assert abs(np.median(densities(model, self.rows) - true_densities(name))) < 0.12
        elif self.trouble == "weights":
            copies = taken(self.rows, np.repeat(np.arange(ROWS), self.each_row["weights"]))
            assert_alike(name, method, model, fitted(name, method, copies))
        elif self.trouble == "by":
            half = fitted(name, method, taken(self.clean, slice(0, None, 2)))
            assert_alike(name, method, model.groups["left"], half)
        else:
            assert_alike(name, method, model, untroubled(name, method), exact=False)

    def check_impute(self):
        for column, values in self.whole.impute(self.rows).items():
            seen = np.not_equal(self.rows[column], None)
            assert all(value is not None and value == value for value in values)
            np.testing.assert_array_equal(values[seen], self.rows[column][seen])

    def check_update(self):
        data, each_row = self.given(slice(ROWS // 2, None))
        self._check_joined(self.half.update(data, **each_row))

    def check_merge(self):
        self._check_joined(self.half.merge(self.fit(slice(ROWS // 2, None))))

    def check_errors(self):
        """Half the rows give errors √2 times as large, or twice for the ends of a uniform."""
        wholes, halves = (
            (list(one.groups.values()) if self.options else [one])
            for one in (self.whole, self.half)
        )
        whole, half = (np.sqrt(one[0].parameter_covariance.diagonal()) for one in (wholes, halves))
        known = (whole > 0) & np.isfinite(half)
        assert 1.1 < np.median(half[known] / whole[known]) < 2.5

    def check_save(self):
        with tempfile.TemporaryDirectory() as folder:
            self.whole.save(path := Path(folder) / "model.likely")
            family = CASES[self.name].family
            loaded = lk.load(path, family if family.name == "custom" else None)
        assert str(loaded) == str(self.whole)
        np.testing.assert_equal(loaded.score(self.rows), self.whole.score(self.rows))

    def check_pooling(self):
        """Pooled groups take weights as copies, skip empty rows, and read any source."""
        weights = np.arange(ROWS) % 3
        frame, options = pd.DataFrame(self.rows), self.options
        blank = pd.DataFrame(dict.fromkeys(self.clean) | {"group": ["left"] * 9})
        copies = fitted(self.name, "bayes", frame.loc[frame.index.repeat(weights)], **options)
        weighted = fitted(self.name, "bayes", frame, weights=weights, **options)
        assert_alike(self.name, "bayes", weighted.groups["left"], copies.groups["left"])
        batches = lk.batches(lambda: iter([frame[:250], blank, frame[250:]]))
        for source in (batches, dd.from_pandas(frame, 2)):
            model = fitted(self.name, "bayes", source, **options)
            assert_alike(self.name, "bayes", model.groups["left"], self.whole.groups["left"])

    def check_sources(self):
        with tempfile.TemporaryDirectory() as folder:
            for source in sources(self.name, Path(folder)):
                model = fitted(self.name, self.method, source)
                assert_alike(self.name, self.method, model, self.whole)

    def check_dask(self):
        model = fitted(self.name, self.method, dd.from_pandas(pd.DataFrame(self.rows), 2))
        assert_alike(self.name, self.method, model, self.whole)

    def _check_joined(self, joined):
        assert (joined.rows, joined.total_weight) == (
            self.whole.rows,
            pytest.approx(self.whole.total_weight),
        )
        models = [one.groups["left"] if self.options else one for one in (joined, self.whole)]
        assert_alike(self.name, self.method, *models, exact=False)


def fitted(name, method, data, **options):
    case = CASES[name]
    if method == "priors":
        return lk.fit(data, case.family, prior=case.priors or {"weights": WIDE}, **options)
    return lk.fit(data, case.family, method=method, **options)


@functools.cache
def untroubled(name, method):
    return fitted(name, method, rows_of(name))


def true_densities(name):
    truth, cells = CASES[name].truth, np.column_stack(list(rows_of(name).values()))[:100]
    logs = truth.logpdf(cells[:, 0] if cells.shape[1] == 1 else cells)
    joint = "regression" in name and isinstance(truth, lk.Distribution)
    return logs - (truth.marginal(0).logpdf(cells[:, 0]) if joint else 0)


def sources(name, folder):
    """The rows in each kind of source but Dask."""
    rows = rows_of(name)
    frame, halves = pl.DataFrame(rows), (slice(250), slice(250, None))
    yield from (pd.DataFrame(rows), frame, frame.to_arrow())
    yield lk.batches(lambda: (taken(rows, half) for half in halves))
    writers = {"csv": frame.write_csv, "parquet": frame.write_parquet, "jsonl": frame.write_ndjson}
    writers["xlsx"] = functools.partial(pd.DataFrame(rows).to_excel, index=False)
    for extension, write in writers.items():
        write(path := folder / f"rows.{extension}")
        yield path
    np.save(
        folder / "rows.npy",
        np.rec.fromarrays(list(rows.values()), names=list(rows)).astype(
            [(column, float if own.dtype.kind in "fi" else "U1") for column, own in rows.items()]
        ),
    )
    yield folder / "rows.npy"
