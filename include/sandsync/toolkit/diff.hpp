#pragma once

#include <string>
#include <vector>

#include "sandsync/config.hpp"
#include "sandsync/toolkit/sandbox.hpp"

namespace SANDSYNC_NAMESPACE {

struct TreeDiffOptions {
  std::vector<std::string> exclude{};  ///< gitignore syntax; left out on both sides.
  std::vector<std::string> include{};  ///< Compared although git ignores it.
};

struct TreeDiff {
  std::string patch{};             ///< For `git apply` in the reference directory.
  std::vector<Skipped> skipped{};  ///< Not ignored, and yet not compared.
};

/// How a sandbox directory differs from `reference_dir` on the host. The reference's ignore rules
/// govern both sides; the sandbox's own cannot hide anything, and it needs no git.
SANDSYNC_DECL TreeDiff diff_against(const Sandbox<>& sandbox, const std::string& path,
                                    const std::string& reference_dir,
                                    const TreeDiffOptions& options = {});

}  // namespace SANDSYNC_NAMESPACE

#ifndef SANDSYNC_SEPARATE_COMPILATION
#include "sandsync/impl/tree_diff.ipp"
#endif
