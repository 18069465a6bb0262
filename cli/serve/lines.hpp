#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sandsync::serve {

/// Cuts a stream into lines, and never holds more than `longest` bytes of one.
class LineSplitter {
 public:
  /// Gets each line that is not blank. For one that is too long it gets nothing, once.
  using Receiver = std::function<void(std::optional<std::string_view>)>;

  LineSplitter(std::size_t longest, Receiver receive)
      : longest_(longest), receive_(std::move(receive)) {}

  void add(std::string_view bytes) {
    for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
      hold(bytes.substr(0, end));
      end_line();
      bytes.remove_prefix(end + 1);
    }
    hold(bytes);
  }

  void end_line() {
    if (held_.find_first_not_of(" \t\r") != std::string::npos) receive_(held_);
    held_.clear();
    is_dropping_ = false;
  }

 private:
  void hold(std::string_view bytes) {
    if (is_dropping_) return;
    if (held_.size() + bytes.size() <= longest_) {
      held_ += bytes;
      return;
    }
    held_.clear();
    is_dropping_ = true;
    receive_(std::nullopt);
  }

  std::size_t longest_;
  Receiver receive_;
  std::string held_;
  bool is_dropping_ = false;
};

}  // namespace sandsync::serve
