#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/manager/event_json.hpp"
#include "sandsync/detail/os/dir.hpp"

namespace sandsync::detail {

inline constexpr std::string_view event_file_name = "events.jsonl";

/// The whole lines of a file of events. A last line without its newline is not there yet.
class EventLines {
 public:
  EventLines(const Fd& file, std::string path)
      : file_(&file), path_(std::move(path)), end_(line_start(status_of(file, path_).size)) {}

  [[nodiscard]] std::uint64_t end() const { return end_; }

  [[nodiscard]] std::uint64_t last_sequence() const {
    if (end_ == 0) return 0;
    auto offset = line_start(end_ - 1);
    return take(offset).sequence;
  }

  /// Finds the place by bisection, so that polling a long file stays cheap.
  [[nodiscard]] std::vector<Event> after(std::uint64_t cursor, std::size_t most) const {
    std::uint64_t low = 0;
    for (auto high = end_; low < high;) {
      const auto start = line_start(low + (high - low) / 2);
      auto next = start;
      if (take(next).sequence <= cursor) {
        low = next;
      } else {
        high = start;
      }
    }
    std::vector<Event> events;
    while (low < end_ && events.size() < most) events.push_back(take(low));
    return events;
  }

 private:
  static constexpr std::uint64_t block = 1024;

  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(read_at(*file_, bytes, offset, path_));
    return bytes;
  }

  /// The offset after the last newline before `offset`.
  [[nodiscard]] std::uint64_t line_start(std::uint64_t offset) const {
    while (offset > 0) {
      const auto size = std::min(offset, block);
      offset -= size;
      const auto newline = read(offset, size).rfind('\n');
      if (newline != std::string::npos) return offset + newline + 1;
    }
    return 0;
  }

  Event take(std::uint64_t& offset) const {
    std::string line;
    while (!line.ends_with('\n')) {
      const auto bytes = read(offset + line.size(), block);
      if (bytes.empty()) fail(Errc::state_error, path_, "was cut short while it was being read");
      line.append(bytes, 0, std::min(bytes.find('\n'), bytes.size()) + 1);
    }
    offset += line.size();
    return parse_event(line, path_);
  }

  const Fd* file_;
  std::string path_;
  std::uint64_t end_;
};

/// Numbers events and appends them to a file. Those that the disk refuses wait for the next try, so
/// that a full disk never costs a command's result.
class EventLog {
 public:
  EventLog(const Dir& directory, std::function<void(const Event&)> handler)
      : path_(directory.path(event_file_name)), handler_(std::move(handler)) {
    file_ = Fd(system_call("open", [&] {
      return ::open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    }));
    if (!file_) fail_io("open", path_);
    const EventLines lines(file_, path_);
    size_ = lines.end();
    sequence_ = lines.last_sequence();
  }

  void append(Event event) {
    const std::lock_guard lock(mutex_);
    event.sequence = ++sequence_;
    waiting_ += event_line(event) + "\n";
    write_waiting();
    if (handler_) handler_(event);
  }

  /// Tries the waiting events again, and gives the reason if they still wait.
  std::optional<Error> flush() {
    const std::lock_guard lock(mutex_);
    return waiting_.empty() ? std::nullopt : write_waiting();
  }

 private:
  std::optional<Error> write_waiting() {
    try {
      // A crash or a failed write may have left part of a line.
      if (torn_ && ::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) fail_io("cut", path_);
      torn_ = true;
      write_all(file_, waiting_, path_);
    } catch (const Error& error) {
      return error;
    }
    torn_ = false;
    size_ += std::exchange(waiting_, {}).size();
    return std::nullopt;
  }

  std::string path_;
  std::function<void(const Event&)> handler_;
  std::mutex mutex_;
  Fd file_;
  std::uint64_t size_ = 0;
  std::uint64_t sequence_ = 0;
  std::string waiting_;
  bool torn_ = true;
};

}  // namespace sandsync::detail
