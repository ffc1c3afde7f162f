import numpy as np
import pandas as pd
import polars as pl
import pytest

import likely as lk

FAMILIES = [lk.normal(), lk.mixture(components=2), lk.weibull(), lk.poisson(), lk.uniform()]


def test_every_kind_of_source_gives_the_same_model(penguins, tmp_path):
    frame, family = pd.read_csv(penguins), lk.mixture(components=3)
    frame.to_parquet(tmp_path / "birds.parquet")
    expected = lk.fit(penguins, family)
    numbers = frame.select_dtypes("number")
    for data in (
        frame,
        pl.from_pandas(frame),
        pl.from_pandas(frame).to_arrow(),
        tmp_path / "birds.parquet",
        numbers.to_dict("list"),
        numbers.to_numpy().tolist(),
        np.asfortranarray(numbers.to_numpy())[::-1][::-1],
        lk.batches(lambda: (frame[first : first + 50] for first in range(0, 344, 50))),
    ):
        assert lk.fit(data, family).log_likelihood == expected.log_likelihood
    assert "Left out (labels): species, island, sex" in str(expected)


def test_the_summary_shows_rows_and_their_weight():
    text = str(lk.fit({"x": [1, 2, 6], "n": [1, 2, 2.5]}, lk.normal(), weights="n"))
    assert text.startswith("normal() by maximum likelihood: 3 rows of total weight 5.5, x")


def test_names_cannot_drive_a_terminal():
    model = lk.fit({"a\x1b[2J": [1, 2, 4], "b\n": [1, 5, 2]}, lk.normal())
    assert "\x1b" not in str(model)
    assert "b\\n" in str(model)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize(
    ("data", "weights", "message"),
    [
        ([], None, "no rows|empty"),
        ([np.nan, None], None, "no usable rows"),
        ([1, 2, np.inf], None, "infinite in row 2"),
        (np.r_[np.arange(1, 900), -np.inf], None, "infinite in row 899"),
        ([1, 2, "x"], None, "'x'"),
        ([1, 2, 3], [1, 1], "length of weights"),
        ([1, 2, 3], [0, 0, 0], "all the weights are zero"),
        ([1, 2, 3], [1, -1, 1], "negative"),
        ([1, 2, 3], [1, np.nan, 1], "missing"),
    ],
)
def test_unusable_data_are_named(family, data, weights, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(data, family, weights=weights)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lk.fit([1, 2], lk.normal), r"Call the family.*lk.normal\(\)"),
        (lambda: lk.fit([1, 2], lk.Normal(0, 1)), "in lower case"),
        (lambda: lk.fit([1, 2], lk.normal(), method="baeys"), "Did you mean 'bayes'"),
        (lambda: lk.fit([1, 2], lk.mixture(), max_iterations=0), "max_iterations must be"),
        (lambda: lk.fit([1, 2, 3], lk.mixture(), start=lk.Normal(0, 1)), "must be a Mixture"),
        (lambda: lk.mixture(components=0), "components must be"),
        (lambda: lk.normal("diag"), "Did you mean 'diagonal'"),
        (lambda: lk.fit([1, 2], lk.normal()).merge(lk.fit([1, 2], lk.gamma())), "cannot be merged"),
        (lambda: lk.fit([1, 2], lk.normal()).update([3], forget=2), "from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(lk.DataError, match=message):
        call()


def test_models_with_different_priors_do_not_merge():
    a, b = (lk.fit([1], lk.bernoulli(), prior=lk.Beta(n, n)) for n in (1, 2))
    with pytest.raises(lk.DataError, match="different priors"):
        a.merge(b)
