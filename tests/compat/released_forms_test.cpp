// Ways of using the types of commit 99bbd9d that a new or reordered member would break.

#include <sandsync/sandsync.hpp>
#include <sandsync/store.hpp>
#include <sandsync/toolkit.hpp>

#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(released_forms)
using namespace sandsync;
using namespace sandsync::test;
using Texts = std::vector<std::string>;

BOOST_AUTO_TEST_CASE(skips_and_conflicts_bind_to_as_many_names_as_they_did) {
  Report report{.conflicts = {{"a", "why", "a.kept", true}}, .skipped = {{"b", "because"}}};
  for (const auto& [path, reason, kept_at, settled] : report.conflicts) {
    static_assert(std::is_same_v<decltype(settled), const bool>);
    BOOST_TEST((Texts{path, reason, kept_at} == Texts{"a", "why", "a.kept"} && settled));
  }
  for (auto& [path, reason] : report.skipped) path += reason;
  BOOST_TEST(report.skipped[0].path == "bbecause");

  auto [path, reason] = report.skipped[0];
  path.clear();
  BOOST_TEST(report.skipped[0].path + reason == "bbecausebecause");
  auto&& [moved_path, moved_reason, kept_at, settled] = Conflict{"c", "cause"};
  BOOST_TEST((moved_path + moved_reason + kept_at == "ccause" && !settled));
}

BOOST_AUTO_TEST_CASE(other_results_bind_to_as_many_names_as_they_did) {
  const auto [path, kind, size] = Change{"a", EntryKind::symlink, 3};
  BOOST_TEST((path == "a" && kind == EntryKind::symlink && size == 3));
  const auto [status, out, err] = ExecResult{1, "out", "err"};
  BOOST_TEST((status == 1 && out == "out" && err == "err"));
  const auto [sent, received, calls] = Traffic{1, 2, 3};
  BOOST_TEST((sent == 1 && received == 2 && calls == 3));
  const auto [id, files, bytes, skipped] = OperationResult{"id", 1, 2, {{"a", "why"}}};
  BOOST_TEST((id == "id" && files == 1 && bytes == 2 && skipped.at(0).reason == "why"));
  const auto [where, message] = Problem{"a", "wrong"};
  BOOST_TEST((where == "a" && message == "wrong"));
  const auto [report, error] = FleetResult{{.patch = "text"}, std::nullopt};
  BOOST_TEST((report.patch == "text" && !error));
}

BOOST_AUTO_TEST_CASE(positional_options_of_a_workspace_reach_the_same_members) {
  const WorkspaceOptions where{"host", "/box", "id", "state",    ".run",
                               "key",  {1, 2}, {},   Duration(3)};
  BOOST_TEST((Texts{where.host_dir, where.sandbox_dir, where.sandbox_id, where.state_dir,
                    where.runtime_dir,
                    where.adapter_key} == Texts{"host", "/box", "id", "state", ".run", "key"}));
  BOOST_TEST((where.limits.max_bytes == 1 && where.limits.max_files == 2));
  BOOST_TEST(where.lock_timeout.count() == 3);

  const StageOptions stage{{"e"},
                           {"i"},
                           {"s"},
                           {"p"},
                           {"k"},
                           true,
                           {{"key", "dir"}},
                           {{"id", "dir"}},
                           false,
                           true,
                           false,
                           OnConflict::host,
                           7};
  BOOST_TEST(stage.exclude.at(0) + stage.include.at(0) + stage.send_only.at(0) + stage.paths.at(0) +
                 stage.preserve.at(0) + stage.assets.at(0).key + stage.projects.at(0).id ==
             "eispkkeyid");
  BOOST_TEST((stage.forget_lists && !stage.replace && stage.attach && !stage.assets_only &&
              stage.on_conflict == OnConflict::host && stage.git_depth == 7));

  const RestoreOptions restore{{"only"}, OnConflict::sandbox, true, "dir", "ref"};
  BOOST_TEST(
      (restore.adopt && restore.only.at(0) + restore.to_dir + restore.to_ref == "onlydirref"));
  const DiffOptions diff{{"only"}, true, false};
  BOOST_TEST((diff.patch && !diff.adopt));
}

BOOST_AUTO_TEST_CASE(positional_options_of_a_copy_reach_the_same_members) {
  const CopyOptions copy{true, {"e"}, {"p"}, false, {}, {}, {}, "/root"};
  BOOST_TEST((copy.replace && !copy.follow_symlinks));
  BOOST_TEST(copy.exclude.at(0) + copy.preserve.at(0) + copy.sandbox_root == "ep/root");

  const FileMapping file{"/from", "/to", Kind::directory, 0700, {"e"}, false, Access::read_write,
                         "/w",    true};
  BOOST_TEST(file.source_path + file.target_path + file.writable_path.value() == "/from/to/w");
  BOOST_TEST((file.mode == 0700 && !file.follow_symlinks && file.merge));

  const TreeCopyOptions tree{{"e"}, {"i"}, {{"name", "text"}}, "owner", true};
  BOOST_TEST((tree.exclude.at(0) + tree.include.at(0) + tree.owner == "eiowner" && tree.replace));
  const PutDirOptions put{"name", {"e"}, {"k"}, {"p"}};
  BOOST_TEST(put.name + put.exclude.at(0) + put.protect.at(0) + put.paths.at(0) == "nameekp");
  const Roots roots{{"/host"}, {"/box"}};
  BOOST_TEST(roots.host.at(0) + roots.sandbox.at(0) == "/host/box");
}

/// An adapter with every optional member, as its author would have written it.
struct Provider {
  ExecResult exec(const ExecRequest& request) const {
    const auto& [command, cwd, env, input, timeout, stop] = request;
    return ProcessRunner().exec({command, cwd, env, input, timeout, stop});
  }
  [[nodiscard]] RunnerLimits limits() const { return {true, 100'000}; }
  void upload(const std::string& from, const std::string& to) const { copy(from, to); }
  void download(const std::string& from, const std::string& to) const { copy(from, to); }

  static void copy(const std::string& from, const std::string& to) {
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing);
  }
};

BOOST_AUTO_TEST_CASE(a_transport_keeps_the_type_that_was_deduced_for_it) {
  const TempDir top;
  const NativeTransport<Provider> transport = make_transport(Provider{}, {Duration(60'000), 0});
  const Sandbox sandbox(transport, {top.path()});
  static_assert(std::is_same_v<decltype(sandbox), const Sandbox<NativeTransport<Provider>>>);
  const Sandbox<>& erased = sandbox;
  erased.write("a", "text");
  BOOST_TEST(sandbox.transport().run("cat a", {top.path()}).out == "text");
}

BOOST_AUTO_TEST_SUITE_END()
