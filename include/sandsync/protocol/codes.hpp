#pragma once

#include <cstdint>
#include <string_view>

// Names and values are stable, and later releases add more at the end.
namespace sandsync {

/// Why a path did not travel.
enum class SkipCode : std::uint8_t {
  unknown,  ///< Only in what an earlier release stored.
  excluded,
  outside_paths,  ///< Not under `paths`.
  ignored,
  default_exclude,  ///< Such as `node_modules`.
  apple_double,
  ignored_before,  ///< Ignored until a sandbox changed the rules.
  send_only,
  preserved,
  not_requested,  ///< Not under `only` or `allowed_paths`, or sent unasked.
  git_directory,  ///< `.git`, under any of its spellings.
  conflict_copy,
  temporary_file,
  runtime_directory,
  special_file,  ///< A pipe, socket or device.
  unreadable,
  dangling_link,
  link_loop,
  used_by_git,  ///< A hook, an included setting, or a script that one names.
  bare_repository,
  unsafe_link,  ///< It leads out of the tree.
  parent_not_directory,
  ignore_file_unusable,  ///< An ignore file whose rules cannot be checked.
  ignore_file_releases,  ///< It would stop git from ignoring something.
  unwritable,            ///< The host's filesystem will not take it.
  place_taken,           ///< It was put beside what holds its place.
  too_large,
  not_restored,   ///< Only in `left_behind`: nothing holds it back, but it has not come yet.
  path_too_long,  ///< It passes a limit on a path's length or depth.
  stored_form,    ///< It is as git stores it, such as an LFS pointer, and not as it is checked out.
  releases_excluded,  ///< A `.sandsyncignore` that would let more of the host's files travel.
};

/// What two sides disagree about.
enum class ConflictCode : std::uint8_t {
  unknown,  ///< Only in what an earlier release stored.
  both_changed,
  both_created,
  changed_and_deleted,
  different_types,
  different_modes,
  obstructed,         ///< Something that cannot be read or replaced is in its place.
  changed_meanwhile,  ///< The host changed it while it was being written.
  diverged,           ///< The two git histories cannot be joined.
  head_moved,         ///< The host's HEAD moved during the restore.
};

/// The enumerator's name, as in the JSON report.
constexpr std::string_view to_string(SkipCode code);
constexpr std::string_view to_string(ConflictCode code);

}  // namespace sandsync

#include "sandsync/impl/codes.ipp"
