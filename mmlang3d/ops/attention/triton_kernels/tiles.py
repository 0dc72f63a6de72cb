"""Loading and storing tiles of tokens. Pointers already stand at one batch entry and head."""

import triton
import triton.language as tl


@triton.jit
def tile_rows(
    order: tl.tensor, tile: tl.tensor, count: int, NEAR: tl.constexpr, BLOCK: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """A tile's token indices, and which are real. Padding repeats a token, so loads are safe."""
    places = tile * BLOCK + tl.arange(0, BLOCK)
    rows = tl.minimum(places, count - 1)
    if NEAR:
        rows = tl.load(order + rows)
    return rows.to(tl.int64), places < count


@triton.jit
def load_rows(
    tokens: tl.tensor, rows: tl.tensor, stride: int, WIDTH: tl.constexpr, PADDED: tl.constexpr
) -> tl.tensor:
    dims = tl.arange(0, PADDED)[None, :]
    return tl.load(tokens + rows[:, None] * stride + dims, dims < WIDTH, 0.0)


@triton.jit
def store_rows(
    tokens: tl.tensor,
    rows: tl.tensor,
    real: tl.tensor,
    space: tl.tensor,
    time: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    TIMED: tl.constexpr,
) -> None:
    """Into contiguous rows of ``WIDTH + TIMED``."""
    dims = tl.arange(0, PADDED)[None, :]
    starts = tokens + rows * (WIDTH + TIMED)
    tl.store(
        starts[:, None] + dims, space.to(tokens.dtype.element_ty), real[:, None] & (dims < WIDTH)
    )
    if TIMED:
        tl.store(starts + WIDTH, time.to(tokens.dtype.element_ty), real)


@triton.jit
def scaled(
    tile: tl.tensor,
    factors: tl.tensor,
    rows: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """The mapped tokens, if they have no time part. ``COLUMNS`` is 0 for tokens without factors."""
    if COLUMNS == 1:
        tile = (tile * tl.load(factors + rows)[:, None]).to(tile.dtype)
    elif COLUMNS > 1:
        dims = tl.arange(0, PADDED)[None, :]
        places = factors + rows[:, None] * COLUMNS + dims // (WIDTH // COLUMNS)
        tile = (tile * tl.load(places, dims < WIDTH, 0.0)).to(tile.dtype)
    return tile


@triton.jit
def time_part(factors: tl.tensor, rows: tl.tensor) -> tl.tensor:
    return tl.load(factors + rows * 2 + 1)


@triton.jit
def latest_time(factors: tl.tensor, count: int) -> tl.tensor:
    """The greatest time part of all ``count`` tokens."""
    latest = tl.zeros((256,), tl.float32)
    for start in range(0, count, 256):
        rows = tl.minimum(start + tl.arange(0, 256), count - 1)
        latest = tl.maximum(latest, time_part(factors, rows))
    return tl.max(latest, 0)


@triton.jit
def one_column(
    tile: tl.tensor, column: int, WIDTH: tl.constexpr, PADDED: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    """``tile`` with its other columns zeroed."""
    own = tl.arange(0, PADDED)[None, :] // (WIDTH // COLUMNS) == column
    return tl.where(own, tile, tl.zeros_like(tile))


@triton.jit
def unnormalized(
    grad: tl.tensor,
    tokens: tl.tensor,
    stride: int,
    factors: tl.tensor,
    rows: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """From the gradient by unit columns to that by the tokens: less the radial part, over norm."""
    unit = load_rows(tokens, rows, stride, WIDTH, PADDED).to(tl.float32)
    unit = scaled(unit, factors, rows, WIDTH, PADDED, COLUMNS)
    for column in range(COLUMNS):
        own = one_column(unit, column, WIDTH, PADDED, COLUMNS)
        grad -= own * tl.sum(own * grad, 1)[:, None]
    return scaled(grad, factors, rows, WIDTH, PADDED, COLUMNS)


@triton.jit
def product(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    """On tensor cores, summed in float32. Three TF32 passes keep float32's accuracy."""
    return tl.dot(a.to(b.dtype), b, input_precision="tf32x3")


@triton.jit
def weighted_sum(
    weights: tl.tensor,
    tile: tl.tensor,
    factors: tl.tensor,
    rows: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """``weights`` times the mapped ``tile``.

    The factors go on the weights where they can, so that the tile passes straight from shared
    memory to the tensor cores. Float16 lacks the range for that.
    """
    if COLUMNS == 1 and tile.dtype != tl.float16:
        weights *= tl.load(factors + rows)[None, :]
    else:
        tile = scaled(tile, factors, rows, WIDTH, PADDED, COLUMNS)
    return product(weights, tile)


@triton.jit
def timed_sum(
    weights: tl.tensor, tile: tl.tensor, factors: tl.tensor, rows: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """``weights`` times the Lorentz points of ``tile``: the space parts, and the time parts.

    The two will nearly cancel, so both take the weights as the tensor cores get them, rounded.
    """
    if tile.dtype == tl.float16:  # it lacks the range for the weights
        tile = tile.to(tl.float32)
    scale = tl.load(factors + rows * 2)
    rounded = (weights * scale[None, :]).to(tile.dtype)
    times = rounded.to(tl.float32) * (time_part(factors, rows) / scale)[None, :]
    return product(rounded, tile), tl.sum(times, 1)


@triton.jit
def inner_products(
    vectors: tl.tensor,
    tile: tl.tensor,
    factors: tl.tensor,
    rows: tl.tensor,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    COLUMNS: tl.constexpr,
    TIMED: tl.constexpr,
) -> tl.tensor:
    """Of each of ``vectors`` with each token of the mapped ``tile``."""
    if COLUMNS == 1:
        products = product(vectors, tl.trans(tile)) * tl.load(factors + rows * (1 + TIMED))[None, :]
    else:
        tile = scaled(tile, factors, rows, WIDTH, PADDED, COLUMNS)
        products = product(vectors, tl.trans(tile))
    return products
