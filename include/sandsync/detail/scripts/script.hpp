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

/// Builds what is sent to a shell: calls with quoted arguments, each after the functions that it
/// needs and no others, since every call pays for its bytes.
class Script {
 public:
  using Words = std::vector<std::string>;

  /// Calls a function, and ends the script with its status if it fails. The call is no condition,
  /// so `set -e` works inside it.
  Script& call(const ShellFunction& function, const Words& arguments = {}) {
    define(function).text_ += function.name;
    for (const auto& argument : arguments) text_ += " " + shell_quote(argument);
    text_ += "\ncase $? in 0) ;; *) exit ;; esac\n";
    return *this;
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

}  // namespace sandsync::detail
