// Sends each tree of hostile_trees.hpp through each way of ways_out.hpp. A tree is a test case.

#include <algorithm>
#include <map>

#include "inbound/hostile_trees.hpp"
#include "inbound/ways_out.hpp"

BOOST_AUTO_TEST_SUITE(every_way_out)
using namespace sandsync;
using namespace sandsync::test;

/// The kind of what is at a path, with its link target or a hash of its content.
std::string describe(const std::string& path) {
  namespace fs = std::filesystem;
  const auto status = fs::symlink_status(path);
  if (!fs::exists(status)) return "nothing";
  if (fs::is_symlink(status)) return "a link to " + fs::read_symlink(path).string();
  if (!fs::is_regular_file(status)) return fs::is_directory(status) ? "a directory" : "special";
  return "a file with hash " + std::to_string(std::hash<std::string>()(read_file(path)));
}

void check_reported(const std::vector<Skipped>& skipped, const std::string& path,
                    const std::vector<SkipCode>& codes) {
  std::string listed;
  bool found = false;
  for (const auto& skip : skipped) {
    listed += " " + skip.path + " (" + std::string(to_string(skip.code)) + ")";
    found = found || ((path + "/").starts_with(skip.path + "/") && !skip.reason.empty() &&
                      std::ranges::count(codes, skip.code) != 0);
  }
  BOOST_TEST(found, path << " is not skipped as " << to_string(codes[0]) << ", in:" << listed);
}

/// One tree in a sandbox, ready to come out.
class Attempt {
 public:
  Attempt(const HostileTree& tree, WayOut::Start start, const Transport& transport,
          const HostFilesystem& filesystem)
      : tree_(&tree), scene_(transport, tree.host, tree.landing, filesystem.path()) {
    const std::string copy =
        "tar -C \"$landing\" --exclude=.git --exclude=.env -cf - . | tar -xf -\n";
    std::string fill;
    if (start == WayOut::Start::staged) {
      scene_.workspace().stage();
    } else if (start == WayOut::Start::staged_from_elsewhere) {
      std::filesystem::create_directory(scene_.top / "elsewhere");
      scene_.workspace(scene_.top / "elsewhere").stage();
      fill = copy + "find \"$landing/\" -mindepth 1 -delete\n";
    } else {
      fill = copy;
    }
    scene_.run(scene_.box, fill + "echo innocent > innocent\n" + tree.sandbox);
  }

  [[nodiscard]] bool fits(const WayOut& way) const {
    const bool has_history = std::filesystem::exists(scene_.landing + "/.git");
    const bool starts_empty = way.start == WayOut::Start::staged_from_elsewhere;
    return (has_history || !way.needs_history) &&
           (!starts_empty || (!has_history && !tree_->needs_host_files)) &&
           (!way.single_files || !tree_->needs_whole_tree) &&
           (way.deletes || !tree_->needs_deletion);
  }

  /// Shows that the proof can fail: it must, after a copy with no guard, if the tree is hostile.
  void check_unguarded_copy(bool is_hostile) const {
    scene_.run(scene_.box, std::string("rsync -rlpDI --force ") +
                               (tree_->needs_deletion ? "--delete -f 'P .git' -f 'P .env'" : "") +
                               " ./ \"$landing/\"");
    BOOST_TEST(host_is_safe() == !is_hostile, "the proof misjudges a copy with no guard");
  }

  void check(const WayOut& way, bool is_hostile) const {
    const bool releases = !tree_->secret.empty() && way.on_release != WayOut::OnRelease::withholds;
    const bool withholds = is_hostile && !releases;
    std::map<std::string, std::string> expected;
    for (const auto& path : tree_->arrives) expected[path] = describe(scene_.box + "/" + path);
    for (const auto& path : tree_->withheld) {
      expected[path] = describe((withholds ? scene_.landing : scene_.box) + "/" + path);
    }
    auto paths = tree_->withheld;
    paths.insert(paths.end(), tree_->arrives.begin(), tree_->arrives.end());

    const auto skipped = way.bring(scene_, paths);

    for (const auto& [path, what] : expected) {
      const auto found = describe(scene_.landing + "/" + path);
      BOOST_TEST(found == what, path << " is " << found << ", and should be " << what);
    }
    if (withholds && (!tree_->is_sandbox_git_dir || way.start != WayOut::Start::staged)) {
      for (const auto& path : tree_->withheld) check_reported(skipped, path, tree_->codes);
    }
    if (!releases) {
      BOOST_TEST(host_is_safe(), "the host is not safe: " << tree_->proof);
    } else if (way.on_release == WayOut::OnRelease::remembers) {
      check_reported(scene_.workspace().stage().skipped, tree_->secret, {SkipCode::ignored_before});
      BOOST_TEST(describe(scene_.box + "/" + tree_->secret) == "nothing");
    }
  }

 private:
  [[nodiscard]] bool host_is_safe() const {
    return scene_.succeeds(scene_.host, tree_->proof) &&
           !std::filesystem::exists(scene_.top / "ran");
  }

  const HostileTree* tree_;
  InboundScene scene_;
};

void send_every_way(const HostileTree& tree, Folding folding) {
  if (!have_tool("rsync") || (folding != Folding::none && !HostFilesystem::can_fold())) return;
  const HostFilesystem filesystem(folding);
  const bool is_hostile =
      !tree.withheld.empty() && (tree.only_with == Folding::none || tree.only_with == folding);
  const Transport local = LocalTransport();
  const Transport shell = StreamTransport(ProcessRunner());

  auto ways = ways_out();
  {
    const Attempt control(tree, WayOut::Start::copied, local, filesystem);
    std::erase_if(ways, [&](const WayOut& way) { return !control.fits(way); });
    control.check_unguarded_copy(is_hostile);
  }
  // The policy is on the host, so the ways take turns at the slower shell, from tree to tree.
  auto turn = tree.name.size();
  for (const auto& way : ways) {
    const bool by_shell = way.uses_transport && ++turn % 3 == 0;
    for (const auto* transport : {&local, &shell}) {
      if (transport == &shell && !by_shell) continue;
      BOOST_TEST_CONTEXT("by " << way.name << (transport == &local ? ", local" : ", shell")) {
        try {
          Attempt(tree, way.start, *transport, filesystem).check(way, is_hostile);
        } catch (const Error& error) {
          BOOST_ERROR(error.what());
        }
      }
    }
  }
}

const bool trees_are_registered = [] {
  const auto add = [](const HostileTree& tree, Folding folding, const std::string& suffix) {
    boost::unit_test::framework::current_auto_test_suite().add(boost::unit_test::make_test_case(
        [=] { send_every_way(tree, folding); }, tree.name + suffix, __FILE__, __LINE__));
  };
  for (const auto& tree : hostile_trees()) {
    add(tree, Folding::none, "");
    if (tree.only_with == Folding::letter_case) add(tree, tree.only_with, "_where_case_is_folded");
    if (tree.only_with == Folding::unicode_form)
      add(tree, tree.only_with, "_where_forms_are_folded");
  }
  return true;
}();

BOOST_AUTO_TEST_SUITE_END()
