import errno
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import likely as lk
from likely.data import spool
from likely.data.sources.grids import duck
from likely.data.sources.grids.delimited import DelimitedSource

LIKELY = [sys.executable, "-m", "likely"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture(scope="module")
def frame():
    rng, count = np.random.default_rng(0), 150_000  # three chunks
    side = rng.integers(2, size=count)
    return pd.DataFrame(
        {
            "a": (rng.normal(size=count) + 6 * side).round(4),
            "b": np.where(rng.random(count) < 0.1, np.nan, rng.normal(size=count).round(4)),
            "side": np.array(["left", "right"])[side],
            "code": rng.integers(3, size=count),
            "nothing": np.nan,
        }
    )


@pytest.fixture(scope="module")
def large(frame, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "rows.csv"
    frame.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(frame, large):
    lk.fit(frame[["a", "b"]], lk.normal()).save(path := large.with_name("model.likely"))
    return path


@pytest.mark.parametrize("options", [{}, {"encoding": "cp1252"}], ids=["quick", "general"])
def test_the_table_model_parses_a_spilled_file_once(frame, large, monkeypatch, options):
    monkeypatch.setattr(spool, "MEMORY_BUDGET", 2_000_000)
    parses, cut = [], DelimitedSource.cut
    monkeypatch.setattr(DelimitedSource, "cut", lambda *given: parses.append(1) or cut(*given))
    streamed, held = (lk.fit(data, lk.table(2)) for data in (lk.read(large, **options), frame))
    assert len(parses) == 1
    assert streamed.types == held.types
    assert streamed.log_likelihood == pytest.approx(held.log_likelihood, rel=1e-9)


def test_a_streamed_mixture_equals_the_one_in_memory(frame, large, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BUDGET", 0)
    start = lk.Mixture([0.5, 0.5], [lk.MultivariateNormal([m, 0], np.eye(2)) for m in (1, 4)])
    streamed, held = (
        lk.fit(data, lk.mixture(components=2), columns=["a", "b"], start=start).distribution
        for data in (large, frame)
    )
    for ours, theirs in zip(streamed.components, held.components, strict=True):
        np.testing.assert_allclose(ours.mean, theirs.mean, rtol=1e-9)


def test_numbers_asked_for_as_labels_keep_their_spelling(saved):
    table = lk.read(saved("zip\n" + "".join(f"{n}.10\n" for n in range(40))))
    assert table.kinds() == {"zip": "number"}
    assert table.rows(["zip"], labels={"zip": ()}).glance(2).labels[0][:2] == ("0.10", "1.10")


def test_scoring_keeps_no_rows(frame, large, model, monkeypatch):
    monkeypatch.setattr(spool.Spool, "_keep", lambda *_: pytest.fail("rows were kept"))
    loaded = lk.load(model)
    np.testing.assert_allclose(loaded.score(large)["log_density"], loaded.score(frame).log_density)


def test_a_large_batch_is_decoded_a_chunk_at_a_time():
    query = "SELECT if(range % 3 = 0, NULL, range), range::VARCHAR FROM range(70001)"
    with duck.connection() as opened:
        numbers, texts = zip(*duck.batches(opened, query), strict=True)
    assert max(map(len, texts)) <= 65_536
    assert [text for some in texts for text in some] == list(map(str, range(70_001)))
    assert np.ma.concatenate(numbers).tolist() == [n if n % 3 else None for n in range(70_001)]


def started(folder, *words, **options):
    """The command, with its temporary files in `folder`."""
    environment = os.environ | {"TMPDIR": str(folder)}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([*LIKELY, *map(str, words)], env=environment, **options)


def complaints(process):
    lines = process.communicate(timeout=120)[1].decode().splitlines()
    return [line for line in lines if "is compiling" not in line]


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_output_or_temporary_file(large, model, tmp_path, number):
    def listening():  # a shell's background jobs ignore Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    words = "score", model, "-", "-o", tmp_path / "out.csv"
    with large.open() as rows, started(tmp_path, *words, stdin=rows, preexec_fn=listening) as job:
        while job.poll() is None and not any(tmp_path.glob(".likely-*")):
            time.sleep(0.005)
        job.send_signal(number)
        assert complaints(job) == []
    assert job.returncode == 128 + number
    assert not any(tmp_path.iterdir())


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_leaves_the_old_file_and_one_message(large, model, tmp_path, name):
    import resource

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    (out := tmp_path / name).write_text("old")
    with started(tmp_path, "score", model, large, "-o", out, preexec_fn=limited) as job:
        (message,) = complaints(job)
    assert job.returncode == 2
    assert os.strerror(errno.EFBIG) in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_full_temporary_folder_is_named_with_the_remedy(large, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool, "MEMORY_BUDGET", 0)
    monkeypatch.setattr(spool.pickle, "dump", full)
    with pytest.raises(OSError, match=r"No space.*TMPDIR"):
        lk.fit(large)


@posix
def test_a_closed_pipe_ends_quietly(large, model, tmp_path):
    with started(tmp_path, "score", model, large) as job:
        assert job.stdout.readline().startswith(b"a,b,")
        job.stdout.close()
        assert b"Error" not in job.stderr.read()
    assert job.returncode == 141


def test_an_ascii_locale_can_print_any_label(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    path = saved("name,x\n" + "Zoë,1\nAnn,2\n" * 3)
    with started(tmp_path, "fit", path, "--family", "categorical", "--columns", "name") as job:
        assert rb"Zo\xeb" in job.communicate()[0]
