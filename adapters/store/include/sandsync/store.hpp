#pragma once

#include "sandsync/store/directory_store.hpp"
#include "sandsync/store/s3_store.hpp"
#include "sandsync/store/staging.hpp"
#include "sandsync/store/via.hpp"
