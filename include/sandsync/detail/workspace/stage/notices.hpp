#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sandsync/detail/ignore/exclude_file.hpp"
#include "sandsync/detail/tree/host_snapshot.hpp"
#include "sandsync/detail/tree/state.hpp"
#include "sandsync/detail/workspace/state/merge_bases.hpp"

// Warnings about what leaves the machine, and about what has left it.
namespace sandsync::detail::workspace {

/// Whether a file's name, or for a likely key its text, says that it is a secret.
class SecretFinder {
 public:
  explicit SecretFinder(const Dir& host) : walker_(host) {}

  bool is_secret(const Entry& file) {
    static const Patterns by_name({".env",
                                   ".env.*",
                                   "*.env",
                                   "id_rsa",
                                   "id_dsa",
                                   "id_ecdsa",
                                   "id_ed25519",
                                   "id_*_sk",
                                   "*.p12",
                                   "*.pfx",
                                   "*.jks",
                                   "*.ppk",
                                   ".netrc",
                                   ".pgpass",
                                   ".pypirc",
                                   ".git-credentials",
                                   "credentials",
                                   "credentials.toml",
                                   "*credentials*.json",
                                   "client_secret*.json",
                                   "service?account*.json",
                                   "secrets.json",
                                   "secrets.toml",
                                   "secrets.yaml",
                                   "secrets.yml",
                                   "**/.docker/config.json",
                                   "**/.kube/config",
                                   "!*example*",
                                   "!*sample*",
                                   "!*template*",
                                   "!*.dist",
                                   "!*.defaults"},
                                  true);
    static const Patterns by_text({"*.pem", "*key", ".npmrc"}, true);
    if (by_name.match(file.path, false) == Match::matched) return true;
    const auto edited = edited_path(file.path);
    if (edited != file.path && by_name.match(edited, false) == Match::matched) return true;
    // Under a strict umask every file is private, and not all can be read for this.
    constexpr unsigned most_private = 200;
    constexpr std::uint64_t largest_key = 32 * 1024;
    if (file.content.size > largest_key) return false;
    if (by_text.match(file.path, false) != Match::matched &&
        ((file.content.mode & 0077U) != 0 || ++private_files_ > most_private))
      return false;
    const auto text = read_small_file(walker_, file.path, largest_key).value_or("");
    return text.find("PRIVATE KEY-----") != std::string::npos ||
           (base_name(file.path) == ".npmrc" && text.find("_auth") != std::string::npos);
  }

 private:
  Walker walker_;
  unsigned private_files_ = 0;
};

/// Adds a path of a list in tree order, unless the one before it is a directory above it.
inline void add_topmost(std::vector<std::string>& paths, const std::string& path) {
  if (paths.empty() || !is_below(path, paths.back())) paths.push_back(path);
}

inline std::string sent_words(bool is_dry_run) {
  return is_dry_run ? " would be sent" : " went to the sandbox";
}

/// Warns of what a report lists as added and the user may not have meant to send. `tree` has those
/// entries.
inline void warn_of_sent(const HostSnapshot& snapshot, const Manifest& tree, bool is_dry_run,
                         Report& report) {
  const auto& scope = snapshot.scope;
  std::vector<std::string> secrets;
  std::vector<std::string> idle_rules;
  SecretFinder finder(snapshot.host());
  for (const auto& [path, kind, size] : report.added) {
    const Entry* entry = kind == EntryKind::file ? find_entry(tree, path) : nullptr;
    if (entry == nullptr) continue;
    if (finder.is_secret(*entry)) secrets.push_back(path);
    if (size != 0 && is_ignore_file(*entry) && !scope.rules.repository_of(parent_path(path)))
      idle_rules.push_back(path);
  }
  if (!secrets.empty()) {
    report.warnings.push_back("what looks like a secret" + sent_words(is_dry_run) + ": " +
                              name_some(secrets) +
                              ". To keep a file home, list it in .sandsyncignore");
  }
  if (!idle_rules.empty()) {
    report.warnings.push_back("outside a git repository, nothing is ignored by " +
                              name_some(idle_rules) +
                              ". To keep files home, list them in .sandsyncignore");
  }
}

/// Warns of what a report lists as sent, and the scope `before` kept home.
inline void warn_of_released(const Scope& before, const Scope& scope, bool is_dry_run,
                             Report& report) {
  if (before.selection == scope.selection && before.rules == scope.rules) return;
  const PathFilter earlier(before.filter());
  const PathSet spared(scope.spared);
  std::vector<std::string> released;
  for (const auto* changes : {&report.added, &report.modified}) {
    for (const auto& [path, kind, size] : *changes) {
      const auto skip = earlier.check(path, kind == EntryKind::directory).skip;
      if (skip == SkipCode::excluded || skip == SkipCode::outside_paths ||
          (skip == SkipCode::ignored && !spared.contains(path)))
        add_topmost(released, path);
    }
  }
  if (released.empty()) return;
  report.warnings.push_back(
      "the new lists or ignore rules release what the earlier ones kept home, so it" +
      sent_words(is_dry_run) + ": " + name_some(released));
}

/// What the last stage or restore let travel.
inline Scope saved_scope(const State& state, const std::string& runtime_dir) {
  return {state.selection, runtime_name(runtime_dir), state.rules, state.spared};
}

/// Warns of what was sent under the scope `before`, and no longer travels.
inline void warn_of_stranded(const State& state, const Scope& before, const Scope& after,
                             Report& report) {
  if (before.selection == after.selection && before.rules == after.rules) return;
  const PathFilter earlier(before.filter());
  const PathFilter now(after.filter());
  std::vector<std::string> paths;
  for (const auto& [path, content, mtime, stamp] : state.baseline) {
    const bool is_directory = content.is_directory();
    if (!now.check(path, is_directory).travels() && earlier.check(path, is_directory).travels() &&
        state.believed(path).exists())
      add_topmost(paths, path);
  }
  if (paths.empty()) return;
  report.warnings.push_back("what is now excluded or ignored is still in the sandbox: " +
                            name_some(paths) + ". Delete it there if it must not stay");
}

}  // namespace sandsync::detail::workspace
