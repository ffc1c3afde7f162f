"""What `storage` needs to write a model's parts, and to trust those that it reads."""

from likely.model.saved import fits, mixtures, summaries  # noqa: F401  # they register their rules
