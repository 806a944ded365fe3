"""Each operation on lanes against NumPy."""

from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from softcg.kernel import arithmetic as ops
from softcg.kernel import backend, memory
from softcg.kernel.compiler import Kernel
from softcg.kernel.lanes import LANES
from softcg.kernel.vectors import cross, normalize
from softcg.shading.film import srgb_levels

# Not softcg's own decorator: these kernels must not end up in the user's cache.
compiled = partial(Kernel, is_kept=False)
random = np.random.default_rng(0)


def elementwise(function, values):
    @compiled
    def apply(values, out):
        for start in range(0, len(values), LANES):
            memory.store(out, start, function(memory.load(values, start)))

    out = np.empty_like(values)
    apply(values, out)
    return out


def test_operators_give_numpys_bits_and_keep_float32():
    @compiled
    def compute(a, b, out):
        x, y = memory.load(a, 0), memory.load(b, 0)
        x += 0.1
        memory.store(out, 0, ops.where((x > y) & ~(y == 0.0), x * y + 0.3, 1.0 / abs(-x) - ops.floor(y)))

    a, b, out = random.normal(size=(3, LANES)).astype(np.float32)
    compute(a, b, out)
    x = a + np.float32(0.1)
    np.testing.assert_array_equal(out, np.where(x > b, x * b + np.float32(0.3), 1 / abs(x) - np.floor(b)))


def test_mixing_float32_and_float64_lanes_is_refused():
    @compiled
    def mixed(a, b):
        memory.store(a, 0, memory.load(a, 0) + memory.load(b, 0))

    with pytest.raises(TypeError, match="Doubles must be converted"):
        mixed(np.zeros(LANES, np.float32), np.zeros(LANES))


def test_log2_and_exp2_keep_their_stated_accuracy():
    values = np.exp2(np.linspace(-8, 8, 4096)).astype(np.float32)
    np.testing.assert_allclose(elementwise(ops.log2, values), np.log2(values.astype(float)), rtol=0, atol=3e-6)
    powers = np.linspace(-100, 100, 4096, dtype=np.float32)
    np.testing.assert_allclose(elementwise(ops.exp2, powers), np.exp2(powers.astype(float)), rtol=4e-6)


def test_srgb_curve_keeps_its_stated_accuracy():
    linear = np.linspace(0, 1, 65536, dtype=np.float32)
    exact = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear.astype(float) ** (1 / 2.4) - 0.055)
    np.testing.assert_allclose(elementwise(srgb_levels, linear), 255 * exact, rtol=0, atol=0.009)


def test_gathered_rows_are_the_arrays_rows():
    @compiled
    def fetch(fours, threes, twos, indices, out_fours, out_threes, out_twos):
        rows = memory.load(indices, 0)
        memory.store_rows(out_fours, 0, memory.gather_rows(fours, rows))
        memory.store_where(out_threes, 0, rows >= 0, memory.gather_points(threes, rows))
        memory.store_where(out_twos, 0, ops.lane_index() < 5, memory.gather_pairs(twos, rows))

    tables = [random.random((50, 4), np.float32), random.random((50, 3)), random.random((50, 2), np.float32)]
    indices = np.r_[49, random.integers(0, 50, LANES - 1)].astype(np.int32)
    outs = [np.zeros_like(table[:LANES]) for table in tables]
    fetch(*tables, indices, *outs)
    np.testing.assert_array_equal(outs[0], tables[0][indices])
    np.testing.assert_array_equal(outs[1], tables[1][indices])
    np.testing.assert_array_equal(outs[2], tables[2][indices] * (np.arange(LANES) < 5)[:, None])


def test_expanding_undoes_compressing():
    @compiled
    def round_trip(values, bits, packed, out):
        mask = ops.mask_from_bits(bits)
        memory.store_compressed(packed, 0, memory.load(values, 0), mask)
        memory.store(out, 0, memory.load_expanded(packed, 0, mask))

    values, packed, out = random.random((3, LANES), np.float32)
    for bits in [0, 0xFFFF, *random.integers(0, 1 << LANES, 50).tolist()]:
        mask = (bits >> np.arange(LANES)) & 1 == 1
        round_trip(values, bits, packed, out)
        np.testing.assert_array_equal(packed[: mask.sum()], values[mask])
        np.testing.assert_array_equal(out, values * mask)


def test_vectors():
    @compiled
    def unit_perpendicular(a, b, out):
        rows = ops.lane_index()
        perpendicular = cross(memory.gather_points(a, rows), -memory.gather_points(b, rows) * 2.0)
        memory.store_where(out, 0, rows >= 0, normalize(perpendicular))

    a, b, out = random.normal(size=(3, LANES, 3))
    unit_perpendicular(a, b, out)
    expected = np.cross(b, a)
    np.testing.assert_allclose(out, expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-14)


@pytest.mark.parametrize("has_the_instruction", [True, False])
def test_a_fused_multiply_add_is_rounded_once(monkeypatch, has_the_instruction):
    if not has_the_instruction:
        monkeypatch.setattr(backend, "_WITHOUT_FMA", (backend.host_level(),))
    a, b = random.normal(size=(2, 1024)).astype(np.float32)
    c = np.where(np.arange(1024) % 2, -a * b, random.normal(size=1024)).astype(np.float32)
    # These products lie half way between two floats, and float64 is too short to keep what tips them.
    a[:4], b[:4], c[:4] = np.array([1, 1, -1, -1]) * (1 + 2.0**-12), 1 + 2.0**-12, np.array([1, -1, 1, -1]) * 2.0**-80

    @compiled
    def apply(a, b, c, out):
        for at in range(0, len(a), LANES):
            memory.store(out, at, ops.fma(memory.load(a, at), memory.load(b, at), memory.load(c, at)))

    out = np.empty_like(a)
    apply(a, b, c, out)
    for x, y, z, found in np.column_stack([a, b, c, out]):
        exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
        errors = [abs(Fraction(float(each)) - exact) for each in (found, *np.nextafter(found, np.float32([-9e9, 9e9])))]
        assert errors[0] == min(errors)
