"""A small model of every kind. Running this file saves those that have no fixture yet.

Each fixture keeps the answers of the release that wrote it, which later ones must still give.
"""

import json
from pathlib import Path

import numpy as np
from scipy import stats

import likely as lk
from likely.cli.fitting import plain

FOLDER = Path(__file__).parent / "saved"
# Made without a random generator, whose streams may change between releases of NumPy.
U = (np.arange(1, 61)[:, None] * np.sqrt([2, 3, 5]) % 1).T
X = np.round(-np.log(U[0]) + 4 * (U[1] > 0.5), 3)
Y = np.round(X + 2 * U[2], 3)
COUNTS, KINDS = np.floor(X * Y / 2), np.where(U[1] > 0.5, "high", "low")
PAIR, LABELS = {"x": X, "y": Y}, {"a": KINDS, "b": U[2] > 0.3}
MIXED = PAIR | {"kind": KINDS, "size": np.exp(X)}
GAMMA = lk.Gamma(2, 1)
LINE = {"intercept": lk.Normal(0, 5), "x": lk.Normal(0, 5), "scale": GAMMA}
OUTLINES = (
    np.array([[0, 0], [4, 0], [5, 3], [2, 5], [0, 3]]) + U.ravel()[:120].reshape(12, 5, 2) ** 2
)


def decay(data, rate):
    return lk.Exponential(rate).logpdf(data)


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
    "normal_noise": (PAIR, lk.normal(), {"noise": 0.1}),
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
}


def answers(name, model):
    data = CASES[name][0]
    found = {"rows": model.rows, "log_likelihood": model.log_likelihood, "bic": model.bic}
    found["log_density"] = np.sum(model.score(data)["log_density"])
    try:
        found["updated"] = model.update(data).log_likelihood
    except lk.DataError:
        found["updated"] = None
    return plain(found)


def opened(name):
    return lk.load(FOLDER / f"{name}.likely", CASES[name][1] if name == "custom" else None)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for case, (rows, family, options) in CASES.items():
        if not (FOLDER / f"{case}.likely").exists():
            fitted = lk.fit(rows, family, **options)
            (FOLDER / f"{case}.json").write_text(json.dumps(answers(case, fitted)) + "\n")
            fitted.save(FOLDER / f"{case}.likely")
