"""Everything that a model file may hold, by the name that the file gives it.

A file can only ask for these constructors. The names, and the arguments that each is saved with,
are the file format: changing one needs a new version and a migration.
"""

import importlib
from typing import Any

_MODULES = {
    "distributions.bernoulli": "Bernoulli",
    "distributions.beta": "Beta",
    "distributions.beta_binomial": "BetaBinomial",
    "distributions.binomial": "Binomial",
    "distributions.categorical": "Categorical",
    "distributions.delta": "Delta",
    "distributions.dirichlet": "Dirichlet",
    "distributions.dirichlet_multinomial": "DirichletMultinomial",
    "distributions.exponential": "Exponential",
    "distributions.gamma": "Gamma",
    "distributions.generalized_pareto": "GeneralizedPareto",
    "distributions.inverse_gamma": "InverseGamma",
    "distributions.inverse_wishart": "NormalInverseWishart",
    "distributions.laplace": "Laplace",
    "distributions.lognormal": "LogNormal",
    "distributions.mixture": "Mixture",
    "distributions.multinomial": "Multinomial",
    "distributions.multivariate_normal": "MultivariateNormal",
    "distributions.multivariate_student_t": "MultivariateStudentT",
    "distributions.negative_binomial": "NegativeBinomial",
    "distributions.normal": "Normal",
    "distributions.normal_inverse_gamma": "NormalInverseGamma",
    "distributions.poisson": "Poisson",
    "distributions.product": "Product",
    "distributions.samples": "Samples",
    "distributions.student_t": "StudentT",
    "distributions.table": "ProbabilityTable",
    "distributions.transformed": "Transformed",
    "distributions.truncated": "Truncated",
    "distributions.uniform": "Uniform",
    "distributions.weibull": "Weibull",
    "families.base": "Record",
    "families.beta": "beta BothGaps",
    "families.binomial": "bernoulli binomial",
    "families.categorical": "categorical LabelCounts",
    "families.exact": "ExactFit ConjugateFit",
    "families.exponential": "exponential",
    "families.gamma": "gamma",
    "families.generalized_pareto": "generalized_pareto",
    "families.iterated": "ParabolaFit",
    "families.laplace": "laplace",
    "families.lognormal": "lognormal",
    "families.mixture": "mixture MixtureFit",
    "families.multinomial": "multinomial",
    "families.negative_binomial": "negative_binomial",
    "families.normal": "normal",
    "families.normal_columns": "NormalColumns RowsOfColumns",
    "families.normal_number": "NormalNumber",
    "families.normal_vector": "NormalVector",
    "families.poisson": "poisson",
    "families.student_t": "student_t",
    "families.uniform": "uniform",
    "families.weibull": "weibull",
    "inference.newton": "Slopes",
    "model.schema": "Schema",
    "summaries.events": "Events",
    "summaries.gaps": "Gaps",
    "summaries.held": "Held",
    "summaries.moments": "Moments Columns",
    "summaries.outcomes": "Outcomes",
    "summaries.scatter": "Scatter",
    "summaries.tally": "Tally",
}
KINDS = {kind: module for module, kinds in _MODULES.items() for kind in kinds.split()}


def constructor(kind: str) -> Any:
    return getattr(importlib.import_module(f"likely.{KINDS[kind]}"), kind)
