#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/protocol/report.hpp"

namespace sandsync::detail {

/// With the code's usual reason, unless another is given.
inline Skipped make_skip(std::string path, SkipCode code, std::string_view reason = {}) {
  return {std::move(path), std::string(reason.empty() ? text_of(code).reason : reason), code};
}

inline Conflict make_conflict(std::string path, ConflictCode code, std::string kept_at = {}) {
  return {std::move(path), std::string(text_of(code).reason), std::move(kept_at), false, code};
}

/// Follows the reason in the warning of a restore that the commits stopped.
inline constexpr std::string_view nothing_changed = ", so no branch or working file was changed. ";

inline constexpr std::size_t most_named_paths = 8;

/// Such as "'a', 'b' and 3 more".
inline std::string name_some(const std::vector<std::string>& paths) {
  std::string text;
  for (std::size_t at = 0; at < std::min(paths.size(), most_named_paths); ++at)
    text += (at == 0 ? "" : ", ") + in_quotes(paths[at]);
  if (paths.size() <= most_named_paths) return text;
  return text + " and " + std::to_string(paths.size() - most_named_paths) + " more";
}

template <class Item>
inline void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace sandsync::detail
