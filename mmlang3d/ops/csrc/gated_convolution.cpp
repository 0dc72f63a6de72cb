// The gated convolution of superpoints/convolution.py, for 8 kernels and values of width 32.
#include <cstring>

#include "common.h"

namespace {

constexpr int kKernels = 8, kWidth = 32, kParts = kWidth / 8;
constexpr int64_t kRowsPerTask = 256;

using Eight = float __attribute__((vector_size(32), aligned(4), may_alias));
using EightInts = int32_t __attribute__((vector_size(32)));

struct Inputs {
  const Eight *query, *key;  // (count)
  const Eight* value;        // (count, 4)
  const float* kernels;      // (count, size, 8), with `stride` floats from one pair to the next
  const int64_t* rows;       // (count, size)
  int64_t size, stride;

  const Eight& kernels_of(int64_t pair) const {
    return *reinterpret_cast<const Eight*>(kernels + pair * stride);
  }
};

inline void sigmoid(Eight& x) {
  const Eight power = (x > 30.f ? 30.f : x < -30.f ? -30.f : x) * -1.44269504f;
  const Eight whole = (power + 12582912.f) - 12582912.f, f = power - whole;  // rounds to nearest
  const Eight high = 9.6181291e-3f + f * (1.3333558e-3f + f * 1.5403530e-4f);
  const Eight part = 1.f + f * (0.69314718f + f * (0.24022651f + f * (5.5504109e-2f + f * high)));
  const EightInts bits = (__builtin_convertvector(whole, EightInts) + 127) << 23;
  Eight scale;
  std::memcpy(&scale, &bits, sizeof scale);
  x = 1.f / (1.f + part * scale);
}

PER_INSTRUCTION_SET void forward_rows(const Inputs& in, int64_t begin, int64_t end, Eight* gates,
                                      Eight* out) {
  for (int64_t p = begin; p < end; ++p) {
    const int64_t first = p * in.size, last = first + in.size;
    for (int64_t pair = first; pair < last; ++pair)
      sigmoid(gates[pair] = in.query[p] * in.key[in.rows[pair]]);
    // Two kernels at a time, so that their sums stay in registers.
    for (int g = 0; g < kKernels; g += 2) {
      Eight sums[2 * kParts] = {};
      for (int64_t pair = first; pair < last; ++pair) {
        const float* kernels = in.kernels + pair * in.stride;
        const float weights[2] = {gates[pair][g] * kernels[g], gates[pair][g + 1] * kernels[g + 1]};
        const Eight* value = in.value + kParts * in.rows[pair];
#pragma GCC unroll 8
        for (int i = 0; i < 2 * kParts; ++i) sums[i] += weights[i / kParts] * value[i % kParts];
      }
#pragma GCC unroll 8
      for (int i = 0; i < 2 * kParts; ++i) out[(p * kKernels + g) * kParts + i] = sums[i];
    }
  }
}

PER_INSTRUCTION_SET void backward_rows(const Inputs& in, int64_t count, const Eight* gates,
                                       const Eight* upstream, Eight* d_query, Eight* d_key,
                                       Eight* d_value, Eight* d_kernels) {
  for (int64_t p = 0; p < count; ++p) {
    const Eight* d_out = upstream + kParts * kKernels * p;
    float transposed[kWidth * kKernels];
    const Eight* by_channel = reinterpret_cast<const Eight*>(transposed);
    Eight d_own = {};
    const float* entries = reinterpret_cast<const float*>(d_out);
    for (int c = 0; c < kWidth; ++c)
      for (int g = 0; g < kKernels; ++g) transposed[c * kKernels + g] = entries[g * kWidth + c];
    for (int64_t pair = p * in.size; pair < (p + 1) * in.size; ++pair) {
      const int64_t row = in.rows[pair];
      const float* value = reinterpret_cast<const float*>(in.value + kParts * row);
      Eight parts[4] = {};
#pragma GCC unroll 32
      for (int c = 0; c < kWidth; ++c) parts[c % 4] += value[c] * by_channel[c];
      const Eight d_weights = (parts[0] + parts[1]) + (parts[2] + parts[3]);
      const Eight weights = gates[pair] * in.kernels_of(pair);
      const Eight d_logits = d_weights * weights * (1.f - gates[pair]);
      d_kernels[pair] = d_weights * gates[pair];
      d_own += d_logits * in.key[row];
      d_key[row] += d_logits * in.query[p];
      Eight sums[kParts] = {};
#pragma GCC unroll 32
      for (int i = 0; i < kParts * kKernels; ++i) sums[i % kParts] += weights[i / kParts] * d_out[i];
#pragma GCC unroll 4
      for (int i = 0; i < kParts; ++i) d_value[kParts * row + i] += sums[i];
    }
    d_query[p] = d_own;
  }
}

}  // namespace

// gates: (count, size, 8). out: (count, 8, 32).
EXPORT int gated_convolution(const Eight* query, const Eight* key, const Eight* value,
                             const float* kernels, const int64_t* rows, int64_t count, int64_t size,
                             int64_t stride, Eight* gates, Eight* out, int64_t threads) {
  const Inputs in{query, key, value, kernels, rows, size, stride};
  return parallel_for((count + kRowsPerTask - 1) / kRowsPerTask, threads, [&](int64_t task) {
    forward_rows(in, task * kRowsPerTask, std::min(count, (task + 1) * kRowsPerTask), gates, out);
  });
}

// d_key and d_value start at zero. One thread adds to them, so their sums have a fixed order.
EXPORT int gated_convolution_backward(const Eight* query, const Eight* key, const Eight* value,
                                      const float* kernels, const int64_t* rows, int64_t count,
                                      int64_t size, int64_t stride, const Eight* gates,
                                      const Eight* upstream, Eight* d_query, Eight* d_key,
                                      Eight* d_value, Eight* d_kernels, int64_t) {
  const Inputs in{query, key, value, kernels, rows, size, stride};
  backward_rows(in, count, gates, upstream, d_query, d_key, d_value, d_kernels);
  return 0;
}
