"""`python -m benchmarks.prediction_quality [PACKAGE/TABLE ...]`: predictions, fills and updates.

Errors are over that of ignoring the other columns, and the peer is LightGBM.
"""

import sys
import warnings

import numpy as np
import pandas as pd

from benchmarks.public_tables import (
    TABLES,
    boosted,
    error_left,
    fitted,
    is_label,
    split,
    worth_asking,
)

FILLED_ROWS, UPDATES = 6000, 10


def asked(train):
    return np.random.default_rng(0).permutation(worth_asking(train))[:8].tolist()


def our_answer(model, test, name):
    """Means or probabilities, and for numbers, the ends of 90% intervals."""
    if is_label(test[name]):
        found = model.predict(test, name, probabilities=True)
        return found.reindex(columns=test[name].cat.categories, fill_value=0.0), None
    found = model.predict(test, name)
    return found["prediction"], (found["lower"], found["upper"])


def peer_answer(train, test, name):
    if is_label(test[name]):
        return boosted(train, name, test), None
    ends = [boosted(train, name, test, objective="quantile", alpha=p) for p in (0.05, 0.95)]
    return boosted(train, name, test), ends


def interval_score(y, lower, upper):
    """Winkler's, at 90%."""
    return np.nanmean(upper - lower + 20 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))


def predictions(answer, train, test):
    errors, scores, held = [], [], []
    for name in asked(train):
        y, (guess, ends) = test[name], answer(name)
        errors.append(error_left(y, guess, train[name]))
        if ends is not None:
            usual = train[name].quantile([0.05, 0.95])
            scores.append(interval_score(y, *ends) / interval_score(y, *usual))
            held.append(y.between(*ends).sum() / y.count())
    intervals = {"interval": np.mean(scores), "coverage": np.mean(held)} if held else {}
    return {"error": np.mean(errors), "worst": max(errors)} | intervals


def our_fills(holed):
    usual = {name: x.mode()[0] if is_label(x) else x.mean() for name, x in holed.items()}
    return fitted(holed).impute(holed).fillna(usual)  # for cells that it says do not apply


def peer_fills(holed, names):
    """Two sweeps, a column at a time."""
    filled = holed.copy()
    for _ in range(2):
        before = filled.copy()
        for name in names:
            empty = holed[name].isna()
            guess = boosted(before.assign(**{name: holed[name]}), name, before[empty])
            if is_label(holed[name]):
                guess = holed[name].cat.categories[guess.argmax(axis=1)]
            filled.loc[empty, name] = guess
    return filled


def fills(table):
    """With a fifth of the cells hidden. A label's error is the share that is wrong."""
    hidden = (np.random.default_rng(1).random(table.shape) < 0.2) & table.notna()
    holed, names = table.mask(hidden), worth_asking(table)

    def error(filled, name):
        truth, guess = table[name][hidden[name]], filled[name][hidden[name]]
        if not is_label(truth):
            return error_left(truth, guess, holed[name])
        return (guess.astype(object) != truth).mean() / (truth != holed[name].mode()[0]).mean()

    both = {"fills": our_fills(holed), "peer fills": peer_fills(holed, names)}
    return {who: np.mean([error(filled, name) for name in names]) for who, filled in both.items()}


def in_steps(train):
    """The model of an eleventh of the rows, updated with each of the others."""
    first, *later = np.array_split(np.arange(len(train)), UPDATES + 1)
    model = fitted(train.iloc[first])
    for rows in later:
        model = model.update(train.iloc[rows])
    return model


def measured(name):
    train, test = split(name)
    ours, updated = (
        predictions(lambda column, model=model: our_answer(model, test, column), train, test)
        for model in (fitted(train), in_steps(train))
    )
    peer = predictions(lambda column: peer_answer(train, test, column), train, test)
    peer = {f"peer {measure}": value for measure, value in peer.items()}
    return ours | peer | {"updated": updated["error"]} | fills(train[:FILLED_ROWS])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    figures = pd.DataFrame({name: measured(name) for name in sys.argv[1:] or TABLES}).T
    figures.loc["mean"] = figures.mean()
    print(figures.round(3).to_string())
