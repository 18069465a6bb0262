#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/pins.hpp"
#include "sandsync/detail/ignore/exclude_file.hpp"
#include "sandsync/detail/ignore/path_glob.hpp"
#include "sandsync/detail/inbound/bare_check.hpp"
#include "sandsync/detail/inbound/git_paths.hpp"
#include "sandsync/detail/inbound/host_survey.hpp"
#include "sandsync/detail/inbound/link_check.hpp"

namespace sandsync::detail {

/// What entries are about to be written into.
enum class Destination : std::uint8_t {
  directory,  ///< Any directory of the host.
  file,       ///< One file in such a directory, so that what lies below it does not matter.
  /// A workspace. Ignore files may loosen its rules, since its state holds on to the earlier ones.
  workspace,
  /// A place where nothing runs on the host: the state directory, or a sandbox's own files.
  storage,
};

struct InboundOptions {
  Destination destination = Destination::directory;
  FilterSpec filter{.keep_reserved = true};  ///< What travels at all.
  std::vector<std::string> send_only{};
  std::vector<std::string> preserve{};          ///< May not be deleted.
  std::optional<std::vector<PathGlob>> only{};  ///< When set, nothing else may land.
  std::stop_token stop{};
  std::string
      named_as{};  ///< The path by which the user named the target, before links were resolved.
  /// What the user has reviewed. It may land although git would run or obey it.
  std::vector<PathGlob> accept{};
  PathSet own_links{};  ///< Links that the host itself made, which may lead anywhere.
};

/// Entries that passed the `InboundPolicy` of a directory, with their bytes in a spool. Both `land`
/// and `plan_restore` take this type, so reaching them past the policy does not compile.
class Admitted {
 public:
  [[nodiscard]] const Manifest& entries() const { return entries_; }
  [[nodiscard]] const PathSet& withheld() const { return withheld_; }
  [[nodiscard]] const Dir& root() const { return *root_; }
  [[nodiscard]] Spool& spool() const { return *spool_; }

  /// Whether an ignore file among them would stop git from ignoring something.
  [[nodiscard]] bool loosens_rules() const { return loosens_rules_; }

 private:
  friend class InboundPolicy;

  Admitted(const Dir& root, Spool& spool) : root_(&root), spool_(&spool) {}

  const Dir* root_;
  Spool* spool_;
  Manifest entries_;
  PathSet withheld_;
  bool loosens_rules_ = false;
};

/// The one place that decides what may come back into a host directory: nothing that could reach
/// past it, run on the host, or widen what the host sends. It looks at the host when first asked.
class InboundPolicy {
 public:
  /// `root` must outlive it, and what it admits.
  InboundPolicy(const Dir& root, InboundOptions options)
      : root_(&root),
        real_root_(resolve_path(root.path())),
        options_(std::move(options)),
        filter_(options_.filter),
        send_only_(options_.send_only),
        preserve_(options_.preserve) {}

  /// Takes out what may not land whatever its bytes are, so that it need not be fetched. `before`
  /// is what the sender started from.
  void select(Manifest& changes, const Manifest& before, std::vector<Skipped>& skipped) {
    std::vector<std::string> paths;
    for (const auto& entry : changes) {
      if (is_accepted(entry.path)) paths.push_back(entry.path);
    }
    const PathSet accepted(std::move(paths));
    withhold(changes, skipped, [&](const Entry& entry) {
      const auto code = refusal(entry, before);
      // A log that was kept would corrupt the database that arrives.
      if (code == SkipCode::preserved && !log_suffix(entry.path).empty() &&
          content_at(changes, std::string_view(entry.path)
                                  .substr(0, entry.path.size() - log_suffix(entry.path).size()))
              .is_file())
        return std::optional<SkipCode>();
      const bool leads = entry.content.is_directory() && accepted.reaches_into(entry.path);
      return leads && code == SkipCode::used_by_git ? std::nullopt : code;
    });
    keep_requested(changes, before, skipped);
  }

  /// Decides on changes whose bytes are in `spool`. Absent entries are deletions.
  [[nodiscard]] Admitted admit(Manifest changes, const Manifest& before, Spool& spool,
                               std::vector<Skipped>& skipped) {
    Admitted admitted(*root_, spool);
    std::vector<Skipped> withheld;
    select(changes, before, withheld);
    const bool trusted = options_.destination == Destination::storage;
    BareRepositoryCheck bare(changes, *root_);
    std::optional<LinkCheck> links;
    const auto not_directories = false_parents(changes);
    withhold(changes, withheld, [&](const Entry& entry) -> std::optional<SkipCode> {
      if (entry.content.exists() && not_directories.covers(parent_path(entry.path)))
        return SkipCode::parent_not_directory;
      if (trusted) return std::nullopt;
      if (entry.content.is_link() && !options_.own_links.contains(entry.path)) {
        if (!links) links.emplace(changes, spool, *root_, host().links);
        if (links->is_unsafe(entry)) return SkipCode::unsafe_link;
      }
      if (entry.content.exists() && !is_accepted(entry.path) &&
          bare.completes_repository(entry.path))
        return SkipCode::bare_repository;
      if (const auto code = check_exclude_file(entry, spool)) return code;
      return check_ignore_file(entry, changes, admitted);
    });
    admitted.entries_ = std::move(changes);
    admitted.withheld_ = paths_of(withheld);
    append(skipped, withheld);
    return admitted;
  }

  /// Whether a host path that no change names must stay, whatever the sandbox did around it.
  [[nodiscard]] bool protects(const std::string& path, bool is_directory) {
    return !is_requested(path) || preserve_.covers(path, is_directory) ||
           refusal(path, is_directory);
  }

  /// The paths that commits may not change, since each can be checked out beside what was
  /// `admitted`. They may add an ignored file, unless the host has one of its own there.
  [[nodiscard]] std::vector<std::string> refused_in_commits(const git::Changes& changes,
                                                            const Manifest& before,
                                                            const Admitted& admitted) {
    Manifest files = admitted.entries();
    for (const auto& [path, change] : changes) {
      if (!change.after.empty()) files.push_back({path, make_content(EntryKind::file)});
    }
    sort_manifest(files);
    BareRepositoryCheck bare(files, *root_);
    std::vector<std::string> refused;
    for (const auto& [path, change] : changes) {
      const auto verdict = filter_.check(path, false);
      const bool is_new = change.before.empty() && find_entry(before, path) == nullptr;
      if (!is_requested(path) || !(verdict.travels() || verdict.ignored) ||
          send_only_.covers(path, false) || admitted.withheld().covers(path) ||
          is_used_by_git(path, git::mode_of(change.after) == "120000") ||
          (!change.after.empty() && !is_accepted(path) && bare.completes_repository(path)) ||
          (is_new && Walker(*root_).has(path) && host_ignores(path)) ||
          is_unchecked_exclude_file(path, change.after, admitted)) {
        refused.push_back(path);
      }
    }
    return refused;
  }

  [[nodiscard]] bool is_accepted(std::string_view path) const {
    return any_covers(options_.accept, path);
  }

  /// Whether the host's git ignores a file, by its rules as they are now.
  [[nodiscard]] bool host_ignores(const std::string& path) {
    return host_rules(parent_path(path)).check(path, false).ignored.has_value();
  }

  /// Whether the host's git would stop ignoring something if an ignore file held `text`.
  [[nodiscard]] bool would_release(const std::string& path, std::string_view text) {
    const auto directory = parent_path(path);
    return host_rules(directory).spec().rules.would_release(directory, text);
  }

  /// Removes what `only` does not ask for, but for the new directories that lead to the rest.
  void keep_requested(Manifest& entries, const Manifest& before,
                      std::vector<Skipped>& skipped) const {
    if (!options_.only) return;
    std::vector<std::string> paths;
    for (const auto& entry : entries) {
      if (is_requested(entry.path)) paths.push_back(entry.path);
    }
    const PathSet requested(std::move(paths));
    std::string reported;
    std::erase_if(entries, [&](const Entry& entry) {
      const bool leads = requested.reaches_into(entry.path);
      if (requested.contains(entry.path) ||
          (leads && entry.content.is_directory() && !content_at(before, entry.path).exists())) {
        return false;
      }
      if (!reported.empty() && is_below(entry.path, reported)) return true;
      skipped.push_back(make_skip(entry.path, SkipCode::not_requested));
      if (!leads) reported = entry.path;
      return true;
    });
  }

 private:
  [[nodiscard]] bool is_requested(std::string_view path) const {
    const bool is_workspace = options_.destination == Destination::workspace;
    return !options_.only || any_covers(*options_.only, is_workspace ? database_of(path) : path);
  }

  std::optional<SkipCode> refusal(const std::string& path, bool is_directory,
                                  bool is_link = false) {
    if (options_.destination == Destination::storage) return std::nullopt;
    if (const auto code = filter_.check(path, is_directory).skip) return code;
    for (std::string_view rest = path; !rest.empty();) {
      if (const auto code = reserved_name(take_until(rest, '/'))) return code;
    }
    if (send_only_.covers(path, is_directory)) return SkipCode::send_only;
    if (is_used_by_git(path, is_link)) return SkipCode::used_by_git;
    return std::nullopt;
  }

  std::optional<SkipCode> refusal(const Entry& entry, const Manifest& before) {
    const auto& content = entry.content;
    const bool unseen = !content.exists() || content.mark == Mark::doubtful;
    const bool is_directory =
        unseen ? content_at(before, entry.path).is_directory()
               : content.is_directory() || content.mark == Mark::pruned_directory;
    if (const auto code = refusal(entry.path, is_directory, content.is_link())) return code;
    if (!content.exists() && preserve_.covers(entry.path, is_directory)) return SkipCode::preserved;
    if (!content.is_special() || unseen) return std::nullopt;
    return content.mark == Mark::none ? SkipCode::special_file : SkipCode::ignored;
  }

  /// The entries that have others below them, although they are no directories.
  static PathSet false_parents(const Manifest& changes) {
    std::vector<std::string> paths;
    for (std::size_t n = 1; n < changes.size(); ++n) {
      const Entry& above = changes[n - 1];
      if (!above.content.is_directory() && is_below(changes[n].path, above.path))
        paths.push_back(above.path);
    }
    return PathSet(std::move(paths));
  }

  std::optional<SkipCode> check_ignore_file(const Entry& entry, const Manifest& changes,
                                            Admitted& admitted) {
    const auto directory = parent_path(entry.path);
    if (!names_.is_same(join_path(real_root_, directory), ignore_file_name, base_name(entry.path)))
      return std::nullopt;
    const auto& rules = host_rules(directory);
    if (!rules.spec().rules.repository_of(directory)) return std::nullopt;
    if (!is_ignore_file(entry) || entry.content.size > largest_ignore_file) {
      if (!is_accepted(entry.path)) return SkipCode::ignore_file_unusable;
      admitted.loosens_rules_ = true;
      return std::nullopt;
    }
    // A copy deletes a directory only when nothing in it is to stay.
    const Entry* holder = find_entry(changes, directory);
    const bool is_workspace = options_.destination == Destination::workspace;
    if (!is_workspace && holder != nullptr && !holder->content.is_directory()) return std::nullopt;
    // Git reads no ignore file through a link.
    const bool is_read = entry.content.is_file() && (entry.content.mode & 0400U) != 0;
    if (!would_release(entry.path, is_read ? admitted.spool().read(entry.content) : ""))
      return std::nullopt;
    if (!is_workspace && !is_accepted(entry.path)) return SkipCode::ignore_file_releases;
    admitted.loosens_rules_ = true;
    return std::nullopt;
  }

  /// A workspace reads the one at its top alone, but a copy may land on any workspace.
  bool is_exclude_file(const std::string& path) {
    const auto directory = parent_path(path);
    return (directory.empty() || options_.destination != Destination::workspace) &&
           !is_accepted(path) &&
           names_.is_same(join_path(real_root_, directory), exclude_file_name, base_name(path));
  }

  std::optional<SkipCode> check_exclude_file(const Entry& entry, Spool& spool) {
    if (!is_exclude_file(entry.path)) return std::nullopt;
    const auto& content = entry.content;
    const bool is_readable =
        content.is_file() && (content.mode & 0400U) != 0 && content.size <= largest_ignore_file;
    const auto theirs = parse_exclude_file(is_readable ? spool.read(content) : "");
    if (!theirs || (content.exists() && !is_readable)) return SkipCode::ignore_file_unusable;
    const auto ours = parse_exclude_file(host_bytes(entry.path).value_or(""));
    if (ours && !releases_excluded(*ours, *theirs)) return std::nullopt;
    return SkipCode::releases_excluded;
  }

  /// Whether a commit's version is neither the host's nor the one that was admitted.
  bool is_unchecked_exclude_file(const std::string& path, const std::string& committed,
                                 const Admitted& admitted) {
    const auto ours = is_exclude_file(path) ? host_bytes(path) : std::nullopt;
    if (!ours) return false;
    if (committed.empty()) return find_entry(admitted.entries(), path) == nullptr;
    const std::string id(git::object_of(committed));
    const auto is_it = [&](const std::string& bytes) {
      constexpr std::size_t sha256_digits = 64;
      return id == git::blob_id(id.size() == sha256_digits, bytes.size(),
                                [&](const Sink& sink) { sink(bytes); });
    };
    const auto arriving = content_at(admitted.entries(), path);
    return !is_it(*ours) && !(arriving.is_file() && is_it(admitted.spool().read(arriving)));
  }

  [[nodiscard]] std::optional<std::string> host_bytes(std::string_view path) const {
    const auto parent = root_->find(parent_path(path));
    return parent ? parent->read(base_name(path)) : std::nullopt;
  }

  bool is_used_by_git(std::string_view path, bool is_link) {
    if (is_accepted(path)) return false;
    if (!git_paths_)
      git_paths_.emplace(real_root_, host().repositories, options_.stop, options_.named_as);
    return git_paths_->use_of(path) >= (is_link ? GitPaths::Use::passed : GitPaths::Use::obeyed);
  }

  const HostSurvey& host() {
    if (!host_)
      host_ = options_.destination == Destination::file
                  ? HostSurvey{}
                  : survey_host(*root_, filter_, options_.stop);
    return *host_;
  }

  /// A filter that knows the host's rules for `directory` and for those above it.
  const PathFilter& host_rules(std::string_view directory) {
    if (!host_rules_) {
      host_rules_.emplace(git::with_git_rules(
          {}, real_root_, git::Repository::around(real_root_, options_.stop), options_.stop));
    }
    if (!read_.emplace(directory).second) return *host_rules_;
    if (!directory.empty()) host_rules(parent_path(directory));
    if (const auto found = root_->find(directory))
      host_rules_->read_rules(std::string(directory), *found, found->names());
    return *host_rules_;
  }

  const Dir* root_;
  std::string real_root_;
  InboundOptions options_;
  PathFilter filter_;
  Patterns send_only_;
  Patterns preserve_;
  NameComparer names_;
  std::optional<HostSurvey> host_;
  std::optional<GitPaths> git_paths_;
  std::optional<PathFilter> host_rules_;
  std::set<std::string> read_;  ///< The directories whose rules that filter knows.
};

}  // namespace sandsync::detail
