#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "sandsync/detail/copy/backend.hpp"
#include "sandsync/detail/scripts/copy.hpp"
#include "sandsync/detail/tree/source.hpp"

// Checking paths, with links resolved, on the side that will touch them.
namespace sandsync::detail {

/// Carries out one exchange whose steps come from `shell/copy.hpp`, and gives their refusals the
/// codes that they have on a local sandbox.
inline void perform(const Backend& backend, const Exchange& exchange, const std::stop_token& stop) {
  try {
    backend.channel->exchange({&exchange, 1}, stop);
  } catch (const Error& error) {
    const auto status = error.errc() == Errc::sandbox_failed ? error.details().status : 0;
    if (status != escape_status && status != clash_status) throw;
    throw Error(status == escape_status ? Errc::not_confined : Errc::conflict,
                "refused in the sandbox", error.details());
  }
}

/// What a path leads to.
struct Sight {
  EntryKind kind = EntryKind::absent;
  bool outside = false;  ///< Of the roots; its kind is then unknown.
};

inline std::vector<Sight> survey_here(const SandboxRoots& fence,
                                      const std::vector<std::string>& paths) {
  const HostRoots bounds(fence.roots);
  std::vector<Sight> sights;
  for (const auto& path : paths) {
    const auto real = bounds.find(path);
    sights.push_back(
        {.kind = real ? status_through_links(*real).kind : EntryKind::absent, .outside = !real});
  }
  return sights;
}

inline std::vector<Sight> parse_survey(std::string_view letters, std::size_t count) {
  letters = letters.substr(0, letters.find_last_not_of('\n') + 1);
  if (letters.size() != count || letters.find_first_not_of("odfsa") != std::string_view::npos) {
    throw Error(Errc::corrupt_data, "the sandbox's answer about its paths is malformed");
  }
  std::vector<Sight> sights;
  for (const char letter : letters) {
    Sight& sight = sights.emplace_back(Sight{.outside = letter == 'o'});
    if (letter == 'd') sight.kind = EntryKind::directory;
    if (letter == 'f') sight.kind = EntryKind::file;
    if (letter == 's') sight.kind = EntryKind::special;
  }
  return sights;
}

/// Looks at sandbox paths, in one read-only call. `site` says whose exchange it is.
inline std::vector<Sight> survey(const Backend& backend, const SandboxRoots& fence,
                                 const std::vector<std::string>& paths, const std::stop_token& stop,
                                 Exchange site = {}) {
  if (backend.local || paths.empty())
    return survey_here(paths.empty() ? SandboxRoots{} : fence, paths);
  auto script = fenced(fence);
  for (const auto& path : paths) script += call_line("survey", {path});
  // On such a provider an exchange is an operation of its own, and a probe is not.
  constexpr std::size_t longest_question = 4096;
  if (backend.native_in && script.size() <= longest_question) {
    if (const auto answer = backend.channel->probe(script, stop)) {
      return parse_survey(*answer, paths.size());
    }
  }
  std::string letters;
  const auto open_reply = [&] {
    letters.clear();
    return [&](std::string_view bytes) {
      if (letters.size() + bytes.size() > paths.size()) parse_survey("?", paths.size());
      letters += bytes;
    };
  };
  site.steps = {{.script = std::move(script), .open_reply = open_reply}};
  perform(backend, site, stop);
  return parse_survey(letters, paths.size());
}

/// Collects what is wrong with a batch, to refuse all of it at once.
class BatchProblems {
 public:
  void add(Errc code, const std::string& path, const std::string& message) {
    if (problems_.empty() || code == Errc::not_confined) code_ = code;
    problems_.push_back({.path = path, .message = message});
  }

  void add(const Error& error) {
    if (error.errc() == Errc::cancelled) throw error;
    add(error.errc(), error.details().path, error.message());
  }

  /// True if the path is inside the roots.
  bool check_inside(const std::string& path, const Sight& sight) {
    if (sight.outside)
      add(Errc::not_confined, path, in_quotes(path) + " " + std::string(escape_cause));
    return !sight.outside;
  }

  void check_source(const std::string& path, const Sight& sight, Kind kind) {
    if (!sight.outside && sight.kind == EntryKind::absent) {
      return add(Errc::not_found, path, in_quotes(path) + " does not exist");
    }
    check_target(path, sight, kind);
  }

  void check_target(const std::string& path, const Sight& sight, Kind kind) {
    if (!check_inside(path, sight) || sight.kind == EntryKind::absent) return;
    if (kind == Kind::file && sight.kind != EntryKind::file) {
      add(Errc::invalid_argument, path, in_quotes(path) + " is not a regular file");
    } else if (kind == Kind::directory && sight.kind != EntryKind::directory) {
      add(Errc::invalid_argument, path, in_quotes(path) + " is not a directory");
    }
  }

  /// Checks a batch's targets, given what each leads to. What lies under a directory that an
  /// earlier mapping replaces may be of any kind for now.
  void check_targets(const std::vector<const FileMapping*>& mappings,
                     std::span<const Sight> sights) {
    std::vector<std::string_view> replaced;
    for (std::size_t n = 0; n < mappings.size(); ++n) {
      const auto& target = mappings[n]->target_path;
      const auto holds = [&](std::string_view above) { return is_within(target, above); };
      if (std::any_of(replaced.begin(), replaced.end(), holds)) {
        check_inside(target, sights[n]);
      } else {
        check_target(target, sights[n], mappings[n]->kind);
      }
      if (mappings[n]->kind == Kind::directory) replaced.push_back(target);
    }
  }

  /// For a sandbox on this machine, where a copy could devour its own source.
  void check_apart(const std::string& source, const std::string& target) {
    const auto from = resolve_path(source);
    const auto to = resolve_path(target);
    if (!is_within(from, to) && !is_within(to, from)) return;
    add(Errc::invalid_argument, target,
        in_quotes(source) + " and " + in_quotes(target) + " overlap");
  }

  void throw_if_any() {
    if (problems_.empty()) return;
    auto path = problems_.front().path;
    throw Error(code_, "nothing was transferred",
                {.path = std::move(path), .problems = std::move(problems_)});
  }

 private:
  Errc code_ = Errc::invalid_argument;
  std::vector<Problem> problems_;
};

inline std::vector<const FileMapping*> mappings_of(
    const std::vector<SandboxSyncOperation>& operations) {
  std::vector<const FileMapping*> mappings;
  for (const auto& operation : operations) {
    for (const auto& file : operation.files) mappings.push_back(&file);
  }
  return mappings;
}

inline std::vector<std::string> paths_of(const std::vector<const FileMapping*>& mappings,
                                         std::string FileMapping::* side) {
  std::vector<std::string> paths;
  paths.reserve(mappings.size());
  for (const auto* mapping : mappings) paths.push_back(mapping->*side);
  return paths;
}

/// Adds what one mapping moved to its operation's result. Skipped paths become absolute.
inline void tally(OperationResult& result, const std::string& source, const Manifest& entries,
                  const std::vector<Skipped>& skipped) {
  for (const auto& entry : entries) {
    if (entry.content.has_bytes()) ++result.files_transferred;
  }
  result.bytes_transferred += file_bytes(entries);
  for (const auto& skip : skipped) {
    result.skipped.push_back({.path = join_path(source, skip.path), .reason = skip.reason});
  }
}

}  // namespace sandsync::detail
