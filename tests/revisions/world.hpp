#pragma once

#include <string>

#include "git/world.hpp"
#include "sandsync/workspace/saved.hpp"
#include "support/staged.hpp"

namespace sandsync::test {

/// A workspace with more than one sandbox, and ways to look into its revisions.
struct Revised : Staged {
  using Staged::Staged;

  Report save() const { return workspace().save(); }
  Report status() const { return workspace().status(); }
  Report rewind(const RewindOptions& how) const { return workspace().rewind(how); }

  /// Another sandbox of the same host directory, in the folder `name`.
  [[nodiscard]] Workspace sibling(const std::string& name, const Transport& way) const {
    auto other = options;
    other.sandbox_id = name;
    other.sandbox_dir = sides.top / name;
    return {way, other};
  }

  /// Runs a script among the files of a revision.
  [[nodiscard]] std::string in_revision(std::optional<RevisionNumber> number,
                                        const std::string& script) const {
    BOOST_REQUIRE(number);
    const TempDir files(sides.top.path());
    rewind({.to = number, .to_dir = files.path()});
    return sh(files.path(), script);
  }

  /// Each revision's kind, oldest first.
  [[nodiscard]] std::string kinds() const {
    std::string text;
    for (const auto& revision : workspace().log().revisions)
      text.append(text.empty() ? "" : " ").append(to_string(revision.kind));
    return text;
  }

  [[nodiscard]] std::uint64_t stored_bytes() const {
    return list_saved_state(options.state_dir).at(0).revision_bytes;
  }

  /// Runs a script in the folder of the revisions.
  std::string in_store(const std::string& script) const {
    return sides.sh("cd state/*/revisions\n" + script);
  }
};

/// Defines `noise SIZE FILE...`, for files that neither compress nor resemble each other.
inline const std::string noise =
    "noise() { size=$1; shift; for file; do head -c $size /dev/urandom > $file; done; }\n";

}  // namespace sandsync::test
