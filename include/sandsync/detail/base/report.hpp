#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/protocol/report.hpp"

namespace sandsync::detail {

/// With the code's usual reason, unless another is given.
inline Skipped make_skip(std::string path, SkipCode code, std::string_view reason = {}) {
  return {std::move(path), std::string(reason.empty() ? text_of(code).reason : reason), code};
}

inline Conflict make_conflict(std::string path, ConflictCode code, std::string kept_at = {}) {
  return {std::move(path), std::string(text_of(code).reason), std::move(kept_at), false, code};
}

template <class Item>
inline void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace sandsync::detail
