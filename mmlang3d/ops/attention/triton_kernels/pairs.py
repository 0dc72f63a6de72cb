"""What happens to a tile of query-key pairs: geometry, masks and dropout, all in float32.

The geometries are symmetric, so ``q`` and ``k`` may change places. The tile is then transposed.
"""

import triton
import triton.language as tl
from triton.language.extra import libdevice

from mmlang3d.ops import triton_launch
from mmlang3d.ops.attention import lorentz, oblique, problem

from .tiles import one_column, product, time_part

DOT = tl.constexpr(problem.DOT)
OBLIQUE = tl.constexpr(problem.OBLIQUE)
LORENTZ_EXP = tl.constexpr(problem.LORENTZ_EXP)
MAX_COSINE = tl.constexpr(1 - oblique.COSINE_MARGIN)
MIN_COSH = tl.constexpr(lorentz.MIN_COSH)
CANCELLED = tl.constexpr(lorentz.CANCELLED)
BOOL_MASK = tl.constexpr(1)
FLOAT_MASK = tl.constexpr(2)
INTERPRETED = tl.constexpr(triton_launch.INTERPRETED)


@triton.jit
def exponential(x: tl.tensor) -> tl.tensor:
    """Unlike ``tl.exp``, it spends nothing on results below 1e-38, and gives zero for them."""
    return tl.exp2(x * 1.4426950409)


@triton.jit
def logarithm(x: tl.tensor) -> tl.tensor:
    """By the GPU's own instruction, which is good to 22 bits. The interpreter lacks it."""
    return (tl.log2(x) if INTERPRETED else libdevice.fast_log2f(x)) * 0.6931471806


@triton.jit
def column_angle(
    q: tl.tensor,
    k: tl.tensor,
    q_factors: tl.tensor,
    k_factors: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    column: int,
    D: tl.constexpr,
    DP: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor]:
    """The angle, and its slope by the cosine.

    The norms are applied after the product, so half-precision tokens are never rounded again.
    """
    if COLUMNS > 1:
        q = one_column(q, column, D, DP, COLUMNS)
    cosine = product(q, tl.trans(k)) * tl.load(q_factors + rows * COLUMNS + column)[:, None]
    cosine *= tl.load(k_factors + cols * COLUMNS + column)[None, :]
    clamped = tl.abs(cosine) > MAX_COSINE
    size = tl.minimum(tl.abs(cosine), MAX_COSINE, tl.PropagateNan.ALL)
    # Abramowitz and Stegun 4.4.45, within 7e-5, and 4.4.46, within 2e-8.
    if k.dtype == tl.bfloat16:
        series = ((-0.0187293 * size + 0.0742610) * size - 0.2121144) * size + 1.5707288
    else:
        series = ((-0.0012624911 * size + 0.0066700901) * size - 0.0170881256) * size + 0.0308918810
        series = ((series * size - 0.0501743046) * size + 0.0889789874) * size - 0.2145988016
        series = series * size + 1.5707963050
    angle = tl.sqrt(1 - size) * series
    slope = tl.where(clamped, 0.0, -tl.rsqrt((1 - size) * (1 + size)))
    return tl.where(cosine < 0, 3.14159265 - angle, angle), slope


@triton.jit
def cosh_by_differences(
    q_starts: tl.tensor,
    k_starts: tl.tensor,
    q_factors: tl.tensor,
    k_factors: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    D: tl.constexpr,
) -> tl.tensor:
    """The cosh of each pair's distance, from its rapidities and the gap between its directions.

    It reads the tokens again from their ``starts``, an entry at a time, and so needs few registers.
    """
    q_time, k_time = time_part(q_factors, rows), time_part(k_factors, cols)
    q_norm = tl.sqrt(tl.maximum((q_time - 1) * (q_time + 1), 1e-12))
    k_norm = tl.sqrt(tl.maximum((k_time - 1) * (k_time + 1), 1e-12))
    q_to_unit = -tl.load(q_factors + rows * 2) / q_norm
    k_to_unit = tl.load(k_factors + cols * 2) / k_norm
    gap = tl.zeros((rows.shape[0], cols.shape[0]), tl.float32)
    for dim in range(D):
        q_part, k_part = tl.load(q_starts + dim) * q_to_unit, tl.load(k_starts + dim) * k_to_unit
        step = q_part[:, None] - k_part[None, :]
        gap += step * step
    ratio = (q_time + q_norm)[:, None] / (k_time + k_norm)[None, :]
    return (ratio + 1 / ratio + q_norm[:, None] * k_norm[None, :] * gap) / 2


@triton.jit
def pair_logits(
    q: tl.tensor,
    k: tl.tensor,
    q_starts: tl.tensor,
    k_starts: tl.tensor,
    q_factors: tl.tensor,
    k_factors: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    beta: tl.tensor,
    GEOMETRY: tl.constexpr,
    CAREFUL: tl.constexpr,
    D: tl.constexpr,
    DP: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """Logits; their derivative by the inner product, over -beta; and that by beta, negated.

    With several columns, the first derivative still lacks each column's angle times its slope.
    ``CAREFUL`` looks for Lorentz pairs whose inner product has lost its digits.
    """
    if GEOMETRY == DOT:
        distance = -product(q, tl.trans(k))
        slope = tl.zeros_like(distance) - 1
    elif GEOMETRY != OBLIQUE:
        cosh = product(q, tl.trans(k)) * tl.load(q_factors + rows * 2)[:, None]
        cosh *= tl.load(k_factors + cols * 2)[None, :]
        times = time_part(q_factors, rows)[:, None] * time_part(k_factors, cols)[None, :]
        cosh += times
        if CAREFUL:
            cancelled = cosh < CANCELLED * times
            if tl.max(cancelled.to(tl.int32)) > 0:
                exact = cosh_by_differences(q_starts, k_starts, q_factors, k_factors, rows, cols, D)
                cosh = tl.where(cancelled, exact, cosh)
        floored = tl.maximum(cosh, MIN_COSH, tl.PropagateNan.ALL)
        squared_sinh = (floored - 1) * (floored + 1)
        slope = tl.rsqrt(squared_sinh)
        distance = logarithm(floored + squared_sinh * slope)
        slope = tl.where(cosh < MIN_COSH, 0.0, slope)
    elif COLUMNS == 1:
        distance, slope = column_angle(q, k, q_factors, k_factors, rows, cols, 0, D, DP, 1)
    else:
        squares = tl.zeros((q.shape[0], k.shape[0]), tl.float32)
        for column in range(COLUMNS):
            angle, _ = column_angle(q, k, q_factors, k_factors, rows, cols, column, D, DP, COLUMNS)
            squares += angle * angle
        distance = tl.sqrt(squares)
        slope = 1 / distance
    logits = -beta * distance
    if GEOMETRY == LORENTZ_EXP:
        logits = exponential(logits)
        slope *= logits
        distance *= logits
    return logits, slope, distance


@triton.jit
def masked(
    logits: tl.tensor,
    rows: tl.tensor,
    cols: tl.tensor,
    real_cols: tl.tensor,
    mask_places: tl.tensor,
    xyz: tl.tensor,
    squared_radius: float,
    MASK: tl.constexpr,
    NEAR: tl.constexpr,
) -> tl.tensor:
    """Minus infinity for padded columns, and for pairs that are masked or lie too far apart."""
    logits += tl.where(real_cols, 0.0, float("-inf"))[None, :]
    if MASK == BOOL_MASK:
        logits = tl.where(tl.load(mask_places) != 0, logits, float("-inf"))
    elif MASK == FLOAT_MASK:
        logits += tl.load(mask_places)
    if NEAR:
        squared = tl.zeros_like(logits)
        for axis in tl.static_range(3):
            gap = tl.load(xyz + rows * 3 + axis)[:, None] - tl.load(xyz + cols * 3 + axis)[None, :]
            # The maximum changes nothing, but stops a fused multiply-add: pairs at the very
            # radius must round as they do in the reference.
            squared += tl.maximum(gap * gap, 0.0)
        logits = tl.where(squared < squared_radius, logits, float("-inf"))
    return logits


@triton.jit
def scramble(x: tl.tensor) -> tl.tensor:
    x = (x ^ (x >> 16)) * 0x7FEB352D
    x = (x ^ (x >> 15)) * 0x846CA68B
    return x ^ (x >> 16)


@triton.jit
def dropout_factor(
    seed: tl.tensor, queries: tl.tensor, cols: tl.tensor, drop_below: int, keep_scale: float
) -> tl.tensor:
    """The CPU kernel's hash of the pair. ``queries`` count through the batch and the heads.

    They broadcast against ``cols``.
    """
    per_query = scramble(scramble(queries.to(tl.uint32)) + tl.load(seed).to(tl.uint32))
    hashed = scramble(per_query ^ (cols.to(tl.uint32) * 0x9E3779B9))
    return tl.where((hashed >> 8).to(tl.int32) >= drop_below, keep_scale, 0.0)
