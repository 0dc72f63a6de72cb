// The entry point of tiled attention, and the parts that no instruction set speeds up.
#include "attention.h"

namespace {

struct Point {
  float xyz[3];
  int32_t index;
};

struct Box {
  float low[3], high[3];
};

// Halves along the longest side, at a multiple of the tile size, until single tiles remain.
void split(Point* first, Point* last, std::vector<Box>& boxes) {
  Box box;
  int longest = 0;
  for (int a = 0; a < 3; ++a) {
    float low = first->xyz[a], high = low;
    for (const Point* point = first; point < last; ++point) {
      low = std::min(low, point->xyz[a]);
      high = std::max(high, point->xyz[a]);
    }
    box.low[a] = low, box.high[a] = high;
    if (high - low > box.high[longest] - box.low[longest]) longest = a;
  }
  const int64_t tiles = (last - first + PointTiles::kSize - 1) / PointTiles::kSize;
  if (tiles == 1) return boxes.push_back(box);
  Point* middle = first + tiles / 2 * PointTiles::kSize;
  std::nth_element(first, middle, last,
                   [&](const Point& a, const Point& b) { return a.xyz[longest] < b.xyz[longest]; });
  split(first, middle, boxes);
  split(middle, last, boxes);
}

}  // namespace

void PointTiles::build(const float* xyz, int64_t count) {
  std::vector<Point> points(count);
  for (int32_t i = 0; i < count; ++i, xyz += 3) {
    points[i].index = i;
    // A NaN would break the ordering that nth_element needs to stay within the array.
    for (int a = 0; a < 3; ++a) points[i].xyz[a] = std::isnan(xyz[a]) ? 0 : xyz[a];
  }
  std::vector<Box> boxes;
  split(points.data(), points.data() + count, boxes);
  for (int a = 0; a < 3; ++a)
    for (const Box& box : boxes) low[a].push_back(box.low[a]), high[a].push_back(box.high[a]);
  for (const Point& point : points) order.push_back(point.index);
}

// 2 for AVX-512, 1 for AVX2 with FMA, 0 for the portable path.
EXPORT int best_instruction_set() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) return 2;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 1;
#endif
  return 0;
}

// Runs backward if the problem has a grad_out, else forward. No size may be zero.
EXPORT int attend(const Problem* problem, int64_t instruction_set, int64_t threads) {
  std::vector<PointTiles> tiles;
  const int64_t count = problem->k.count;
  auto build = [&](int64_t b) { tiles[b].build(problem->xyz + b * count * 3, count); };
  if (failure_of([&] { tiles.resize(problem->xyz ? problem->batch : 0); })) return 1;
  if (parallel_for(tiles.size(), threads, build)) return 1;
  auto kernel = attend_portable;
#if defined(__x86_64__)
  if (instruction_set) kernel = instruction_set == 2 ? attend_avx512 : attend_avx2;
#endif
  return kernel(*problem, problem->xyz ? tiles.data() : nullptr, threads);
}
