// The first points, in index order, that lie within a radius of each centre.
#include "common.h"

namespace {

constexpr int kBlock = 32;
constexpr int kCentersPerTask = 64;

// planes: (3, count). found: (wanted), zeroed.
PER_INSTRUCTION_SET void query_center(const float* planes, int64_t count, const float* center,
                                      float inner, float outer, int64_t wanted, int32_t* found) {
  const float *xs = planes, *ys = planes + count, *zs = planes + 2 * count;
  const float x = center[0], y = center[1], z = center[2];
  auto inside = [&](int64_t i) -> uint32_t {
    const float dx = xs[i] - x, dy = ys[i] - y, dz = zs[i] - z;
    const float squared = dx * dx + dy * dy + dz * dz;
    return (squared == 0) | ((squared >= inner) & (squared < outer));
  };
  int64_t hits = 0, start = 0;
  for (; start + kBlock <= count && hits < wanted; start += kBlock) {
    uint32_t mask = 0;
    for (uint32_t i = 0; i < kBlock; ++i) mask |= inside(start + i) << i;
    for (; mask && hits < wanted; mask &= mask - 1) found[hits++] = start + __builtin_ctz(mask);
  }
  for (; start < count && hits < wanted; ++start)
    if (inside(start)) found[hits++] = start;
  std::fill(found + hits, found + wanted, found[0]);
}

}  // namespace

// planes: (batch, 3, count). centers: (batch, queries, 3). found: (batch, queries, wanted), zeroed.
// inner and outer are squared radii.
EXPORT int ball_query(const float* planes, const float* centers, int64_t batch, int64_t count,
                       int64_t queries, double inner, double outer, int64_t wanted, int32_t* found,
                       int64_t threads) {
  const int64_t rows = batch * queries;
  return parallel_for((rows + kCentersPerTask - 1) / kCentersPerTask, threads, [&](int64_t task) {
    const int64_t end = std::min(rows, (task + 1) * kCentersPerTask);
    for (int64_t row = task * kCentersPerTask; row < end; ++row)
      query_center(planes + row / queries * 3 * count, count, centers + 3 * row, inner, outer,
                   wanted, found + row * wanted);
  });
}
