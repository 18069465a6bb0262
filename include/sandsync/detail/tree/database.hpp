#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "sandsync/detail/base/path_set.hpp"
#include "sandsync/detail/os/dir.hpp"
#include "sandsync/detail/tree/reconcile.hpp"

// Finds the SQLite databases among changed paths. A database and its logs are reconciled as one.

namespace sandsync::detail {

/// Even an encrypted one is made of whole pages.
inline bool may_be_database(const Content& content) {
  return !content.exists() || (content.is_file() && content.size % 512 == 0);
}

inline bool is_sqlite(Walker& walker, const Entry& entry) {
  if (entry.content.size == 0 || !may_be_database(entry.content)) return false;
  constexpr std::string_view magic = "SQLite format 3";
  std::string start(magic.size(), '\0');
  unless_refused([&] {
    if (const auto file = walker.open_file(entry.path)) read_at(file->fd, start, 0, entry.path);
  });
  return start == magic;
}

/// Whether another process has it open, which SQLite shows by a lock.
inline bool is_in_use(Walker& walker, const std::string& path) {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  bool is_locked = false;
  unless_refused([&] {
    const auto file = walker.open_file(path);
    is_locked = file && ::fcntl(file->fd.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  });
  return is_locked;
}

/// What to add to the reason for a conflict.
inline std::string_view remark_on(const Reconciliation::Clash& clash) {
  if (clash.logs.empty()) return "";
  if (clash.code != ConflictCode::obstructed) return "; a database and its logs count as one";
  return ": this database is in use, or has a log that does not travel. Close the programs that "
         "use it";
}

/// Adds the rest of each database that has a log and a changed file, and sets `in_database`.
/// `look` gives the versions of a path that the sender has not changed.
inline void join_databases(std::vector<Versions>& versions,
                           const std::function<Versions(const std::string&)>& look) {
  const auto path_of = [](const Versions& v) -> std::string_view { return v.path; };
  const auto find = [&](const std::string& path) {
    const auto found = std::ranges::lower_bound(versions, path, path_less, path_of);
    return found != versions.end() && found->path == path ? found : versions.end();
  };
  const auto all_of = [](const Versions& v, auto test) {
    return test(v.base) && test(v.from) && test(v.to);
  };
  const auto is_absent = [](const Content& content) { return !content.exists(); };
  const auto is_plain = [](const Content& content) {
    return !content.is_directory() && !content.is_link();
  };

  std::set<std::string> candidates;
  for (const auto& v : versions) {
    const auto suffix = log_suffix(v.path);
    if (v.changed() &&
        (!suffix.empty() || (v.base.size + v.from.size != 0 && all_of(v, may_be_database))))
      candidates.insert(v.path.substr(0, v.path.size() - suffix.size()));
  }
  std::vector<std::vector<Versions>> databases;
  for (const auto& path : candidates) {
    std::vector<Versions> files;
    for (const auto suffix :
         {std::string_view(), log_suffixes[0], log_suffixes[1], log_suffixes[2]}) {
      const auto name = path + std::string(suffix);
      auto v = find(name) != versions.end() ? *find(name) : look(name);
      if (suffix.empty() || (!all_of(v, is_absent) && all_of(v, is_plain)))
        files.push_back(std::move(v));
    }
    if (files.size() > 1 && log_suffix(path).empty() && all_of(files[0], may_be_database) &&
        !all_of(files[0], is_absent))
      databases.push_back(std::move(files));
  }

  std::vector<Versions> more;
  for (const auto& files : databases) {
    std::ranges::copy_if(files, std::back_inserter(more),
                         [&](const Versions& v) { return find(v.path) == versions.end(); });
  }
  append(versions, more);
  if (!more.empty()) std::ranges::sort(versions, path_less, path_of);
  for (const auto& files : databases) {
    for (const auto& v : files)
      find(v.path)->in_database = static_cast<std::size_t>(find(v.path) - find(files[0].path));
  }
}

}  // namespace sandsync::detail
