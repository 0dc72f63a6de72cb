// Moves the tokens of one head between their tensor and a kernel's scratch rows.
#pragma once

#include "attention.h"
#include "simd.h"

namespace {

INLINE int64_t padded(int64_t width) { return (width + kLanes - 1) / kLanes * kLanes; }

INLINE void copy_scaled(const float* from, float factor, int64_t count, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(to + i, load(from + i) * factor);
  for (; i < count; ++i) to[i] = from[i] * factor;
}

// to = (to + from * factor) * scale
INLINE void add_scaled(const float* from, float factor, float scale, int64_t count, float* to) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes)
    store(to + i, (load(to + i) + load(from + i) * factor) * scale);
  for (; i < count; ++i) to[i] = (to[i] + from[i] * factor) * scale;
}

INLINE float inner_product(const float* a, const float* b, int64_t count) {
  Vec sums{};
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) sums = fma(load(a + i), load(b + i), sums);
  float sum = sum_of_lanes(sums);
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

struct Head : Tokens {
  int64_t column_width;

  Head() = default;
  Head(const Tokens& all, int64_t batch, int64_t head, int64_t pair)
      : Tokens(all), column_width(all.width / all.columns) {
    data += batch * batch_stride + head * head_stride;
    if (factors) factors += pair * count * (columns + timed);
    if (grad) grad += pair * count * mapped_width();
  }

  // Loads mapped tokens into rows `row_size` apart, with their columns `column_size` apart.
  void gather(const int32_t* indices, int64_t size, float* rows, int64_t row_size,
              int64_t column_size) const {
    const Head own = *this;  // a local copy, which the stores below cannot alias
    for (int64_t j = 0; j < size; ++j, rows += row_size) {
      const float* from = own.data + indices[j] * own.row_stride;
      const float* soon = own.data + indices[std::min(j + 6, size - 1)] * own.row_stride;
      for (int64_t i = 0; i < own.width; i += 16) __builtin_prefetch(soon + i);
      const int64_t at = indices[j] * (own.columns + own.timed);
      if (own.columns == 1) {
        copy_scaled(from, own.factors ? own.factors[at] : 1, own.width, rows);
        if (own.timed) rows[own.width] = own.factors[at + 1];
        continue;
      }
      for (int64_t c = 0; c < own.columns; ++c)
        copy_scaled(from + c * own.column_width, own.factors[at + c], own.column_width,
                    rows + c * column_size);
    }
  }

  void clear_gradient() const { std::fill_n(grad, count * mapped_width(), 0.f); }

  // Adds rows, each of `parts` padded parts, to the gradient.
  void scatter(const int32_t* indices, int64_t size, const float* rows, int64_t parts) const {
    const int64_t whole = mapped_width(), part = whole / parts;
    float* const target = grad;
    for (int64_t j = 0; j < size; ++j)
      for (int64_t c = 0; c < parts; ++c, rows += padded(part))
        add_scaled(rows, 1, 1, part, target + indices[j] * whole + c * part);
  }

  // From the gradient by unit columns to that by the tokens: less the radial part, over the norm.
  void unnormalize_gradient() const {
    for (int64_t i = 0; factors && i < count; ++i) {
      for (int64_t c = 0; c < columns; ++c) {
        const float *token = data + i * row_stride + c * column_width,
                    factor = factors[i * columns + c];
        float* own = grad + i * width + c * column_width;
        const float radial = inner_product(token, own, column_width) * factor;
        add_scaled(token, -radial * factor, factor, column_width, own);
      }
    }
  }

  // From the gradient by Lorentz points to that by the tokens, as exp0_gradients in lorentz.py.
  // That by the stretch takes the time part's place.
  void unmap_gradient(float stretch) const {
    constexpr float kMaxRapidity = 11.0903549f, kMinNorm = 1e-8f;
    for (int64_t i = 0; timed && i < count; ++i) {
      const float *token = data + i * row_stride, scale = factors[2 * i], time = factors[2 * i + 1];
      float* own = grad + i * mapped_width();
      const float norm = std::max(std::sqrt(inner_product(token, token, width)), kMinNorm);
      const float outward = inner_product(token, own, width) / norm;
      const float sign = norm * stretch < kMaxRapidity ? std::copysign(1.f, scale) : 0;
      const float by_rapidity = sign * (outward * time + own[width] * scale * norm);
      const float along = (by_rapidity * stretch - scale * outward) / norm;
      add_scaled(token, along / scale, scale, width, own);
      own[width] = by_rapidity * norm;
    }
  }
};

}  // namespace
