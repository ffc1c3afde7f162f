"""The invariant that makes each question's answer right, for a model of any family."""

import json

import numpy as np
import pytest

import likely as lk

ASKED = 200  # every third row


def is_empty(cells):
    return np.array([cell is None or cell != cell for cell in cells])


def are_numbers(cells):
    return cells.dtype.kind in "fi"


def assert_same_spread(drawn, real):
    """Kolmogorov's distance is no more than chance gives between some 200 values and 600."""
    cuts = np.unique(real)
    mine, theirs = (
        np.searchsorted(np.sort(np.array(cells.tolist())), cuts, "right") / len(cells)
        for cells in (drawn, real)
    )
    assert abs(mine - theirs).max() < 0.16


class Questions:
    """The questions put to a trial's model, about rows that have no trouble but their groups."""

    def __init__(self, trial):
        self.name, self.method, self.trouble = trial.name, trial.method, trial.trouble
        self.trial, self.model = trial, trial.whole
        every = trial.rows | trial.clean
        self.rows = {name: cells[::3] for name, cells in every.items()}
        self.target = getattr(self.model.family, "target", "a")
        self.real = every[self.target]

    def hidden(self, *names):
        return self.rows | {name: np.full(ASKED, None) for name in names}

    def check_records(self):
        """A record that lacks its last key scores as a row with that cell empty."""
        rows = lk.records({name: cells[:2] for name, cells in self.rows.items()})
        absent = list(rows[0])[1:][-1:]
        short = [{name: row[name] for name in row if name not in absent} for row in rows]
        scores = json.loads(json.dumps(lk.records(self.model.score(short)), allow_nan=False))
        columns = {name: cells[:2] for name, cells in self.hidden(*absent).items()}
        expected = self.model.score(columns)["log_density"]
        assert [row["log_density"] for row in scores] == pytest.approx(expected)

    def check_audit(self):
        spoiled = self.rows[self.target].astype(object)
        spoiled[7] = 1000 * self.real.max().item() if are_numbers(self.real) else "wrong"
        found = self.model.audit(self.rows | {self.target: spoiled}, level=0.004)
        cells = found["kind"] != "repeated row"
        assert (found["row"][0], found["column"][0]) == (7, self.target)
        assert np.count_nonzero(cells) <= 0.05 * ASKED

    def check_predict(self):
        found, real = self.model.predict(self.rows, self.target, level=0.8), self.rows[self.target]
        if "probability" in found:
            right = np.mean(found["prediction"] == real)
            assert right == pytest.approx(found["probability"].mean(), abs=0.1)
        else:  # an interval of counts holds more than its level, but not without its ends
            low, high = found["lower"], found["upper"]
            assert np.mean((low < real) & (real < high)) < 0.9
            assert np.mean((low <= real) & (real <= high)) > 0.7

    def check_columns(self):
        others = [name for name in self.trial.clean if name != self.target][-1:]
        rows = self.hidden(self.target, *others)
        some, every = self.model.impute(rows, columns=self.target), self.model.impute(rows)
        assert not is_empty(some[self.target]).any()
        np.testing.assert_array_equal(some[self.target], every[self.target])
        assert all(is_empty(some[name]).all() for name in others)

    def check_draw(self):
        rows = self.hidden(self.target)
        one, same, other = (self.model.impute(rows, draw=True, seed=seed) for seed in (0, 0, 1))
        np.testing.assert_equal(one, same)
        assert (one[self.target] != other[self.target]).any()
        assert_same_spread(one[self.target], self.real)
        for name in rows.keys() - {self.target}:
            np.testing.assert_array_equal(one[name], rows[name])

    def check_sample(self):
        drawn = self.model.sample(2 * ASKED, seed=0)
        assert drawn.keys() == self.rows.keys()
        assert_same_spread(drawn[self.target], self.real)

    def check_gaps(self):
        drawn = self.model.sample(2 * ASKED, seed=0, gaps=True)
        for name, cells in self.trial.rows.items():
            assert is_empty(drawn[name]).mean() == pytest.approx(is_empty(cells).mean(), abs=0.05)

    def check_combine(self):
        """Rubin's rules, with the fits to half the rows and to all standing for two imputations."""
        fits = [self.model, self.trial.half]
        fits = [fit.groups["left"] for fit in fits] if self.trial.options else fits
        pooled = lk.combine(fits)
        one, other = (flat(fit.parameters) for fit in fits)
        within = np.mean([flat(fit.standard_errors) ** 2 for fit in fits], axis=0)
        between = (one - other) ** 2 / 2
        np.testing.assert_allclose(flat(pooled.parameters), (one + other) / 2, atol=1e-12)
        np.testing.assert_allclose(flat(pooled.standard_errors) ** 2, within + 1.5 * between)


def flat(parameters):
    parts = (list(one.values()) if isinstance(one, dict) else one for one in parameters.values())
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)
