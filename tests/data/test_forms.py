"""Each way of saving a table gives the clean file's model and scores, through the commands."""

import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.cli.main import run

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "kind": np.tile(["ant", "None", "b"], 12),
        "size": np.where(np.arange(36) % 9 == 4, np.nan, RNG.normal(5, 1, 36).round(2)),
        "mass": RNG.normal(50, 9, 36).round(1),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
WIDE = {code: code + 0xFEE0 for code in b"a0123456789"}

TEXTS = {
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", " , "),
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN + ",,\n,,\n",
    "empty columns": re.sub(r"(.+)", r",\1,,", CLEAN),
    "title": "Survey of 2020\n\n" + CLEAN,
    "no header": BODY,
    "case of labels": CLEAN[:99] + CLEAN[99:].replace("\nant,", "\n ANT ,"),
    "case of names": f"{HEADER.upper()}\n{BODY}",
    "full width": CLEAN[:99] + CLEAN[99:].translate(WIDE),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ("NA", "N/A", "NaN", "null", "#N/A")},
}
AMBIGUOUS = [
    (CLEAN + 'a,1,"1,234"\n', "'mass'.*line 38.*thousands"),
    (CLEAN + "a,<0.5,1\n" * 12, "'size'.*line 4.*missing"),
    (CLEAN + "a,1,12 kg\n" * 12, "'mass'.*line 4.*units"),
    (CLEAN + "Total,1,2\n", "'kind'.*line 38.*drop"),
    (f"{HEADER}\n,mm,g\n{BODY}", "'size'.*line 2.*drop"),
    (f"{HEADER}\nname,$,-\n{BODY}", "'size'.*line 2.*units.*drop"),
    (CLEAN + "a,1\n", "line 38.*ragged"),
    (CLEAN + CLEAN, "line 38.*drop"),
    ((CLEAN + "é,1,2\n").encode("cp1252"), "line 38.*encoding"),
]


def likely(*words):
    with pytest.raises(SystemExit) as stop:
        run(list(map(str, words)))
    return stop.value.code or 0


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "model.likely"
    (model := lk.fit(FRAME, lk.table(1))).save(path)
    return path, model.log_likelihood, model.score(FRAME)["log_density"]


@pytest.fixture
def check(clean, tmp_path):
    def fit_and_score(*data, before=lambda: None):
        model, likelihood, scores = clean
        before()
        assert likely("fit", *data, "--components", 1, "-o", tmp_path / "own.likely") == 0
        assert lk.load(tmp_path / "own.likely").log_likelihood == pytest.approx(likelihood)
        before()
        assert likely("score", model, *data, "-o", tmp_path / "out.tsv") == 0
        found = pd.read_csv(tmp_path / "out.tsv", sep="\t")["log_density"]
        np.testing.assert_allclose(found, scores)

    return fit_and_score


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("form", TEXTS)
def test_a_resaved_text_file_gives_the_same_model_and_scores(check, saved, form):
    check(saved(TEXTS[form]))


def test_each_format_gives_the_same_model_and_scores(check, saved, tmp_path, monkeypatch):
    check(saved(gzip.compress(CLEAN.encode()), "a.csv.gz"))
    check(saved(FRAME.to_json(orient="records", lines=True), "a.jsonl"))
    check(saved(FRAME.to_parquet(), "a.parquet"))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME[:5].to_excel(book, sheet_name="other", index=False)
        FRAME.to_excel(book, sheet_name="rows", index=False)
    check(tmp_path / "a.xlsx", "--sheet", "rows")
    np.save(tmp_path / "a.npy", FRAME.to_records(index=False, column_dtypes={"kind": "U4"}))
    check(tmp_path / "a.npy")
    saved(FRAME[:20].to_csv(index=False), "part1.csv")
    saved(FRAME[20:].iloc[:, ::-1].to_csv(index=False), "part2.csv")
    check(tmp_path / "part*.csv")

    def piped():
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))

    check("-", before=piped)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize(("text", "message"), AMBIGUOUS, ids=[m for _, m in AMBIGUOUS])
def test_an_ambiguous_file_stops_fitting_and_scoring(clean, saved, capfd, text, message):
    for words in (["fit"], ["score", clean[0]]):
        assert likely(*words, saved(text)) == 2
        assert re.search(message, capfd.readouterr().err)
