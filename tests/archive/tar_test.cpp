#include <sys/stat.h>

#include <map>

#include "sandsync/detail/archive/tar_reader.hpp"
#include "sandsync/detail/archive/tar_writer.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(tar_format)
using namespace sandsync;
using namespace sandsync::detail;
using namespace sandsync::test;

struct Member {
  TarEntry entry{};
  std::string content{};
};
using Members = std::vector<Member>;

constexpr std::int64_t some_time = 1'600'000'000;

Member file(const std::string& path, const std::string& content, Mode mode = 0644) {
  return {{.path = path, .mode = mode, .size = content.size(), .mtime = some_time}, content};
}

Member directory(const std::string& path) {
  return {{.path = path, .kind = TarKind::directory, .mode = 0755, .mtime = some_time}};
}

Member link_to(const std::string& path, const std::string& target) {
  return {{.path = path, .kind = TarKind::symlink, .mode = 0777, .link = target}};
}

std::string archive_of(const Members& members) {
  std::string bytes;
  for (const auto& [entry, content] : members) {
    append_tar_header(bytes, entry);
    bytes.append(content).append(tar_padding(content.size()), '\0');
  }
  bytes += tar_end();
  return bytes;
}

Members members_of(std::string_view bytes, std::size_t piece = 1 << 20) {
  Members members;
  std::size_t ended = 0;
  TarReader reader({.begin = [&](const TarEntry& entry) { members.push_back({entry}); },
                    .data = [&](std::string_view data) { members.back().content += data; },
                    .end = [&] { ++ended; }});
  for (std::size_t at = 0; at < bytes.size(); at += piece) reader.write(bytes.substr(at, piece));
  reader.finish();
  BOOST_TEST(ended == members.size());
  return members;
}

/// What every tar keeps of each member, in order of path.
std::string summary(const Members& members) {
  std::map<std::string, std::string> lines;
  for (const auto& [entry, content] : members) {
    auto& line = lines[normal_path(entry.path).value()];
    line = std::to_string(static_cast<int>(entry.kind)) + " " + entry.link;
    if (entry.kind != TarKind::symlink) line += std::to_string(entry.mode);
    if (entry.kind == TarKind::file) line += " " + std::to_string(entry.mtime) + " " + content;
  }
  lines.erase("");
  std::string text;
  for (const auto& [path, line] : lines) text += printable(path + ": " + line) + "\n";
  return text;
}

/// Names on each side of ustar's limits, and sizes on each side of a block.
Members awkward_members() {
  Members members{directory("d"), link_to("short", "d/x"), link_to("far", std::string(300, 't'))};
  for (const std::size_t size : {0U, 1U, 511U, 512U, 513U}) {
    members.push_back(file("size" + std::to_string(size), std::string(size, 'c'), 0755));
  }
  for (const char* name : {"a b", "-rf", "line\nbreak", "back\\slash", "caf\xC3\xA9", "\xFF\xFE"}) {
    members.push_back(file(name, name, 0600));
  }
  for (const std::size_t length : {99U, 100U, 101U, 154U, 155U, 156U, 255U}) {
    const std::string name(length, 'n');
    members.push_back(directory(name));
    members.push_back(file(name + "/" + std::string(99, 'f'), "99"));
    members.push_back(file(name + "/" + std::string(100, 'f'), "100"));
    members.push_back(link_to("link" + std::to_string(length), name));
  }
  return members;
}

/// Reads a directory without the code under test.
Members members_on_disk(const std::string& root) {
  Members members;
  for (const auto& found : std::filesystem::recursive_directory_iterator(root)) {
    const std::string path = found.path();
    const auto name = path.substr(root.size() + 1);
    struct stat status{};
    BOOST_REQUIRE(::lstat(path.c_str(), &status) == 0);
    if (found.is_symlink()) {
      members.push_back(link_to(name, std::filesystem::read_symlink(path)));
    } else {
      members.push_back(found.is_directory() ? directory(name) : file(name, test::read_file(path)));
    }
    members.back().entry.mode = status.st_mode & 07777;
    members.back().entry.mtime = status.st_mtime;
  }
  return members;
}

/// A header that the writer would refuse to make, and its content.
std::string raw_member(char type, const std::string& name, const std::string& content,
                       std::optional<std::int64_t> claimed_size = {}) {
  std::string bytes;
  TarHeaderWriter header(bytes, type);
  header.text(tar_field::name, name);
  header.seal(0644, claimed_size.value_or(static_cast<std::int64_t>(content.size())), 0);
  return bytes.append(content).append(tar_padding(content.size()), '\0');
}

Error refusal(const std::string& bytes) {
  return error_of([&] { members_of(bytes); });
}

bool have_tar(const std::string& command) {
  return have_tool(command.substr(0, command.find(' ')));
}

BOOST_AUTO_TEST_CASE(every_tar_program_extracts_what_is_written) {
  for (const std::string tar : {"tar", "busybox tar", "toybox tar", "bsdtar"}) {
    if (!have_tar(tar)) continue;
    const TempDir temp;
    test::write_file(temp / "a.tar", archive_of(awkward_members()));
    sh(temp.path(), "umask 022; mkdir out; cd out; LC_ALL=C " + tar + " -xf - <../a.tar");
    BOOST_TEST_INFO(tar);
    BOOST_TEST(summary(members_on_disk(temp / "out")) == summary(awkward_members()));
  }
}

BOOST_AUTO_TEST_CASE(what_every_tar_program_writes_is_read) {
  const TempDir temp;
  test::write_file(temp / "a.tar", archive_of(awkward_members()));
  sh(temp.path(), "mkdir in; tar -xpf a.tar -C in");
  for (const std::string tar : {"tar", "tar --format=pax", "tar --format=oldgnu", "busybox tar",
                                "toybox tar", "bsdtar", "bsdtar --format=gnutar"}) {
    if (!have_tar(tar)) continue;
    sh(temp / "in", "LC_ALL=C " + tar + " -cf - . >../b.tar 2>../warnings");
    BOOST_TEST_INFO(tar);
    BOOST_TEST(summary(members_of(test::read_file(temp / "b.tar"))) == summary(awkward_members()));
  }
}

BOOST_AUTO_TEST_CASE(the_size_of_each_write_makes_no_difference) {
  const auto bytes = archive_of(awkward_members());
  for (const std::size_t piece : {1U, 7U, 511U, 512U, 513U}) {
    BOOST_TEST(summary(members_of(bytes, piece)) == summary(awkward_members()));
  }
}

BOOST_AUTO_TEST_CASE(hard_links_pipes_and_times_before_1970_are_read) {
  const TempDir temp;
  sh(temp.path(), "echo x >a; touch -d @-1.5 a; ln a b; mkfifo c");
  for (const std::string format : {"gnu", "pax"}) {
    sh(temp.path(), "tar --format=" + format + " -cf out.tar a b c 2>warnings");
    const auto members = members_of(test::read_file(temp / "out.tar"));
    BOOST_REQUIRE(members.size() == 3U);
    BOOST_TEST(members[0].entry.mtime == -2);
    BOOST_CHECK(members[1].entry.kind == TarKind::hard_link);
    BOOST_TEST(members[1].entry.link == "a");
    BOOST_CHECK(members[2].entry.kind == TarKind::special);
  }
}

BOOST_AUTO_TEST_CASE(a_size_past_eight_gibibytes_survives_in_both_directions) {
  const TempDir temp;
  std::string header;
  append_tar_header(header, {.path = "big", .size = 9'000'000'000});
  test::write_file(temp / "a.tar", header);
  BOOST_TEST(contains(try_sh(temp.path(), "tar -tvf a.tar 2>&1").second, " 9000000000 "));
  for (const std::string format : {"gnu", "pax"}) {
    sh(temp.path(), "truncate -s 9000000000 big; tar --format=" + format +
                        " -cf - big 2>warnings | head -c 4096 >start");
    std::uint64_t size = 0;
    TarReader reader({.begin = [&](const TarEntry& entry) { size = entry.size; }});
    reader.write(test::read_file(temp / "start"));
    BOOST_TEST(size == 9'000'000'000U);
  }
}

BOOST_AUTO_TEST_CASE(archives_that_follow_each_other_are_all_read) {
  const auto members = members_of(archive_of({file("a", "1")}) + archive_of({file("b", "2")}));
  BOOST_TEST(summary(members) == summary({file("a", "1"), file("b", "2")}));
}

BOOST_AUTO_TEST_CASE(an_archive_that_is_cut_short_anywhere_is_refused) {
  const auto bytes =
      archive_of({file(std::string(200, 'n'), "x"), file("b", std::string(600, 'y'))});
  for (std::size_t length = 0; length < bytes.size(); length += 64) {
    BOOST_TEST(refusal(bytes.substr(0, length)).errc() == Errc::corrupt_data);
  }
  BOOST_TEST(refusal(bytes.substr(0, bytes.size() - 1600)).details().path == "b");
}

BOOST_AUTO_TEST_CASE(malformed_headers_are_refused_with_their_cause) {
  const auto good = archive_of({file("a", "1")});
  const auto pax = [&](const std::string& records) { return raw_member('x', "h", records) + good; };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"b" + good.substr(1), "checksum is wrong"},
      {std::string(512, '\0') + good, "is blank"},
      {raw_member('0', "a", "", -1) + good, "negative size"},
      {raw_member('0', "", "") + good, "no name"},
      {raw_member('M', "a", "") + good, "unknown tar type"},
      {raw_member('S', "a", "") + good, "sparse"},
      {raw_member('L', "h", "name") + std::string(1024, '\0'), "has no entry"},
      {raw_member('L', "h", std::string("a\0b", 3)) + good, "NUL"},
      {raw_member('g', "h", "9 path=x\n") + good, "global header"},
      {pax("99 path=x\n"), "wrong length"},
      {pax("0 path=x\n"), "wrong length"},
      {pax("7 path\n"), "no value"},
      {pax("11 size=-1\n"), "malformed size"},
      {pax("13 mtime=1.x\n"), "malformed time"}};
  for (const auto& [bytes, cause] : cases) {
    const auto error = refusal(bytes);
    BOOST_TEST(error.errc() == Errc::corrupt_data);
    BOOST_TEST(contains(error.what(), cause), error.what() << " lacks " << cause);
  }
}

BOOST_AUTO_TEST_CASE(bytes_that_reach_no_handler_are_bounded) {
  std::string many;
  for (int count = 0; count < 9; ++count) many += raw_member('L', "h", "name");
  BOOST_TEST(refusal(many).errc() == Errc::limit_exceeded);
  BOOST_TEST(refusal(raw_member('x', "h", "", 2 << 20)).errc() == Errc::limit_exceeded);
  BOOST_TEST(refusal(std::string(9 << 20, '\0')).errc() == Errc::limit_exceeded);
}

BOOST_AUTO_TEST_CASE(the_writer_refuses_a_name_that_tar_cannot_hold) {
  for (const auto& member : {file("", ""), file({"a\0b", 3}, ""), link_to("a", {"a\0b", 3})}) {
    BOOST_TEST(error_of([&] { archive_of({member}); }).errc() == Errc::invalid_argument);
  }
}

BOOST_AUTO_TEST_SUITE_END()
