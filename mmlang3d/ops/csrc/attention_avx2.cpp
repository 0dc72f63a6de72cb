// Tiled attention, compiled for AVX2.
#include "attention.h"

#if defined(__x86_64__)
#include <immintrin.h>

// After the standard headers, so that their shared templates stay fit for any CPU.
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define LANES 8
#include "attention_kernel.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif

int attend_avx2(const Problem& problem, const PointTiles* tiles, int64_t threads) {
  return run(problem, tiles, threads);
}
#endif
