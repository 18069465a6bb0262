#pragma once

#include <string>
#include <utility>

#include "sandsync/workspace/workspace.hpp"
#include "support/two_sides.hpp"

namespace sandsync::test {

/// A workspace between two temporary directories. Each command gets a new `Workspace` object, so
/// that only the saved state carries over.
struct Staged {
  TwoSides sides;
  Transport transport;
  WorkspaceOptions options{.host_dir = sides.host,
                           .sandbox_dir = sides.box,
                           .sandbox_id = "box",
                           .state_dir = sides.top / "state"};

  /// Runs `setup` on the host. Nothing is staged yet.
  explicit Staged(Transport way, const std::string& setup = ":") : transport(std::move(way)) {
    host(setup);
  }

  std::string host(const std::string& script) const { return sh(sides.host, script); }
  std::string box(const std::string& script) const { return sh(sides.box, script); }

  [[nodiscard]] Workspace workspace() const { return {transport, options}; }
  Report stage(const StageOptions& how = {}) const { return workspace().stage(how); }
  Report restore(const RestoreOptions& how = {}) const { return workspace().restore(how); }

  /// Names, kinds, modes, link targets and content, without git's and sandsync's own.
  static std::string fingerprint(const std::string& directory) {
    return sh(directory, R"sh(
      list() { find . -mindepth 1 \( -name .git -o -name .sandsync \) -prune -o "$@"; }
      { list -printf '%P %y %m %l\0'; list -type f -exec sha256sum -z {} +; } |
        LC_ALL=C sort -z | tr '\0' '|')sh");
  }

  void check_same() const { BOOST_TEST(fingerprint(sides.host) == fingerprint(sides.box)); }
};

inline std::uint64_t bytes_of(const Report& report) {
  return report.traffic.bytes_sent + report.traffic.bytes_received;
}

/// "+added ~modified -deleted !conflict", each kind sorted.
inline std::string summary(const Report& report) {
  std::string text;
  const auto add = [&](char sign, const auto& items) {
    const auto paths = paths_in(items);
    for (std::string_view rest = paths; !rest.empty();) {
      text.append(text.empty() ? "" : " ").append(1, sign).append(detail::take_until(rest, ' '));
    }
  };
  add('+', report.added);
  add('~', report.modified);
  add('-', report.deleted);
  add('!', report.conflicts);
  return text;
}

}  // namespace sandsync::test
