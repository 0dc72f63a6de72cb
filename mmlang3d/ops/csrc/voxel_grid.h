// The occupied voxels of a cloud, and rows sorted into groups.
#pragma once

#include <numeric>

#include "common.h"

// A voxel's key has 21 bits for each axis.
constexpr int64_t kStepY = int64_t{1} << 21, kStepX = int64_t{1} << 42;

class VoxelGrid {
 public:
  std::vector<int64_t> keys;      // of each voxel, in the order in which the points reach them
  std::vector<int32_t> voxel_of;  // of each point

  // rows: (count, width), with x, y and z first. The grid starts at their lowest corner.
  VoxelGrid(const float* rows, int64_t width, int64_t count, float side) : voxel_of(count) {
    float low[3] = {rows[0], rows[1], rows[2]};
    for (int64_t i = 0; i < count; ++i)
      for (int axis = 0; axis < 3; ++axis) low[axis] = std::min(low[axis], rows[i * width + axis]);
    grow();
    for (int64_t i = 0; i < count; ++i) {
      int64_t key = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const float place = (rows[i * width + axis] - low[axis]) / side;
        key = key << 21 | static_cast<int64_t>(std::min(place, float{kStepY - 3}));
      }
      int32_t& voxel = slots_[slot_of(key)];
      if (voxel < 0) voxel = keys.size(), keys.push_back(key);
      voxel_of[i] = voxel;
      if (4 * keys.size() > slots_.size()) grow();
    }
  }

  // The voxel with this key, or -1.
  int32_t find(int64_t key) const { return slots_[slot_of(key)]; }

 private:
  int bits_ = 10;
  std::vector<int32_t> slots_;

  void grow() {
    slots_.assign(size_t{1} << (bits_ += 2), -1);
    for (size_t voxel = 0; voxel < keys.size(); ++voxel) slots_[slot_of(keys[voxel])] = voxel;
  }

  size_t slot_of(int64_t key) const {
    size_t slot = static_cast<uint64_t>(key) * 0x9E3779B97F4A7C15u >> (64 - bits_);
    while (slots_[slot] >= 0 && keys[slots_[slot]] != key) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }
};

// The rows of each group, in rising order.
class Groups {
 public:
  Groups(const int32_t* group_of, int64_t count, int64_t groups) : starts_(groups + 2), rows_(count) {
    for (int64_t i = 0; i < count; ++i) ++starts_[group_of[i] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (int64_t i = 0; i < count; ++i) rows_[starts_[group_of[i] + 1]++] = i;
  }

  const int32_t* begin(int64_t group) const { return rows_.data() + starts_[group]; }
  const int32_t* end(int64_t group) const { return begin(group + 1); }

 private:
  std::vector<int32_t> starts_, rows_;
};
