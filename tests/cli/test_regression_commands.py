"""A regression with a family, from the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest

# With one label predictor, each rate is its events over its time.
ROWS = "site,time,dead\na,2,1\na,4,0\nb,1,1\nb,2,1\nb,3,1\n"


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "rows.csv").write_text(ROWS)
    return "rows.csv"


def test_the_family_takes_its_own_options(command, rows):
    found = command(
        "fit", rows, *["--target", "dead", "--family", "poisson", "--exposure", "time", "--json"]
    )
    expected = {"intercept": np.log(1 / 6), "site[b]": np.log(3)}
    assert json.loads(found.out)["parameters"] == pytest.approx(expected)


def test_a_censored_target_is_fitted_updated_and_predicted(command, rows):
    fitted = command(
        "fit",
        rows,
        *["--target", "time", "--family", "exponential", "--observed", "dead", "-o", "m"],
    )
    assert "time ratio" in fitted.out
    assert command("update", "m", rows, "--observed", "dead", "-o", "m").code == 0
    table = pd.read_csv(io.StringIO(command("predict", "m", rows, "time", "--after", "time").out))
    assert (table.prediction - table.time).tolist() == pytest.approx([6, 6, 2, 2, 2], rel=1e-5)
