// For each group of points and each channel, the member with the greatest value.
#include "common.h"

namespace {

constexpr int64_t kLanes = 8;
constexpr int64_t kGroupsPerTask = 128;

using Floats = float __attribute__((vector_size(4 * kLanes), aligned(4), may_alias));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));

// values: (count, channels). members: (size), each below count. winners: (channels).
PER_INSTRUCTION_SET void search_group(const float* values, int64_t channels, const int32_t* members,
                                      int64_t size, int64_t* winners) {
  int64_t c = 0;
  for (; c + kLanes <= channels; c += kLanes) {
    Floats best = *reinterpret_cast<const Floats*>(values + members[0] * channels + c);
    Ints winner = Ints{} + members[0];
    for (int64_t k = 1; k < size; ++k) {
      const Floats row = *reinterpret_cast<const Floats*>(values + members[k] * channels + c);
      winner = row > best ? Ints{} + members[k] : winner;
      best = row > best ? row : best;
    }
    for (int lane = 0; lane < kLanes; ++lane) winners[c + lane] = winner[lane];
  }
  for (; c < channels; ++c) {
    int64_t winner = members[0];
    for (int64_t k = 1; k < size; ++k)
      if (values[members[k] * channels + c] > values[winner * channels + c]) winner = members[k];
    winners[c] = winner;
  }
}

}  // namespace

// values: (batch, count, channels). groups: (batch, centers, size).
// winners: (batch, centers, channels).
EXPORT int neighbor_argmax(const float* values, const int32_t* groups, int64_t batch,
                            int64_t count, int64_t channels, int64_t centers, int64_t size,
                            int64_t* winners, int64_t threads) {
  const int64_t rows = batch * centers;
  return parallel_for((rows + kGroupsPerTask - 1) / kGroupsPerTask, threads, [&](int64_t task) {
    const int64_t end = std::min(rows, (task + 1) * kGroupsPerTask);
    for (int64_t row = task * kGroupsPerTask; row < end; ++row)
      search_group(values + row / centers * count * channels, channels, groups + row * size, size,
                   winners + row * channels);
  });
}
