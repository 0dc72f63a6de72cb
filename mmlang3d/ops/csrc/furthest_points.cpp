// Exact furthest point sampling. Points are grouped into compact buckets, and a new sample skips
// every bucket whose box is too far away for any of its distances to shrink.
#include <cstring>
#include <limits>
#include <numeric>

#include "common.h"

namespace {

constexpr int kBucket = 128;
constexpr int kCellBits = 5;
constexpr int32_t kNoIndex = std::numeric_limits<int32_t>::max();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Bucket {
  float xyz[3][kBucket];
  int32_t distance[kBucket];  // squared, to the nearest sample
  int32_t index[kBucket];
};

// Non-negative floats order as their bits do, and integer reductions vectorise.
inline int32_t bits(float value) {
  int32_t result;
  std::memcpy(&result, &value, sizeof result);
  return result & 0x7fffffff;  // only a NaN could have a sign
}

// Point indices in Morton order, so that neighbours in the list are neighbours in space.
std::vector<int32_t> spatial_order(const float* xyz, int64_t count) {
  float low[3] = {kInfinity, kInfinity, kInfinity}, extent = 0;
  for (int64_t i = 0; i < count; ++i)
    for (int a = 0; a < 3; ++a) low[a] = std::min(low[a], xyz[3 * i + a]);
  for (int64_t i = 0; i < count; ++i)
    for (int a = 0; a < 3; ++a) extent = std::max(extent, xyz[3 * i + a] - low[a]);
  constexpr int cells = 1 << kCellBits;
  int32_t spread[cells] = {};
  for (int cell = 0; cell < cells; ++cell)
    for (int bit = 0; bit < kCellBits; ++bit) spread[cell] |= ((cell >> bit) & 1) << (3 * bit);

  const float scale = cells / extent;
  std::vector<int32_t> code(count), start(cells * cells * cells + 1), order(count);
  for (int64_t i = 0; i < count; ++i) {
    for (int a = 0; a < 3; ++a) {
      const float cell = (xyz[3 * i + a] - low[a]) * scale;
      code[i] |= spread[cell < cells ? static_cast<int>(cell) : cells - 1] << a;  // also for NaN
    }
    ++start[code[i] + 1];
  }
  std::partial_sum(start.begin(), start.end(), start.begin());
  for (int64_t i = 0; i < count; ++i) order[start[code[i]]++] = static_cast<int32_t>(i);
  return order;
}

// The greatest distance, and the lowest index that has it: ties break as in the reference.
inline __attribute__((always_inline)) void find_furthest(const int32_t* distance,
                                                         const int32_t* index, int64_t count,
                                                         int32_t& greatest, int32_t& winner) {
  int32_t top = 0, first = kNoIndex;
  for (int64_t i = 0; i < count; ++i) top = std::max(top, distance[i]);
  for (int64_t i = 0; i < count; ++i) {
    const int32_t candidate = index[i] | (distance[i] == top ? 0 : kNoIndex);
    first = std::min(first, candidate);
  }
  greatest = top;
  winner = first;
}

// All the memory that sampling needs. GCC lets no exception out of a function with clones.
struct Workspace {
  Workspace(const float* xyz, int64_t count)
      : order(spatial_order(xyz, count)), size((count + kBucket - 1) / kBucket) {}

  const std::vector<int32_t> order;
  const int64_t size;
  std::vector<Bucket> buckets = std::vector<Bucket>(size);
  std::vector<float> low = std::vector<float>(3 * size, kInfinity);
  std::vector<float> high = std::vector<float>(3 * size, -kInfinity);
  std::vector<float> gap = std::vector<float>(size);
  std::vector<int32_t> greatest = std::vector<int32_t>(size, bits(kInfinity));
  std::vector<int32_t> winner = std::vector<int32_t>(size);
};

PER_INSTRUCTION_SET void sample_cloud(const float* xyz, int64_t count, int64_t samples,
                                      Workspace& space, int32_t* picked) {
  const int64_t size = space.size;
  const int32_t* const order = space.order.data();
  Bucket* const buckets = space.buckets.data();
  float *const low = space.low.data(), *const high = space.high.data();
  float* __restrict const gap = space.gap.data();
  int32_t *const greatest = space.greatest.data(), *const winner = space.winner.data();
  for (int64_t b = 0; b < size; ++b) {
    for (int i = 0; i < kBucket; ++i) {
      const int32_t point = order[std::min(b * kBucket + i, count - 1)];  // pad by repeating
      buckets[b].index[i] = point;
      buckets[b].distance[i] = bits(kInfinity);
      for (int a = 0; a < 3; ++a) {
        const float value = buckets[b].xyz[a][i] = xyz[3 * int64_t{point} + a];
        low[a * size + b] = std::min(low[a * size + b], value);
        high[a * size + b] = std::max(high[a * size + b], value);
      }
    }
    winner[b] = *std::min_element(buckets[b].index, buckets[b].index + kBucket);
  }

  int32_t last = 0, unused;
  for (int64_t s = 0; s < samples; ++s) {
    picked[s] = last;
    const float* point = xyz + 3 * int64_t{last};
    const float x = point[0], y = point[1], z = point[2];
    for (int64_t b = 0; b < size; ++b) {
      auto outside = [&](int a, float value) {
        const float lower = low[a * size + b], upper = high[a * size + b];
        const float raised = value < lower ? lower : value;
        const float d = (raised > upper ? upper : raised) - value;
        return d * d;
      };
      gap[b] = outside(0, x) + outside(1, y) + outside(2, z);
    }
    for (int64_t b = 0; b < size; ++b) {
      if (bits(gap[b]) >= greatest[b]) continue;
      Bucket& bucket = buckets[b];
      for (int i = 0; i < kBucket; ++i) {
        const float dx = bucket.xyz[0][i] - x, dy = bucket.xyz[1][i] - y, dz = bucket.xyz[2][i] - z;
        const int32_t fresh = bits(dx * dx + dy * dy + dz * dz), known = bucket.distance[i];
        bucket.distance[i] = fresh < known ? fresh : known;
      }
      find_furthest(bucket.distance, bucket.index, kBucket, greatest[b], winner[b]);
    }
    find_furthest(greatest, winner, size, unused, last);
  }
}

}  // namespace

// xyz: (batch, count, 3). picked: (batch, samples).
EXPORT int furthest_point_sample(const float* xyz, int64_t batch, int64_t count, int64_t samples,
                                  int32_t* picked, int64_t threads) {
  return parallel_for(batch, threads, [&](int64_t b) {
    Workspace space(xyz + b * count * 3, count);
    sample_cloud(xyz + b * count * 3, count, samples, space, picked + b * samples);
  });
}
