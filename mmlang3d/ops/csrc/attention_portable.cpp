// Tiled attention on four lanes, which every 64-bit CPU has.
#include "attention.h"

#define LANES 4
#include "attention_kernel.h"

int attend_portable(const Problem& problem, const PointTiles* tiles, int64_t threads) {
  return run(problem, tiles, threads);
}
