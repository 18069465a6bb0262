#pragma once

// The definitions of `sandsync::toolkit`, to include beside "sandsync/src.hpp".
#ifndef SANDSYNC_SEPARATE_COMPILATION
#error "define SANDSYNC_SEPARATE_COMPILATION, for every source file that uses sandsync"
#endif

#include "sandsync/impl/event_log.ipp"
#include "sandsync/impl/location.ipp"
#include "sandsync/impl/manager.ipp"
#include "sandsync/impl/sandbox.ipp"
#include "sandsync/impl/tree_copy.ipp"
#include "sandsync/impl/tree_diff.ipp"
