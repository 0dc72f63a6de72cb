// Shared by the CPU kernels. They take raw pointers and include nothing of torch, so one build
// serves every torch version.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <vector>

#define EXPORT extern "C" __attribute__((visibility("default")))

// One copy of a function per instruction set; the loader picks the best that the CPU has.
// Keep its vectors to 32 bytes: without AVX-512, GCC makes wider ones up to ten times as slow.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define PER_INSTRUCTION_SET __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define PER_INSTRUCTION_SET
#endif

void run_on_threads(void (*work)(void*), void* data, int64_t threads);

// Runs `work`, and gives 1 if it ran out of memory. No exception may reach the caller, which is C.
template <typename Work>
int failure_of(const Work& work) {
  try {
    work();
  } catch (const std::exception&) {  // bad_alloc, or length_error for a size beyond all memory
    return 1;
  }
  return 0;
}

// Runs task(0) ... task(count - 1), each on whichever thread is free. Gives 1 if one failed.
template <typename Task>
[[nodiscard]] int parallel_for(int64_t count, int64_t threads, const Task& task) {
  std::atomic<int64_t> next{0};
  std::atomic<int> failed{0};
  auto work = [&] {
    failed |= failure_of([&] {
      for (int64_t i = next++; i < count && !failed; i = next++) task(i);
    });
  };
  // All threads or one: OpenMP rebuilds its pool whenever the size of the team changes.
  run_on_threads([](void* data) { (*static_cast<decltype(work)*>(data))(); }, &work,
                 count > 1 ? threads : 1);
  return failed;
}
