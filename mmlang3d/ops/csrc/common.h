// Shared by the CPU kernels. They take raw pointers and include nothing of torch, so one build
// serves every torch version.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <system_error>
#include <thread>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

// One copy of a function per instruction set; the loader picks the best that the CPU has.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define PER_INSTRUCTION_SET __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define PER_INSTRUCTION_SET
#endif

// Runs task(0) ... task(count - 1). Threads live for one call only: a pool would not survive the
// fork that starts a data worker.
template <typename Task>
void parallel_for(int64_t count, int64_t threads, const Task& task) {
  std::atomic<int64_t> next{0};
  auto work = [&] {
    for (int64_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::thread> helpers;
  try {
    for (int64_t t = 1; t < std::min(threads, count); ++t) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // At the process's thread limit, those already started share the work.
  }
  work();
  for (auto& helper : helpers) helper.join();
}
