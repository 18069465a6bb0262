#pragma once

// A sandbox that is reached over SSH. Link `sandsync::ssh`.

#include <memory>
#include <string_view>
#include <utility>

#include "sandsync/config.hpp"
#include "sandsync/ssh/options.hpp"
#include "sandsync/transport/make_transport.hpp"

namespace SANDSYNC_NAMESPACE {

/// Options for `[user@]host[:port]`, as the user's OpenSSH configuration sets them: aliases, user,
/// port, identities, agent, known-hosts files and proxy. It asks `ssh -G`, and connects nowhere.
/// On a machine without that program it gives OpenSSH's defaults.
SANDSYNC_DECL SshOptions resolve_ssh(std::string_view destination, const SshLookup& lookup = {});

/// Throws `invalid_argument` unless `destination` has the form that `resolve_ssh` takes. It reads
/// no configuration and starts no program.
SANDSYNC_DECL void check_ssh_destination(std::string_view destination);

/// A `StreamRunner` over one SSH connection, which copies and calls from several threads share.
/// The built-in client starts to connect in the background at construction, and the system's at the
/// first call. Both connect again on the first call after a drop.
///
/// A call throws `auth_failed`, `host_key_rejected` or `not_started` when its command certainly did
/// not run, and `outcome_unknown` when the connection ended after the command was sent. A timeout
/// or a stop kills the command's process group, and throws `timed_out` or `cancelled`.
class SshRunner {
 public:
  SANDSYNC_DECL explicit SshRunner(SshOptions options);

  /// OpenSSH allows ten channels; one is left for killing a command, and one is opened ahead.
  [[nodiscard]] static RunnerLimits limits() {
    return {.has_stdin = true, .max_concurrent_calls = 8};
  }

  SANDSYNC_DECL ExecResult exec(const ExecRequest& request);
  SANDSYNC_DECL int exec_stream(const ExecRequest& request, const ExecStreams& streams);
  SANDSYNC_DECL int exec_terminal(const ExecRequest& request, const TerminalStreams& streams);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Streams over one SSH connection, which starts in the background at once. After a drop it
/// connects again and repeats sandsync's own steps, but never a user's command.
class SshTransport : public StreamTransport<SshRunner> {
 public:
  explicit SshTransport(SshOptions ssh, TransportOptions options = {})
      : StreamTransport(SshRunner(std::move(ssh)), std::move(options)) {}
};

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/ssh.ipp"
#endif
