#include "sandsync/store.hpp"
#include "store/minio.hpp"

BOOST_AUTO_TEST_SUITE(conduits)

using namespace sandsync;
using namespace sandsync::test;

static_assert(Conduit<DirectoryStore> && Conduit<S3Store> && Conduit<Store>);
static_assert(!Conduit<std::string>);

void on_each_store(const std::function<void(const Store&)>& check) {
  const TempDir directory;
  BOOST_TEST_CONTEXT("directory") { check(DirectoryStore(directory / "not/yet/made")); }
  if (!Minio::installed()) return;
  const auto& server = Minio::shared();
  BOOST_TEST_CONTEXT("S3") { check(S3Store(server.new_bucket(), server.options())); }
}

BOOST_AUTO_TEST_CASE(an_object_comes_back_as_it_was_put) {
  on_each_store([](const Store& store) {
    BOOST_TEST(keys_of(store) == "");
    const auto bytes = random_bytes(300'000, 1);
    put_text(store, "a/b", "old");
    put_text(store, "a/b", bytes);
    put_text(store, "empty", "");
    BOOST_TEST((get_text(store, "a/b") == bytes));
    BOOST_TEST(get_text(store, "empty") == "");
    BOOST_TEST(store.size_of("a/b").value() == bytes.size());
    BOOST_TEST(store.list_prefix("a").at(0).size == bytes.size());
    BOOST_TEST(!store.size_of("a/c"));
    BOOST_TEST(!store.size_of("a"));
    BOOST_TEST(error_of([&] { get_text(store, "a/c"); }).errc() == Errc::not_found);
  });
}

BOOST_AUTO_TEST_CASE(a_key_is_only_text) {
  on_each_store([](const Store& store) {
    const std::vector<std::string> names{"100%25",  "<a>&amp;'\"", "a b+c", "line\nbreak",
                                         "q?x=1#y", "~*$(x);",     "é✓"};
    for (const auto& name : names) put_text(store, "odd +&/" + name, name);
    BOOST_TEST(store.copy_prefix("odd +&", "copy%") == names.size());
    const auto listed = store.list_prefix("copy%");
    BOOST_REQUIRE(listed.size() == names.size());
    for (std::size_t at = 0; at < names.size(); ++at) {
      BOOST_TEST(listed[at].key == "copy%/" + names[at]);
      BOOST_TEST(get_text(store, listed[at].key) == names[at]);
    }
    BOOST_TEST(store.delete_prefix("odd +&") == names.size());
    BOOST_TEST(keys_of(store, "odd +&") == "");
  });
}

BOOST_AUTO_TEST_CASE(a_prefix_matches_whole_components) {
  on_each_store([](const Store& store) {
    for (const auto* key : {"inbox/b/c", "inbox/b.x", "inbox2/a", "inbox.txt"}) {
      put_text(store, key, key);
    }
    BOOST_TEST(keys_of(store, "inbox") == "inbox/b.x inbox/b/c ");
    BOOST_TEST(keys_of(store, "inbox/") == "inbox/b.x inbox/b/c ");
    BOOST_TEST(store.copy_prefix("inbox", "run/2") == 2U);
    BOOST_TEST(store.delete_prefix("inbox") == 2U);
    BOOST_TEST(store.delete_prefix("inbox.txt") == 0U);
    BOOST_TEST(keys_of(store) == "inbox.txt inbox2/a run/2/b.x run/2/b/c ");
  });
}

BOOST_AUTO_TEST_CASE(keys_that_could_leave_the_store_are_refused) {
  on_each_store([](const Store& store) {
    for (const auto* key : {"../x", "/x", "a/../../x"}) {
      BOOST_TEST(error_of([&] { put_text(store, key, ""); }).errc() == Errc::not_confined);
      BOOST_TEST(error_of([&] { get_text(store, key); }).errc() == Errc::not_confined);
      BOOST_TEST(error_of([&] { store.delete_prefix(key); }).errc() == Errc::not_confined);
    }
    for (const auto* key : {"", "a//b", "./a", "a/", "x.tmp-partial", "\xFF"}) {
      BOOST_TEST(error_of([&] { put_text(store, key, ""); }).errc() == Errc::invalid_argument);
    }
    BOOST_TEST(error_of([&] { store.delete_prefix(""); }).errc() == Errc::invalid_argument);
    BOOST_TEST(error_of([&] { store.copy_prefix("a", "a/b"); }).errc() == Errc::invalid_argument);
  });
}

BOOST_AUTO_TEST_CASE(a_put_that_fails_or_is_stopped_leaves_the_old_object) {
  on_each_store([](const Store& store) {
    put_text(store, "key", "old");
    const auto failing = [](const Sink& sink) {
      sink("new");
      throw Error(Errc::io_error, "the source failed");
    };
    BOOST_TEST(error_of([&] { store.put("key", failing); }).message() == "the source failed");
    const std::stop_source stop;
    const auto stopping = [&](const Sink& sink) {
      sink("new");
      stop.request_stop();
    };
    const auto error = error_of([&] { store.put("key", stopping, stop.get_token()); });
    BOOST_TEST(error.errc() == Errc::cancelled);
    BOOST_TEST(get_text(store, "key") == "old");
    BOOST_TEST(keys_of(store) == "key ");
  });
}

BOOST_AUTO_TEST_CASE(a_directory_store_hides_unfinished_objects_and_follows_no_link) {
  const TempDir top;
  sh(top.path(), "mkdir -p store/a outside; echo secret >outside/f; touch store/a/x.tmp-partial");
  const Store store = DirectoryStore(top / "store");
  put_text(store, "a/y", "text");
  BOOST_TEST(read_file(top / "store/a/y") == "text");
  BOOST_TEST(keys_of(store) == "a/y ");
  sh(top.path(), "ln -s ../outside store/dir; ln -s ../outside/f store/file; mkfifo store/pipe");
  for (const auto* key : {"dir/f", "file", "pipe"}) {
    BOOST_TEST(error_of([&] { get_text(store, key); }).errc() == Errc::not_confined);
  }
  BOOST_TEST(error_of([&] { put_text(store, "dir/g", ""); }).errc() == Errc::not_confined);
  BOOST_TEST(error_of([&] { store.delete_prefix("dir"); }).errc() == Errc::not_confined);
  BOOST_TEST(sh(top.path(), "ls outside") == "f");
  BOOST_TEST(!store.presign_get("a/y", std::chrono::seconds(9)));
}

BOOST_AUTO_TEST_CASE(an_address_opens_a_store_without_touching_it) {
  const TempDir top;
  const auto directory = open_store("store:" + (top / "s"));
  BOOST_TEST(sh(top.path(), "ls") == "");
  put_text(directory.store, directory.key("k"), "v");
  BOOST_TEST(read_file(top / "s/k") == "v");

  const S3Options options{
      .access_key_id = "id", .secret_access_key = "secret", .endpoint = "http://127.0.0.1:1"};
  BOOST_TEST(open_store("s3://bucket/runs/1/", options).key("k") == "runs/1/k");
  BOOST_TEST(open_store("s3://bucket", options).key("k") == "k");
  for (const auto* address : {"s3://", "s3://b?x/p", "s3://id:hunter2@b/p", "s3://id:hun/ter2@b",
                              "store:relative", "gs://b"}) {
    const auto error = error_of([&] { open_store(address, options); });
    BOOST_TEST(error.errc() == Errc::invalid_argument);
    BOOST_TEST(!contains(error.what(), "hun"));
  }
  const auto error = error_of([&] { open_store("s3://b", {.endpoint = options.endpoint}); });
  BOOST_TEST(contains(error.what(), "AWS_ACCESS_KEY_ID"));
}

BOOST_AUTO_TEST_SUITE_END()
