#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sandsync::detail {

inline std::size_t worker_count() {
  static const std::size_t count = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
  return count;
}

/// Calls `task(0)` to `task(count - 1)` on up to `workers` threads, this one included. The first
/// exception stops the tasks that have not begun, and is thrown here.
inline void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task,
                         std::size_t workers = worker_count()) {
  std::atomic<std::size_t> next{0};
  std::mutex mutex;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (auto index = next++; index < count; index = next++) task(index);
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (std::size_t n = 1; n < std::min(workers, count); ++n) threads.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

/// As `parallel_for`, giving each task a run of neighbouring indexes.
inline void parallel_runs(std::size_t count,
                          const std::function<void(std::size_t first, std::size_t last)>& task) {
  const auto run = std::clamp<std::size_t>(count / (4 * worker_count()), 1, 256);
  parallel_for((count + run - 1) / run,
               [&](std::size_t index) { task(index * run, std::min(count, (index + 1) * run)); });
}

}  // namespace sandsync::detail
