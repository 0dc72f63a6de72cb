"""Tiled attention. A program owns ``BLOCK`` tokens of a head, and meets the others by the ``STEP``.

A tile of pairs has a row for each own token. With ``NEAR``, tokens are taken in the spatial
``order``, and ``lists`` holds for each tile how many tiles lie within the radius, then their
numbers. D and E are the widths of keys and values, and DP and EP those padded to a power of two.
See ``problem.py`` for the rest.
"""

import triton
import triton.language as tl

from .pairs import (
    CANCELLED,
    FLOAT_MASK,
    LORENTZ_EXP,
    OBLIQUE,
    column_angle,
    dropout_factor,
    exponential,
    masked,
    pair_logits,
)
from .tiles import (
    inner_products,
    latest_time,
    load_rows,
    one_column,
    product,
    scaled,
    store_rows,
    tile_rows,
    time_part,
    timed_sum,
    unnormalized,
    weighted_sum,
)

FORWARD = tl.constexpr(0)
QUERY_GRADIENT = tl.constexpr(1)
KEY_GRADIENT = tl.constexpr(2)


@triton.jit
def prepare_upstream(
    grad_out: tl.tensor,
    out: tl.tensor,
    upstreams: tl.tensor,
    query_terms: tl.tensor,
    rows: tl.tensor,
    real: tl.tensor,
    E: tl.constexpr,
    EP: tl.constexpr,
    TIMED: tl.constexpr,
) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    """The output's gradient in the values' type; its product with the output; and its time part.

    The key pass finds the first in ``upstreams``, and the others in ``query_terms``.
    """
    given = load_rows(grad_out, rows, E + TIMED, E, EP)
    mean = load_rows(out, rows, E + TIMED, E, EP).to(tl.float32)
    upstream = given.to(upstreams.dtype.element_ty)
    mean_grad = tl.sum(given.to(tl.float32) * mean, 1)
    time = tl.zeros_like(mean_grad)
    if TIMED:
        time, mean_time = tl.load(grad_out + rows * (E + 1) + E), tl.load(out + rows * (E + 1) + E)
        mean_grad += time * mean_time
        # Space and time nearly cancel in that product, so time makes up for the rounding of space.
        time += tl.sum((given - upstream.to(tl.float32)) * mean, 1) / tl.maximum(mean_time, 1e-30)
        store_rows(upstreams, rows, real, upstream, time, E, EP, 0)
        tl.store(query_terms + 2 * rows + 1, time, real)
    tl.store(query_terms + 2 * rows, mean_grad, real)
    return upstream, mean_grad, time


# fmt: off
@triton.jit(do_not_specialize=["heads", "queries", "keys", "drop_below"])
def attention_kernel(
    q_tokens: tl.tensor, q_batch: int, q_head: int, q_row: int, q_factors: tl.tensor,
    k_tokens: tl.tensor, k_batch: int, k_head: int, k_row: int, k_factors: tl.tensor,
    v_tokens: tl.tensor, v_batch: int, v_head: int, v_row: int, v_factors: tl.tensor,
    mask: tl.tensor, mask_batch: int, mask_head: int, mask_row: int, mask_col: int,
    xyz: tl.tensor, order: tl.tensor, lists: tl.tensor, squared_radius: float,
    seed: tl.tensor, drop_below: int, keep_scale: float,
    beta_place: tl.tensor, heads: int, queries: int, keys: int, out: tl.tensor, stats: tl.tensor,
    grad_out: tl.tensor, upstreams: tl.tensor, query_terms: tl.tensor, grad_q: tl.tensor,
    grad_k: tl.tensor, grad_v: tl.tensor, grad_beta: tl.tensor, grad_mask: tl.tensor,
    PASS: tl.constexpr, GEOMETRY: tl.constexpr, BLOCK: tl.constexpr, STEP: tl.constexpr,
    D: tl.constexpr, DP: tl.constexpr, COLUMNS: tl.constexpr, TIMED: tl.constexpr,
    E: tl.constexpr, EP: tl.constexpr, V_COLUMNS: tl.constexpr, V_TIMED: tl.constexpr,
    MASK: tl.constexpr, MASK_GRADIENT: tl.constexpr, NEAR: tl.constexpr, DROPOUT: tl.constexpr,
) -> None:
    """One ``PASS``. The key pass owns keys and the others own queries, so none needs atomics."""
    own_count = keys if PASS == KEY_GRADIENT else queries
    other_count = queries if PASS == KEY_GRADIENT else keys
    tiles, steps = tl.cdiv(own_count, BLOCK), tl.cdiv(other_count, STEP)
    tile, pair = tl.program_id(0) % tiles, (tl.program_id(0) // tiles).to(tl.int64)
    batch, head = pair // heads, pair % heads
    first_query, first_key = pair * queries, pair * keys
    q_tokens += batch * q_batch + head * q_head
    k_tokens += batch * k_batch + head * k_head
    v_tokens += batch * v_batch + head * v_head
    q_factors += first_query * (COLUMNS + TIMED)
    k_factors += first_key * (COLUMNS + TIMED)
    v_factors += first_key * (V_COLUMNS + V_TIMED)
    mask += batch * mask_batch + head * mask_head
    if NEAR:
        xyz += batch * queries * 3
        order += batch * queries
        lists += (batch * tiles + tile) * (tiles + 1)
        steps = tl.load(lists)
    beta = tl.load(beta_place)

    own_rows, is_own = tile_rows(order, tile, own_count, NEAR, BLOCK)
    if PASS == KEY_GRADIENT:
        own_tokens, own_row, own_factors = k_tokens, k_row, k_factors
        other_tokens, other_row, other_factors = q_tokens, q_row, q_factors
        v = load_rows(v_tokens, own_rows, v_row, E, EP)
        if not V_TIMED:
            v = scaled(v, v_factors, own_rows, E, EP, V_COLUMNS)
    else:
        own_tokens, own_row, own_factors = q_tokens, q_row, q_factors
        other_tokens, other_row, other_factors = k_tokens, k_row, k_factors
    own = load_rows(own_tokens, own_rows, own_row, D, DP)
    if PASS == QUERY_GRADIENT:
        upstream, mean_grad, upstream_time = prepare_upstream(
            grad_out, out, upstreams, query_terms, first_query + own_rows, is_own, E, EP, V_TIMED)
    # The output or v's gradient; and q's or k's gradient. Each has a time part.
    v_sum, v_time = tl.zeros((BLOCK, EP), tl.float32), tl.zeros((BLOCK,), tl.float32)
    own_sum, own_time = tl.zeros((BLOCK, DP), tl.float32), tl.zeros((BLOCK,), tl.float32)
    # Logits that lie in (0, 1] need not be lowered by their running maximum.
    BOUNDED: tl.constexpr = GEOMETRY == LORENTZ_EXP and MASK != FLOAT_MASK
    top = tl.full((BLOCK,), 0.0 if BOUNDED else float("-inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    # The axis that a tile's queries are spread along. Its keys are spread along the other.
    SPREAD: tl.constexpr = 0 if PASS == KEY_GRADIENT else 1
    if TIMED:  # a cosh is at least 1, so only points far from the origin can cancel
        latest = tl.max(time_part(own_factors, own_rows)) * latest_time(other_factors, other_count)
        may_cancel = (latest * CANCELLED > 1).to(tl.int32)

    # A Lorentz kernel holds the loop twice, as a quick and a careful one. A program runs one.
    for careful in tl.static_range(1 + TIMED):
        for step in range(tl.where(may_cancel == careful, steps, 0) if TIMED else steps):
            other_tile = tl.load(lists + 1 + step) if NEAR else step
            other_rows, is_other = tile_rows(order, other_tile, other_count, NEAR, STEP)
            other = load_rows(other_tokens, other_rows, other_row, D, DP)
            if PASS == KEY_GRADIENT:
                query_rows, key_rows = other_rows, own_rows
                upstream = load_rows(upstreams, first_query + other_rows, E, E, EP)
            else:
                query_rows, key_rows = own_rows, other_rows
                v = load_rows(v_tokens, other_rows, v_row, E, EP)
            query = first_query + query_rows
            pair_query = tl.expand_dims(query_rows, SPREAD)
            pair_key = tl.expand_dims(key_rows, 1 - SPREAD)
            logits, slope, distance = pair_logits(
                own, other, own_tokens + own_rows * own_row, other_tokens + other_rows * other_row,
                own_factors, other_factors, own_rows, other_rows, beta,
                GEOMETRY, careful, D, DP, COLUMNS)
            logits = masked(
                logits, own_rows, other_rows, is_other,
                mask + pair_query * mask_row + pair_key * mask_col, xyz, squared_radius, MASK, NEAR)
            kept = 1.0
            if DROPOUT:
                kept = dropout_factor(
                    seed, first_query + pair_query, pair_key, drop_below, keep_scale)

            if PASS == FORWARD:
                if not BOUNDED:
                    peak = tl.maximum(top, tl.max(logits, 1))
                    shift = tl.where(peak == float("-inf"), 0.0, peak)
                    logits, fade = logits - shift[:, None], exponential(top - shift)
                    top, total = peak, total * fade
                    v_sum, v_time = v_sum * fade[:, None], v_time * fade
                weights = exponential(logits)
                total += tl.sum(weights, 1)
                if V_TIMED:
                    space, time = timed_sum(weights * kept, v, v_factors, key_rows)
                    v_sum, v_time = v_sum + space, v_time + time
                else:
                    v_sum += weighted_sum(weights * kept, v, v_factors, key_rows, E, EP, V_COLUMNS)
            else:
                if not BOUNDED:
                    logits -= tl.expand_dims(tl.load(stats + 2 * query), SPREAD)
                share = tl.expand_dims(tl.load(stats + 2 * query + 1), SPREAD)
                weights = exponential(logits) * share
                if PASS == KEY_GRADIENT:
                    mean_grad = tl.load(query_terms + 2 * query)
                    by_weight = product(v, tl.trans(upstream))
                    rounded = (weights * kept).to(upstream.dtype)
                    v_sum += product(rounded, upstream)
                    if V_TIMED:
                        upstream_time = tl.load(query_terms + 2 * query + 1)
                        by_weight *= tl.load(v_factors + key_rows * 2)[:, None]
                        v_time += tl.sum(rounded.to(tl.float32) * upstream_time[None, :], 1)
                else:
                    by_weight = inner_products(
                        upstream, v, v_factors, key_rows, E, EP, V_COLUMNS, V_TIMED)
                if V_TIMED:
                    value_time = tl.expand_dims(time_part(v_factors, key_rows), 1 - SPREAD)
                    by_weight += tl.expand_dims(upstream_time, SPREAD) * value_time
                by_logit = weights * (kept * by_weight - tl.expand_dims(mean_grad, SPREAD))
                if PASS == QUERY_GRADIENT:
                    total += tl.sum(by_logit * distance, 1)
                    if MASK_GRADIENT:
                        places = grad_mask + (first_query + pair_query) * keys + pair_key
                        tl.store(places, by_logit, is_own[:, None] & is_other[None, :])
                grad = by_logit * slope
                if TIMED:
                    space, time = timed_sum(grad, other, other_factors, other_rows)
                    own_sum, own_time = own_sum + space, own_time + time
                elif COLUMNS > 1:
                    opposite = scaled(other, other_factors, other_rows, D, DP, COLUMNS)
                    for column in range(COLUMNS):
                        angle, by_cosine = column_angle(
                            own, other, own_factors, other_factors, own_rows, other_rows, column,
                            D, DP, COLUMNS)
                        own_sum += product(
                            grad * angle * by_cosine, one_column(opposite, column, D, DP, COLUMNS))
                else:
                    own_sum += weighted_sum(grad, other, other_factors, other_rows, D, DP, COLUMNS)

    own_sum, own_time = -beta * own_sum, -beta * own_time
    if PASS == FORWARD:
        share = tl.where(total == 0, 0.0, 1 / tl.where(total == 0, 1.0, total))
        stored = first_query + own_rows
        store_rows(out, stored, is_own, v_sum * share[:, None], v_time * share, E, EP, V_TIMED)
        tl.store(stats + 2 * stored, tl.where(total == 0, 0.0, top), is_own)
        tl.store(stats + 2 * stored + 1, share, is_own)
    elif PASS == QUERY_GRADIENT:
        if GEOMETRY == OBLIQUE:
            own_sum = unnormalized(own_sum, q_tokens, q_row, q_factors, own_rows, D, DP, COLUMNS)
        store_rows(grad_q, first_query + own_rows, is_own, own_sum, own_time, D, DP, TIMED)
        tl.store(grad_beta + tl.program_id(0), -tl.sum(tl.where(is_own, total, 0.0), 0))
    else:
        if GEOMETRY == OBLIQUE:
            own_sum = unnormalized(own_sum, k_tokens, k_row, k_factors, own_rows, D, DP, COLUMNS)
            if V_COLUMNS > 0:
                v_sum = unnormalized(v_sum, v_tokens, v_row, v_factors, own_rows, E, EP, V_COLUMNS)
        store_rows(grad_k, first_key + own_rows, is_own, own_sum, own_time, D, DP, TIMED)
        store_rows(grad_v, first_key + own_rows, is_own, v_sum, v_time, E, EP, V_TIMED)
# fmt: on
