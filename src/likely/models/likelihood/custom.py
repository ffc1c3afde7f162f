"""The family of a log-likelihood that the user writes."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NoReturn

import numpy as np

from likely.arrays import Floats, Label
from likely.checks import are_names
from likely.core.estimator import Estimator
from likely.core.family import Family
from likely.core.options import Options
from likely.core.predictor import Predictor, Tail
from likely.core.request import ChosenColumns, Method, Request
from likely.data.block import Block
from likely.distributions.joint import patterns
from likely.errors import DataError, listed
from likely.inference.sampling.space import LogLikelihood, Space, names_in
from likely.models.likelihood.calling import Caller, OnlySumsError
from likely.models.likelihood.digest import LogDensityRanks, ranks_of
from likely.models.likelihood.fitting import General
from likely.models.likelihood.likelihood import Likelihood, LikelihoodFit, Point, Priors, taken
from likely.registry import saveable


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class custom(Family):
    """Any model, from its log-likelihood. `prior` names the parameters and gives their ranges.

    Args:
        log_likelihood: takes the data (an array, or a dict of columns) and the parameters by
            name, and returns each row's log-likelihood or their sum.
        vectorized: whether each parameter comes with a leading axis of draws. So must the result.

    >>> from likely import Normal, fit
    >>> family = custom(lambda data, centre: Normal(centre, 1).logpdf(data))
    >>> round(fit([1, 2, 6], family, prior={"centre": Normal(0, 1)}).parameters["centre"], 1)
    2.2
    """

    log_likelihood: Callable[..., Any] | None = field(default=None, metadata={"saved": False})
    vectorized: bool = False
    _: KW_ONLY
    called: str = ""  # the function's name, which is all of it that a file holds

    reads = "both"

    def __post_init__(self) -> None:
        function = self.log_likelihood
        if not (callable(function) or (function is None and self.called)):
            raise DataError(
                f"lk.custom takes a function such as f(data, rate), not {function!r:.60}."
            )
        self.__dict__["called"] = self.called or getattr(function, "__name__", "function")

    def bind(self, columns: ChosenColumns, request: Request) -> Estimator:
        table, names, _ = columns
        kinds = table.kinds()
        labelled = tuple(at for at, name in enumerate(names) if kinds[name] == "label")
        return OwnFunction(self, names if table.named and not table.source.lone else None, labelled)

    def __repr__(self) -> str:
        return f"custom({self.called}{', vectorized=True' * self.vectorized})"


@saveable
@dataclass(frozen=True, eq=False, repr=False)
class OwnFunction(General):
    """What `lk.custom` is on known columns: by `names` or as an array, with these of labels."""

    given_as: custom
    names: tuple[str, ...] | None
    labelled: tuple[int, ...]

    name = "custom"
    has_users_code = True
    takes = General.takes | {"ml_prior"}

    def known_labels(self, columns: Sequence[str]) -> Mapping[str, Sequence[Label]]:
        return {columns[at]: () for at in self.labelled}

    def priors(self, given: Priors, rows: Block, method: Method) -> Priors:
        if not given:
            raise DataError(
                "lk.custom needs a prior for each parameter, such as "
                "prior={'rate': lk.Gamma(2, 1)}. With method='ml', it gives only ranges and starts."
            )
        try:
            signature = inspect.signature(self._function)
        except ValueError:  # some built-in functions have none
            return given
        try:
            signature.bind(None, **dict.fromkeys(map(str, names_in(given))))
        except TypeError as error:
            raise DataError(
                f"{self.given_as.called}{signature} cannot be called with the data and then "
                f"{listed(names_in(given))}: {error}. Name one prior for each parameter."
            ) from None
        return given

    def caller(self, rows: Block, space: Space) -> Caller:
        return Caller(self._function, self.given_as.vectorized, self.names, rows, space)

    def likelihood(self, rows: Block, space: Space) -> LogLikelihood:
        caller = self.caller(rows, space)
        return LogLikelihood(caller.totals, caller.blame)

    def usable(self, rows: Block, space: Space) -> Block:
        """Without the rows whose empty cells the function cannot do without."""
        rows = rows.informative()
        if (present := rows.cells == rows.cells).all():
            return rows
        trials = space.values(space.draw(7, np.random.default_rng(0)))

        def works(which: Any) -> bool:
            caller = self.caller(rows.take(which).weighted(None), space)
            return any(caller.answers(taken(trials, [at])) for at in range(7))

        if works(slice(None)):
            return rows
        kept = present.all(axis=1)
        beside = np.flatnonzero(kept)[:100]
        for which, _ in patterns(present):
            kept[which] = kept[which][0] or works(np.r_[beside, which[:100]])
        return rows.take(kept) if kept.any() else rows

    def at(self, point: Point, summary: None) -> Point:
        return point

    def predictive(self, weights: Floats, points: list[Point], summary: None) -> NoReturn:
        raise _no_distribution("distribution")

    def predictor(self, fit: LikelihoodFit, names: tuple[str, ...]) -> Predictor:
        return _Scores(self, fit, names)

    def ranks(self, fit: LikelihoodFit, rows: Block) -> LogDensityRanks | None:
        try:
            return ranks_of(_Scores(self, fit, ()).log_density(rows), rows.row_weights)
        except OnlySumsError:
            return None

    def restored(self, family: Options) -> Likelihood | None:
        if not isinstance(family, custom):
            raise DataError(f"This model is of lk.{self!r}, so its family must be an lk.custom.")
        return replace(self, given_as=family)

    def spans(self, width: int) -> bool:
        return are_names(self.names, width)

    def could_hold(self, rows: Block) -> bool:
        return set(self.labelled) == set(rows.labels)

    @property
    def _function(self) -> Callable[..., Any]:
        if self.given_as.log_likelihood is None:
            raise DataError(
                f"A file holds no code, so this model lacks its function {self.given_as.called}. "
                "Give it again, in Python: lk.load(path, family=lk.custom(function))."
            )
        return self.given_as.log_likelihood

    def __repr__(self) -> str:
        return repr(self.given_as)


class _Scores(Predictor):
    """A likelihood can weigh rows, but it cannot make or complete them."""

    block_rows = 2**62  # one block, so that the function is called from one thread
    scores_new_labels, reasons = True, ()

    def __init__(self, estimator: OwnFunction, fit: LikelihoodFit, names: tuple[str, ...]) -> None:
        super().__init__(names, fit.labels)
        self._estimator, self._fit = estimator, fit

    def log_density(self, block: Block) -> Floats:
        logs = self._log_densities(block)
        return np.where(logs == logs, logs, 0)

    def tail(self, block: Block) -> Tail:
        logs, ranks = self._log_densities(block), self._fit.ranks
        if ranks is None:
            raise OnlySumsError
        tail = ranks.tail_probability(logs)
        tail[logs == -np.inf], tail[np.isnan(logs)] = 0, 1
        logs[np.isnan(logs)] = 0
        return Tail(logs, tail)

    def _log_densities(self, block: Block) -> Floats:
        """NaN for a row that the function cannot use."""
        space, (weights, values) = self._fit.space, self._fit.representatives
        logs = np.full(len(block), np.nan)
        numbered = replace(block, side={"row": np.arange(len(block), dtype=float)})
        if len(rows := self._estimator.usable(numbered, space)):
            caller, total = self._estimator.caller(rows, space), -np.inf
            with np.errstate(all="ignore"):
                for at, weight in enumerate(weights):
                    total = np.logaddexp(
                        total, np.log(weight) + caller.each_row(taken(values, [at]))
                    )
            logs[rows.side["row"].astype(np.intp)] = total
        return logs

    def responsibilities(self, *_: Any) -> NoReturn:
        raise _no_distribution("assign")

    def conditional(self, *_: Any) -> NoReturn:
        raise _no_distribution("predict")

    def probabilities(self, *_: Any) -> NoReturn:
        raise _no_distribution("predict")

    def oddest(self, *_: Any) -> NoReturn:
        raise _no_distribution("reasons")

    def fill(self, *_: Any) -> NoReturn:
        raise _no_distribution("impute")

    def draw(self, *_: Any) -> NoReturn:
        raise _no_distribution("sample")


def _no_distribution(asked: str) -> DataError:
    return DataError(
        f"A model of lk.custom has no {asked}, since a log-likelihood cannot make new rows. "
        "Draw parameters with model.posterior.sample(n), and simulate from them."
    )
