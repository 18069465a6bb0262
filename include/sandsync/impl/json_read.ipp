#pragma once

#include <string_view>
#include <vector>

#include "sandsync/detail/json/operations.hpp"
#include "sandsync/json/read.hpp"

namespace SANDSYNC_NAMESPACE {
namespace json {

SANDSYNC_DECL std::vector<SandboxSyncOperation> read_operations(std::string_view text) {
  detail::JsonDocument document(text, "the list of operations");
  auto operations = detail::json_operations(document.root());
  document.throw_if_failed();
  return operations;
}

}  // namespace json
}  // namespace SANDSYNC_NAMESPACE
