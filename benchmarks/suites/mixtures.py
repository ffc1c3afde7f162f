"""Gaussian mixtures, against scikit-learn and Armadillo."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

import likely as lk
from benchmarks.tables import clusters, with_gaps
from benchmarks.timing import Row, race, timed

HERE = Path(__file__).parent.parent
PASSES = 4


def rows():
    with tempfile.TemporaryDirectory() as folder:
        driver = built_driver(Path(folder))
        for *shape, target in (
            (10**6, 2, 8, 16),
            (500_000, 8, 16, 22),
            (100_000, 32, 16, 22),
            (30_000, 128, 8, 10),
        ):
            yield one_pass(shape, target, driver)
    for shape, target in (((200_000, 8, 16), 4), ((300, 2, 3), 1), ((300, 8, 4), 1)):
        yield whole_fit(shape, target)
    yield densities()
    yield empty_cells()
    yield command_line()


def one_pass(shape, target, driver):
    """Each program's time for a pass is the difference between more passes and one."""
    cells, means = clusters(*shape)
    programs = {"likely": ours, "scikit-learn": scikit_learn, "Armadillo": armadillo(driver)}
    seconds, likelihoods = {}, {}
    for name, program in programs.items():
        (short, _), (long, likelihoods[name]) = (program(cells, means, n) for n in (1, 1 + PASSES))
        seconds[name] = (long - short) / PASSES
    if np.ptp(list(likelihoods.values())) > 1e-8:
        raise SystemExit(f"The mean log-likelihoods disagree: {likelihoods}")
    return Row(f"one EM pass, {spelled(shape)}", seconds.pop("likely"), seconds, target)


def ours(cells, means, passes):
    count, width = means.shape
    start = lk.Mixture(
        np.full(count, 1 / count), [lk.MultivariateNormal(m, np.eye(width)) for m in means]
    )
    seconds, model = timed(
        lambda: lk.fit(cells, lk.mixture(), start=start, max_iterations=passes, tolerance=0), 2
    )
    return seconds, model.log_likelihood / len(cells)


def scikit_learn(cells, means, passes):
    count, width = means.shape
    peer = GaussianMixture(
        count,
        tol=0,
        reg_covar=0,
        max_iter=passes,
        init_params="random_from_data",
        weights_init=np.full(count, 1 / count),
        means_init=means,
        precisions_init=np.tile(np.eye(width), (count, 1, 1)),
    )
    return timed(lambda: peer.fit(cells))[0], peer.score(cells)


def armadillo(driver):
    def run(cells, means, passes):
        data = driver.with_name("data")
        np.vstack([cells, means]).tofile(data)
        command = [driver, data, *map(str, (*cells.shape, len(means), passes))]
        # Armadillo threads its own loops, and runs faster if BLAS does not as well.
        settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        return min(
            tuple(map(float, subprocess.check_output(command, env=settings).split()))
            for _ in range(2)
        )

    return run


def built_driver(folder):
    flags = ["-O3", "-march=native", "-fopenmp", "-DARMA_NO_DEBUG"]
    command = ["g++", *flags, HERE / "armadillo_em.cpp", "-o", folder / "em", "-larmadillo"]
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise SystemExit(
            "This suite needs g++ and Armadillo (Debian's libarmadillo-dev)."
        ) from None
    return folder / "em"


def whole_fit(shape, target):
    cells, _ = clusters(*shape, seed=1)
    return race(
        f"default fit, {spelled(shape)}",
        lambda: lk.fit(cells, lk.mixture(components=shape[2])),
        {"scikit-learn": lambda: GaussianMixture(shape[2], random_state=0).fit(cells)},
        target,
        lambda model, peer: model.log_likelihood >= peer.score(cells) * len(cells) - 1e-6,
    )


def densities():
    cells, _ = clusters(200_000, 8, 16)
    peer = GaussianMixture(16, random_state=0).fit(cells[:10_000])
    same = lk.Mixture(
        peer.weights_, list(map(lk.MultivariateNormal, peer.means_, peer.covariances_))
    )
    peers = {"scikit-learn": lambda: peer.score_samples(cells)}
    return race("logpdf, 200,000 × 8, 16", lambda: same.logpdf(cells), peers, 10, np.allclose)


def empty_cells():
    cells, means = clusters(500_000, 8, 16)
    gappy, whole = (
        (ours(data, means, 1 + PASSES)[0] - ours(data, means, 1)[0]) / PASSES
        for data in (with_gaps(cells, 0.2), cells)
    )
    return Row("one EM pass, a fifth of the cells empty", gappy, {"none empty": whole}, 1 / 6)


def command_line():
    def run(*command):
        return lambda: subprocess.run(command, check=True, capture_output=True).returncode

    command = run(
        Path(sys.executable).with_name("likely"), "fit", HERE.parent / "examples/penguins.csv"
    )
    peers = {
        "importing pandas and scikit-learn": run(
            sys.executable, "-c", "import pandas, sklearn.mixture"
        )
    }
    return race("`likely fit` of penguins", command, peers, 1, int.__eq__)


def spelled(shape):
    return "{:,} × {}, {}".format(*shape)
