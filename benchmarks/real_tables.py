"""Real tables that ship with this project, scikit-learn and statsmodels."""

from pathlib import Path

import pandas as pd
from sklearn import datasets
from statsmodels import datasets as more

PENGUINS = Path(__file__).parent.parent / "examples" / "penguins.csv"
MOST_ROWS = 1000


def real_tables():
    """Each table by name. Long ones are cut to a random thousand rows, for the slow peers' sake."""
    tables = {"penguins": pd.read_csv(PENGUINS)}
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        options = {"scaled": False} if name == "diabetes" else {}
        bunch = getattr(datasets, f"load_{name}")(as_frame=True, **options)
        labelled = {"target": bunch.target_names[bunch.target]} if name != "diabetes" else {}
        tables[name] = bunch.frame.assign(**labelled)
    for name in ("anes96", "macrodata", "grunfeld", "fair", "statecrime"):
        tables[name] = getattr(more, name).load_pandas().data
    return {
        name: table.sample(min(len(table), MOST_ROWS), random_state=0).reset_index(drop=True)
        for name, table in tables.items()
    }


def measured(table):
    """The number columns that are not just a few codes."""
    return [name for name in table.select_dtypes("number") if table[name].nunique() > 10]
