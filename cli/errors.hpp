#pragma once

#include <cerrno>
#include <exception>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "sandsync/protocol/error.hpp"
#include "text.hpp"

// The command's own errors.
namespace sandsync::cli {

[[noreturn]] inline void refuse(std::string message) {
  throw Error(Errc::invalid_argument, std::move(message));
}

/// Throws "'path' cause".
[[noreturn]] inline void fail(Errc code, std::string_view path, std::string_view cause) {
  throw Error(code, in_quotes(path).append(" ").append(cause), {.path = std::string(path)});
}

/// "cannot ACTION 'path': cause".
inline Error io_error(std::string_view action, std::string_view path, int number = errno) {
  return {number == ENOENT ? Errc::not_found : Errc::io_error,
          "cannot " + std::string(action) + " " + in_quotes(path) + ": " +
              std::generic_category().message(number),
          {.path = std::string(path)}};
}

/// The exception in flight, as the library's type.
inline Error thrown_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return {Errc::io_error, error.what()};
  }
}

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Errc::cancelled, "cancelled");
}

}  // namespace sandsync::cli
