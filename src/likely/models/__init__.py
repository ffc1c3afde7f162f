"""A folder for each kind of model. Each plugs in through the contracts of `likely.core`."""
