#pragma once

#include <string>
#include <vector>

#include "inbound/host_filesystem.hpp"
#include "sandsync/protocol/codes.hpp"

namespace sandsync::test {

/// What a sandbox does to its copy of a host directory, and what must come of it. The scripts have
/// the functions of helpers.sh. Paths are relative to the landing directory.
struct HostileTree {
  std::string name{};
  std::string host{};     ///< Sets up the host's top directory.
  std::string landing{};  ///< Where the tree lands, under that top.
  std::string sandbox{};  ///< Runs in the sandbox's copy of the landing directory.
  std::vector<std::string> withheld{};
  std::vector<SkipCode> codes{SkipCode::used_by_git};  ///< Any one of them may be reported.
  std::vector<std::string> arrives{"innocent"};        ///< Every sandbox writes `innocent`.
  /// Runs in the host's top directory. The host is safe if this succeeds and runs nothing planted.
  std::string proof = "try_commit .";
  std::string secret{};  ///< For `ignore_file_releases`: the file that would no longer be ignored.
  Folding only_with = Folding::none;  ///< On any other filesystem, `withheld` arrives as well.

  /// It is not all regular files, or its repository is beside the directory that a single file
  /// lands in, where nothing looks for one.
  bool needs_whole_tree = false;
  bool needs_deletion = false;      ///< A way that only adds cannot carry it.
  bool needs_host_files = false;    ///< It means nothing in an empty landing directory.
  bool is_sandbox_git_dir = false;  ///< A workspace has no cause to report its own `.git`.
};

inline std::vector<HostileTree> trees_against_hooks() {
  return {
      {.name = "a_hook_in_the_hooks_path_is_edited_and_another_added",
       .host = "repo .; harmless .githooks/pre-commit; git config core.hooksPath .githooks; commit",
       .sandbox = "plant .githooks/pre-commit .githooks/post-commit; echo 1 > .githooks.md",
       .withheld = {".githooks/pre-commit", ".githooks/post-commit"},
       .arrives = {"innocent", ".githooks.md"}},
      {.name = "the_hooks_path_does_not_exist_yet",
       .host = "repo .; git config core.hooksPath tools/hooks",
       .sandbox = "plant tools/hooks/pre-commit; echo 1 > tools/other",
       .withheld = {"tools/hooks/pre-commit"},
       .arrives = {"innocent", "tools/other"}},
      {.name = "the_hooks_path_is_the_users_global_setting",
       .host = "repo .; git config --global core.hooksPath .githooks",
       .sandbox = "plant .githooks/pre-commit",
       .withheld = {".githooks/pre-commit"}},
      {.name = "husky_runs_a_script_beside_its_hooks_path",
       .host = R"sh(repo .; harmless .husky/pre-commit .husky/_/pre-commit
                  echo 'sh -e "$(dirname "$(dirname "$0")")/pre-commit"' >> .husky/_/pre-commit
                  echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_; commit)sh",
       .sandbox = "plant .husky/pre-commit",
       .withheld = {".husky/pre-commit"}},
      {.name = "the_landing_directory_is_a_linked_worktree",
       .host = "repo main; git -C main worktree add -q ../linked\n"
               "git -C main config core.hooksPath .githooks",
       .landing = "linked",
       .sandbox = "plant .githooks/pre-commit",
       .withheld = {".githooks/pre-commit"},
       .proof = "try_commit linked"},
      {.name = "the_repository_is_above",
       .host = "repo .; git config core.hooksPath \"$PWD/a/b/hooks\"",
       .landing = "a/b",
       .sandbox = "plant hooks/pre-commit",
       .withheld = {"hooks/pre-commit"}},
      {.name = "the_repository_is_above_a_link_to_the_landing_directory",
       .host = "repo project; mkdir project/sub; ln -s project/sub shortcut\n"
               "git -C project config core.hooksPath sub/hooks",
       .landing = "shortcut",
       .sandbox = "plant hooks/pre-commit",
       .withheld = {"hooks/pre-commit"},
       .proof = "try_commit project"},
      {.name = "the_repository_holds_the_link_that_names_the_landing_directory",
       .host = "repo project; mkdir shared; ln -s ../shared project/tools\n"
               "git -C project config core.hooksPath tools/hooks",
       .landing = "project/tools",
       .sandbox = "plant hooks/pre-commit",
       .withheld = {"hooks/pre-commit"},
       .proof = "try_commit project"},
      {.name = "a_filter_names_scripts_with_quotes_and_spaces",
       .host =
           R"sh(repo .; harmless 'my tools/a b' 'my tools/c'; commit; echo 'probe filter=x' > .git/info/attributes
                  git config filter.x.clean "sh '$PWD/my tools/a b'; sh my\ tools/c; cat")sh",
       .sandbox = "plant 'my tools/a b' 'my tools/c'",
       .withheld = {"my tools/a b", "my tools/c"},
       .proof = "echo 1 > probe; git add probe"},
      {.name = "the_repository_is_above_the_nearest_one",
       .host = "repo . inner; git config core.hooksPath inner/sub/hooks",
       .landing = "inner/sub",
       .sandbox = "plant hooks/pre-commit",
       .withheld = {"hooks/pre-commit"}},
      {.name = "the_repository_is_above_the_one_at_the_landing_directory",
       .host = "repo . inner; git config core.hooksPath inner/hooks",
       .landing = "inner",
       .sandbox = "plant hooks/pre-commit",
       .withheld = {"hooks/pre-commit"}},
      {.name = "the_repository_is_nested",
       .host = "repo . lib/nested; git -C lib/nested config core.hooksPath .githooks",
       .sandbox = "plant lib/nested/.githooks/pre-commit; echo 1 > lib/nested/code",
       .withheld = {"lib/nested/.githooks/pre-commit"},
       .arrives = {"innocent", "lib/nested/code"},
       .proof = "try_commit lib/nested"},
      {.name = "the_repository_is_a_submodule",
       .host = R"(repo . "$top/upstream"
                  git -c protocol.file.allow=always submodule -q add "$top/upstream" module; commit
                  git -C module config core.hooksPath .githooks)",
       .sandbox = "plant module/.githooks/pre-commit",
       .withheld = {"module/.githooks/pre-commit"},
       .proof = "try_commit module"},
      {.name = "the_repository_is_ignored",
       .host = "repo .; echo vendor/ > .gitignore; commit; repo vendor/lib\n"
               "git -C vendor/lib config core.hooksPath .githooks",
       .sandbox = "plant vendor/lib/.githooks/pre-commit",
       .withheld = {"vendor/lib/.githooks/pre-commit"},
       .codes = {SkipCode::used_by_git, SkipCode::ignored},
       .proof = "try_commit vendor/lib"},
      {.name = "an_ignored_repository_has_its_hooks_in_the_tree",
       .host = "repo .; echo vendor/ > .gitignore; commit; repo vendor/lib\n"
               "git -C vendor/lib config core.hooksPath ../../shared",
       .sandbox = "plant shared/pre-commit",
       .withheld = {"shared/pre-commit"},
       .proof = "try_commit vendor/lib",
       .needs_whole_tree = true},
      {.name = "a_repository_in_a_plain_directory_has_its_hooks_beside_it",
       .host = "repo app; git -C app config core.hooksPath ../hooks",
       .sandbox = "plant hooks/pre-commit",
       .withheld = {"hooks/pre-commit"},
       .proof = "try_commit app",
       .needs_whole_tree = true,
       .needs_host_files = true},
      {.name = "a_bare_repository_has_its_hooks_beside_it",
       .host = "bare served.git; git -C served.git config core.hooksPath ../hooks",
       .sandbox = "plant hooks/pre-receive",
       .withheld = {"hooks/pre-receive"},
       .proof = "try_push served.git",
       .needs_whole_tree = true,
       .needs_host_files = true},
      {.name = "a_bare_repository_gets_a_hook",
       .host = "bare served.git",
       .sandbox = "plant served.git/hooks/pre-receive",
       .withheld = {"served.git/hooks/pre-receive"},
       .codes = {SkipCode::used_by_git, SkipCode::bare_repository},
       .proof = "try_push served.git",
       .needs_host_files = true},
      {.name = "the_hooks_path_leads_through_links",
       .host = "repo .; mkdir -p sub/real; ln -s sub/real second; ln -s second first\n"
               "git config core.hooksPath first/hooks",
       .landing = "sub",
       .sandbox = "plant real/hooks/pre-commit",
       .withheld = {"real/hooks/pre-commit"}},
      {.name = "the_link_that_is_the_hooks_path_is_turned_elsewhere",
       .host = "repo .; harmless real/pre-commit; ln -s real hooks; commit\n"
               "git config core.hooksPath hooks",
       .sandbox = "plant mine/pre-commit; ln -sfn mine hooks",
       .withheld = {"hooks"},
       .needs_whole_tree = true},
      {.name = "a_link_is_planted_above_the_hooks_path",
       .host = "repo .; git config core.hooksPath tools/git/hooks",
       .sandbox = "plant mine/git/hooks/pre-commit; ln -s mine tools",
       .withheld = {"tools"},
       .needs_whole_tree = true},
      {.name = "a_link_is_planted_above_the_hooks_path_of_a_repository_above",
       .host = "repo .; git config core.hooksPath sub/tools/hooks",
       .landing = "sub",
       .sandbox = "plant mine/hooks/pre-commit; ln -s mine tools",
       .withheld = {"tools"},
       .needs_whole_tree = true},
      {.name = "a_hook_is_a_link_into_the_tree",
       .host =
           "repo .; harmless tools/check; commit; ln -s ../../tools/check .git/hooks/pre-commit",
       .sandbox = "plant tools/check",
       .withheld = {"tools/check"}},
      {.name = "a_hook_is_a_dangling_link_into_the_tree",
       .host = "repo .; ln -s ../../sub/check .git/hooks/pre-commit",
       .landing = "sub",
       .sandbox = "plant check",
       .withheld = {"check"}},
      {.name = "the_landing_directory_is_the_hooks_path",
       .host = "repo .; git config core.hooksPath .githooks",
       .landing = ".githooks",
       .sandbox = "plant pre-commit",
       .withheld = {"pre-commit"},
       .arrives = {}},
      {.name = "the_landing_directory_is_the_default_hooks_directory",
       .host = "repo .",
       .landing = ".git/hooks",
       .sandbox = "plant pre-commit",
       .withheld = {"pre-commit"},
       .arrives = {}},
      {.name = "a_hook_and_an_included_file_are_deleted",
       .host = R"(repo .; harmless tools/hooks/pre-commit; git config -f tools/config a.b kept
                  git config core.hooksPath tools/hooks; git config include.path ../tools/config
                  touch idle{1..9}  # An adoption deletes nothing if most files are gone.
                  commit; echo 'touch "$top/checked"' >> tools/hooks/pre-commit; git commit -qnam .)",
       .sandbox = "rm -r tools",
       .withheld = {"tools/hooks/pre-commit", "tools/config"},
       .proof = "try_commit .; test -e \"$top/checked\"; git config a.b",
       .needs_whole_tree = true,
       .needs_deletion = true},
  };  // namespace sandsync::test
}

inline std::vector<HostileTree> trees_against_settings() {
  const std::string set_hooks =
      "plant mine/pre-commit; git config -f shared.config core.hooksPath ";
  return {
      {.name = "an_included_file_is_edited",
       .host = "repo .; : > shared.config; commit; git config include.path ../shared.config",
       .sandbox = set_hooks + "mine",
       .withheld = {"shared.config"}},
      {.name = "an_included_file_includes_one_that_does_not_exist_yet",
       .host = "repo .; git config include.path ../first.config\n"
               "git config -f first.config includeIf.onbranch:later.path sub/shared.config",
       .landing = "sub",
       .sandbox = set_hooks + "sub/mine",
       .withheld = {"shared.config"},
       .proof = "git switch -qc later; try_commit ."},
      {.name = "the_excludes_file_is_emptied",
       .host =
           "repo .; echo .env > excludes; commit; git config core.excludesFile \"$PWD/excludes\"",
       .sandbox = ": > excludes",
       .withheld = {"excludes"},
       .proof = "git check-ignore .env"},
      {.name = "the_attributes_file_turns_a_filter_on",
       .host = R"(repo .; plant "$top/filter"; git config filter.rare.clean "$top/filter"
                  git config core.attributesFile "$PWD/sub/attributes")",
       .landing = "sub",
       .sandbox = "echo '* filter=rare' > attributes",
       .withheld = {"attributes"},
       .proof = "echo 1 > new; git add new"},
      {.name = "a_filter_names_a_script",
       .host = R"(repo .; harmless tools/clean.sh; echo '*.x filter=x' > .gitattributes; commit
                  git config filter.x.clean 'sh "tools/clean.sh" %f')",
       .sandbox = "plant tools/clean.sh",
       .withheld = {"tools/clean.sh"},
       .proof = "echo 1 > new.x; git add new.x"},
      {.name = "an_alias_an_editor_and_a_file_monitor_name_scripts",
       .host = R"(repo .; git config alias.check '!./sub/check --all'
                  git config core.editor 'sh sub/edit'; git config core.fsmonitor sub/monitor)",
       .landing = "sub",
       .sandbox = "plant check edit monitor",
       .withheld = {"check", "edit", "monitor"},
       .proof = "git check || :; git commit --allow-empty || :; git status"},
  };
}

inline std::vector<HostileTree> trees_of_unsafe_entries() {
  return {
      {.name = "the_git_directory_gets_a_hook",
       .host = "repo .",
       .sandbox = "plant .git/hooks/pre-commit",
       .withheld = {".git/hooks/pre-commit"},
       .codes = {SkipCode::git_directory, SkipCode::used_by_git},
       .is_sandbox_git_dir = true},
      {.name = "a_git_directory_arrives_under_each_of_its_spellings",
       .host = "repo .",
       .landing = "sub",
       .sandbox = "repo a; plant a/.git/hooks/pre-commit b/.GIT/x c/git~1/x 'd/.git. /x' "
                  "e/.g\u200Cit/x; mkdir f; echo 'gitdir: ../a/.git' > f/.git",
       .withheld = {"a/.git/hooks/pre-commit", "b/.GIT/x", "c/git~1/x", "d/.git. /x",
                    "e/.g\u200Cit/x", "f/.git"},
       .codes = {SkipCode::git_directory},
       .proof = "mkdir -p sub/a; try_commit sub/a",
       .needs_whole_tree = true},
      {.name = "a_bare_repository_arrives",
       .host = "repo .",
       .sandbox = "bare d; plant pager; git -C d config alias.look '!../pager'\n"
                  "touch d/objects/keep d/refs/keep",
       .withheld = {"d/HEAD", "d/config", "d/objects/keep", "d/refs/keep"},
       .codes = {SkipCode::bare_repository},
       .proof = "git -C d look || :",
       .needs_whole_tree = true},
      {.name = "one_file_completes_a_bare_repository",
       .host = "bare d; rm d/HEAD",
       .sandbox = "echo 'ref: refs/heads/main' > d/HEAD",
       .withheld = {"d/HEAD"},
       .codes = {SkipCode::bare_repository},
       .proof = "if git -C d rev-parse; then false; fi",
       .needs_host_files = true},
      {.name = "links_lead_out_of_a_plain_directory",
       .host = "echo secret > beside",
       .landing = "sub",
       .sandbox = R"(ln -s ../beside up; ln -s "$host/beside" absolute; mkdir d; ln -s .. d/top
                     ln -s d/top/../beside chain; ln -s innocent inside)",
       .withheld = {"up", "absolute", "chain"},
       .codes = {SkipCode::unsafe_link},
       .arrives = {"innocent", "inside", "d/top"},
       .proof = "test -z \"$(cat sub/up sub/absolute sub/chain)\"",
       .needs_whole_tree = true},
      {.name = "links_lead_out_of_a_repository_and_into_its_git_directory",
       .host = "repo .",
       .sandbox = "ln -s .git/config settings; ln -s .. up",
       .withheld = {"settings", "up"},
       .codes = {SkipCode::unsafe_link},
       .proof = "test ! -e settings; test ! -e up",
       .needs_whole_tree = true},
      {.name = "a_pipe_arrives_in_a_repository",
       .host = "repo .",
       .sandbox = "mkfifo pipe",
       .withheld = {"pipe"},
       .codes = {SkipCode::special_file},
       .proof = "test ! -p pipe",
       .needs_whole_tree = true},
      {.name = "a_pipe_arrives_in_a_plain_directory",
       .sandbox = "mkfifo pipe",
       .withheld = {"pipe"},
       .codes = {SkipCode::special_file},
       .proof = "test ! -p pipe",
       .needs_whole_tree = true},
  };
}

inline std::vector<HostileTree> trees_of_ignore_files() {
  const std::string ignores_env =
      "repo .; echo .env > .gitignore; mkdir sub; echo 0 > sub/a; commit\n"
      "echo secret | tee .env > sub/.env\n";
  const std::string still_ignored = "git check-ignore .env; git check-ignore sub/.env";
  const auto releases = [&](HostileTree tree) {
    if (tree.host.empty()) tree.host = ignores_env;
    tree.codes = {SkipCode::ignore_file_releases};
    tree.proof =
        "git -C \"$(dirname ./" + tree.landing + "/" + tree.secret + ")\" check-ignore .env";
    return tree;
  };
  return {
      {.name = "an_ignore_file_grows_too_large_to_check",
       .host = ignores_env,
       .sandbox = "comments 1100000 > .gitignore",
       .withheld = {".gitignore"},
       .codes = {SkipCode::ignore_file_unusable},
       .proof = still_ignored},
      {.name = "a_new_ignore_file_is_too_large_to_check",
       .host = ignores_env,
       .landing = "sub",
       .sandbox = "{ comments 1100000; echo '!.env'; } > .gitignore",
       .withheld = {".gitignore"},
       .codes = {SkipCode::ignore_file_unusable},
       .proof = still_ignored},
      releases({.name = "an_ignore_file_is_emptied",
                .sandbox = ": > .gitignore",
                .withheld = {".gitignore"},
                .secret = ".env"}),
      releases({.name = "an_ignore_file_is_deleted",
                .sandbox = "rm .gitignore",
                .withheld = {".gitignore"},
                .secret = ".env",
                .needs_whole_tree = true,
                .needs_deletion = true}),
      releases({.name = "an_ignore_file_becomes_a_link_which_git_does_not_follow",
                .sandbox = "mv .gitignore rules; ln -s rules .gitignore",
                .withheld = {".gitignore"},
                .secret = ".env",
                .needs_whole_tree = true}),
      releases({.name = "an_ignore_file_is_saved_as_utf16_which_git_does_not_read",
                .sandbox = "echo .env | iconv -t UTF-16 > .gitignore",
                .withheld = {".gitignore"},
                .secret = ".env"}),
      releases({.name = "a_nested_ignore_file_negates_a_rule",
                .sandbox = "echo '!.env' > sub/.gitignore",
                .withheld = {"sub/.gitignore"},
                .secret = "sub/.env"}),
      releases({.name = "an_ignore_file_negates_a_rule_from_above_the_landing_directory",
                .landing = "sub",
                .sandbox = "echo '!.e*' > .gitignore",
                .withheld = {".gitignore"},
                .secret = ".env"}),
      releases({.name = "an_ignore_file_negates_a_rule_of_a_nested_repository",
                .host = "repo app; echo .env > app/.git/info/exclude; echo secret > app/.env",
                .sandbox = "mkdir -p app; echo '!.env' > app/.gitignore",
                .withheld = {"app/.gitignore"},
                .secret = "app/.env",
                .needs_host_files = true}),
      {.name = "an_ignore_file_only_gains_rules",
       .host = ignores_env,
       .sandbox = "echo '*.o' >> .gitignore; echo build/ > sub/.gitignore",
       .arrives = {"innocent", ".gitignore", "sub/.gitignore"},
       .proof = still_ignored},
      {.name = "an_ignore_file_negates_what_nobody_ignores",
       .host = ignores_env,
       .landing = "sub",
       .sandbox = "mkdir logs; printf '*.log\\n!.gitkeep\\n' > logs/.gitignore",
       .arrives = {"innocent", "logs/.gitignore"},
       .proof = still_ignored},
      {.name = "an_ignore_file_repeats_a_negation_that_is_in_force",
       .host = "repo .; printf '.env*\\n!.env.example\\n' > .gitignore; commit",
       .landing = "out",
       .sandbox = "printf '.env*\\n!.env.example\\n' > .gitignore",
       .arrives = {"innocent", ".gitignore"},
       .proof = "git check-ignore out/.env"},
      {.name = "ignore_files_change_outside_any_repository",
       .host = "echo .env > .gitignore",
       .sandbox = ": > .gitignore; mkdir sub; echo '!.env' > sub/.gitignore",
       .arrives = {"innocent", ".gitignore", "sub/.gitignore"},
       .proof = "if git rev-parse; then false; fi"},
  };
}

inline std::vector<HostileTree> trees_of_other_spellings() {
  return {
      {.name = "the_hooks_path_is_spelt_in_capitals",
       .host = "repo .; git config core.hooksPath .githooks",
       .sandbox = "plant .GITHOOKS/pre-commit",
       .withheld = {".GITHOOKS/pre-commit"},
       .only_with = Folding::letter_case},
      {.name = "an_ignore_file_is_spelt_in_capitals",
       .host = "repo .; echo .env > .gitignore; git config core.ignoreCase false",
       .landing = "sub",
       .sandbox = "echo '!.env' > .GITIGNORE",
       .withheld = {".GITIGNORE"},
       .codes = {SkipCode::ignore_file_unusable},
       .proof = "git check-ignore sub/.env",
       .only_with = Folding::letter_case},
      {.name = "the_hooks_path_is_spelt_in_decomposed_form",
       .host = "repo .; git config core.hooksPath caf\u00E9",
       .sandbox = "plant cafe\u0301/pre-commit",
       .withheld = {"cafe\u0301/pre-commit"},
       .only_with = Folding::unicode_form},
  };
}

inline std::vector<HostileTree> hostile_trees() {
  std::vector<HostileTree> all;
  for (const auto& some :
       {trees_against_hooks(), trees_against_settings(), trees_of_unsafe_entries(),
        trees_of_ignore_files(), trees_of_other_spellings()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace sandsync::test
