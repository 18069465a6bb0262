#pragma once

// The definitions of `sandsync::core`, for the one source file that holds them in a program that
// defines SANDSYNC_SEPARATE_COMPILATION. Each other component has its own, as
// "sandsync/src/ssh.hpp".
#ifndef SANDSYNC_SEPARATE_COMPILATION
#error "define SANDSYNC_SEPARATE_COMPILATION, for every source file that uses sandsync"
#endif

#include "sandsync/impl/conformance.ipp"
#include "sandsync/impl/copy.ipp"
#include "sandsync/impl/process_runner.ipp"
#include "sandsync/impl/saved.ipp"
#include "sandsync/impl/transport.ipp"
#include "sandsync/impl/workspace.ipp"
