"""Tiled attention. A program owns one tile of one head, and walks over the tiles opposite.

With ``NEAR``, tokens are taken in the spatial ``order``, and ``lists`` holds for each tile how many
tiles lie within the radius, then their numbers. D and E are the widths of keys and values, and DP
and EP those padded to a power of two. See ``problem.py`` for the rest.
"""

import triton
import triton.language as tl

from .pairs import OBLIQUE, column_angle, dropout_factor, masked, pair_logits
from .tiles import (
    load_rows,
    one_column,
    product,
    scaled,
    store_rows,
    tile_rows,
    time_part,
    unnormalized,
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
    PASS: tl.constexpr, GEOMETRY: tl.constexpr, BLOCK: tl.constexpr,
    D: tl.constexpr, DP: tl.constexpr, COLUMNS: tl.constexpr, TIMED: tl.constexpr,
    E: tl.constexpr, EP: tl.constexpr, V_COLUMNS: tl.constexpr, V_TIMED: tl.constexpr,
    MASK: tl.constexpr, MASK_GRADIENT: tl.constexpr, NEAR: tl.constexpr, DROPOUT: tl.constexpr,
) -> None:
    """One ``PASS``. The key pass owns keys and the others own queries, so none needs atomics."""
    if PASS == KEY_GRADIENT:
        tiles, steps = tl.cdiv(keys, BLOCK), tl.cdiv(queries, BLOCK)
    else:
        tiles, steps = tl.cdiv(queries, BLOCK), tl.cdiv(keys, BLOCK)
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

    if PASS == KEY_GRADIENT:
        cols, real_cols = tile_rows(order, tile, keys, NEAR, BLOCK)
        k = load_rows(k_tokens, cols, k_row, D, DP)
        v = load_rows(v_tokens, cols, v_row, E, EP)
        v = scaled(v, v_factors, cols, E, EP, V_COLUMNS, V_TIMED)
    else:
        rows, real_rows = tile_rows(order, tile, queries, NEAR, BLOCK)
        q = load_rows(q_tokens, rows, q_row, D, DP)
    # The output or v's gradient; and q's or k's gradient. Each has a time part.
    v_sum, v_time = tl.zeros((BLOCK, EP), tl.float32), tl.zeros((BLOCK,), tl.float32)
    own_sum, own_time = tl.zeros((BLOCK, DP), tl.float32), tl.zeros((BLOCK,), tl.float32)
    top, total = tl.full((BLOCK,), float("-inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)

    for step in range(steps):
        other = tl.load(lists + 1 + step) if NEAR else step
        if PASS == KEY_GRADIENT:
            rows, real_rows = tile_rows(order, other, queries, NEAR, BLOCK)
            q = load_rows(q_tokens, rows, q_row, D, DP)
        else:
            cols, real_cols = tile_rows(order, other, keys, NEAR, BLOCK)
            k = load_rows(k_tokens, cols, k_row, D, DP)
            v = load_rows(v_tokens, cols, v_row, E, EP)
            v = scaled(v, v_factors, cols, E, EP, V_COLUMNS, V_TIMED)
        real, query = real_rows[:, None] & real_cols[None, :], first_query + rows
        logits, by_product, by_beta = pair_logits(
            q, k, q_factors, k_factors, rows, cols, beta, GEOMETRY, D, DP, COLUMNS)
        logits = masked(
            logits, rows, cols, real, mask, mask_row, mask_col, xyz, squared_radius, MASK, NEAR)

        if PASS == FORWARD:
            peak = tl.maximum(top, tl.max(logits, 1))
            shift = tl.where(peak == float("-inf"), 0.0, peak)
            weights, fade = tl.exp(logits - shift[:, None]), tl.exp(top - shift)
            top, total = peak, total * fade + tl.sum(weights, 1)
        else:
            weights = tl.exp(logits - tl.load(stats + 2 * query)[:, None])
            weights *= tl.load(stats + 2 * query + 1)[:, None]
        used = weights
        if DROPOUT:
            used *= dropout_factor(seed, query, cols, drop_below, keep_scale)

        if PASS == FORWARD:
            v_sum = v_sum * fade[:, None] + product(used, v)
            if V_TIMED:
                v_time = v_time * fade + tl.sum(used * time_part(v_factors, cols)[None, :], 1)
        else:
            upstream = load_rows(grad_out, query, E + V_TIMED, E, EP)
            by_weight = product(upstream, tl.trans(v))
            if V_TIMED:
                upstream_time = tl.load(grad_out + query * (E + 1) + E)[:, None]
                by_weight += upstream_time * time_part(v_factors, cols)[None, :]
            by_logit = used * by_weight - weights * tl.load(mean_grads + query)[:, None]
            grad = by_logit * by_product
            if PASS == KEY_GRADIENT:
                v_sum += product(tl.trans(used), upstream)
                if V_TIMED:
                    v_time += tl.sum(used * upstream_time, 0)
                if TIMED:
                    own_time += tl.sum(grad * time_part(q_factors, rows)[:, None], 0)
                opposite = scaled(q, q_factors, rows, D, DP, COLUMNS, TIMED)
            else:
                total += tl.sum(by_logit * by_beta, 1)
                if MASK_GRADIENT:
                    tl.store(grad_mask + query[:, None] * keys + cols[None, :], by_logit, real)
                if TIMED:
                    own_time += tl.sum(grad * time_part(k_factors, cols)[None, :], 1)
                opposite = scaled(k, k_factors, cols, D, DP, COLUMNS, TIMED)
            if COLUMNS > 1:
                for column in range(COLUMNS):
                    angle, slope = column_angle(
                        q, k, q_factors, k_factors, rows, cols, column, D, DP, COLUMNS)
                    part = grad * angle * slope
                    own_sum += product(tl.trans(part) if PASS == KEY_GRADIENT else part,
                                       one_column(opposite, column, D, DP, COLUMNS))
            else:
                own_sum += product(tl.trans(grad) if PASS == KEY_GRADIENT else grad, opposite)

    if PASS == FORWARD:
        share = tl.where(total == 0, 0.0, 1 / tl.where(total == 0, 1.0, total))
        store_rows(out, first_query + rows, real_rows, v_sum * share[:, None], v_time * share,
                   E, EP, V_TIMED)
        tl.store(stats + 2 * (first_query + rows), tl.where(total == 0, 0.0, top), real_rows)
        tl.store(stats + 2 * (first_query + rows) + 1, share, real_rows)
    elif PASS == QUERY_GRADIENT:
        if GEOMETRY == OBLIQUE:
            own_sum = unnormalized(own_sum, q_tokens, q_row, q_factors, rows, D, DP, COLUMNS)
        store_rows(grad_q, first_query + rows, real_rows, own_sum, own_time, D, DP, TIMED)
        tl.store(grad_beta + tl.program_id(0), tl.sum(total, 0))
    else:
        if GEOMETRY == OBLIQUE:
            own_sum = unnormalized(own_sum, k_tokens, k_row, k_factors, cols, D, DP, COLUMNS)
            if V_COLUMNS > 0:
                v_sum = unnormalized(v_sum, v_tokens, v_row, v_factors, cols, E, EP, V_COLUMNS)
        store_rows(grad_k, first_key + cols, real_cols, own_sum, own_time, D, DP, TIMED)
        store_rows(grad_v, first_key + cols, real_cols, v_sum, v_time, E, EP, V_TIMED)
# fmt: on
