#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "console.hpp"
#include "text.hpp"

namespace sandsync::cli {

/// One stream of a user's command. With a label, it is passed on in whole lines that start with it.
/// Output that nobody reads any more ends the command, as it would in a pipeline.
class CommandOutput {
 public:
  CommandOutput(Console& console, int fd, std::string label, std::stop_source end_command)
      : console_(console),
        fd_(fd),
        label_(std::move(label)),
        end_command_(std::move(end_command)) {}

  [[nodiscard]] int fd() const { return fd_; }

  void write(std::string_view bytes) {
    if (label_.empty()) return pass_on(bytes);
    constexpr std::size_t longest_line = std::size_t{1} << 20U;
    std::string lines;
    while (!bytes.empty()) {
      const bool ends = bytes.find('\n') != std::string_view::npos;
      unfinished_ += take_until(bytes, '\n');
      if (ends || unfinished_.size() >= longest_line)
        lines += label_ + std::exchange(unfinished_, {}) + "\n";
    }
    pass_on(lines);
  }

  /// Returns 0, or the `errno` that stopped the output.
  int finish() {
    if (!unfinished_.empty()) write("\n");
    return error_;
  }

 private:
  void pass_on(std::string_view bytes) {
    if (const int error = console_.write(fd_, bytes)) {
      error_ = error;
      end_command_.request_stop();
    }
  }

  Console& console_;
  int fd_;
  std::string label_;
  std::stop_source end_command_;
  std::string unfinished_;
  int error_ = 0;
};

}  // namespace sandsync::cli
