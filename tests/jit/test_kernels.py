"""Kernels give what Python gives, and neither free nor keep an array that they should not."""

import gc
import sys
import weakref
from typing import NamedTuple

import numba
import numpy as np
import pytest

from rtloc.jit import disjoint, hold, kernel
from rtloc.jit.memory import VECTOR_BYTES, padded_zeros


class Pair(NamedTuple):
    table: np.ndarray
    row: np.ndarray


@kernel
def _nudge(table, i):
    table[i, -1] += table[-2, i] / 2
    return table[i, -1]


@kernel
def _row(pair, i):
    table, _ = pair
    return table[i][1:]


@kernel
def _juggle(pair, turns):
    """Views of the arguments and fresh arrays pass through the same names."""
    table, held = pair
    total = 0.0
    for turn in range(turns):
        total += _nudge(table, turn) + held[0]
        held = _row(pair, turn) if turn % 2 else np.full(3, total)[1:]
    for n, row in enumerate(table):
        for value in row:
            total += n * value
        held = row if n == turns else held
    return held, pair.row[::-1], table[np.arange(2)], total


@pytest.mark.parametrize("turns", [0, 2, 3])
@pytest.mark.parametrize("order", ["C", "strided"])
def test_a_kernel_agrees_with_python_and_leaves_no_array_behind(turns, order):
    def make():
        table = np.arange(32.0).reshape(4, 8)
        return Pair(table[:, ::2] if order == "strided" else table, np.arange(3.0))

    pair, plain = make(), make()
    results, expected = _juggle(pair, turns), _juggle.py_func(plain, turns)
    np.testing.assert_array_equal(pair.table, plain.table)
    table, row = weakref.ref(pair.table), weakref.ref(pair.row)
    del pair
    gc.collect()
    assert row() is not None  # a result is a view of it
    np.testing.assert_equal(results, expected)
    del results
    gc.collect()
    assert table() is None and row() is None


class Span(NamedTuple):
    low: float
    high: float


class Report(NamedTuple):
    pair: Pair
    span: Span


@kernel
def _report(pair):
    return Report(pair, Span(pair.row[0], pair.row[-1])), 2 * pair.row


def test_a_result_is_returned_without_running_python_where_ctrl_c_would_be_heard():
    pair, ran = Pair(np.eye(2), np.arange(3.0)), []
    _report(pair)
    sys.setprofile(lambda frame, event, _: event == "call" and ran.append(frame.f_code.co_name))
    try:
        report, doubled = _report(pair)
    finally:
        sys.setprofile(None)
    assert set(ran) <= {"_report"}  # numba shows a profiler the kernel itself
    assert [type(each) for each in (report, *report)] == [Report, Pair, Span]
    np.testing.assert_equal((report, doubled), _report.py_func(pair))
    table = weakref.ref(pair.table)
    del pair, report
    assert table() is None


@kernel
def _wander(start, stop, step, z):
    """Every form of range, and a variable that only some paths assign."""
    total = 0
    for n in range(start, stop, step):
        last = n
        for m in range(n):
            total = (3 * total + m) % 1009
        z *= z * 1j / abs(z) ** 2
    for k, n in enumerate(range(start, stop)):
        if n == 4:
            break
        total += k * n
    return total, last if len(range(start, stop, step)) else -99, z


def test_loops_and_complex_products_agree_with_python():
    rng = np.random.default_rng(0)
    for start, stop, step in zip(
        *rng.integers(-6, 9, (2, 200)), rng.choice([-3, -1, 1, 2], 200), strict=True
    ):
        arguments = int(start), int(stop), int(step), complex(*rng.normal(size=2))
        assert _wander(*arguments) == pytest.approx(_wander.py_func(*arguments))


@pytest.mark.parametrize(
    ("length", "dtype", "padded"), [(215, "f4", 216), (8, "c8", 8), (1, "f8", 4)]
)
def test_every_padded_row_starts_a_vector(length, dtype, padded):
    rows = padded_zeros((3, length), dtype)
    assert (rows.shape, rows.dtype, rows.any()) == ((3, padded), dtype, False)
    assert [row.ctypes.data % VECTOR_BYTES for row in rows] == [0, 0, 0]


def test_a_callee_is_translated_once_and_gets_no_machine_code():
    def inner(n):
        return n + 1

    inner = kernel(inner)

    def outer(turns):
        count = 0
        for _ in range(turns):
            count = inner(count)
        return count

    outer = kernel(outer)
    outer._cache.load_overload = lambda *_: None
    assert outer(3) == 3
    assert inner.body.signatures == [(numba.int64,)]
    assert inner.signatures == []


def test_a_callee_can_print_and_raise(capsys):
    @kernel
    def inner(n):
        print(n)
        if n < 0:
            raise ValueError("below zero")

    @kernel
    def outer(n):
        inner(n + 1)

    outer(4)
    assert capsys.readouterr().out == "5\n"
    with pytest.raises(ValueError, match="below zero"):
        outer(-4)


def test_a_users_own_numba_code_can_call_a_kernel():
    @numba.njit
    def theirs(table):
        return _nudge(table, 0) + np.zeros(2).sum()

    assert theirs(np.ones((2, 2))) == 1.5


@kernel
def _nudge_held(held, i):
    return _nudge(held.value.table, i)


def test_a_held_tuple_shares_its_arrays_and_lets_them_go():
    table = np.arange(32.0).reshape(4, 8)
    held = hold(Pair(table, np.arange(3.0)))
    assert _nudge_held(held, 1) == table[1, -1] == 15 + 17 / 2
    kept = weakref.ref(table)
    del table
    assert _nudge_held(held, 1) == 15 + 17
    del held
    gc.collect()
    assert kept() is None


def test_disjoint_arguments_may_be_one_array_if_it_is_only_read():
    @kernel
    @disjoint
    def add_product(total, first, second):
        for n in range(len(total)):
            total[n] += first[n] * second[n]

    table = np.arange(74.0).reshape(2, 37)
    expected = table[0] + table[1] ** 2
    add_product(table[0], table[1], table[1])
    assert (table[0] == expected).all()
