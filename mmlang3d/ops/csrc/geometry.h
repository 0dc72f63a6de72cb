// From inner products to logits, and the slopes back. The constants are those of oblique.py and
// lorentz.py.
#pragma once

#include "attention.h"
#include "simd.h"

namespace {

constexpr float kMaxCosine = 1 - 1e-4;
constexpr float kMinCosh = 1 + 1e-6;
constexpr float kCancelled = 1.f / 128;

inline double largest_logit_size(const Problem& problem) {
  if (problem.geometry == kOblique) return problem.beta * 3.15 * std::sqrt(problem.q.columns);
  return problem.geometry == kLorentzExp ? 1 : kInfinity;
}

// A value, and its derivative by the inner product; zero where that was clamped.
struct Sloped {
  Vec value, slope;
};

INLINE Sloped angle(Vec cosine) {
  const Vec x = at_most(at_least(cosine, splat(-kMaxCosine)), splat(kMaxCosine));
  return {acos(x), x == cosine ? -1 / sqrt((1 - x) * (1 + x)) : Vec{}};
}

INLINE Sloped arcosh(Vec cosh) {
  const Vec x = at_least(cosh, splat(kMinCosh)), sinh = sqrt((x - 1) * (x + 1));
  return {fma(x, Vec{}, log(x + sinh)), x == cosh ? 1 / sinh : Vec{}};  // x * 0 keeps a NaN
}

// The cosh of the distance between two mapped tokens, from their rapidities and the gap between
// their directions. The query's space part is negated.
inline float cosh_by_differences(const float* query, const float* key, int64_t width) {
  auto space_norm = [](double time) { return std::sqrt(std::max(time * time - 1, 1e-12)); };
  const double query_norm = space_norm(query[width]), key_norm = space_norm(key[width]);
  double gap = 0;
  for (int64_t i = 0; i < width; ++i) {
    const double step = query[i] / query_norm + key[i] / key_norm;
    gap += step * step;
  }
  const double ratio = (query[width] + query_norm) / (key[width] + key_norm);
  return (ratio + 1 / ratio + query_norm * key_norm * gap) / 2;
}

// With beta 1, as in the paper, exp(-distance) is 1 / (cosh + sinh): no logarithm, no exponential.
template <bool Slopes>
void to_unit_lorentz_logits(float* products, int64_t count, float* logits) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec cosh = load(products + i), x = at_least(cosh, splat(kMinCosh));
    const Vec sinh = sqrt((x - 1) * (x + 1)), steepness = 1 / ((x + sinh) * sinh);
    store(logits + i, steepness * sinh);
    if (Slopes) store(products + i, x == cosh ? -steepness : Vec{});
  }
}

// Turns `count` products into logits. A pair's columns lie `column_stride` apart. With Slopes, each
// product is replaced by the logit's derivative by it, and `by_beta` gets that by beta.
template <bool Slopes>
void to_logits(const Problem& problem, float* products, int64_t column_stride, int64_t count,
               float* logits, float* by_beta) {
  const Vec beta = splat(problem.beta);
  const int64_t columns = problem.q.columns, geometry = problem.geometry;
  if (geometry == kLorentzExp && problem.beta == 1 && !(Slopes && problem.grad_beta))
    return to_unit_lorentz_logits<Slopes>(products, count, logits);
  for (int64_t i = 0; i < count; i += kLanes) {
    float* const own = products + i;
    Sloped distance;
    if (geometry == kDot) {
      distance = {-load(own), splat(-1)};
    } else if (geometry != kOblique) {
      distance = arcosh(load(own));
    } else if (columns == 1) {
      distance = angle(load(own));
    } else {
      Vec squares{};
      for (int64_t c = 0; c < columns; ++c) {
        const Sloped part = angle(load(own + c * column_stride));
        squares = fma(part.value, part.value, squares);
        if (Slopes) store(own + c * column_stride, part.value * part.slope);
      }
      distance.value = sqrt(squares);
      for (int64_t c = 1; Slopes && c < columns; ++c)
        store(own + c * column_stride, load(own + c * column_stride) * -beta / distance.value);
      distance.slope = load(own) / distance.value;
    }
    Vec logit = -beta * distance.value, outer = splat(-1);
    if (geometry == kLorentzExp) logit = exp(logit), outer = -logit;
    store(logits + i, logit);
    if (Slopes) {
      store(own, outer * beta * distance.slope);
      store(by_beta + i, outer * distance.value);
    }
  }
}

}  // namespace
