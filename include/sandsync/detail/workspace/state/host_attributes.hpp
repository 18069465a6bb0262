#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/tree/journal.hpp"
#include "sandsync/detail/tree/record.hpp"

namespace sandsync::detail::workspace {

/// The host's own `.gitattributes` files. While one is as a sandbox wrote it, its earlier text
/// counts, so that a sandbox neither starts a filter nor takes a file out from under one.
class HostAttributes {
 public:
  HostAttributes(Dir shared, const Dir& host) : shared_(std::move(shared)), host_(&host) {
    const auto fields = read_note(shared_, file_name);
    for (std::size_t at = 0; at + 2 < fields.size(); at += 3)
      replaced_.push_back({fields[at], fields[at + 1], fields[at + 2]});
  }

  /// "" where there is none.
  [[nodiscard]] std::string text_at(const std::string& path) const {
    const auto parent = host_->find(parent_path(path));
    auto text = (parent ? parent->read(base_name(path)) : std::nullopt).value_or("");
    const auto digest = to_hex(sha256(text));
    const auto found = std::ranges::find_if(replaced_, [&](const Replaced& file) {
      return file.path == path && file.digest == digest;
    });
    return found != replaced_.end() ? found->text : text;
  }

  /// Call it before a journal with a sandbox's work is carried out.
  void hold_against(const Journal& journal) {
    bool changed = false;
    for (const auto& action : journal.actions) {
      if (base_name(action.path) != attributes_name) continue;
      Replaced file{action.path, to_hex(action.after.is_file() ? action.after.digest : sha256("")),
                    text_at(action.path)};
      // Records from before the user last edited the file have had their day.
      std::erase_if(replaced_, [&](const Replaced& old) {
        return old.path == file.path && (old.text != file.text || old.digest == file.digest);
      });
      replaced_.push_back(std::move(file));
      changed = true;
    }
    if (!changed) return;
    std::vector<std::string> fields;
    for (const auto& [path, digest, text] : replaced_) append(fields, {path, digest, text});
    write_note(shared_, file_name, fields);
  }

 private:
  static constexpr std::string_view file_name = "attributes";

  struct Replaced {
    std::string path;
    std::string digest;  ///< Of what came from the sandbox.
    std::string text;
  };

  Dir shared_;
  const Dir* host_;
  std::vector<Replaced> replaced_;
};

}  // namespace sandsync::detail::workspace
