#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/tree/journal.hpp"

// What the two directions of a copy share. Paths are checked with their links resolved.
namespace sandsync::detail {

/// One file or tree to copy: what operations, push, pull and the toolkit all come down to.
struct CopySpec : FileMapping {
  std::vector<std::string> keep{};      ///< As in `CopyOptions`.
  std::vector<std::string> preserve{};  ///< Likewise.

  [[nodiscard]] FilterSpec filter(bool keep_reserved) const {
    return {.exclude = exclude, .keep = keep, .keep_reserved = keep_reserved};
  }
};

inline std::vector<CopySpec> specs_of(const std::vector<SandboxSyncOperation>& operations) {
  std::vector<CopySpec> specs;
  for (const auto& operation : operations) {
    for (const auto& file : operation.files) specs.push_back({file});
  }
  return specs;
}

inline std::vector<std::string> side_of(std::span<const CopySpec> specs,
                                        std::string FileMapping::* side) {
  std::vector<std::string> paths;
  for (const auto& spec : specs) paths.push_back(spec.*side);
  return paths;
}

/// With a `kind`, also notes a path that holds something else.
inline void check_path(ProblemList& problems, const std::string& path, const PathState& state,
                       std::optional<Kind> kind = {}) {
  if (state.outside) return problems.add_path(Errc::not_confined, path, escape_cause);
  if (state.kind == EntryKind::absent) return;
  if (kind == Kind::file && state.kind != EntryKind::file) {
    problems.add_path(Errc::invalid_argument, path, "is not a regular file");
  } else if (kind == Kind::directory && state.kind != EntryKind::directory) {
    problems.add_path(Errc::invalid_argument, path, "is not a directory");
  }
}

inline void check_source(ProblemList& problems, const std::string& path, const PathState& state,
                         Kind kind) {
  if (state.kind == EntryKind::absent && !state.outside)
    problems.add_path(Errc::not_found, path, "does not exist");
  check_path(problems, path, state, kind);
}

/// What lies under a directory that an earlier copy replaces may be of any kind for now.
inline void check_targets(ProblemList& problems, std::span<const CopySpec> specs,
                          std::span<const PathState> states) {
  std::vector<std::string_view> replaced;
  for (std::size_t n = 0; n < specs.size(); ++n) {
    const auto& target = specs[n].target_path;
    const auto holds = [&](std::string_view above) { return is_within(target, above); };
    check_path(problems, target, states[n],
               std::ranges::any_of(replaced, holds) ? std::nullopt : std::optional(specs[n].kind));
    if (specs[n].kind == Kind::directory) replaced.push_back(target);
  }
}

/// On one machine, a copy could devour its own source.
inline void check_apart(ProblemList& problems, const Endpoint& endpoint, const CopySpec& spec) {
  const auto from = endpoint.host_path(spec.source_path);
  const auto to = endpoint.host_path(spec.target_path);
  if (!from || !to || (!is_within(*from, *to) && !is_within(*to, *from))) return;
  problems.add(Errc::invalid_argument, spec.target_path,
               in_quotes(spec.source_path) + " and " + in_quotes(spec.target_path) + " overlap");
}

/// What a replacing copy of `source` deletes from a target that holds `target`. What was skipped
/// there stays, and so does whatever is preserved and the source lacks.
inline Manifest surplus(const Scan& target, const Manifest& source,
                        std::vector<std::string> preserve) {
  std::erase_if(preserve,
                [&](const std::string& path) { return find_entry(source, path) != nullptr; });
  append(preserve, paths_of(target.skipped).paths());
  const PathSet spared(std::move(preserve));
  Manifest gone;
  for (const auto& entry : target.entries) {
    if (find_entry(source, entry.path) == nullptr && !spared.covers(entry.path) &&
        !spared.reaches_into(entry.path)) {
      gone.push_back({.path = entry.path});
    }
  }
  return gone;
}

/// Adds what one mapping moved to its operation's result. Skipped paths become absolute.
inline void tally(OperationResult& result, const std::string& source, const Manifest& entries,
                  const std::vector<Skipped>& skipped) {
  for (const auto& entry : entries) {
    if (entry.content.has_bytes()) ++result.files_transferred;
  }
  result.bytes_transferred += file_bytes(entries);
  for (const auto& skip : skipped) {
    result.skipped.push_back({join_path(source, skip.path), skip.reason, skip.code});
  }
}

/// Runs `action`, and names the operation in its failure.
template <class Action>
inline void as_operation(const SandboxSyncOperation& operation, Action action) {
  try {
    action();
  } catch (const Error& error) {
    const auto name = operation.id.empty() ? "" : "operation " + in_quotes(operation.id) + ": ";
    throw Error(error.errc(), name + error.message(), error.details());
  }
}

}  // namespace sandsync::detail
