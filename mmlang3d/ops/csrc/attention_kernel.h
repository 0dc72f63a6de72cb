// Attention by tiles of queries, one query to a lane. A tile meets its keys a block at a time under
// a running softmax, so memory does not grow with the number of pairs. With a radius, a tile is a
// cluster of points, and its keys are the neighbours of any of them.
//
// A "_by_lane" array is (something, queries of the tile); any other holds one token per row.
#pragma once

#include "attention.h"
#include "geometry.h"
#include "simd.h"
#include "tokens.h"

namespace {

constexpr int kBlock = 48;  // keys at a time
constexpr int kDenseTile = 64;

template <typename Unsigned>
INLINE Unsigned scramble(Unsigned x) {
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}

template <int Tile>
class TileKernel {
 public:
  TileKernel(const Problem& problem, const PointTiles* tiles)
      : p(problem), tiles_(tiles), backward_(problem.grad_out), keys_(problem.k.count) {
    std::iota(keys_.begin(), keys_.end(), 0);
  }

  // Backward adds to the head's key and value gradients, so it must be given all the head's tiles.
  void run(int64_t batch, int64_t head, int64_t first_tile, int64_t end_tile) {
    batch_ = batch, head_ = head, pair_ = batch * p.heads + head;
    q_ = Head(p.q, batch, head, pair_), k_ = Head(p.k, batch, head, pair_);
    v_ = Head(p.v, batch, head, pair_);
    if (backward_)
      for (const Head* tokens : {&q_, &k_, &v_}) tokens->clear_gradient();
    for (int64_t tile = first_tile; tile < end_tile; ++tile) {
      select(tile);
      load_queries();
      backward_ ? backward() : forward();
    }
    if (backward_ && p.geometry == kOblique)
      for (const Head* tokens : {&q_, &k_, &v_}) tokens->unnormalize_gradient();
    if (backward_ && p.stretch)
      for (const Head* tokens : {&q_, &k_, &v_}) tokens->unmap_gradient(p.stretch);
  }

 private:
  // Chooses the queries of a tile, and the keys that they meet.
  void select(int64_t tile) {
    size_ = std::min<int64_t>(Tile, p.q.count - tile * Tile);
    for (int i = 0; i < Tile; ++i) {
      const int64_t place = tile * Tile + std::min<int64_t>(i, size_ - 1);  // pad by repeating
      queries_[i] = tiles_ ? tiles_[batch_].order[place] : place;
    }
    if (!tiles_) return;
    for (int i = 0; i < Tile; ++i)
      for (int a = 0; a < 3; ++a) position_[a][i] = point(queries_[i])[a];
    find_neighbors(tiles_[batch_], tile);
  }

  // Lists the points within the radius of any query, looking only into tiles whose box is.
  void find_neighbors(const PointTiles& tiles, int64_t tile) {
    const int64_t count = tiles.low[0].size();
    gaps_.assign(count, 0);
    for (int a = 0; a < 3; ++a) {
      const float *low = tiles.low[a].data(), *high = tiles.high[a].data();
      const float own_low = low[tile], own_high = high[tile];
      float* gaps = gaps_.data();
      for (int64_t t = 0; t < count; ++t) {
        const float ahead = low[t] - own_high, behind = own_low - high[t];
        const float wider = ahead > behind ? ahead : behind, gap = (wider + std::fabs(wider)) / 2;
        gaps[t] += gap * gap;
      }
    }
    const float limit = p.squared_radius;
    key_count_ = 0;
    for (int64_t t = 0; t < count; ++t) {
      if (!(gaps_[t] < limit)) continue;
      const int64_t end = std::min(p.k.count, (t + 1) * PointTiles::kSize);
      for (int64_t place = t * PointTiles::kSize; place < end; ++place) {
        const int32_t key = keys_[key_count_] = tiles.order[place];
        bool near = false;
        for (int i = 0; i < Tile; i += kLanes)
          near |= any_below(squared_distance(key, i), splat(limit));
        key_count_ += near;
      }
    }
  }

  void forward() {
    float top[Tile], total[Tile] = {};
    std::fill_n(top, Tile, bounded_ ? 0 : -kInfinity);
    std::fill_n(&sums_by_lane_[0], value_row_ * Tile, 0.f);
    for (int64_t first = 0; first < key_count_; first += kBlock) {
      const int64_t count = score_block<false>(first);
      for (int i = 0; i < Tile; i += kLanes) {
        const Vec before = load(top + i);
        Vec peak = before, sum{};
        for (int64_t j = 0; !bounded_ && j < count; ++j) peak = at_least(peak, load(logits_ + j * Tile + i));
        const Vec shift = finite(peak), fade = exp(before - shift);
        for (int64_t j = 0; j < count; ++j) {
          const Vec weight = exp(load(logits_ + j * Tile + i) - shift);
          sum += weight;
          store(logits_ + j * Tile + i, p.dropout ? weight * kept(keys_[first + j], i) : weight);
        }
        store(top + i, peak);
        store(total + i, fma(load(total + i), fade, sum));
        if (first && any_below(before, peak))
          for (int64_t e = 0; e < value_width_; ++e)
            store(sums_by_lane_ + e * Tile + i, load(sums_by_lane_ + e * Tile + i) * fade);
      }
      Product{values_, 1, value_row_, logits_, Tile, sums_by_lane_, Tile, count, true}.run(
          value_width_, Tile);
    }
    transpose(sums_by_lane_, value_row_, Tile, output_rows_);
    for (int64_t i = 0; i < size_; ++i) {
      const float share = total[i] == 0 ? 0 : 1 / total[i];  // a fully masked row gives zeros
      copy_scaled(output_rows_ + i * value_row_, share, value_width_,
                  p.out + row(i) * value_width_);
      p.stats[2 * row(i)] = top[i] == -kInfinity ? 0 : top[i];
      p.stats[2 * row(i) + 1] = share;
    }
  }

  void backward() {
    float top[Tile], share[Tile], mean[Tile];
    for (int i = 0; i < Tile; ++i) {
      top[i] = p.stats[2 * row(i)];
      share[i] = i < size_ ? p.stats[2 * row(i) + 1] : 0;
      const float *grad = p.grad_out + row(i) * value_width_, *out = p.out + row(i) * value_width_;
      copy_scaled(grad, 1, value_width_, output_rows_ + i * value_row_);
      mean[i] = inner_product(grad, out, value_width_);
    }
    transpose(output_rows_, Tile, value_row_, sums_by_lane_);
    std::fill_n(&query_grad_by_lane_[0], key_row_ * Tile, 0.f);

    for (int64_t first = 0; first < key_count_; first += kBlock) {
      const int64_t count = score_block<true>(first);
      Product{values_, value_row_, 1, sums_by_lane_, Tile, logit_grad_, Tile, value_width_, false}
          .run(count, Tile);
      Vec by_beta{};
      for (int64_t j = 0; j < count; ++j) {
        for (int i = 0; i < Tile; i += kLanes) {
          const int64_t at = j * Tile + i;
          const Vec weight = exp(load(logits_ + at) - load(top + i)) * load(share + i);
          const Vec used = p.dropout ? weight * kept(keys_[first + j], i) : weight;
          const Vec grad = used * load(logit_grad_ + at) - weight * load(mean + i);
          store(logits_ + at, used);
          store(logit_grad_ + at, grad);
          if (p.grad_beta) by_beta = fma(grad, load(by_beta_ + at), by_beta);
          for (int64_t c = 0; c < p.q.columns; ++c)
            store(products(c) + at, load(products(c) + at) * grad);
        }
      }
      for (int i = 0; p.grad_beta && i < kLanes; ++i) p.grad_beta[pair_] += by_beta[i];
      for (int64_t i = 0; p.grad_mask && i < size_; ++i)
        for (int64_t j = 0; j < count; ++j)
          p.grad_mask[row(i) * p.k.count + keys_[first + j]] = logit_grad_[j * Tile + i];

      sum_over_queries(logits_, count, output_rows_, sums_by_lane_, value_width_, value_row_,
                       block_grad_);
      v_.scatter(&keys_[first], count, block_grad_, 1);
      for (int64_t c = 0; c < p.q.columns; ++c) {
        const int64_t at = c * column_row_;
        Product{key_rows_ + at, 1,     key_row_, products(c), Tile, query_grad_by_lane_ + at * Tile,
                Tile,           count, true}
            .run(column_width_, Tile);
        sum_over_queries(products(c), count, query_rows_ + at, queries_by_lane_ + at * Tile,
                         column_width_, key_row_, block_grad_ + at);
      }
      k_.scatter(&keys_[first], count, block_grad_, p.k.columns);
    }
    transpose(query_grad_by_lane_, key_row_, Tile, query_rows_);
    q_.scatter(queries_, size_, query_rows_, p.q.columns);
  }

  // For each of `count` keys, the sum of the tile's `rows` under that key's `weights`.
  static void sum_over_queries(const float* weights, int64_t count, const float* rows,
                               const float* rows_by_lane, int64_t width, int64_t row_size,
                               float* sums) {
    // A last entry such as a time part would take a vector to itself. It runs across the queries.
    const bool has_odd_entry = width % kLanes == 1;
    Product{weights, Tile, 1, rows, row_size, sums, row_size, Tile, false}.run(
        count, padded(width - has_odd_entry));
    for (int64_t j = 0; has_odd_entry && j < count; ++j)
      sums[j * row_size + width - 1] =
          inner_product(weights + j * Tile, rows_by_lane + (width - 1) * Tile, Tile);
  }

  int64_t row(int64_t lane) const { return pair_ * p.q.count + queries_[lane]; }
  const float* point(int64_t index) const { return p.xyz + (batch_ * p.k.count + index) * 3; }
  float* products(int64_t column) { return products_ + column * kBlock * Tile; }
  static INLINE Vec finite(Vec peak) { return peak == -kInfinity ? Vec{} : peak; }

  // Rounds as the reference does, so that both agree on the pairs at the very radius.
  INLINE Vec squared_distance(int32_t key, int lane) const {
    const Vec x = load(position_[0] + lane) - point(key)[0];
    const Vec y = load(position_[1] + lane) - point(key)[1];
    const Vec z = load(position_[2] + lane) - point(key)[2];
    return x * x + y * y + z * z;
  }

  // Dropout's factor. It hashes the pair, so that backward needs no stored mask.
  INLINE Vec kept(uint32_t key, int lane) const {
    const Bits hash = scramble((Bits)load(seeds_ + lane) ^ (key * 0x9e3779b9u));
    return (Ints)(hash >> 8) >= drop_below_ ? splat(keep_scale_) : Vec{};
  }

  void load_queries() {
    q_.gather(queries_, Tile, query_rows_, key_row_, column_row_);
    transpose(query_rows_, Tile, key_row_, queries_by_lane_);
    if (p.q.timed) {
      const float* times = queries_by_lane_ + p.q.width * Tile;
      latest_query_ = *std::max_element(times, times + Tile);
    }
    for (int i = 0; p.dropout && i < Tile; ++i) {
      const uint32_t seed = scramble(scramble(uint32_t(row(i))) + uint32_t(p.seed));
      std::memcpy(seeds_ + i, &seed, sizeof seed);
    }
  }

  // Loads the block of keys and values that starts at `first`, and fills in its masked logits.
  template <bool Slopes>
  int64_t score_block(int64_t first) {
    const int64_t count = std::min<int64_t>(kBlock, key_count_ - first);
    const int32_t* keys = &keys_[first];
    k_.gather(keys, count, key_rows_, key_row_, column_row_);
    v_.gather(keys, count, values_, value_row_, v_.column_width);
    for (int64_t c = 0; c < p.q.columns; ++c) {
      const int64_t at = c * column_row_;
      Product{key_rows_ + at, key_row_,      1,    queries_by_lane_ + at * Tile, Tile, products(c),
              Tile,           column_width_, false}
          .run(count, Tile);
    }
    if (p.geometry >= kLorentzDistance) mend_near_pairs(count);
    to_logits<Slopes>(p, products_, kBlock * Tile, count * Tile, logits_, by_beta_);
    for (int64_t j = 0; p.mask && j < count; ++j) add_mask(keys[j], logits_ + j * Tile);
    const Vec limit = splat(p.squared_radius);
    for (int64_t j = 0; tiles_ && j < count; ++j) {
      for (int i = 0; i < Tile; i += kLanes) {
        float* logit = logits_ + j * Tile + i;
        store(logit, squared_distance(keys[j], i) < limit ? load(logit) : splat(-kInfinity));
      }
    }
    return count;
  }

  // Far from the origin, the inner product of near points cancels. Such pairs are rare.
  void mend_near_pairs(int64_t count) {
    const int64_t width = p.q.width;
    const float* query_times = queries_by_lane_ + width * Tile;
    for (int64_t j = 0; j < count; ++j) {
      const float* key = key_rows_ + j * key_row_;
      const float limit = kCancelled * key[width];
      if (limit * latest_query_ <= 1) continue;  // no cosh is less than 1
      float* row = products_ + j * Tile;
      Vec least = splat(kInfinity);
      for (int i = 0; i < Tile; i += kLanes)
        least = at_most(least, load(row + i) - load(query_times + i) * limit);
      if (!any_below(least, Vec{})) continue;
      for (int i = 0; i < Tile; ++i)
        if (row[i] < query_times[i] * limit)
          row[i] = cosh_by_differences(query_rows_ + i * key_row_, key, width);
    }
  }

  void add_mask(int32_t key, float* logits) const {
    const int64_t* strides = p.mask_strides;
    const int64_t start = batch_ * strides[0] + head_ * strides[1] + key * strides[3];
    auto term = [&](int64_t at) {
      static constexpr float kTerms[] = {-kInfinity, 0};
      return p.mask_is_bool ? kTerms[static_cast<const uint8_t*>(p.mask)[at] != 0]
                            : static_cast<const float*>(p.mask)[at];
    };
    if (strides[2] == 0) {  // a padding mask, the same for every query
      const float shared = term(start);
      for (int i = 0; i < Tile; ++i) logits[i] += shared;
    } else {
      for (int i = 0; i < Tile; ++i) logits[i] += term(start + queries_[i] * strides[2]);
    }
  }

  const Problem& p;
  const PointTiles* const tiles_;
  const bool backward_;
  const int64_t column_width_ = p.q.mapped_width() / p.q.columns,
                column_row_ = padded(column_width_);
  const int64_t key_row_ = column_row_ * p.q.columns;
  const int64_t value_width_ = p.v.mapped_width(), value_row_ = padded(value_width_);
  // Logits that stay near zero need no running maximum.
  const bool bounded_ = (!p.mask || p.mask_is_bool) && largest_logit_size(p) < 20;
  const int32_t drop_below_ = p.dropout * (1 << 24);
  const float keep_scale_ = p.dropout < 1 ? 1 / (1 - p.dropout) : 0;

  int64_t batch_ = 0, head_ = 0, pair_ = 0, size_ = 0;
  Head q_, k_, v_;
  int32_t queries_[Tile];
  float position_[3][Tile], seeds_[Tile], latest_query_ = 0;
  std::vector<int32_t> keys_;
  int64_t key_count_ = p.k.count;
  std::vector<float> gaps_;
  Buffer query_rows_{Tile * key_row_}, queries_by_lane_{key_row_ * Tile};
  Buffer key_rows_{kBlock * key_row_}, values_{kBlock * value_row_};
  Buffer products_{p.q.columns * kBlock * Tile}, logits_{kBlock * Tile};
  // These two hold the output going forward, and its gradient going back.
  Buffer output_rows_{Tile * value_row_}, sums_by_lane_{value_row_ * Tile};
  Buffer logit_grad_{backward_ * kBlock * Tile}, by_beta_{backward_ * kBlock * Tile};
  Buffer query_grad_by_lane_{backward_ * key_row_ * Tile};
  Buffer block_grad_{backward_ * kBlock * std::max(key_row_, value_row_)};
};

template <int Tile>
int run_tiles(const Problem& p, const PointTiles* tiles, int64_t threads) {
  // A task stays within one head, whose keys then stay in the cache. Backward takes all of it.
  const int64_t per_head = (p.q.count + Tile - 1) / Tile, heads = p.batch * p.heads;
  const int64_t parts = p.grad_out ? 1 : std::min(per_head, (8 * threads + heads - 1) / heads);
  std::atomic<int64_t> next{0};
  return parallel_for(std::min(threads, heads * parts), threads, [&](int64_t) {
    TileKernel<Tile> kernel(p, tiles);
    for (int64_t task = next++; task < heads * parts; task = next++) {
      const int64_t head = task / parts, part = task % parts;
      kernel.run(head / p.heads, head % p.heads, per_head * part / parts,
                 per_head * (part + 1) / parts);
    }
  });
}

int run(const Problem& p, const PointTiles* tiles, int64_t threads) {
  const bool narrow = tiles || p.q.count <= 2 * PointTiles::kSize;
  return (narrow ? run_tiles<PointTiles::kSize> : run_tiles<kDenseTile>)(p, tiles, threads);
}

}  // namespace
