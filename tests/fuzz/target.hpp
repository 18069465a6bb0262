#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/protocol/runner.hpp"

namespace sandsync::fuzz {

using Inputs = std::vector<std::string>;

/// `run` may refuse an input by throwing `Error`, but must accept each of the seeds. Any other
/// exception, a failed `require` and a sanitizer's report are findings.
struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  Inputs (*seeds)();
};

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "this does not hold: %s\n", property);
  std::abort();
}

inline void in_pieces(std::string_view bytes, std::size_t size, const Sink& sink) {
  for (std::size_t at = 0; at < bytes.size(); at += size) sink(bytes.substr(at, size));
}

/// Requires that `read(piece_size)` does not depend on how its input is divided.
template <class Read>
void require_any_division(std::string_view input, Read read) {
  const auto whole = read(input.size() + 1);
  require(read(1 + input.size() % 13) == whole, "the size of writes makes no difference");
}

}  // namespace sandsync::fuzz
