#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <future>
#include <memory>
#include <thread>

#include "sandsync/detail/os/process.hpp"
#include "sandsync/detail/store/s3_bucket.hpp"
#include "sandsync/store.hpp"
#include "support/test.hpp"

namespace sandsync::test {

/// A real S3 server on loopback, with its data in a temporary directory.
class Minio {
 public:
  static constexpr const char* user = "test-access-key";
  static constexpr const char* password = "test/secret+key=0123456789";

  /// Use as `if (!Minio::installed()) return;`.
  static bool installed() { return available(!program().empty(), "minio"); }

  /// One server for the tests that do not stop it.
  static Minio& shared() {
    static Minio server;
    return server;
  }

  Minio() { start(); }

  /// Also after `stop`, with the same data and port.
  void start() {
    const bool first = endpoint_.empty();
    for (int attempt = 0; attempt < 5; ++attempt) {
      // Another program may take the port before the server does.
      if (first) endpoint_ = "http://127.0.0.1:" + std::to_string(free_port());
      launch();
      if (wait_until_ready()) return;
    }
    BOOST_FAIL("minio did not start: " << read_file(home_ / "log"));
  }

  /// Ends the server at once, as a crash would.
  void stop() {
    ::kill(std::stoi(read_file(home_ / "pid")), SIGKILL);
    thread_ = {};
  }

  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  [[nodiscard]] S3Options options() const {
    return {.access_key_id = user,
            .secret_access_key = password,
            .endpoint = endpoint_,
            .part_bytes = std::size_t{5} << 20U};
  }

  /// Makes an empty bucket, and returns its name.
  [[nodiscard]] std::string new_bucket() const {
    auto name = "test-" + detail::random_id();
    detail::S3Bucket(name, options()).call({.action = "create", .http = {.method = "PUT"}});
    return name;
  }

 private:
  static const std::string& program() {
    static const auto path =
        try_sh("/", "PATH=$PATH:${SANDSYNC_TOOLS:-/nonexistent}/bin; command -v minio").second;
    return path;
  }

  static int free_port() {
    const detail::Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    BOOST_REQUIRE(::bind(socket.get(), generic, size) == 0);
    BOOST_REQUIRE(::getsockname(socket.get(), generic, &size) == 0);
    return ntohs(address.sin_port);
  }

  void launch() {
    thread_ = {};
    exited_ = false;
    // setpriv ends the server even if the tests crash.
    const std::string script =
        R"(echo $$ >pid; exec setpriv --pdeathsig KILL "$0" server --address "$1" data >log 2>&1)";
    detail::ProcessSpec spec{
        .argv = {"sh", "-c", script, program(), endpoint_.substr(std::strlen("http://"))},
        .cwd = home_.path(),
        .env = {{"HOME", home_.path()},
                {"MINIO_ROOT_USER", user},
                {"MINIO_ROOT_PASSWORD", password},
                {"MINIO_BROWSER", "off"},
                {"MINIO_UPDATE", "off"},
                {"MINIO_CI_CD", "on"}}};
    thread_ = std::jthread([this, spec](const std::stop_token& stop) mutable {
      spec.stop = stop;
      try {
        detail::run_process(spec, {});
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a stop is how it ends
      }
      exited_ = true;
    });
  }

  bool wait_until_ready() {
    detail::HttpClient client;
    for (int round = 0; round < 1200 && !exited_; ++round) {
      const auto url = endpoint_ + "/minio/health/cluster";
      if (client.perform({.url = url, .timeout = std::chrono::seconds(5)}).ok()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return false;
  }

  TempDir home_;
  std::string endpoint_;
  std::atomic<bool> exited_{false};
  std::jthread thread_;
};

inline void put_text(const Store& store, const std::string& key, std::string_view text) {
  store.put(key, [&](const Sink& sink) { sink(text); });
}

inline std::string get_text(const Store& store, const std::string& key) {
  std::string text;
  store.get(key, [&](std::string_view bytes) { text += bytes; });
  return text;
}

/// The keys under a prefix, each followed by a space.
inline std::string keys_of(const Store& store, const std::string& prefix = "") {
  std::string keys;
  for (const auto& object : store.list_prefix(prefix)) keys += object.key + " ";
  return keys;
}

}  // namespace sandsync::test
