#pragma once

// Operations and reports as JSON. Link `sandsync::json`.
#include "sandsync/json/read.hpp"
#include "sandsync/json/write.hpp"
