#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sandsync/json/write.hpp"
#include "sandsync/testing/findings.hpp"
#include "sandsync/transport/diagnosis.hpp"
#include "sandsync/workspace/saved.hpp"

// The JSON that `--json` and `serve` both give, beyond the library's own.
namespace sandsync::cli {

inline void write_diagnosis(json::Writer& json, const Diagnosis& diagnosis) {
  json.field("tools", diagnosis.tools).key("facts").begin_object();
  for (const auto& [name, value] : diagnosis.facts) json.field(name, value);
  json.end().field("advice", diagnosis.advice);
}

inline void write_checks(json::Writer& json, const testing::ConformanceReport& checks) {
  json.key("checks").begin_array();
  for (const auto& finding : checks.findings) {
    json.begin_object().field("requirement", finding.requirement);
    json.field("verdict", to_string(finding.verdict)).field("detail", finding.detail).end();
  }
  json.end();
}

/// Its path in the state directory: a folder for the workspace, and in that one for the sandbox.
inline std::string state_name(const SavedState& state) {
  const std::filesystem::path path = state.path;
  return path.parent_path().filename() / path.filename();
}

inline void write_states(json::Writer& json, const std::vector<SavedState>& states) {
  json.begin_array();
  for (const auto& state : states) {
    json.begin_object().bytes_field("name", state_name(state)).bytes_field("path", state.path);
    json.bytes_field("host_dir", state.host_dir).bytes_field("sandbox_dir", state.sandbox_dir);
    json.bytes_field("id", state.sandbox_id).field("bytes", state.bytes);
    json.field("last_used", utc_time(state.last_used));
    json.key("revisions").begin_object().field("count", state.revision_count);
    json.field("bytes", state.revision_bytes).field("keep_days", state.keep_days);
    json.field("keep_bytes", state.keep_bytes).end();
    json.field("unfinished_restore", state.unfinished_restore).end();
  }
  json.end();
}

}  // namespace sandsync::cli
