#pragma once

#include <string>

#include "sandsync/transport/copy_job.hpp"
#include "sandsync/transport/copy_options.hpp"
#include "sandsync/transport/transport.hpp"

// Copying one file or tree, with no state kept.
//
// A directory's contents go into the target, which is made if it is missing. A file goes into the
// target if that is a directory or ends in a slash, and otherwise becomes it. A sandbox path is
// absolute; if its last name is a link, that may leave its directory only when the path ends in a
// slash. The report's paths are relative to the target directory.
namespace sandsync {

/// The report's `modified` lists each file that was already there, whatever it held.
inline Report push(const Transport& transport, const std::string& host_path,
                   const std::string& sandbox_path, const CopyOptions& options = {}) {
  return detail::CopyJob(detail::backend_of(transport), host_path, sandbox_path, options).push();
}

/// What arrives is screened as in a restore, and the report says what was withheld.
inline Report pull(const Transport& transport, const std::string& sandbox_path,
                   const std::string& host_path, const CopyOptions& options = {}) {
  return detail::CopyJob(detail::backend_of(transport), host_path, sandbox_path, options).pull();
}

}  // namespace sandsync
