"""`python -m benchmarks.quality`: the table model's answers beside its peers', on real tables."""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.metrics import roc_auc_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor

import likely as lk
from benchmarks.real_tables import measured, real_tables

REPEATS = 3


def hidden(table, seed):
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.2)


def standardised(table):
    """Numbers in standard deviations, and a 0/1 column for each label, for the peers."""
    numbers = table.select_dtypes("number")
    parts = [(numbers - numbers.mean()) / numbers.std()]
    for name in table.columns.difference(numbers.columns):
        parts.append(pd.get_dummies(table[name], prefix=name, dtype=float).mask(table[name].isna()))
    return pd.concat(parts, axis=1)


def fill_error(table, gappy, filled):
    names = measured(table)
    errors = ((filled[names] - table[names]) / table[names].std()).where(gappy[names].isna())
    return np.sqrt(np.nanmean(errors**2))


def our_fills(table, seed):
    gappy = hidden(table, seed)
    return {"likely": fill_error(table, gappy, lk.fit(gappy).impute(gappy))}


def peers_fills(table, seed):
    gappy, forest = hidden(table, seed), ExtraTreesRegressor(30, random_state=0)
    numbers, errors = gappy.select_dtypes("number"), {}
    for name, peer in {
        "iterative": IterativeImputer(random_state=0),
        "neighbours": KNNImputer(),
        "forest": IterativeImputer(forest, max_iter=3, random_state=0),
    }.items():
        filled = peer.set_output(transform="pandas").fit_transform(standardised(gappy))
        errors[name] = fill_error(table, gappy, filled * numbers.std() + numbers.mean())
    return errors


def held_out(table, seed):
    test = table.sample(frac=0.25, random_state=seed)
    train, names = table.drop(test.index), measured(table)
    model, inside, widths = lk.fit(train), [], []
    for name in names:
        found, seen = model.predict(test, name), test[name].notna()
        inside += test[name].between(found.lower, found.upper)[seen].tolist()
        widths.append(
            (found.upper - found.lower).median() / np.ptp(table[name].quantile([0.05, 0.95]))
        )
    train, test = train[names].dropna(), test[names].dropna()
    mean, std = train.mean(), train.std()
    peers = [
        GaussianMixture(count, random_state=0).fit((train - mean) / std) for count in range(1, 9)
    ]
    peer = min(peers, key=lambda one: one.bic((train - mean) / std))
    theirs = peer.score((test - mean) / std) - np.log(std).sum()
    gain = lk.fit(train).score(test).log_density.mean() - theirs
    return {"inside": sum(inside), "asked": len(inside), "width": np.median(widths), "gain": gain}


def spoiled(table, seed):
    """The table with 3% of its rows spoiled, and for each, the one column at fault or None."""
    rng, table = np.random.default_rng(seed), table.dropna().reset_index(drop=True)
    names, faults = measured(table), {}
    labels = table.columns.difference(table.select_dtypes("number").columns)
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    for turn, row in enumerate(rng.choice(len(table), max(round(0.03 * len(table)), 3), False)):
        a = rng.choice([name for name in names if table.at[row, name]] or names)
        b = rng.choice([name for name in table.select_dtypes("number") if name != a])
        if turn % 3 == 2 and len(labels):
            faults[row] = name = rng.choice(labels)
            table.at[row, name] = rng.choice(sorted(set(table[name]) - {table.at[row, name]}))
        elif turn % 3:
            faults[row] = None
            table.loc[row, [a, b]] = table.loc[row, [b, a]].to_numpy()
        else:
            faults[row] = a
            table.at[row, a] *= rng.choice([0.1, 2.54, 10])
    return table, faults


def outliers(table, seed):
    table, faults = spoiled(table, seed)
    scores, cells = lk.fit(table).score(table, level=0.05), standardised(table)
    oddness = {
        "likely": -scores.tail_probability,
        "isolation forest": -IsolationForest(random_state=0).fit(cells).score_samples(cells),
        "local outlier factor": -LocalOutlierFactor().fit(cells).negative_outlier_factor_,
        "largest z": cells.abs().max(axis=1),
    }
    errors = {
        name: 1 - roc_auc_score(table.index.isin(faults), own) for name, own in oddness.items()
    }
    return errors | {
        "reason": np.mean([scores.reason[row] == name for row, name in faults.items() if name])
    }


def over_tables(*measures):
    rows = {}
    for name, table in real_tables().items():
        runs = [
            {k: v for measure in measures for k, v in measure(table, seed).items()}
            for seed in range(REPEATS)
        ]
        rows[name] = pd.DataFrame(runs).mean()
    return pd.DataFrame(rows).T


def main():
    fills = over_tables(our_fills, peers_fills)
    ratios = fills.drop(columns="likely").rdiv(fills.likely, axis=0)
    print(
        fills.round(3),
        "Our error over each peer's:",
        np.exp(np.log(ratios).mean()).round(3),
        sep="\n",
    )
    print(f"Over the best peer of each table: at most {ratios.max().max():.3f}\n")
    held = over_tables(held_out)
    print(held.round(2), f"90% intervals hold {held.inside.sum() / held.asked.sum():.1%}", sep="\n")
    print(f"Typical width {held.width.median():.2f}\n")
    found = over_tables(outliers)
    print(
        found.round(3), "1 - AUC, and the share of right reasons:", found.mean().round(3), sep="\n"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
