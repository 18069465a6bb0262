#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "inbound/scene.hpp"
#include "sandsync/store.hpp"
#include "sandsync/toolkit.hpp"

namespace sandsync::test {

/// One public way by which a sandbox's files reach the host.
struct WayOut {
  using Paths = std::vector<std::string>;
  /// How the sandbox gets its copy of the landing directory.
  enum class Start : std::uint8_t { copied, staged, staged_from_elsewhere };
  /// What it does with an ignore file that would stop ignoring something.
  enum class OnRelease : std::uint8_t { withholds, remembers, only_shows };

  std::string name{};
  /// Brings the tree, or just `paths`, to the landing directory. Returns what was skipped, with
  /// paths relative to that directory.
  std::function<std::vector<Skipped>(const InboundScene&, const Paths& paths)> bring{};
  Start start = Start::copied;
  OnRelease on_release = OnRelease::withholds;
  bool deletes = false;
  bool single_files = false;
  bool needs_history = false;  ///< The landing directory must be the top of a repository.
  bool uses_transport = true;
};

namespace ways {

using Paths = WayOut::Paths;
using Skips = std::vector<Skipped>;

inline void commit_in_sandbox(const InboundScene& scene) {
  scene.run(scene.box,
            "git add -Af -- . ':!.sandsync'; git -c core.hooksPath=/dev/null commit -qm work");
}

inline Skips restore(const InboundScene& scene, const Paths& /*paths*/) {
  return scene.workspace().restore().skipped;
}

/// What the host's new commits change is then checked out, as git would do sooner or later.
inline Skips restore_commits(const InboundScene& scene, const Paths& paths) {
  commit_in_sandbox(scene);
  const auto before = scene.run(scene.landing, "git rev-parse HEAD");
  auto skipped = restore(scene, paths);
  scene.run(scene.landing,
            "changed() { git diff -z --name-only --no-renames $1 " + before + R"( HEAD; }
    changed --diff-filter=D | xargs -0r rm -f
    changed --diff-filter=d | xargs -0r git checkout -q HEAD --)");
  return skipped;
}

inline Skips adopt(const InboundScene& scene, const Paths& /*paths*/) {
  scene.run(scene.box, "rm -rf .sandsync .git/sandsync-default");
  BOOST_TEST(error_of([&] { scene.workspace().restore(); }).errc() == Errc::sandbox_lost);
  return scene.workspace().restore({.adopt = true}).skipped;
}

inline Skips to_ref(const InboundScene& scene, const Paths& /*paths*/) {
  auto skipped = scene.workspace().restore({.to_ref = "result"}).skipped;
  scene.run(scene.landing, R"(for data in $(find . -name .git); do
    if git -C "${data%.git}" show-ref -q result; then git -C "${data%.git}" reset -q --hard result; fi; done)");
  return skipped;
}

inline Skips commits_to_ref(const InboundScene& scene, const Paths& paths) {
  commit_in_sandbox(scene);
  return to_ref(scene, paths);
}

inline Skips to_dir(const InboundScene& scene, const Paths& /*paths*/) {
  return scene.workspace(scene.top / "elsewhere").restore({.to_dir = scene.landing}).skipped;
}

inline Skips apply_diff(const InboundScene& scene, const Paths& /*paths*/) {
  const auto report = scene.workspace().diff({.patch = true});
  write_file(scene.top / "patch", report.patch);
  if (!report.patch.empty()) scene.run(scene.landing, "GIT_DIR=/dev/null git apply \"$top/patch\"");
  return report.skipped;
}

inline Skips sync_out(const InboundScene& scene, std::vector<FileMapping> files) {
  const auto batch = confine<Direction::out>({{.files = std::move(files)}},
                                             {.host = {scene.host}, .sandbox = {scene.box}});
  auto skipped = scene.transport.sync_out(batch).operations.at(0).skipped;
  for (auto& skip : skipped) {
    BOOST_TEST_REQUIRE(skip.path.starts_with(scene.box + "/"));
    skip.path.erase(0, scene.box.size() + 1);
  }
  return skipped;
}

inline Skips sync_out_files(const InboundScene& scene, const Paths& paths) {
  std::vector<FileMapping> files;
  for (const auto& path : paths) {
    files.push_back(
        {.source_path = scene.box + "/" + path, .target_path = scene.landing + "/" + path});
  }
  return sync_out(scene, std::move(files));
}

inline Skips pull_files(const InboundScene& scene, const Paths& paths) {
  Skips skipped;
  for (const auto& path : paths) {
    auto report = pull(scene.transport, scene.box + "/" + path, scene.landing + "/" + path);
    for (auto& skip : report.skipped) {
      skip.path = std::filesystem::path(path).replace_filename(skip.path);
      skipped.push_back(skip);
    }
  }
  return skipped;
}

/// The archive is tar's, since a hostile guest need not use `collect_outputs`.
inline Skips fetch_from_store(const InboundScene& scene, const Paths& /*paths*/) {
  scene.run(scene.top.path(),
            "mkdir -p store/outbox; tar -czf store/outbox/output.tar.gz -C box .");
  return fetch_outputs(open_store("store:" + scene.top / "store"), scene.landing).skipped;
}

inline std::vector<WayOut> directory_copies(bool replace) {
  const std::string how = replace ? ", replacing" : ", merging";
  const auto by_pull = [=](const InboundScene& scene, const Paths&) {
    return pull(scene.transport, scene.box, scene.landing, {.replace = replace}).skipped;
  };
  const auto by_sync_out = [=](const InboundScene& scene, const Paths&) {
    return sync_out(scene, {{.source_path = scene.box,
                             .target_path = scene.landing,
                             .kind = Kind::directory,
                             .merge = !replace}});
  };
  const auto by_toolkit = [=](const InboundScene& scene, const Paths&) {
    const Sandbox<> sandbox(scene.transport, {.root = scene.box});
    return copy_from_sandbox(sandbox, "", scene.landing, {.replace = replace}).skipped;
  };
  return {{.name = "pull" + how, .bring = by_pull, .deletes = replace},
          {.name = "sync_out" + how, .bring = by_sync_out, .deletes = replace},
          {.name = "copy_from_sandbox" + how, .bring = by_toolkit, .deletes = replace}};
}

}  // namespace ways

inline std::vector<WayOut> ways_out() {
  using enum WayOut::OnRelease;
  const auto staged = [](WayOut way) {
    way.start = WayOut::Start::staged;
    way.deletes = true;
    return way;
  };
  std::vector<WayOut> all{
      staged({.name = "restore", .bring = ways::restore, .on_release = remembers}),
      staged({.name = "restore of commits",
              .bring = ways::restore_commits,
              .on_release = remembers,
              .needs_history = true}),
      staged({.name = "adopt", .bring = ways::adopt, .on_release = remembers}),
      staged({.name = "to_ref",
              .bring = ways::to_ref,
              .on_release = only_shows,
              .needs_history = true}),
      staged({.name = "to_ref of commits",
              .bring = ways::commits_to_ref,
              .on_release = only_shows,
              .needs_history = true}),
      staged({.name = "diff", .bring = ways::apply_diff, .on_release = only_shows}),
      {.name = "to_dir", .bring = ways::to_dir, .start = WayOut::Start::staged_from_elsewhere},
      {.name = "pull of files", .bring = ways::pull_files, .single_files = true},
      {.name = "sync_out of files", .bring = ways::sync_out_files, .single_files = true},
      {.name = "fetch_outputs", .bring = ways::fetch_from_store, .uses_transport = false}};
  for (const bool replace : {false, true}) {
    for (auto& way : ways::directory_copies(replace)) all.push_back(std::move(way));
  }
  return all;
}

}  // namespace sandsync::test
