#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sandsync/detail/os/process.hpp"

namespace sandsync::detail {

/// A stream runner's `exec`: holds the output, up to `max_held_bytes`.
template <class R>
inline ExecResult exec_by_stream(R& runner, const ExecRequest& request,
                                 std::size_t max_held_bytes) {
  ExecResult result;
  const auto hold = [&](std::string& text) {
    return [&](std::string_view bytes) {
      if (result.out.size() + result.err.size() + bytes.size() > max_held_bytes) {
        throw Error(Errc::limit_exceeded,
                    "a command printed more than " + std::to_string(max_held_bytes) + " bytes");
      }
      text += bytes;
    };
  };
  result.status = runner.exec_stream(
      request, {.input = request.input.empty() ? Source() : source_of(request.input),
                .out = hold(result.out),
                .err = hold(result.err)});
  return result;
}

}  // namespace sandsync::detail
