#include "sandsync/detail/ssh/session.hpp"
#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"

BOOST_AUTO_TEST_SUITE(ssh_trust)

using namespace sandsync;
using namespace sandsync::test;

struct Host {
  SshServer server;
  SshOptions options = server.options();
  std::string name = "[127.0.0.1]:" + std::to_string(server.port());
  std::string key = read_file(server.path("host_ed25519.pub"));
  std::string ecdsa_key = read_file(server.path("host_ecdsa.pub"));
  std::string other_key = read_file(server.path("id.pub"));

  void list(const std::string& lines) const { write_file(server.path("known_hosts"), lines); }
  [[nodiscard]] bool accepted() const { return SshRunner(options).exec({}).status == 0; }

  [[nodiscard]] bool rejected(std::string_view cause) const {
    const auto error = error_of([&] { SshRunner(options).exec({}); });
    BOOST_TEST_INFO(error.what());
    return error.errc() == Errc::host_key_rejected && contains(error.what(), cause);
  }

  [[nodiscard]] std::string fingerprint(const std::string& file) const {
    return sh(server.directory(), "ssh-keygen -lf " + file + " | cut -d' ' -f2");
  }
};

BOOST_AUTO_TEST_CASE(a_host_known_by_any_one_of_its_keys_is_accepted) {
  if (!SshServer::installed()) return;
  const Host host;
  for (const auto& key : {host.key, host.ecdsa_key}) {
    host.list(host.name + " " + key);
    BOOST_TEST(host.accepted());
  }
}

BOOST_AUTO_TEST_CASE(names_may_be_hashed_listed_or_patterns) {
  if (!SshServer::installed()) return;
  Host host;
  sh(host.server.directory(), "ssh-keygen -Hf known_hosts 2>&1; ! grep -q 127.0.0.1 known_hosts");
  BOOST_TEST(host.accepted());
  for (const auto& names : {"other," + host.name, std::string("[127.0.?.*]:*")}) {
    host.list(names + " " + host.key);
    BOOST_TEST(host.accepted());
  }
  for (const auto& names : {"*,!" + host.name, std::string("127.0.0.1"), host.name + "0"}) {
    host.list(names + " " + host.key);
    BOOST_TEST(host.rejected(host.fingerprint("host_ed25519.pub") + ") is not in"));
  }
  host.list("BOX " + host.key);
  host.options.host_key_alias = "Box";
  BOOST_TEST(host.accepted());
}

BOOST_AUTO_TEST_CASE(lines_that_cannot_be_read_hide_nothing_after_them) {
  if (!SshServer::installed()) return;
  const Host host;
  const auto junk = "# note\r\n\r\nnonsense\n|1|broken\n" + host.name + " ssh-future !!!\n";
  host.list(junk + "\t" + host.name + "\t" + host.key.substr(0, host.key.rfind(' ')) + "\r\n");
  BOOST_TEST(host.accepted());
}

BOOST_AUTO_TEST_CASE(a_revoked_key_is_refused_whatever_else_trusts_it) {
  if (!SshServer::installed()) return;
  Host host;
  host.options.accept_new_host = true;
  for (const std::string names : {"*", "127.0.0.1"}) {
    host.list(host.name + " " + host.key + "junk\n@revoked " + names + " " + host.key);
    BOOST_TEST(host.rejected("is revoked in line 3"));
  }
  host.options.host_key_fingerprint = host.fingerprint("host_ed25519.pub");
  BOOST_TEST(host.rejected("is revoked"));
}

BOOST_AUTO_TEST_CASE(a_new_host_is_recorded_only_on_request_in_a_form_that_openssh_reads) {
  if (!SshServer::installed()) return;
  Host host;
  const auto file = host.server.path("new/known_hosts");
  host.options.known_hosts_files = {file};
  BOOST_TEST(host.rejected("is not in"));
  BOOST_TEST(!std::filesystem::exists(file));
  host.options.accept_new_host = true;
  BOOST_TEST(host.accepted());
  write_file(file, "# no final newline");
  BOOST_TEST(host.accepted());
  sh("/", "ssh-keygen -F " + shell_quote(host.name) + " -f " + shell_quote(file));
  host.options.accept_new_host = false;
  BOOST_TEST(host.accepted());
}

BOOST_AUTO_TEST_CASE(a_changed_key_is_never_accepted_and_no_secret_is_asked_for) {
  if (!SshServer::installed()) return;
  Host host;
  std::atomic<int> asked = 0;
  host.options.keys.clear();
  host.options.ask_password = [&](const auto&) { return std::to_string(++asked); };
  host.options.accept_new_host = true;
  sh(host.server.directory(), "ssh-keygen -q -N '' -t ecdsa -b 384 -f old");
  const auto old_type = read_file(host.server.path("old.pub"));
  for (const auto& [line, cause] :
       {std::pair{host.name + " " + host.other_key, "has changed"},
        std::pair{host.name + " " + old_type, "is not of the type ecdsa-sha2-nistp384"}}) {
    host.list(line);
    BOOST_TEST(host.rejected(cause));
    BOOST_TEST(read_file(host.server.path("known_hosts")) == line);
  }
  BOOST_TEST(asked == 0);
}

BOOST_AUTO_TEST_CASE(a_pinned_fingerprint_of_any_of_the_hosts_keys_decides_alone) {
  if (!SshServer::installed()) return;
  Host host;
  host.options.accept_new_host = true;
  host.options.host_key_fingerprint = host.fingerprint("id.pub");
  BOOST_TEST(host.rejected("is not the pinned"));
  host.list("");
  for (const auto* file : {"host_ed25519.pub", "host_ecdsa.pub"}) {
    host.options.host_key_fingerprint = host.fingerprint(file);
    BOOST_TEST(host.accepted());
  }
}

BOOST_AUTO_TEST_CASE(a_host_with_only_an_rsa_key_works_or_the_error_says_what_is_needed) {
  if (!SshServer::installed()) return;
  const TempDir keys;
  sh(keys.path(), "ssh-keygen -q -N '' -t rsa -b 2048 -f rsa");
  const SshServer server({.config = "HostKeyAlgorithms rsa-sha2-512\nHostKey " + keys / "rsa"});
  write_file(server.path("known_hosts"), "* " + read_file(keys / "rsa.pub"));
  SshRunner runner(server.options());
  if (detail::libssh2_has_rsa_sha2()) {
    BOOST_TEST(runner.exec({}).status == 0);
  } else {
    const auto error = error_of([&] { runner.exec({}); });
    BOOST_TEST(contains(error.what(), "needs libssh2 1.11"), error.what());
  }
}

BOOST_AUTO_TEST_SUITE_END()
