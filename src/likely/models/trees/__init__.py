"""The conditional distribution of each column given any of the others, by boosted trees."""

from likely.models.trees.conditionals import Answer, Conditionals, Fitted, fit_conditionals
from likely.models.trees.distributions import Numbers
from likely.models.trees.features import Reading
from likely.models.trees.sample import Sample
from likely.models.trees.training import Trial
from likely.models.trees.variables import Variable

__all__ = [
    "Answer",
    "Conditionals",
    "Fitted",
    "Numbers",
    "Reading",
    "Sample",
    "Trial",
    "Variable",
    "fit_conditionals",
]
