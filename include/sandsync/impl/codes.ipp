#pragma once

#include <string_view>

#include "sandsync/protocol/codes.hpp"

namespace sandsync {
namespace detail {

struct CodeText {
  std::string_view name;
  std::string_view reason;  ///< For people, unless a report has more to say.
};

constexpr CodeText text_of(SkipCode code) {
  switch (code) {
    using enum SkipCode;
    case unknown: break;
    case excluded: return {"excluded", "excluded"};
    case outside_paths: return {"outside_paths", "outside the chosen subtrees"};
    case ignored: return {"ignored", "ignored by git"};
    case default_exclude: return {"default_exclude", "a default exclude"};
    case apple_double: return {"apple_double", "an AppleDouble file"};
    case ignored_before:
      return {"ignored_before",
              "ignored until the sandbox changed the rules; include it to let it travel"};
    case send_only: return {"send_only", "it is only sent"};
    case preserved: return {"preserved", "it is preserved"};
    case not_requested: return {"not_requested", "not among the declared outputs"};
    case git_directory: return {"git_directory", "a git directory"};
    case conflict_copy: return {"conflict_copy", "a conflict copy"};
    case temporary_file:
      return {"temporary_file", "a temporary file of sandsync or the filesystem"};
    case runtime_directory:
      return {"runtime_directory", "it has the name of the runtime directory"};
    case special_file: return {"special_file", "not a file, directory or link"};
    case unreadable: return {"unreadable", "it could not be read, or vanished meanwhile"};
    case dangling_link: return {"dangling_link", "a link to nothing"};
    case link_loop: return {"link_loop", "a link to a directory that holds it"};
    case used_by_git: return {"used_by_git", "the host's git would run or obey it"};
    case bare_repository: return {"bare_repository", "part of a bare git repository"};
    case unsafe_link: return {"unsafe_link", "a link that leads out of the tree"};
    case parent_not_directory: return {"parent_not_directory", "its parent is no directory"};
    case ignore_file_unusable:
      return {"ignore_file_unusable",
              "an ignore file whose rules cannot be checked, such as one above 1 MiB"};
    case ignore_file_releases:
      return {
          "ignore_file_releases",
          "it would stop the host's git from ignoring something; review it and copy it by hand"};
    case unwritable: return {"unwritable", "its place cannot be written"};
    case place_taken: return {"place_taken", "its place is taken"};
    case too_large: return {"too_large", "it is too large"};
    case not_restored: return {"not_restored", "it has not been restored"};
    case path_too_long: return {"path_too_long", "its path is too long or too deep"};
    case stored_form:
      return {"stored_form", "it is as git stores it, and not as it is checked out"};
    case releases_excluded:
      return {"releases_excluded", "it would let more of the host's files travel; review it first"};
  }
  return {"unknown", ""};
}

constexpr CodeText text_of(ConflictCode code) {
  switch (code) {
    using enum ConflictCode;
    case unknown: break;
    case both_changed: return {"both_changed", "both sides changed it"};
    case both_created: return {"both_created", "both sides created it"};
    case changed_and_deleted:
      return {"changed_and_deleted", "one side changed it and the other deleted it"};
    case different_types: return {"different_types", "the two sides made it different types"};
    case different_modes: return {"different_modes", "both sides changed its mode"};
    case obstructed:
      return {"obstructed", "something that cannot be read or replaced is in its place"};
    case changed_meanwhile:
      return {"changed_meanwhile", "it changed on the host during the restore"};
    case diverged: return {"diverged", "both sides have new commits"};
    case head_moved: return {"head_moved", "the host's HEAD moved during the restore"};
  }
  return {"unknown", ""};
}

}  // namespace detail

constexpr std::string_view to_string(SkipCode code) { return detail::text_of(code).name; }
constexpr std::string_view to_string(ConflictCode code) { return detail::text_of(code).name; }

}  // namespace sandsync
