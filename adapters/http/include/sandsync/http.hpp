#pragma once

#include "sandsync/http/server.hpp"
#include "sandsync/http/worktree.hpp"
