#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "arguments.hpp"

namespace sandsync::cli {

inline constexpr std::string_view overview =
    R"(sandsync moves a workspace into a sandbox and brings the sandbox's work back.

Usage:
  sandsync run     DIR TARGET -- COMMAND...  stage, run with live output, restore
  sandsync stage   DIR TARGET...             make the sandbox hold DIR; only changes travel
  sandsync watch   DIR TARGET                keep both sides in step until interrupted
  sandsync diff    DIR TARGET...             show what restore would do
  sandsync restore DIR TARGET...             bring the sandbox's changes back
  sandsync undo    DIR TARGET                take the last restore back
  sandsync status  DIR TARGET                what each side changed, and open conflicts
  sandsync resolve DIR TARGET --take WHO     close open conflicts
  sandsync save    DIR TARGET                record the sandbox as a revision
  sandsync log     DIR TARGET                list the revisions
  sandsync rewind  DIR TARGET --to N         make DIR hold a revision
  sandsync clean   DIR TARGET                remove sandsync's own files from the sandbox
  sandsync push    PATH TARGET               copy one file or tree in, keeping no state
  sandsync pull    TARGET PATH               copy one file or tree out, keeping no state
  sandsync apply   FILE TARGET               run operations given as JSON
  sandsync doctor  TARGET                    show what the sandbox offers
  sandsync state   list|remove               show or remove saved state
  sandsync serve --stdio                     JSON-RPC, for programs in other languages
  sandsync completion bash|zsh|fish          print a shell's completion script
  sandsync manual                            print the manual page
  sandsync --version

After one stage, DIR and TARGET may be left out anywhere in the workspace.

Examples:
  sandsync run . /tmp/box -- make test
  sandsync run . exec:/work --exec 'docker exec -i box' --binary -- make test
  sandsync stage . dev@build-host:/srv/work
  sandsync run --tty --watch -- ./agent

Exit status: 0 done; 1 failed, nothing lost; 2 wrong usage; 3 conflicts.
'sandsync COMMAND --help' lists a command's options.
)";

inline constexpr std::string_view target_help = R"(TARGET is one of:
  /path, ./path                    a directory on this machine; commands run with no isolation
  exec:/path --exec 'PREFIX'       whatever 'PREFIX sh -c SCRIPT' reaches
  ssh://[user@]host[:port]/path    SSH, also written [user@]host:/path
  http://host:port/TASK            a sandbox server's worktree, created if needed
  s3://bucket/prefix, store:/dir   an object store, for push and pull; S3 reads AWS_* variables
)";

inline constexpr std::string_view short_form_help =
    R"(Without DIR and TARGET, a command uses the workspace that holds the current directory, and its only
sandbox or the one that --id names.
)";

struct VerbHelp {
  Verb verb;
  std::string_view name;
  std::string_view operands;
  std::string_view description;
  std::string_view examples;
};

struct OptionHelp {
  std::string name{};
  std::string letter{};  ///< Such as "-q", or empty.
  std::string value{};   ///< What it is called. Empty for a flag.
  std::string help{};
  std::string group{};
  Words choices{};

  bool operator==(const OptionHelp&) const = default;
};

struct CommandHelp {
  VerbHelp verb;
  std::vector<OptionHelp> options{};
};

inline std::string usage_of(const VerbHelp& verb) {
  return "sandsync " + std::string(verb.name) + (verb.operands.empty() ? "" : " ") +
         std::string(verb.operands);
}

inline constexpr std::array<VerbHelp, 21> verbs{{
    {Verb::run, "run", "DIR TARGET [OPTION...] -- COMMAND...",
     R"(Stages DIR, runs COMMAND in the sandbox with live output, and restores, also after a failure or
Ctrl-C. COMMAND's words arrive as they are; for pipes and variables, use sh -c. It has no input
without --stdin or --tty. With --targets, it runs in each sandbox, into --to-ref or --to-dir.
The exit status is the command's own; 3 when that was 0 and the restore conflicted; 125 when the
sync failed.)",
     R"(  sandsync run . /tmp/box -- make test
  sandsync run . dev@build-host:/srv/work --env CI=1 -- sh -c 'make && make check'
  sandsync run . exec:/work --exec 'docker exec -i box' --checkpoint 60 -- ./agent
  sandsync run --tty --watch -- ./agent
  sandsync run . --targets fleet.jsonl --to-ref try --stdin -- ./agent < prompt.txt)"},
    {Verb::stage, "stage", "DIR TARGET... [OPTION...]",
     R"(Makes the sandbox hold DIR. Later stages send only what changed, and keep work in the sandbox that
was not restored yet. If both sides changed a path, nothing is sent and the exit status is 3.)",
     R"(  sandsync stage . /tmp/box --exclude '*.log'
  sandsync stage . exec:/work --exec 'kubectl exec -i pod --' --asset skills=./skills
  sandsync stage . --targets fleet.jsonl --jobs 16
  sandsync stage . /tmp/box --dry-run)"},
    {Verb::watch, "watch", "DIR TARGET [OPTION...]",
     R"(Keeps both sides in step, commits included, until Ctrl-C. It stages first, tries again after a
failure, and ends with a last round each way. The exit status is 3 if conflicts are open then.
--json prints a line for each round, and the last restore's report as the last line.)",
     R"(  sandsync watch . dev@build-host:/srv/work
  sandsync watch --max-delete 50)"},
    {Verb::diff, "diff", "DIR TARGET... [OPTION...]",
     "Shows what restore would do, and changes nothing in DIR.",
     R"(  sandsync diff . /tmp/box
  sandsync diff . /tmp/box --patch > work.patch
  sandsync diff . /tmp/box --since start --patch)"},
    {Verb::restore, "restore", "DIR TARGET... [OPTION...]",
     R"(Brings the sandbox's changes into DIR, and can be repeated. Where edits do not merge, both versions
are kept and the exit status is 3. Several sandboxes need --to-dir or --to-ref, and each gets its
own name under that.)",
     R"(  sandsync restore . /tmp/box
  sandsync restore . /tmp/box --only 'reports/**'
  sandsync restore . --targets fleet.jsonl --to-ref refs/heads/attempt)"},
    {Verb::undo, "undo", "DIR TARGET [OPTION...]",
     R"(Takes the last restore from this sandbox back, unless that would overwrite later edits. The sandbox
is not contacted.)",
     "  sandsync undo . /tmp/box"},
    {Verb::status, "status", "DIR TARGET [OPTION...]",
     R"(Shows what each side has changed, the open conflicts, and whether any work is only in the sandbox.
It changes nothing, and its exit status is 0 also when there are conflicts.)",
     "  sandsync status . /tmp/box"},
    {Verb::resolve, "resolve", "DIR TARGET --take host|sandbox [OPTION...]",
     R"(Closes the conflicts that restores left open: one side's version stays, and the copy or the markers
go. The other version is kept in a revision. The sandbox is not contacted.)",
     R"(  sandsync resolve . /tmp/box --take host
  sandsync resolve . /tmp/box --take sandbox --only src/main.c)"},
    {Verb::save, "save", "DIR TARGET [OPTION...]",
     R"(Records the sandbox's files and commits as a revision, and leaves DIR's files and branch alone.
'stage --from' rolls the sandbox back to it, or starts others from it.)",
     R"(  sandsync save . /tmp/box
  sandsync stage . /tmp/other --from 7)"},
    {Verb::log, "log", "DIR TARGET [OPTION...]",
     R"(Lists the revisions of DIR, from all of its sandboxes, oldest first: number, time, kind, paths
added, modified and deleted, commit and sandbox. The sandbox is not contacted.)",
     "  sandsync log . /tmp/box"},
    {Verb::rewind, "rewind", "DIR TARGET --to N [OPTION...]",
     R"(Makes DIR hold revision N, with its git commit. What DIR held before becomes a revision first, so a
rewind can be rewound. The sandbox is not contacted; the next stage sends it the difference.)",
     R"(  sandsync rewind . /tmp/box --to 7
  sandsync rewind . /tmp/box --to 7 --only notes.txt
  sandsync rewind . /tmp/box --to start --to-dir /tmp/as-it-was)"},
    {Verb::clean, "clean", "DIR TARGET [OPTION...]",
     R"(Removes sandsync's own files from the sandbox, with assets and projects. The workspace's files
stay there. It refuses while any work is only in the sandbox.)",
     "  sandsync clean . /tmp/box"},
    {Verb::push, "push", "PATH TARGET [OPTION...]",
     R"(Copies one file or tree into the sandbox, keeping no state. A tree's contents are merged into
TARGET. A file goes inside a TARGET that is a directory or ends in a slash, and else becomes it.)",
     R"(  sandsync push data dev@build-host:/srv/data
  sandsync push config.toml exec:/etc/agent/ --exec 'docker exec -i box'
  sandsync push . s3://bucket/run-1 --exclude node_modules)"},
    {Verb::pull, "pull", "TARGET PATH [OPTION...]",
     R"(Copies one file or tree out of the sandbox, keeping no state. A tree's contents are merged into
PATH. A file goes inside a PATH that is a directory or ends in a slash, and else becomes it.)",
     R"(  sandsync pull dev@build-host:/srv/work/reports reports --max-bytes 1G
  sandsync pull s3://bucket/run-1 results --only reports)"},
    {Verb::apply, "apply", "FILE TARGET --source-root DIR [OPTION...]",
     R"(Runs the operations in FILE, or on standard input when FILE is -. Sandbox paths must be under
TARGET's path and host paths under a --source-root; otherwise nothing is done. FILE holds:
  [{"operationId": "setup",
    "files": [{"sourcePath": "/home/me/app", "targetPath": "/work/app", "kind": "directory"}],
    "postUploadCommands": [{"command": "make", "cwd": "/work/app", "timeoutMs": 60000}]}])",
     R"(  sandsync apply in.json dev@build-host:/work --source-root /home/me
  sandsync apply out.json dev@build-host:/work --source-root results --out)"},
    {Verb::doctor, "doctor", "TARGET [OPTION...]",
     "Shows what the sandbox offers, what sandsync will use, and what would make it faster.",
     R"(  sandsync doctor exec:/work --exec 'docker exec -i box'
  sandsync doctor exec:/work --exec './my-provider --' --check)"},
    {Verb::state_list, "state list", "[DIR] [OPTION...]",
     "Lists the saved state of each sandbox, or of those that DIR was staged to.",
     "  sandsync state list"},
    {Verb::state_remove, "state remove", "[ENTRY...] [OPTION...]",
     R"(Removes saved state, with the last restore's undo and the losing versions that are kept there. A
workspace's revisions go with its last sandbox. No sandbox is touched.
ENTRY is a name or a sandbox id that 'sandsync state list' shows.)",
     R"(  sandsync state remove /tmp/box
  sandsync state remove --older-than 30)"},
    {Verb::serve, "serve", "--stdio",
     R"(Offers the library as JSON-RPC 2.0, one message a line, until standard input ends. The Python and
Node packages use it; protocol.md in the manual describes it for other languages.)",
     "  sandsync serve --stdio"},
    {Verb::completion, "completion", "bash|zsh|fish",
     "Prints a shell's completion script. The packages install all three.",
     R"(  sandsync completion bash > ~/.local/share/bash-completion/completions/sandsync
  sandsync completion fish > ~/.config/fish/completions/sandsync.fish)"},
    {Verb::manual, "manual", "", "Prints the manual page, as roff.",
     "  sandsync manual | man -l -"},
}};

}  // namespace sandsync::cli
