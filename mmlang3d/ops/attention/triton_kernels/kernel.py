"""Tiled attention. A program owns ``BLOCK`` tokens of a head, and meets the others by the ``STEP``.

A tile of pairs has a row for each own token. With ``NEAR``, tokens are taken in the spatial
``order``, and ``lists`` holds for each tile how many tiles lie within the radius, then their
numbers. D and E are the widths of keys and values, and DP and EP those padded to a power of two.
See ``problem.py`` for the rest.
"""

import triton
import triton.language as tl

from .pairs import OBLIQUE, column_angle, dropout_factor, exponential, masked, pair_logits
from .tiles import (
    inner_products,
    load_rows,
    one_column,
    product,
    scaled,
    store_rows,
    tile_rows,
    time_part,
    unnormalized,
    weighted_sum,
)

FORWARD = tl.constexpr(0)
QUERY_GRADIENT = tl.constexpr(1)
KEY_GRADIENT = tl.constexpr(2)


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
    grad_out: tl.tensor, mean_grads: tl.tensor, grad_q: tl.tensor, grad_k: tl.tensor,
    grad_v: tl.tensor, grad_beta: tl.tensor, grad_mask: tl.tensor,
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
        own_factors, other_factors = k_factors, q_factors
        own = load_rows(k_tokens, own_rows, k_row, D, DP)
        v = load_rows(v_tokens, own_rows, v_row, E, EP)
        v = scaled(v, v_factors, own_rows, E, EP, V_COLUMNS, V_TIMED)
    else:
        own_factors, other_factors = q_factors, k_factors
        own = load_rows(q_tokens, own_rows, q_row, D, DP)
    if PASS == QUERY_GRADIENT:
        upstream = load_rows(grad_out, first_query + own_rows, E + V_TIMED, E, EP)
    # The output or v's gradient; and q's or k's gradient. Each has a time part.
    v_sum, v_time = tl.zeros((BLOCK, EP), tl.float32), tl.zeros((BLOCK,), tl.float32)
    own_sum, own_time = tl.zeros((BLOCK, DP), tl.float32), tl.zeros((BLOCK,), tl.float32)
    top, total = tl.full((BLOCK,), float("-inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    # The axis that a tile's queries are spread along. Its keys are spread along the other.
    SPREAD: tl.constexpr = 0 if PASS == KEY_GRADIENT else 1

    for step in range(steps):
        other_tile = tl.load(lists + 1 + step) if NEAR else step
        other_rows, is_other = tile_rows(order, other_tile, other_count, NEAR, STEP)
        if PASS == KEY_GRADIENT:
            query_rows, key_rows = other_rows, own_rows
            other = load_rows(q_tokens, other_rows, q_row, D, DP)
            upstream = load_rows(grad_out, first_query + other_rows, E + V_TIMED, E, EP)
        else:
            query_rows, key_rows = own_rows, other_rows
            other = load_rows(k_tokens, other_rows, k_row, D, DP)
            v = load_rows(v_tokens, other_rows, v_row, E, EP)
        query = first_query + query_rows
        pair_query = tl.expand_dims(query_rows, SPREAD)
        pair_key = tl.expand_dims(key_rows, 1 - SPREAD)
        logits, slope, distance = pair_logits(
            own, other, own_factors, other_factors, own_rows, other_rows, beta,
            GEOMETRY, D, DP, COLUMNS)
        logits = masked(
            logits, own_rows, other_rows, is_other,
            mask + pair_query * mask_row + pair_key * mask_col, xyz, squared_radius, MASK, NEAR)
        kept = 1.0
        if DROPOUT:
            kept = dropout_factor(seed, first_query + pair_query, pair_key, drop_below, keep_scale)

        if PASS == FORWARD:
            peak = tl.maximum(top, tl.max(logits, 1))
            shift = tl.where(peak == float("-inf"), 0.0, peak)
            weights, fade = exponential(logits - shift[:, None]), exponential(top - shift)
            top, total = peak, total * fade + tl.sum(weights, 1)
            used = weights * kept
            v_sum = v_sum * fade[:, None] + weighted_sum(
                used, v, v_factors, other_rows, E, EP, V_COLUMNS, V_TIMED)
            if V_TIMED:
                v_time = v_time * fade + tl.sum(used * time_part(v_factors, key_rows)[None, :], 1)
        else:
            weights = exponential(logits - tl.expand_dims(tl.load(stats + 2 * query), SPREAD))
            weights *= tl.expand_dims(tl.load(stats + 2 * query + 1), SPREAD)
            if PASS == KEY_GRADIENT:
                by_weight = product(v, tl.trans(upstream))
                v_sum += product(weights * kept, upstream)
            else:
                by_weight = inner_products(
                    upstream, v, v_factors, other_rows, E, EP, V_COLUMNS, V_TIMED)
            if V_TIMED:
                upstream_time = tl.expand_dims(tl.load(grad_out + query * (E + 1) + E), SPREAD)
                value_time = tl.expand_dims(time_part(v_factors, key_rows), 1 - SPREAD)
                by_weight += upstream_time * value_time
                if PASS == KEY_GRADIENT:
                    v_time += tl.sum(weights * kept * upstream_time, 1)
            mean_grad = tl.expand_dims(tl.load(mean_grads + query), SPREAD)
            by_logit = weights * (kept * by_weight - mean_grad)
            if PASS == QUERY_GRADIENT:
                total += tl.sum(by_logit * distance, 1)
                if MASK_GRADIENT:
                    places = grad_mask + (first_query + pair_query) * keys + pair_key
                    tl.store(places, by_logit, is_own[:, None] & is_other[None, :])
            grad = by_logit * slope
            if TIMED:
                own_time += tl.sum(grad * time_part(other_factors, other_rows)[None, :], 1)
            if COLUMNS > 1:
                opposite = scaled(other, other_factors, other_rows, D, DP, COLUMNS, TIMED)
                for column in range(COLUMNS):
                    angle, by_cosine = column_angle(
                        own, other, own_factors, other_factors, own_rows, other_rows, column,
                        D, DP, COLUMNS)
                    own_sum += product(
                        grad * angle * by_cosine, one_column(opposite, column, D, DP, COLUMNS))
            else:
                own_sum += weighted_sum(
                    grad, other, other_factors, other_rows, D, DP, COLUMNS, TIMED)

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
