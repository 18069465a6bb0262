#pragma once

#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "support/test.hpp"

namespace sandsync::test {

/// A tree of awkward names on disk, and seeded gitignore lines that often match them.
class IgnoreWorld {
 public:
  IgnoreWorld() {
    const std::vector<std::string> names{"a",  "b",  "ab", "a.o", "b.c", "-x",       "a b",
                                         "a*", "[a", "!a", "A",   "a\\", "\xC3\xA9", "a'b"};
    std::vector<std::string> directories{""};
    while (paths.size() < 250) {
      const auto path = detail::join_path(pick(directories), pick(names));
      const bool directory = chance(3);
      if (!paths.emplace(path, directory).second) continue;
      if (directory) {
        std::filesystem::create_directory(root / path);
        directories.push_back(path);
      } else {
        write_file(root / path, "x");
      }
    }
  }

  bool chance(unsigned one_in) { return random_() % one_in == 0; }

  const std::string& pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::vector<std::string> lines(unsigned most) {
    std::vector<std::string> made(1 + random_() % most);
    for (auto& line : made) {
      if (chance(4)) line += '!';
      if (chance(5)) line += '/';
      line += pick(components_);
      while (chance(3)) line += "/" + pick(components_);
      if (chance(5)) line += '/';
      if (chance(10)) line += ' ';
    }
    return made;
  }

  TempDir root;
  std::map<std::string, bool> paths;  ///< Whether each is a directory.

 private:
  std::mt19937 random_{1};
  std::vector<std::string> components_{
      "a",     "b",     "ab",   "*",      "**",   "*.o",         "a*",    "*b",       "?",   "??",
      "a?",    "[ab]",  "[!a]", "[a-b]*", "a\\*", "\\[a",        "[a",    "\\!a",     "a b", "-x",
      "[]a-]", "a\\\\", "a'b",  "*.[co]", "*a*",  "[[:upper:]]", "[^a]?", "\xC3\xA9", "**",  "a"};
};

inline std::set<std::string> nul_separated(std::string_view text) {
  std::set<std::string> items;
  while (!text.empty()) items.emplace(detail::take_until(text, '\0'));
  return items;
}

inline std::string joined_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const auto& line : lines) text += line + "\n";
  return text;
}

}  // namespace sandsync::test
