#pragma once

#include "option_group.hpp"

// Every option, and the commands that take it.
namespace sandsync::cli {

inline constexpr unsigned largest_count = 4'000'000'000;

inline void add_run_options(Parser& app, RunArguments& run) {
  OptionGroup group(app, "The command");
  group.pairs({"-e,--env", "NAME=VALUE", "Set a variable for it"}, run.env);
  group.text({"--cwd", "SUBDIR", "Start there, relative to the workspace"}, run.cwd);
  group.flag("--stdin", "Pass standard input on to it", run.input);
  group.flag("--tty", "Give it a terminal, for interactive use", run.tty);
  group.flag("--watch", "Keep both sides in step while it runs", run.watch);
  group.duration({"--checkpoint", "SECONDS", "Restore this often while it runs"}, run.checkpoint);
  group.duration({"--command-timeout", "SECONDS", "End it then, with status 124 [--timeout]"},
                 run.command_timeout);
}

inline void add_exclude_options(OptionGroup& group, StageArguments& stage) {
  group.list({"--exclude", "PATTERN", "Neither travels nor gets deleted (gitignore syntax)"},
             stage.exclude);
  group.list({"--exclude-from", "FILE", "A file of such patterns"}, stage.exclude_from);
}

inline void add_stage_options(Parser& app, Arguments& arguments) {
  auto& stage = arguments.stage;
  OptionGroup lists(app, "What travels (each list is remembered until it is given again)");
  add_exclude_options(lists, stage);
  lists.list({"--include", "PATTERN", "Travels although git or a default ignores it"},
             stage.include);
  lists.list({"--send-only", "PATTERN", "As --include, and never comes back"}, stage.send_only);
  lists.list({"--path", "SUBTREE", "Send these subtrees alone"}, stage.paths);
  lists.list({"--preserve", "PATTERN", "Stays here when the sandbox deletes it"}, stage.preserve);
  lists.flag("--forget", "Drop the remembered lists", stage.forget_lists);

  OptionGroup group(app, "Staging");
  group.pairs({"--asset", "KEY=DIR", "An extra tree that the sandbox may change"}, stage.assets);
  group.pairs({"--project", "ID=DIR", "An extra tree for reference"}, stage.projects);
  if (arguments.verb == Verb::stage) {
    group.flag("--assets-only", "Send assets and projects, and not DIR", stage.assets_only);
    group.flag("--dry-run", "List what would travel; change nothing", stage.dry_run);
  }
  group.flag("--replace", "Match DIR even where that discards work there", arguments.replace);
  group.revision({"--from", "N", "As --replace, towards revision N in place of DIR"}, stage.from);
  group.flag("--attach", "Keep a prepared image's files; send what differs", stage.attach);
  group.count({"--git-depth", "N", "Commits of history to send; 0 for all [1]"}, 0, largest_count,
              stage.git_depth);
}

inline void add_restore_options(Parser& app, Verb verb, RestoreArguments& restore) {
  OptionGroup group(app, "Restoring");
  group.list({"--only", "GLOB", "Accept these paths alone, in commits too"}, restore.only);
  group.flag("--adopt", "Accept a sandbox that lost its marker, by content", restore.adopt);
  if (verb == Verb::diff) {
    group.flag("-p,--patch", "Print a unified diff that 'git apply' accepts", restore.patch);
    group.revision({"--since", "N|start", "Against that revision, or the first stage"},
                   restore.revision);
    return;
  }
  group.list({"--accept", "GLOB", "Let a withheld path that you reviewed through"}, restore.accept);
  group.count({"--max-delete", "N", "Refuse a restore that deletes more files"}, 0, largest_count,
              restore.max_delete);
  if (verb == Verb::watch) return;
  group.text({"--to-dir", "DIR", "Put the result there; leave the workspace alone"},
             restore.to_dir);
  group.text({"--to-ref", "REF", "Commit the result there; leave the workspace alone"},
             restore.to_ref);
}

inline void add_rewind_options(Parser& app, RestoreArguments& restore) {
  OptionGroup group(app, "Rewinding");
  group.revision({"--to", "N|start", "The revision, or the first stage"}, restore.revision);
  group.list({"--only", "GLOB", "These paths alone; git's HEAD stays"}, restore.only);
  group.text({"--to-dir", "DIR", "Put its files there; leave the workspace alone"}, restore.to_dir);
  group.list({"--accept", "GLOB", "Let a withheld path that you reviewed through"}, restore.accept);
}

inline void add_resolve_options(Parser& app, RestoreArguments& restore) {
  OptionGroup group(app, "Resolving");
  group.choice({"--take", "WHO", "host or sandbox"}, {"host", "sandbox"}, restore.take);
  group.list({"--only", "GLOB", "These conflicts alone"}, restore.only);
}

inline void add_revision_options(Parser& app, RevisionOptions& revisions) {
  OptionGroup group(app, "Revisions (each limit is remembered for DIR)");
  group.count({"--keep-days", "DAYS", "Keep them this long [30]"}, 1, 100'000, revisions.keep_days);
  group.size({"--keep-bytes", "N", "In this much room [5GB]"}, revisions.keep_bytes);
  group.flag("--no-revisions", "Record none; what is replaced may be lost", revisions.off);
}

inline void add_workspace_options(Parser& app, Arguments& arguments) {
  OptionGroup group(app, "Workspace");
  if (is_any(arguments.verb, {Verb::run, Verb::stage, Verb::restore, Verb::watch})) {
    group.choice({"--on-conflict", "WHO", "keep-both, markers, host or sandbox [keep-both]"},
                 {"keep-both", "markers", "host", "sandbox"}, arguments.on_conflict);
  }
  group.text({"--targets", "FILE", "Sandboxes as JSON Lines; --id picks one of them"},
             arguments.targets_file);
  if (is_any(arguments.verb, {Verb::stage, Verb::diff, Verb::restore})) {
    group.count({"-j,--jobs", "N", "Sandboxes at a time [8]"}, 1, 1024, arguments.jobs);
  } else if (arguments.verb == Verb::run) {
    group.count({"-j,--jobs", "N", "Sandboxes at a time [8 stages; all commands]"}, 1, 1024,
                arguments.jobs);
  }
  group.text({"--runtime-dir", "NAME|/PATH", "sandsync's directory in the sandbox [.sandsync]"},
             arguments.runtime_dir);
  group.duration({"--lock-timeout", "SECONDS", "Wait this long for another command [10m]"},
                 arguments.lock_timeout);
}

inline void add_copy_options(Parser& app, Arguments& arguments) {
  OptionGroup group(app, "Copying");
  add_exclude_options(group, arguments.stage);
  group.flag("--replace", "Delete what the source lacks", arguments.replace);
  group.list({"--preserve", "PATH", "--replace leaves it when the source lacks it"},
             arguments.stage.preserve);
  group.flag("-L,--follow-symlinks", "Copy what links point to", arguments.follow_symlinks);
}

inline void add_store_options(Parser& app, Arguments& arguments) {
  auto& store = arguments.store;
  OptionGroup group(app, "When TARGET is an object store: s3://bucket/prefix or store:/dir");
  group.choice({"--role", "WHO", "host pushes inputs and pulls outputs; guest the reverse [host]"},
               {"host", "guest"}, store.role);
  if (arguments.verb == Verb::pull) {
    group.list({"--only", "GLOB", "Accept these paths alone"}, arguments.restore.only);
    return;
  }
  group.text({"--name", "NAME", "The archive's name [workspace; output for a guest]"}, store.name);
  group.list({"--path", "SUBTREE", "Send these alone; a guest may use globs"},
             arguments.stage.paths);
  group.list({"--protect", "PATH", "Travels although it is excluded"}, store.protect);
}

inline void add_apply_options(Parser& app, Arguments& arguments) {
  OptionGroup group(app, "Operations");
  group.list({"--source-root", "DIR", "Host paths must be under one of these"},
             arguments.source_roots);
  group.flag("--out", "Copy from the sandbox to the host", arguments.out);
}

inline void add_limit_options(Parser& app, Limits& limits) {
  OptionGroup group(app, "Limits on what comes back");
  group.size({"--max-bytes", "N", "File content, such as 500M [32G]"}, limits.max_bytes);
  group.count({"--max-files", "N", "Paths [2000000]"}, 1, largest_count, limits.max_files);
  group.count({"--max-path-length", "N", "Bytes in one path [4096]"}, 1, largest_count,
              limits.max_path_length);
  group.count({"--max-depth", "N", "Components in one path [256]"}, 1, largest_count,
              limits.max_depth);
}

inline void add_channel_options(Parser& app, ChannelArguments& channel) {
  OptionGroup group(app, "Reaching the sandbox");
  group.text({"--exec", "PREFIX", "The words before 'sh -c SCRIPT'"}, channel.exec);
  group.text({"--tty-exec", "PREFIX", "For run --tty, such as 'docker exec -it box'"},
             channel.tty_exec);
  group.text({"--exec-dir", "DIR", "Start PREFIX there [the current directory]"}, channel.exec_dir);
  group.flag("--binary", "PREFIX carries raw bytes: stream, without base64", channel.binary);
  group.duration({"--timeout", "SECONDS", "The longest that one call may take"}, channel.timeout);
  group.count({"--retries", "N", "Repeats of a call that was lost [4]"}, 0, 100, channel.retries);
  group.choice({"--compression", "NAME", "zstd, gzip or none [the best that is there]"},
               {"zstd", "gzip", "none"}, channel.compression);

  OptionGroup quirks(app, "What PREFIX can carry (found out by trying, unless given)");
  quirks.flag("--no-stdin", "It passes no input on", channel.no_stdin);
  quirks.size({"--max-command-bytes", "N", "The longest command"}, channel.max_command_bytes);
  quirks.size({"--max-input-bytes", "N", "The most input to one call"}, channel.max_input_bytes);
  quirks.size({"--max-output-bytes", "N", "The most output of one call"}, channel.max_output_bytes);
  quirks.duration({"--max-call-time", "SECONDS", "It ends calls then; longer work is polled"},
                  channel.max_call_time);
  quirks.count({"--parallel-calls", "N", "Calls that may overlap"}, 1, 64, channel.parallel_calls);
}

inline void add_ssh_options(Parser& app, SshArguments& ssh) {
  OptionGroup group(app, "SSH");
  group.list({"-i,--identity", "KEY", "A private key file"}, ssh.identities);
  group.list({"--known-hosts", "FILE", "In place of ~/.ssh/known_hosts"}, ssh.known_hosts);
  group.text({"--fingerprint", "SHA256:...", "Accept this host key alone"}, ssh.fingerprint);
  group.flag("--accept-new", "Trust and record a host that is not listed yet", ssh.accept_new);
  group.text({"-F,--ssh-config", "FILE", "In place of ~/.ssh/config"}, ssh.config);
  group.choice({"--ssh-client", "WHICH", "auto, builtin, or openssh for the system's ssh [auto]"},
               {"auto", "builtin", "openssh"}, ssh.client);
  group.duration({"--connect-timeout", "SECONDS", "For connecting and logging in [30]"},
                 ssh.connect_timeout);
}

inline void add_removal_options(Parser& app, StateArguments& state) {
  OptionGroup group(app, "What to remove");
  group.count({"--older-than", "DAYS", "State that was not used for this long"}, 0, 100'000,
              state.older_than_days);
  group.flag("--all", "All of it", state.all);
}

inline void add_common_options(Parser& app, Arguments& arguments) {
  OptionGroup group(app, "General");
  group.text({"--state", "DIR", "Saved state [$XDG_STATE_HOME/sandsync]"}, arguments.state_dir);
  group.text({"--id", "NAME", "Which sandbox this is [the target and PREFIX]"}, arguments.id);
  group.flag("--json", "Print one JSON report", arguments.output.json);
  group.text({"--report", "FILE", "Write that report to a file"}, arguments.output.report);
  group.flag("-q,--quiet", "No progress; only what needs attention", arguments.output.quiet);
  group.flag("-v,--verbose", "List every path", arguments.output.verbose);
  app.set_help_flag("-h,--help", "Show this help")->group("General");
}

inline void add_options(Parser& app, Arguments& arguments) {
  using enum Verb;
  const auto verb = arguments.verb;
  if (verb == serve) {
    OptionGroup(app, "General").flag("--stdio", "On standard input and output", arguments.stdio);
  }
  if (is_any(verb, {completion, manual, serve})) {
    app.set_help_flag("-h,--help", "Show this help")->group("General");
    return;
  }
  if (verb == run) add_run_options(app, arguments.run);
  if (is_any(verb, {run, stage, watch})) add_stage_options(app, arguments);
  if (is_any(verb, {run, diff, restore, watch})) add_restore_options(app, verb, arguments.restore);
  if (verb == rewind) add_rewind_options(app, arguments.restore);
  if (verb == resolve) add_resolve_options(app, arguments.restore);
  if (is_on_workspace(verb)) {
    add_workspace_options(app, arguments);
    add_revision_options(app, arguments.revisions);
  }
  if (is_any(verb, {push, pull})) add_copy_options(app, arguments);
  if (is_any(verb, {push, pull})) add_store_options(app, arguments);
  if (verb == apply) add_apply_options(app, arguments);
  if (verb == doctor) {
    OptionGroup(app, "Checks").flag("--check", "Run the conformance kit there", arguments.check);
  }
  if (verb == state_remove) add_removal_options(app, arguments.state);
  if (!is_any(verb, {state_list, state_remove})) {
    add_limit_options(app, arguments.limits);
    add_channel_options(app, arguments.channel);
    OptionGroup(app, "Reaching the sandbox")
        .text({"--via", "STORE", "Large transfers go through s3://bucket/prefix"},
              arguments.store.via);
    add_ssh_options(app, arguments.ssh);
  }
  add_common_options(app, arguments);
}

}  // namespace sandsync::cli
