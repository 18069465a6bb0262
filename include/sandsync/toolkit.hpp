#pragma once

// What harnesses write around a sync. The sync core includes none of it.
#include "sandsync/json.hpp"
#include "sandsync/sandsync.hpp"
#include "sandsync/toolkit/copy.hpp"
#include "sandsync/toolkit/diff.hpp"
#include "sandsync/toolkit/location.hpp"
#include "sandsync/toolkit/manager.hpp"
#include "sandsync/toolkit/sandbox.hpp"
