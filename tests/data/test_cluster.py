import json
import os

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.cli.main import run
from likely.data.cluster import partitions, pieces

RNG = np.random.default_rng(0)
CELLS = RNG.gamma(3, size=(6000, 2)) + 8 * RNG.integers(2, size=(6000, 1))
FRAME = pd.DataFrame(CELLS, columns=["a", "b"]).assign(
    b=lambda frame: frame.b.mask(frame.index % 7 == 0),
    side=np.repeat(["right", "left", " Right", "late"], 1500),  # each partition meets its own
    half=np.r_[RNG.integers(3, size=5999), 0.5],  # only the last has a fraction
    copies=RNG.integers(3, size=6000),
)
START = lk.Mixture([0.5, 0.5], [lk.MultivariateNormal([m, m], np.eye(2)) for m in (2, 9)])


def frame():
    return dd.from_pandas(FRAME, npartitions=4)


def stepped(data):
    return lk.fit(data, lk.mixture(components=2), start=START, max_iterations=4, tolerance=0)


def assert_same(ours, theirs):
    assert ours.rows == theirs.rows
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, rel=1e-9)


@pytest.fixture
def no_fetching(monkeypatch):
    monkeypatch.setattr(partitions.Partitions, "parts", lambda _: pytest.fail("rows travelled"))


@pytest.mark.usefixtures("no_fetching")
class TestWithoutFetchingRows:
    @pytest.mark.parametrize(
        ("family", "options"),
        [
            (None, {}),
            (lk.normal(), {"columns": ["a", "b"], "weights": "copies"}),
            (lk.normal(), {"columns": "a", "method": "bayes"}),
            (lk.gamma(), {"columns": "b"}),
            (lk.weibull(), {"columns": "a"}),
            (lk.student_t(), {"columns": "a"}),
            (lk.poisson(), {"columns": "copies"}),
            (lk.categorical(), {"columns": "side"}),
            (lk.histogram(bins=12), {"columns": "a"}),
            (lk.regression("a", ["half"]), {}),
            (lk.mixture(lk.categorical(), components=1), {"columns": ["side", "copies"]}),
        ],
        ids=str,
    )
    def test_a_frame_gives_the_fit_in_memory(self, family, options):
        assert_same(lk.fit(frame(), family, **options), lk.fit(FRAME, family, **options))

    def test_an_array_may_be_cut_anyhow(self):
        array = da.from_array(CELLS, chunks=((0, 1, *[299] * 20, 19), 1))
        assert_same(stepped(array), stepped(CELLS))
        assert_same(stepped(array[array[:, 0] > 2]), stepped(CELLS[CELLS[:, 0] > 2]))

    @pytest.mark.parametrize("family", [lk.kernel_density(), lk.robust(), lk.laplace()], ids=str)
    def test_a_fit_that_needs_all_rows_is_refused(self, family):
        with pytest.raises(lk.DataError, match="needs all the rows at once"):
            lk.fit(frame(), family, columns="a")

    def test_a_frames_answers_are_lazy_and_keep_its_index(self, tmp_path):
        model = lk.fit(FRAME)
        for ask in (model.score, model.assign, model.impute, lambda d: model.predict(d, "side")):
            lazy = ask(frame())
            assert isinstance(lazy, dd.DataFrame)
            texts = dict.fromkeys({"reason", "expected"} & set(lazy.columns), "string")
            expected = ask(FRAME).astype(texts)
            pd.testing.assert_frame_equal(lazy.compute(), expected, check_dtype=False)
            lazy.to_parquet(tmp_path, overwrite=True)

    def test_an_arrays_answers_are_lazy_and_read_nothing_until_computed(self):
        cells, read = FRAME[["a", "b"]].to_numpy(), []
        array = da.from_array(cells, 2000).map_blocks(lambda b: read.append(1) or b, meta=cells[:0])
        model = stepped(cells)
        scores, filled = model.score(array), model.impute(array)
        assert not read
        np.testing.assert_allclose(filled.compute(), model.impute(cells))
        for name in ("log_density", "outlier"):
            np.testing.assert_allclose(scores[name].compute(), model.score(cells)[name])

    def test_partitions_draw_different_fills(self):
        empty = da.from_array(np.full((4, 2), np.nan), 2)
        assert len(np.unique(stepped(CELLS).impute(empty, draw=True, seed=0).compute())) == 8

    @pytest.mark.parametrize("stored", [False, True])
    def test_one_partition_at_a_time_gets_the_draws_of_the_whole(self, stored, tmp_path):
        data = dd.from_pandas(FRAME[:12].assign(a=np.nan, b=np.nan), npartitions=4)
        if stored:  # Dask joins the files of which few columns are read
            data.to_parquet(tmp_path)
            data = dd.read_parquet(tmp_path)
        model = lk.fit(FRAME, lk.normal(), columns=["a", "b"])
        lazy = model.impute(data[["a", "b"]], draw=True, seed=0)
        whole = lazy.compute()
        assert len(np.unique(whole)) == 24
        pd.testing.assert_frame_equal(pd.concat(part.compute() for part in lazy.partitions), whole)
        pd.testing.assert_frame_equal(lazy.tail(2), whole.tail(2))


def test_a_step_that_reads_in_order_says_that_it_fetches(capsys):
    options = {"columns": "a", "by": "side"}
    assert_same(lk.fit(frame(), lk.normal(), **options), lk.fit(FRAME, lk.normal(), **options))
    assert "each partition is fetched" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [
        (np.inf, {}, "infinite in row 1 of partition 1"),
        (-1, {}, "-1 in row 1 of partition 1"),
        (4, {"weights": [1, 1, 1, 1]}, "put weights in a column"),
    ],
)
def test_bad_data_is_refused_with_its_partition(last, options, message):
    with pytest.raises(lk.DataError, match=message):
        lk.fit(da.from_array(np.array([1.0, 2, 3, last]), 2), lk.gamma(), **options)


@pytest.fixture(scope="module")
def address():
    with distributed.LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None, silence_logs=50
    ) as cluster:
        yield cluster.scheduler_address


def test_a_worker_killed_part_way_changes_nothing(address, monkeypatch, tmp_path):
    reduced, passes, died = partitions.Partitions.reduced, [], tmp_path / "died"

    def fatal(self, job, merge):
        passes.append(1)

        def dying(part, index):
            if index == 3 and not died.exists():
                died.touch()
                os._exit(1)
            return job(part, index)

        return reduced(self, dying if len(passes) == 3 else job, merge)

    with distributed.Client(address) as client:
        workers = set(client.nthreads())
        array = da.from_array(CELLS, 1000).persist()
        unharmed = stepped(array)
        monkeypatch.setattr(partitions.Partitions, "reduced", fatal)
        harmed = stepped(array)
        assert workers - set(client.nthreads())
    assert harmed.log_likelihood == unharmed.log_likelihood
    assert_same(harmed, stepped(CELLS))


@pytest.fixture
def fitted(address, capfd, monkeypatch):
    """Runs `likely fit` on the cluster, with text files in several pieces."""
    monkeypatch.setattr(pieces, "PIECE_BYTES", 50_000)

    def fit(*words):
        with pytest.raises(SystemExit) as stop:
            run(["fit", *map(str, words), "--scheduler", address, "--json"])
        out, err = capfd.readouterr()
        return err if stop.value.code else json.loads(out)

    return fit


@pytest.mark.usefixtures("no_fetching")
@pytest.mark.parametrize("name", ["one.csv", "part*"])
def test_the_command_has_workers_read_the_files(fitted, tmp_path, name):
    (tmp_path / "one.csv").write_text("A title\n\n" + FRAME.to_csv(sep=";", decimal=","))
    FRAME[:2000].to_parquet(tmp_path / "part1.parquet")
    FRAME[2000:4000].iloc[:, ::-1].to_csv(tmp_path / "part2.csv.gz", index=False)
    FRAME[4000:].to_json(tmp_path / "part3.jsonl", orient="records", lines=True)
    facts = fitted(tmp_path / name)
    assert facts["rows"] == 6000
    assert facts["log_likelihood"] == pytest.approx(lk.fit(tmp_path / name).log_likelihood)


@pytest.mark.parametrize(
    ("last", "message"),
    [("1,oops", "'oops' in line 6002 "), ("1", "drop=6002"), ('1,"2', "stray quote")],
)
def test_a_fault_in_a_late_piece_is_named_by_its_line_in_the_file(fitted, saved, last, message):
    path = saved(FRAME[["a", "b"]].to_csv(index=False) + last)
    assert message in fitted(path, "--family", "normal")


def test_strays_on_workers_give_one_warning_where_the_user_is():
    cells = FRAME[["a", "b"]].astype({"a": str})
    cells.loc[[1506, 4600], "a"] = ["ND", "oops"]
    with pytest.warns(lk.DataWarning) as caught:
        model = lk.fit(dd.from_pandas(cells, npartitions=4), lk.table(1))
    (warning,) = (str(own.message) for own in caught if own.category is lk.DataWarning)
    assert warning.startswith("In partition 1: Column 'a'")
    assert "'ND', first in row 6 (index 1506). There are others in 1 more" in warning
    assert model.rows == 6000
