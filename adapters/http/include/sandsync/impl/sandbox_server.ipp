#pragma once

#include <memory>
#include <string>
#include <utility>

#include "sandsync/detail/http/connection.hpp"
#include "sandsync/http/server.hpp"

namespace sandsync::detail {

inline std::string reply_text(JsonObject& reply, std::string_view key) {
  return reply.required(key).string().value_or("");
}

inline std::string reply_status(JsonObject& reply) { return reply_text(reply, "status"); }
inline std::string reply_output(JsonObject& reply) { return reply_text(reply, "output"); }

inline SandboxServer::Execution reply_execution(JsonObject& reply) {
  return {.out = reply_text(reply, "stdout"),
          .err = reply_text(reply, "stderr"),
          .exit_code = static_cast<int>(reply.required("exit_code").integer(-1, 255).value_or(-1)),
          .timed_out = reply.optional("timed_out").boolean().value_or(false),
          .classification = reply.optional("classification").string().value_or(""),
          .missing_command = reply.optional("missing_command").string().value_or("")};
}

inline std::optional<SandboxServer::Commit> reply_commit(JsonObject& reply) {
  if (reply_status(reply) == "nothing_to_commit") return std::nullopt;
  SandboxServer::Commit commit{.hash = reply_text(reply, "hash")};
  const auto changed = reply.optional("files_changed");
  if (!changed.is_array()) {
    commit.file_count = json_count(changed);
    return commit;
  }
  for (const auto& item : changed.array()) {
    auto file = item.object();
    commit.files.push_back({reply_text(file, "path"), reply_text(file, "operation")});
  }
  commit.file_count = commit.files.size();
  return commit;
}

}  // namespace sandsync::detail

namespace SANDSYNC_NAMESPACE {

SANDSYNC_DECL SandboxServer::SandboxServer(const SandboxServerOptions& options)
    : connection_(std::make_shared<detail::ServerConnection>(options.base_url, options.timeout,
                                                             options.max_reply_bytes)) {}

SANDSYNC_DECL bool SandboxServer::enabled() const { return !connection_->url().empty(); }

SANDSYNC_DECL std::string SandboxServer::health() const {
  return connection_->ask({"GET", "/health"}, detail::reply_status);
}

SANDSYNC_DECL SandboxServer::Worktree SandboxServer::create_worktree(
    const std::string& task, const std::string& base_branch) const {
  detail::ServerBody body(task);
  if (!base_branch.empty()) body.text("base_branch", base_branch);
  return connection_->ask({"POST", "/worktree", body.take(), task}, [](auto& reply) {
    return Worktree{detail::reply_text(reply, "path"), detail::reply_text(reply, "branch")};
  });
}

SANDSYNC_DECL void SandboxServer::delete_worktree(const std::string& task) const {
  connection_->ask({"DELETE", "/worktree/" + detail::checked_task_id(task)}, detail::reply_status);
}

SANDSYNC_DECL SandboxServer::Execution SandboxServer::exec(const std::string& task,
                                                           const std::string& command,
                                                           std::optional<Duration> timeout,
                                                           std::stop_token stop) const {
  namespace limit = detail::server_limit;
  const auto time = timeout.value_or(limit::default_exec_time);
  if (time.count() <= 0 || time > limit::exec_time) {
    throw Error(Errc::invalid_argument, "the sandbox server takes timeouts from 1 ms to 5 minutes");
  }
  if (command.size() > limit::command_bytes) {
    throw Error(Errc::limit_exceeded, "the sandbox server takes commands of at most " +
                                          std::to_string(limit::command_bytes) + " bytes, not " +
                                          std::to_string(command.size()));
  }
  if (command.find('\0') != std::string::npos) {
    throw Error(Errc::invalid_argument, "a command contains a NUL byte");
  }
  auto body =
      detail::ServerBody(task).text("command", command).number("timeout_ms", time.count()).take();
  return connection_->ask({"POST", "/exec", std::move(body), task, time, std::move(stop)},
                          detail::reply_execution);
}

SANDSYNC_DECL std::string SandboxServer::read_file(const std::string& task,
                                                   const std::string& path) const {
  const auto route =
      "/file?task_id=" + detail::checked_task_id(task) + "&path=" + detail::percent_encode(path);
  auto [content, size] = connection_->ask({"GET", route, {}, path}, [](auto& reply) {
    return std::pair(detail::reply_text(reply, "content"),
                     detail::json_count(reply.required("size")));
  });
  // Each byte that the server could not send has grown into a three-byte U+FFFD.
  if (content.size() != size) {
    detail::fail(Errc::corrupt_data, path, "is not UTF-8 text, so the sandbox server changed it");
  }
  return std::move(content);
}

SANDSYNC_DECL void SandboxServer::write_file(const std::string& task, const std::string& path,
                                             std::string_view content) const {
  if (content.size() > detail::server_limit::file_bytes) {
    detail::fail(Errc::limit_exceeded, path, "is larger than the sandbox server's limit of 1 MiB");
  }
  if (!detail::is_utf8(content)) {
    detail::fail(Errc::invalid_argument, path, "is not UTF-8 text, which the sandbox server needs");
  }
  auto body = detail::ServerBody(task).text("path", path).text("content", content).take();
  connection_->ask({"PUT", "/file", std::move(body), path},
                   [](auto& reply) { return reply.required("written").present(); });
}

SANDSYNC_DECL std::vector<SandboxServer::Entry> SandboxServer::list(const std::string& task,
                                                                    const std::string& path) const {
  auto body = detail::ServerBody(task).text("path", path).take();
  return connection_->ask({"POST", "/list", std::move(body), path}, [](auto& reply) {
    std::vector<Entry> entries;
    for (const auto& item : reply.optional("entries").array()) {
      auto entry = item.object();
      entries.push_back({.name = detail::reply_text(entry, "name"),
                         .is_dir = entry.required("is_dir").boolean().value_or(false),
                         .size = detail::json_count(entry.optional("size"))});
    }
    return entries;
  });
}

SANDSYNC_DECL std::vector<SandboxServer::Match> SandboxServer::search(
    const std::string& task, const std::string& pattern, const std::string& file_glob) const {
  detail::ServerBody body(task);
  body.text("pattern", pattern);
  if (!file_glob.empty()) body.text("file_glob", file_glob);
  return connection_->ask({"POST", "/search", body.take(), task}, [](auto& reply) {
    std::vector<Match> matches;
    for (const auto& item : reply.optional("matches").array()) {
      auto match = item.object();
      matches.push_back({.file = detail::reply_text(match, "file"),
                         .line = detail::json_count(match.required("line")),
                         .text = detail::reply_text(match, "text")});
    }
    return matches;
  });
}

SANDSYNC_DECL std::string SandboxServer::git_status(const std::string& task) const {
  return connection_->ask({"POST", "/git/status", detail::ServerBody(task).take(), task},
                          detail::reply_output);
}

SANDSYNC_DECL std::string SandboxServer::git_diff(const std::string& task) const {
  return connection_->ask({"POST", "/git/diff", detail::ServerBody(task).take(), task},
                          detail::reply_output);
}

SANDSYNC_DECL std::optional<SandboxServer::Commit> SandboxServer::git_commit(
    const std::string& task, const std::string& message) const {
  auto body = detail::ServerBody(task).text("message", message).take();
  return connection_->ask({"POST", "/git/commit", std::move(body), task}, detail::reply_commit);
}

}  // namespace SANDSYNC_NAMESPACE
