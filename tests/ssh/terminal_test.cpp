#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"
#include "transport/terminal_checks.hpp"

BOOST_FIXTURE_TEST_SUITE(ssh_terminal, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;

void with_each_client(const SshServerSetup& setup,
                      const std::function<void(detail::Channel&)>& check) {
  if (!SshServer::installed(setup)) return;
  const SshServer server(setup);
  for (const auto client : {SshClient::builtin, SshClient::openssh}) {
    BOOST_TEST_CONTEXT((client == SshClient::builtin ? "built-in" : "OpenSSH")) {
      auto options = server.options();
      options.client = client;
      check(*detail::make_stream_channel(detail::AnyRunner(SshRunner(options))));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_command_has_a_terminal_and_a_status) {
  with_each_client({}, check_terminal_and_status);
  with_each_client({.dropbear = true}, check_terminal_and_status);
}

BOOST_AUTO_TEST_CASE(keys_and_sizes_arrive) { with_each_client({}, check_keys_and_sizes); }

BOOST_AUTO_TEST_CASE(a_stop_a_timeout_or_an_exception_ends_it) {
  with_each_client({}, [&](auto& channel) { check_endings(channel, *this); });
}

BOOST_AUTO_TEST_CASE(a_refused_terminal_or_a_long_command_runs_nothing) {
  with_each_client({.config = "PermitTTY no\n"}, [&](detail::Channel& channel) {
    const RunOptions given{.cwd = root.path(), .terminal = Terminal{}};
    const auto refusal = error_of([&] { channel.run(":>ran", given); });
    BOOST_TEST(refusal.errc() == Errc::not_started);
    BOOST_TEST(contains(refusal.message(), "terminal"), refusal.message());
    const auto longer = ":>ran #" + std::string(40'000, 'x');
    BOOST_TEST(error_of([&] { channel.run(longer, given); }).errc() == Errc::limit_exceeded);
    BOOST_TEST(!std::filesystem::exists(root / "ran"));
  });
}

BOOST_AUTO_TEST_CASE(input_needs_no_terminal) {
  with_each_client({}, [](detail::Channel& channel) {
    const auto bytes = random_bytes(3'000'000, 1);
    BOOST_TEST((channel.run("cat", {.input = input_of(bytes)}).out == bytes));
    Conversation silent{{.prompt = "never"}};
    BOOST_TEST(channel.run("exit 4", silent.options()).status == 4);
  });
}

BOOST_AUTO_TEST_SUITE_END()
