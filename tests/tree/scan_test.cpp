#include "sandsync/detail/tree/scan.hpp"

#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(scanning)
using namespace sandsync;
using namespace sandsync::test;
using detail::Dir;

detail::Scan scan_of(const TwoSides& sides, detail::FilterSpec spec = {},
                     const std::stop_token& stop = {}) {
  detail::PathFilter filter(std::move(spec));
  return detail::scan(Dir::open(sides.host), filter, stop);
}

std::string in_order(const detail::Manifest& entries) {
  std::string text;
  for (const auto& entry : entries) text += (text.empty() ? "" : " ") + entry.path;
  return text;
}

std::string with_codes(const std::vector<Skipped>& skipped) {
  std::string text;
  for (const auto& skip : skipped) {
    text += (text.empty() ? "" : " ") + skip.path + ":" + std::string(to_string(skip.code));
  }
  return text;
}

BOOST_AUTO_TEST_CASE(a_scan_sees_what_find_sees) {
  const TwoSides sides(
      "cd host; mkdir -p wide/{1..40}/{a,b}; touch wide/{1..40}/a/f\n"
      "ln -s ../outside out; touch ../outside/hidden\n" +
      std::string(awkward_tree));
  std::vector<std::string> lines;
  for (const auto& [path, content, mtime, stamp] : scan_of(sides).entries) {
    std::ostringstream line;
    line << path
         << (content.is_link()   ? " l "
             : content.is_file() ? " f "
                                 : " d ")
         << std::oct << content.mode << std::dec;
    if (content.has_bytes()) line << ' ' << content.size << ' ' << mtime / 1'000'000'000;
    lines.push_back(line.str() + "|");
  }
  std::ranges::sort(lines);
  std::string scanned;
  for (const auto& line : lines) scanned += line;
  BOOST_TEST(scanned == sides.sh(R"(cd host
    find . -mindepth 1 -type d -printf '%P d %m|\0' -o -printf '%P %y %m %s %Ts|\0' |
      LC_ALL=C sort -z | tr -d '\0')"));
}

BOOST_AUTO_TEST_CASE(a_directorys_contents_directly_follow_it) {
  const TwoSides sides("cd host; mkdir -p a/b; touch a/b/c a/b.c a-b a.b a0");
  BOOST_TEST(in_order(scan_of(sides).entries) == "a a/b a/b/c a/b.c a-b a.b a0");
}

BOOST_AUTO_TEST_CASE(what_stays_is_listed_once_at_its_top_with_a_code) {
  const TwoSides sides(R"(cd host; mkdir -p .git in/.GIT in/out/deep other; mkfifo in/pipe
    touch .git/HEAD in/.GIT/HEAD in/._file in/file in/out/deep/file other/file)");
  const auto found = scan_of(sides, {.exclude = {"out/"}, .subtrees = {"in"}});
  BOOST_TEST(in_order(found.entries) == "in in/file");
  BOOST_TEST(with_codes(found.skipped) ==
             "in/.GIT:git_directory in/._file:apple_double in/out:excluded in/pipe:special_file "
             "other:outside_paths");
}

BOOST_AUTO_TEST_CASE(an_unreadable_directory_is_not_taken_for_an_empty_one) {
  const TwoSides sides("mkdir host/d; touch host/d/a host/d/b");
  const FailingCalls after_d_and_a("stat", EACCES, 3);
  const auto found = scan_of(sides);
  BOOST_TEST(in_order(found.entries) == "d");
  BOOST_TEST(with_codes(found.unreadable) == "d:unreadable");
}

BOOST_AUTO_TEST_CASE(a_failing_disk_an_unreadable_root_and_a_stop_each_end_the_scan) {
  const TwoSides sides("mkdir host/d; touch host/d/a");
  for (const auto& [error, nth] : {std::pair(EIO, 2), std::pair(EACCES, 1)}) {
    const FailingCalls faults("stat", error, nth);
    BOOST_TEST(error_of([&] { scan_of(sides); }).errc() == Errc::io_error);
  }
  const std::stop_source stop;
  stop.request_stop();
  BOOST_TEST(error_of([&] { scan_of(sides, {}, stop.get_token()); }).errc() == Errc::cancelled);
}

BOOST_AUTO_TEST_CASE(what_vanishes_during_a_scan_is_left_out) {
  const TwoSides sides("touch host/a host/b host/c");
  const FailingCalls second("stat", ENOENT, 2, 1);
  const auto found = scan_of(sides);
  BOOST_TEST(in_order(found.entries) == "a c");
  BOOST_TEST((found.skipped.empty() && found.unreadable.empty()));
}

BOOST_AUTO_TEST_CASE(hashing_reads_what_is_there_now_and_a_links_text) {
  const TwoSides sides("cd host; echo old > file; touch gone; ln -s ../outside link");
  auto entries = scan_of(sides).entries;
  sides.sh("cd host; printf ../outside > file; rm gone");
  detail::hash_entries(Dir::open(sides.host), {&entries.at(0), &entries.at(1), &entries.at(2)}, {});
  for (const auto& content : {entries[0].content, entries[2].content}) {
    BOOST_TEST(content.size == 10U);
    BOOST_TEST(detail::to_hex(std::string(content.digest.begin(), content.digest.end())) ==
               sides.sh("sha256sum < host/file | cut -c -64"));
  }
  BOOST_TEST(!entries[1].content.exists());
}

BOOST_AUTO_TEST_CASE(a_file_that_may_not_be_read_is_not_taken_for_deleted) {
  const TwoSides sides("echo text > host/file");
  auto entries = scan_of(sides).entries;
  const auto root = Dir::open(sides.host);
  const FailingCalls faults("open", EACCES);
  detail::hash_entries(root, {&entries.at(0)}, {});
  BOOST_TEST(entries[0].content.is_special());
}

BOOST_AUTO_TEST_SUITE_END()
