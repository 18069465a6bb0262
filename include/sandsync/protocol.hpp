#pragma once

// Types, concepts and checks. These headers do no I/O and link nothing.
#include "sandsync/protocol/confine.hpp"
#include "sandsync/protocol/error.hpp"
#include "sandsync/protocol/limits.hpp"
#include "sandsync/protocol/operation.hpp"
#include "sandsync/protocol/path.hpp"
#include "sandsync/protocol/provider.hpp"
#include "sandsync/protocol/report.hpp"
#include "sandsync/protocol/runner.hpp"
#include "sandsync/protocol/shell.hpp"
