// Vectors of LANES floats, their elementary functions, and a small matrix product.
// Included once per instruction set, so everything here is private to its file.
#pragma once

#define INLINE inline __attribute__((always_inline))

namespace {

constexpr int kLanes = LANES;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
typedef float Vec __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));

INLINE Vec splat(float value) { return value - Vec{}; }

INLINE Vec load(const float* from) {
  Vec value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

INLINE void store(float* to, Vec value) { std::memcpy(to, &value, sizeof value); }

#if LANES == 16
INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
INLINE Vec sqrt(Vec x) { return _mm512_maskz_sqrt_ps(0xffff, x); }
INLINE bool any_below(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
#elif LANES == 8
INLINE Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Vec sqrt(Vec x) { return _mm256_sqrt_ps(x); }
INLINE bool any_below(Vec a, Vec b) { return _mm256_movemask_ps((Vec)(a < b)); }
#else
INLINE Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }
INLINE Vec sqrt(Vec x) { return Vec{sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }
INLINE bool any_below(Vec a, Vec b) {
  const Ints below = a < b;
  return below[0] | below[1] | below[2] | below[3];
}
#endif

template <int By, int... Lane>
INLINE Vec rotated(Vec x, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(x, x, ((Lane + By) % kLanes)...);
#else
  return __builtin_shuffle(x, Ints{((Lane + By) % kLanes)...});
#endif
}

// By halves, so that it takes as few steps as the lanes have bits.
template <int Width = kLanes>
INLINE float sum_of_lanes(Vec x) {
  if constexpr (Width == 1) {
    return x[0];
  } else {
    constexpr auto lanes = std::make_integer_sequence<int, kLanes>();
    return sum_of_lanes<Width / 2>(x + rotated<Width / 2>(x, lanes));
  }
}

// These two pass on a NaN in x, so that a diverged model is not hidden.
INLINE Vec at_least(Vec x, Vec bound) { return x < bound ? bound : x; }
INLINE Vec at_most(Vec x, Vec bound) { return x > bound ? bound : x; }

// Coefficients from the highest power down.
template <typename... Rest>
INLINE Vec polynomial(Vec x, float first, Rest... rest) {
  Vec sum = splat(first);
  ((sum = fma(sum, x, splat(rest))), ...);
  return sum;
}

// For x <= 1. Below e^-60 it gives zero, which keeps slow denormals out of the products.
INLINE Vec exp(Vec x) {
  const Vec floor = splat(-60), magic = splat(12582912.f);  // adding 1.5 * 2^23 rounds
  const Vec rounded = fma(x, splat(1.44269504f), magic);
  const Vec rest = fma(rounded - magic, splat(-0.693147181f), x);
  const Vec series = polynomial(rest, 1 / 720.f, 1 / 120.f, 1 / 24.f, 1 / 6.f, .5f, 1.f, 1.f);
  return x < floor ? Vec{} : series * (Vec)(((Bits)rounded + 127) << 23);
}

// For finite x >= 1: the exponent, plus the artanh series of a mantissa within a factor of root 2.
INLINE Vec log(Vec x) {
  const Ints exponent = ((Ints)x - 0x3f3504f3) >> 23;
  const Vec mantissa = (Vec)((Bits)x - ((Bits)exponent << 23));
  const Vec t = (mantissa - 1) / (mantissa + 1);
  const Vec series = t * polynomial(t * t, 2 / 7.f, 2 / 5.f, 2 / 3.f, 2.f);
  return fma(__builtin_convertvector(exponent, Vec), splat(0.693147181f), series);
}

// Abramowitz and Stegun 4.4.46; the error is below float32's rounding.
INLINE Vec acos(Vec x) {
  const Vec size = (Vec)((Bits)x & 0x7fffffff);
  const Vec angle = sqrt(1 - size) * polynomial(size, -0.0012624911f, 0.0066700901f, -0.0170881256f,
                                                0.0308918810f, -0.0501743046f, 0.0889789874f,
                                                -0.2145988016f, 1.5707963050f);
  return x < 0 ? 3.14159265f - angle : angle;
}

// A scratch array of whole, aligned vectors, zeroed at first.
class Buffer {
 public:
  explicit Buffer(int64_t floats) : storage_(floats + 2 * kLanes) {}
  operator float*() {
    return reinterpret_cast<float*>(
        (reinterpret_cast<uintptr_t>(storage_.data()) | (sizeof(Vec) - 1)) + 1);
  }

 private:
  std::vector<float> storage_;
};

// c[m][n] (+)= sum over k of a[m * a_row + k * a_step] * b[k][n]. Only n runs across lanes.
struct Product {
  const float* a;
  int64_t a_row, a_step;
  const float* b;
  int64_t b_row;
  float* c;
  int64_t c_row, depth;
  bool accumulate;

  void run(int64_t rows, int64_t lanes) const {
    constexpr int wide = kLanes == 16 ? 4 : 2;  // as many as the registers hold, for six rows
    int64_t n = 0;
    for (; n + wide * kLanes <= lanes; n += wide * kLanes) strip<6, wide>(rows, n);
    for (; n + 2 * kLanes <= lanes; n += 2 * kLanes) strip<6, 2>(rows, n);
    for (; n < lanes; n += kLanes) strip<8, 1>(rows, n);
  }

 private:
  template <int Rows, int Vecs>
  void strip(int64_t rows, int64_t n) const {
    int64_t m = 0;
    for (; m + Rows <= rows; m += Rows) block<Rows, Vecs>(m, n);
    for (; m + 4 <= rows; m += 4) block<4, Vecs>(m, n);
    for (; m < rows; ++m) block<1, Vecs>(m, n);
  }

  template <int Rows, int Vecs>
  INLINE void block(int64_t m, int64_t n) const {
    Vec sums[Rows][Vecs];
    float* const target = c + m * c_row + n;
    const int64_t target_row = c_row;
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vecs; ++i)
      sums[i / Vecs][i % Vecs] =
          accumulate ? load(target + i / Vecs * target_row + i % Vecs * kLanes) : Vec{};
    const float *left = a + m * a_row, *right = b + n;
    for (int64_t k = 0; k < depth; ++k, left += a_step, right += b_row) {
#pragma GCC unroll 32
      for (int i = 0; i < Rows * Vecs; ++i)
        sums[i / Vecs][i % Vecs] = fma(splat(left[i / Vecs * a_row]),
                                       load(right + i % Vecs * kLanes), sums[i / Vecs][i % Vecs]);
    }
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vecs; ++i)
      store(target + i / Vecs * target_row + i % Vecs * kLanes, sums[i / Vecs][i % Vecs]);
  }
};

// One round of a transpose: the lanes of the halves of a and b that start at From, interleaved.
template <int From, int... Lane>
INLINE Vec interleave(Vec a, Vec b, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (From + Lane / 2 + Lane % 2 * kLanes)...);
#else
  return __builtin_shuffle(a, b, Ints{(From + Lane / 2 + Lane % 2 * kLanes)...});
#endif
}

// to[j][i] = from[i][j]. Both sizes are multiples of kLanes.
void transpose(const float* from, int64_t rows, int64_t columns, float* to) {
  constexpr auto lanes = std::make_integer_sequence<int, kLanes>();
  for (int64_t i = 0; i < rows; i += kLanes) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      Vec tile[kLanes], next[kLanes];
      for (int r = 0; r < kLanes; ++r) tile[r] = load(from + (i + r) * columns + j);
      for (int round = 1; round < kLanes; round *= 2) {
        for (int r = 0; r < kLanes / 2; ++r) {
          next[2 * r] = interleave<0>(tile[r], tile[r + kLanes / 2], lanes);
          next[2 * r + 1] = interleave<kLanes / 2>(tile[r], tile[r + kLanes / 2], lanes);
        }
        for (int r = 0; r < kLanes; ++r) tile[r] = next[r];
      }
      for (int r = 0; r < kLanes; ++r) store(to + (j + r) * rows + i, tile[r]);
    }
  }
}

}  // namespace
