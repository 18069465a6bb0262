#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/git/repo/index.hpp"
#include "sandsync/detail/git/repo/repository.hpp"

// Content that revisions leave in the host's repository, and the refs that keep git from pruning
// it.
namespace sandsync::detail::git {

/// One ref for each commit, under a prefix that belongs to one state directory.
class Pins {
 public:
  Pins(const Repository& repository, const std::string& owner)
      : git_(repository.git()), prefix_("refs/sandsync-revisions/" + owner + "/") {}

  /// False if the repository will not take the ref, as when it is read-only.
  [[nodiscard]] bool add(const std::string& commit) const {
    return git_.attempt({"update-ref", "--no-deref", prefix_ + commit, commit}, {}, 128)
        .has_value();
  }

  void keep_only(const std::set<std::string>& commits) const {
    std::string deletions;
    for (const auto& ref : split(git_({"for-each-ref", "--format=%(refname)", prefix_}), '\n')) {
      if (!commits.contains(std::string(base_name(ref)))) deletions += "delete " + ref + "\n";
    }
    if (!deletions.empty()) git_({"update-ref", "--no-deref", "--stdin"}, deletions);
  }

 private:
  Git git_;
  std::string prefix_;
};

/// The id that git gives the `size` bytes that `produce` writes.
inline std::string blob_id(bool uses_sha256, std::uint64_t size,
                           const std::function<void(const Sink&)>& produce) {
  Hasher hash(uses_sha256 ? sha256_algorithm : sha1_algorithm, "git's object ids");
  hash.update("blob " + std::to_string(size) + '\0');
  produce([&](std::string_view bytes) { hash.update(bytes); });
  Digest raw{};
  const auto length = hash.finish(raw);
  return to_hex(raw).substr(0, 2 * length);
}

/// The files of one commit, for asking whether it holds exactly some bytes.
class CommittedFiles {
 public:
  /// Where it will be asked only about a few `paths`, naming them saves listing the others.
  CommittedFiles(const Repository& repository, const std::string& commit, Args paths = {})
      : uses_sha256_(repository.uses_sha256()), prefix_(repository.prefix()) {
    constexpr std::size_t few = 100;
    if (paths.size() > few) paths.clear();
    for (auto& path : paths) path = join_path(prefix_, path);
    files_ = diff_trees(repository.git(), repository.tree_of(""), repository.tree_of(commit),
                        no_limits, paths);
  }

  /// The object at `path`, if it is the `size` bytes that `produce` writes; otherwise "".
  [[nodiscard]] std::string object_with(const std::string& path, std::uint64_t size,
                                        const std::function<void(const Sink&)>& produce) const {
    const auto found = files_.find(join_path(prefix_, path));
    if (found == files_.end()) return {};
    const auto id = blob_id(uses_sha256_, size, produce);
    return id == object_of(found->second.after) ? id : "";
  }

  [[nodiscard]] bool has(const std::string& path, const std::string& object) const {
    const auto found = files_.find(join_path(prefix_, path));
    return found != files_.end() && object_of(found->second.after) == object;
  }

 private:
  bool uses_sha256_;
  std::string prefix_;
  Changes files_;
};

/// Reads objects through one process, in order. Each goes to `out`, and then `on_end` is called.
/// One that git lacks is empty.
inline void read_objects(const Git& git, const std::vector<std::string>& ids, const Sink& out,
                         const std::function<void()>& on_end) {
  if (ids.empty()) return;
  std::string header;
  std::uint64_t left = 0;  // Of an object and the newline after it.
  const auto take = [&](std::string_view bytes) {
    while (!bytes.empty()) {
      if (left == 0) {
        const bool ends = bytes.find('\n') != std::string_view::npos;
        header += take_until(bytes, '\n');
        if (!ends) return;
        const auto size = parse_number<std::uint64_t>(header.substr(header.rfind(' ') + 1));
        header.clear();
        left = size ? *size + 1 : 0;
      } else {
        const auto piece = bytes.substr(0, left);
        out(piece.substr(0, left - 1));
        bytes.remove_prefix(piece.size());
        left -= piece.size();
      }
      if (left == 0) on_end();
    }
  };
  const auto input = joined(ids, '\n');
  git.stream({"cat-file", "--batch"}, source_of(input), take, 128);
}

}  // namespace sandsync::detail::git
