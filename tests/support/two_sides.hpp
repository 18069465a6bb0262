#pragma once

#include <string>

#include "sandsync/protocol/confine.hpp"
#include "support/test.hpp"

namespace sandsync::test {

/// A host directory, a sandbox directory and one that belongs to neither, side by side.
struct TwoSides {
  TempDir top;
  std::string host = top / "host";
  std::string box = top / "box";

  explicit TwoSides(const std::string& setup = "") { sh("mkdir host box outside\n" + setup); }

  /// Runs in the directory that holds all three.
  std::string sh(const std::string& script) const { return test::sh(top.path(), script); }

  /// The paths under a directory, sorted, with a slash after each directory.
  [[nodiscard]] std::string tree(const std::string& directory) const {
    return sh("cd " + directory +
              "; find . -mindepth 1 -type d -printf '%P/\\n' -o -printf '%P\\n' | LC_ALL=C sort | "
              "paste -sd ' '");
  }

  /// Names, kinds, modes, link targets and content, for comparing two trees.
  [[nodiscard]] std::string fingerprint(const std::string& directory) const {
    return sh("cd " + directory +
              "; { find . -printf '%P %y %m %l\\0'; find . -type f -exec sha256sum -z {} +; } | "
              "LC_ALL=C sort -z | tr '\\0' '|'");
  }

  [[nodiscard]] Roots roots() const { return {.host = {host}, .sandbox = {box}}; }
};

/// The paths of changes or of skipped entries, relative to `base`, sorted.
template <class Item>
std::string paths_in(const std::vector<Item>& items, const std::string& base = "") {
  std::vector<std::string> paths;
  paths.reserve(items.size());
  for (const auto& item : items) paths.emplace_back(detail::relative_to(item.path, base));
  std::sort(paths.begin(), paths.end());
  std::string text;
  for (const auto& path : paths) text += (text.empty() ? "" : " ") + path;
  return text;
}

/// Fills the current directory with names that shells and tars like to misread.
inline constexpr const char* awkward_tree = R"sh(
mkdir -p 'sp ace/-dash' empty .dot/..two "$(printf 'd%.0s' {1..120})/deep"
echo 1 > 'sp ace/-dash/--help'; echo 2 > $'new\nline'; echo 3 > 'back\slash\n'; echo 4 > $'\xff\xfe'
echo 5 > '*'; echo 6 > "it's \$(touch pwned)"; echo 7 > .dot/..two/x; : > zero; echo 8 > $'end\n'
echo 9 > '!'; (cd ddd*/deep; echo 10 > file)
head -c 700000 /dev/urandom > big; echo x > run; chmod 755 run; echo k > key; chmod 600 key
ln -s run link; ln -s missing dangling; ln key twin
)sh";

/// Makes host file operations of one kind fail, from the Nth on, `count` times.
class FailingCalls {
 public:
  FailingCalls(const char* operation, int error, int nth = 1, int count = 1 << 30) {
    operation_ = operation;
    error_ = error;
    first_ = nth;
    last_ = nth + count - 1;
    seen_ = 0;
    detail::fault_hook = [](const char* name) {
      if (std::string_view(name) != operation_) return 0;
      const int number = ++seen_;
      return number >= first_ && number <= last_ ? error_ : 0;
    };
  }
  FailingCalls(const FailingCalls&) = delete;
  FailingCalls& operator=(const FailingCalls&) = delete;
  FailingCalls(FailingCalls&&) = delete;
  FailingCalls& operator=(FailingCalls&&) = delete;
  ~FailingCalls() { detail::fault_hook = nullptr; }

 private:
  static inline const char* operation_ = "";
  static inline int error_ = 0;
  static inline int first_ = 0;
  static inline int last_ = 0;
  static inline std::atomic<int> seen_{0};
};

}  // namespace sandsync::test
