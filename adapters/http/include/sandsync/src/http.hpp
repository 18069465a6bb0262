#pragma once

// The definitions of `sandsync::http`, to include beside those of core and json.
#ifndef SANDSYNC_SEPARATE_COMPILATION
#error "define SANDSYNC_SEPARATE_COMPILATION, for every source file that uses sandsync"
#endif

#include "sandsync/impl/sandbox_server.ipp"
#include "sandsync/impl/server_worktree.ipp"
