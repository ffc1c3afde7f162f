"""The public names. The package reads this list to load each one on first use."""

from likely.data.batches import batches as batches
from likely.data.censored import censored as censored
from likely.data.reading import read as read
from likely.distributions.base import Distribution as Distribution
from likely.distributions.bernoulli import Bernoulli as Bernoulli
from likely.distributions.beta import Beta as Beta
from likely.distributions.beta_binomial import BetaBinomial as BetaBinomial
from likely.distributions.binomial import Binomial as Binomial
from likely.distributions.categorical import Categorical as Categorical
from likely.distributions.coefficients import (
    MultivariateNormalInverseGamma as MultivariateNormalInverseGamma,
)
from likely.distributions.delta import Delta as Delta
from likely.distributions.dirichlet import Dirichlet as Dirichlet
from likely.distributions.dirichlet_multinomial import DirichletMultinomial as DirichletMultinomial
from likely.distributions.empirical.histogram import Histogram as Histogram
from likely.distributions.empirical.kernel_density import KernelDensity as KernelDensity
from likely.distributions.event import Event as Event
from likely.distributions.exponential import Exponential as Exponential
from likely.distributions.gamma import Gamma as Gamma
from likely.distributions.generalized_pareto import GeneralizedPareto as GeneralizedPareto
from likely.distributions.information import bhattacharyya as bhattacharyya
from likely.distributions.information import hellinger as hellinger
from likely.distributions.information import kl_divergence as kl_divergence
from likely.distributions.information import mutual_information as mutual_information
from likely.distributions.inverse_gamma import InverseGamma as InverseGamma
from likely.distributions.inverse_wishart import InverseWishart as InverseWishart
from likely.distributions.inverse_wishart import NormalInverseWishart as NormalInverseWishart
from likely.distributions.joint import Joint as Joint
from likely.distributions.laplace import Laplace as Laplace
from likely.distributions.lognormal import LogNormal as LogNormal
from likely.distributions.mixture import Mixture as Mixture
from likely.distributions.multinomial import Multinomial as Multinomial
from likely.distributions.multivariate_normal import MultivariateNormal as MultivariateNormal
from likely.distributions.multivariate_student_t import MultivariateStudentT as MultivariateStudentT
from likely.distributions.negative_binomial import NegativeBinomial as NegativeBinomial
from likely.distributions.normal import Normal as Normal
from likely.distributions.normal_inverse_gamma import NormalInverseGamma as NormalInverseGamma
from likely.distributions.poisson import Poisson as Poisson
from likely.distributions.product import Product as Product
from likely.distributions.rayleigh import Rayleigh as Rayleigh
from likely.distributions.samples import Samples as Samples
from likely.distributions.shapes.distribution import ShapeDistribution as ShapeDistribution
from likely.distributions.student_t import StudentT as StudentT
from likely.distributions.table import ProbabilityTable as ProbabilityTable
from likely.distributions.transformed import Transformed as Transformed
from likely.distributions.uniform import Uniform as Uniform
from likely.distributions.univariate import Univariate as Univariate
from likely.distributions.weibull import Weibull as Weibull
from likely.errors import ConvergenceWarning as ConvergenceWarning
from likely.errors import DataError as DataError
from likely.errors import DataWarning as DataWarning
from likely.families.base import Family as Family
from likely.families.beta import beta as beta
from likely.families.binomial import bernoulli as bernoulli
from likely.families.binomial import binomial as binomial
from likely.families.categorical import categorical as categorical
from likely.families.empirical.histogram import histogram as histogram
from likely.families.empirical.kernel_density import kernel_density as kernel_density
from likely.families.exponential import exponential as exponential
from likely.families.gamma import gamma as gamma
from likely.families.general.custom import custom as custom
from likely.families.general.scipy_family import from_scipy as from_scipy
from likely.families.generalized_pareto import generalized_pareto as generalized_pareto
from likely.families.laplace import laplace as laplace
from likely.families.lognormal import lognormal as lognormal
from likely.families.mixtures.family import mixture as mixture
from likely.families.multinomial import multinomial as multinomial
from likely.families.negative_binomial import negative_binomial as negative_binomial
from likely.families.normal import normal as normal
from likely.families.numerical import ScalarFamily as ScalarFamily
from likely.families.poisson import poisson as poisson
from likely.families.rayleigh import rayleigh as rayleigh
from likely.families.regression.family import regression as regression
from likely.families.robust.family import robust as robust
from likely.families.shapes.family import shapes as shapes
from likely.families.student_t import student_t as student_t
from likely.families.table.family import table as table
from likely.families.uniform import uniform as uniform
from likely.families.weibull import weibull as weibull
from likely.inference.stochastic import robbins_monro as robbins_monro
from likely.model.comparing.drift import compare as compare
from likely.model.comparing.matching import match as match
from likely.model.fitting import fit as fit
from likely.model.model import Model as Model
from likely.model.ranking import Ranking as Ranking
from likely.model.ranking import rank as rank
from likely.model.storage import load as load
from likely.registry import saveable as saveable

__version__: str
FAMILIES: tuple[str, ...]
DISTRIBUTIONS: tuple[str, ...]
