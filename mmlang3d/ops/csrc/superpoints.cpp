// Points to voxels, and voxels to superpoints. superpoints/reference.py explains each step.
#include <array>
#include <cmath>
#include <cstring>

#include "voxel_grid.h"

namespace {

constexpr int kNearest = 12, kLinks = 6, kStatistics = 26;
constexpr float kLongestLink = 0.16f, kDistance = 0.33f, kStep = 0.015f, kTint = 55, kRoot2 = 1.41421356f;
constexpr float kRounds[] = {1 / 16., 1 / 8., 1 / 8., .25, .25, .5, .5, 1, 1, 1, 1, 1};
constexpr int kRow[] = {0, 1, 2, 0, 0, 1}, kColumn[] = {0, 1, 2, 1, 2, 2};

using Symmetric = std::array<float, 6>;  // xx, yy, zz, xy, xz, yz
using Features = std::array<float, 12>;  // place, normal tensor and colour, each weighted
using Link = std::array<int32_t, 2>;
using Labels = std::vector<int32_t>;

inline Symmetric squared(const Symmetric& m) {
  const auto [xx, yy, zz, xy, xz, yz] = m;
  return {xx * xx + xy * xy + xz * xz, xy * xy + yy * yy + yz * yz, xz * xz + yz * yz + zz * zz,
          xy * (xx + yy) + xz * yz,    xz * (xx + zz) + xy * yz,    yz * (yy + zz) + xy * xz};
}

Symmetric normal_tensor(const float* voxels, const int32_t* nearest) {
  float offsets[3][kNearest];
  for (int axis = 0; axis < 3; ++axis) {
    float sum = 0;
    for (int k = 0; k < kNearest; ++k) sum += offsets[axis][k] = voxels[6 * int64_t{nearest[k]} + axis];
    for (int k = 0; k < kNearest; ++k) offsets[axis][k] -= sum / kNearest;
  }
  Symmetric m = {1e-4f, 1e-4f, 1e-4f, 0, 0, 0};
  for (int k = 0; k < kNearest; ++k)
    for (int e = 0; e < 6; ++e) m[e] += offsets[kRow[e]][k] * offsets[kColumn[e]][k];
  const auto [xx, yy, zz, xy, xz, yz] = m;
  m = {yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy,
       xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz};
  const float trace = std::max(m[0] + m[1] + m[2], 1e-12f);
  for (float& entry : m) entry /= trace;
  return m;
}

inline Symmetric planar_part(const Features& a, const Features& b) {
  Symmetric m;
  for (int e = 0; e < 6; ++e) m[e] = (a[3 + e] + b[3 + e]) * (e < 3 ? 0.5f : 0.5f / kRoot2);
  return squared(squared(m));
}

inline float dissimilarity(const Features& a, const Features& b, const Symmetric& plane) {
  Features d, s;
  for (int i = 0; i < 12; ++i) d[i] = a[i] - b[i], s[i] = d[i] * d[i];
  for (int i = 0; i < 4; ++i) s[i] += s[i + 4] + s[i + 8];
  const float off = d[0] * d[0] * plane[0] + d[1] * d[1] * plane[1] + d[2] * d[2] * plane[2] +
                    2 * (d[0] * d[1] * plane[3] + d[0] * d[2] * plane[4] + d[1] * d[2] * plane[5]);
  return (s[0] + s[1]) + (s[2] + s[3]) + off * (kDistance / kStep * kDistance / kStep);
}

// Numbers the labels from 0 in their own order, and gives how many there are.
int32_t renumber(Labels& labels) {
  Labels numbers(labels.size() + 1);
  for (int32_t label : labels) numbers[label + 1] = 1;
  std::partial_sum(numbers.begin(), numbers.end(), numbers.begin());
  for (int32_t& label : labels) label = numbers[label];
  return numbers.back();
}

// Replaces rows and their `sizes` by the means and total sizes of `count` groups.
void pool(std::vector<Features>& rows, std::vector<float>& sizes, const Labels& group_of, int32_t count) {
  std::vector<std::array<double, 12>> sums(count);
  std::vector<float> totals(count);
  for (size_t i = 0; i < rows.size(); ++i) {
    for (int c = 0; c < 12; ++c) sums[group_of[i]][c] += rows[i][c] * sizes[i];
    totals[group_of[i]] += sizes[i];
  }
  rows.resize(count);
  for (int32_t g = 0; g < count; ++g)
    for (int c = 0; c < 12; ++c) rows[g][c] = sums[g][c] / totals[g];
  sizes = std::move(totals);
}

// Each link between two different groups once, with the lower first.
std::vector<Link> distinct(const std::vector<Link>& links, int32_t count) {
  Labels lower(links.size()), seen_from(count, -1);
  for (size_t i = 0; i < links.size(); ++i) lower[i] = std::min(links[i][0], links[i][1]);
  const Groups groups(lower.data(), lower.size(), count);
  std::vector<Link> kept(links.size() + 1);
  size_t size = 0;
  for (const int32_t* i = groups.begin(0); i != groups.end(count - 1); ++i) {
    const int32_t a = lower[*i], b = std::max(links[*i][0], links[*i][1]);
    kept[size] = {a, b};
    size += (a != b) & (seen_from[b] != a);
    seen_from[b] = a;
  }
  kept.resize(size);
  return kept;
}

PER_INSTRUCTION_SET void find_cheapest(const std::vector<Features>& means, const float* sizes,
                                       const std::vector<Link>& links, float limit, int64_t* lowest,
                                       int32_t* best) {
  for (const auto [a, b] : links) {
    const float cost = dissimilarity(means[a], means[b], planar_part(means[a], means[b])) /
                       (1 / sizes[a] + 1 / sizes[b]);
    int32_t bits;
    std::memcpy(&bits, &cost, sizeof bits);
    const int64_t lot = (a * int64_t{2654435761} + b * int64_t{40503}) & INT32_MAX;
    const int64_t key = cost < limit ? int64_t{std::max(bits, 0)} << 32 | lot : INT64_MAX;
    best[a] = key < lowest[a] ? b : best[a], lowest[a] = std::min(lowest[a], key);
    best[b] = key < lowest[b] ? a : best[b], lowest[b] = std::min(lowest[b], key);
  }
}

Labels merged(std::vector<Features> means, std::vector<Link> links, float max_cost) {
  Labels label_of(means.size());
  std::iota(label_of.begin(), label_of.end(), 0);
  std::vector<float> sizes(means.size(), 1);
  for (size_t round = 0; round < std::size(kRounds); ++round) {
    const int32_t count = sizes.size();
    links = distinct(links, count);
    Labels best(count), leader(count);
    std::iota(best.begin(), best.end(), 0);
    std::vector<int64_t> lowest(count, INT64_MAX);
    find_cheapest(means, sizes.data(), links, kRounds[round] * max_cost, lowest.data(), best.data());
    for (int32_t i = 0; i < count; ++i) {
      const int32_t j = best[i], k = best[j];
      const bool joins = round < 4 ? best[k] == j : k == i;
      leader[i] = joins ? std::min(j, k) : i;
    }
    pool(means, sizes, leader, renumber(leader));
    for (int32_t& label : label_of) label = leader[label];
    for (Link& link : links) link = {leader[link[0]], leader[link[1]]};
  }
  return label_of;
}

int32_t reassign(const std::vector<Features>& features, const int32_t* linked, Labels& label_of) {
  std::vector<Features> means = features;
  std::vector<float> sizes(means.size(), 1);
  pool(means, sizes, label_of, renumber(label_of));
  std::vector<Symmetric> planes;
  for (const Features& mean : means) planes.push_back(planar_part(mean, mean));
  const Labels before = label_of;
  for (size_t i = 0; i < features.size(); ++i) {
    const int32_t* options = linked + i * (kLinks + 1);
    bool is_border = false;
    for (int k = 1; k <= kLinks; ++k) is_border |= before[options[k]] != before[i];
    float lowest = INFINITY;
    for (int k = 0; is_border && k <= kLinks; ++k) {
      const int32_t other = before[options[k]];
      const float cost = dissimilarity(features[i], means[other], planes[other]);
      label_of[i] = cost < lowest ? other : label_of[i], lowest = std::min(lowest, cost);
    }
  }
  return renumber(label_of);
}

void describe(const float* voxels, const std::vector<Symmetric>& normals, const int32_t* begin,
              const int32_t* end, float* row) {
  const double size = end - begin;
  double mean[6] = {}, covariance[6] = {}, tensor[6] = {}, variance = 0;
  float *low = row + 3, *high = row + 6;
  std::fill(low, high, INFINITY), std::fill(high, high + 3, -INFINITY);
  for (const int32_t* i = begin; i != end; ++i)
    for (int c = 0; c < 6; ++c) mean[c] += voxels[6 * int64_t{*i} + c], tensor[c] += normals[*i][c];
  for (double& sum : mean) sum /= size;
  for (const int32_t* i = begin; i != end; ++i) {
    const float* voxel = voxels + 6 * int64_t{*i};
    double d[6];
    for (int c = 0; c < 6; ++c) d[c] = voxel[c] - mean[c];
    for (int e = 0; e < 6; ++e) covariance[e] += d[kRow[e]] * d[kColumn[e]];
    variance += d[3] * d[3] + d[4] * d[4] + d[5] * d[5];
    for (int c = 0; c < 3; ++c) low[c] = std::min(low[c], voxel[c]), high[c] = std::max(high[c], voxel[c]);
  }
  for (int c = 0; c < 3; ++c) row[c] = mean[c], row[21 + c] = mean[3 + c];
  for (int e = 0; e < 6; ++e) row[9 + e] = covariance[e] / size, row[15 + e] = tensor[e] / size;
  row[24] = std::sqrt(variance / size / 3), row[25] = size;
}

}  // namespace

// rows: (count, 6), all finite. voxel_of: (count). means: room for (count, 6).
EXPORT int voxel_means(const float* rows, int64_t count, double side, int32_t* voxel_of,
                       float* means, int64_t* voxel_count, int64_t) {
  return failure_of([&] {
    const VoxelGrid grid(rows, 6, count, side);
    const int64_t voxels = *voxel_count = grid.keys.size();
    std::vector<std::pair<int64_t, int32_t>> order(voxels);
    for (int32_t v = 0; v < voxels; ++v) order[v] = {grid.keys[v], v};
    std::sort(order.begin(), order.end());
    Labels rank(voxels);
    for (int32_t v = 0; v < voxels; ++v) rank[order[v].second] = v;
    std::vector<std::array<double, 7>> sums(voxels);
    for (int64_t i = 0; i < count; ++i) {
      auto& sum = sums[voxel_of[i] = rank[grid.voxel_of[i]]];
      for (int c = 0; c < 6; ++c) sum[c] += rows[6 * i + c];
      ++sum[6];
    }
    for (int64_t v = 0; v < voxels; ++v)
      for (int c = 0; c < 6; ++c) means[6 * v + c] = sums[v][c] / sums[v][6];
  });
}

// voxels: (count, 6). nearest: (count, 12). superpoint_of: (count). linked: (count, 7).
// statistics: room for (count, 26).
EXPORT int cluster_voxels(const float* voxels, const int32_t* nearest, int64_t count,
                          double max_cost, int32_t* superpoint_of, int32_t* linked,
                          float* statistics, int64_t* superpoint_count, int64_t) {
  return failure_of([&] {
    std::vector<Symmetric> normals(count);
    std::vector<Features> features(count);
    std::vector<Link> links(count * kLinks);
    for (int32_t i = 0; i < count; ++i) {
      const float* voxel = voxels + 6 * int64_t{i};
      const int32_t* near = nearest + kNearest * int64_t{i};
      normals[i] = normal_tensor(voxels, near);
      for (int c = 0; c < 3; ++c) {
        features[i][c] = voxel[c] / kDistance, features[i][9 + c] = voxel[3 + c] / kTint;
        features[i][3 + c] = normals[i][c], features[i][6 + c] = normals[i][3 + c] * kRoot2;
      }
      int32_t* own = linked + (kLinks + 1) * int64_t{i};
      own[0] = i;
      for (int k = 1; k <= kLinks; ++k) {
        const float* other = voxels + 6 * int64_t{near[k]};
        float distance = 0;
        for (int c = 0; c < 3; ++c) distance += (other[c] - voxel[c]) * (other[c] - voxel[c]);
        own[k] = distance < kLongestLink * kLongestLink ? near[k] : i;
        links[kLinks * int64_t{i} + k - 1] = {i, own[k]};
      }
    }
    Labels label_of = merged(features, std::move(links), max_cost);
    reassign(features, linked, label_of);
    *superpoint_count = reassign(features, linked, label_of);
    const Groups groups(label_of.data(), count, *superpoint_count);
    for (int64_t p = 0; p < *superpoint_count; ++p)
      describe(voxels, normals, groups.begin(p), groups.end(p), statistics + kStatistics * p);
    std::copy(label_of.begin(), label_of.end(), superpoint_of);
  });
}

// superpoint_of: (count). linked: (count, 7). nearest, neighbors, contacts: (superpoints, wanted).
EXPORT int touching_first(const int32_t* superpoint_of, const int32_t* linked, int64_t count,
                          const int32_t* nearest, int64_t superpoints, int64_t wanted,
                          int32_t* neighbors, float* contacts, int64_t) {
  return failure_of([&] {
    Labels ends, others, tally(superpoints), inner(superpoints);
    for (int64_t i = 0; i < count; ++i)
      for (int k = 1; k <= kLinks; ++k) {
        const int32_t a = superpoint_of[i], b = superpoint_of[linked[i * (kLinks + 1) + k]];
        if (a == b)
          inner[a] += 2;
        else
          ends.push_back(a), others.push_back(b), ends.push_back(b), others.push_back(a);
      }
    const Groups groups(ends.data(), ends.size(), superpoints);
    for (int64_t p = 0; p < superpoints; ++p) {
      tally[p] = inner[p];
      for (const int32_t* i = groups.begin(p); i != groups.end(p); ++i) ++tally[others[*i]];
      for (bool touches : {true, false})
        for (const int32_t* other = nearest + p * wanted; other != nearest + (p + 1) * wanted; ++other)
          if ((tally[*other] > 0) == touches) *neighbors++ = *other, *contacts++ = tally[*other];
      for (const int32_t* i = groups.begin(p); i != groups.end(p); ++i) tally[others[*i]] = 0;
      tally[p] = 0;
    }
  });
}
