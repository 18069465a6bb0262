#pragma once

#include "session.hpp"

// Each carries out one command, and returns its exit status.
namespace sandsync::cli {

int run_command(const Session& session);
int watch_command(const Session& session);
/// Every other command on a workspace, for one sandbox.
int workspace_command(const Session& session);
/// stage, diff and restore, for several.
int fleet_command(const Session& session);
/// push and pull.
int copy_command(const Session& session);
int apply_command(const Session& session);
int doctor_command(const Session& session);
int state_list_command(const Session& session);
int state_remove_command(const Session& session);

}  // namespace sandsync::cli
