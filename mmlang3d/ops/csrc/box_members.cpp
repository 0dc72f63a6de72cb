// The kernels of superpoints/box_members.py. A task is one box against its scan's superpoints.
#include <cmath>

#include "common.h"

namespace {

PER_INSTRUCTION_SET void misfits_of(const float* box, const float* centers, const float* voted,
                                    int64_t count, float* __restrict beyond,
                                    float* __restrict relative, float* __restrict unlike) {
  for (int64_t p = 0; p < count; ++p) beyond[p] = relative[p] = unlike[p] = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const float low = box[axis], high = box[3 + axis], middle = (low + high) / 2, half = (high - low) / 2;
    const float per_half = 1 / (half + 0.025f), per_side = 1 / (2 * half + 0.1f);
    const float *center = centers + axis * count, *lows = voted + axis * count, *highs = lows + 3 * count;
    for (int64_t p = 0; p < count; ++p) {
      const float signed_gap = std::fabs(middle - center[p]) - half;
      const float gap = (signed_gap + std::fabs(signed_gap)) / 2;  // a branch would stop SIMD
      beyond[p] += gap;
      relative[p] += gap * per_half;
      unlike[p] += (std::fabs(low - lows[p]) + std::fabs(high - highs[p])) * per_side;
    }
  }
}

}  // namespace

// boxes: (scans, seeds, 6). centers: (scans, 3, count). voted: (scans, 6, count).
// out: (3, scans, seeds, count).
EXPORT int box_misfits(const float* boxes, const float* centers, const float* voted, int64_t scans,
                       int64_t seeds, int64_t count, float* out, int64_t threads) {
  const int64_t plane = scans * seeds * count;
  return parallel_for(scans * seeds, threads, [&](int64_t box) {
    const int64_t first = box / seeds * count;
    float* own = out + box * count;
    misfits_of(boxes + 6 * box, centers + 3 * first, voted + 6 * first, count, own, own + plane,
               own + 2 * plane);
  });
}

// values: (scans, columns, count). is_member: (scans, seeds, count). out: (scans, seeds, columns).
EXPORT int member_max(const float* values, const bool* is_member, int64_t scans, int64_t seeds,
                      int64_t columns, int64_t count, float* out, int64_t threads) {
  return parallel_for(scans * seeds, threads, [&](int64_t set) {
    const float* own = values + set / seeds * columns * count;
    const bool *first = is_member + set * count, *end = first + count;
    float* most = out + set * columns;
    std::fill(most, most + columns, -INFINITY);
    for (const bool* member = first; (member = std::find(member, end, true)) != end; ++member)
      for (int64_t c = 0; c < columns; ++c) most[c] = std::max(most[c], own[c * count + (member - first)]);
  });
}
