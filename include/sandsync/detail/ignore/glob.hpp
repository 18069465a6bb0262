#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/text.hpp"

// Git's wildcards. Matching returns only to the latest star, so it takes at most the product of the
// two lengths.
namespace sandsync::detail {

using ByteSet = std::bitset<256>;

/// The members of a class such as `[:alpha:]`, in ASCII as git defines them.
inline std::optional<ByteSet> named_byte_class(std::string_view name) {
  using namespace std::string_view_literals;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> classes{
      {{"alnum", "09AZaz"},
       {"alpha", "AZaz"},
       {"blank", "\t\t  "},
       {"cntrl", "\0\x1f\x7f\x7f"sv},
       {"digit", "09"},
       {"graph", "!~"},
       {"lower", "az"},
       {"print", " ~"},
       {"punct", "!/:@[`{~"},
       {"space", "\t\n\r\r  "},
       {"upper", "AZ"},
       {"xdigit", "09AFaf"}}};
  for (const auto& [known, ranges] : classes) {
    if (known != name) continue;
    ByteSet set;
    for (std::size_t at = 0; at < ranges.size(); at += 2) {
      const auto last = static_cast<unsigned char>(ranges[at + 1]);
      for (unsigned byte = static_cast<unsigned char>(ranges[at]); byte <= last; ++byte) {
        set.set(byte);
      }
    }
    return set;
  }
  return std::nullopt;
}

/// Takes one byte, or a backslash and the byte that it protects.
inline std::optional<unsigned char> take_glob_byte(std::string_view& text) {
  if (text.starts_with('\\')) text.remove_prefix(1);
  if (text.empty()) return std::nullopt;
  const auto byte = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  return byte;
}

inline ByteSet in_both_cases(ByteSet set) {
  for (std::size_t upper = 'A'; upper <= 'Z'; ++upper) {
    if (set[upper] || set[upper + 32]) set.set(upper).set(upper + 32);
  }
  return set;
}

/// Takes what follows `[`, through its `]`. Gives nothing when that is malformed.
inline std::optional<ByteSet> take_byte_set(std::string_view& text, bool ignore_case) {
  const bool negated = text.starts_with('!') || text.starts_with('^');
  if (negated) text.remove_prefix(1);
  ByteSet set;
  unsigned range_start = 0;  // 0 where a dash stands for itself
  std::string_view close = text.substr(0, 0);
  do {
    // The next `]` is looked for once, however many `[:` come before it.
    if (close.empty() || close.size() > text.size()) {
      close = text.substr(std::min(text.find(']'), text.size()));
    }
    if (close.empty()) return std::nullopt;
    const auto ahead = text.substr(0, text.size() - close.size());
    if (ahead.size() >= 3 && ahead.starts_with("[:") && ahead.ends_with(':')) {
      const auto members = named_byte_class(ahead.substr(2, ahead.size() - 3));
      if (!members) return std::nullopt;
      set |= *members;
      range_start = 0;
      text = close.substr(1);
      continue;
    }
    const bool range = range_start != 0 && text.starts_with('-') && !text.starts_with("-]");
    if (range) text.remove_prefix(1);
    const auto last = take_glob_byte(text);
    if (!last) return std::nullopt;
    for (unsigned byte = range ? range_start : *last; byte <= *last; ++byte) set.set(byte);
    range_start = range ? 0 : *last;
  } while (!text.starts_with(']'));
  text.remove_prefix(1);
  if (ignore_case) set = in_both_cases(set);
  return negated ? ~set : set;
}

/// The pattern for one component of a path.
struct NameGlob {
  /// A byte, one of the two wildcards, or `first_set` plus an index into `sets`.
  using Token = std::uint32_t;
  static constexpr Token any = 256;
  static constexpr Token star = 257;
  static constexpr Token first_set = 258;

  std::vector<Token> tokens{};
  std::vector<ByteSet> sets{};
  bool recursive = false;  ///< `**`: any number of whole components, including none.

  [[nodiscard]] bool accepts(Token token, char byte) const {
    const auto value = static_cast<unsigned char>(byte);
    return token == value || token == any || (token >= first_set && sets[token - first_set][value]);
  }

  [[nodiscard]] bool matches(std::string_view name) const {
    const Token* token = tokens.data();
    const Token* tokens_end = token + tokens.size();
    const char* at = name.data();
    const char* end = at + name.size();
    // What follows the last star has a fixed place, which settles literals and `*.ext` at once.
    for (; token != tokens_end && tokens_end[-1] != star; --tokens_end, --end) {
      if (at == end || !accepts(tokens_end[-1], end[-1])) return false;
    }
    if (token == tokens_end) return at == end;
    const Token* after_star = nullptr;
    const char* retry = at;
    while (token != tokens_end) {
      if (*token == star) {
        after_star = ++token;
        retry = at;
      } else if (at != end && accepts(*token, *at)) {
        ++token;
        ++at;
      } else if (after_star == nullptr || at == end) {
        return false;
      } else {
        token = after_star;
        at = ++retry;
      }
    }
    return true;
  }
};

/// The pattern for a whole relative path.
class Glob {
 public:
  /// Gives nothing for a malformed pattern, which in git matches nothing.
  static std::optional<Glob> parse(std::string_view text, bool ignore_case = false) {
    Glob glob;
    for (bool more = true; more;) {
      const auto stars = std::min(text.find_first_not_of('*'), text.size());
      auto name = take_name(text, ignore_case);
      if (!name) return std::nullopt;
      const bool recursive = stars >= 2 && name->tokens.size() == 1;
      // Only `**/` may stand for no component at all.
      if (!recursive || !text.starts_with('/')) glob.parts_.push_back(std::move(*name));
      if (recursive && (glob.parts_.empty() || !glob.parts_.back().recursive)) {
        glob.parts_.push_back({.recursive = true});
      }
      more = take_glob_byte(text).has_value();
    }
    return glob;
  }

  [[nodiscard]] const std::vector<NameGlob>& parts() const { return parts_; }

  [[nodiscard]] bool matches(std::string_view path) const {
    std::size_t part = 0;
    std::size_t after_recursive = 0;
    std::string_view retry;
    while (!path.empty()) {
      if (part < parts_.size() && parts_[part].recursive) {
        after_recursive = ++part;
        if (part == parts_.size()) return true;
        retry = path;
      } else if (part < parts_.size() && parts_[part].matches(take_until(path, '/'))) {
        ++part;
      } else if (after_recursive == 0) {
        return false;
      } else {
        part = after_recursive;
        take_until(retry, '/');
        path = retry;
      }
    }
    if (part < parts_.size() && parts_[part].recursive) ++part;
    return part == parts_.size();
  }

  /// Whether the parts from `first` on could match a path under `directory`.
  [[nodiscard]] bool may_match_below(std::string_view directory, std::size_t first = 0) const {
    for (std::size_t part = first; part < parts_.size(); ++part) {
      if (parts_[part].recursive || directory.empty()) return true;
      if (!parts_[part].matches(take_until(directory, '/'))) return false;
    }
    return false;
  }

 private:
  /// Takes everything before the next slash.
  static std::optional<NameGlob> take_name(std::string_view& text, bool ignore_case) {
    NameGlob name;
    while (!text.empty() && !text.starts_with('/') && !text.starts_with("\\/")) {
      const char first = text.front();
      const auto byte = take_glob_byte(text);
      if (!byte) return std::nullopt;
      const bool is_letter = (*byte | 32) >= 'a' && (*byte | 32) <= 'z';
      if (first == '[' || (ignore_case && is_letter)) {
        const auto set =
            first == '[' ? take_byte_set(text, ignore_case) : in_both_cases(ByteSet().set(*byte));
        if (!set) return std::nullopt;
        name.tokens.push_back(NameGlob::first_set + static_cast<NameGlob::Token>(name.sets.size()));
        name.sets.push_back(*set);
      } else if (first != '*') {
        name.tokens.push_back(first == '?' ? NameGlob::any : *byte);
      } else if (name.tokens.empty() || name.tokens.back() != NameGlob::star) {
        name.tokens.push_back(NameGlob::star);
      }
    }
    return name;
  }

  std::vector<NameGlob> parts_;
};

/// A glob, or a part of a gitignore line, that matches exactly `text`.
inline std::string literal_glob(std::string_view text) {
  std::string glob;
  for (const char byte : text) {
    if (std::string_view("\\*?[ ").find(byte) != std::string_view::npos) glob += '\\';
    glob += byte;
  }
  return glob;
}

}  // namespace sandsync::detail
