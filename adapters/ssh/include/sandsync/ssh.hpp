#pragma once

// A sandbox that is reached over SSH. Link `sandsync::ssh`.

#include <utility>

#include "sandsync/ssh/config.hpp"
#include "sandsync/ssh/options.hpp"
#include "sandsync/ssh/runner.hpp"
#include "sandsync/transport/make_transport.hpp"

namespace sandsync {

/// Streams over one SSH connection, which starts in the background at once. After a drop it
/// connects again and repeats sandsync's own steps, but never a user's command.
class SshTransport : public StreamTransport<SshRunner> {
 public:
  explicit SshTransport(SshOptions ssh, TransportOptions options = {})
      : StreamTransport(SshRunner(std::move(ssh)), std::move(options)) {}
};

}  // namespace sandsync
