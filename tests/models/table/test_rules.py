"""Rules are planted in simulated tables, so each expected sentence and value is known."""

import numpy as np
import pytest
from scipy import stats

from likely.models.table.rules import Rules, Variable, find_rules

NAN = np.nan


def numbers(*names, step=1.0):
    return [Variable(name, "number", step) for name in names]


def label(name, count):
    return Variable(name, "label", labels=tuple(f"{name[0]}{code}" for code in range(count)))


def statements(columns, variables, weights=None):
    return [rule.statement for rule in find_rules(np.column_stack(columns), weights, variables)]


PARTS, LABOUR, TOTAL, OFFERED, SOLD, TOWN, DISTRICT, REGION, TRAVEL, ENGINE = range(10)
VARIABLES = [
    *numbers("parts", "labour", "total", step=0.01),
    *numbers("offered", "sold"),
    label("town", 36),
    label("district", 12),
    label("region", 3),
    Variable("travel", "label", labels=("car", "walk")),
    *numbers("engine"),
]
STATEMENTS = {
    "total = parts + labour",
    "sold is never above offered",
    "town decides district",
    "district decides region",
    "engine is empty where travel is walk",
}


def business(count=1500, seed=0):
    rng = np.random.default_rng(seed)
    parts, labour = rng.lognormal(4, 0.8, (2, count)).round(2)
    offered = rng.integers(40, 400, count)
    sold = np.round(offered * rng.beta(4, 0.8, count))
    town, travel = rng.integers(0, 36, count), rng.integers(0, 2, count)
    engine = np.where(travel == 0, rng.normal(1600, 250, count).round(), NAN)
    total = (parts + labour).round(2)
    return np.column_stack(
        [parts, labour, total, offered, sold, town, town // 3, town // 12, travel, engine]
    )


def obeys(rows):
    return (
        (np.abs(rows[:, PARTS] + rows[:, LABOUR] - rows[:, TOTAL]) < 1e-9)
        & (rows[:, SOLD] <= rows[:, OFFERED])
        & (rows[:, TOWN] // 3 == rows[:, DISTRICT])
        & (rows[:, DISTRICT] // 4 == rows[:, REGION])
        & ((rows[:, TRAVEL] == 0) | np.isnan(rows[:, ENGINE]))
    )


def row(**cells):
    return np.array([[cells.get(variable.name, NAN) for variable in VARIABLES]], dtype=float)


@pytest.fixture(scope="module")
def rules():
    return find_rules(business(), None, VARIABLES)


def test_the_planted_rules_are_found_and_none_that_they_imply(rules):
    assert {rule.statement for rule in rules} == STATEMENTS
    assert "total = parts + labour (no exceptions in 1,500 rows)" in map(str, rules)
    assert rules.derived == (TOTAL, DISTRICT, REGION)


def test_rules_survive_wild_slips_and_empty_cells():
    rng = np.random.default_rng(1)
    rows = business(3000)
    rows[rng.random(rows.shape) < 0.1] = NAN
    for place, column in enumerate([PARTS, LABOUR, TOTAL, SOLD]):
        rows[10 * place : 10 * place + 10, column] *= 1000
    rows[40:50, DISTRICT] = (rows[40:50, DISTRICT] + 5) % 12
    rows[50:70, ENGINE] = 1500
    found = {rule.statement: rule for rule in find_rules(rows, None, VARIABLES)}
    assert set(found) == STATEMENTS
    assert found["total = parts + labour"].exceptions == np.isfinite(rows[:30, :3].sum(1)).sum()


@pytest.mark.parametrize("count", [12, 40, 300, 2000])
def test_shuffled_columns_have_no_rules(count):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rows = np.column_stack([business(count, seed), rng.random((count, 6)) < 0.03])
        variables = [*VARIABLES, *numbers(*"abcdef")]
        assert list(find_rules(rng.permuted(rows, axis=0), None, variables)) == []


def test_weights_act_as_copies():
    rows, weights = business(400), np.random.default_rng(2).integers(0, 4, 400)
    rows[:3, TOTAL] += 50
    weighted = find_rules(rows, weights.astype(float), VARIABLES)
    assert len(weighted) == len(STATEMENTS)
    assert str(weighted) == str(find_rules(rows.repeat(weights, axis=0), None, VARIABLES))


@pytest.mark.parametrize(
    ("formula", "step", "statement"),
    [
        (lambda a, b: 0.2 * a, 0.01, "c = 0.2 * a"),
        (lambda a, b: 0.175 * a, 1, "c = 0.175 * a"),
        (lambda a, b: 1.8 * a + 32, 0.1, "c = 1.8 * a + 32"),
        (lambda a, b: (a + b) / 3, 0.1, "c = a / 3 + b / 3"),
        (lambda a, b: 12 * a + b, 1, "c = 12 * a + b"),
        (lambda a, b: a - b, 1, "a = b + c"),
        (lambda a, b: 5000 - a - b, 1, "a + b + c = 5000"),
    ],
)
def test_a_linear_rule_is_written_as_a_person_would(formula, step, statement):
    a, b = np.random.default_rng(3).integers(1, 2000, (2, 500))
    c = np.rint(formula(a, b) / step) * step
    found = statements([a, b, c], [*numbers("a", "b"), *numbers("c", step=step)])
    assert found == [statement]


def test_rounded_percentages_add_up_to_within_their_rounding():
    shares = (100 * np.random.default_rng(4).dirichlet([2] * 4, 600)).round(1)
    (rule,) = find_rules(shares, None, numbers(*"abcd", step=0.1))
    assert rule.statement.startswith("a + b + c + d = 100, to within 0.2")
    assert rule.exceptions == 0


def test_sums_are_found_in_their_shortest_form_among_many_columns():
    rng = np.random.default_rng(5)
    cells = rng.lognormal(5, 1, (2000, 120)).round()
    cells[:, 3] *= rng.random(2000) < 0.015
    cells[:, 100] = cells[:, 1] + cells[:, 2] + cells[:, 3]
    cells[:, 101] = cells[:, 100] + cells[:, 50]
    found = statements(cells.T, numbers(*(f"x{place}" for place in range(120))))
    assert sorted(found) == ["x100 = x1 + x2 + x3", "x101 = x50 + x100"]


def test_a_sum_is_found_among_zeros():
    rng = np.random.default_rng(6)
    a, b = rng.lognormal(5, 1, (2, 2000)).round() * (rng.random((2, 2000)) < 0.04)
    assert statements([a, b, a + b], numbers(*"abc")) == ["c = a + b"]


def test_a_close_trend_is_no_rule():
    rng = np.random.default_rng(7)
    size, x = rng.integers(1, 4, 3000), rng.normal(0, 100, 3000).round(1)
    columns = [size, (100 * size + rng.normal(0, 8, 3000)).round(1), x]
    columns.append((x + rng.normal(0, 0.5, 3000)).round(1))
    assert statements(columns, [*numbers("size"), *numbers("grams", "x", "y", step=0.1)]) == []


def test_dates_are_ordered_unless_their_span_says_so_already():
    rng = np.random.default_rng(8)
    start, nights = 19000 + rng.integers(0, 700, 800), rng.integers(1, 15, 800)
    dates = [Variable("start", "date", 1), Variable("end", "date", 1)]
    assert statements([start, start + nights], dates) == ["start is always before end"]
    found = statements([start, start + nights, nights], dates + numbers("nights"))
    assert found == ["end = start + nights"]


def test_a_short_span_is_no_rounding_error():
    rng = np.random.default_rng(17)
    start = 19000 + rng.integers(0, 700, 800)
    dates = [Variable("start", "date", 1), Variable("end", "date", 1)]
    for longest in (1, 2):
        end = start + rng.integers(0, longest + 1, 800)
        assert statements([start, end], dates) == ["start is never after end"]


def test_a_span_of_times_is_found_in_its_own_unit():
    rng = np.random.default_rng(18)
    start, minutes = 1.7e9 + rng.integers(0, 3e7, 800), rng.integers(1, 90, 800)
    times = [Variable(name, "date", 1 / 86400) for name in ("start", "end")]
    columns = [start / 86400, (start + 60 * minutes) / 86400, minutes]
    assert statements(columns, times + numbers("minutes")) == ["end = start + minutes / 1440"]


def test_an_age_in_years_only_bounds_a_date_of_birth():
    rng = np.random.default_rng(19)
    born, seen = rng.integers(-9000, 12000, 900), rng.integers(17000, 20000, 900)
    rows = np.column_stack([born, seen, (seen - born) // 365.25])
    variables = [Variable("born", "date", 1), Variable("seen", "date", 1), *numbers("age")]
    found = find_rules(rows, None, variables)
    assert found.derived == (2,)
    deduction = found.deduce(rows * [NAN, 1, 1])
    assert np.isnan(deduction.values[:, 0]).all()
    assert ((deduction.lower[:, 0] <= born) & (born <= deduction.upper[:, 0])).all()
    assert (deduction.upper[:, 0] - deduction.lower[:, 0]).max() < 420


def test_a_chain_of_orderings_has_only_its_links():
    low, middle, high = np.sort(np.random.default_rng(9).normal(size=(3, 500)), axis=0)
    found = statements([high, low, middle], numbers("high", "low", "middle", step=0))
    assert sorted(found) == ["low is never above middle", "middle is never above high"]


def test_ranges_that_hardly_meet_and_tails_that_cross_are_not_orderings():
    rng = np.random.default_rng(10)
    age, height = rng.uniform(0, 101, 5000), rng.uniform(100, 200, 5000)
    morning = rng.normal(0, 10, 5000)
    noon = morning + rng.normal(2.3, 1, 5000)
    assert statements([age, height], numbers("age", "height", step=0)) == []
    assert statements([morning, noon], numbers("morning", "noon", step=0)) == []


def test_a_label_decides_a_number_but_a_nearly_unique_key_decides_nothing():
    rng = np.random.default_rng(11)
    item, order = rng.integers(0, 20, 600), np.arange(600) % 560
    price, colour = rng.uniform(1, 50, 20).round(2)[item], rng.integers(0, 5, 560)[order]
    variables = [label("item", 20), *numbers("price", step=0.01), label("order", 560)]
    found = statements([item, price, order, colour], [*variables, label("colour", 5)])
    assert found == ["item decides price"]


def test_a_code_and_its_name_decide_each_other():
    code = np.random.default_rng(12).integers(0, 8, 200)
    found = find_rules(np.column_stack([code, 7 - code]), None, [label("a", 8), label("b", 8)])
    assert [rule.statement for rule in found] == ["a and b decide each other"]
    filled = found.deduce(np.array([[2, NAN], [NAN, 1], [-1, NAN]])).values
    np.testing.assert_array_equal(filled, [[2, 5], [6, 1], [-1, NAN]])


def test_a_cell_may_not_apply_where_another_is_zero_or_empty():
    rng = np.random.default_rng(13)
    debt = rng.integers(1, 900, 600) * (rng.random(600) < 0.6)
    rate = np.where(debt > 0, rng.integers(1000, 2000, 600), NAN)
    age, income = np.where(rng.random(600) < 0.4, rng.integers(20, 70, (2, 600)), NAN)
    rows = np.column_stack([debt, rate, age, income])
    found = find_rules(rows, None, numbers("debt", "rate", "age", "income"))
    assert [rule.statement for rule in found] == [
        "rate is empty where debt is 0",
        "income is empty where age is empty",
    ]
    asked = np.array([[0, NAN, NAN, NAN], [5, NAN, 30, NAN], [NAN, 1500, NAN, 40]])
    deduction = found.deduce(asked)
    np.testing.assert_array_equal(deduction.inapplicable, [[0, 1, 1, 1], [0] * 4, [0] * 4])
    assert deduction.lower[2, 0] == 1
    unasked = found.deduce(asked, hidden=np.array([False, False, True, False]))
    assert not unasked.inapplicable[:, 2:].any()


def test_a_few_rows_that_were_not_measured_are_no_rule():
    rows = np.random.default_rng(14).normal(size=(500, 3))
    rows[:25, :2] = NAN
    assert statements(rows.T, numbers(*"abc", step=0)) == []


def test_known_cells_decide_and_bound_the_empty_ones(rules):
    found = rules.deduce(row(parts=10.1, total=30.3, sold=70, town=29, travel=1))
    assert found.values[0, [LABOUR, DISTRICT, REGION]].tolist() == [20.2, 9, 2]
    assert (found.lower[0, OFFERED], found.upper[0, OFFERED]) == (70, np.inf)
    assert np.flatnonzero(found.inapplicable[0]).tolist() == [ENGINE]
    found = rules.deduce(row(total=30.3))
    assert (found.lower[0, PARTS], found.upper[0, PARTS]) == (0, 30.3)
    assert rules.deduce(row(total=0)).values[0, [PARTS, LABOUR]].tolist() == [0, 0]


def test_a_break_names_the_cell_and_its_value(rules):
    clean = business(6, seed=1)
    rows = clean.copy()
    rows[0, PARTS] *= 1000
    rows[1, TOTAL] += 1
    rows[2, DISTRICT] = (rows[2, DISTRICT] + 6) % 12
    rows[3, SOLD] = 5000
    rows[4, [TRAVEL, ENGINE]] = 1, 1200
    breaks = rules.breaks(rows)
    assert breaks.rows.tolist() == [0, 1, 2, 2, 3, 4]
    assert breaks.columns[[0, 1, 2, 4, 5]].tolist() == [PARTS, TOTAL, DISTRICT, SOLD, ENGINE]
    expected = [*clean[[0, 1, 2, 3], [PARTS, TOTAL, DISTRICT, OFFERED]], NAN]
    np.testing.assert_array_equal(breaks.expected[[0, 1, 2, 4, 5]], expected)


@pytest.mark.parametrize("drawn", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.7, 1])
def test_repairs_obey_every_rule_and_keep_known_cells_and_steps(rules, share, drawn):
    rng = np.random.default_rng(15)
    real = business(2000, seed=2)
    free = rng.random(real.shape) < share
    rows = np.where(free, rng.permuted(real, axis=0), real)
    mended = rules.repair(rows, free, rng if drawn else None)
    assert obeys(mended).all()
    np.testing.assert_array_equal(mended[~free], real[~free])
    np.testing.assert_array_equal(mended, mended.round(2))
    assert not (mended < 0).any()


def test_repairs_leave_good_rows_alone_and_pile_nothing_on_a_bound(rules):
    rng = np.random.default_rng(16)
    real = business(4000, seed=3)
    np.testing.assert_array_equal(rules.repair(real, np.ones(10, bool), rng), real)
    rows = real.copy()
    rows[:, SOLD] += rng.normal(0, 20, 4000).round()
    rows[:, TOWN] = rng.permutation(rows[:, TOWN])
    rows[:, TOTAL] = NAN
    mended = rules.repair(rows, np.isin(np.arange(10), [SOLD, TOWN, TOTAL]), rng)
    assert obeys(mended).all()
    assert np.mean(mended[:, SOLD] == mended[:, OFFERED]) < 0.05
    towns = np.bincount(business()[:, TOWN].astype(int)).reshape(12, 3)
    districts = np.bincount(real[:, DISTRICT].astype(int))
    expected = (towns * (districts / towns.sum(axis=1))[:, None]).ravel()
    assert stats.chisquare(np.bincount(mended[:, TOWN].astype(int)), expected).pvalue > 0.001


def test_free_parts_share_a_known_total_in_proportion(rules):
    mended = rules.repair(row(parts=10, labour=30, total=100), np.arange(10) < 2)
    assert mended[0, :3].tolist() == [25, 75, 100]


def test_a_whole_total_of_parts_in_cents_stays_whole():
    rng = np.random.default_rng(20)
    loan = rng.integers(1000, 9000, 500)
    paid = (loan * rng.random(500)).round(2)
    rows = np.column_stack([loan, paid, (loan - paid).round(2)])
    found = find_rules(rows, None, [*numbers("loan"), *numbers("paid", "owed", step=0.01)])
    assert found.derived == (1,)
    loan, paid, owed = found.repair(rng.permuted(rows, axis=0), np.ones(3, bool), rng).T
    np.testing.assert_allclose(paid + owed, loan.round(), rtol=1e-12)


def test_two_rules_together_decide_two_unknowns():
    low, high = np.sort(np.random.default_rng(21).integers(0, 900, (2, 300)), axis=0)
    rows = np.column_stack([low, high, high - low, (low + high) / 2])
    found = find_rules(rows, None, [*numbers("low", "high", "range"), *numbers("mid", step=0.5)])
    for hidden in ([1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1]):
        np.testing.assert_array_equal(found.deduce(rows, np.array(hidden, bool)).values, rows)


def test_updating_counts_new_rows_and_drops_a_rule_that_stops_holding(rules):
    rows = business(40, seed=4)
    rows[0, TOTAL] += 1
    assert "total = parts + labour (1 exception in 1,540 rows)" in map(str, rules.updated(rows))
    rows[:, TOTAL] += 5
    later = rules.updated(rows)
    assert {rule.statement for rule in later} == STATEMENTS - {"total = parts + labour"}
    assert later.derived == (DISTRICT, REGION)
    for place in range(80):
        rules = rules.updated(rows[place % 40][None])
    assert len(rules) == len(later)


def test_updating_learns_a_key_that_two_rows_agree_on(rules):
    new = row(town=36, district=4)
    assert np.isnan(rules.updated(new).deduce(row(town=36)).values[0, DISTRICT])
    assert rules.updated(new, np.array([2.0])).deduce(row(town=36)).values[0, DISTRICT] == 4


@pytest.mark.parametrize("count", [0, 3])
def test_no_rules_and_no_rows_are_no_trouble(rules, count):
    rows = business(3)[:count]
    assert len(find_rules(rows, None, VARIABLES)) == 0
    for some in (Rules(), rules):
        np.testing.assert_array_equal(some.repair(rows, np.ones(10, bool)), rows)
        np.testing.assert_array_equal(some.deduce(rows).values, rows)
        assert len(some.breaks(rows).rows) == 0
        assert len(some.updated(rows)) == len(some)
