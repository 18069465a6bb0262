#pragma once

#include <curl/curl.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sandsync/detail/base/fail.hpp"
#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/curl/url.hpp"
#include "sandsync/protocol/runner.hpp"

namespace sandsync::detail {

/// Names are in lower case.
using HttpHeaders = std::map<std::string, std::string>;

enum class HttpFailure : std::uint8_t {
  none,
  not_sent,   ///< No connection was made, so the server saw nothing.
  untrusted,  ///< As `not_sent`, because of a certificate; another try would end the same way.
  broken,     ///< The connection ended before the reply did.
  timed_out,
  too_large,
};

struct HttpReply {
  HttpFailure failure = HttpFailure::none;
  std::string cause{};  ///< libcurl's words for a failure. They never hold the URL.
  long status = 0;
  HttpHeaders headers{};
  std::string body{};

  [[nodiscard]] bool has_success_status() const { return status / 100 == 2; }
  [[nodiscard]] bool ok() const { return failure == HttpFailure::none && has_success_status(); }
  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? found->second : "";
  }
};

struct HttpRequest {
  std::string method = "GET";
  std::string url{};
  HttpHeaders headers{};
  std::string_view body{};
  /// When a kept connection dies, libcurl sends the request again, whatever its method. One that
  /// must arrive at most once therefore gets a connection of its own.
  bool at_most_once = false;
  Duration timeout{};        ///< For the whole request; zero means none.
  Duration stall_timeout{};  ///< For a time without traffic; zero means none.
  std::size_t max_reply_bytes = std::size_t{1} << 20U;
  /// When set, receives the body of a 2xx reply piece by piece, with no limit. It may throw.
  std::function<void(const HttpReply&, std::string_view)> on_body{};
  std::string ca_file{};
  std::stop_token stop{};
};

/// What libcurl's callbacks share during one request. No exception crosses libcurl's frames.
struct HttpTransfer {
  const HttpRequest& request;
  HttpReply reply{};
  bool connected = false;
  std::size_t header_bytes = 0;
  std::exception_ptr thrown{};

  bool take_header(std::string_view line) {
    constexpr std::size_t most = std::size_t{128} << 10U;
    header_bytes += line.size();
    if (header_bytes > most) return false;
    line = line.substr(0, line.find_last_not_of(" \t\r\n") + 1);
    if (line.starts_with("HTTP/")) {
      take_until(line, ' ');
      reply.status = parse_number<long>(take_until(line, ' ')).value_or(0);
      reply.headers.clear();
    } else if (!line.empty()) {
      std::string name(take_until(line, ':'));
      for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      reply.headers[name] = line.substr(std::min(line.size(), line.find_first_not_of(" \t")));
    }
    return true;
  }

  bool take_body(std::string_view bytes) {
    if (request.on_body && reply.has_success_status()) {
      request.on_body(reply, bytes);
      return true;
    }
    if (bytes.size() > request.max_reply_bytes - reply.body.size()) return false;
    reply.body += bytes;
    return true;
  }

  template <bool (HttpTransfer::*take)(std::string_view)>
  static std::size_t deliver(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<HttpTransfer*>(self);
    try {
      if ((transfer.*take)({data, size})) return size;
      transfer.reply.failure = HttpFailure::too_large;
    } catch (...) {
      transfer.thrown = std::current_exception();
    }
    return size == 0 ? 1 : 0;
  }

  static int note_connection(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                             int /*local_port*/) {
    static_cast<HttpTransfer*>(self)->connected = true;
    return CURL_PREREQFUNC_OK;
  }

  HttpReply finish(CURLcode code) {
    if (thrown) std::rethrow_exception(thrown);
    if (reply.failure == HttpFailure::too_large) {
      reply.cause = "the reply is larger than the limit of " +
                    std::to_string(request.max_reply_bytes) + " bytes, or its headers are too long";
    } else if (code != CURLE_OK) {
      reply.cause = curl_easy_strerror(code);
      reply.failure = classify(code);
    }
    return std::move(reply);
  }

  [[nodiscard]] HttpFailure classify(CURLcode code) const {
    if (connected) {
      return code == CURLE_OPERATION_TIMEDOUT ? HttpFailure::timed_out : HttpFailure::broken;
    }
    const bool certificate =
        code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    return certificate ? HttpFailure::untrusted : HttpFailure::not_sent;
  }
};

/// Makes one request at a time, and keeps its connection for the next.
class HttpSession {
 public:
  HttpSession() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) multi_.reset(curl_multi_init());
    if (!multi_) throw Error(Errc::not_started, "cannot start libcurl");
  }

  HttpReply perform(const HttpRequest& request) {
    HttpTransfer transfer{request};
    const auto headers = header_list(request.headers);
    const auto release = [this](CURL* handle) {
      curl_multi_remove_handle(multi_.get(), handle);
      curl_easy_cleanup(handle);
    };
    const std::unique_ptr<CURL, decltype(release)> easy(curl_easy_init(), release);
    if (!easy) throw std::bad_alloc();
    set(easy.get(), CURLOPT_HTTPHEADER, headers.get());
    set_request(easy.get(), request);
    set(easy.get(), CURLOPT_HEADERFUNCTION, &HttpTransfer::deliver<&HttpTransfer::take_header>);
    set(easy.get(), CURLOPT_WRITEFUNCTION, &HttpTransfer::deliver<&HttpTransfer::take_body>);
    set(easy.get(), CURLOPT_PREREQFUNCTION, &HttpTransfer::note_connection);
    for (const auto option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_PREREQDATA}) {
      set(easy.get(), option, &transfer);
    }
    check(curl_multi_add_handle(multi_.get(), easy.get()));
    return transfer.finish(wait(request.stop));
  }

 private:
  using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

  template <class Value>
  static void set(CURL* easy, CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(easy, option, value);
    if (code == CURLE_OK) return;
    throw Error(Errc::not_started, std::string("libcurl refused: ") + curl_easy_strerror(code));
  }

  static void check(CURLMcode code) {
    if (code == CURLM_OK) return;
    throw Error(Errc::outcome_unknown, std::string("libcurl failed: ") + curl_multi_strerror(code));
  }

  static HeaderList header_list(HttpHeaders headers) {
    // An empty value removes a header that libcurl would add.
    headers.insert({{"expect", ""}, {"content-type", ""}});
    HeaderList list(nullptr, curl_slist_free_all);
    for (const auto& [name, value] : headers) {
      if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
        throw Error(Errc::invalid_argument, "the value for " + name + " holds a line break or NUL");
      }
      const auto line = name + (value.empty() ? ":" : ": ") + value;
      curl_slist* head = curl_slist_append(list.get(), line.c_str());
      if (head == nullptr) throw std::bad_alloc();
      if (!list) list.reset(head);
    }
    return list;
  }

  /// Redirects are never followed: they would carry a request to a host that nobody chose.
  static void set_request(CURL* easy, const HttpRequest& request) {
    set(easy, CURLOPT_URL, request.url.c_str());
    set(easy, CURLOPT_PATH_AS_IS, 1L);
    set(easy, CURLOPT_NOSIGNAL, 1L);
    set(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    set(easy, CURLOPT_USERAGENT, "sandsync");
    set(easy, CURLOPT_BUFFERSIZE, 256L * 1024);
    set(easy, CURLOPT_UPLOAD_BUFFERSIZE, 256L * 1024);
    set(easy, CURLOPT_CONNECTTIMEOUT, 30L);
    set(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
    set(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    const auto stall = std::chrono::ceil<std::chrono::seconds>(request.stall_timeout);
    set(easy, CURLOPT_LOW_SPEED_TIME, static_cast<long>(stall.count()));
    set(easy, CURLOPT_FRESH_CONNECT, request.at_most_once ? 1L : 0L);
    set(easy, CURLOPT_FORBID_REUSE, request.at_most_once ? 1L : 0L);
    if (is_loopback_url(request.url)) set(easy, CURLOPT_PROXY, "");
    if (!request.ca_file.empty()) set(easy, CURLOPT_CAINFO, request.ca_file.c_str());
    if (request.method == "HEAD") set(easy, CURLOPT_NOBODY, 1L);
    if (request.method == "PUT" || request.method == "POST") {
      set(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is set above
      set(easy, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
    }
    set(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  }

  CURLcode wait(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi_.get()); });
    for (;;) {
      throw_if_stopped(stop);
      int count = 0;
      check(curl_multi_perform(multi_.get(), &count));
      if (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
        return done->data.result;
      }
      check(curl_multi_poll(multi_.get(), nullptr, 0, 1000, nullptr));
    }
  }

  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{nullptr, curl_multi_cleanup};
};

/// Makes requests from any number of threads. A network failure is a value in the reply; a stop
/// throws `cancelled`, and what `on_body` throws is passed on.
class HttpClient {
 public:
  HttpReply perform(const HttpRequest& request) {
    auto session = borrow();
    auto reply = session.perform(request);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(session));
    return reply;
  }

 private:
  HttpSession borrow() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return {};
    auto session = std::move(idle_.back());
    idle_.pop_back();
    return session;
  }

  std::mutex mutex_;
  std::vector<HttpSession> idle_;
};

}  // namespace sandsync::detail
