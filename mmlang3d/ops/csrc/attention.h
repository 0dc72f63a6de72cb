// Tiled attention: what the caller passes, and one entry per instruction set.
// mmlang3d/ops/attention/cpu.py mirrors the two structs.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "common.h"

enum Geometry : int64_t { kDot, kOblique, kLorentzDistance, kLorentzExp };

// Tokens (batch, heads, count, width). The kernel maps each onto its manifold as it loads it: it
// scales every column by a factor and, if `timed`, appends one more factor as the time part.
struct Tokens {
  const float* data;
  const float* factors;  // (batch, heads, count, columns + timed), or null for no mapping
  float* grad;           // (batch, heads, count, width + timed); see Gradients in Python
  int64_t count, width, columns, timed, batch_stride, head_stride, row_stride;

  int64_t mapped_width() const { return width + timed; }
};

struct Problem {
  Tokens q, k, v;
  int64_t batch, heads, geometry;
  double beta;  // a logit is beta * product, -beta * distance, or exp(-beta * distance)
  const void* mask;
  int64_t mask_is_bool, mask_strides[4];
  const float* xyz;  // (batch, count, 3), or null; only pairs within the radius attend
  double squared_radius, dropout;
  int64_t seed;
  float* out;    // (batch, heads, queries, mapped value width)
  float* stats;  // (batch, heads, queries, 2): the top logit, and 1 / the sum of weights below it
  const float* grad_out;
  float* grad_mask;   // (batch, heads, queries, keys), zeroed; or null
  double* grad_beta;  // (batch, heads), zeroed; or null
  double stretch;     // of Lorentz tokens; 0 leaves their gradients by the mapped tokens
};

// Points split into compact tiles, so that the queries of a tile share most of their neighbours.
struct PointTiles {
  static constexpr int kSize = 16;
  std::vector<int32_t> order;
  std::vector<float> low[3], high[3];  // each tile's box

  void build(const float* xyz, int64_t count);
};

#if defined(__x86_64__)
int attend_avx512(const Problem&, const PointTiles*, int64_t threads);
int attend_avx2(const Problem&, const PointTiles*, int64_t threads);
#endif
int attend_portable(const Problem&, const PointTiles*, int64_t threads);
