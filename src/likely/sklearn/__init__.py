"""Estimators for scikit-learn's pipelines, searches and scripts."""

from likely.errors import optional

optional("sklearn", "sklearn", "likely.sklearn")

from likely.sklearn.classifier import Classifier  # noqa: E402
from likely.sklearn.gaussian_mixture import GaussianMixture  # noqa: E402
from likely.sklearn.imputer import Imputer  # noqa: E402
from likely.sklearn.outlier_detector import OutlierDetector  # noqa: E402
from likely.sklearn.regressor import Regressor  # noqa: E402
from likely.sklearn.robust_regressor import RobustRegressor  # noqa: E402

__all__ = [
    "Classifier",
    "GaussianMixture",
    "Imputer",
    "OutlierDetector",
    "Regressor",
    "RobustRegressor",
]
