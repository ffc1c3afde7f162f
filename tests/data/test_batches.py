import numpy as np
import pytest
from numpy.testing import assert_array_equal

from likely.data import spool
from likely.data.batches import batches
from likely.errors import DataError

ARRAY = np.arange(40.0).reshape(20, 2)


def cells(table, size=100):
    return [block.cells for block in table.rows(table.names).blocks(size)]


def test_blocks_ignore_the_sizes_of_the_batches():
    table = batches(lambda: np.split(ARRAY, [0, 1, 1, 12, 13]))
    rows = table.rows(table.names, weights=np.arange(20))
    assert rows.count is None
    for size in (7, 3, 50):
        for block, start in zip(rows.blocks(size), range(0, 20, size), strict=True):
            assert block.offset == start
            assert_array_equal(block.cells, ARRAY[start : start + size])
            assert_array_equal(block.weights, np.arange(20)[start : start + size])
    assert rows.count == 20


def test_a_reader_may_refill_one_buffer():
    def refilled():
        buffer = np.empty((4, 2))
        for part in np.split(ARRAY, 5):
            buffer[:] = part
            yield buffer

    assert_array_equal(np.concatenate(cells(batches(refilled), 6)), ARRAY)


def test_batches_are_matched_by_name_and_share_their_labels(contents, saved):
    parts = [{"n": [1], "s": ["ant"]}, saved("s,n\nb,2\nAnt,3\n")]
    assert contents(batches(lambda: parts)) == {"n": [1, 2, 3], "s": ["ant", "b", "ant"]}


@pytest.mark.parametrize("whole_first_pass", [True, False])
def test_a_spent_generator_is_noticed(whole_first_pass):
    spent = iter(np.split(ARRAY, 5))
    table = batches(lambda: (part for part in spent))
    next(table.rows(table.names).blocks(100 if whole_first_pass else 2))
    with pytest.raises(DataError, match="20 rows on one pass and 0 on the next"):
        cells(table)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        ([ARRAY], "needs a function"),
        (lambda: ARRAY, "must return an iterator"),
        (list, "no rows"),
        (lambda: [{"a": 1}, {"b": 1}], "batch 1 has 'b', but the first has 'a'"),
        (lambda: [[1, 2], [3, np.inf]], r"row 3 \(row 1 of batch 1\)"),
    ],
)
def test_bad_batches_are_refused_with_their_cause(f, message):
    with pytest.raises(DataError, match=message):
        cells(batches(f))


def test_a_spool_makes_each_item_once_and_spills_past_its_budget(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BUDGET", 2)
    made = []
    items = spool.Spool(lambda: (made.append(n) or [n] for n in range(5)), len)
    assert next(iter(items)) == [0]
    assert list(zip(items, items, strict=True)) == [([n], [n]) for n in range(5)]
    assert made == [0, 1, 2, 3, 4]


def test_an_interrupted_spool_does_not_end_early():
    interruptions = [KeyboardInterrupt]

    def start():
        yield "a"
        if interruptions:
            raise interruptions.pop()
        yield "b"

    items = spool.Spool(start, len)
    with pytest.raises(KeyboardInterrupt):
        list(items)
    assert list(items) == ["a", "b"]
