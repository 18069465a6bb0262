#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/curl/client.hpp"
#include "sandsync/detail/json/reader.hpp"
#include "sandsync/json/write.hpp"

namespace sandsync::detail {

/// What the sandbox server enforces.
namespace server_limit {
inline constexpr std::size_t command_bytes = 131'071;
inline constexpr std::size_t output_bytes = 102'400;
inline constexpr std::size_t file_bytes = 1'048'576;
inline constexpr Duration default_exec_time = std::chrono::seconds(30);
inline constexpr Duration exec_time = std::chrono::minutes(5);
}  // namespace server_limit

/// The server would take `.` and `..`, and make a directory above the worktrees of them.
inline std::string checked_task_id(const std::string& task) {
  constexpr std::size_t longest = 256;
  if (task.empty() || task.size() > longest || !is_alphanumeric_or(task, "._-") || task == "." ||
      task == "..") {
    fail(Errc::invalid_argument, task,
         "is not a task id: use 1 to 256 letters, digits, '.', '_' and '-', other than '.' and "
         "'..'");
  }
  return task;
}

/// A request's JSON. It refuses text that the server would silently change.
class ServerBody {
 public:
  explicit ServerBody(const std::string& task) {
    json_.begin_object().field("task_id", checked_task_id(task));
  }

  ServerBody& text(std::string_view name, std::string_view value) {
    if (!is_utf8(value)) {
      throw Error(Errc::invalid_argument, "the sandbox server takes only UTF-8 text, and the " +
                                              std::string(name) + " is not");
    }
    json_.field(name, value);
    return *this;
  }

  ServerBody& number(std::string_view name, std::int64_t value) {
    json_.field(name, value);
    return *this;
  }

  [[nodiscard]] std::string take() { return json_.end().take(); }

 private:
  json::Writer json_;
};

struct ServerCall {
  std::string method{};
  std::string route{};
  std::string body{};
  std::string subject{};  ///< The task or path that errors name.
  Duration work_time{};   ///< How long the server may take, on top of the usual patience.
  std::stop_token stop{};
};

/// Makes calls to one sandbox server, and turns every way of failing into an `Error`.
class ServerConnection {
 public:
  ServerConnection(const std::string& base_url, Duration timeout, std::size_t max_reply_bytes)
      : url_(base_url.empty() ? "" : parse_base_url(base_url, "the sandbox server's URL").text()),
        timeout_(timeout),
        max_reply_bytes_(max_reply_bytes) {
    if (timeout.count() <= 0) {
      throw Error(Errc::invalid_argument, "SandboxServerOptions::timeout must be positive");
    }
  }

  [[nodiscard]] const std::string& url() const { return url_; }

  /// Gives what `read` makes of the reply's object.
  template <class Read>
  auto ask(const ServerCall& call, Read read) {
    JsonDocument document(send(call), "the reply to " + describe(call), Errc::remote_error);
    auto reply = document.root().object();
    auto result = read(reply);
    document.throw_if_failed();
    return result;
  }

 private:
  std::string send(const ServerCall& call) {
    if (url_.empty()) {
      throw Error(Errc::invalid_argument, "the sandbox server is disabled: its base URL is empty");
    }
    auto reply = client_.perform({.method = call.method,
                                  .url = url_ + call.route,
                                  .headers = {{"content-type", "application/json"}},
                                  .body = call.body,
                                  .at_most_once = call.method == "POST",
                                  .timeout = timeout_ + call.work_time,
                                  .max_reply_bytes = max_reply_bytes_,
                                  .stop = call.stop});
    if (reply.ok()) return std::move(reply.body);
    if (reply.failure != HttpFailure::none) {
      throw Error(code_of(reply.failure), describe(call) + " failed: " + reply.cause,
                  {.path = call.subject});
    }
    refuse(call, reply);
  }

  [[noreturn]] void refuse(const ServerCall& call, const HttpReply& reply) const {
    constexpr std::size_t shown = 2000;
    const auto cause = error_field(reply.body);
    auto code = Errc::remote_error;
    // A 404 without the server's own JSON is an unknown route, and says nothing about the subject.
    if (cause && reply.status == 404) code = Errc::not_found;
    if (cause && reply.status == 409) code = Errc::conflict;
    if (reply.status == 413) code = Errc::limit_exceeded;
    throw Error(code, describe(call) + " got status " + std::to_string(reply.status),
                {.path = call.subject, .output = cause.value_or(reply.body).substr(0, shown)});
  }

  static std::optional<std::string> error_field(const std::string& body) {
    try {
      return JsonDocument(body, "").root().object().optional("error").string();
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  static Errc code_of(HttpFailure failure) {
    switch (failure) {
      case HttpFailure::not_sent:
      case HttpFailure::untrusted: return Errc::not_started;
      case HttpFailure::too_large: return Errc::limit_exceeded;
      default: return Errc::outcome_unknown;
    }
  }

  [[nodiscard]] std::string describe(const ServerCall& call) const {
    return call.method + " " + url_ + call.route.substr(0, call.route.find('?')) +
           (call.subject.empty() ? "" : " for " + in_quotes(call.subject));
  }

  std::string url_;
  Duration timeout_;
  std::size_t max_reply_bytes_;
  HttpClient client_;
};

}  // namespace sandsync::detail
