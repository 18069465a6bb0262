#include "sandsync/detail/archive/digest.hpp"
#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/os/parallel.hpp"
#include "sandsync/store.hpp"
#include "sandsync/transport/make_transport.hpp"
#include "sandsync/transport/process_runner.hpp"
#include "store/minio.hpp"

BOOST_AUTO_TEST_SUITE(through_a_store)

using namespace sandsync;
using namespace sandsync::test;

/// An S3 store that counts uploads, and can spoil URLs.
struct WatchedStore : S3Store {
  std::shared_ptr<std::atomic<int>> puts = std::make_shared<std::atomic<int>>();
  std::function<std::string(std::string)> spoil = [](std::string url) { return url; };

  WatchedStore() : S3Store(Minio::shared().new_bucket(), Minio::shared().options()) {}

  void put(const std::string& key, const ObjectProducer& produce, std::stop_token stop) const {
    ++*puts;
    S3Store::put(key, produce, stop);
  }
  [[nodiscard]] std::string presign_get(const std::string& key, std::chrono::seconds time) const {
    return spoil(S3Store::presign_get(key, time));
  }
};

struct TextOnly {
  ProcessRunner runner;

  [[nodiscard]] ExecResult exec(const ExecRequest& request) const { return runner.exec(request); }
};

/// Fails each call with an exception that quotes it, as some SDKs do.
struct Quoting {
  static RunnerLimits limits() {
    return {.has_stdin = true,
            .tools = std::vector<std::string>{"sh", "tar", "gzip", "wc", "curl", "sha256sum"}};
  }
  [[noreturn]] static ExecResult exec(const ExecRequest& request) {
    throw std::runtime_error("cannot run " + request.command + request.input);
  }
  [[noreturn]] static int exec_stream(const ExecRequest& request, const ExecStreams& /*streams*/) {
    exec(request);
  }
};

struct World {
  TempDir top;
  std::string bytes = random_bytes(700'000, 5);
  std::vector<std::string> warnings;

  /// A sandbox whose PATH holds BusyBox without `hidden`, and the host's own `added`.
  ProcessRunner sandbox(const std::string& added, const std::string& hidden = "") const {
    const auto bin = top / ("bin-" + detail::random_id());
    sh(top.path(), "mkdir -p tmp " + bin + "; cd " + bin + "; busybox --install -s .; rm -f sh " +
                       hidden + "; for tool in sh " + added +
                       "; do ln -sf \"$(command -v $tool)\" .; done");
    return ProcessRunner({.prefix = {"env", "-i", "PATH=" + bin, "TMPDIR=" + (top / "tmp")}});
  }

  Transport through(const Transport& transport, Store store) {
    return via(transport, {std::move(store), "p"},
               {.on_warning = [this](const std::string& text) { warnings.push_back(text); }});
  }

  /// Sends `bytes` to a file, reads the file back, and then runs a command that counts itself.
  std::string echo(const Transport& transport, const std::string& name = "file") const {
    std::string reply;
    const auto path = top / name;
    const detail::Exchange exchange{
        .owner = name,
        .steps = {{.upload = detail::Upload{.produce = [this](const Sink& sink) { sink(bytes); },
                                            .path = path,
                                            .mode = 0640}},
                  {.script = "cat " + shell_quote(path),
                   .open_reply = [&]() -> Sink {
                     reply.clear();
                     return [&](std::string_view piece) { reply += piece; };
                   }}},
        .commands = {{.command = "echo ran >>" + shell_quote(path + ".log")}}};
    endpoint_of(transport).channel->exchange({&exchange, 1}, {});
    return reply;
  }

  void check_echo(const Transport& transport) const {
    BOOST_TEST((echo(transport) == bytes));
    BOOST_TEST(sh(top.path(), "stat -c %a file; cat file.log; rm file*") == "640\nran");
    BOOST_TEST(sh(top.path(), "find tmp -name '*via*'") == "");
  }

  [[nodiscard]] std::string only_warning() const {
    BOOST_REQUIRE(warnings.size() == 1U);
    return warnings.front();
  }
};

bool ready() {
  return Minio::installed() && have_tool("busybox") && have_tool("curl") && have_tool("wget") &&
         have_tool("zstd");
}

constexpr std::uint64_t commands_only = 50'000;

BOOST_FIXTURE_TEST_CASE(calls_carry_only_commands_whatever_the_tools, World) {
  if (!ready()) return;
  for (const auto& transport : std::vector<Transport>{
           make_transport(sandbox("curl zstd")), make_transport(TextOnly{sandbox("wget")}),
           make_transport(sandbox("curl", "sha256sum gzip gunzip")),
           make_transport(TextOnly{sandbox("curl cksum", "sha256sum md5sum")})}) {
    const WatchedStore store;
    check_echo(through(transport, store));
    BOOST_TEST(transport.traffic().bytes_sent < commands_only);
    BOOST_TEST(transport.traffic().bytes_received < commands_only);
    BOOST_TEST(keys_of(store, "p/via/replies") == "");
    const auto key = store.list_prefix("p").at(0).key;
    BOOST_TEST(key == "p/via/sha256/" + detail::to_hex(detail::sha256(get_text(store, key))));
  }
  BOOST_TEST(warnings.empty());
}

BOOST_FIXTURE_TEST_CASE(equal_uploads_are_stored_once_even_at_the_same_time, World) {
  if (!ready()) return;
  const WatchedStore store;
  const auto runner = sandbox("curl zstd");
  std::atomic<int> intact = 0;
  const auto one = [&](std::size_t index) {
    const auto transport = via(make_transport(runner), {store});
    if (echo(transport, "file" + std::to_string(index)) == bytes) ++intact;
  };
  detail::parallel_for(8, one, 8);
  one(8);
  BOOST_TEST(intact == 9);
  BOOST_TEST(*store.puts == 1);
  bytes.back() ^= 1;
  one(9);
  BOOST_TEST(*store.puts == 2);
}

BOOST_FIXTURE_TEST_CASE(small_data_stays_in_the_call, World) {
  if (!ready()) return;
  auto options = Minio::shared().options();
  options.secret_access_key = "any request would fail";
  const auto transport = through(make_transport(sandbox("curl")), S3Store("bucket", options));
  for (const std::size_t size : {1000U, 0U}) {
    bytes.resize(size);
    check_echo(transport);
  }
  BOOST_TEST(warnings.empty());
  bytes = random_bytes(100'000, 6);
  BOOST_TEST(error_of([&] { echo(transport); }).errc() == Errc::auth_failed);
}

BOOST_FIXTURE_TEST_CASE(a_damaged_object_is_never_used_and_is_replaced, World) {
  if (!ready()) return;
  const WatchedStore store;
  const auto transport = through(make_transport(sandbox("curl", "gzip gunzip")), store);
  check_echo(transport);
  const auto key = store.list_prefix("p").at(0).key;
  put_text(store, key, random_bytes(bytes.size(), 7));
  check_echo(transport);
  BOOST_TEST((get_text(store, key) == bytes));
  BOOST_TEST(warnings.empty());
}

BOOST_FIXTURE_TEST_CASE(a_reply_that_changed_in_the_store_is_refused, World) {
  if (!ready()) return;
  const WatchedStore store;
  // This curl uploads something else of the same length.
  const auto runner = sandbox("", "gzip gunzip");
  write_file(top / "other", random_bytes(bytes.size(), 8));
  write_file(top / "curl", "#!/bin/sh\nfor word; do shift; case $word in */out) word=" +
                               (top / "other") + ";; esac; set -- \"$@\" \"$word\"; done\nexec " +
                               sh("/", "command -v curl") + " \"$@\"\n");
  sh(top.path(), "chmod +x curl; mv curl bin-*/");
  const auto error = error_of([&] { echo(through(make_transport(runner), store)); });
  BOOST_TEST(error.errc() == Errc::corrupt_data);
  BOOST_TEST(contains(error.what(), "is not what the sandbox sent"));
  BOOST_TEST(keys_of(store, "p/via/replies") == "");
}

BOOST_FIXTURE_TEST_CASE(busybox_downloads_from_the_store_and_replies_in_the_call, World) {
  if (!ready()) return;
  const auto transport = through(make_transport(sandbox("")), WatchedStore());
  check_echo(transport);
  BOOST_TEST(transport.traffic().bytes_sent < commands_only);
  BOOST_TEST(contains(only_warning(), "cannot upload to the store"));
}

BOOST_FIXTURE_TEST_CASE(without_a_client_it_falls_back_and_says_so_once, World) {
  if (!ready()) return;
  const WatchedStore store;
  const auto transport = through(make_transport(sandbox("", "wget")), store);
  check_echo(transport);
  check_echo(transport);
  BOOST_TEST(contains(only_warning(), "neither curl nor wget"));
  BOOST_TEST(*store.puts == 0);
}

BOOST_FIXTURE_TEST_CASE(a_store_without_urls_falls_back_and_says_so, World) {
  if (!have_tool("busybox")) return;
  check_echo(through(make_transport(sandbox("")), DirectoryStore(top / "store")));
  BOOST_TEST(contains(only_warning(), "no URLs"));
}

BOOST_FIXTURE_TEST_CASE(a_url_that_the_store_refuses_falls_back_and_commands_run_once, World) {
  if (!ready()) return;
  WatchedStore store;
  store.spoil = [](const std::string& url) { return url + "0"; };
  check_echo(through(make_transport(TextOnly{sandbox("curl")}), store));
  BOOST_TEST(only_warning() ==
             "not using the store: in the sandbox, the download failed with status 22");
}

BOOST_FIXTURE_TEST_CASE(a_failed_step_keeps_its_status_and_shows_no_url, World) {
  if (!ready()) return;
  const auto transport = through(make_transport(sandbox("curl")), WatchedStore());
  const detail::Exchange exchange{
      .steps = {{.script = R"(echo "at $ss_via_to and ${ss_via_to#*\?}" >&2; set -e; (exit 7); :)",
                 .open_reply = []() -> Sink { return [](std::string_view) {}; }}}};
  const auto error =
      error_of([&] { endpoint_of(transport).channel->exchange({&exchange, 1}, {}); });
  BOOST_TEST(error.errc() == Errc::sandbox_failed);
  BOOST_TEST(error.details().status.value() == 7);
  BOOST_TEST(contains(error.details().output, "at [hidden] and "));
  BOOST_TEST(!contains(error.details().output, Minio::user));
  BOOST_TEST(error.details().output.ends_with("=[hidden]\n"), error.details().output);
  BOOST_TEST(warnings.empty());
}

BOOST_FIXTURE_TEST_CASE(a_provider_that_quotes_the_command_shows_no_url, World) {
  if (!ready()) return;
  WatchedStore store;
  std::string signature;
  store.spoil = [&](const std::string& url) {
    signature = url.substr(url.size() - 64);
    return url;
  };
  const auto quotation = [&](const Transport& transport) {
    return error_of([&] { echo(through(transport, store)); }).details().output;
  };
  const auto plain = quotation(StreamTransport(Quoting(), {.retries = 0}));
  BOOST_TEST(contains(plain, "ss_via_download \\0047[hidden]"));
  BOOST_TEST(!contains(plain, signature));
  std::istringstream encoded(quotation(Base64TarTransport(Quoting(), {.retries = 0})));
  BOOST_TEST(contains(encoded.str(), "[hidden]"));
  for (std::string word; encoded >> word;) BOOST_TEST(word.size() < 200U);
}

BOOST_AUTO_TEST_SUITE_END()
