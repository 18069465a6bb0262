#pragma once

#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "sandsync/detail/channel/text_client.hpp"
#include "sandsync/detail/os/process.hpp"
#include "sandsync/detail/scripts/stream.sh.hpp"

namespace sandsync::detail {

struct StreamOutcome {
  int status = 0;
  std::optional<Error> lost{};  ///< The runner's own failure.
};

/// One streaming call. An exception from one of the streams is thrown as it is, since repeating
/// the call would not help. A script too long for a command goes ahead of the input; the
/// nonce of its marks stays in the command, where `ss_alive` looks for it.
inline StreamOutcome stream_call(TextClient& client, const std::string& nonce, ExecRequest request,
                                 const ExecStreams& streams,
                                 const std::function<void()>& on_start = {}) {
  std::string script;
  const auto most = client.limits().max_command_bytes.value_or(30'000);
  const auto plain = std::exchange(request.command, as_command(request.command, most));
  if (request.command.size() > most) {
    script = plain + "\n" + nonce + "\n";
    request.command = as_command(Script().run(sh::stream::ss_eval_input, {nonce}).text(), most);
  }

  std::mutex mutex;
  std::exception_ptr ours;
  const auto watched = [&](const auto& stream) {
    return [&](auto argument) {
      try {
        return stream(argument);
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (!ours) ours = std::current_exception();
        throw;
      }
    };
  };
  const Source input = [&, ahead = source_of(script)](std::span<char> buffer) {
    const auto count = ahead(buffer);
    return count == 0 && streams.input ? streams.input(buffer) : count;
  };
  StreamOutcome outcome;
  try {
    outcome.status = client.exec_stream(
        request,
        {.input = streams.input || !script.empty() ? Source(watched(input)) : Source(),
         .out = watched(streams.out),
         .err = watched(streams.err)},
        on_start);
  } catch (const Error& error) {
    outcome.lost = error;
  }
  if (ours) std::rethrow_exception(ours);
  return outcome;
}

}  // namespace sandsync::detail
