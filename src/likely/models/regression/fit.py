"""What the fits of all regressions share."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likely.arrays import Floats
from likely.core.estimator import Fit
from likely.core.predictor import Predictor
from likely.core.uncertainty import Uncertainty
from likely.distributions.scalar.student_t import StudentT
from likely.models.regression.errors import Errors, LineErrors
from likely.models.regression.line import Line
from likely.models.regression.predictor import LinePredictor
from likely.models.regression.terms import Terms


class LineFit(Fit):
    """A fit whose `distribution` is a `Line`."""

    resists = False  # whether it is robust

    if TYPE_CHECKING:

        @property
        def distribution(self) -> Line: ...

        @property
        def errors(self) -> Errors: ...

    def weights(self, sizes: Floats) -> Floats:
        """What the loss makes of rows this many scales from the line."""
        return np.ones(len(sizes))

    @property
    def parameters(self) -> dict[str, Any]:
        return self.distribution.parameters

    @property
    def free_parameters(self) -> float:
        return len(self.distribution.coefficients) + 1

    @property
    def labels(self) -> Mapping[int, Any]:
        return self.distribution.terms.labels

    @property
    def width(self) -> int:
        return len(self.distribution.terms.columns)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return LineErrors(self.distribution, self.errors)

    @cached_property
    def new_noise(self) -> StudentT:
        """Of a new row's residual over its spread, allowing for the doubt about the scale."""
        # Outliers make the scale less sure, but that must not hide them.
        df = max(self.errors.scale_df, self.errors.df / 3)
        return StudentT(self.distribution.df or df)

    def predictor(self, names: tuple[str, ...]) -> Predictor:
        line, doubt = self.distribution, self.errors.moves
        return LinePredictor(line, self.new_noise, doubt, self.resists, self.weights)


def yes_or_no_note(terms: Terms) -> str:
    return (
        f"{terms.columns[terms.target]} seems to be only 0 or 1, and a straight line can predict "
        "outside those. For probabilities and odds ratios, give family=lk.bernoulli() "
        "(--family bernoulli on the command line)."
    )


def reading_notes(terms: Terms, skipped: int) -> list[str]:
    notes = [f"The baseline of {terms.columns[at]} is {v[0]}." for at, v in terms.labels.items()]
    if skipped == 1:
        notes.append("1 row with an empty cell was left out.")
    elif skipped:
        notes.append(f"{skipped:,} rows with empty cells were left out.")
    return notes
