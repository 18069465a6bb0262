#pragma once

#include "../../cli/advice.hpp"
#include "file_targets.hpp"
#include "sandsync/detail/revisions/store.hpp"
#include "sandsync/detail/workspace/conflicts/open.hpp"

namespace sandsync::fuzz {

inline Inputs revision_seeds() {
  return {without_checksum(revisions::Header{.about = {.number = 1},
                                             .head = {"commit", "refs/heads/main"},
                                             .selection = {.exclude = {"*.log"}},
                                             .layers = {some_content()}})};
}

inline Inputs summary_seeds() {
  return {without_checksum(revisions::Summary{.last = 2, .sandboxes = {{"key", {1, 2}}}})};
}

inline Inputs conflict_seeds() {
  workspace::OpenConflicts open;
  open.all.push_back({.conflict = {.path = "a"}, .written = {{"a", some_content()}}});
  return {without_checksum(open)};
}

inline Inputs index_seeds() {
  const auto digest = sha256("text");
  return {std::string(digest.begin(), digest.end()) + std::string(19, '\0') + '\4' +
          std::string(2, '\0')};
}

/// The input is the index of a store whose one pack holds "text".
inline void read_index(std::string_view input) {
  static const TempDir directory;
  const auto folder = Dir::open(directory.path());
  folder.write(revisions::pack_name(0), "text");
  folder.write(revisions::BlobIndex::file_name, input);
  revisions::ContentStore store(folder, {});
  store.refresh();
  const auto blobs = store.index.table().all();
  for (const auto& blob : blobs) {
    const auto text = store.read_text({.kind = EntryKind::file, .digest = blob.digest});
    require(!text || sha256(*text) == blob.digest, "only the right content is read");
  }
}

inline Inputs marker_seeds() { return {"a\n<<<<<<< host\r\nb\n=======\nc\n>>>>>>> sandbox\nd"}; }

inline void read_markers(std::string_view input) {
  const auto ours = workspace::side_of_markers(input, Side::host);
  require(ours.has_value() == workspace::side_of_markers(input, Side::sandbox).has_value(),
          "both sides can be read, or neither");
  require(!ours || workspace::side_of_markers(*ours, Side::sandbox) == ours, "no marker is left");
}

inline Inputs advice_seeds() {
  return {
      R"(x 'a'; use Workspace::stage({.from = 1}) or Workspace::rewind({.to = 3, .only = {"a", "b"}}))"};
}

inline void read_advice(std::string_view input) {
  const auto quoted = input.substr(0, input.rfind('\'') + 1);
  require(cli::with_command_lines(std::string(input), " a b").starts_with(quoted),
          "what a warning quotes stays as it is");
}

}  // namespace sandsync::fuzz
