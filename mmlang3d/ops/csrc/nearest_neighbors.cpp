// Each point's nearest points. A grid answers for those whose neighbours lie within one voxel's
// side, and the rest try again in a grid that is coarser.
#include <cmath>
#include <cstring>

#include "voxel_grid.h"

namespace {

constexpr int64_t kVoxelsPerTask = 256;
constexpr float kSafeShare = 0.99f;  // of a side, since a point's voxel is found with rounding

// The points of a voxel and of the 26 around it.
struct Candidates {
  std::vector<float> x, y, z, distances;
  std::vector<int32_t> rows;
  std::vector<int64_t> keys;
};

// Writes the `wanted` nearest within `reach` (squared) to `found`. False if there are too few.
PER_INSTRUCTION_SET bool search(const float* point, Candidates& near, float reach, int64_t wanted,
                                int32_t* found) {
  const int64_t count = near.rows.size();
  const float *x = near.x.data(), *y = near.y.data(), *z = near.z.data();
  const float px = point[0], py = point[1], pz = point[2];
  float* __restrict distances = near.distances.data();
  int64_t* __restrict keys = near.keys.data();
  for (int64_t i = 0; i < count; ++i)
    distances[i] = (x[i] - px) * (x[i] - px) + (y[i] - py) * (y[i] - py) + (z[i] - pz) * (z[i] - pz);
  int64_t kept = 0;
  for (int64_t i = 0; i < count; ++i) {
    int32_t bits;  // those of a positive float sort as it does
    std::memcpy(&bits, distances + i, sizeof bits);
    keys[kept] = int64_t{bits} << 32 | near.rows[i];
    kept += distances[i] <= reach;
  }
  if (kept < wanted) return false;
  if (kept > 2 * wanted + 48) {
    std::nth_element(keys, keys + wanted, keys + kept);
    kept = wanted;
  }
  // For so few, counting the smaller keys beats sorting, whose branches cannot be foreseen.
  const int64_t padded = (kept + 7) / 8 * 8;
  std::fill(keys + kept, keys + padded, INT64_MAX);
  using Keys = int64_t __attribute__((vector_size(32), aligned(8), may_alias));
  for (int64_t i = 0; i < padded; i += 8) {
    const Keys* own = reinterpret_cast<const Keys*>(keys + i);
    Keys first{}, second{};
    for (int64_t j = 0; j < kept; ++j)
      first -= own[0] > keys[j], second -= own[1] > keys[j];  // true is -1
    const Keys ranks[2] = {first, second};
    for (int lane = 0; lane < 8; ++lane)
      if (const int64_t rank = ranks[lane / 4][lane % 4]; rank < wanted)
        found[rank] = static_cast<int32_t>(keys[i + lane]);
  }
  return true;
}

void gather(const float* xyz, const VoxelGrid& grid, const Groups& voxels, int64_t voxel,
            Candidates& near) {
  near.rows.clear();
  for (int64_t dx : {-kStepX, int64_t{0}, kStepX})
    for (int64_t dy : {-kStepY, int64_t{0}, kStepY})
      for (int64_t dz : {-1, 0, 1})
        if (const int32_t other = grid.find(grid.keys[voxel] + dx + dy + dz); other >= 0)
          near.rows.insert(near.rows.end(), voxels.begin(other), voxels.end(other));
  const size_t count = near.rows.size();
  for (auto* values : {&near.x, &near.y, &near.z, &near.distances}) values->resize(count);
  near.keys.resize(count + 8);
  for (size_t i = 0; i < count; ++i) {
    const float* point = xyz + 3 * int64_t{near.rows[i]};
    near.x[i] = point[0], near.y[i] = point[1], near.z[i] = point[2];
  }
}

}  // namespace

// xyz: (count, 3), all finite. found: (count, wanted), nearest first, with wanted <= count.
EXPORT int nearest_neighbors(const float* xyz, int64_t count, int64_t wanted, double first_side,
                             int32_t* found, int64_t threads) {
  int failed = 0;
  const int grid_failed = failure_of([&] {
    std::vector<char> is_done(count);
    for (float side = first_side; !failed && std::count(is_done.begin(), is_done.end(), 0);
         side *= 2) {
      const VoxelGrid grid(xyz, 3, count, side);
      const int64_t voxel_count = grid.keys.size();
      const Groups voxels(grid.voxel_of.data(), count, voxel_count);
      const float reach = voxel_count == 1 ? INFINITY : kSafeShare * side * side;
      const int64_t tasks = (voxel_count + kVoxelsPerTask - 1) / kVoxelsPerTask;
      failed = parallel_for(tasks, threads, [&](int64_t task) {
        Candidates near;
        const int64_t end = std::min(voxel_count, (task + 1) * kVoxelsPerTask);
        for (int64_t voxel = task * kVoxelsPerTask; voxel < end; ++voxel) {
          bool is_gathered = false;
          for (const int32_t* row = voxels.begin(voxel); row != voxels.end(voxel); ++row) {
            if (is_done[*row]) continue;
            if (!is_gathered) gather(xyz, grid, voxels, voxel, near);
            is_gathered = true;
            is_done[*row] = search(xyz + 3 * int64_t{*row}, near, reach, wanted, found + *row * wanted);
          }
        }
      });
    }
  });
  return failed | grid_failed;
}
