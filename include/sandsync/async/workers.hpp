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

#include "sandsync/detail/scripts/workspace_scripts.hpp"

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

/// Passes a token's stop on to a source, for as long as it lives.
class StopRelay {
 public:
  StopRelay(std::stop_token from, std::stop_source to)
      : callback_(std::move(from), Request{std::move(to)}) {}

 private:
  struct Request {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  std::stop_callback<Request> callback_;
};

}  // namespace sandsync::detail
