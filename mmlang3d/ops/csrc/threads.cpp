// Runs a function on several threads.
#include <unistd.h>

#include <system_error>
#include <thread>

#include "common.h"

namespace {

using OpenMpEntry = void (*)(void (*work)(void*), void* data, unsigned threads, unsigned flags);
OpenMpEntry shared_pool = nullptr;
pid_t pool_owner = 0;

}  // namespace

// Takes GOMP_parallel from the OpenMP library that torch has loaded.
EXPORT void share_thread_pool(OpenMpEntry entry) {
  shared_pool = entry;
  pool_owner = getpid();
}

void run_on_threads(void (*work)(void*), void* data, int64_t threads) {
  if (threads <= 1) return work(data);
  // A pool does not survive a fork, so a data worker starts threads for each call.
  if (shared_pool && getpid() == pool_owner) return shared_pool(work, data, threads, 0);
  std::vector<std::thread> helpers;
  try {
    for (int64_t t = 1; t < threads; ++t) helpers.emplace_back(work, data);
  } catch (const std::exception&) {
    // At the process's thread limit, those already started share the work.
  }
  work(data);
  for (auto& helper : helpers) helper.join();
}
