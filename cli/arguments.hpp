#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/protocol/limits.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/workspace/options.hpp"

namespace sandsync::cli {

using Words = std::vector<std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;

enum class Verb : std::uint8_t {
  run,
  stage,
  diff,
  restore,
  undo,
  save,
  log,
  rewind,
  status,
  resolve,
  push,
  pull,
  apply,
  doctor,
  state_list,
  state_remove,
  watch,
  clean,
  completion,
  manual,
  serve,
};

inline bool is_any(Verb verb, std::initializer_list<Verb> choices) {
  return std::find(choices.begin(), choices.end(), verb) != choices.end();
}

/// Whether it works from the saved state alone, with no call to the sandbox.
inline bool is_offline(Verb verb) {
  return verb == Verb::undo || verb == Verb::log || verb == Verb::rewind || verb == Verb::resolve;
}

/// Whether its operands are DIR and TARGET.
inline bool is_on_workspace(Verb verb) {
  using enum Verb;
  return is_offline(verb) || is_any(verb, {run, stage, watch, diff, restore, save, status, clean});
}

struct OutputArguments {
  bool json = false;
  bool quiet = false;
  bool verbose = false;
  std::string report{};
};

struct ChannelArguments {
  std::string exec{};
  std::string tty_exec{};
  std::optional<std::string> exec_dir{};
  bool binary = false;
  bool no_stdin = false;
  std::optional<Duration> timeout{};
  std::optional<Duration> max_call_time{};
  std::optional<std::size_t> max_command_bytes{};
  std::optional<std::size_t> max_input_bytes{};
  std::optional<std::size_t> max_output_bytes{};
  std::optional<unsigned> parallel_calls{};
  std::optional<unsigned> retries{};
  std::string compression{};
};

struct SshArguments {
  Words identities{};
  Words known_hosts{};
  std::string fingerprint{};
  std::string config{};
  std::string client{};
  bool accept_new = false;
  std::optional<Duration> connect_timeout{};
};

struct StageArguments {
  Words exclude{};
  Words exclude_from{};
  Words include{};
  Words send_only{};
  Words paths{};
  Words preserve{};
  Pairs assets{};
  Pairs projects{};
  bool forget_lists = false;
  bool attach = false;
  bool assets_only = false;
  bool dry_run = false;
  unsigned git_depth = 1;
  std::optional<RevisionNumber> from{};
};

struct RestoreArguments {
  Words only{};
  bool adopt = false;
  bool patch = false;
  std::string to_dir{};
  std::string to_ref{};
  Words accept{};
  std::optional<RevisionNumber> revision{};  ///< For --to and --since.
  std::string take{};
  std::optional<std::uint64_t> max_delete{};
};

struct RunArguments {
  Words command{};
  Pairs env{};
  std::optional<std::string> cwd{};
  std::optional<Duration> checkpoint{};
  std::optional<Duration> command_timeout{};
  bool input = false;
  bool tty = false;
  bool watch = false;
};

struct StoreArguments {
  std::string via{};
  std::string role{};
  std::string name{};
  Words protect{};
};

struct StateArguments {
  Words entries{};
  std::optional<unsigned> older_than_days{};
  bool all = false;
};

/// A command line whose syntax is right. Nothing in it has been looked up yet.
struct Arguments {
  Verb verb = Verb::run;
  std::string path{};  ///< DIR, PATH or FILE: the operand on this machine.
  Words targets{};
  std::string targets_file{};
  std::string id{};
  std::string state_dir{};
  std::string runtime_dir{};
  std::string on_conflict{};
  Words source_roots{};
  std::optional<unsigned> jobs{};
  bool is_recalled = false;  ///< DIR and TARGET come from the saved state.
  bool replace = false;
  bool follow_symlinks = false;
  bool out = false;
  bool check = false;
  bool stdio = false;
  std::optional<Duration> lock_timeout{};
  Limits limits{};
  RevisionOptions revisions{};
  /// Those given that any command on this sandbox would need again. A flag has an empty value.
  Pairs shared_options{};
  OutputArguments output{};
  ChannelArguments channel{};
  SshArguments ssh{};
  StageArguments stage{};
  RestoreArguments restore{};
  RunArguments run{};
  StoreArguments store{};
  StateArguments state{};
};

inline bool reads_a_file_from_stdin(const Arguments& arguments) {
  return arguments.targets_file == "-" ||
         std::ranges::count(arguments.stage.exclude_from, "-") != 0;
}

/// Fills `arguments` from the words after the program's name, or returns the help or version text
/// that they ask for. Throws `invalid_argument`, and `arguments.output` is valid even then.
std::optional<std::string> parse(std::span<const std::string> words, Arguments& arguments);

}  // namespace sandsync::cli
