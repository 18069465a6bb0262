#pragma once

#include <stop_token>
#include <utility>

namespace sandsync::detail {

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
