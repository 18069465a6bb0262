#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/scripts/frame.sh.hpp"
#include "sandsync/protocol/runner.hpp"

// Reads the marks that scripts/frame.sh prints.
namespace sandsync::detail {

/// Splits output, as it comes, into marks and the bytes between them.
class MarkReader {
 public:
  explicit MarkReader(std::string_view nonce) : opening_("~#" + std::string(nonce) + " ") {}

  void write(std::string_view bytes, const Sink& on_bytes, const Sink& on_mark) {
    const auto pass = [&](std::size_t count) {
      if (count != 0) on_bytes(bytes.substr(0, count));
      bytes.remove_prefix(count);
    };
    std::string joined = std::exchange(held_, {});
    if (!joined.empty()) bytes = joined.append(bytes);
    for (auto at = bytes.find(opening_); at != std::string_view::npos; at = bytes.find(opening_)) {
      pass(at);
      const auto end = bytes.substr(0, longest_mark).find(';');
      if (end == std::string_view::npos) {
        if (bytes.size() >= longest_mark) {
          throw Error(Errc::corrupt_data, "the sandbox's reply holds a mark that never ends");
        }
        held_ = bytes;
        return;
      }
      on_mark(bytes.substr(opening_.size(), end - opening_.size()));
      bytes.remove_prefix(end + 1);
    }
    auto kept = std::min(bytes.size(), opening_.size() - 1);
    while (!opening_.starts_with(bytes.substr(bytes.size() - kept))) --kept;
    pass(bytes.size() - kept);
    held_ = bytes;
  }

  /// For output that ended early: what was held back.
  std::string take_held() { return std::exchange(held_, {}); }

 private:
  static constexpr std::size_t longest_mark = 256;

  std::string opening_;
  std::string held_;  // What may turn out to be the start of a mark.
};

/// Appends to the text that an error will show, and keeps only its end.
inline void keep_tail(std::string& tail, std::string_view bytes) {
  constexpr std::size_t most = 8192;
  tail += bytes.substr(bytes.size() - std::min(bytes.size(), most));
  tail.erase(0, tail.size() - std::min(tail.size(), most));
}

/// One stream of a command that runs between the marks `begin [PID]` and `end STATUS`.
class MarkedStream {
 public:
  /// `sink` gets what lies between the marks. `after_mark` gets the first word of every mark.
  MarkedStream(std::string_view nonce, Sink sink, Sink after_mark = {})
      : sink_(std::move(sink)), after_mark_(std::move(after_mark)), marks_(nonce) {}

  void write(std::string_view bytes) {
    marks_.write(
        bytes, [this](auto text) { on_bytes(text); }, [this](auto text) { on_mark(text); });
  }
  void finish() { on_bytes(marks_.take_held()); }
  void mute() { sink_ = nullptr; }

  [[nodiscard]] bool has_begun() const { return begun_; }
  [[nodiscard]] std::optional<int> process() const { return process_; }
  [[nodiscard]] std::optional<int> status() const { return status_; }
  /// The end of all that was printed outside the marks.
  [[nodiscard]] const std::string& noise() const { return noise_; }

 private:
  void on_bytes(std::string_view bytes) {
    if (!begun_ || status_) {
      keep_tail(noise_, bytes);
    } else if (sink_ && !bytes.empty()) {
      sink_(bytes);
    }
  }

  void on_mark(std::string_view words) {
    const auto name = take_until(words, ' ');
    if (name == "end") status_ = parse_number<int>(words);
    if (name == "begin") {
      begun_ = true;
      process_ = parse_number<int>(words);
      status_.reset();  // A provider may have run the command again.
    }
    if (after_mark_) after_mark_(name);
  }

  Sink sink_;
  Sink after_mark_;
  MarkReader marks_;
  bool begun_ = false;
  std::optional<int> process_;
  std::optional<int> status_;
  std::string noise_;
};

/// A script whose output a `MarkedStream` can find.
inline std::string framed(const std::string& nonce, std::string_view script) {
  return Script().define("ss_call", script).run(sh::frame::ss_frame, {nonce, "ss_call"}).text();
}

}  // namespace sandsync::detail
