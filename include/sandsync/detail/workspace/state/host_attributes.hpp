#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/repository.hpp"
#include "sandsync/detail/tree/journal.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail::workspace {

/// The host's own `.gitattributes` files. While one is as a sandbox wrote it, its earlier text
/// counts, so that a sandbox neither starts a filter nor takes a file out from under one. The user
/// makes it their own by editing it, or by making a commit.
class HostAttributes {
 public:
  HostAttributes(Dir shared, const Dir& host) : shared_(std::move(shared)), host_(&host) {
    const auto fields = read_note(shared_, file_name);
    for (std::size_t at = 0; at + 3 < fields.size(); at += 4)
      replaced_.push_back({fields[at], fields[at + 1], fields[at + 2], fields[at + 3]});
  }

  /// The earlier texts that count now, by their paths relative to `directory`.
  [[nodiscard]] std::map<std::string, std::string> held_below(const std::string& directory) const {
    std::map<std::string, std::string> texts;
    for (const auto& file : replaced_) {
      if (is_within(file.path, directory) && is_in_force(file))
        texts.emplace(relative_to(file.path, directory), file.text);
    }
    return texts;
  }

  /// Call it before a journal with a sandbox's work is carried out.
  void hold_against(const Journal& journal) {
    std::vector<Replaced> added;
    for (const auto& action : journal.actions) {
      const auto& path = action.path;
      if (base_name(path) != attributes_name) continue;
      const auto held = held_below(path);
      added.push_back({path, to_hex(action.after.is_file() ? action.after.digest : sha256("")),
                       last_own_commit(path), held.empty() ? text_at(path) : held.begin()->second});
    }
    if (added.empty()) return;
    std::erase_if(replaced_, [&](const Replaced& file) { return !is_in_force(file); });
    append(replaced_, added);
    std::vector<std::string> fields;
    for (const auto& [path, digest, commit, text] : replaced_)
      append(fields, {path, digest, commit, text});
    write_note(shared_, file_name, fields);
  }

 private:
  static constexpr std::string_view file_name = "attributes";

  struct Replaced {
    std::string path;
    std::string digest;  ///< Of what came from the sandbox.
    std::string commit;  ///< The user's last one at that time.
    std::string text;
  };

  [[nodiscard]] std::string text_at(const std::string& path) const {
    const auto parent = host_->find(parent_path(path));
    return (parent ? parent->read(base_name(path)) : std::nullopt).value_or("");
  }

  [[nodiscard]] std::string last_own_commit(const std::string& path) const {
    const auto repository = git::Repository::around(host_->path(parent_path(path)), {});
    if (!repository) return {};
    return repository->git()
        .attempt({"rev-list", "-g", "-1", "--grep-reflog=^commit", "HEAD", "--"}, {}, 128)
        .value_or("");
  }

  [[nodiscard]] bool is_in_force(const Replaced& file) const {
    return to_hex(sha256(text_at(file.path))) == file.digest &&
           last_own_commit(file.path) == file.commit;
  }

  Dir shared_;
  const Dir* host_;
  std::vector<Replaced> replaced_;
};

}  // namespace sandsync::detail::workspace
