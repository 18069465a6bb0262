#pragma once

#include <string_view>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/protocol/operation.hpp"

namespace SANDSYNC_NAMESPACE {
namespace json {

/// Reads an array of operations, in UTF-8, or in UTF-16 with a byte-order mark. Throws one
/// `invalid_argument` that names each wrong or unknown field, as in `[0].files[1].mode`. Paths are
/// checked later, by `confine`.
[[nodiscard]] SANDSYNC_DECL std::vector<SandboxSyncOperation> read_operations(
    std::string_view text);

}  // namespace json
}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/json_read.ipp"
#endif
