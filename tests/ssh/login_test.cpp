#include "sandsync/detail/ssh/session.hpp"
#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"

// libssh2 leaks the packets of a connection that was cut, and two of libcrypto's numbers when it
// reads some keys from memory. The other test programs still check our own use of libcrypto.
// NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's name for it
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libcrypto.so\nleak:SshSession::resize\n";
}

BOOST_AUTO_TEST_SUITE(ssh_login)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

bool logs_in(const SshOptions& options) {
  return SshRunner(options).exec({.command = "echo in"}).out == "in\n";
}

std::string refusal_of(const SshOptions& options) {
  const auto error = error_of([&] { logs_in(options); });
  BOOST_TEST(error.errc() == Errc::auth_failed, error.what());
  return error.what();
}

/// Gives each reply in turn and then none, and keeps the prompts.
SshPrompt replying(std::vector<std::string> replies, std::vector<std::string>& prompts) {
  prompts.clear();
  return [replies = std::move(replies), &prompts](const std::string& prompt) {
    prompts.push_back(prompt);
    return prompts.size() <= replies.size() ? std::optional(replies[prompts.size() - 1])
                                            : std::nullopt;
  };
}

class Agent {
 public:
  explicit Agent(const std::vector<std::string>& keys) {
    BOOST_REQUIRE(comes_true(
        [&] { return try_sh("/", "SSH_AUTH_SOCK=" + socket() + " ssh-add -l 2>&1").first == 1; }));
    for (const auto& key : keys) sh("/", "SSH_AUTH_SOCK=" + socket() + " ssh-add -q " + key);
  }
  [[nodiscard]] std::string socket() const { return directory_ / "agent"; }

 private:
  TempDir directory_;
  detail::Child process_{{.argv = {"ssh-agent", "-D", "-a", socket()}}, {-1, -1, -1}};
};

BOOST_AUTO_TEST_CASE(keys_of_each_format_work_from_a_file_and_from_memory) {
  if (!SshServer::installed()) return;
  const SshServer server;
  auto options = server.options();
  int count = 0;
  for (const std::string flags :
       {"-t ed25519", "-t ecdsa", "-t ecdsa -m PEM", "-t ecdsa -m PKCS8"}) {
    for (const std::string passphrase : {"", "secret"}) {
      BOOST_TEST_INFO_SCOPE(flags + " " + passphrase);
      const auto file = server.authorize("key" + std::to_string(++count),
                                         flags + " -a 1 -N '" + passphrase + "'");
      std::filesystem::remove(file + ".pub");
      options.keys = {{.file = file, .passphrase = passphrase}};
      BOOST_TEST(logs_in(options));
    }
  }
  options.keys = {{.text = sh(server.directory(), "sed 's/$/\\r/' key2"), .passphrase = "secret"}};
  BOOST_TEST(logs_in(options));
}

BOOST_AUTO_TEST_CASE(a_passphrase_is_asked_for_only_when_no_other_key_works) {
  if (!SshServer::installed()) return;
  const SshServer server;
  std::vector<std::string> prompts;
  for (const std::string format : {"RFC4716", "PEM"}) {
    auto options = server.options();
    const auto locked = server.authorize(format, "-t ecdsa -a 1 -N secret -m " + format);
    options.keys.insert(options.keys.begin(), {.file = locked});
    options.ask_passphrase = replying({"wrong", "secret"}, prompts);
    BOOST_TEST(logs_in(options));
    BOOST_TEST(prompts.empty());
    options.keys.pop_back();
    BOOST_TEST(logs_in(options));
    BOOST_TEST(prompts == std::vector<std::string>(2, "Passphrase for '" + locked + "': "));
    options.ask_passphrase = nullptr;
    BOOST_TEST(contains(refusal_of(options), "needs a passphrase"));
    options.keys[0].passphrase = "wrong";
    BOOST_TEST(contains(refusal_of(options), "the passphrase does not open '" + locked));
  }
}

BOOST_AUTO_TEST_CASE(a_refusal_tells_what_became_of_each_key) {
  if (!SshServer::installed()) return;
  const SshServer server;
  auto options = server.options();
  options.keys = {{.file = server.path("host_ed25519")},
                  {.file = server.path("id.pub")},
                  {.text = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n"}};
  const auto text = refusal_of(options);
  for (const auto* part : {"as 'tester'", "host_ed25519' was refused", "id.pub' holds no private",
                           "cannot read the key in memory", "the server accepts publickey"}) {
    BOOST_TEST(contains(text, part), text);
  }
  sh(server.directory(), "for n in $(seq 0 7); do ssh-keygen -qt ed25519 -N '' -f wrong$n; done");
  options.keys.clear();
  for (int n = 0; n < 8; ++n)
    options.keys.push_back({.file = server.path("wrong" + std::to_string(n))});
  BOOST_TEST(contains(refusal_of(options), "Too many authentication failures"));
  options.keys = {{.file = server.path("absent")}};
  BOOST_TEST(error_of([&] { logs_in(options); }).details().path == server.path("absent"));
}

BOOST_AUTO_TEST_CASE(an_rsa_key_works_or_the_error_says_why_not_and_what_to_do) {
  if (!SshServer::installed()) return;
  const SshServer server;
  const auto rsa = server.authorize("rsa", "-t rsa -b 2048");
  const Agent agent({rsa});
  auto from_file = server.options();
  from_file.keys = {{.file = rsa}};
  auto from_agent = server.options();
  from_agent.keys.clear();
  from_agent.use_agent = true;
  from_agent.agent_socket = agent.socket();
  for (const auto& options : {from_file, from_agent}) {
    if (detail::libssh2_has_rsa_sha2()) {
      BOOST_TEST(logs_in(options));
    } else {
      const auto text = refusal_of(options);
      BOOST_TEST((contains(text, "libssh2 1.10") && contains(text, "the system's ssh")), text);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_agent_signs_and_can_be_kept_to_the_listed_keys) {
  if (!SshServer::installed()) return;
  const SshServer server;
  for (const std::string type : {"ed25519", "ecdsa"}) {
    const auto key = server.authorize(type, "-t " + type);
    const Agent agent({server.path("host_ed25519"), key});
    auto options = server.options();
    options.keys.clear();
    options.agent_socket = agent.socket();
    BOOST_TEST(contains(refusal_of(options), "no key or password"));
    options.use_agent = true;
    BOOST_TEST(logs_in(options));
    options.listed_keys_only = true;
    BOOST_TEST(contains(refusal_of(options), "the agent has no key"));
    options.keys = {{.file = key + ".pub"}};
    BOOST_TEST(logs_in(options));
  }
}

BOOST_AUTO_TEST_CASE(an_absent_or_hung_agent_leaves_the_other_means_their_turn) {
  if (!SshServer::installed()) return;
  const SshServer server;
  asio::io_context context;
  const asio::local::stream_protocol::acceptor hung(context, server.path("hung"));
  std::vector<std::string> prompts;
  for (const auto* socket : {"absent", "hung"}) {
    auto options = server.options();
    options.keys.clear();
    options.use_agent = true;
    options.agent_socket = server.path(socket);
    options.connect_timeout = 8s;
    options.ask_password = replying({SshServer::password}, prompts);
    BOOST_TEST(logs_in(options));
  }
}

BOOST_AUTO_TEST_CASE(a_password_comes_from_the_callback_by_either_method) {
  for (const SshServerSetup& setup :
       {SshServerSetup{}, SshServerSetup{.dropbear = true},
        SshServerSetup{.config = "PasswordAuthentication no", .pam = true}}) {
    if (!SshServer::installed(setup)) continue;
    BOOST_TEST_INFO_SCOPE("dropbear " << setup.dropbear << ", pam " << setup.pam);
    const SshServer server(setup);
    auto options = server.options();
    options.keys.clear();
    std::vector<std::string> prompts;
    options.ask_password = replying({"wrong", SshServer::password}, prompts);
    BOOST_TEST(logs_in(options));
    BOOST_TEST_REQUIRE(prompts.size() == 2U);
    BOOST_TEST(contains(prompts[0], "tester@127.0.0.1"));
    options.ask_password = [](const auto&) -> std::string { throw std::range_error("no"); };
    BOOST_CHECK_THROW(logs_in(options), std::range_error);
  }
}

BOOST_AUTO_TEST_CASE(a_login_that_failed_in_the_background_is_reported_without_asking_again) {
  if (!SshServer::installed()) return;
  const SshServer server;
  auto options = server.options();
  options.keys.clear();
  std::atomic<int> asked = 0;
  options.ask_password = [&](const auto&) {
    return ++asked == 1 ? std::nullopt : std::optional<std::string>(SshServer::password);
  };
  SshRunner runner(options);
  BOOST_REQUIRE(comes_true([&] { return asked == 1; }));
  std::this_thread::sleep_for(100ms);
  BOOST_TEST(error_of([&] { runner.exec({}); }).errc() == Errc::auth_failed);
  BOOST_TEST(runner.exec({}).status == 0);
}

BOOST_AUTO_TEST_SUITE_END()
