#pragma once
#include <array>
#include <cstddef>
#include <ctime>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/scripts/files.sh.hpp"
#include "sandsync/detail/tree/entry.hpp"

namespace sandsync::detail {

/// Shell lines that each give one command many operands, and return at a failure.
class CommandBatches {
 public:
  /// `word` is already quoted.
  void add(const std::string& head, const std::string& word, const std::string& tail = "") {
    constexpr std::size_t longest_line = 32 * 1024;
    auto& operands = open_[{head, tail}];
    if (operands.size() > longest_line) close(head, std::exchange(operands, {}), tail);
    operands += ' ' + word;
  }

  /// A whole command, which runs after all that was added before it.
  void add_alone(const std::string& command) {
    barrier();
    close(command, "", "");
  }

  /// Ends the open lines, so that whatever is added next runs after them.
  void barrier() {
    for (const auto& [ends, operands] : std::exchange(open_, {})) {
      close(ends.first, operands, ends.second);
    }
  }

  std::string function(std::string_view name) && {
    barrier();
    return std::string(name) + "() {\n" + lines_ + ":\n}\n";
  }

 private:
  void close(const std::string& head, const std::string& operands, const std::string& tail) {
    lines_ += head + operands + (tail.empty() ? "" : " ") + tail + " || return\n";
  }

  std::map<std::pair<std::string, std::string>, std::string> open_;
  std::string lines_;
};

/// A path of the workspace, as an operand.
inline std::string placed(std::string_view path) { return shell_quote("./" + std::string(path)); }

inline std::string chmod_command(Mode mode) { return "try_chmod " + to_octal(mode); }

/// In the one form that every `touch` takes.
inline std::string touch_command(std::time_t seconds) {
  std::tm fields{};
  std::array<char, 32> text{};
  ::gmtime_r(&seconds, &fields);
  const auto size = std::strftime(text.data(), text.size(), "%Y%m%d%H%M.%S", &fields);
  return "try_touch -t " + std::string(text.data(), size);
}

}  // namespace sandsync::detail
