import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def real(tmp_path):
    rng = np.random.default_rng(0)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 800), "D")
    kg = np.where(rng.random(800) < 0.1, np.nan, rng.normal(9, 2, 800).round(1))
    table = {"order_id": np.arange(800) + 1, "zip": rng.choice(["01432", "90210"], 800)}
    table |= {"day": day.strftime("%d.%m.%Y"), "kg": kg, "count": rng.poisson(30, 800)}
    table["count"] = pd.Series(table["count"], dtype="Int64").mask(np.arange(800) % 9 == 0)
    pd.DataFrame(table).to_csv(tmp_path / "real.csv", index=False)
    return pd.read_csv(tmp_path / "real.csv", dtype=str)


def test_synthesize_writes_rows_like_the_file_s_with_a_verdict_and_a_page(command, real, tmp_path):
    done = command(
        "synthesize", "real.csv", "-n", 140_000, "-o", "new.csv", "--report", "page.html"
    )
    new = pd.read_csv(tmp_path / "new.csv", dtype=str)
    assert (done.code, list(new), len(new)) == (0, list(real), 140_000)
    assert new["order_id"].is_unique
    assert not set(new["order_id"]) & set(real["order_id"])
    assert set(new["zip"]) == {"01432", "90210"}
    assert new["day"].str.fullmatch(r"\d\d\.\d\d\.2024").all()
    assert new["count"].dropna().str.isdecimal().all()
    assert new["kg"].isna().mean() == pytest.approx(0.1, abs=0.03)
    assert "a model of 640, and kept 160 aside" in done.out
    assert done.out.count("good") == 5
    assert "<img" in (tmp_path / "page.html").read_text()


def test_rows_on_standard_output_are_apart_from_the_verdict(command, real):
    done = command("synthesize", "real.csv", "--no-gaps", "--seed", 1)
    assert len(done.out.splitlines()) == 801
    assert ",," not in done.out
    assert "not differential privacy" in done.err


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["real.csv", "-o", "real.csv"], "would replace an input"),
        (["real.csv", "--report", "page.csv"], "not named like one"),
        (["real.csv", "--report", "no/page.html"], "no folder"),
        (["few.csv"], "too few to hide"),
    ],
)
def test_synthesize_refuses_before_any_work(command, real, tmp_path, words, why):
    real[:40].to_csv(tmp_path / "few.csv", index=False)
    done = command("synthesize", *words)
    assert (done.code, done.out) == (2, "")
    assert why in done.err


def test_sample_takes_ranges_dates_and_gaps(command, real, tmp_path):
    command("fit", "real.csv", "-o", "model.likely")
    given = "--given", "count=35..", "--given", "day=01.03.2024..31.03.2024"
    command("sample", "model.likely", "-n", 500, *given, "--gaps", "-o", "new.parquet")
    new = pd.read_parquet(tmp_path / "new.parquet")
    assert new["count"].min() == 35
    assert new["day"].str.endswith(".03.2024").all()
    assert new["kg"].isna().any()
