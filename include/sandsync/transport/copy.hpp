#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "sandsync/transport/copy_options.hpp"
#include "sandsync/transport/diagnosis.hpp"
#include "sandsync/transport/transport.hpp"

// Copying one file or tree, with no state kept.
//
// A directory's contents go into the target, which is made if it is missing. A file goes into the
// target if that is a directory or ends in a slash, and otherwise becomes it. A sandbox path is
// absolute; if its last name is a link, that may leave its directory only when the path ends in a
// slash. The report's paths are relative to the target directory.
namespace SANDSYNC_NAMESPACE {

/// The report's `modified` lists each file that was already there, whatever it held.
SANDSYNC_DECL Report push(const Transport& transport, const std::string& host_path,
                          const std::string& sandbox_path, const CopyOptions& options = {});

/// What could run on the host or reach past the target is withheld, and listed as skipped.
SANDSYNC_DECL Report pull(const Transport& transport, const std::string& sandbox_path,
                          const std::string& host_path, const CopyOptions& options = {});

/// What is under a sandbox directory, relative to it, with each directory before its contents. No
/// link under it is followed. A directory that may not be read is `sandbox_failed`.
SANDSYNC_DECL std::vector<FileInfo> list_directory(const Transport& transport,
                                                   const std::string& sandbox_path,
                                                   const ListOptions& options = {});

/// Probes the sandbox afresh, and looks at `sandbox_dir` if one is given. It leaves nothing behind.
/// Throws `missing_tool` for a sandbox that cannot work.
SANDSYNC_DECL Diagnosis diagnose(const Transport& transport, const std::string& sandbox_dir = {},
                                 const std::stop_token& stop = {});

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/copy.ipp"
#endif
