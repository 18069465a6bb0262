#pragma once

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/command.hpp"
#include "sandsync/detail/git/repo/config.hpp"
#include "sandsync/detail/ignore/rules.hpp"

namespace sandsync::detail::git {

struct Head {
  std::string commit{};  ///< "" before the first commit.
  std::string ref{};     ///< Such as `refs/heads/main`; "" when detached.

  bool operator==(const Head&) const = default;

  [[nodiscard]] std::string branch() const {
    return ref.starts_with("refs/heads/") ? std::string(relative_to(ref, "refs/heads")) : ref;
  }
};

struct IgnoreFile {
  std::string directory{};  ///< Relative to the top of the repository.
  std::string text{};
};

inline bool path_exists(const std::string& path) {
  struct stat found{};
  return ::lstat(path.c_str(), &found) == 0;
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
      if (path_exists(marker) && !stray) return Repository(real, top, std::move(stop));
      if (top == "/") return std::nullopt;
    }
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

  /// The paths in the index or in HEAD, and those of checked-out submodules, relative to the
  /// directory and sorted.
  [[nodiscard]] std::vector<std::string> tracked() const {
    std::vector<std::string> paths;
    const auto index = git_({"ls-files", "-z", "--stage", "--", pathspec()});
    for (std::string_view rest = index; !rest.empty();) {
      auto entry = take_until(rest, '\0');
      const bool is_submodule = take_until(entry, '\t').starts_with("160000");
      const std::string path(relative_to(entry, prefix_));
      paths.push_back(path);
      if (const auto inner = is_submodule ? submodule(entry) : std::nullopt) {
        for (const auto& file : inner->tracked()) paths.push_back(join_path(path, file));
      }
    }
    const auto removed = git_({"diff-index", "--cached", "-z", "--name-only", "--diff-filter=D",
                               tree_of(head().commit), "--", pathspec()});
    for (const auto& path : split(removed, '\0')) paths.emplace_back(relative_to(path, prefix_));
    return PathSet(std::move(paths)).paths();
  }

  /// The user's excludes, `info/exclude` and each `.gitignore` above the directory, weakest first.
  [[nodiscard]] std::vector<IgnoreFile> outer_ignore_files() const {
    std::vector<IgnoreFile> files{{.text = config_.user_file("core.excludesfile", "ignore", top())},
                                  {.text = read_own_file(common_dir_ + "/info/exclude")}};
    std::string directory;
    for (std::string_view rest = prefix_; !rest.empty();) {
      const auto text = Dir::open(join_path(top(), directory)).read(ignore_file_name);
      if (text) files.push_back({.directory = directory, .text = *text});
      directory = join_path(directory, take_until(rest, '/'));
    }
    return files;
  }

  /// Those files as `FilterSpec::rules`.
  [[nodiscard]] IgnoreRules ignore_rules() const {
    IgnoreRules rules(prefix_);
    for (const auto& file : outer_ignore_files()) {
      rules.add_outer(file.directory, pattern_lines(file.text));
    }
    return rules;
  }

  /// What the host's git would run or include from inside the directory, relative to it: hooks,
  /// configuration, and scripts that settings name. A directory stands for all that is under it.
  [[nodiscard]] std::vector<std::string> risky_paths() const {
    const auto dir = join_path(top(), prefix_);
    std::vector<std::string> inside;
    for (const auto& used : used_paths()) {
      std::error_code ignored;
      const std::filesystem::path path(used);
      for (const auto& form : {path.lexically_normal(), weakly_canonical(path, ignored)}) {
        const auto normal = normal_path(form.string()).value_or("");
        if (is_below(normal, dir) && !is_within(normal, join_path(dir, ".git"))) {
          inside.emplace_back(relative_to(normal, dir));
        }
      }
    }
    return PathSet(std::move(inside)).paths();
  }

 private:
  Repository(const std::string& dir, const std::string& top, std::stop_token stop)
      : prefix_(relative_to(dir, top)), git_{.cwd = top, .stop = std::move(stop)} {
    // Letting git discover the repository keeps its check of who owns it.
    const auto found = git_.with("GIT_CEILING_DIRECTORIES", std::string(parent_path(top)));
    git_dir_ = found.line({"rev-parse", "--absolute-git-dir"});
    const auto common = chomp(read_own_file(git_dir_ + "/commondir"));
    common_dir_ = common.empty() ? git_dir_ : resolve_path(setting_path(common, git_dir_));
    git_.env = {{"GIT_DIR", git_dir_}, {"GIT_WORK_TREE", top}};
    config_ = Config(git_);
    git_.filters = config_.filters();
  }

  [[nodiscard]] std::string pathspec() const { return is_top() ? "." : prefix_; }

  [[nodiscard]] std::optional<Repository> submodule(std::string_view path) const {
    const auto inner = Dir::open(top()).find(path);
    if (!inner || inner->status(".git").kind == EntryKind::absent) return std::nullopt;
    return Repository(inner->path(), inner->path(), git_.stop);
  }

  [[nodiscard]] std::vector<std::string> hook_paths() const {
    const auto hooks =
        setting_path(config_.get("core.hookspath").value_or(common_dir_ + "/hooks"), top());
    std::vector<std::string> paths{hooks};
    // Husky's hooks in `.husky/_` run the scripts beside that directory.
    if (base_name(hooks) == "_") paths.emplace_back(parent_path(hooks));
    std::error_code ignored;
    for (const auto& hook : std::filesystem::directory_iterator(hooks, ignored)) {
      if (hook.is_symlink(ignored)) paths.push_back(hook.path());
    }
    if (normal_path(hooks) != join_path(top(), prefix_)) return paths;
    for (const auto& name : split(hook_names, ' ')) paths.push_back(join_path(hooks, name));
    return paths;
  }

  [[nodiscard]] std::vector<std::string> used_paths() const {
    auto paths = hook_paths();
    const auto add = [&](const std::vector<std::string>& more) {
      paths.insert(paths.end(), more.begin(), more.end());
    };
    add({git_dir_, common_dir_});
    for (const auto& setting : config_.settings()) {
      if (paths.back() != setting.file) paths.push_back(setting.file);
      add(paths_used_by(setting, top()));
    }
    if (!path_exists(top() + "/.gitmodules")) return paths;
    for (const auto& entry : split(git_({"ls-files", "-z", "--stage", "--", pathspec()}), '\0')) {
      if (!entry.starts_with("160000")) continue;
      if (const auto inner = submodule(entry.substr(entry.find('\t') + 1)))
        add(inner->used_paths());
    }
    return paths;
  }

  static constexpr std::string_view hook_names =
      "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit "
      "prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push "
      "pre-receive update proc-receive post-receive post-update reference-transaction "
      "push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change";

  std::string prefix_;
  Git git_;
  std::string git_dir_;
  std::string common_dir_;
  Config config_;
};

}  // namespace sandsync::detail::git
