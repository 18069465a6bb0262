#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/protocol/runner.hpp"

// A script sets its output apart from banners with marks: `~#NONCE WORDS;`. The nonce is random,
// and the script's own text never holds a whole mark, so an echoed command is not mistaken for one.
namespace sandsync::detail {

inline constexpr std::string_view mark_script =
    R"sh(ss_mark() { printf '~#%s %s;' "$ss_nonce" "$*"; }
)sh";

/// Lines that define `ss_mark WORDS...`.
inline std::string define_mark(std::string_view nonce) {
  return assign("ss_nonce", nonce).append(mark_script);
}

/// Splits output, as it comes, into marks and the bytes between them.
class MarkReader {
 public:
  MarkReader(std::string_view nonce, Sink on_bytes, Sink on_mark)
      : opening_("~#" + std::string(nonce) + " "),
        on_bytes_(std::move(on_bytes)),
        on_mark_(std::move(on_mark)) {}

  void write(std::string_view bytes) {
    std::string joined = std::exchange(held_, {});
    if (!joined.empty()) bytes = joined.append(bytes);
    for (auto at = bytes.find(opening_); at != std::string_view::npos; at = bytes.find(opening_)) {
      pass(bytes, at);
      const auto end = bytes.substr(0, longest_mark).find(';');
      if (end == std::string_view::npos) {
        if (bytes.size() >= longest_mark) {
          throw Error(Errc::corrupt_data, "the sandbox's reply holds a mark that never ends");
        }
        held_ = bytes;
        return;
      }
      on_mark_(bytes.substr(opening_.size(), end - opening_.size()));
      bytes.remove_prefix(end + 1);
    }
    auto kept = std::min(bytes.size(), opening_.size() - 1);
    while (!opening_.starts_with(bytes.substr(bytes.size() - kept))) --kept;
    pass(bytes, bytes.size() - kept);
    held_ = bytes;
  }

 private:
  static constexpr std::size_t longest_mark = 256;

  void pass(std::string_view& bytes, std::size_t count) const {
    if (count != 0) on_bytes_(bytes.substr(0, count));
    bytes.remove_prefix(count);
  }

  std::string opening_;
  Sink on_bytes_;
  Sink on_mark_;
  std::string held_;  // What may turn out to be the start of a mark.
};

/// Appends to the text that an error will show, and keeps only its end.
inline void keep_tail(std::string& tail, std::string_view bytes) {
  constexpr std::size_t most = 8192;
  tail += bytes.substr(bytes.size() - std::min(bytes.size(), most));
  tail.erase(0, tail.size() - std::min(tail.size(), most));
}

/// A script whose output `read_frame` can find. After a failure its standard error follows the
/// frame, so that a provider which merges the two streams cannot mix them.
inline std::string framed(std::string_view nonce, std::string_view script) {
  return define_mark(nonce).append("ss_mark begin\n{ ss_errors=$({\n").append(script).append(R"sh(
} 2>&1 >&7 7>&-); } 7>&1
case $? in 0) ss_mark end 0; ss_errors= ;; *) ss_mark end 1 ;; esac
printf '\n%.600s\n' "$ss_errors"
)sh");
}

/// What arrived of a `framed` script's output.
struct Frame {
  bool begun = false;
  bool ended = false;
  bool succeeded = false;
  std::string body{};
  std::string noise{};  ///< The end of everything outside the frame.
};

inline Frame read_frame(std::string_view nonce, std::string_view output) {
  Frame frame;
  const auto on_bytes = [&](std::string_view bytes) {
    if (frame.begun && !frame.ended) {
      frame.body += bytes;
    } else {
      keep_tail(frame.noise, bytes);
    }
  };
  const auto on_mark = [&](std::string_view words) {
    if (words == "begin") {
      frame = {.begun = true};  // A provider may have run the command again.
    } else {
      frame.ended = true;
      frame.succeeded = words == "end 0";
    }
  };
  MarkReader(nonce, on_bytes, on_mark).write(output);
  return frame;
}

/// The same script in printable ASCII, which every provider carries unchanged.
inline std::string in_ascii(std::string_view script) {
  const auto plain = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  if (std::all_of(script.begin(), script.end(), plain)) return std::string(script);
  std::string format = "\n";
  for (const char c : script) {
    if (plain(c) && c != '\\' && c != '%' && c != '\'') {
      format += c;
      continue;
    }
    format += '\\';
    for (const unsigned shift : {6U, 3U, 0U}) {
      format += static_cast<char>('0' + (static_cast<unsigned char>(c) >> shift & 7U));
    }
  }
  return "eval \"$(printf '" + format + "')\"\n";
}

}  // namespace sandsync::detail
