"""Rubin's rules, and the command that writes several imputations."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import likely as lk
from likely.cli.main import run

MICE = """
d <- read.csv("{path}")
fits <- lapply(split(d, d$imputation), function(one) {fit})
s <- summary(mice::pool(mice::as.mira(fits)), "all", conf.int = TRUE)
write.csv(s[c("estimate", "std.error", "df", "fmi", "2.5 %", "97.5 %")], row.names = FALSE)
"""


def imputations(count=5, rows=30):
    """Tables that differ in a third of the cells of x."""
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, rows))
    whole = pd.DataFrame({"x": x, "z": z, "y": x - z + noise, "won": (x + 2 * noise > 0) * 1})
    whole["kind"] = rng.choice(list("abc"), rows)
    gaps = np.arange(rows) % 3 == 0
    return [whole.assign(x=x + gaps * rng.normal(size=rows)) for _ in range(count)]


def has_mice():
    command = ["Rscript", "-e", "stopifnot(nzchar(system.file(package = 'mice')))"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


@pytest.mark.parametrize(
    ("family", "in_r"),
    [
        (lk.regression("y", ["x", "z"]), "lm(y ~ x + z, one)"),
        (
            lk.regression("won", ["x", "z"], family=lk.bernoulli()),
            "glm(won ~ x + z, binomial, one, epsilon = 1e-14)",
        ),
    ],
    ids=["line", "logistic"],
)
def test_pooled_regressions_are_those_of_mice(family, in_r, tmp_path):
    if not has_mice():
        pytest.skip("R's mice is not installed")
    tables, path = imputations(), tmp_path / "long.csv"
    pd.concat(one.assign(imputation=at) for at, one in enumerate(tables)).to_csv(path, index=False)
    script = MICE.format(path=path.as_posix(), fit=in_r)
    printed = subprocess.check_output(["Rscript", "-e", script], text=True).splitlines()
    found = lk.combine(lk.fit(one, family) for one in tables)
    parts = found.parameters, found.standard_errors, found.degrees_of_freedom
    ours = [
        [*(part[name] for part in parts), found.missing_information[name], *found.intervals()[name]]
        for name in ("intercept", "x", "z")
    ]
    np.testing.assert_allclose(ours, np.loadtxt(printed[1:], delimiter=","), rtol=1e-5)


@pytest.mark.parametrize("unit", [1, 1e-100, 1e100])
def test_the_rules_give_the_textbook_values(unit):
    # The means are 2 and 4, and each has the variance 2 / 4. So the total is 1/2 + 3/2 * 2.
    columns = np.array([[0, 2, 2, 4], [2, 4, 4, 6]]) * unit
    found = lk.combine([lk.fit(column, lk.normal()) for column in columns])
    missed = 3 / 3.5
    df = 1 / (missed**2 + 1 / (3 / 5 * 2 * (1 - missed)))
    assert found.standard_errors["mean"] == pytest.approx(3.5**0.5 * unit, rel=1e-9, abs=0)
    assert found.degrees_of_freedom["mean"] == pytest.approx(df)
    expected = np.multiply(scipy.stats.t(df, 3, 3.5**0.5).interval(0.5), unit)
    np.testing.assert_allclose(found.intervals(0.5)["mean"], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("family", "columns"),
    [(lk.normal(), ["x", "y"]), (lk.categorical(), "kind"), (lk.normal(std=2), "x")],
)
def test_fits_that_agree_keep_their_estimates_and_errors(family, columns):
    model = lk.fit(imputations()[0], family, columns=columns)
    found = lk.combine([model] * 3)
    np.testing.assert_equal(found.parameters, model.parameters)
    for name, errors in model.standard_errors.items():
        assert found.standard_errors[name] == pytest.approx(errors)
    assert "Combined from 3 imputations" in repr(found)
    assert "nan" not in repr(found)


def test_fits_that_do_not_correspond_are_refused():
    one, other = imputations(2)
    line = lk.fit(one, lk.regression("y", ["kind"]))
    normal = lk.fit(one, lk.normal(), columns="x")
    for models, message in [
        (line, "two or more"),
        ([one, other], "list of models"),
        ([line, normal], "families"),
        ([normal, lk.fit(one, lk.normal(), columns="z")], "columns"),
        ([line, lk.fit(other.replace("c", "d"), line.family)], r"kind\[d\]"),
        ([lk.fit(one, lk.mixture(components=2), columns="x")] * 2, "do not correspond"),
        ([lk.fit(one, lk.normal(), columns="x", by="kind")] * 2, "one group at a time"),
    ]:
        with pytest.raises(lk.DataError, match=message):
            lk.combine(models)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_command_writes_numbered_imputations_that_can_be_pooled(suffix, tmp_path):
    def status(output):
        with pytest.raises(SystemExit) as stop:
            run(["impute", *map(str, [model, data, "--draws", 3, "--seed", 1, "-o", output])])
        return stop.value.code

    table = imputations()[0][["x", "y"]].mask(np.eye(30, 2, dtype=bool))
    model, data, output = (tmp_path / n for n in ("m.likely", f"in.{suffix}", f"out.{suffix}"))
    getattr(table, f"to_{suffix}")(data, index=None if suffix == "parquet" else False)
    lk.fit(table, lk.normal(), method="bayes").save(model)
    assert (status(data), status(output)) == (2, 0)
    found = getattr(pd, f"read_{suffix}")(output)
    assert found["imputation"].tolist() == [1] * 30 + [2] * 30 + [3] * 30
    cells = found[["x", "y"]].to_numpy().reshape(3, 30, 2)
    np.testing.assert_allclose(cells[:, 2:], [table[2:]] * 3)
    assert len(set(cells[:, 0, 0])) == 3
    pooled = lk.combine(lk.fit(output, lk.regression("y", ["x"]), by="imputation").groups)
    slopes = [np.polyfit(*one.T, 1)[0] for one in cells]
    assert pooled.parameters["x"] == pytest.approx(np.mean(slopes))
