"""The public names. The package reads this list to load each one on first use."""

from likely.api.combining import Combined as Combined
from likely.api.combining import combine as combine
from likely.api.comparing.drift import compare as compare
from likely.api.comparing.matching import match as match
from likely.api.exporting import records as records
from likely.api.fidelity.measuring import fidelity as fidelity
from likely.api.fitting import fit as fit
from likely.api.loading import load as load
from likely.api.ranking import Ranking as Ranking
from likely.api.ranking import rank as rank
from likely.core.family import Family as Family
from likely.core.model import Model as Model
from likely.data.batches import batches as batches
from likely.data.censored import censored as censored
from likely.data.reading import read as read
from likely.distributions.base import Distribution as Distribution
from likely.distributions.composite.hurdle import Hurdle as Hurdle
from likely.distributions.composite.mixture import Mixture as Mixture
from likely.distributions.composite.product import Product as Product
from likely.distributions.composite.transformed import Transformed as Transformed
from likely.distributions.discrete.bernoulli import Bernoulli as Bernoulli
from likely.distributions.discrete.beta_binomial import BetaBinomial as BetaBinomial
from likely.distributions.discrete.binomial import Binomial as Binomial
from likely.distributions.discrete.categorical import Categorical as Categorical
from likely.distributions.discrete.delta import Delta as Delta
from likely.distributions.discrete.dirichlet import Dirichlet as Dirichlet
from likely.distributions.discrete.dirichlet_multinomial import (
    DirichletMultinomial as DirichletMultinomial,
)
from likely.distributions.discrete.event import Event as Event
from likely.distributions.discrete.multinomial import Multinomial as Multinomial
from likely.distributions.discrete.negative_binomial import NegativeBinomial as NegativeBinomial
from likely.distributions.discrete.poisson import Poisson as Poisson
from likely.distributions.discrete.table import ProbabilityTable as ProbabilityTable
from likely.distributions.divergence.information import bhattacharyya as bhattacharyya
from likely.distributions.divergence.information import hellinger as hellinger
from likely.distributions.divergence.information import kl_divergence as kl_divergence
from likely.distributions.divergence.information import mutual_information as mutual_information
from likely.distributions.empirical.histogram import Histogram as Histogram
from likely.distributions.empirical.kernel_density import KernelDensity as KernelDensity
from likely.distributions.empirical.samples import Samples as Samples
from likely.distributions.gaussian.coefficients import (
    MultivariateNormalInverseGamma as MultivariateNormalInverseGamma,
)
from likely.distributions.gaussian.inverse_wishart import InverseWishart as InverseWishart
from likely.distributions.gaussian.inverse_wishart import (
    NormalInverseWishart as NormalInverseWishart,
)
from likely.distributions.gaussian.low_rank_normal import LowRankNormal as LowRankNormal
from likely.distributions.gaussian.multivariate_normal import (
    MultivariateNormal as MultivariateNormal,
)
from likely.distributions.gaussian.multivariate_student_t import (
    MultivariateStudentT as MultivariateStudentT,
)
from likely.distributions.gaussian.normal_inverse_gamma import (
    NormalInverseGamma as NormalInverseGamma,
)
from likely.distributions.joint import Joint as Joint
from likely.distributions.scalar.beta import Beta as Beta
from likely.distributions.scalar.exponential import Exponential as Exponential
from likely.distributions.scalar.gamma import Gamma as Gamma
from likely.distributions.scalar.generalized_pareto import GeneralizedPareto as GeneralizedPareto
from likely.distributions.scalar.inverse_gamma import InverseGamma as InverseGamma
from likely.distributions.scalar.laplace import Laplace as Laplace
from likely.distributions.scalar.lognormal import LogNormal as LogNormal
from likely.distributions.scalar.normal import Normal as Normal
from likely.distributions.scalar.rayleigh import Rayleigh as Rayleigh
from likely.distributions.scalar.student_t import StudentT as StudentT
from likely.distributions.scalar.uniform import Uniform as Uniform
from likely.distributions.scalar.weibull import Weibull as Weibull
from likely.distributions.univariate import Univariate as Univariate
from likely.errors import ConvergenceWarning as ConvergenceWarning
from likely.errors import DataError as DataError
from likely.errors import DataWarning as DataWarning
from likely.inference.optimisation.stochastic import robbins_monro as robbins_monro
from likely.models.density.histogram import histogram as histogram
from likely.models.density.kernel_density import kernel_density as kernel_density
from likely.models.hurdle.family import hurdle as hurdle
from likely.models.labels.categorical import categorical as categorical
from likely.models.labels.multinomial import multinomial as multinomial
from likely.models.likelihood.custom import custom as custom
from likely.models.likelihood.scipy_family import from_scipy as from_scipy
from likely.models.mixture.family import mixture as mixture
from likely.models.normal.family import normal as normal
from likely.models.normal.lognormal import lognormal as lognormal
from likely.models.normal.student_t import student_t as student_t
from likely.models.regression.family import regression as regression
from likely.models.robust.family import robust as robust
from likely.models.scalar.beta import beta as beta
from likely.models.scalar.binomial import bernoulli as bernoulli
from likely.models.scalar.binomial import binomial as binomial
from likely.models.scalar.exponential import exponential as exponential
from likely.models.scalar.gamma import gamma as gamma
from likely.models.scalar.generalized_pareto import generalized_pareto as generalized_pareto
from likely.models.scalar.laplace import laplace as laplace
from likely.models.scalar.negative_binomial import negative_binomial as negative_binomial
from likely.models.scalar.numerical import ScalarFamily as ScalarFamily
from likely.models.scalar.poisson import poisson as poisson
from likely.models.scalar.rayleigh import rayleigh as rayleigh
from likely.models.scalar.uniform import uniform as uniform
from likely.models.scalar.weibull import weibull as weibull
from likely.models.shapes.distribution.distribution import ShapeDistribution as ShapeDistribution
from likely.models.shapes.family import shapes as shapes
from likely.models.table.family import table as table
from likely.registry import saveable as saveable

__version__: str
FAMILIES: tuple[str, ...]
DISTRIBUTIONS: tuple[str, ...]
