#pragma once

// The definitions of `sandsync::json`, to include beside "sandsync/src.hpp".
#ifndef SANDSYNC_SEPARATE_COMPILATION
#error "define SANDSYNC_SEPARATE_COMPILATION, for every source file that uses sandsync"
#endif

#include "sandsync/impl/json_read.ipp"
#include "sandsync/impl/json_write.ipp"
