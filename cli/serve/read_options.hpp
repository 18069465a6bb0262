#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "params.hpp"
#include "sandsync/protocol/confine.hpp"
#include "sandsync/ssh/options.hpp"
#include "sandsync/transport/copy_options.hpp"
#include "sandsync/transport/options.hpp"
#include "sandsync/workspace/options.hpp"

// The library's options, from fields of the same names.
namespace sandsync::serve {

inline Limits read_limits(Params& outer) {
  Params params(outer.optional("limits"));
  Limits limits;
  params.get("max_bytes", limits.max_bytes).get("max_files", limits.max_files);
  params.get("max_path_length", limits.max_path_length).get("max_depth", limits.max_depth);
  return limits;
}

inline RunnerLimits read_runner_limits(Params& outer) {
  Params params(outer.optional("limits"));
  RunnerLimits limits;
  params.get("has_stdin", limits.has_stdin).get("tools", limits.tools);
  params.get("max_command_bytes", limits.max_command_bytes);
  params.get("max_input_bytes", limits.max_input_bytes);
  params.get("max_output_bytes", limits.max_output_bytes);
  params.get("max_file_bytes", limits.max_file_bytes);
  params.get("max_call_time_ms", limits.max_call_time);
  if (const auto calls = params.optional("max_concurrent_calls").integer(1, 64))
    limits.max_concurrent_calls = static_cast<unsigned>(*calls);
  return limits;
}

inline TransportOptions read_transport_options(Params& params) {
  TransportOptions options{.limits = read_runner_limits(params)};
  params.get("call_timeout_ms", options.call_timeout).get("retries", options.retries);
  params.get("backoff_ms", options.backoff);
  options.compression =
      params.choice<Compression>(params.optional("compression"), {"auto", "zstd", "gzip", "none"})
          .value_or(options.compression);
  return options;
}

/// Gives what changes the options of the user's OpenSSH configuration.
inline std::function<void(SshOptions&)> read_ssh_changes(Params& params) {
  const auto keys = params.each("keys", [](Params& one) {
    SshKey key;
    one.get("file", key.file).get("text", key.text).get("passphrase", key.passphrase);
    return key;
  });
  std::optional<std::string> password;
  std::optional<std::vector<std::string>> known_hosts;
  std::string fingerprint;
  std::optional<bool> accept_new;
  std::optional<Duration> timeout;
  params.get("password", password).get("known_hosts_files", known_hosts);
  params.get("host_key_fingerprint", fingerprint).get("accept_new_host", accept_new);
  params.get("connect_timeout_ms", timeout);
  const auto client =
      params.choice<SshClient>(params.optional("client"), {"auto", "builtin", "openssh"});
  return [=](SshOptions& options) {
    options.keys.insert(options.keys.begin(), keys.begin(), keys.end());
    if (password) options.ask_password = [=](const std::string& /*prompt*/) { return password; };
    options.known_hosts_files = known_hosts.value_or(options.known_hosts_files);
    options.host_key_fingerprint = fingerprint;
    options.accept_new_host = accept_new.value_or(options.accept_new_host);
    options.connect_timeout = timeout.value_or(options.connect_timeout);
    options.client = client.value_or(options.client);
  };
}

inline RunOptions read_run_options(Params& params) {
  RunOptions options;
  params.get("cwd", options.cwd).get("timeout_ms", options.timeout);
  params.get("max_output_bytes", options.max_output_bytes);
  options.env = params.each(
      "env", [](Params& one) { return std::pair{one.text("name"), one.text("value")}; });
  return options;
}

inline CopyOptions read_copy_options(Params& params) {
  CopyOptions options{.limits = read_limits(params)};
  params.get("replace", options.replace).get("exclude", options.exclude).get("keep", options.keep);
  params.get("preserve", options.preserve).get("follow_symlinks", options.follow_symlinks);
  params.get("sandbox_root", options.sandbox_root);
  return options;
}

inline ListOptions read_list_options(Params& params) {
  ListOptions options{.limits = read_limits(params)};
  params.get("exclude", options.exclude).get("max_depth", options.max_depth);
  params.get("sandbox_root", options.sandbox_root);
  return options;
}

inline Roots read_roots(Params& params) {
  Roots roots;
  params.get("host_roots", roots.host).get("sandbox_roots", roots.sandbox);
  return roots;
}

inline WorkspaceOptions read_workspace_options(Params& params) {
  WorkspaceOptions options{.host_dir = params.text("host_dir"),
                           .sandbox_dir = params.sandbox_path("sandbox_dir"),
                           .sandbox_id = params.text("sandbox_id"),
                           .limits = read_limits(params)};
  params.get("state_dir", options.state_dir).get("runtime_dir", options.runtime_dir);
  params.get("adapter_key", options.adapter_key).get("lock_timeout_ms", options.lock_timeout);
  Params revisions(params.optional("revisions"));
  revisions.get("off", options.revisions.off).get("keep_days", options.revisions.keep_days);
  revisions.get("keep_bytes", options.revisions.keep_bytes);
  return options;
}

/// The client's side of the hooks of assets. Each is given its asset's key.
struct AssetHooks {
  std::function<std::string(const std::string&, const AssetPaths&)> provision;
  std::function<void(const std::string&, const AssetRestore&)> restore;
};

inline std::vector<Asset> read_assets(Params& params, const AssetHooks& hooks) {
  return params.each("assets", [&](Params& one) {
    Asset asset{.key = one.text("key")};
    one.get("dir", asset.dir).get("exclude", asset.exclude);
    one.get("follow_symlinks", asset.follow_symlinks);
    asset.helpers = one.each("helpers", [](Params& file) {
      AssetHelper helper{.name = file.text("name"), .content = file.text("content")};
      helper.mode = detail::json_mode(file.optional("mode")).value_or(helper.mode);
      return helper;
    });
    if (one.flag("provision")) asset.provision = std::bind_front(hooks.provision, asset.key);
    if (one.flag("restore")) asset.restore = std::bind_front(hooks.restore, asset.key);
    return asset;
  });
}

inline OnConflict read_on_conflict(Params& params) {
  const auto value = params.optional("on_conflict");
  return params.choice<OnConflict>(value, {"keep_both", "host", "sandbox", "markers"})
      .value_or(OnConflict::keep_both);
}

inline StageOptions read_stage_options(Params& params, const AssetHooks& hooks) {
  StageOptions options{.assets = read_assets(params, hooks),
                       .on_conflict = read_on_conflict(params),
                       .from = params.revision("from_revision")};
  params.get("exclude", options.exclude).get("include", options.include);
  params.get("send_only", options.send_only).get("paths", options.paths);
  params.get("preserve", options.preserve).get("forget_lists", options.forget_lists);
  params.get("replace", options.replace).get("attach", options.attach).get("adopt", options.adopt);
  params.get("assets_only", options.assets_only).get("git_depth", options.git_depth);
  params.get("then_run", options.then_run).get("dry_run", options.dry_run);
  options.projects = params.each("projects", [](Params& one) {
    Project project{.id = one.text("id"), .dir = one.text("dir")};
    one.get("exclude", project.exclude);
    return project;
  });
  return options;
}

inline RestoreOptions read_restore_options(Params& params, const AssetHooks& hooks) {
  RestoreOptions options{.on_conflict = read_on_conflict(params),
                         .assets = read_assets(params, hooks)};
  params.get("only", options.only).get("accept", options.accept).get("adopt", options.adopt);
  params.get("to_dir", options.to_dir).get("to_ref", options.to_ref);
  params.get("max_delete", options.max_delete);
  return options;
}

inline WatchOptions read_watch_options(Params& params, const AssetHooks& hooks) {
  Params stage(params.optional("stage"));
  Params restore(params.optional("restore"));
  return {.stage = read_stage_options(stage, hooks),
          .restore = read_restore_options(restore, hooks)};
}

inline DiffOptions read_diff_options(Params& params) {
  DiffOptions options{.since = params.revision("since")};
  params.get("only", options.only).get("patch", options.patch).get("adopt", options.adopt);
  return options;
}

inline RewindOptions read_rewind_options(Params& params) {
  RewindOptions options{.to = params.revision("to")};
  params.get("only", options.only).get("to_dir", options.to_dir).get("accept", options.accept);
  return options;
}

inline ResolveOptions read_resolve_options(Params& params) {
  ResolveOptions options{.take = params.choice<Side>(params.required("take"), {"host", "sandbox"})};
  params.get("only", options.only);
  return options;
}

}  // namespace sandsync::serve
