#pragma once

#include "connection.hpp"
#include "sandboxes.hpp"
#include "session.hpp"

namespace sandsync::cli {

/// From a sandbox's address to its transport.
Connection connect(const Session& session, const Sandbox& sandbox);

}  // namespace sandsync::cli
