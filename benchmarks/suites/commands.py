"""Each command on a CSV file, against a script that does the same with pandas and scikit-learn."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tables import clusters, with_gaps
from benchmarks.timing import quick_race

WIDTH, COUNT = 8, 5
OPENING = "import joblib, pandas as pd; "
READ = "rows, model = pd.read_csv('rows.csv'), joblib.load('mixture.joblib'); "
WRITE = ".to_csv('theirs.csv', index=False)"
# The command's arguments, and the peer's script.
JOBS = {
    "fit": (
        f"fit rows.csv --family mixture --components {COUNT} -o model.likely",
        "from sklearn.mixture import GaussianMixture; rows = pd.read_csv('rows.csv'); "
        f"joblib.dump(GaussianMixture({COUNT}, random_state=0).fit(rows), 'mixture.joblib')",
    ),
    "update": (
        "update model.likely rows.csv -o updated.likely",
        READ + "model.set_params(warm_start=True, max_iter=1); joblib.dump(model.fit(rows), 'new')",
    ),
    "score": (
        "score model.likely rows.csv -o ours.csv",
        READ + "rows.assign(log_density=model.score_samples(rows))" + WRITE,
    ),
    "assign": (
        "assign model.likely rows.csv -o ours.csv",
        READ + "rows.assign(component=model.predict(rows))" + WRITE,
    ),
    "predict": (
        "predict model.likely rows.csv x0 -o ours.csv",
        READ + f"import gmr; model = gmr.GMM({COUNT}, model.weights_, model.means_, "
        f"model.covariances_); given = list(range(1, {WIDTH})); "
        "rows.assign(prediction=model.predict(given, rows.to_numpy()[:, 1:])[:, 0])" + WRITE,
    ),
    "impute": (
        "impute model.likely gaps.csv -o ours.csv",
        "import sklearn.experimental.enable_iterative_imputer; "
        "from sklearn.impute import IterativeImputer; rows = pd.read_csv('gaps.csv'); "
        "pd.DataFrame(IterativeImputer().fit_transform(rows), columns=rows.columns)" + WRITE,
    ),
    "sample": (
        "sample model.likely -n {size} -o ours.csv",
        "pd.DataFrame(joblib.load('mixture.joblib').sample({size})[0])" + WRITE,
    ),
}


def rows():
    for size in (100, 10**5):
        with tempfile.TemporaryDirectory() as folder:
            yield from races(Path(folder), size)


def races(folder, size):
    cells = clusters(size, WIDTH, COUNT, seed=5)[0].round(4)
    for name, values in {"rows.csv": cells, "gaps.csv": with_gaps(cells, 0.2)}.items():
        table = pd.DataFrame(values).dropna(how="all")  # a line of bare separators is no row
        table.add_prefix("x").to_csv(folder / name, index=False)

    def run(*command):
        return lambda: subprocess.run(command, check=True, capture_output=True, cwd=folder)

    def same_rows(*_):
        ours, theirs = (pd.read_csv(folder / name) for name in ("ours.csv", "theirs.csv"))
        means = [table.to_numpy()[:, :WIDTH].astype(float).mean(axis=0) for table in (ours, theirs)]
        return len(ours) == len(theirs) and np.allclose(*means, atol=20 / size**0.5)

    def both_saved(*_):
        return (folder / "model.likely").exists() and (folder / "mixture.joblib").exists()

    for job, (arguments, script) in JOBS.items():
        ours = run(Path(sys.executable).with_name("likely"), *arguments.format(size=size).split())
        peers = {"the script": run(sys.executable, "-c", OPENING + script.format(size=size))}
        agree = both_saved if job in ("fit", "update") else same_rows
        yield from quick_race(f"`likely {job}`, {size:,} rows", ours, peers, agree, 1)
