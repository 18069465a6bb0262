#pragma once

#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/os/lock.hpp"
#include "sandsync/detail/scripts/command.hpp"
#include "sandsync/detail/scripts/process.sh.hpp"
#include "sandsync/detail/workspace/state/state_dir.hpp"

// Commands that a run may have left running, because its process was killed or lost the sandbox.
namespace sandsync::detail::workspace {

/// The folder `running/ID` of a staged sandbox's state, locked for as long as this lives. One that
/// is there and not locked is of a run that never saw its command end.
class RunNote {
 public:
  static constexpr std::string_view folder_name = "running";
  static constexpr std::string_view file_name = "command";

  RunNote(const WorkspaceOptions& options, const std::string& command,
          std::vector<std::string>& warnings) {
    try {
      if (status_through_links(state_folder(options)).kind != EntryKind::directory) return;
      const auto own =
          all_.emplace(Dir::open(state_folder(options)).make(folder_name, 0700)).make(id_, 0700);
      lock_.emplace(own, DirLock::Kind::exclusive, options.lock_timeout, std::stop_token());
      constexpr std::size_t longest_shown = 200;
      write_note(own, file_name, {command.substr(0, longest_shown)});
    } catch (const Error& error) {
      warnings.push_back("the command is not on record while it runs: " + error.message());
    }
  }

  /// What tells the command's processes from all others.
  [[nodiscard]] Environment::value_type variable() const { return {"SANDSYNC_RUN", id_}; }

  void remove() const {
    try {
      if (all_) all_->remove_tree(id_);
    } catch (const IoError&) {  // NOLINT(bugprone-empty-catch): the next run finds it ended
    }
  }

 private:
  std::string id_ = random_id();
  std::optional<Dir> all_;
  std::optional<DirLock> lock_;
};

/// Has a channel, if there is one, expect a command for as long as this lives.
class ExpectedCommand {
 public:
  explicit ExpectedCommand(Channel* channel) : channel_(channel) {
    if (channel_ != nullptr) channel_->expect_command(true);
  }
  ExpectedCommand(const ExpectedCommand&) = delete;
  ExpectedCommand& operator=(const ExpectedCommand&) = delete;
  ~ExpectedCommand() {
    if (channel_ != nullptr) channel_->expect_command(false);
  }

 private:
  Channel* channel_;
};

/// The numbers of a run's processes, each after a space. Nothing if the sandbox cannot tell.
inline std::optional<std::string> processes_of_run(Channel& channel, const std::string& id,
                                                   const std::stop_token& stop) {
  std::string reply;
  const Exchange exchange{
      .steps = {{.script = Script().run(sh::process::print_tagged, {tag_pattern(id)}).text(),
                 .open_reply = collect_reply(reply, std::size_t{1} << 20U)}}};
  channel.exchange({&exchange, 1}, stop);
  std::set<unsigned> numbers;
  for (std::string_view rest = reply; !rest.empty();) {
    const auto number = parse_number<unsigned>(take_until(rest, '\n'));
    if (!number) return std::nullopt;
    constexpr std::size_t most_named = 50;
    if (*number > 1 && numbers.size() < most_named) numbers.insert(*number);
  }
  std::string text;
  for (const auto number : numbers) text += " " + std::to_string(number);
  return text;
}

/// Warnings of the commands that earlier runs left running. It calls the sandbox only if there may
/// be one, and forgets those that have ended.
inline std::vector<std::string> find_left_running(Endpoint& endpoint,
                                                  const WorkspaceOptions& options,
                                                  const std::stop_token& stop) {
  const auto path = join_path(state_folder(options), RunNote::folder_name);
  if (status_through_links(path).kind != EntryKind::directory) return {};
  std::vector<std::string> warnings;
  const auto all = Dir::open(path);
  for (const auto& id : all.names()) {
    try {
      const auto own = all.find(id);
      if (!own || !own->has(RunNote::file_name)) continue;
      const DirLock lock(*own, DirLock::Kind::exclusive, {}, stop);
      const auto command = in_quotes(
          unless_damaged([&] { return read_note_text(*own, RunNote::file_name); }).value_or(""));
      const auto processes = processes_of_run(*endpoint.channel, id, stop);
      if (!processes) {
        warnings.push_back("an earlier run may have left a command running in the sandbox: " +
                           command);
      } else if (!processes->empty()) {
        warnings.push_back("an earlier run left a command running in the sandbox: " + command +
                           ". To end it, run `kill" + *processes + "` there");
        continue;
      }
      all.remove_tree(id);
    } catch (const Error& error) {
      if (error.errc() == Errc::cancelled) throw;
      if (error.errc() == Errc::busy) continue;  // Its run is alive.
      warnings.push_back("whether an earlier run left its command running is not known: " +
                         error.message());
    }
  }
  return warnings;
}

}  // namespace sandsync::detail::workspace
