#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/git/repo/state.hpp"

namespace sandsync::detail::git {

struct Tip {
  std::string commit{};  ///< For an annotated tag, the tag itself.
  std::string ref{};     ///< "" for a stash.

  [[nodiscard]] std::string line() const { return commit + " " + ref; }
};

/// What a sandbox says of a repository. Ids are well formed; names are only text.
struct SandboxRepoStatus {
  enum class Found : std::uint8_t { absent, no_git, broken, repository };

  Found found = Found::absent;
  bool linked = false;         ///< It is a linked worktree, and so shares its refs with others.
  bool has_worktrees = false;  ///< Others are linked to it.
  bool is_midway = false;      ///< A merge, a rebase or the like is under way.
  bool is_shallow = false;
  bool is_partial = false;
  Head head{};
  std::string earlier_tip{};  ///< Of the branch that it was on at the last sync.
  std::vector<Tip> tips{};
  std::vector<Tip> tags{};               ///< Those that were made there.
  bool has_more_tips = false;            ///< Than are listed.
  bool has_broken_tip = false;           ///< A branch leads to no commit.
  std::vector<std::string> present{};    ///< Those of the shared commits that it still has.
  std::vector<std::string> ancestors{};  ///< The newest ones of HEAD, where that has moved.
  std::vector<std::string> fetched{};    ///< Tips that came from a remote.
  std::vector<std::string> busy_refs{};  ///< Branches that other worktrees are on.
  std::vector<std::string> filters{};    ///< The content filters that its git knows.
  std::set<std::string, std::less<>> staged{};
  std::vector<std::string> added{};  ///< The staged paths that HEAD lacks.

  [[nodiscard]] std::vector<std::string> commits() const {
    std::vector<std::string> all;
    std::set<std::string_view> seen{"", head.commit};
    add_once(all, head.commit);
    for (const auto& tip : tips) {
      if (seen.insert(tip.commit).second) all.push_back(tip.commit);
    }
    return all;
  }
};

/// Reads the reply of `report_status` within limits, writing its pack to a file.
class SandboxRepoStatusReader {
 public:
  static constexpr std::size_t most_tips = 20'000;

  SandboxRepoStatusReader(const std::string& scratch, std::size_t id_length, const Limits& limits)
      : temp_(scratch), id_length_(id_length), limits_(limits) {}

  /// Takes what precedes the pack, and returns the rest.
  std::string_view write_text(std::string_view bytes) {
    while (part_ != Part::pack && !bytes.empty()) {
      const auto end = part_ == Part::lines ? bytes.find_first_of(std::string_view("\n\0", 2))
                                            : bytes.find('\0');
      const auto piece = bytes.substr(0, end);
      check_path_bytes(text_bytes_ += piece.size() + 1, limits_);
      field_ += piece.substr(0, longest_field() + 1 - field_.size());
      if (end == std::string_view::npos) return {};
      take(std::exchange(field_, {}), bytes[end] == '\n');
      bytes.remove_prefix(end + 1);
    }
    return bytes;
  }

  void write(std::string_view bytes) {
    bytes = write_text(bytes);
    if (bytes.empty()) return;
    check_byte_count(pack_size_ += bytes.size(), limits_);
    if (!pack_) pack_ = Dir::open(temp_.path()).create_file("pack");
    write_all(pack_, bytes, temp_.path());
  }

  [[nodiscard]] const SandboxRepoStatus& status() const {
    if (part_ != Part::pack) damaged();
    return seen_;
  }

  /// Whether it named other commits than HEAD, although the reply may have broken off.
  [[nodiscard]] bool has_tips() const {
    return !seen_.tags.empty() || std::ranges::any_of(seen_.tips, [&](const Tip& tip) {
      return tip.commit != seen_.head.commit;
    });
  }

  /// Not open when no pack came.
  [[nodiscard]] const Fd& pack() const { return pack_; }

 private:
  enum class Part : std::uint8_t { lines, status, path, pack };

  [[noreturn]] static void damaged() {
    throw Error(Errc::corrupt_data, "the sandbox's account of its git repository is damaged");
  }

  /// A longer name is cut, and a longer path is left to the filter of the working files.
  [[nodiscard]] std::size_t longest_field() const {
    return part_ == Part::lines ? 1024 : std::min(limits_.max_path_length, SIZE_MAX - 1);
  }

  void take(const std::string& field, bool ends_line) {
    if (part_ == Part::status) {
      is_added_ = field == "A";
      part_ = field.empty() ? Part::pack : Part::path;
      return;
    }
    if (part_ == Part::lines) {
      if (!field.empty()) take_line(field);
      if (ends_line) return;
    } else {
      check_file_count(++paths_, limits_);
      if (field.size() <= longest_field()) {
        const auto path = confined_path(field);
        seen_.staged.insert(path);
        if (is_added_) seen_.added.push_back(path);
      }
    }
    part_ = Part::status;
  }

  void take_line(std::string_view line) {
    using Status = SandboxRepoStatus;
    const auto word = take_until(line, ' ');
    if (word == "linked") {
      seen_.linked = true;
    } else if (word == "worktrees") {
      seen_.has_worktrees = true;
    } else if (word == "shallow") {
      seen_.is_shallow = true;
    } else if (word == "partial") {
      seen_.is_partial = true;
    } else if (word == "midway") {
      seen_.is_midway = true;
    } else if (word == "broken-tip") {
      seen_.has_broken_tip = true;
    } else if (word == "no-git" || word == "broken") {
      seen_.found = word == "broken" ? Status::Found::broken : Status::Found::no_git;
    } else if (word == "busy" || word == "filter") {
      add(word == "busy" ? seen_.busy_refs : seen_.filters, std::string(line));
    } else if (word != "absent") {
      const std::string id(take_until(line, ' '));
      take_id(word, id, std::string(line));
    }
  }

  void take_id(std::string_view word, const std::string& id, std::string ref) {
    const bool is_id =
        id.size() == id_length_ && id.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (!is_id && !(word == "head" && id.empty())) damaged();
    if (word == "head") {
      seen_.found = SandboxRepoStatus::Found::repository;
      seen_.head = {.commit = id, .ref = std::move(ref)};
    } else if (word == "earlier") {
      seen_.earlier_tip = id;
    } else if (word == "tip" || word == "tag") {
      if (!add(word == "tip" ? seen_.tips : seen_.tags, Tip{id, std::move(ref)}))
        seen_.has_more_tips = true;
    } else if (word == "has" || word == "ancestor") {
      add(word == "has" ? seen_.present : seen_.ancestors, id);
    } else if (word == "fetched") {
      add(seen_.fetched, id);
    } else {
      damaged();
    }
  }

  template <class Item>
  static bool add(std::vector<Item>& list, Item item) {
    if (list.size() == most_tips) return false;
    list.push_back(std::move(item));
    return true;
  }

  TempDir temp_;
  std::size_t id_length_;
  Limits limits_;
  SandboxRepoStatus seen_;
  Part part_ = Part::lines;
  std::string field_;
  bool is_added_ = false;
  std::uint64_t paths_ = 0;
  std::uint64_t text_bytes_ = 0;
  Fd pack_;
  std::uint64_t pack_size_ = 0;
};

}  // namespace sandsync::detail::git
