#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/limits.hpp"
#include "sandsync/detail/git/repo/command.hpp"

namespace sandsync::detail::git {

/// Measures the trees of a sandbox's commits before git walks them. A dozen small trees that each
/// name the next ten times stand for a trillion paths; here each is read once.
class TreeCheck {
 public:
  /// A tree also holds what the host sent, so a user's lower limits apply only to its changes.
  TreeCheck(std::size_t id_size, const Limits& limits)
      : id_size_(id_size),
        limits_{.max_files = std::max(limits.max_files, Limits{}.max_files),
                .max_depth = std::max(limits.max_depth, Limits{}.max_depth)} {}

  /// `range` is input for `rev-list`. Throws `limit_exceeded`.
  void run(const Git& git, const std::string& range) {
    const auto commits = git({"rev-list", "--stdin"}, range);
    if (commits.empty()) return;
    const auto ids = git({"rev-list", "--stdin", "--no-walk", "--objects", "--no-object-names",
                          "--filter=blob:none"},
                         commits);
    git.stream({"cat-file", "--batch"}, source_of(ids),
               [this](std::string_view bytes) { read(bytes); });
    for (auto& [id, tree] : trees_) measure(tree, 0);
  }

 private:
  struct Tree {
    std::uint64_t paths = 0;
    std::uint64_t bytes = 0;
    std::size_t height = 0;
    std::vector<std::pair<std::string, std::size_t>> unmeasured{};  ///< Ids, and lengths of names.
  };

  void read(std::string_view bytes) {
    buffer_ += bytes;
    std::string_view rest = buffer_;
    while (rest.find('\n') != std::string_view::npos) {
      auto body = rest;
      const auto header = split(take_until(body, '\n'), ' ');
      const auto size = parse_number<std::size_t>(header.back()).value_or(0);
      if (body.size() <= size) break;
      if (header.at(1) == "tree") add(trees_[header[0]], body.substr(0, size));
      rest = body.substr(size + 1);
    }
    buffer_.erase(0, buffer_.size() - rest.size());
  }

  void add(Tree& tree, std::string_view body) {
    while (!body.empty()) {
      const bool is_tree = take_until(body, ' ') == "40000";
      const auto length = take_until(body, '\0').size() + 1;
      const auto id = body.substr(0, id_size_);
      body.remove_prefix(id.size());
      ++tree.paths;
      tree.bytes += length;
      if (!is_tree) continue;
      check_file_count(++subtrees_, limits_);
      tree.unmeasured.emplace_back(to_hex(id), length);
    }
  }

  void measure(Tree& tree, std::size_t depth) {
    if (depth + tree.height > limits_.max_depth) {
      fail_limit(limits_.max_depth, "levels in a path", "Limits::max_depth");
    }
    for (const auto& [id, length] : std::exchange(tree.unmeasured, {})) {
      const auto inner = trees_.find(id);
      if (inner == trees_.end()) continue;
      measure(inner->second, depth + 1);
      tree.height = std::max(tree.height, inner->second.height + 1);
      check_file_count(tree.paths += inner->second.paths, limits_);
      check_path_bytes(tree.bytes += inner->second.bytes + length * inner->second.paths, limits_);
    }
  }

  std::size_t id_size_;
  Limits limits_;
  std::string buffer_;
  std::uint64_t subtrees_ = 0;
  std::map<std::string, Tree> trees_;
};

}  // namespace sandsync::detail::git
