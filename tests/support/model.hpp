#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "sandsync/detail/base/names.hpp"
#include "sandsync/detail/revisions/store.hpp"
#include "support/staged.hpp"

namespace sandsync::test {

/// Two trees, and what a user expects of them. Each write has content of its own, a "version".
/// Most versions have the same size, so that stat data tells little.
///
/// - A version is *owed* until a user overwrites or deletes it, or a report says where it is saved.
///   An owed version is always on one side or the other.
/// - A version that has been on both sides, or that a command took from either, is in some revision
///   from then on. Only a first stage that did not end may have sent what no revision holds.
/// - Once the sides have settled they are equal, and a top-level name that only one side touched is
///   as that side left it, with no conflict.
class Model {
 public:
  enum Side : std::uint8_t { host, box };
  using Tree = std::map<std::string, std::string>;

  explicit Model(const Transport& transport) : staged(transport) {}

  Staged staged;

  /// Overwrites a file in place, and replaces anything else.
  void write(Side side, const std::string& path) {
    const auto at = make_room(side, path, true);
    const auto version = new_version();
    std::ofstream(at) << version;
    touched(side, path);
  }

  void link(Side side, const std::string& path) {
    const auto at = make_room(side, path);
    std::filesystem::create_symlink(new_version(), at);
    touched(side, path);
  }

  void make_directory(Side side, const std::string& path) {
    std::filesystem::create_directory(make_room(side, path));
    touched(side, path);
  }

  void remove(Side side, const std::string& path) {
    if (!tree(side).contains(path)) return;
    make_room(side, path);
    touched(side, path);
  }

  void toggle_mode(Side side, const std::string& path) {
    if (!tree(side)[path].starts_with('f')) return;
    const auto at = root(side) / path;
    const auto mode = std::filesystem::status(at).permissions();
    std::filesystem::permissions(at, mode ^ std::filesystem::perms::owner_exec);
    touched(side, path);
  }

  void move(Side side, const std::string& from, const std::string& to) {
    if (!tree(side).contains(from) || detail::is_within(from, to) || detail::is_within(to, from) ||
        holds_conflict_copy(side, from)) {
      return;
    }
    std::filesystem::rename(root(side) / from, make_room(side, to));
    touched(side, from);
    touched(side, to);
  }

  /// The sandbox is emptied, and what only it had is gone.
  void recycle() {
    std::filesystem::remove_all(root(box));
    forget_the_sandboxs();
  }

  void take_snapshot() const { staged.sides.sh("rm -rf snapshot; cp -a box snapshot"); }

  /// The snapshot is resumed, and the sandbox becomes the snapshot.
  void swap_with_snapshot() {
    staged.sides.sh("mv box next; mv snapshot box; mv next snapshot");
    forget_the_sandboxs();
  }

  /// From now on, some revision must hold all that the sandbox has.
  void expect_sandbox_saved() {
    recorded_.merge(versions_in(root(box)));
    before_command();
    check_revisions();
  }

  /// For steps after which either side's version may rightly win.
  void expect_nothing_exact() { exact_ = false; }

  /// Until the sides settle, commands may take owed versions, as long as a revision holds them.
  void expect_displacement() {
    displaces_ = true;
    expect_nothing_exact();
  }

  /// A file that is written while it is being read arrives as it was read, until the sides settle.
  void expect_torn_reads() { whole_ = false; }

  /// Runs a command, which may fail, and checks what must hold after it either way.
  std::optional<Error> attempt(const std::function<Report()>& command) {
    std::optional<Error> failure;
    before_command();
    try {
      take_note(command());
      filled_ = true;
    } catch (const Error& error) {
      take_note(error.details().report);
      failure = error;
    }
    check();
    return failure;
  }

  void must(const std::function<Report()>& command) {
    const auto failure = attempt(command);
    BOOST_REQUIRE_MESSAGE(!failure, (failure ? failure->what() : ""));
  }

  void before_command() {
    before_ = {versions_in(root(host)), versions_in(root(box))};
    forgiven_.clear();
  }

  /// After a command: no owed version is missing, and no file is half written.
  void check() {
    check_revisions();
    for (const auto& [path, what] : tree(host)) {
      if (contains(path, detail::conflict_marker)) copied_.insert(what.substr(what.find(':') + 1));
    }
    auto present = versions_in(root(host));
    if (filled_) present.merge(versions_in(root(box)));
    for (const auto& version : owed_) {
      // A conflict's copy gives way to a later one, and a rewind or a replacement displaces work.
      if (recorded_.contains(version) && (copied_.contains(version) || displaces_)) continue;
      BOOST_REQUIRE_MESSAGE(present.contains(version), version << " is lost" << describe());
    }
    for (const auto& version : present) {
      BOOST_REQUIRE_MESSAGE(!whole_ || version.ends_with('.'), "a file is torn" << describe());
    }
    std::erase_if(owed_, [&](const std::string& version) { return !present.contains(version); });
  }

  void check_alike() const {
    BOOST_REQUIRE_MESSAGE(tree(host) == tree(box), "the sides differ" << describe());
  }

  /// Restores, deletes the conflict copies, stages, and checks the outcome.
  void settle() {
    must([&] { return staged.restore(); });
    for (const auto& [path, what] : tree(host)) {
      if (contains(detail::base_name(path), detail::conflict_marker)) erase(root(host) / path);
    }
    must([&] { return staged.stage(); });
    whole_ = true;
    before_command();
    check();
    check_alike();
    const auto result = tree(host);
    for (const auto& [name, sides] : left_as_) {
      if (!exact_ || sides.size() != 1) continue;
      BOOST_REQUIRE_MESSAGE(below(result, name) == sides.begin()->second,
                            name << " is not as its one editor left it" << describe());
      BOOST_REQUIRE_MESSAGE(!conflicted_.contains(name), name << " had no cause for a conflict");
    }
    left_as_.clear();
    conflicted_.clear();
    exact_ = true;
    displaces_ = false;
  }

  /// Each path with its kind, and its mode and content where it has them.
  [[nodiscard]] Tree tree(Side side) const { return tree_at(root(side)); }

 private:
  using Path = std::filesystem::path;

  static Tree tree_at(const Path& top) {
    namespace fs = std::filesystem;
    Tree found;
    const auto describe = [](const Path& path) -> std::string {
      const auto status = fs::symlink_status(path);
      if (fs::is_symlink(status)) return "l:" + fs::read_symlink(path).string();
      if (!fs::is_regular_file(status)) return "d";
      std::string content;
      std::getline(std::ifstream(path), content);
      return "f" + std::to_string(static_cast<unsigned>(status.permissions())) + ":" + content;
    };
    if (!fs::is_directory(fs::symlink_status(top))) return {{"", describe(top)}};
    for (fs::recursive_directory_iterator at(top), end; at != end; ++at) {
      if (at->path().filename() == ".sandsync") {
        at.disable_recursion_pending();
      } else {
        found[at->path().lexically_relative(top)] = describe(at->path());
      }
    }
    return found;
  }

  static std::set<std::string> versions_in(const Path& top) {
    std::set<std::string> versions;
    for (const auto& [path, what] : tree_at(top)) {
      if (what == "d" || contains(path, detail::temporary_prefix)) continue;
      versions.insert(what.substr(what.find(':') + 1));
    }
    return versions;
  }

  void forget_the_sandboxs() {
    const auto kept = versions_in(root(host));
    std::erase_if(owed_, [&](const std::string& version) { return !kept.contains(version); });
    expect_nothing_exact();
  }

  void check_revisions() {
    const std::array now{versions_in(root(host)), versions_in(root(box))};
    for (const auto side : {host, box}) {
      for (const auto& version : before_[side]) {
        const auto other = side == host ? box : host;
        const bool crossed =
            filled_ && now[other].contains(version) && !before_[other].contains(version);
        const bool displaced = !now[side].contains(version) && !forgiven_.contains(version);
        if (whole_ && !excused_.contains(version) && version.ends_with('.') &&
            (crossed || displaced))
          recorded_.insert(version);
      }
    }
    if (recorded_.empty()) return;
    const auto held = versions_in_revisions();
    for (const auto& version : recorded_) {
      BOOST_REQUIRE_MESSAGE(held.contains(version), version << " is in no revision" << describe());
    }
  }

  [[nodiscard]] std::set<std::string> versions_in_revisions() const {
    using detail::revisions::RevisionStore;
    RevisionStore store(
        detail::Dir::open(std::filesystem::directory_iterator(staged.options.state_dir)->path()),
        std::chrono::seconds(10), {});
    const RevisionStore::Lock lock(store);
    std::map<detail::Digest, detail::Content> contents;
    for (const auto number : store.numbers()) {
      for (const auto& entry : store.tree(store.header(number))) {
        if (entry.content.has_bytes()) contents[entry.content.digest] = entry.content;
      }
    }
    std::set<std::string> versions;
    for (const auto& [digest, content] : contents)
      versions.insert(store.content.read_text(content).value_or(""));
    return versions;
  }

  static std::string top_name(const std::string& path) { return path.substr(0, path.find('/')); }

  static Tree below(Tree tree, const std::string& name) {
    std::erase_if(tree, [&](const auto& entry) { return top_name(entry.first) != name; });
    return tree;
  }

  [[nodiscard]] Path root(Side side) const {
    return side == host ? staged.sides.host : staged.sides.box;
  }

  [[nodiscard]] bool holds_conflict_copy(Side side, const std::string& path) const {
    return std::ranges::any_of(tree_at(root(side) / path), [](const auto& entry) {
      return contains(entry.first, detail::conflict_marker) ||
             contains(entry.first, detail::temporary_prefix);
    });
  }

  std::string new_version() {
    ++serial_;
    return *owed_.insert("v" + std::to_string(serial_) + (serial_ % 3 == 0 ? "long." : ".")).first;
  }

  void forgive(const Path& at, bool is_report = false) {
    for (const auto& version : versions_in(at)) {
      owed_.erase(version);
      if (!is_report) forgiven_.insert(version);
    }
  }

  void erase(const Path& at) {
    forgive(at);
    std::filesystem::remove_all(at);
  }

  Path make_room(Side side, const std::string& path, bool keep_file = false) {
    namespace fs = std::filesystem;
    auto at = root(side);
    for (const auto& name : Path(path).parent_path()) {
      at /= name;
      if (fs::is_directory(fs::symlink_status(at))) continue;
      erase(at);
      fs::create_directory(at);
    }
    at = root(side) / path;
    keep_file&& fs::is_regular_file(fs::symlink_status(at)) ? forgive(at) : erase(at);
    return at;
  }

  void touched(Side side, const std::string& path) {
    auto left = below(tree(side), top_name(path));
    std::erase_if(left,
                  [](const auto& one) { return contains(one.first, detail::temporary_prefix); });
    left_as_[top_name(path)][side] = std::move(left);
  }

  void take_note(const Report& report) {
    for (const auto& conflict : report.conflicts) {
      conflicted_.insert(top_name(conflict.path));
      if (conflict.kept_at.starts_with('/')) forgive(conflict.kept_at, true);
    }
    for (const auto& warning : report.warnings) {
      // A first stage goes on without its revision when the disk fails, and says so.
      if (contains(warning, "no revision was recorded") || contains(warning, "has no copy of"))
        excused_.insert(before_[host].begin(), before_[host].end());
      const auto start = warning.find("'" + staged.options.state_dir);
      if (start == std::string::npos) continue;
      forgive(warning.substr(start + 1, warning.find('\'', start + 1) - start - 1), true);
    }
  }

  [[nodiscard]] std::string describe() const {
    std::string text;
    for (const auto side : {host, box}) {
      text += side == host ? "\n  host:" : "\n  box: ";
      for (const auto& [path, what] : tree(side)) text += " " + path + "=" + what;
    }
    return text;
  }

  unsigned serial_ = 1000;
  std::set<std::string> owed_;
  std::array<std::set<std::string>, 2> before_;  ///< On each side, when the last command began.
  std::set<std::string> forgiven_;               ///< What users have overwritten since then.
  std::set<std::string> recorded_;               ///< Some revision must hold each.
  std::set<std::string> excused_;
  std::set<std::string> copied_;  ///< Each has been in a conflict copy.
  bool displaces_ = false;
  std::map<std::string, std::map<Side, Tree>> left_as_;
  std::set<std::string> conflicted_;
  bool exact_ = true;
  bool whole_ = true;
  bool filled_ =
      false;  ///< A first stage extracts in place, so its files may be torn until it ends.
};

}  // namespace sandsync::test
