#pragma once

// Operations and reports as JSON. Link `sandsync::json`; "json/write.hpp" alone needs no simdjson.
#include "sandsync/json/read.hpp"
#include "sandsync/json/write.hpp"
