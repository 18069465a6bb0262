#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/ignore/pattern.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail {

inline constexpr std::string_view ignore_file_name = ".gitignore";
inline constexpr std::uint64_t largest_ignore_file = std::uint64_t{1} << 20U;

/// The ignore files that govern a tree, by directory. Directories are relative to the top of the
/// repository, of which the tree may be a part; other paths are relative to the tree.
class IgnoreRules {
 public:
  using Files = std::map<std::string, Patterns, std::less<>>;

  IgnoreRules() = default;
  explicit IgnoreRules(std::string prefix) : prefix_(std::move(prefix)) {}

  /// Adds rules from outside the tree, each lot overriding the earlier ones of its directory.
  void add_outer(const std::string& directory, const std::vector<std::string>& lines) {
    auto all = outer_[directory].lines();
    all.insert(all.end(), lines.begin(), lines.end());
    outer_[directory] = Patterns(all);
  }

  /// Sets the rules of the ignore file in a directory of the tree.
  void set(std::string_view directory, const std::vector<std::string>& lines) {
    const auto key = join_path(prefix_, directory);
    if (lines.empty()) {
      inner_.erase(key);
    } else {
      inner_[key] = Patterns(lines);
    }
  }

  /// Whether the rules match this very path; its ancestors are the caller's business.
  [[nodiscard]] bool match(std::string_view path, bool is_directory) const {
    const auto full = join_path(prefix_, path);
    for (const Files* files : {&inner_, &outer_}) {
      std::string_view directory = full;
      while (!files->empty() && !directory.empty()) {
        directory = parent_path(directory);
        const auto file = files->find(directory);
        if (file == files->end()) continue;
        const auto found = file->second.match(relative_to(full, directory), is_directory);
        if (found != Match::none) return found == Match::matched;
      }
    }
    return false;
  }

  /// Whether `next` certainly ignores all that these rules do: it only adds plain lines to them.
  [[nodiscard]] bool is_kept_by(const IgnoreRules& next) const {
    const auto has_successor = [&](const auto& file) { return next.inner_.contains(file.first); };
    const auto only_adds = [&](const auto& file) {
      const auto old = inner_.find(file.first);
      const auto lines = old != inner_.end() ? old->second.lines() : std::vector<std::string>{};
      std::size_t found = 0;
      for (const auto& line : file.second.lines()) {
        if (found < lines.size() && line == lines[found]) {
          ++found;
        } else if (line.starts_with('!')) {
          return false;
        }
      }
      return found == lines.size();
    };
    return std::all_of(inner_.begin(), inner_.end(), has_successor) &&
           std::all_of(next.inner_.begin(), next.inner_.end(), only_adds);
  }

  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] const Files& inner() const { return inner_; }
  [[nodiscard]] const Files& outer() const { return outer_; }

  void write(RecordWriter& out) const {
    out.text(prefix_);
    for (const Files* files : {&inner_, &outer_}) {
      out.number(files->size());
      for (const auto& [directory, patterns] : *files) {
        out.text(directory);
        out.texts(patterns.lines());
      }
    }
  }

  static IgnoreRules read(RecordReader& in) {
    IgnoreRules rules(in.text());
    for (Files* files : {&rules.inner_, &rules.outer_}) {
      for (auto left = in.count(); left > 0; --left) {
        auto directory = in.text();
        files->emplace(std::move(directory), Patterns(in.texts()));
      }
    }
    return rules;
  }

 private:
  std::string prefix_;
  Files inner_;
  Files outer_;
};

}  // namespace sandsync::detail
