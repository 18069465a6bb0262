#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/execution/context.hpp>
#include <asio/execution_context.hpp>
#include <asio/query.hpp>
#include <atomic>
#include <list>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace sandsync::detail {

/// Owns the threads on which an execution context's blocking calls run, so that none outlives it.
class AsyncWorkers : public asio::execution_context::service {
 public:
  using key_type = AsyncWorkers;
  static inline asio::execution_context::id id;

  explicit AsyncWorkers(asio::execution_context& context) : service(context) {}

  static AsyncWorkers& of(const asio::any_io_executor& executor) {
    return asio::use_service<AsyncWorkers>(asio::query(executor, asio::execution::context));
  }

  /// Stops when the context is being destroyed.
  [[nodiscard]] std::stop_token closing() const { return closing_.get_token(); }

  /// A thread each: a call spends its time waiting, and a pool could make it wait for another.
  template <class Work>
  void start(Work work) {
    const std::scoped_lock lock(mutex_);
    workers_.remove_if([](const Worker& worker) { return worker.done.load(); });
    auto& worker = workers_.emplace_back();
    worker.thread = std::jthread([&worker, work = std::move(work)]() mutable {
      {
        auto owned = std::move(work);
        owned();
      }
      worker.done = true;
    });
  }

 private:
  struct Worker {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  void shutdown() override {
    closing_.request_stop();
    std::list<Worker> joined_outside_the_lock;
    const std::scoped_lock lock(mutex_);
    joined_outside_the_lock.swap(workers_);
  }

  std::stop_source closing_;
  std::mutex mutex_;
  std::list<Worker> workers_;
};

}  // namespace sandsync::detail
