#include "sandsync/store.hpp"
#include "store/minio.hpp"

BOOST_AUTO_TEST_SUITE(store_staging)

using namespace sandsync;
using namespace sandsync::test;

struct World {
  TempDir top;
  StoreLocation location{DirectoryStore(top / "store"), "run"};

  World() { run("mkdir -p host guest store/run/outbox"); }

  std::string run(const std::string& script) const { return sh(top.path(), script); }

  void make(const std::string& tree, std::initializer_list<const char*> files) const {
    for (const auto* file : files) write_file(top / tree + "/" + file, file);
  }

  std::string files(const std::string& tree) const {
    return run("cd " + tree + "; find . ! -type d -printf '%P\\n' | LC_ALL=C sort | xargs");
  }

  /// The files in the input archive, as tar sees them.
  std::string archived() const {
    run("rm -rf seen; mkdir seen; tar xzf store/run/inbox/workspace.tar.gz -C seen");
    return files("seen");
  }

  void python(const std::string& code) const {
    run("python3 -c " + shell_quote("import io, os, tarfile\n" + code));
  }

  /// Writes an output archive with Python, from calls of `add(name, data, **fields)`.
  void forge(const std::string& name, const std::string& calls) const {
    python("tar = tarfile.open('store/run/outbox/" + name + R"(', 'w:gz')
def add(name, data=b'', **fields):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for key, value in fields.items(): setattr(info, key, value)
    tar.addfile(info, io.BytesIO(data))
)" + calls +
           "\ntar.close()");
  }
};

template <class Items>
std::string paths_of(const Items& items) {
  std::vector<std::string> paths;
  paths.reserve(items.size());
  for (const auto& item : items) paths.push_back(item.path);
  std::sort(paths.begin(), paths.end());
  std::string text;
  for (const auto& path : paths) text += (text.empty() ? "" : " ") + path;
  return text;
}

BOOST_FIXTURE_TEST_CASE(a_workspace_goes_out_and_results_come_back_through_s3, World) {
  if (!Minio::installed()) return;
  location = open_store("s3://" + Minio::shared().new_bucket() + "/run", Minio::shared().options());
  make("host", {"src/a.c", ".git/HEAD", "it's a\nname"});
  write_file(top / "host/large", random_bytes(6 << 20, 4));
  run("chmod 751 host/src/a.c; mkdir host/empty; ln -s ../elsewhere host/tool");
  const auto sent = put_dir(location, top / "host");
  BOOST_TEST(sent.traffic.bytes_sent ==
             location.store.size_of("run/inbox/workspace.tar.gz").value());
  BOOST_TEST(paths_of(stage_inputs(location, top / "guest").added) == paths_of(sent.added));
  run("diff -r --no-dereference host guest; test $(stat -c %a guest/src/a.c) = 751");

  run("echo edited >guest/src/a.c; mkdir guest/out; echo result >guest/out/r");
  collect_outputs(location, top / "guest", {.paths = {"out", "src/*.c"}});
  BOOST_TEST(keys_of(location.store) == "run/inbox/workspace.tar.gz run/outbox/output.tar.gz ");
  const auto report = fetch_outputs(location, top / "host");
  BOOST_TEST(paths_of(report.added) == "out out/r");
  BOOST_TEST(paths_of(report.modified) == "src/a.c");
  run("diff -r --no-dereference host guest");
  BOOST_TEST(paths_of(fetch_outputs(location, top / "host").modified) == "");
}

BOOST_FIXTURE_TEST_CASE(python_reads_what_is_put, World) {
  if (!have_tool("python3")) return;
  make("host", {"a", "é/b"});
  write_file(top / "host/" + std::string(200, 'd') + "/" + std::string(200, 'f'), "long");
  run("ln host/a host/second; ln -s a host/link; touch -d @1700000000.75 host/a");
  put_dir(location, top / "host", {.name = "code"});
  python("tarfile.open('store/run/inbox/code.tar.gz', 'r:gz').extractall('guest')");
  run("diff -r --no-dereference host guest");
  BOOST_TEST(run("stat -c %Y guest/a") == "1700000000");
}

BOOST_FIXTURE_TEST_CASE(what_python_writes_is_read_in_key_order, World) {
  if (!have_tool("python3")) return;
  make("host", {"a", "dir/é"});
  run("ln host/a host/dir/second; ln -s ../a host/dir/link; touch -d @1700000000.75 host/a");
  python(
      R"(with tarfile.open('store/run/outbox/1.tar.gz', 'w:gz', format=tarfile.PAX_FORMAT) as tar:
    tar.add('host', arcname='.'))");
  BOOST_TEST(contains(run("tar tvzf store/run/outbox/1.tar.gz"), "./dir/second link to ./a"));
  run("cp -r store/run/outbox store/run/inbox; chmod 710 guest");
  stage_inputs(location, top / "guest");
  run("diff -r --no-dereference host guest");
  BOOST_TEST(run("stat -c %Y guest/a; stat -c %a guest") == "1700000000\n710");

  forge("2.tgz", "add('a', b'later')");
  run("echo log >store/run/outbox/notes.txt");
  BOOST_TEST(paths_of(fetch_outputs(location, top / "new/place").skipped) == "");
  BOOST_TEST(run("cat new/place/a new/place/dir/second") == "latera");
}

BOOST_FIXTURE_TEST_CASE(protected_paths_escape_an_exclude_and_nothing_else_does, World) {
  make("host", {"a", ".env", "src/.env", "src/b", "src/dist/x", "dist/[keep] ", "dist/drop",
                "web/dist/page", "web/dist/.env"});
  const auto report = put_dir(
      location, top / "host",
      {.exclude = {"dist", ".env"}, .protect = {"src", "dist", "./dist/[keep] ", "web/dist/"}});
  BOOST_TEST(archived() == "a dist/[keep] src/b web/dist/page");
  BOOST_TEST(paths_of(report.skipped) == ".env dist/drop src/.env src/dist web/dist/.env");

  put_dir(location, top / "host",
          {.exclude = {"dist"}, .protect = {"dist", "src/dist"}, .paths = {"src", "dist/drop"}});
  BOOST_TEST(archived() == "dist/drop src/.env src/b src/dist/x");
}

BOOST_FIXTURE_TEST_CASE(bad_arguments_are_refused_before_anything_is_stored, World) {
  make("host", {"a"});
  const auto put = [&](const PutDirOptions& options) {
    return error_of([&] { put_dir(location, top / "host", options); }).errc();
  };
  BOOST_TEST(put({.name = "../x"}) == Errc::invalid_argument);
  BOOST_TEST(put({.paths = {"../guest"}}) == Errc::not_confined);
  BOOST_TEST(put({.paths = {"typo"}}) == Errc::not_found);
  const auto error = error_of(
      [&] { collect_outputs(location, top / "host", {.paths = {"a", "*.xml", "out/x"}}); });
  BOOST_TEST(paths_of(error.details().problems) == "*.xml out/x");
  BOOST_TEST(error.details().path == top / "host");
  BOOST_TEST(error_of([&] { fetch_outputs(location, top / "new"); }).errc() == Errc::not_found);
  BOOST_TEST(error_of([&] { stage_inputs(location, top / "new"); }).errc() == Errc::not_found);
  BOOST_TEST(run("ls | xargs") == "guest host store");
  BOOST_TEST(keys_of(location.store) == "");
}

BOOST_FIXTURE_TEST_CASE(only_allowed_paths_arrive_and_the_rest_is_reported, World) {
  make("guest", {"out/a/b", "out2/c", "log/1.txt", "log/deep/2.txt", "log/3.bin", "x/y/z.xml",
                 "[id].js", "Makefile"});
  collect_outputs(location, top / "guest");
  const auto report = fetch_outputs(location, top / "host",
                                    {.allowed_paths = {"out", "log/*.txt", "**/*.xml", "[id].js"}});
  BOOST_TEST(files("host") == "[id].js log/1.txt out/a/b x/y/z.xml");
  BOOST_TEST(paths_of(report.skipped) == "Makefile log/3.bin log/deep out2");
  fetch_outputs(location, top / "none", {.allowed_paths = {}});
  BOOST_TEST(files("none") == "");
}

BOOST_FIXTURE_TEST_CASE(the_parent_of_an_allowed_path_replaces_nothing_on_the_host, World) {
  make("guest", {"Makefile/a.xml", "door/b.xml", "new/c.xml"});
  make("host", {"Makefile"});
  run("ln -s elsewhere host/door");
  collect_outputs(location, top / "guest");
  const auto report = fetch_outputs(location, top / "host", {.allowed_paths = {"**/*.xml"}});
  BOOST_TEST(run("cat host/Makefile") == "Makefile");
  BOOST_TEST(run("readlink host/door") == "elsewhere");
  BOOST_TEST(paths_of(report.conflicts) == "Makefile/a.xml door/b.xml");
  BOOST_TEST(paths_of(report.added) == "new/c.xml");
  BOOST_TEST(paths_of(report.modified) == "");
}

BOOST_FIXTURE_TEST_CASE(outputs_cannot_reach_outside_or_into_git, World) {
  if (!have_tool("python3")) return;
  run("mkdir outside; ln -s ../outside host/door");
  forge("a.tgz", R"(add('ok', b'fine', mode=0o4755)
add('.git/hooks/post-checkout', b'x')
add('up', type=tarfile.SYMTYPE, linkname='../outside')
add('up/through', b'x')
add('hard', type=tarfile.LNKTYPE, linkname='../outside/file')
add('pipe', type=tarfile.FIFOTYPE)
add('door/file', b'x'))");
  const auto report = fetch_outputs(location, top / "host");
  BOOST_TEST(paths_of(report.skipped) == ".git/hooks/post-checkout hard pipe up");
  BOOST_TEST(paths_of(report.conflicts) == "door/file");
  BOOST_TEST(paths_of(report.added) == "ok");
  BOOST_TEST(run("ls outside; stat -c %a host/ok") == "755");
}

BOOST_FIXTURE_TEST_CASE(one_bad_archive_means_that_nothing_is_written, World) {
  if (!have_tool("python3")) return;
  forge("a.tgz", "add('good', b'fine')");
  const auto fetch = [&](const Limits& limits = {}) {
    return error_of([&] { fetch_outputs(location, top / "host", {.limits = limits}); });
  };
  forge("b.tgz", "add('../escape', b'x')");
  BOOST_TEST(fetch().errc() == Errc::not_confined);
  forge("b.tgz", "add('x', os.urandom(9000)); add('y')");
  BOOST_TEST(fetch({.max_bytes = 9003}).errc() == Errc::limit_exceeded);
  BOOST_TEST(fetch({.max_files = 2}).errc() == Errc::limit_exceeded);
  for (const auto* size : {"-4", "4000", "0"}) {
    run(std::string("truncate -s ") + size + " store/run/outbox/b.tgz");
    BOOST_TEST(fetch().errc() == Errc::corrupt_data);
    BOOST_TEST(fetch().details().path == "run/outbox/b.tgz");
  }
  BOOST_TEST(files("host") == "");
}

BOOST_AUTO_TEST_SUITE_END()
