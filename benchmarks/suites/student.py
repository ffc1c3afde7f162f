"""The multivariate Student t beside R's MASS, on 100,000 × 10 with a tenth outliers."""

import numpy as np
from scipy import stats

import likely as lk
from benchmarks.suites.robust import COLUMNS, ROWS, in_r, require
from benchmarks.timing import Row, timed

DF = 5


def rows():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(ROWS, COLUMNS)) @ rng.normal(size=(COLUMNS, COLUMNS))
    cells[rng.random(ROWS) < 0.1] += 20
    seconds, model = timed(lambda: lk.fit(cells, lk.student_t(DF)))
    theirs, answer = in_r(cells, f"cov.trob(cells, nu = {DF})", "m$center, m$cov", "MASS")
    # With its default tolerance R stops short of the peak, so ours must be near, and no lower.
    location, scale = answer[:COLUMNS], answer[COLUMNS:].reshape(COLUMNS, -1)
    reached = stats.multivariate_t(location, scale, DF).logpdf(cells).sum()
    agrees = 0 <= model.log_likelihood - reached + 1e-3 < 1e-3 * ROWS
    require("Student t", agrees, model.log_likelihood, reached)
    yield Row("Student t, 100,000 × 10", seconds, {"cov.trob": theirs}, 5)
