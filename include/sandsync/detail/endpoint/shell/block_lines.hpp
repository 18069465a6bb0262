#pragma once
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/tree/delta.hpp"

namespace sandsync::detail {

/// Reads what `hash_pieces` in query.sh prints: lines of digests, and the output of `head` in hex.
class BlockLines {
 public:
  void take(std::string_view line) {
    constexpr std::size_t digits = 64;
    if (line.starts_with(' ')) {
      while (!line.empty()) heads_ += from_hex(take_until(line, ' ')).value_or("");
      return;
    }
    const auto digest = parse_digest(line.substr(0, digits));
    if (!digest || line.size() < digits + 2) return;
    if (const auto number = file_of(line.substr(digits + 2)))
      files_[*number].digests.push_back(*digest);
  }

  /// By the number of their file; they have no sizes. A short block's start is not to be trusted.
  std::map<std::size_t, HashedVersion> finish() && {
    constexpr std::string_view opening = "\n==> ";
    constexpr std::string_view closing = " <==\n";
    constexpr std::size_t start_size = 48;
    constexpr std::size_t longest_name = 32;
    std::string_view rest = heads_;
    for (auto at = rest.find(opening); at != std::string_view::npos; at = rest.find(opening)) {
      rest.remove_prefix(at + opening.size());
      const auto end = rest.substr(0, longest_name).find(closing);
      const auto number =
          end != std::string_view::npos ? file_of(rest.substr(0, end)) : std::nullopt;
      if (number && files_.contains(*number))
        files_[*number].starts.emplace_back(rest.substr(end + closing.size(), start_size));
    }
    return std::move(files_);
  }

 private:
  static std::optional<std::size_t> file_of(std::string_view piece) {
    return parse_number<std::size_t>(take_until(piece, '.'));
  }

  std::map<std::size_t, HashedVersion> files_;
  std::string heads_;
};

}  // namespace sandsync::detail
