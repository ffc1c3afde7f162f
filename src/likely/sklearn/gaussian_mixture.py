"""scikit-learn's `GaussianMixture`, on this package's search and kernels."""

import math
import warnings
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import cluster, mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from likely.arrays import Floats, Integers
from likely.core.request import Request
from likely.data.block import Block
from likely.data.fold import each
from likely.distributions.composite.mixture import Mixture
from likely.distributions.rows.answers import RowWise
from likely.errors import DataError
from likely.sklearn.adapter import Adapter, are_few, checked_weights, in_order, seed_of
from likely.sklearn.ridged import RidgedEM, each_spread, mixture_of

_ANY_SHAPE = {"ensure_2d": False, "allow_nd": True}


class _Run(NamedTuple):
    bound: float
    table: Floats
    bounds: list[float]
    converged: bool


class GaussianMixture(Adapter, mixture.GaussianMixture):  # type: ignore[misc]
    """A mixture of normals with scikit-learn's interface, that also takes NaN and `sample_weight`.

    The default `init_params="kmeans"` is the search of `lk.fit`, which races many k-means starts.

    >>> found = GaussianMixture(2).fit([[0, 1], [1, 0], [1, 2], [20, 21], [21, np.nan], [23, 20]])
    >>> found.weights_.round(2)
    array([0.5, 0.5])
    """

    weights_: Floats
    means_: Floats
    covariances_: Floats
    precisions_: Floats
    precisions_cholesky_: Floats
    converged_: bool
    n_iter_: int
    lower_bound_: float
    lower_bounds_: list[float]

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        # Spelled out for editors, since scikit-learn has no types.
        self.n_components, self.covariance_type = n_components, covariance_type
        self.tol, self.reg_covar, self.max_iter = tol, reg_covar, max_iter
        self.n_init, self.init_params, self.random_state = n_init, init_params, random_state
        self.weights_init, self.means_init = weights_init, means_init
        self.precisions_init, self.warm_start = precisions_init, warm_start
        self.verbose, self.verbose_interval = verbose, verbose_interval

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture. Only the ratios of the weights matter."""
        self._validate_params()
        cells = self._numbers(X, fitting=True)
        rows = Block(cells, checked_weights(sample_weight, len(cells))).counted()
        rows = rows.informative() if np.isnan(cells[:, 0]).any() else rows
        if len(rows) < self.n_components:
            raise DataError(
                f"Expected n_samples >= n_components, but n_components = {self.n_components}, and "
                f"n_samples = {len(rows)} once rows with no weight or no cell are left out."
            )
        given, rng = self._given(cells.shape[1]), check_random_state(self.random_state)
        if self._searches(given) and are_few(len(rows), rows.weights):
            order, weights = in_order(rows.cells.T, rows.weights)
            rows = Block(rows.cells[order], weights)
        em = RidgedEM(rows, self.covariance_type, self.reg_covar)
        warm = self.warm_start and hasattr(self, "converged_")
        if warm:
            self._require_shape("means_, for a warm start,", self.means_, em.width)
            given = [self.weights_, self.means_, self._covariances]
        runs = []
        for number in range(1 if warm else self.n_init):
            self._print_verbose_msg_init_beg(number)
            start = self._start(em, given, rng)
            runs.append(self._climbed(em, start, self.lower_bound_ if warm else -math.inf))
        self._keep(em, max(runs, key=lambda run: run.bound))
        if self.max_iter and not self.converged_:
            message = (
                f"Best performing initialization did not converge in {self.max_iter} steps. "
                "Raise max_iter or tol, or ask for fewer components."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Integers:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: Any) -> Integers:
        """Each row's likeliest component."""
        return self._shares(X, lambda shares: shares.argmax(axis=1))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, components): the probability that each component gave each row."""
        return self._shares(X, lambda shares: shares)

    def score_samples(self, X: Any) -> Floats:
        """The log density of each row's observed cells."""
        return RowWise(self.distribution_).log_density(self._numbers(X))

    def score(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density."""
        total, weight = self._log_likelihood(X, sample_weight)
        return total / weight

    def bic(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        total, weight = self._log_likelihood(X, sample_weight)
        return self._n_parameters() * math.log(weight) - 2 * total

    def aic(self, X: Any, sample_weight: ArrayLike | None = None) -> float:
        return 2 * self._n_parameters() - 2 * self._log_likelihood(X, sample_weight)[0]

    @property
    def distribution_(self) -> Mixture:
        """The mixture as a distribution. It follows any change to the fitted attributes."""
        check_is_fitted(self)
        weights, means = np.asarray(self.weights_, float), np.asarray(self.means_, float)
        spreads = each_spread(self._covariances, self.covariance_type, means.shape)
        names = list(getattr(self, "feature_names_in_", ()))
        return mixture_of(weights, means, spreads, names or None)

    @property
    def _dense(self) -> bool:
        return self.covariance_type in ("full", "tied")

    @property
    def _covariances(self) -> Floats:
        """From the precisions' factors, which are what scripts set to build a mixture by hand."""
        factors = np.asarray(self.precisions_cholesky_, float)
        if not self._dense:
            return factors**-2
        inverses = np.linalg.inv(factors)
        return inverses.mT @ inverses

    def _shares(self, X: Any, finish: Any) -> Any:
        rows = RowWise(self.distribution_)
        block = Block(self._numbers(X))
        size = rows.block_rows(block.cells.shape[1])
        parts = each(block, lambda part: finish(rows.responsibilities(part.cells)), size)
        return np.concatenate(list(parts))

    def _log_likelihood(self, X: Any, sample_weight: ArrayLike | None) -> tuple[float, float]:
        """The total, and the weight of the rows."""
        logs = self.score_samples(X)
        rows = Block(logs[:, None], checked_weights(sample_weight, len(logs))).counted()
        return float(np.sum(rows.cells[:, 0] * rows.row_weights)), rows.total_weight

    def _given(self, width: int) -> list[Any]:
        """The weights, means and covariances that are to be started from, or None for each."""
        weights, means, precisions = (
            None if value is None else check_array(value, dtype=float, **_ANY_SHAPE)
            for value in (self.weights_init, self.means_init, self.precisions_init)
        )
        if weights is not None:
            self._require_shape("weights_init", weights)
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise DataError(f"weights_init must be 0 or more and sum to 1, not {weights}.")
        if means is not None:
            self._require_shape("means_init", means, width)
        if precisions is None:
            return [weights, means, None]
        if self.covariance_type == "tied":
            self._require_shape("precisions_init", precisions, width, first=width)
        else:
            axes = {"full": 2, "diag": 1, "spherical": 0}[self.covariance_type]
            self._require_shape("precisions_init", precisions, *[width] * axes)
        symmetric = not self._dense or np.allclose(precisions, precisions.mT)
        least = (np.linalg.eigvalsh(precisions) if self._dense else precisions).min()
        if not (symmetric and least > 0):
            raise DataError("precisions_init must be symmetric and positive-definite.")
        return [weights, means, np.linalg.inv(precisions) if self._dense else 1 / precisions]

    def _require_shape(self, name: str, value: Floats, *rest: int, first: int = 0) -> None:
        if value.shape != (shape := (first or self.n_components, *rest)):
            raise DataError(f"{name} should have the shape of {shape}, but has {value.shape}.")

    def _searches(self, given: list[Any]) -> bool:
        free = all(part is None for part in given)
        return free and self.init_params == "kmeans" and self.n_components > 1

    def _start(self, em: RidgedEM, given: list[Any], rng: np.random.RandomState) -> Floats:
        if self._searches(given):
            # A copy, so that a search which finds nothing leaves scikit-learn's own start.
            passes, seed = max(self.max_iter, 1), seed_of(deepcopy(rng))
            request = Request(seed=seed, max_iterations=passes, tolerance=self.tol or None)
            if (table := em.searched(self.n_components, request)) is not None:
                seed_of(rng)  # the next search is to differ
                return table
        if any(part is None for part in given):
            found = em.unpacked(em.divided(self._division(em, rng)))
            given = [own if part is None else part for part, own in zip(given, found, strict=True)]
        return em.packed(*given)

    def _division(self, em: RidgedEM, rng: np.random.RandomState) -> Floats:
        """(components, rows): the first shares that `init_params` stands for in scikit-learn."""
        count, rows, weights = self.n_components, len(em.rows), em.rows.weights
        if self.init_params == "random":
            draws = rng.uniform(size=(rows, count)).T
            return draws / draws.sum(axis=0)
        if self.init_params == "kmeans":
            if count == 1:
                return np.ones((1, rows))
            means = cluster.KMeans(count, n_init=1, random_state=rng)
            labels = means.fit(em.filled, sample_weight=weights).labels_
            return (labels == np.arange(count)[:, None]).astype(float)
        if self.init_params == "k-means++":
            _, seeds = cluster.kmeans_plusplus(
                em.filled, count, sample_weight=weights, random_state=rng
            )
        else:
            chances = None if weights is None else weights / weights.sum()
            seeds = rng.choice(rows, count, replace=False, p=chances)
        return (np.arange(rows) == seeds[:, None]) / em.rows.row_weights

    def _climbed(self, em: RidgedEM, table: Floats, bound: float) -> _Run:
        """Steps of EM, until one changes the mean log density by less than `tol`."""
        bounds: list[float] = []
        converged = False
        while len(bounds) < self.max_iter and not converged:
            bounds.append(em.step(table))
            change, bound = bounds[-1] - bound, bounds[-1]
            self._print_verbose_msg_iter_end(len(bounds), change)
            converged = abs(change) < self.tol
        self._print_verbose_msg_init_end(bound, converged)
        return _Run(bound, table, bounds, converged)

    def _keep(self, em: RidgedEM, run: _Run) -> None:
        self.weights_, self.means_, self.covariances_ = em.unpacked(run.table)
        if self._dense:
            factors = np.triu(np.linalg.inv(np.linalg.cholesky(self.covariances_).mT))
            self.precisions_cholesky_, self.precisions_ = factors, factors @ factors.mT
        else:
            self.precisions_ = 1 / self.covariances_
            self.precisions_cholesky_ = np.sqrt(self.precisions_)
        self.lower_bound_, self.lower_bounds_ = run.bound, run.bounds
        self.n_iter_, self.converged_ = len(run.bounds), run.converged
