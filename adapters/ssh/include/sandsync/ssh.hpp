#pragma once

// A sandbox that is reached over SSH. Link `sandsync::ssh`.

#include "sandsync/ssh/config.hpp"
#include "sandsync/ssh/options.hpp"
#include "sandsync/ssh/runner.hpp"
