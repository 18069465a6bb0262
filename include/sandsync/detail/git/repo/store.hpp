#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/git/repo/files.hpp"
#include "sandsync/detail/git/repo/repository.hpp"

namespace sandsync::detail::git {

inline Source source_of_file(const Fd& file) {
  return [&file, offset = std::uint64_t{0}](std::span<char> buffer) mutable {
    const auto count = read_at(file, buffer, offset, "a temporary file");
    offset += count;
    return count;
  };
}

/// Those of `ids` that are commits that git has.
inline std::vector<std::string> commits_among(const Git& git, const std::vector<std::string>& ids) {
  std::vector<std::string> found;
  if (ids.empty()) return found;
  for (const auto& line : split(git({"cat-file", "--batch-check"}, joined(ids, '\n')), '\n')) {
    std::string_view rest = line;
    const auto id = take_until(rest, ' ');
    if (take_until(rest, ' ') == "commit") found.emplace_back(id);
  }
  return found;
}

/// Input for `rev-list --stdin`: the history of `wanted` without that of `unwanted`.
inline std::string range_of(const Args& wanted, const Args& unwanted) {
  std::string range;
  for (const auto& id : wanted) range += id.empty() ? "" : id + "\n";
  for (const auto& id : unwanted) range += id.empty() ? "" : "^" + id + "\n";
  return range;
}

/// Makes `directory` an object store that also reads the repository's; returns git set to use it.
inline Git layered_over(const Repository& repository, const Dir& directory) {
  directory.make_dir("pack");
  directory.make("info").write("alternates", repository.common_dir() + "/objects\n");
  return repository.git().with("GIT_OBJECT_DIRECTORY", directory.path());
}

/// A throwaway object store over the host's. Nothing in it reaches the repository before `keep`.
class QuarantineStore {
 public:
  QuarantineStore(const Repository& repository, const std::string& scratch)
      : repository_(repository),
        temp_(scratch),
        objects_(Dir::create(temp_ / "objects")),
        git_(layered_over(repository, objects_)) {}

  [[nodiscard]] const Repository& repository() const { return repository_; }
  [[nodiscard]] const Git& git() const { return git_; }
  [[nodiscard]] const TempDir& temp() const { return temp_; }

  /// Takes a pack, if git finds it well formed and complete.
  void admit(const Fd& pack) const {
    git_.stream({"index-pack", "--stdin", "--strict", "--fix-thin"}, source_of_file(pack), {});
  }

  /// "" is the ancestor of everything, and a commit that is not here is nobody's.
  [[nodiscard]] bool is_ancestor(const std::string& older, const std::string& newer) const {
    if (older.empty() || older == newer) return true;
    return !newer.empty() &&
           git_.attempt({"merge-base", "--is-ancestor", older, newer}, {}, 128).has_value();
  }

  /// "" where the two have none.
  [[nodiscard]] std::string merge_base(const std::string& one, const std::string& other) const {
    if (one.empty() || other.empty() || one == other) return one == other ? one : "";
    return chomp(git_.attempt({"merge-base", one, other}, {}, 128).value_or(""));
  }

  /// Adds the objects to the repository, durably. A pack counts once its index is there.
  void keep() const {
    const auto target = Dir::open(repository_.common_dir() + "/objects");
    for (const bool indexes : {false, true}) {
      visit_all(objects_, [&](const Dir& parent, const std::string& path, const Status& status) {
        if (status.kind != EntryKind::file || path.starts_with("info/") ||
            path.ends_with(".idx") != indexes) {
          return;
        }
        const auto to = Dir::create(target.path(parent_path(path)));
        if (to.status(base_name(path)).kind != EntryKind::absent) return;
        copy_file(parent, base_name(path), to, status.size, Dir::Durability::synced);
        sync_file(to.fd(), to.path());
      });
    }
  }

 private:
  Repository repository_;
  TempDir temp_;
  Dir objects_;
  Git git_;
};

}  // namespace sandsync::detail::git
