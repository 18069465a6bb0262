#pragma once

namespace sandsync::serve {

/// Speaks docs/protocol.md on standard input and output until the client goes or a signal comes,
/// and returns the exit status. Call it before any thread is started.
int serve_stdio();

}  // namespace sandsync::serve
