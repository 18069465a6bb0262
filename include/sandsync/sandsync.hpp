#pragma once

// The whole core: the protocol, the transports and the workspace layer. `json`, `async`, `toolkit`,
// `testing` and the adapters have headers of their own.
#include "sandsync/protocol.hpp"
#include "sandsync/transport/copy.hpp"
#include "sandsync/transport/make_transport.hpp"
#include "sandsync/transport/process_runner.hpp"
#include "sandsync/workspace/saved.hpp"
#include "sandsync/workspace/workspace.hpp"
