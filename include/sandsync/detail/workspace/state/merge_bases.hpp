#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sandsync/detail/git/repo/merge.hpp"
#include "sandsync/detail/tree/entry.hpp"

namespace sandsync::detail::workspace {

/// Copies of transferred text that git may not hold, to merge against. They are a cache: without
/// its base, a file that both sides edited is a conflict.
class MergeBases {
 public:
  explicit MergeBases(const Dir& folder) : shelf_(folder.make("bases", 0700)) {}

  /// Drops the copies that `baseline` no longer needs, and adds `fresh` ones within the bounds.
  void update(const Manifest& baseline, const std::vector<const Entry*>& fresh,
              const std::function<std::optional<std::string>(const Entry&)>& read) const {
    std::set<Digest> unused;
    for (const auto& name : shelf_.names()) {
      if (const auto digest = parse_digest(name)) unused.insert(*digest);
    }
    std::size_t count = 0;
    std::uint64_t total = 0;
    for (const auto& entry : baseline) {
      if (unused.erase(entry.content.digest) == 0) continue;
      ++count;
      total += entry.content.size;
    }
    for (const auto& digest : unused) shelf_.remove_file(to_hex(digest));
    for (const Entry* entry : fresh) {
      const auto& content = entry->content;
      if (count >= most_files || total >= most_bytes) break;
      if (!content.is_file() || content.size > largest) continue;
      const auto text = read(*entry);
      if (!text || !git::is_mergeable(*text) || sha256(*text) != content.digest) continue;
      shelf_.write(to_hex(content.digest), *text);
      ++count;
      total += content.size;
    }
  }

  [[nodiscard]] std::optional<std::string> find(const Digest& digest) const {
    auto text = shelf_.read(to_hex(digest));
    return text && sha256(*text) == digest ? text : std::nullopt;
  }

  static constexpr std::uint64_t largest = 1 << 20;

 private:
  static constexpr std::size_t most_files = 2000;
  static constexpr std::uint64_t most_bytes = 32 << 20;

  Dir shelf_;
};

/// A file of at most `limit` bytes, or nothing.
inline std::optional<std::string> read_small_file(Walker& walker, const std::string& path,
                                                  std::uint64_t limit) {
  std::optional<std::string> text;
  unless_refused([&] {
    const Dir* parent = walker.parent_of(path);
    if (parent != nullptr && parent->status(base_name(path)).size <= limit)
      text = parent->read(base_name(path), 2 * limit);
  });
  return text;
}

}  // namespace sandsync::detail::workspace
