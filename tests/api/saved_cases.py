"""A small model of every kind. Running this file saves those that have no fixture yet.

Each fixture keeps the answers of the release that wrote it, which later ones must still give.
"""

import atexit
import datetime
import json
import re
import runpy
import tempfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
from scipy import stats

import likely as lk
from likely.cli.facts import plain

FOLDER = Path(__file__).parent / "saved"
# Made without a random generator, whose streams may change between releases of NumPy.
U = (np.arange(1, 61)[:, None] * np.sqrt([2, 3, 5]) % 1).T
X = np.round(-np.log(U[0]) + 4 * (U[1] > 0.5), 3)
Y = np.round(X + 2 * U[2], 3)
COUNTS, KINDS = np.floor(X * Y / 2), np.where(U[1] > 0.5, "high", "low")
PAIR, LABELS = {"x": X, "y": Y}, {"a": KINDS, "b": U[2] > 0.3}
MIXED = PAIR | {"kind": KINDS, "size": np.exp(X)}
CLAIMS = {"n": COUNTS, "years": 1 + U[2], "kind": KINDS, "u": U[0]}
GAMMA = lk.Gamma(2, 1)
LINE = {"intercept": lk.Normal(0, 5), "x": lk.Normal(0, 5), "scale": GAMMA}
OUTLINES = (
    np.array([[0, 0], [4, 0], [5, 3], [2, 5], [0, 3]]) + U.ravel()[:120].reshape(12, 5, 2) ** 2
)
_V = (np.arange(1, 521)[:, None] * np.sqrt([2, 3]) % 1).T  # enough rows for a chain
CHAINED = {
    "x": _V[0],
    "y": np.where(_V[1] < 0.1, np.nan, 4 * _V[0] ** 2 + _V[1]),
}
GAPPY = PAIR | {"y": np.where(U[2] < 0.2, np.nan, Y)}
CLOUD = {
    "mean": lk.MultivariateNormal([0, 0], 25 * np.eye(2)),
    "covariance": lk.InverseWishart(4, np.eye(2)),
}
COEFFICIENTS = lk.fit(PAIR, lk.regression("y"), method="bayes").posterior
EVERY_PRIOR = {
    "mean": lk.Laplace(0, 5),
    "a": lk.InverseGamma(3, 2),
    "b": lk.Mixture([0.5, 0.5], [lk.Normal(0, 1), lk.Normal(1, 1)]),
    "c": lk.Normal(1, 1).truncate(0, 3),
    "d": lk.Delta(2),
    "e": lk.MultivariateStudentT(4, [0, 1], np.eye(2)),
    "f": lk.Product([lk.Normal(0, 1), GAMMA]),
    "g": lk.KernelDensity([0, 1], 1),
    "h": lk.Exponential(2),
    "i": lk.Uniform(0, 1),
    "j": lk.Histogram([0, 1, 3], [0.5, 0.5]),
    "k": lk.Bernoulli(0.3),
    "l": lk.Binomial(3, 0.3),
    "m": lk.BetaBinomial(3, 2, 2),
    "n": lk.Poisson(1.5),
    "o": lk.NegativeBinomial(2, 1.5),
    "p": lk.Bernoulli(0.3) / lk.Delta(4) + lk.Bernoulli(0.2),
    "q": lk.Categorical({"u": 0.3, "v": 0.7}),
    "r": lk.Multinomial(2, [0.3, 0.7]),
    "s": lk.DirichletMultinomial(2, [1, 3]),
    ("t", "u"): lk.ProbabilityTable({"t": [0, 1], "u": [0, 1]}, [[0.1, 0.2], [0.3, 0.4]]),
}
ODD_LABELS = [
    *(datetime.date(2020, 1, 31), datetime.datetime(2021, 1, 31, 12), datetime.time(9, 30)),
    *(datetime.timedelta(1, 2, 3), np.datetime64("2022-03")),
    *(pd.Timestamp(10**18 + 1), pd.Timedelta(7), pd.Period("2020Q1"), pd.Interval(0, 1.5)),
    *(Decimal("1.10"), Fraction(1, 3), 1j, b"a", UUID(int=1), Path("a"), frozenset([2]), (1, "a")),
]


def decay(data, rate):
    return lk.Exponential(rate).logpdf(data)


def level(data, **parameters):
    return lk.Normal(parameters["mean"], 2).logpdf(data["x"])


def soft(residual):
    return np.sqrt(1 + residual**2) - 1


DAYS = np.datetime64("2024-01-01") + (300 * U[0]).astype(int).astype("m8[D]")
FEE = np.floor(90 * U[1])
TYPED = {
    "start": DAYS,
    "end": DAYS + (1 + 9 * (7 * U[2] % 1)).astype(int).astype("m8[D]"),
    "fee": FEE,
    "tip": np.floor(40 * U[2]),
    "total": FEE + np.floor(40 * U[2]),
    "stars": 1 + np.floor(5 * U[0]),
    "volts": np.full(60, 230),
    "town": np.array(list("abcdef"))[np.arange(60) % 6],
    "region": np.array(list("xy"))[np.arange(60) % 2],
    "toll": np.where(np.arange(60) % 2, np.nan, np.floor(500 * U[1] * U[2])),
}
CASES = {
    "normal": (X, lk.normal(), {"prior": lk.NormalInverseGamma(0, 1, 2, 1)}),
    "normal_mean": (X, lk.normal(std=2), {"prior": lk.Normal(0, 5), "method": "map"}),
    "normal_vector": (
        PAIR,
        lk.normal(),
        {"prior": lk.NormalInverseWishart([0, 0], 1, 4, np.eye(2))},
    ),
    "normal_gaps": (PAIR | {"y": np.where(U[2] < 0.2, np.nan, Y)}, lk.normal(), {}),
    "normal_diagonal": (PAIR, lk.normal("diagonal"), {}),
    "normal_low_rank": (GAPPY | {"z": X + U[0], "w": Y - U[1]}, lk.normal("low_rank"), {}),
    "mixture_low_rank": (PAIR | {"z": X + U[0]}, lk.mixture(lk.normal("low_rank", rank=1), 2), {}),
    "normal_noise": (PAIR, lk.normal(), {"noise": 0.1}),
    "normal_noise_errors": (PAIR, lk.normal("diagonal"), {"noise": 0.1}),
    "normal_noise_prior": (
        X,
        lk.normal(),
        {"noise": 0.1, "prior": lk.NormalInverseGamma(0, 1, 2, 1)},
    ),
    **{
        name: (X, getattr(lk, name)(), {})
        for name in [
            "lognormal",
            "exponential",
            "gamma",
            "weibull",
            "laplace",
            "uniform",
            "student_t",
            "generalized_pareto",
        ]
    },
    "beta": (U[0], lk.beta(), {}),
    "bernoulli": (U[0] < 0.3, lk.bernoulli(), {"prior": lk.Beta(2, 2)}),
    "binomial": (np.floor(X), lk.binomial(20), {}),
    "poisson": (COUNTS, lk.poisson(), {"prior": GAMMA}),
    "negative_binomial": (COUNTS, lk.negative_binomial(), {}),
    "multinomial": (np.floor([X, Y]).T, lk.multinomial(), {"prior": lk.Dirichlet([1, 2])}),
    "categorical": (LABELS, lk.categorical(), {}),
    "student_vector": (PAIR, lk.student_t(df=4), {}),
    "mixture": (PAIR, lk.mixture(components=2, background=True), {}),
    "mixture_diagonal": (X, lk.mixture(components=2), {}),
    "mixture_bayes": (PAIR, lk.mixture(components=2), {"method": "bayes"}),
    "mixture_poisson": (COUNTS, lk.mixture(lk.poisson(), 2), {}),
    "mixture_gamma": (X, lk.mixture(lk.gamma(), 2), {}),
    "mixture_labels": (LABELS, lk.mixture(lk.categorical(), 1), {}),
    "table": (MIXED, None, {}),
    "groups": (MIXED, lk.normal(), {"by": "kind", "columns": ["x", "y"]}),
    "robust": (PAIR, lk.robust(), {}),
    "regression": (MIXED, lk.regression("y", ["x", "kind"]), {}),
    "regression_bayes": (PAIR, lk.regression("y"), {"method": "bayes"}),
    "regression_tukey": (PAIR, lk.regression("y", loss="tukey"), {}),
    "histogram": (X, lk.histogram(), {}),
    "histogram_pair": (PAIR, lk.histogram(3), {}),
    "kernel_density": (X, lk.kernel_density(), {}),
    "closest": (X, lk.normal(), {"method": "bhattacharyya"}),
    "priors": (X, lk.weibull(shape=1), {"prior": {"scale": GAMMA}}),
    "shapes": (OUTLINES, lk.shapes(), {}),
    "regression_priors": (PAIR, lk.regression("y"), {"prior": LINE, "method": "map"}),
    "histogram_bayes": (X, lk.histogram(4), {"method": "bayes"}),
    "scipy": (X, lk.from_scipy(stats.gumbel_r), {}),
    "custom": (X, lk.custom(decay), {"prior": {"rate": GAMMA}, "method": "map"}),
    "custom_priors": (MIXED, lk.custom(level), {"prior": EVERY_PRIOR, "method": "map"}),
    "rate_priors": (COUNTS, lk.poisson(), {"prior": {"rate": lk.LogNormal(0, 2)}, "method": "map"}),
    "low_rank_prior": (
        PAIR,
        lk.normal(),
        {"prior": CLOUD | {"mean": lk.LowRankNormal([0, 0], [[3], [3]], [9, 9])}, "method": "map"},
    ),
    "vector_priors": (PAIR, lk.normal(), {"prior": CLOUD, "method": "map"}),
    "censored": (lk.censored(X, observed=U[2] < 0.8), lk.weibull(), {}),
    "censored_priors": (
        lk.censored(X, observed=U[2] < 0.8),
        lk.gamma(),
        {"prior": {"shape": GAMMA, "rate": GAMMA}, "method": "map"},
    ),
    "categorical_bayes": (KINDS, lk.categorical(), {"prior": lk.Dirichlet({"low": 1, "high": 2})}),
    "categorical_types": (np.fromiter(ODD_LABELS * 2, object), lk.categorical(), {}),
    "exposure": ({"n": COUNTS, "days": Y}, lk.poisson("days"), {}),
    "mixture_student": (PAIR, lk.mixture(lk.student_t(), 2), {}),
    "mixture_binomial": (np.floor([X, Y]).T, lk.mixture(lk.binomial(20), 2), {}),
    "mixture_multinomial": (np.floor([X, Y]).T, lk.mixture(lk.multinomial(), 2), {}),
    "mixture_shared": (GAPPY, lk.mixture(components=2, shared_covariance=True), {}),
    "table_chained": (CHAINED, None, {}),
    "table_typed": (TYPED, None, {}),
    "table_wide": ({f"c{at}": np.sin(at * X[:12]) + Y[:12] for at in range(101)}, None, {}),
    "table_labels": (LABELS, None, {}),
    "groups_mixture": (MIXED, lk.mixture(components=1), {"by": "kind", "columns": ["x", "y"]}),
    "groups_summed": (MIXED, lk.gamma(), {"by": "kind", "columns": "size"}),
    "groups_pooled": (MIXED, lk.normal(), {"by": "kind", "columns": "x", "prior": "pooled"}),
    "groups_pooled_labels": (LABELS, lk.categorical(), {"by": "a", "prior": "pooled"}),
    "regression_pooled": (MIXED, lk.regression("y", "x", pooled="kind"), {}),
    "groups_labels": (LABELS, lk.categorical(), {"by": "a"}),
    "robust_tukey": (X, lk.robust("tukey"), {}),
    "regression_huber": (MIXED, lk.regression("y", ["x", "kind"], "huber"), {}),
    "regression_student": (PAIR, lk.regression("y", loss="student_t"), {}),
    "regression_own": (PAIR, lk.regression("y", loss=soft), {}),
    "regression_conjugate": (PAIR, lk.regression("y"), {"prior": COEFFICIENTS}),
    "regression_labels": (CLAIMS, lk.regression("kind", ["u"], family=lk.categorical()), {}),
    "regression_counts": (CLAIMS, lk.regression("n", family=lk.poisson("years")), {}),
    "regression_hurdle": (
        {"y": COUNTS, "x": U[0]},
        lk.regression("y", family=lk.hurdle(lk.gamma(shape=1))),
        {"prior": lk.StudentT(4, 0, 3), "method": "map"},
    ),
    "bernoulli_labels": (KINDS, lk.bernoulli(), {}),
    "pooled_group": (MIXED, lk.normal(), {"by": "kind", "columns": "x", "prior": "pooled"}),
    "laplace_estimate": (X, lk.laplace(), {}),
    "custom_ranks": (X, lk.custom(decay), {"prior": {"rate": GAMMA}, "method": "map"}),
    "normal_percentages": (np.array([f"{x}%" for x in X]), lk.normal(), {}),
    "hurdle": (COUNTS, lk.hurdle(lk.poisson()), {}),
    "kernel_density_pair": (GAPPY, lk.kernel_density(), {}),
    "shapes_attributes": (OUTLINES, lk.shapes(attributes={"age": X[:12], "kind": KINDS[:12]}), {}),
}
unlisted = runpy.run_path(Path(__file__).parents[1] / "unlisted_families.py")["unlisted"]
for new in unlisted(family for _, family, _ in CASES.values()):
    CASES[new.family.name] = new.truth.quantile(U[0]), new.family, {}
    # This fit holds its distribution, which one from sums does not.
    CASES[f"{new.family.name}_closest"] = *CASES[new.family.name][:2], {"method": "bhattacharyya"}


def fitted(name):
    data, family, options = CASES[name]
    model = lk.fit(data, family, **options)
    return model.groups["high"] if name == "pooled_group" else model


def exact(name):
    """Rows that questions can be asked about."""
    return X if name.startswith("censored") else CASES[name][0]


def answers(name, model):
    data = CASES[name][0]
    found = {"rows": model.rows, "log_likelihood": model.log_likelihood, "bic": model.bic}
    found["log_density"] = np.sum(model.score(exact(name))["log_density"])
    try:  # a search among so many whole numbers would be most of the tests' time
        found["updated"] = None if name == "custom_priors" else model.update(data).log_likelihood
    except lk.DataError:
        found["updated"] = None
    return plain(found)


def found_in(path, values):
    """How many of these numbers are among the file's bytes, as doubles or as text."""
    content = path.read_bytes()
    written = set(re.findall(rb"\d+\.\d+", content))
    return sum(x.tobytes() in content or str(abs(x)).encode() in written for x in values)


_FRESH = tempfile.TemporaryDirectory()
atexit.register(_FRESH.cleanup)


def folder_of(name):
    """Where the case's file is: among the fixtures, or if it is newer, freshly saved."""
    if (FOLDER / f"{name}.likely").exists():
        return FOLDER
    fitted(name).save(Path(_FRESH.name, f"{name}.likely"))
    return Path(_FRESH.name)


def opened(name):
    return lk.load(
        folder_of(name) / f"{name}.likely", CASES[name][1] if name.startswith("custom") else None
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for case in CASES:
        if not (FOLDER / f"{case}.likely").exists():
            model = fitted(case)
            model.save(FOLDER / f"{case}.likely")
            found = answers(case, model)
            if answers(case, opened(case))["updated"] is None:  # it needs the rows that save omits
                found["updated"] = None
            (FOLDER / f"{case}.json").write_text(json.dumps(found) + "\n")
