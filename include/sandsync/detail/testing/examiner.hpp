#pragma once

#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/testing/scratch.sh.hpp"
#include "sandsync/testing/findings.hpp"

namespace sandsync::detail {

/// Thrown by a check that does not apply to this adapter.
struct NotApplicable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline void applies_if(bool applies, const std::string& otherwise) {
  if (!applies) throw NotApplicable(otherwise);
}

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The end of some output, in quotes.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 200;
  if (text.size() <= longest) return in_quotes(text);
  return "..." + in_quotes(text.substr(text.size() - longest));
}

/// Expects `part` somewhere in `text`: banners and line ends around it are no fault.
inline void expect_text(std::string_view text, std::string_view part, const std::string& fault) {
  expect(mentions(text, part), fault + ": expected " + excerpt(part) + ", got " + excerpt(text));
}

inline void expect_bytes(std::string_view actual, std::string_view sent, const std::string& what) {
  const auto differ = std::mismatch(actual.begin(), actual.end(), sent.begin(), sent.end());
  expect(actual == sent, what + " changed on the way: " + std::to_string(sent.size()) +
                             " bytes became " + std::to_string(actual.size()) +
                             ", and differ from byte " +
                             std::to_string(differ.first - actual.begin()));
}

inline bool throws(const std::function<void()>& action) {
  try {
    action();
  } catch (...) {
    return true;
  }
  return false;
}

/// Bytes of every value that do not compress, and that end in white space.
inline std::string noise(std::size_t size) {
  std::mt19937 random(static_cast<std::mt19937::result_type>(size));
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes + "\r\n\n";
}

inline void put_host_file(const std::string& path, std::string_view content) {
  std::filesystem::create_directories(parent_path(path));
  std::ofstream file(path, std::ios::binary);
  expect(static_cast<bool>(file << content << std::flush), "cannot write " + in_quotes(path));
}

inline std::string host_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  expect(file.is_open(), in_quotes(base_name(path)) + " did not reach the host");
  std::string content(std::filesystem::file_size(path), '\0');
  file.read(content.data(), static_cast<std::streamsize>(content.size()));
  return content;
}

/// Runs checks in a scratch directory on each side, and records how each went.
class Examiner {
 public:
  /// Runs a script in the sandbox and returns all that it printed.
  using Shell = std::function<std::string(const std::string& script, const std::stop_token&)>;

  Examiner(std::string group, Shell shell, testing::ConformanceOptions options)
      : group_(std::move(group)), shell_(std::move(shell)), options_(std::move(options)) {
    if (const auto fault = absolute_path_fault(options_.sandbox_dir); !fault.empty()) {
      fail(Errc::invalid_argument, options_.sandbox_dir, fault);
    }
    dir_ = join_path(normal_path(options_.sandbox_dir).value(), "sandsync-check-" + random_id());
  }

  bool starts_own_shell = false;  ///< Because the provider's is no POSIX one.

  [[nodiscard]] std::string command_for(const std::string& script) const {
    return starts_own_shell ? for_any_shell(script) : script;
  }

  /// Any exception fails the requirement.
  bool check(std::string requirement, const std::function<void()>& body) {
    if (options_.stop.stop_requested()) return false;
    testing::Finding finding{.requirement = std::move(requirement)};
    try {
      body();
    } catch (const NotApplicable& reason) {
      finding = {finding.requirement, testing::Verdict::skipped, reason.what()};
    } catch (const std::exception& error) {
      finding = {finding.requirement, testing::Verdict::failed, printable(error.what())};
    } catch (...) {
      finding = {finding.requirement, testing::Verdict::failed, "an unknown type was thrown"};
    }
    report_.findings.push_back(finding);
    return finding.verdict == testing::Verdict::passed;
  }

  /// Runs `checks` while the sandbox's scratch directory exists. Throws only `cancelled`.
  void in_scratch(const std::function<void()>& checks) {
    std::string made;
    const bool usable = check(group_ + ".scratch", [&] {
      made = shell_(command_for(Script().run(sh::scratch::make_scratch, {dir_}).text()), {});
      expect(mentions(made, "<made>"), "cannot create " + in_quotes(dir_) + ": " + excerpt(made));
    });
    if (usable) checks();
    const auto stop = std::exchange(options_.stop, {});
    if (usable) check(group_ + ".cleanup", [&] { clean(mentions(made, "<new-parent>")); });
    throw_if_stopped(stop);
  }

  /// Runs a script in the scratch directory.
  [[nodiscard]] std::string sh(const std::string& script) const {
    return shell_(command_for("cd " + shell_quote(dir_) + " || exit 126; " + script),
                  options_.stop);
  }

  [[nodiscard]] std::string box(std::string_view name = {}) const { return join_path(dir_, name); }
  [[nodiscard]] std::string host(std::string_view name = {}) const { return host_ / name; }
  [[nodiscard]] const testing::ConformanceOptions& options() const { return options_; }
  [[nodiscard]] const testing::ConformanceReport& report() const { return report_; }

 private:
  void clean(bool parent_is_ours) const {
    const Script::Words arguments{dir_, parent_is_ours ? "with-parent" : "alone"};
    const auto output =
        shell_(command_for(Script().run(sh::scratch::remove_scratch, arguments).text()), {});
    expect(mentions(output, "<gone>"), "cannot remove " + in_quotes(dir_) + ": " + excerpt(output));
  }

  std::string group_;
  Shell shell_;
  testing::ConformanceOptions options_;
  std::string dir_;
  TempDir host_;
  testing::ConformanceReport report_;
};

}  // namespace sandsync::detail
