#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/git/repo/repository.hpp"
#include "sandsync/detail/ignore/scope.hpp"
#include "sandsync/detail/tree/record.hpp"
#include "sandsync/protocol/revision.hpp"

namespace sandsync::detail::revisions {

/// All of a revision but its tree and its content, which it names by digest. It depends on no other
/// revision, so any can be removed.
struct Header {
  Revision about{};
  std::string sandbox_key{};  ///< The name of the sandbox's state folder.
  bool of_host = true;        ///< Its files were on the host together; otherwise, in a sandbox.
  bool holds_work = false;    ///< It has displaced work that may be nowhere else.
  bool is_start = false;      ///< The first stage of its sandbox.
  git::Head head{};
  Selection selection{};  ///< What travelled then.
  /// Stored manifests: a whole tree, and then changes to lay over it, each under half as long.
  std::vector<Content> layers{};
  /// For a sandbox's tree: a stored manifest of the changes that turn it into the baseline of the
  /// time, and the git layer's state. The difference is the work that the host had not taken.
  Content to_baseline{};
  std::string history{};

  [[nodiscard]] std::string serialize() const {
    RecordWriter out("revision", 1);
    const auto time = std::chrono::floor<std::chrono::milliseconds>(about.time.time_since_epoch());
    for (const auto number :
         {about.number, static_cast<std::uint64_t>(time.count()),
          static_cast<std::uint64_t>(about.kind), about.added, about.modified, about.deleted}) {
      out.number(number);
    }
    for (const auto* text : {&about.sandbox_id, &sandbox_key, &head.commit, &head.ref, &history})
      out.text(*text);
    for (const bool flag : {of_host, holds_work, is_start}) out.flag(flag);
    for (const auto* list : {&selection.exclude, &selection.include, &selection.send_only,
                             &selection.paths, &selection.preserve}) {
      out.texts(*list);
    }
    out.content(to_baseline);
    out.number(layers.size());
    for (const auto& layer : layers) out.content(layer);
    return std::move(out).finish();
  }

  static bool is_newer(std::string_view bytes) {
    auto line = take_until(bytes, '\n');
    return take_until(line, ' ') == "sandsync" && take_until(line, ' ') == "revision" &&
           parse_number<unsigned>(line) > 1U;
  }

  static Header parse(std::string_view bytes, const std::string& path) {
    RecordReader in(bytes, "revision", 1, path);
    Header header;
    auto& about = header.about;
    about.number = in.number();
    constexpr std::uint64_t latest = INT64_MAX / 1'000'000;
    about.time += std::chrono::milliseconds(std::min(in.number(), latest));
    about.kind = static_cast<RevisionKind>(in.number());
    for (auto* count : {&about.added, &about.modified, &about.deleted}) *count = in.number();
    for (auto* text : {&about.sandbox_id, &header.sandbox_key, &header.head.commit,
                       &header.head.ref, &header.history}) {
      *text = in.text();
    }
    for (bool* flag : {&header.of_host, &header.holds_work, &header.is_start}) *flag = in.flag();
    auto& chosen = header.selection;
    for (auto* list :
         {&chosen.exclude, &chosen.include, &chosen.send_only, &chosen.paths, &chosen.preserve})
      *list = in.texts();
    header.to_baseline = in.content();
    header.layers.resize(in.count());
    for (auto& layer : header.layers) layer = in.content();
    about.commit = header.head.commit;
    about.branch = header.head.branch();
    about.from_sandbox = !header.of_host;
    return header;
  }
};

}  // namespace sandsync::detail::revisions
