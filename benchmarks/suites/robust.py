"""Robust fits beside R's robustbase and MASS, on 100,000 × 10 with a tenth outliers."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import likely as lk
from benchmarks.timing import Row, timed

ROWS, COLUMNS = 100_000, 10
# It prints the least of a few times, and then the answer.
SCRIPT = """
suppressMessages(library({package}))
cells <- matrix(readBin("{path}", "double", {rows} * {width}), ncol = {width}, byrow = TRUE)
X <- cells[, -{width}]; y <- cells[, {width}]; times <- NULL
while (length(times) < 5 && sum(times) < 2) {{
  set.seed(1); times <- c(times, system.time(m <- {call})[["elapsed"]])
}}
cat(sprintf("%.17g", c(min(times), {answer})))
"""


def in_r(cells, call, answer, package="robustbase"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cells"
        cells.tofile(path)
        script = SCRIPT.format(
            path=path,
            rows=len(cells),
            width=cells.shape[1],
            call=call,
            answer=answer,
            package=package,
        )
        done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    seconds, *values = map(float, done.stdout.split())
    return seconds, np.array(values)


def require(job, agrees, ours, theirs):
    if not agrees:
        raise SystemExit(f"{job}: the answers disagree.\nlikely: {ours}\nR: {theirs}")


def mcd(rng):
    cells = rng.normal(size=(ROWS, COLUMNS)) @ rng.normal(size=(COLUMNS, COLUMNS))
    cells[rng.random(ROWS) < 0.1] += 20
    seconds, model = timed(lambda: lk.fit(cells, lk.robust()))
    # The objective is the log determinant of the half that is closest to the raw estimate.
    closest = "cells[order(mahalanobis(cells, m$raw.center, m$raw.cov))[1:m$quan], ]"
    objective = f"determinant(cov({closest}) * (1 - 1 / m$quan))$modulus"
    theirs, answer = in_r(cells, "covMcd(cells)", f"{objective}, m$center")
    ours = np.r_[model._fit.raw_log_determinant, model.parameters["mean"]]
    require("MCD", ours[0] <= answer[0] and np.allclose(ours, answer, atol=0.02), ours, answer)
    return Row("reweighted MCD, 100,000 × 10", seconds, {"covMcd": theirs}, 2)


def line(cells, loss, call, objective, target, package):
    """Ours must be near R's line, and no worse by `objective(sizes)`."""
    seconds, model = timed(lambda: lk.fit(cells, lk.regression(COLUMNS, loss=loss)))
    theirs, answer = in_r(cells, call, "coef(m), m$s" + "cale" * (loss == "tukey"), package)
    ours = np.array(list(model.parameters.values()))
    mine, peers = (
        objective(abs(cells[:, -1] - line[0] - cells[:, :-1] @ line[1:-1]) / ours[-1])
        for line in (ours, answer)
    )
    agrees = mine <= peers * (1 + 1e-12) and np.allclose(ours, answer, atol=1e-3)
    require(loss, agrees and (loss == "huber" or ours[-1] <= answer[-1] * (1 + 1e-7)), ours, answer)
    return Row(f"{loss} line, 100,000 × 10", seconds, {call.partition("(")[0]: theirs}, target)


def huber_loss(z):
    return np.where(z < 1.345, z * z / 2, 1.345 * (z - 1.345 / 2)).sum()


def biweight_loss(z):
    return (1 - (1 - np.minimum(z / 4.685061, 1) ** 2) ** 3).sum()


def rows():
    rng = np.random.default_rng(0)
    yield mcd(rng)
    x = rng.normal(size=(ROWS, COLUMNS))
    y = 1 + x @ rng.normal(size=COLUMNS) + rng.normal(size=ROWS) + 20 * (rng.random(ROWS) < 0.1)
    cells = np.column_stack([x, y])
    yield line(cells, "tukey", "lmrob(y ~ X)", biweight_loss, 5, "robustbase")
    yield line(cells, "huber", "rlm(cbind(1, X), y)", huber_loss, 8, "MASS")
