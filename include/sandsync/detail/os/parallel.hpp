#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <iterator>
#include <mutex>
#include <thread>
#include <utility>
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

/// Visits `first`, and each task that a visit adds to its second argument, on several threads. A
/// thread goes depth first with a visitor of its own, and gives tasks away only to idle ones, so
/// its tasks are mostly neighbours in a tree. The first exception ends the walk, and is thrown
/// here.
template <class Task, class MakeVisitor>
void parallel_walk(Task first, MakeVisitor make_visitor) {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Task> spare{std::move(first)};
  std::size_t busy = 0;
  std::atomic<bool> is_wanted{true};
  std::atomic<bool> has_failed{false};
  const auto work = [&](std::size_t /*worker*/) {
    auto visit = make_visitor();
    std::unique_lock lock(mutex);
    for (std::vector<Task> own;;) {
      is_wanted = is_wanted || spare.empty();
      changed.wait(lock, [&] { return !spare.empty() || busy == 0 || has_failed; });
      if (spare.empty() || has_failed) return;
      own.push_back(std::move(spare.back()));
      spare.pop_back();
      ++busy;
      lock.unlock();
      while (!own.empty() && !has_failed) {
        const Task task = std::move(own.back());
        own.pop_back();
        visit(task, own);
        if (own.size() < 2 || !is_wanted.exchange(false)) continue;
        const auto half = own.begin() + static_cast<std::ptrdiff_t>(own.size() / 2);
        const std::lock_guard sharing(mutex);
        std::move(own.begin(), half, std::back_inserter(spare));
        own.erase(own.begin(), half);
        changed.notify_all();
      }
      lock.lock();
      if (--busy == 0) changed.notify_all();
    }
  };
  parallel_for(worker_count(), [&](std::size_t worker) {
    try {
      work(worker);
    } catch (...) {
      const std::lock_guard lock(mutex);
      has_failed = true;
      changed.notify_all();
      throw;
    }
  });
}

}  // namespace sandsync::detail
