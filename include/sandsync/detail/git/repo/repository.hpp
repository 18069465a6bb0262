#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/config.hpp"
#include "sandsync/detail/ignore/filter.hpp"

namespace sandsync::detail::git {

struct Head {
  std::string commit{};  ///< "" before the first commit.
  std::string ref{};     ///< Such as `refs/heads/main`; "" when detached.

  bool operator==(const Head&) const = default;

  [[nodiscard]] std::string branch() const {
    return ref.starts_with("refs/heads/") ? std::string(relative_to(ref, "refs/heads")) : ref;
  }
};

inline bool path_exists(const std::string& path) {
  struct stat found{};
  return ::lstat(path.c_str(), &found) == 0;
}

/// The path that a `.git` file with this text leads to; "" if it is no such file.
inline std::string gitdir_in(std::string_view text) {
  constexpr std::string_view start = "gitdir: ";
  const auto line = text.substr(0, text.find_first_of("\r\n"));
  return line.starts_with(start) ? std::string(line.substr(start.size())) : "";
}

/// The repository that a host directory belongs to. Each member asks git afresh.
class Repository {
 public:
  /// Nothing, at the cost of no process, when neither `dir` nor an ancestor has a `.git`. Throws
  /// `git_failed` for a repository that git refuses, and `missing_tool` when there is no git.
  static std::optional<Repository> find(const std::string& dir, std::stop_token stop = {}) {
    const auto real = resolve_path(dir);
    for (std::string top = real;; top = std::string(parent_path(top))) {
      const auto marker = join_path(top, ".git");
      std::error_code ignored;
      // Git itself passes over a stray `.git` directory further up.
      const bool stray = top != real && std::filesystem::is_directory(marker, ignored) &&
                         !path_exists(marker + "/HEAD");
      if (path_exists(marker) && !stray) {
        // Letting git discover the repository keeps its check of who owns it.
        const Git git{.cwd = top, .stop = std::move(stop)};
        return Repository(real, git,
                          git.with("GIT_CEILING_DIRECTORIES", std::string(parent_path(top)))
                              .line({"rev-parse", "--absolute-git-dir"}));
      }
      if (top == "/") return std::nullopt;
    }
  }

  /// As `find`, but only one whose top is the resolved directory `top`.
  static std::optional<Repository> with_top(const std::string& top, std::stop_token stop = {}) {
    auto found = path_exists(join_path(top, ".git")) ? find(top, std::move(stop)) : std::nullopt;
    return found && found->top() == top ? found : std::nullopt;
  }

  /// The repository, bare or not, whose top is the resolved directory `top`, if there is one.
  /// Anyone may own it, so it is only for reading its settings and its index.
  static std::optional<Repository> at(const std::string& top, const std::stop_token& stop = {},
                                      std::string_view prefix = {}) {
    auto git_dir = join_path(top, ".git");
    if (::access(git_dir.c_str(), F_OK) == 0) {
      if (const auto target = gitdir_in(read_own_file(git_dir)); !target.empty())
        git_dir = setting_path(target, top);
    } else {
      git_dir = top;
    }
    const auto has = [&](const char* name) { return path_exists(join_path(git_dir, name)); };
    if (!has("HEAD") || !(has("commondir") || (has("objects") && has("refs")))) return std::nullopt;
    return Repository(join_path(top, prefix), {.cwd = top, .stop = stop}, resolve_path(git_dir));
  }

  /// As `find`, but read as `at` reads one.
  static std::optional<Repository> around(const std::string& real, const std::stop_token& stop) {
    for (auto top = real;; top.resize(parent_path(top).size())) {
      auto found = path_exists(join_path(top, ".git")) ? at(top, stop, relative_to(real, top))
                                                       : std::nullopt;
      if (found || top == "/") return found;
    }
  }

  /// The earlier text of each attributes file that is now as a sandbox wrote it.
  std::map<std::string, std::string> held_attributes;

  /// The text of the host's own attributes file at a path; "" for none.
  [[nodiscard]] std::string attributes_at(const std::string& path) const {
    if (held_attributes.contains(path)) return held_attributes.at(path);
    const auto parent = Dir::open(top()).find(parent_path(path));
    return (parent ? parent->read(base_name(path)) : std::nullopt).value_or("");
  }

  [[nodiscard]] bool is_top() const { return prefix_.empty(); }
  /// The directory relative to the top, without a final slash.
  [[nodiscard]] const std::string& prefix() const { return prefix_; }
  [[nodiscard]] const std::string& top() const { return git_.cwd; }
  [[nodiscard]] const std::string& git_dir() const { return git_dir_; }
  /// Differs from `git_dir()` in a linked worktree.
  [[nodiscard]] const std::string& common_dir() const { return common_dir_; }
  [[nodiscard]] const Config& config() const { return config_; }
  /// Runs at the top.
  [[nodiscard]] const Git& git() const { return git_; }

  [[nodiscard]] bool uses_sha256() const {
    return config_.get("extensions.objectformat") == "sha256";
  }

  /// Whether it may lack objects that a remote has promised.
  [[nodiscard]] bool is_partial() const {
    return config_.get("extensions.partialclone") ||
           std::ranges::any_of(config_.names_in("remote"), [&](const std::string& name) {
             return config_.is_true("remote." + name + ".promisor");
           });
  }

  /// Such as "merge", if one has been begun and not finished; otherwise "".
  [[nodiscard]] std::string operation() const {
    const auto has = [&](const char* name) { return path_exists(join_path(git_dir_, name)); };
    const auto has_ref = [&](const char* name) {
      return has(name) || (has("reftable") && git_.attempt({"show-ref", "--exists", name}, {}, 2));
    };
    if (has("rebase-merge") || has("rebase-apply")) return "rebase";
    if (has("MERGE_HEAD")) return "merge";
    if (has_ref("REVERT_HEAD")) return "revert";
    return has_ref("CHERRY_PICK_HEAD") || has("sequencer") ? "cherry-pick" : "";
  }

  /// What to compare with in place of a commit, which is the empty tree for "".
  [[nodiscard]] std::string tree_of(const std::string& commit) const {
    if (!commit.empty()) return commit;
    return uses_sha256() ? "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
                         : "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
  }

  [[nodiscard]] Head head() const {
    const auto both =
        git_.attempt({"rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"}, {}, 128);
    if (!both) return {.ref = git_.line({"symbolic-ref", "HEAD"})};
    const auto lines = split(*both, '\n');
    return {.commit = lines.at(0), .ref = lines.at(1).starts_with("refs/") ? lines[1] : ""};
  }

  /// The paths in the index, relative to the directory.
  [[nodiscard]] std::vector<std::string> indexed() const { return paths_from({"ls-files", "-z"}); }

  /// Those, and the paths in HEAD, sorted.
  [[nodiscard]] std::vector<std::string> tracked() const {
    auto paths = paths_from(
        {"diff-index", "--cached", "-z", "--name-only", "--diff-filter=D", tree_of(head().commit)});
    append(paths, indexed());
    return PathSet(std::move(paths)).paths();
  }

  /// The user's excludes, and then `info/exclude`.
  [[nodiscard]] Patterns private_rules() const {
    auto lines =
        pattern_lines(read_own_file(config_.user_file("core.excludesfile", "ignore", top())));
    append(lines, pattern_lines(read_own_file(common_dir_ + "/info/exclude")));
    return Patterns(lines, config_.is_true("core.ignorecase"));
  }

  /// Those, and each `.gitignore` above the directory.
  [[nodiscard]] IgnoreRules ignore_rules() const {
    IgnoreRules rules{.prefix = prefix_, .outer = {{"", private_rules()}}};
    std::string directory;
    for (std::string_view rest = prefix_; !rest.empty();) {
      const auto text = Dir::open(join_path(top(), directory)).read(ignore_file_name);
      auto lines = rules.outer[directory].lines();
      append(lines, pattern_lines(text.value_or("")));
      rules.outer[directory] = Patterns(lines, config_.is_true("core.ignorecase"));
      directory = join_path(directory, take_until(rest, '/'));
    }
    return rules;
  }

 private:
  Repository(const std::string& dir, Git at_top, std::string git_dir)
      : prefix_(relative_to(dir, at_top.cwd)),
        git_(std::move(at_top)),
        git_dir_(std::move(git_dir)) {
    const auto common = chomp(read_own_file(git_dir_ + "/commondir"));
    common_dir_ = common.empty() ? git_dir_ : resolve_path(setting_path(common, git_dir_));
    git_ = git_.with("GIT_DIR", git_dir_).with("GIT_WORK_TREE", top());
    config_ = Config(git_);
    // Writing the index can compare a working file, and that would run its filter.
    for (const auto& name : config_.names_in("filter")) {
      for (const char* part : {".clean", ".smudge", ".process"})
        git_.settings["filter." + name + part] = "";
      git_.settings["filter." + name + ".required"] = "false";
    }
    for (const auto& name : config_.names_in("hook"))
      git_.settings["hook." + name + ".enabled"] = "false";
  }

  [[nodiscard]] std::vector<std::string> paths_from(Args command) const {
    append(command, {"--", is_top() ? "." : prefix_});
    auto paths = split(git_(command), '\0');
    for (auto& path : paths) path = std::string(relative_to(path, prefix_));
    return paths;
  }

  std::string prefix_;
  Git git_;
  std::string git_dir_;
  std::string common_dir_;
  Config config_;
};

/// `spec` under the ignore rules of `around`, the repository that the resolved `directory` belongs
/// to if there is one, and of each repository that a scan finds in it.
inline FilterSpec with_git_rules(FilterSpec spec, const std::string& directory,
                                 const std::optional<Repository>& around,
                                 const std::stop_token& stop) {
  if (around) spec.rules = around->ignore_rules();
  // One that this git cannot read has no rules or index to offer, and blocks nothing.
  const auto ask =
      [=](const std::string& inner,
          auto question) -> std::optional<std::invoke_result_t<decltype(question), Repository>> {
    try {
      if (const auto nested = Repository::at(join_path(directory, inner), stop))
        return std::invoke(question, *nested);
    } catch (const Error& error) {
      if (error.errc() != Errc::git_failed) throw;
    }
    return std::nullopt;
  };
  spec.nested_rules = [=](const std::string& inner) {
    return ask(inner, &Repository::private_rules);
  };
  spec.tracked = [=](const std::string& inner) {
    if (inner.empty()) return around ? around->tracked() : Args{};
    auto paths = ask(inner, &Repository::indexed).value_or(Args{});
    for (auto& path : paths) path = join_path(inner, path);
    return paths;
  };
  return spec;
}

/// The same, but the directory's own ignore files count also where it is in no repository.
inline FilterSpec ignore_filter(const std::string& directory, FilterSpec spec,
                                const std::stop_token& stop) {
  spec.rules.outer.emplace("", Patterns());
  return with_git_rules(std::move(spec), resolve_path(directory), Repository::find(directory, stop),
                        stop);
}

}  // namespace sandsync::detail::git
