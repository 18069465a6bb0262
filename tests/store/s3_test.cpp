#include "sandsync/detail/os/parallel.hpp"
#include "sandsync/store.hpp"
#include "store/minio.hpp"

BOOST_AUTO_TEST_SUITE(s3)

using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

constexpr std::size_t mebibyte = 1 << 20;

void check_no_secret(const Error& error, const S3Options& options) {
  const auto all = error.what() + error.details().output + error.details().path;
  for (const auto& secret : {options.access_key_id, options.secret_access_key,
                             options.session_token, std::string("Signature=")}) {
    BOOST_TEST((secret.empty() || !contains(all, secret)), all);
  }
}

BOOST_AUTO_TEST_CASE(listing_and_deleting_go_past_one_page) {
  if (!Minio::installed()) return;
  const Store store = S3Store(Minio::shared().new_bucket(), Minio::shared().options());
  detail::parallel_for(1010, [&](std::size_t index) {
    put_text(store, "many/" + std::to_string(10000 + index), "x");
  });
  put_text(store, "many2", "x");
  const auto objects = store.list_prefix("many");
  BOOST_REQUIRE(objects.size() == 1010U);
  BOOST_TEST(objects.front().key == "many/10000");
  BOOST_TEST(objects.back().key == "many/11009");
  BOOST_TEST(store.delete_prefix("many") == 1010U);
  BOOST_TEST(keys_of(store) == "many2 ");
}

BOOST_AUTO_TEST_CASE(a_large_object_goes_in_parts_and_a_failed_one_leaves_none) {
  if (!Minio::installed()) return;
  const auto name = Minio::shared().new_bucket();
  const Store store = S3Store(name, Minio::shared().options());
  detail::S3Bucket bucket(name, Minio::shared().options());
  const auto bytes = random_bytes(10 * mebibyte + 1, 2);
  put_text(store, "large", bytes);
  BOOST_TEST((get_text(store, "large") == bytes));
  const auto head = bucket.call({.key = "large", .http = {.method = "HEAD"}});
  BOOST_TEST(head.header("etag").ends_with("-3\""));

  const auto is_open = [&] {
    const auto reply = bucket.call({.query = {{"uploads", ""}, {"prefix", "broken"}}});
    return contains(reply.body, "<Upload>");
  };
  const auto failing = [&](const Sink& sink) {
    sink(bytes);
    BOOST_TEST(is_open());
    throw Error(Errc::io_error, "the source failed");
  };
  BOOST_TEST(error_of([&] { store.put("broken", failing); }).errc() == Errc::io_error);
  BOOST_TEST(!is_open());
  BOOST_TEST(keys_of(store) == "large ");
}

BOOST_AUTO_TEST_CASE(a_presigned_url_serves_curl_until_it_expires) {
  if (!Minio::installed() || !have_tool("curl")) return;
  const S3Store store(Minio::shared().new_bucket(), Minio::shared().options());
  const TempDir work;
  const auto curl = [&](const std::string& arguments, const std::string& url) {
    return sh(work.path(), "curl -s --noproxy '*' " + arguments + " " + shell_quote(url));
  };
  const std::string key = "a b/é+&";
  write_file(work / "file", "content");
  curl("-f -T file", store.presign_put(key, 1h));
  BOOST_TEST(curl("-f", store.presign_get(key, 1h)) == "content");
  BOOST_TEST(contains(curl("-T file", store.presign_get(key, 1h)), "SignatureDoesNotMatch"));
  const auto brief = store.presign_get(key, 1s);
  std::this_thread::sleep_for(2100ms);
  BOOST_TEST(contains(curl("", brief), "expired"));
  BOOST_TEST(error_of([&] { (void)store.presign_get(key, 169h); }).errc() ==
             Errc::invalid_argument);
}

BOOST_AUTO_TEST_CASE(wrong_credentials_and_buckets_are_named_without_a_secret) {
  if (!Minio::installed()) return;
  const auto bucket = Minio::shared().new_bucket();
  for (const auto member :
       {&S3Options::access_key_id, &S3Options::secret_access_key, &S3Options::session_token}) {
    auto options = Minio::shared().options();
    options.*member = "not-the-right-one";
    const Store store = S3Store(bucket, options);
    for (const auto& error :
         {error_of([&] { put_text(store, "k", "v"); }), error_of([&] { get_text(store, "k"); }),
          error_of([&] { keys_of(store); }), error_of([&] { (void)store.size_of("k"); })}) {
      BOOST_TEST(error.errc() == Errc::auth_failed, error.what());
      BOOST_TEST(contains(error.what(), "s3://" + bucket));
      check_no_secret(error, options);
    }
  }
  const auto error = error_of([] { keys_of(S3Store("absent", Minio::shared().options())); });
  BOOST_TEST(error.errc() == Errc::not_found);
  BOOST_TEST(contains(error.what(), "NoSuchBucket"));
}

BOOST_AUTO_TEST_CASE(a_server_that_repeats_secrets_has_them_hidden) {
  const S3Options options{.access_key_id = "the-id",
                          .secret_access_key = "the-key",
                          .session_token = "to/ken",
                          .endpoint = "http://127.0.0.1:1"};
  BOOST_TEST(detail::S3Bucket("b", options)
                 .redact("the-id the-key to/ken to%2Fken " + std::string(64, 'a') + " ok") ==
             "[hidden] [hidden] [hidden] [hidden] [hidden] ok");
}

BOOST_AUTO_TEST_CASE(temporary_credentials_sign_requests_and_urls) {
  if (!Minio::installed() || !have_tool("curl")) return;
  const auto& server = Minio::shared();
  const auto issued =
      sh("/", "curl -fsS --noproxy '*' --aws-sigv4 aws:amz:us-east-1:sts --user " +
                  shell_quote(std::string(Minio::user) + ":" + Minio::password) +
                  " -d 'Action=AssumeRole&Version=2011-06-15' " + server.endpoint() + "/");
  auto options = server.options();
  options.access_key_id = detail::element_text(issued, "AccessKeyId");
  options.secret_access_key = detail::element_text(issued, "SecretAccessKey");
  options.session_token = detail::element_text(issued, "SessionToken");
  const auto bucket = server.new_bucket();
  const S3Store store(bucket, options);
  put_text(store, "k", "v");
  BOOST_TEST(sh("/", "curl -fsS --noproxy '*' " + shell_quote(store.presign_get("k", 1h))) == "v");
  options.session_token.clear();
  BOOST_TEST(error_of([&] { get_text(S3Store(bucket, options), "k"); }).errc() ==
             Errc::auth_failed);
}

BOOST_AUTO_TEST_CASE(a_server_that_goes_away_fails_a_transfer_unless_it_returns) {
  if (!Minio::installed()) return;
  Minio server;
  const auto bucket = server.new_bucket();
  auto options = server.options();
  options.max_attempts = 2;
  const Store hasty = S3Store(bucket, options);
  const auto bytes = random_bytes(24 * mebibyte, 3);
  const auto first = std::string_view(bytes).substr(0, 11 * mebibyte);
  const auto rest = std::string_view(bytes).substr(first.size());

  const auto error = error_of([&] {
    hasty.put("k", [&](const Sink& sink) {
      sink(first);
      server.stop();
      sink(rest);
    });
  });
  BOOST_TEST(error.errc() == Errc::remote_error);
  BOOST_TEST(contains(error.what(), "s3://" + bucket + "/k"));
  check_no_secret(error, options);
  server.start();
  options.max_attempts = 12;
  const Store patient = S3Store(bucket, options);
  BOOST_TEST(keys_of(patient) == "");

  patient.put("k", [&](const Sink& sink) {
    sink(first);
    server.stop();
    server.start();
    sink(rest);
  });
  std::string read;
  patient.get("k", [&](std::string_view piece) {
    if (read.empty()) {
      server.stop();
      server.start();
    }
    read += piece;
  });
  BOOST_TEST((read == bytes));
}

BOOST_AUTO_TEST_SUITE_END()
