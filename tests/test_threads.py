import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import likely as lk
from likely.muting import quietly
from likely.threads import ordered_map


def fitted_weights(_=None):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(140_000, 2)) + 5 * rng.integers(2, size=(140_000, 1))
    return lk.fit(rows, lk.mixture(components=2)).distribution.weights.tolist()


def test_results_keep_their_order_and_nested_calls_finish(monkeypatch):
    monkeypatch.setenv("LIKELY_THREADS", "3")
    sums = ordered_map(lambda n: sum(ordered_map(abs, range(n))), range(100))
    assert list(sums) == [n * (n - 1) // 2 for n in range(100)]


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("LIKELY_THREADS", "many")
    with pytest.raises(lk.DataError, match="LIKELY_THREADS"):
        list(ordered_map(abs, range(3)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_in_threads_and_after_a_fork_give_the_usual_answer():
    usual = fitted_weights()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fitted_weights, range(3))) == [usual] * 3
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(fitted_weights()))
    child.start()
    assert answers.get(timeout=60) == usual
    child.join()


def test_a_caller_whose_lock_blocks_every_worker_still_finishes(monkeypatch):
    monkeypatch.setenv("LIKELY_THREADS", "2")
    lock, blocked = threading.Lock(), threading.Semaphore(0)

    def waits(_):
        blocked.release()
        if got := lock.acquire(timeout=20):
            lock.release()
        return got

    with ThreadPoolExecutor(1) as other:
        with lock:
            theirs = other.submit(lambda: list(ordered_map(waits, range(2))))
            blocked.acquire(), blocked.acquire()
            assert list(ordered_map(abs, range(-40, 0))) == list(range(40, 0, -1))
            with pytest.raises(ZeroDivisionError):
                list(ordered_map(lambda n: 1 / n, [1, 0, "a"]))
        assert theirs.result() == [True, True]


def test_one_model_answers_many_threads_at_once(penguins):
    rows = lk.fit(penguins, lk.normal()).sample(20_000, seed=0)
    usual, shared = (lk.fit(penguins, lk.mixture(components=2)) for _ in range(2))
    tables = [{name: own[:count] for name, own in rows.items()} for count in (5, 20_000, 9, 9000)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(
            list(pool.map(shared.score, tables)), list(map(usual.score, tables))
        )


def test_muting_a_warning_leaves_other_threads_and_later_calls_alone():
    with warnings.catch_warnings(action="error"), ThreadPoolExecutor(1) as other:
        with quietly(lk.ConvergenceWarning):
            warnings.warn("muted", lk.ConvergenceWarning, stacklevel=1)
            assert other.submit(warnings.warn, "heard", lk.ConvergenceWarning).exception()
            with pytest.raises(RuntimeWarning):
                warnings.warn("of another kind", RuntimeWarning, stacklevel=1)
        with pytest.raises(lk.ConvergenceWarning):
            warnings.warn("heard", lk.ConvergenceWarning, stacklevel=1)


def test_families_and_models_go_to_a_spawned_worker_and_back(penguins):
    families = [lk.mixture(components=2), lk.regression("body_mass_g")]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for family in families:
            usual, theirs = lk.fit(penguins, family), pool.submit(lk.fit, penguins, family).result()
            assert str(theirs) == str(usual)
            np.testing.assert_equal(
                pool.submit(usual.score, penguins).result(), theirs.score(penguins)
            )


def test_two_processes_share_a_cold_compile_cache(tmp_path):
    code = "import likely as lk; print(lk.fit([1, 2, 6], lk.normal()).parameters['mean'])"
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "text": True}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    jobs = [subprocess.Popen([sys.executable, "-c", code], **options) for _ in range(2)]
    outputs = [job.communicate() for job in jobs]
    assert [out for out, _ in outputs] == ["3.0\n"] * 2
    assert any("compiling" in err for _, err in outputs)
    later = subprocess.run([sys.executable, "-c", code], **options)
    assert (later.stdout, later.stderr) == ("3.0\n", "")


# Each way presses Ctrl-C as the command line starts to load Typer.
PRESSING = """
import runpy, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)
def plainly():
    signal.raise_signal(signal.SIGINT)
def disguised():
    try:
        plainly()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None
def dropped():
    type("Finalised", (), {"__del__": lambda _: plainly()})()
    for _ in range(2000):
        time.sleep(0.01)
way = globals()[sys.argv.pop()]
sys.addaudithook(lambda event, what: event == "import" and what[0] == "typer" and way())
runpy.run_module("likely", run_name="__main__")
"""


@pytest.mark.parametrize("way", ["plainly", "disguised", "dropped"])
def test_ctrl_c_while_the_command_loads_shows_no_traceback(way):
    ended = subprocess.run([sys.executable, "-c", PRESSING, way], capture_output=True)
    assert (ended.returncode, ended.stderr) == (128 + signal.SIGINT, b"")


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, likely; likely.Normal(0, 1).pdf(0); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numba", "duckdb", "narwhals", "typer", "scipy.stats", "pandas"}


def test_every_public_name_loads():
    assert [getattr(lk, name).__name__ for name in lk.__all__] == lk.__all__
