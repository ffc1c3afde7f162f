"""What a base class returns but cannot import, since it is built on that class.

This is the only way up the layers of distributions. Each name is loaded on first use.
"""

import importlib
from typing import Any

HOMES = {
    # Methods that make a larger distribution of this one.
    "Truncated": "likely.distributions.composite.truncated",
    "ProbabilityTable": "likely.distributions.discrete.table",
    "Product": "likely.distributions.composite.product",
    "as_vector": "likely.distributions.composite.lone",
    **dict.fromkeys(
        ["add", "subtract", "multiply", "divide"], "likely.distributions.composite.arithmetic"
    ),
    # Constructors that choose a subclass.
    "NumberMixture": "likely.distributions.composite.number_mixture",
    "JointMixture": "likely.distributions.composite.joint_mixture",
    **dict.fromkeys(
        ["LabelMixture", "VectorMixture"], "likely.distributions.composite.label_mixture"
    ),
    "JointHistogram": "likely.distributions.empirical.joint_histogram",
    "JointKernelDensity": "likely.distributions.empirical.joint_kernel_density",
    "LowRankNormal": "likely.distributions.gaussian.low_rank_normal",
    # A notebook's view, which knows every kind.
    "outline": "likely.distributions.describing",
}


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(name)
    globals()[name] = value = getattr(importlib.import_module(HOMES[name]), name)
    return value
