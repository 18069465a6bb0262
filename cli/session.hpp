#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <exception>
#include <functional>
#include <string>

#include "arguments.hpp"
#include "console.hpp"
#include "files.hpp"
#include "flag_names.hpp"
#include "interrupts.hpp"
#include "sandsync/json/write.hpp"
#include "summary.hpp"

namespace sandsync::cli {

namespace exit_status {
inline constexpr int done = 0;
inline constexpr int failed = 1;
inline constexpr int usage = 2;
inline constexpr int conflicts = 3;
inline constexpr int sync_failed = 125;  ///< Of `run`, whose other statuses are its command's.
inline constexpr int after_signal = 128;
}  // namespace exit_status

/// Writes the members of the JSON report.
using Fields = std::function<void(json::Writer&)>;

/// The exception in flight, in the command's words.
inline Error current_error() { return with_flag_names(thrown_error()); }

/// What every command works with, and how its result reaches the user.
struct Session {
  const Arguments& arguments;
  Console& console;
  const Interrupts& interrupts;

  [[nodiscard]] std::stop_token stop() const { return interrupts.first(); }

  [[nodiscard]] std::size_t listed() const {
    return arguments.output.verbose ? whole_list : short_list;
  }

  /// What was asked for, on standard output, unless the JSON report takes its place.
  void print(std::string_view text) const {
    if (!arguments.output.json) write_out(text);
  }

  /// An account of what was done, which `--quiet` drops.
  void tell(std::string_view text) const {
    if (arguments.output.quiet || arguments.output.json) return;
    if (arguments.verb == Verb::run || arguments.restore.patch) {
      console.write(STDERR_FILENO, text);
    } else {
      write_out(text);
    }
  }

  /// As `tell`, but `--quiet` only moves it to standard error.
  void alert(std::string_view text) const {
    if (arguments.output.quiet && !arguments.output.json) console.write(STDERR_FILENO, text);
    tell(text);
  }

  /// Sends the JSON report wherever it was asked for.
  void publish(const Fields& fields) const {
    const auto& output = arguments.output;
    if (!output.json && output.report.empty()) return;
    json::Writer json;
    fields(json.begin_object());
    const auto text = json.end().take() + "\n";
    if (!output.report.empty()) {
      const Fd file(::open(output.report.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
      if (!file) throw io_error("write the report", output.report);
      if (const int error = write_to(file.get(), text))
        throw io_error("write", output.report, error);
    }
    if (output.json) write_out(text);
  }

  [[nodiscard]] int status_of(const Error& error) const {
    if (error.errc() == Errc::cancelled && interrupts.signal() != 0) {
      return exit_status::after_signal + interrupts.signal();
    }
    if (error.errc() == Errc::invalid_argument) return exit_status::usage;
    return arguments.verb == Verb::run ? exit_status::sync_failed : exit_status::failed;
  }

  void write_out(std::string_view text) const {
    // A reader that left early, such as `head`, is no failure.
    const int error = console.write(STDOUT_FILENO, text);
    if (error != 0 && error != EPIPE) throw io_error("write to", "standard output", error);
  }
};

}  // namespace sandsync::cli
