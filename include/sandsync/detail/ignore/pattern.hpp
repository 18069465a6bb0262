#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/path.hpp"
#include "sandsync/detail/ignore/glob.hpp"
#include "sandsync/protocol/text.hpp"

namespace sandsync::detail {

enum class Match : std::uint8_t { none, matched, negated };

/// A gitignore line without its unprotected final spaces; "" for a comment.
inline std::string_view trim_pattern(std::string_view line) {
  if (line.starts_with('#')) return {};
  line = line.substr(0, line.find('\0'));
  std::size_t length = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    length = at + 1;
  }
  return line.substr(0, length);
}

/// The patterns in a file as git reads it: as bytes, after a UTF-8 byte-order mark if there is one.
inline std::vector<std::string> pattern_lines(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<std::string> lines;
  for (std::string_view rest = text; !rest.empty();) {
    auto line = take_until(rest, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = trim_pattern(line);
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

/// One gitignore line. The glob of a line without a slash starts with `**`.
struct PatternRule {
  Glob glob{};
  bool negated = false;
  bool directory_only = false;

  /// Gives nothing for a line that can match nothing.
  static std::optional<PatternRule> parse(std::string_view line, bool ignore_case = false) {
    line = trim_pattern(line);
    const bool negated = line.starts_with('!');
    if (negated) line.remove_prefix(1);
    const bool directory_only = line.ends_with('/');
    if (directory_only) line.remove_suffix(1);
    const bool anchored = line.find('/') != std::string_view::npos;
    if (line.starts_with('/')) line.remove_prefix(1);
    auto glob = Glob::parse(std::string(anchored ? "" : "**/").append(line), ignore_case);
    const auto blank = [](const NameGlob& part) { return !part.recursive && part.tokens.empty(); };
    if (!glob || std::any_of(glob->parts().begin(), glob->parts().end(), blank)) return {};
    return PatternRule{std::move(*glob), negated, directory_only};
  }

  /// Whether it may start at any depth.
  [[nodiscard]] bool floats() const { return glob.parts().front().recursive; }

  /// Whether it looks at a path's last component alone.
  [[nodiscard]] bool name_only() const { return floats() && glob.parts().size() == 2; }

  /// Whether it leads into `directory`: its own components name that, or one above it and `**`.
  [[nodiscard]] bool leads_into(std::string_view directory) const {
    if (!floats() || directory.empty()) return glob.may_match_below(directory);
    for (; !directory.empty(); take_until(directory, '/')) {
      if (glob.may_match_below(directory, 1)) return true;
    }
    return false;
  }
};

/// Lines in gitignore syntax. Paths are normal, and relative to where the lines apply.
class Patterns {
 public:
  Patterns() = default;
  explicit Patterns(const std::vector<std::string>& lines, bool ignore_case = false)
      : lines_(lines), ignores_case_(ignore_case) {
    for (const auto& line : lines) {
      if (auto rule = PatternRule::parse(line, ignore_case)) rules_.push_back(std::move(*rule));
    }
    for (const auto& rule : rules_) endings_.push_back(possible_endings(rule));
  }

  bool operator==(const Patterns& other) const {
    return lines_ == other.lines_ && ignores_case_ == other.ignores_case_;
  }

  /// What the last line that matches this very path says.
  [[nodiscard]] Match match(std::string_view relative_path, bool is_directory) const {
    if (relative_path.empty() || rules_.empty()) return Match::none;
    const auto name = base_name(relative_path);
    const auto ending = ending_bit(static_cast<unsigned char>(relative_path.back()));
    for (std::size_t at = rules_.size(); at-- > 0;) {
      if ((endings_[at] & ending) == 0) continue;
      const auto& rule = rules_[at];
      if (rule.directory_only && !is_directory) continue;
      const auto& last = rule.glob.parts().back();
      if (!last.recursive && !last.matches(name)) continue;
      if (rule.name_only() || rule.glob.matches(relative_path)) {
        return rule.negated ? Match::negated : Match::matched;
      }
    }
    return Match::none;
  }

  /// Whether the path or a directory above it is matched. As in git, no negation reaches into one.
  [[nodiscard]] bool covers(std::string_view path, bool is_directory) const {
    if (rules_.empty()) return false;
    for (auto at = path.find('/'); at != std::string_view::npos; at = path.find('/', at + 1)) {
      if (match(path.substr(0, at), true) == Match::matched) return true;
    }
    return match(path, is_directory) == Match::matched;
  }

  /// Whether these lines give a reason to enter a directory that is otherwise left out: they cover
  /// it, or one leads into it, as `node_modules/pkg/**` does. A bare name such as `.env` leads into
  /// none, so this cannot tell where an ordinary walk may stop.
  [[nodiscard]] bool may_match_below(std::string_view directory) const {
    const auto leads = [&](const auto& rule) {
      return !rule.negated && rule.leads_into(directory);
    };
    return std::ranges::any_of(rules_, leads) || covers(directory, true);
  }

  [[nodiscard]] bool ignores_case() const { return ignores_case_; }
  [[nodiscard]] bool empty() const { return rules_.empty(); }
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }
  [[nodiscard]] const std::vector<PatternRule>& rules() const { return rules_; }

 private:
  static std::uint64_t ending_bit(unsigned byte) { return std::uint64_t{1} << (byte % 64); }

  static std::uint64_t possible_endings(const PatternRule& rule) {
    const auto& tokens = rule.glob.parts().back().tokens;
    const bool fixed = !tokens.empty() && tokens.back() < NameGlob::any;
    return fixed ? ending_bit(tokens.back()) : ~std::uint64_t{0};
  }

  std::vector<std::string> lines_;
  bool ignores_case_ = false;
  std::vector<PatternRule> rules_;
  std::vector<std::uint64_t> endings_;  // A path's last byte rules most lines out.
};

}  // namespace sandsync::detail
