#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/protocol/shell.hpp"

namespace sandsync::detail {

/// A function of one of the `.sh` files, as `scripts/embed-shell` writes it into a header.
struct ShellFunction {
  std::string_view name;
  std::string_view text;
  std::array<const ShellFunction*, 16> uses{};
};

/// A line that sets a shell variable.
inline std::string assign(std::string_view name, std::string_view value) {
  return std::string(name) + "=" + shell_quote(value) + "\n";
}

/// Whether `text` holds only ASCII letters, digits and characters of `also`.
inline bool is_alphanumeric(std::string_view text, std::string_view also = {}) {
  return std::ranges::all_of(text, [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           also.find(c) != std::string_view::npos;
  });
}

/// One line that runs a command, with each word quoted unless no shell would change it.
inline std::string command_line(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) {
    if (!line.empty()) line += ' ';
    line += !word.empty() && is_alphanumeric(word, "-./_") ? word : shell_quote(word);
  }
  return line + "\n";
}

/// Builds what is sent to a shell: calls with quoted arguments, each after the functions that it
/// needs and no others, since every call pays for its bytes.
class Script {
 public:
  using Words = std::vector<std::string>;

  /// Calls a function, and ends the script with its status if it fails. The call is no condition,
  /// so `set -e` works inside it.
  Script& call(const ShellFunction& function, const Words& arguments = {}) {
    return run(function, arguments).add("case $? in 0) ;; *) exit ;; esac\n");
  }

  /// Calls a function, and goes on whatever its status.
  Script& run(const ShellFunction& function, Words arguments = {}) {
    arguments.emplace(arguments.begin(), function.name);
    return define(function).add(command_line(arguments));
  }

  /// Calls a function, and `otherwise` if that fails.
  Script& run_or_else(const ShellFunction& function, const Words& arguments,
                      const ShellFunction& otherwise, const Words& its_arguments) {
    define(function).define(otherwise).add("if ").run(function, arguments).add("then :; else ");
    return run(otherwise, its_arguments).add("fi\n");
  }

  /// Makes a function of shell text, such as a step, for a later call to name.
  Script& define(std::string_view name, std::string_view body) {
    return add(name).add("() {\n").add(body).add("\n}\n");
  }

  /// Defines a function that is called by a name that its caller's file does not know.
  Script& define(const ShellFunction& function) {
    if (std::count(defined_.begin(), defined_.end(), &function) != 0) return *this;
    defined_.push_back(&function);
    for (const auto* used : function.uses) {
      if (used != nullptr) define(*used);
    }
    text_ += function.text;
    return *this;
  }

  /// Leaves out a function that the script around this one defines.
  Script& assume(const ShellFunction& function) {
    defined_.push_back(&function);
    return *this;
  }

  /// Adds shell text as it is.
  Script& add(std::string_view lines) {
    text_ += lines;
    return *this;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<const ShellFunction*> defined_;
};

/// A function of several lines as a program for `sh -c`, which takes the same arguments.
inline std::string as_program(const ShellFunction& function) {
  Script script;
  for (const auto* used : function.uses) {
    if (used != nullptr) script.define(*used);
  }
  const auto body = function.text.substr(function.text.find('\n') + 1);
  return script.add(body.substr(0, body.rfind("\n}"))).text();
}

}  // namespace sandsync::detail
