"""A model of large shapes, against scikit-learn's PCA of the same matrix."""

import tracemalloc

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA

import likely as lk
from benchmarks.timing import Row, timed

COUNT, POINTS, MODES = 200, 50_000, 150


def rows():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(COUNT, MODES)) * 0.05 / np.arange(1, MODES + 1)
    shapes = (causes @ rng.normal(size=(MODES, POINTS * 3))).reshape(COUNT, POINTS, 3)
    shapes += rng.normal(size=(POINTS, 3))
    for shape, turn in zip(shapes, Rotation.random(COUNT, rng=rng).as_matrix(), strict=True):
        shape[:] = (shape + rng.normal(0, 1e-3, shape.shape)) @ turn * rng.uniform(1, 2) + 5
    tracemalloc.start()
    lk.fit(shapes, lk.shapes())
    memory = 1 + tracemalloc.get_traced_memory()[1] / shapes.nbytes
    tracemalloc.stop()
    if memory >= 4:
        raise SystemExit(f"The fit and its data took {memory:.2f} times the data's memory.")
    fitting, model = timed(lambda: lk.fit(shapes, lk.shapes()))
    own, matrix = model.distribution, model.align(shapes).reshape(COUNT, -1)
    theirs, peer = timed(lambda: PCA(svd_solver="full").fit(matrix), budget=0.01)
    if not np.allclose(own.explained_variance[:50], peer.explained_variance_ratio_[:50]):
        raise SystemExit("The explained variances disagree.")
    job = f"fit 200 shapes × 50,000 × 3, in {memory:.2f}× the data's memory, data included"
    yield Row(job, fitting, {"scikit-learn's PCA alone": theirs}, 2)
    for align, shape in ((False, matrix[0].reshape(-1, 3)), (True, shapes[0])):
        seen = {at: shape[at] for at in range(0, POINTS, POINTS // 100)}
        seconds, _ = timed(lambda seen=seen, align=align: own.condition(seen, align=align).mean)
        yield Row(f"condition on 100 points, align={align}", seconds, {"the fit": fitting}, 5)
