#include "sandsync/store.hpp"
#include "store/minio.hpp"
#include "store/replying_server.hpp"
#include "support/staged.hpp"

BOOST_AUTO_TEST_SUITE(aws)

using namespace sandsync;
using namespace sandsync::test;

/// A home directory, and an environment with no AWS variable but those that a test sets.
class Home {
 public:
  Home() {
    set("HOME", directory_.path());
    const auto inherited = sh("/", "compgen -e AWS_ || :");
    for (std::string_view rest = inherited; !rest.empty();)
      set(std::string(detail::take_until(rest, '\n')), "");
  }
  Home(const Home&) = delete;
  Home& operator=(const Home&) = delete;
  ~Home() {
    for (const auto& [name, value] : earlier_) put(name, value);
  }

  void set(const std::string& name, const std::string& value) {
    earlier_.emplace(name, detail::environment(name.c_str()));
    put(name, value);
  }
  void write(const std::string& name, const std::string& text) const {
    write_file(directory_ / name, text);
  }
  [[nodiscard]] const std::string& path() const { return directory_.path(); }

 private:
  static void put(const std::string& name, const std::string& value) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread reads the environment meanwhile
    value.empty() ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), value.c_str(), 1);
  }

  TempDir directory_;
  std::map<std::string, std::string> earlier_;
};

std::string described(const S3Options& options) {
  return options.access_key_id + " " + options.secret_access_key + options.session_token + " " +
         options.region + " " + options.endpoint + (options.virtual_hosted ? " virtual" : "");
}

BOOST_FIXTURE_TEST_CASE(a_profile_gives_keys_region_and_endpoint_and_variables_come_first, Home) {
  write(".aws/credentials",
        "\xEF\xBB\xBF[default]\r\naws_access_key_id=a\r\naws_secret_access_key = b=\r\n[my "
        "store]\raws_access_key_id: c\nAWS_SECRET_ACCESS_KEY=d");
  write(".aws/config", R"(# A comment.
[default]
  region = eu-west-1
  aws_session_token = stale
[profile "my store"] ; Another.
region = auto
endpoint_url = http://general.invalid
services = own
s3 =
  addressing_style = virtual
  endpoint_url = http://old.invalid
[services own]
s3 =
  endpoint_url = http://s3.invalid
sts =
  endpoint_url = http://sts.invalid
)");
  BOOST_TEST(described(s3_options_from_environment()) == "a b= eu-west-1 ");
  set("AWS_PROFILE", "my store");
  BOOST_TEST(described(s3_options_from_environment()) == "c d auto http://s3.invalid virtual");
  set("AWS_ACCESS_KEY_ID", "e");
  set("AWS_SECRET_ACCESS_KEY", "f");
  set("AWS_REGION", "own");
  BOOST_TEST(described(s3_options_from_environment()) == "e f own http://s3.invalid virtual");
}

BOOST_FIXTURE_TEST_CASE(a_profile_that_cannot_be_read_is_an_error_and_not_aws, Home) {
  set("AWS_PROFILE", "other");
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{"[default]\n", "has no profile 'other'"},
                                          {"[profile other]\nsecret\n", "line 2"},
                                          {"[profile other]\nservices = none\n", "[services none]"},
                                          {std::string("\xFF\xFE[\0", 4), "UTF-8"}}) {
    write(".aws/config", text);
    const auto error = error_of([] { open_store("s3://bucket"); });
    BOOST_TEST((contains(error.message(), cause) && contains(error.message(), ".aws/config") &&
                !contains(error.what(), "secret")),
               error.what());
    BOOST_TEST(open_store("store:/somewhere").prefix == "");
  }
}

BOOST_FIXTURE_TEST_CASE(a_role_gets_its_keys_from_the_aws_command_and_keeps_its_endpoint, Home) {
  if (!Minio::installed()) return;
  const auto bucket = Minio::shared().new_bucket();
  write(".aws/config",
        "[default]\nsso_session = work\nendpoint_url = " + Minio::shared().endpoint() + "\n");
  write("aws", std::string("#!/bin/sh\n[ -e \"$HOME/logged-in\" ] || { echo 'Token has expired' "
                           ">&2; exit 255; }\necho AWS_ACCESS_KEY_ID=") +
                   Minio::user + "\necho AWS_SECRET_ACCESS_KEY=" + Minio::password + "\n");
  sh(path(), "chmod +x aws");
  set("PATH", path() + ":" + detail::environment("PATH"));
  BOOST_TEST(contains(error_of([&] { open_store("s3://" + bucket); }).what(), "Token has expired"));
  write("logged-in", "");
  put_text(open_store("s3://" + bucket).store, "key", "text");
  BOOST_TEST(get_text(S3Store(bucket, Minio::shared().options()), "key") == "text");
}

S3Options at(const std::string& endpoint) {
  return {.access_key_id = "id",
          .secret_access_key = "hidden",
          .endpoint = endpoint,
          .max_attempts = 1};
}

BOOST_AUTO_TEST_CASE(a_redirect_changes_the_region_and_never_the_host) {
  std::atomic<int> requests = 0;
  const ReplyingServer server([&](const std::string& head) -> ReplyingServer::Reply {
    ++requests;
    if (contains(head, "/eu-north-1/s3/")) return {"200 OK", "text"};
    return {"301 Moved\r\nx-amz-bucket-region: eu-north-1\r\nLocation: http://elsewhere.invalid/",
            ""};
  });
  const S3Store store("bucket", at(server.url()));
  for (int turn = 0; turn < 2; ++turn) BOOST_TEST(get_text(store, "key") == "text");
  BOOST_TEST(requests == 3);
  BOOST_TEST(contains(store.presign_get("key", std::chrono::hours(1)), "eu-north-1"));
}

BOOST_AUTO_TEST_CASE(an_upload_has_a_checksum_and_may_name_its_bucket_in_the_host) {
  std::promise<std::string> seen;
  const ReplyingServer server([&](const std::string& head) -> ReplyingServer::Reply {
    seen.set_value(head);
    return {"200 OK", ""};
  });
  auto options = at("http://localhost:" + server.port());
  options.virtual_hosted = true;
  put_text(S3Store("bucket", options), "key", "abc");
  const auto head = seen.get_future().get();
  for (const char* part :
       {"PUT /key ", "bucket.localhost:", "content-md5: kAFQmDzST7DWlj99KOF/cg=="})
    BOOST_TEST(contains(head, part), head);
}

BOOST_AUTO_TEST_CASE(an_expired_token_and_a_wrong_clock_are_named_also_for_a_head) {
  for (const auto& fault :
       {std::array<std::string, 3>{"400 Bad", "ExpiredToken", "token has expired"},
        {"403 No\r\nDate: Mon, 01 Jan 2001", "RequestTimeTooSkewed",
         "clock is wrong; the store's says 'Mon, 01 Jan 2001'"}}) {
    const ReplyingServer server([&](const std::string& /*head*/) -> ReplyingServer::Reply {
      return {fault[0], "<Error><Code>" + fault[1] + "</Code></Error>"};
    });
    const auto error =
        error_of([&] { std::ignore = S3Store("bucket", at(server.url())).size_of("key"); });
    BOOST_TEST(error.errc() == Errc::auth_failed);
    BOOST_TEST(contains(error.message(), fault[2]), error.what());
  }
}

/// A directory whose URLs all lead to one server.
struct WithUrls : DirectoryStore {
  std::string url;
  [[nodiscard]] std::string presign_get(const std::string& /*key*/,
                                        std::chrono::seconds /*lifetime*/) const {
    return url;
  }
  [[nodiscard]] std::string presign_put(const std::string& /*key*/,
                                        std::chrono::seconds /*lifetime*/) const {
    return url;
  }
};

BOOST_AUTO_TEST_CASE(a_redirect_is_no_success_in_the_sandbox) {
  const ReplyingServer server([](const std::string& head) -> ReplyingServer::Reply {
    return {contains(head, "/moved") ? "200 OK" : "301 Moved\r\nLocation: /moved", ""};
  });
  for (const std::string client : {"curl", "wget"}) {
    if (!have_tool(client)) continue;
    const std::vector<std::string> tools{"tar",   "find", "gnu-find",  "sort", "comm",
                                         "xargs", "wc",   "sha256sum", "dd",   client};
    const TempDir objects;
    std::string warnings;
    const Staged staged(via(StreamTransport(ProcessRunner(), {.limits = {.tools = tools}}),
                            {WithUrls{DirectoryStore(objects.path()), server.url()}},
                            {.on_warning = [&](const std::string& text) { warnings += text; }}),
                        "echo 0 >a");
    staged.stage();
    staged.box("head -c 300000 /dev/urandom >a");
    staged.restore();
    staged.check_same();
    BOOST_TEST(contains(warnings, "cannot upload"), client);
  }
}

BOOST_AUTO_TEST_CASE(a_silent_store_does_not_hold_busybox_for_ever) {
  if (!have_tool("busybox")) return;
  const TempDir bin;
  // Its sleep is a hundred times as quick.
  sh(bin.path(),
     "ln -s $(type -P busybox) wget; printf '#!/bin/sh\\nexec /bin/sleep 0.0$1\\n' >sleep; chmod "
     "+x sleep");
  const ReplyingServer server([](const std::string& /*head*/) -> ReplyingServer::Reply {
    return {"200 OK\r\nTransfer-Encoding: chunked", ""};
  });
  const std::vector<std::string> tools{"tar",   "find", "gnu-find",  "sort", "comm",
                                       "xargs", "wc",   "sha256sum", "dd",   "wget"};
  const ProcessRunner runner(
      {.prefix = {"env", "PATH=" + bin.path() + ":/usr/bin:/bin"}, .limits = {.tools = tools}});
  const TempDir objects;
  std::string warnings;
  const Staged staged(
      via(StreamTransport(runner), {WithUrls{DirectoryStore(objects.path()), server.url()}},
          {.on_warning = [&](const std::string& text) { warnings += text; }}),
      "head -c 300000 /dev/urandom >a");
  staged.stage();
  staged.check_same();
  BOOST_TEST(contains(warnings, "the download failed with status 143"), warnings);
}

BOOST_AUTO_TEST_CASE(an_archive_holds_no_absolute_link) {
  const TwoSides sides("cd host; echo 0 >a; ln -s a near; ln -s /usr/bin/python3 far");
  const auto report = put_dir(open_store("store:" + sides.box), sides.host);
  BOOST_TEST(paths_in(report.skipped) == "far");
  BOOST_TEST(sides.sh("tar -tzf box/inbox/workspace.tar.gz") == "a\nnear");
}

BOOST_AUTO_TEST_SUITE_END()
