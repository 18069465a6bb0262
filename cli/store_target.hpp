#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "files.hpp"
#include "paths.hpp"
#include "present.hpp"
#include "sandsync/store.hpp"

// Object stores as the target of push and pull.
namespace sandsync::cli {

inline bool has_store_target(const Arguments& arguments) {
  return arguments.targets.size() == 1 && is_store_address(arguments.targets.front());
}

/// An option that would have no effect is refused.
inline void check_store_options(const Arguments& arguments) {
  const auto& store = arguments.store;
  const auto& stage = arguments.stage;
  const auto forbid = [](bool given, const std::string& option, const std::string& cause) {
    if (given) refuse(option + " " + cause);
  };
  if (!has_store_target(arguments)) {
    const std::string cause = "needs an s3:// or store: target";
    forbid(!store.role.empty(), "--role", cause);
    forbid(!store.name.empty(), "--name", cause);
    forbid(!store.protect.empty(), "--protect", cause);
    forbid(!stage.paths.empty(), "--path", cause);
    forbid(!arguments.restore.only.empty(), "--only", cause);
    return;
  }
  const std::string cause = "cannot be used with a store as the target";
  forbid(arguments.replace, "--replace", cause);
  forbid(!stage.preserve.empty(), "--preserve", cause);
  forbid(arguments.follow_symlinks, "--follow-symlinks", cause);
  forbid(!store.via.empty(), "--via", cause);
  forbid(!arguments.channel.exec.empty(), "--exec", cause);
  forbid(!arguments.channel.tty_exec.empty(), "--tty-exec", cause);
  forbid(arguments.channel.exec_dir.has_value(), "--exec-dir", cause);
  const bool is_guest = store.role == "guest";
  forbid(is_guest && !store.protect.empty(), "--protect", "is for --role host");
  forbid(is_guest && !arguments.restore.only.empty(), "--only", "is for --role host");
  forbid(arguments.verb == Verb::pull && !(stage.exclude.empty() && stage.exclude_from.empty()),
         "--exclude", "does not apply to a pull from a store; choose paths with --only");
}

/// The glob that matches `name` alone.
inline std::string literal_glob(std::string_view name) {
  std::string glob;
  for (const char byte : name) {
    if (std::string_view("\\*?[ ").find(byte) != std::string_view::npos) glob += '\\';
    glob += byte;
  }
  return glob;
}

/// A single file travels as a tree that holds only it.
inline Report push_to_store(const Session& session, const StoreLocation& location) {
  const auto& arguments = session.arguments;
  const bool is_guest = arguments.store.role == "guest";
  auto directory = arguments.path;
  auto paths = arguments.stage.paths;
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(directory, ignored);
  if (is_file) {
    if (!paths.empty()) refuse("--path needs PATH to be a directory");
    const std::filesystem::path file = resolve_path(arguments.path);
    directory = file.parent_path();
    const auto name = file.filename().string();
    paths = {is_guest ? literal_glob(name) : name};
  }
  const auto& name = arguments.store.name;
  const auto exclude = exclude_patterns(arguments.stage, session.stop());
  if (is_guest) {
    CollectOutputsOptions options{.exclude = exclude, .stop = session.stop()};
    if (!name.empty()) options.name = name;
    if (!paths.empty()) options.paths = paths;
    return collect_outputs(location, directory, options);
  }
  PutDirOptions options{.exclude = exclude,
                        .protect = arguments.store.protect,
                        .paths = paths,
                        .stop = session.stop()};
  if (!name.empty()) options.name = name;
  auto report = put_dir(location, directory, options);
  if (is_file) std::erase_if(report.skipped, [&](const auto& one) { return one.path != paths[0]; });
  return report;
}

inline Report pull_from_store(const Session& session, const StoreLocation& location) {
  const auto& arguments = session.arguments;
  const bool is_guest = arguments.store.role == "guest";
  const std::string box = is_guest ? "inbox" : "outbox";
  try {
    if (is_guest) {
      return stage_inputs(location, arguments.path,
                          {.limits = arguments.limits, .stop = session.stop()});
    }
    FetchOutputsOptions options{.limits = arguments.limits, .stop = session.stop()};
    if (!arguments.restore.only.empty()) options.allowed_paths = arguments.restore.only;
    return fetch_outputs(location, arguments.path, options);
  } catch (const Error& error) {
    if (error.errc() != Errc::not_found || error.details().path != location.key(box)) throw;
    fail(Errc::not_found, join_path(arguments.targets.front(), box),
         is_guest ? "holds no archive; the host's push puts one there"
                  : "holds no archive; a push with --role guest puts one there, and a pull "
                    "with --role guest gets what the host pushed");
  }
}

inline int store_command(const Session& session) {
  const auto location = open_store(session.arguments.targets.front());
  const auto copy = session.arguments.verb == Verb::push ? push_to_store : pull_from_store;
  return present(session, copy(session, location));
}

}  // namespace sandsync::cli
