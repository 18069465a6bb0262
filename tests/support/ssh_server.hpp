#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "sandsync/detail/os/spawn.hpp"
#include "sandsync/ssh/options.hpp"
#include "support/loopback_listener.hpp"
#include "support/test.hpp"

namespace sandsync::test {

struct SshServerSetup {
  bool dropbear = false;
  std::string shell = "/bin/sh";
  std::string config{};  ///< Lines for sshd_config, which take precedence.
  bool pam = false;      ///< Checks the password through PAM, for keyboard-interactive logins.
};

/// A real OpenSSH or Dropbear, started for each connection as inetd would. nss_wrapper gives it an
/// account of its own with this process's user id, so it reads nothing of the machine's users.
///
/// In its directory: the key `id`, the host keys `host_ed25519` and `host_ecdsa`, a `known_hosts`
/// with the first, and `home`.
class SshServer {
 public:
  static constexpr const char* user = "tester";
  static constexpr const char* password = "open sesame";

  static bool installed(const SshServerSetup& setup = {}) {
    const auto preloads = [](const std::string& library) {
      return available(try_sh("/", "LD_PRELOAD=" + library + " env true 2>&1").second.empty(),
                       library);
    };
    return have_tool("ssh-keygen") && have_tool(setup.dropbear ? "dropbear" : "sshd") &&
           have_tool(setup.shell) && preloads("libnss_wrapper.so") &&
           (!setup.pam || preloads("libpam_wrapper.so"));
  }

  explicit SshServer(const SshServerSetup& setup = {})
      : program_(prepare(setup)), listener_([this](detail::Fd peer) {
          sessions_.emplace_back(program_, detail::StandardFds{peer.get(), peer.get(), -1});
        }) {
    write_file(path("known_hosts"), known_hosts_line(port()));
  }

  [[nodiscard]] const std::string& directory() const { return directory_.path(); }
  [[nodiscard]] std::string path(std::string_view name) const { return directory_ / name; }
  [[nodiscard]] std::uint16_t port() const { return listener_.port(); }
  [[nodiscard]] int connections() const { return listener_.connections(); }
  [[nodiscard]] bool is_dropbear() const { return program_.argv[0].ends_with("dropbear"); }

  [[nodiscard]] std::string known_hosts_line(std::uint16_t at) const {
    return "[127.0.0.1]:" + std::to_string(at) + " " + read_file(path("host_ed25519.pub"));
  }

  /// Options that log in with the key `id`.
  [[nodiscard]] SshOptions options() const {
    return {.host = "127.0.0.1",
            .port = port(),
            .user = user,
            .keys = {{.file = path("id")}},
            .use_agent = false,
            .known_hosts_files = {path("known_hosts")}};
  }

  /// Makes a key that the server accepts, and returns its path.
  std::string authorize(const std::string& name, const std::string& keygen_flags) const {
    sh(directory(), "ssh-keygen -q -N '' -f " + name + " " + keygen_flags + "; cat " + name +
                        ".pub >>home/.ssh/authorized_keys");
    return path(name);
  }

 private:
  [[nodiscard]] detail::ProcessSpec prepare(const SshServerSetup& setup) const {
    sh(directory(), R"sh(umask 077; mkdir -p home/.ssh pam
      for type in ed25519 ecdsa; do ssh-keygen -q -N '' -t $type -f host_$type; done
      # As root, sshd confines its first process to this empty directory.
      [ "$(id -u)" != 0 ] || mkdir -p -m 755 /run/sshd)sh");
    authorize("id", "-t ed25519");
    const auto ids = std::to_string(::getuid()) + ":" + std::to_string(::getgid());
    const std::string hash = "$1$sandsync$6sC/Mt6Mm3Ln/7KUnzT8b1";  // Of `password`.
    write_file(path("passwd"), user + (":" + hash) + ":" + ids + "::" + path("home") + ":" +
                                   setup.shell + "\nsshd:*:65533:65533::/:/bin/false\n");
    write_file(path("group"), user + (":x:" + std::to_string(::getgid())) + ":\n");
    return {.argv = setup.dropbear ? prepare_dropbear() : prepare_openssh(setup),
            .env = {{"LD_PRELOAD",
                     setup.pam ? "libnss_wrapper.so libpam_wrapper.so" : "libnss_wrapper.so"},
                    {"NSS_WRAPPER_PASSWD", path("passwd")},
                    {"NSS_WRAPPER_GROUP", path("group")},
                    {"PAM_WRAPPER", "1"},
                    {"PAM_WRAPPER_SERVICE_DIR", path("pam")}}};
  }

  [[nodiscard]] std::vector<std::string> prepare_openssh(const SshServerSetup& setup) const {
    write_file(path("pam/sshd"),
               "auth required pam_unix.so nodelay\n"
               "account required pam_permit.so\n"
               "session required pam_permit.so\n");
    write_file(path("sshd_config"), setup.config + "\nHostKey " + path("host_ecdsa") +
                                        "\nHostKey " + path("host_ed25519") +
                                        "\nStrictModes no\nPermitRootLogin yes\nUsePAM " +
                                        (setup.pam ? "yes" : "no") + "\n");
    return {locate("sshd"), "-i", "-f", path("sshd_config"), "-E", path("log")};
  }

  [[nodiscard]] std::vector<std::string> prepare_dropbear() const {
    sh(directory(), "dropbearconvert openssh dropbear host_ed25519 host 2>&1");
    return {locate("dropbear"), "-i", "-r", path("host")};
  }

  static std::string locate(const std::string& program) {
    return sh("/", "PATH=$PATH:/usr/sbin; command -v " + program);
  }

  TempDir directory_;
  detail::ProcessSpec program_;
  std::list<detail::Child> sessions_;
  LoopbackListener listener_;
};

/// Stands between a client and a server, and can cut or freeze their connection.
class CuttingProxy {
 public:
  explicit CuttingProxy(const SshServer& server)
      : server_(server), listener_([this](detail::Fd client) {
          relays_.emplace_back(
              [this](const std::stop_token& stop, const detail::Fd& near) { relay(stop, near); },
              std::move(client));
        }) {
    write_file(server.path("known_hosts_proxy"), server.known_hosts_line(listener_.port()));
  }

  [[nodiscard]] SshOptions options() const {
    auto options = server_.options();
    options.port = listener_.port();
    options.known_hosts_files = {server_.path("known_hosts_proxy")};
    return options;
  }

  /// Cuts once, when this many more bytes have passed in either direction.
  void cut_after(std::int64_t bytes) { budget_ = bytes; }
  [[nodiscard]] int cuts() const { return cuts_; }
  /// While frozen, connections stay open and nothing passes.
  void freeze(bool frozen = true) { frozen_ = frozen; }
  void refuse() const { listener_.refuse(); }

 private:
  static constexpr std::int64_t unlimited = INT64_MAX;

  struct Direction {
    int from;
    int to;
    std::string waiting{};
  };

  void relay(const std::stop_token& stop, const detail::Fd& near) {
    const detail::Fd far(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const auto address = LoopbackListener::loopback(server_.port());
    if (::connect(far.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      return;
    const int on = 1;
    for (const int end : {near.get(), far.get()}) {
      ::setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
    std::array<Direction, 2> ways{{{near.get(), far.get()}, {far.get(), near.get()}}};
    while (!stop.stop_requested() && budget_ > 0) {
      std::array<pollfd, 2> fds{event_of(ways[0]), event_of(ways[1])};
      ::poll(fds.data(), frozen_ ? 0 : fds.size(), 20);
      for (const int way : {0, 1}) {
        if (!frozen_ && fds[way].revents != 0 && !pass(ways[way])) return;
      }
    }
    if (stop.stop_requested()) return;
    budget_ = unlimited;
    ++cuts_;
  }

  static pollfd event_of(const Direction& way) {
    return way.waiting.empty() ? pollfd{way.from, POLLIN, 0} : pollfd{way.to, POLLOUT, 0};
  }

  /// False once either side has gone.
  bool pass(Direction& way) {
    if (way.waiting.empty()) {
      way.waiting.resize(static_cast<std::size_t>(std::clamp<std::int64_t>(budget_, 0, 65536)));
      if (way.waiting.empty()) return true;
      const auto count = ::recv(way.from, way.waiting.data(), way.waiting.size(), 0);
      if (count <= 0) return false;
      way.waiting.resize(static_cast<std::size_t>(count));
      budget_ -= count;
    }
    const auto sent =
        ::send(way.to, way.waiting.data(), way.waiting.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) way.waiting.erase(0, static_cast<std::size_t>(sent));
    return sent >= 0 || errno == EAGAIN;
  }

  const SshServer& server_;
  std::atomic<std::int64_t> budget_ = unlimited;
  std::atomic<int> cuts_ = 0;
  std::atomic<bool> frozen_ = false;
  std::list<std::jthread> relays_;
  LoopbackListener listener_;
};

/// Whether `condition` comes to hold within a time that allows for a loaded machine.
inline bool comes_true(const std::function<bool()>& condition) {
  for (int turn = 0; turn < 3000; ++turn) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

/// Whether a process of this machine is gone, or is a zombie that nobody collects.
inline bool process_ends(const std::string& pid) {
  return comes_true([&] {
    std::string status;
    std::getline(std::ifstream("/proc/" + pid + "/stat"), status);
    return status.empty() || contains(status, ") Z ");
  });
}

}  // namespace sandsync::test
