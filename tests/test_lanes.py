"""Packs behave like NumPy lane by lane, compile to vector code, and are cached between runs."""

import operator
import platform
import re
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gridlab.compiled import inlined
from gridlab.lanes import (
    LANES,
    Shared,
    gather,
    halves,
    lane_array,
    load,
    load_twin,
    pack,
    rounded,
    scatter,
    sqrt,
    store,
    twin,
    where,
)
from gridlab.steady.kernels.data import new_workspace
from gridlab.steady.kernels.factors import factorise
from gridlab.steady.margin import load_margin
from gridlab.steady.power_flow import solve
from gridlab.steady.singular import sigma_min
from tests.steady.grids import random_grid, random_points

SPECIAL = [0.0, -0.0, 1.0, -2.5, 1e-300, np.inf, -np.inf, np.nan]
ARITHMETIC = [operator.add, operator.sub, operator.mul, operator.truediv]
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq]


def every_pair():
    """Two lane arrays that together hold every pair of special values."""
    rows = -(-(len(SPECIAL) ** 2) // LANES)
    return [np.resize(values, (rows, LANES)) for values in np.meshgrid(SPECIAL, SPECIAL)]


@pytest.mark.parametrize("operation", ARITHMETIC + COMPARISONS)
def test_operators_match_numpy_with_a_pack_or_a_number_on_either_side(operation):
    as_pack = inlined(
        (lambda mask: where(mask, 1.0, 0.0)) if operation in COMPARISONS else lambda value: value
    )

    @numba.njit
    def apply(a, b, packs, right, left):
        for row in range(len(a)):
            store(packs, row, as_pack(operation(load(a, row), load(b, row))))
            store(right, row, as_pack(operation(load(a, row), 1)))
            store(left, row, as_pack(operation(-2.5, load(b, row))))

    a, b = every_pair()
    found = lane_array(3, len(a))
    apply(a, b, *found)
    with np.errstate(all="ignore"):
        assert_array_equal(found, [operation(a, b), operation(a, 1), operation(-2.5, b)])


def test_functions_and_masks_match_numpy():
    @numba.njit
    def apply(a, b, out):
        for row in range(len(a)):
            x, y = load(a, row), load(b, row)
            store(out, 4 * row, sqrt(x))
            store(out, 4 * row + 1, -abs(x))
            store(out, 4 * row + 2, where((x > 0) & ~(y < 0), x, y))
            store(out, 4 * row + 3, where((x > 0) | (y > 0), pack(3), y))

    a, b = every_pair()
    found = lane_array(len(a), 4)
    apply(a, b, found)
    with np.errstate(all="ignore"):
        expected = [
            np.sqrt(a),
            -abs(a),
            np.where((a > 0) & ~(b < 0), a, b),
            np.where((a > 0) | (b > 0), 3, b),
        ]
    assert_array_equal(found, np.stack(expected, axis=1))


def test_a_pack_keeps_the_precision_of_its_array_unless_it_meets_a_double():
    @numba.njit
    def apply(single, double, out):
        x, y = load(single, 0), load(double, 0)
        store(out, 0, x / 3.0)
        store(out, 1, pack(x) / 3.0)
        store(out, 2, x / y)
        store(out, 3, x / rounded(y, single))
        store(single, 0, y)

    double = np.random.default_rng(0).uniform(1, 2, LANES)
    x = double[::-1].astype(np.float32)
    single, found = x.copy(), lane_array(4)
    apply(single, double, found)
    assert_array_equal(found, [x / 3, x.astype(float) / 3, x / double, x / double.astype(x.dtype)])
    assert_array_equal(single, double.astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_twin_is_two_packs_and_a_pack_counts_for_both(dtype):
    @numba.njit
    def apply(a, numbers, out):
        one, other = halves(load_twin(a, 1) * load(a, 0))
        store(out, 0, twin(other, one))
        store(out, 1, load_twin(a, 0) - load_twin(numbers, 1))

    a, found = np.random.default_rng(0).random((2, 4, LANES)).astype(dtype)
    apply(a, Shared(np.arange(4, dtype=dtype)), found)
    assert_array_equal(found, [a[3] * a[0], a[2] * a[0], a[0] - 2, a[1] - 3])


@pytest.mark.parametrize("dtype", [np.float64, np.int8])
def test_scatter_writes_the_lanes_that_have_a_row(dtype):
    table, rows, values = np.zeros((LANES, 3), dtype), 5 - np.arange(LANES), np.arange(1.0, 9)
    numba.njit(lambda a, b, c: scatter(a, load(b, 0), 1, load(c, 0)))(table, rows, values)
    assert_array_equal(table.T, [LANES * [0], [6, 5, 4, 3, 2, 1, 0, 0], LANES * [0]])


@pytest.mark.parametrize("different", [1, 20])
@pytest.mark.parametrize("dtype", [np.float64, np.int8, np.bool_])
def test_gather_gives_each_lane_its_own_row(dtype, different):
    rng = np.random.default_rng(0)
    table, rows = (
        rng.integers(-2, 3, (20, 3)).astype(dtype),
        19 - rng.integers(different, size=LANES),
    )
    found = lane_array()
    numba.njit(lambda a, b, out: store(out, 0, gather(a, load(b, 0), 2)))(table, rows, found)
    assert_array_equal(found, table[rows, 2])


@pytest.mark.parametrize("array", [np.zeros((2, LANES), np.complex128), np.zeros((LANES, 2)).T])
def test_an_array_that_is_not_laid_out_in_lanes_does_not_compile(array):
    with pytest.raises(numba.TypingError):
        numba.njit(lambda array: store(array, 0, 1.0))(array)


@pytest.mark.parametrize("shape", [(), (1,), (3, 2, 2)])
def test_lane_arrays_are_zero_and_start_on_a_cache_line(shape):
    arrays = [lane_array(*shape) for _ in range(20)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
    assert_array_equal(arrays[0], np.zeros((*shape, LANES)), strict=True)


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="reads x86 code")
def test_the_factorisation_has_packed_arithmetic_only():
    grid = random_grid(1)
    inputs = solve(grid, random_points(grid, 1)).problem.for_kernels()
    compiled = numba.njit(
        lambda pattern, layout, work: factorise(pattern, layout, work, True, True)
    )
    compiled(inputs.pattern, inputs.layout, new_workspace(inputs.pattern, inputs.layout))
    code = compiled.inspect_asm(compiled.signatures[0])
    widths = re.findall(
        r"^\s+v?(?:add|sub|mul|div|fn?m(?:add|sub)\d+)([ps])[sd]\s", code, re.MULTILINE
    )
    assert len(widths) > 50
    assert set(widths) == {"p"}


SECOND_RUN = """
from gridlab.steady.kernels.continuation import trace_curves
from gridlab.steady.kernels.inverse_iteration import smallest_singular_values
from gridlab.steady.kernels.newton import solve_queue
from tests.test_lanes import run_every_kernel

run_every_kernel()
for kernel in solve_queue, trace_curves, smallest_singular_values:
    print(kernel.stats.cache_hits.total(), kernel.stats.cache_misses.total())
"""


def run_every_kernel():
    grid = random_grid(1)
    for slack in ("shared", "reference"):
        solution = solve(grid, random_points(grid, 3), slack=slack)
        load_margin(solution)
        sigma_min(solution[::2])


def test_a_second_process_loads_each_kernel_once_and_compiles_none(request):
    run_every_kernel()
    second = subprocess.run(
        [sys.executable, "-c", SECOND_RUN],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
        check=True,
    )
    assert second.stdout.splitlines() == ["1 0"] * 3
