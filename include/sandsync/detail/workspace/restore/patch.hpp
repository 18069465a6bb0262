#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandsync/detail/base/path_set.hpp"
#include "sandsync/detail/tree/entry.hpp"
#include "sandsync/detail/tree/unified_diff.hpp"
#include "sandsync/detail/workspace/left_behind.hpp"

namespace sandsync::detail::workspace {

/// Builds `Report::patch`, and says what it left out.
class PatchWriter {
 public:
  using Read = std::function<std::string()>;

  explicit PatchWriter(Report& report) : report_(&report) {}

  static bool fits(const Content& before, const Content& after) {
    constexpr std::uint64_t largest = 16 << 20;
    return before.size <= largest && after.size <= largest;
  }

  void add(const std::string& path, const Content& before, const Read& read_before,
           const Content& after, const Read& read_after) {
    constexpr std::size_t longest = 256 << 20;
    if (!fits(before, after) || report_->patch.size() > longest) {
      report_->warnings.push_back(in_quotes(path) + " is too large for the patch");
      return;
    }
    const auto side = [](const Content& content, const Read& read) {
      return PatchSide{content.kind, content.mode, content.has_bytes() ? read() : ""};
    };
    const auto section = file_patch(path, side(before, read_before), side(after, read_after));
    report_->patch += section;
    (section.empty() ? unshown_ : shown_).push_back(path);
  }

  /// Call it once the report has its conflicts and skips.
  void finish() {
    const PathSet shown(std::move(shown_));
    std::erase_if(unshown_, [&](const std::string& path) { return shown.reaches_into(path); });
    warn(unshown_, "a patch cannot hold an empty directory, or a mode that git does not keep");
    warn(paths_of(report_->conflicts).paths(),
         "they conflict. DiffOptions::since shows the sandbox's version");
    auto withheld = report_->skipped;
    std::erase_if(withheld, [](const Skipped& skip) {
      return !is_work(skip.code) || skip.code == SkipCode::not_requested;
    });
    warn(paths_of(withheld).paths(), "they are withheld, or could not be read");
  }

 private:
  void warn(const std::vector<std::string>& paths, const std::string& why) {
    if (!paths.empty())
      report_->warnings.push_back("the patch leaves out " + name_some(paths) + ": " + why);
  }

  Report* report_;
  std::vector<std::string> shown_;
  std::vector<std::string> unshown_;
};

}  // namespace sandsync::detail::workspace
