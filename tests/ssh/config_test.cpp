#include "sandsync/detail/ssh/config.hpp"

#include "sandsync/ssh.hpp"
#include "support/ssh_server.hpp"

BOOST_AUTO_TEST_SUITE(ssh_config)

using namespace sandsync;
using namespace sandsync::test;
using Words = std::vector<std::string>;

const SshLookup no_client{.program = "/nonexistent/ssh"};

/// The client refuses to run for a user id that has no account.
bool have_client() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread is running
  return have_tool("ssh") && available(::getpwuid(::getuid()) != nullptr, "a user account");
}

/// A configuration in which the alias `box` is `server`; `first` takes precedence.
SshLookup configure(const SshServer& server, const std::string& first) {
  write_file(server.path("config"),
             first + "\nHost *\nHostName 127.0.0.1\nUser tester\nIdentityAgent none\nPort " +
                 std::to_string(server.port()) + "\nIdentityFile " + server.path("id") +
                 "\nUserKnownHostsFile " + server.path("known_hosts") + "\n");
  return {.config_file = server.path("config")};
}

BOOST_AUTO_TEST_CASE(a_destination_has_an_optional_user_and_port_also_without_a_client) {
  const auto parts = [](std::string_view text) {
    const auto options = resolve_ssh(text, no_client);
    return options.user + " " + options.host + " " + std::to_string(options.port);
  };
  BOOST_TEST(parts("box") == detail::local_account().name + " box 22");
  BOOST_TEST(parts("me@box:2222") == "me box 2222");
  BOOST_TEST(parts("me@corp@box") == "me@corp box 22");
  BOOST_TEST(parts("me@[::1]:23") == "me ::1 23");
  BOOST_TEST(parts("me@[::1]") == "me ::1 22");
  BOOST_TEST(parts("me@::1") == "me ::1 22");
}

BOOST_AUTO_TEST_CASE(a_destination_that_could_be_an_option_or_shell_syntax_is_refused) {
  for (const auto* text : {"", "@box", "me@", ":22", "box:", "box:0", "box:65536", "box:x", "-v",
                           "-v@box", "a b", "$(id)", "a;b@box", "`id`", "a\nb", "*", "a,b"}) {
    BOOST_TEST(error_of([&] { resolve_ssh(text, no_client); }).errc() == Errc::invalid_argument,
               text);
  }
}

BOOST_AUTO_TEST_CASE(an_alias_gives_every_setting_and_the_destination_overrides_it) {
  if (!have_client()) return;
  const TempDir dir;
  write_file(dir / "key for me", "");
  write_file(dir / "config",
             "Host box\nHostName real.invalid\nUser me\nPort 2200\nIdentityFile \"" +
                 dir / "key for %r" + "\"\nIdentityFile " + dir / "absent" + R"(
    IdentitiesOnly yes
    IdentityAgent /run/agent
    UserKnownHostsFile "/a b/hosts" /c
    GlobalKnownHostsFile /d
    HostKeyAlias label
    StrictHostKeyChecking accept-new
    ConnectTimeout 7
    ProxyCommand relay %h %p %n %r 100%%)");
  const auto options = resolve_ssh("box", {.config_file = dir / "config"});
  BOOST_TEST(options.user + "@" + options.host == "me@real.invalid");
  BOOST_TEST(options.port == 2200);
  BOOST_TEST_REQUIRE(options.keys.size() == 1U);
  BOOST_TEST(options.keys[0].file == dir / "key for me");
  BOOST_TEST((options.listed_keys_only && options.accept_new_host));
  BOOST_TEST(options.agent_socket == "/run/agent");
  BOOST_TEST(options.known_hosts_files == (Words{"/a b/hosts", "/c", "/d"}));
  BOOST_TEST(options.host_key_alias == "label");
  BOOST_TEST(options.connect_timeout.count() == 7000);
  BOOST_TEST(options.proxy_command.back() == "exec relay real.invalid 2200 box me 100%");
  const auto other = resolve_ssh("you@box:23", {.config_file = dir / "config"});
  BOOST_TEST((other.user == "you" && other.port == 23));
  BOOST_TEST(!resolve_ssh("unlisted", {.config_file = dir / "config"}).accept_new_host);
}

BOOST_AUTO_TEST_CASE(a_named_configuration_that_cannot_be_read_is_an_error) {
  if (!have_client()) return;
  const TempDir dir;
  write_file(dir / "config", "Nonsense yes\n");
  const auto error = error_of([&] { resolve_ssh("box", {.config_file = dir / "config"}); });
  BOOST_TEST(contains(error.what(), "line 1"), error.what());
  BOOST_TEST(error_of([&] {
               resolve_ssh("box", {.config_file = dir / "config", .program = no_client.program});
             }).errc() == Errc::missing_tool);
}

BOOST_AUTO_TEST_CASE(a_host_is_reached_directly_through_a_command_or_through_jumps) {
  if (!have_client() || !SshServer::installed()) return;
  const SshServer server;
  const auto command = "ProxyCommand ssh -F " + server.path("config") + " -W %h:%p gate";
  for (const auto& [proxy, connections] :
       {std::pair<std::string, int>{"", 1}, {command, 2}, {"ProxyJump one,tester@two", 3}}) {
    const int before = server.connections();
    SshRunner runner(resolve_ssh("box", configure(server, "Host box\n" + proxy)));
    const auto bytes = random_bytes(1 << 20, 1);
    BOOST_TEST((runner.exec({.command = "cat", .input = bytes}).out == bytes));
    BOOST_TEST(server.connections() - before == connections);
  }
}

BOOST_AUTO_TEST_CASE(a_proxy_that_fails_is_not_started_and_is_quoted) {
  for (const auto& [command, cause] :
       {std::pair{Words{"sh", "-c", "echo no route >&2"}, "no route"},
        std::pair{Words{"/nonexistent/relay"}, "/nonexistent/relay"}}) {
    SshRunner runner({.host = "box", .known_hosts_files = {"/dev/null"}, .proxy_command = command});
    const auto error = error_of([&] { runner.exec({}); });
    BOOST_TEST(error.errc() == Errc::not_started);
    BOOST_TEST(contains(error.what(), cause), error.what());
  }
}

BOOST_AUTO_TEST_SUITE_END()
