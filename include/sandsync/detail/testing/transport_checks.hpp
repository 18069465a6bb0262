#pragma once

#include <filesystem>
#include <string>
#include <tuple>
#include <utility>

#include "sandsync/detail/testing/examiner.hpp"
#include "sandsync/transport/transport.hpp"
#include "sandsync/workspace/workspace.hpp"

namespace sandsync::detail {

/// What every transport does, whatever is beneath it.
class TransportChecks {
 public:
  TransportChecks(Examiner& examiner, const Transport& transport)
      : examiner_(examiner), transport_(transport) {}

  void run() const {
    examiner_.check("transport.run", [&] { run_command(); });
    examiner_.check("transport.file", [&] { file(); });
    examiner_.check("transport.directory", [&] { directory(); });
    examiner_.check("transport.replace", [&] { replace(); });
    examiner_.check("transport.commands", [&] { commands(); });
    examiner_.check("transport.missing-source", [&] { missing_source(); });
    examiner_.check("transport.workspace", [&] { workspace(); });
  }

 private:
  static constexpr std::string_view odd_name = "it's a \"name\" $x \\ *\n-caf\xC3\xA9";

  [[nodiscard]] Roots roots() const {
    return {.host = {examiner_.host()}, .sandbox = {examiner_.box()}};
  }

  void send(SandboxSyncOperation operation) const {
    operation.id = "check";
    transport_.sync_in(confine({std::move(operation)}, roots()),
                       {.stop = examiner_.options().stop});
  }

  [[nodiscard]] FileMapping inward(std::string_view name, Kind kind) const {
    return {.source_path = examiner_.host(name), .target_path = examiner_.box(name), .kind = kind};
  }

  /// Returns where on the host it landed.
  [[nodiscard]] std::string fetch(const std::string& name, Kind kind) const {
    auto target = examiner_.host(name + ".back");
    const FileMapping file{.source_path = examiner_.box(name), .target_path = target, .kind = kind};
    transport_.sync_out(confine<Direction::out>({{.id = "check", .files = {file}}}, roots()),
                        {.stop = examiner_.options().stop});
    return target;
  }

  void holds(const std::string& test, const std::string& fault) const {
    expect(mentions(examiner_.sh(test + " && printf '<%s>' true"), "<true>"), fault);
  }

  void run_command() const {
    const auto& options = examiner_.options();
    const auto result = transport_.run("printf %s \"$WORD\" > word; cat word; echo err >&2; exit 7",
                                       {.cwd = examiner_.box(),
                                        .env = {{"WORD", std::string(odd_name)}},
                                        .timeout = options.patience,
                                        .stop = options.stop});
    expect(result.status == 7, "`exit 7` gave the status " + std::to_string(result.status));
    expect_text(result.out, "it's a \"name\" $x \\ *", "a variable must arrive unchanged");
    expect_text(result.err, "err", "standard error must come back");
    holds("test -s word", "the command did not run in its cwd");
  }

  void file() const {
    const auto content = noise(300'000);
    put_host_file(examiner_.host("file"), content);
    auto mapping = inward("file", Kind::file);
    mapping.mode = 0640;
    send({.files = {mapping}});
    expect_text(examiner_.sh("ls -l file"), "-rw-r-----", "a file must get its mapping's mode");
    expect_bytes(host_file(fetch("file", Kind::file)), content, "a file");
  }

  void directory() const {
    namespace fs = std::filesystem;
    const auto tree = examiner_.host("tree");
    put_host_file(join_path(tree + "/deep", odd_name), "odd");
    put_host_file(tree + "/tool", "#!/bin/sh\n");
    put_host_file(tree + "/deep/secret.log", "secret");
    fs::permissions(tree + "/tool", fs::perms::owner_exec, fs::perm_options::add);
    fs::create_directory(tree + "/empty");
    fs::create_symlink("tool", tree + "/link");
    auto mapping = inward("tree", Kind::directory);
    mapping.exclude = {"*.log"};
    send({.files = {mapping}});
    holds("test -d tree/empty", "an empty directory did not arrive");
    holds("test -L tree/link", "a symbolic link did not arrive as a link");
    holds("ls -l tree/tool | grep '^-rwx'", "a program lost its executable bit");
    holds("test ! -e tree/deep/secret.log", "an excluded file was sent");
    const auto back = fetch("tree", Kind::directory);
    expect_bytes(host_file(join_path(back + "/deep", odd_name)), "odd", "a file with an odd name");
    expect(fs::is_symlink(back + "/link"), "a symbolic link did not come back as a link");
  }

  void replace() const {
    put_host_file(examiner_.host("swap/new"), "new");
    std::ignore = examiner_.sh("mkdir swap && echo old > swap/old");
    send({.files = {inward("swap", Kind::directory)}});
    holds("test -f swap/new && test ! -e swap/old", "a directory must replace its target");
  }

  void commands() const {
    put_host_file(examiner_.host("first"), "1");
    SandboxSyncOperation operation{.files = {inward("first", Kind::file)}};
    for (const char* command : {"cat first >> log", "printf 2 >> log; exit 4", "printf 3 >> log"}) {
      operation.post_upload.push_back({.command = command, .cwd = examiner_.box()});
    }
    const bool failed = throws([&] { send(operation); });
    expect_text(examiner_.sh("echo \"<$(cat log)>\""), "<12>",
                "commands must run after the files, in order, once each, until one fails");
    expect(failed, "a command that fails must fail its operation");
  }

  void missing_source() const {
    expect(throws([&] { std::ignore = fetch("absent", Kind::file); }),
           "fetching a file that does not exist must fail");
  }

  void workspace() const {
    const auto dir = examiner_.host("workspace");
    const auto& stop = examiner_.options().stop;
    for (const char* name : {"/edited", "/deleted", "/later"}) put_host_file(dir + name, "host\n");
    Workspace workspace(transport_, {.host_dir = dir,
                                     .sandbox_dir = examiner_.box("workspace"),
                                     .sandbox_id = "check",
                                     .state_dir = examiner_.host("state")});
    workspace.stage({.stop = stop});
    put_host_file(dir + "/later", "second stage\n");
    workspace.stage({.stop = stop});
    holds("cd workspace && echo sandbox >> edited && rm deleted && cp later added",
          "the staged files did not arrive");
    workspace.restore({.stop = stop});
    expect_bytes(host_file(dir + "/edited"), "host\nsandbox\n", "an edited file");
    expect_bytes(host_file(dir + "/added"), "second stage\n", "a new file");
    expect(!std::filesystem::exists(dir + "/deleted"), "a deletion did not come back");
  }

  Examiner& examiner_;
  const Transport& transport_;
};

}  // namespace sandsync::detail
