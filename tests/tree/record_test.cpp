#include "sandsync/detail/tree/record.hpp"

#include "sandsync/detail/tree/journal.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(records)
using namespace sandsync;
using namespace sandsync::test;
using namespace std::string_literals;
using detail::RecordReader;
using detail::RecordWriter;

/// A record with a correct checksum around any fields.
std::string record_of(const std::string& fields, const std::string& header = "sandsync note 1\n") {
  return header + fields + detail::record_checksum(header + fields);
}

void check_refused(const std::string& bytes, const std::function<void(RecordReader&)>& read,
                   const std::string& cause = "damaged") {
  const auto error = error_of([&] {
    RecordReader in(bytes, "note", 1, "/state/note");
    read(in);
  });
  BOOST_TEST(error.errc() == Errc::state_error);
  BOOST_TEST(error.details().path == "/state/note");
  BOOST_TEST(contains(error.what(), cause), error.what());
}

BOOST_AUTO_TEST_CASE(the_bytes_are_a_header_leb128_fields_and_a_crc32) {
  RecordWriter out("note", 1);
  out.number(624'485);
  out.texts({"a\0b"s, ""});
  out.flag(true);
  const auto bytes = std::move(out).finish();
  BOOST_TEST(bytes == "sandsync note 1\n\xE5\x8E\x26\2\3a\0b\0\1"s + "5addebc9");
}

BOOST_AUTO_TEST_CASE(numbers_of_every_width_come_back) {
  std::vector<std::uint64_t> numbers{UINT64_MAX};
  for (unsigned bit = 0; bit < 64; ++bit) {
    numbers.push_back(std::uint64_t{1} << bit);
    numbers.push_back(numbers.back() - 1);
  }
  RecordWriter out("note", 1);
  for (const auto number : numbers) out.number(number);
  const auto bytes = std::move(out).finish();
  RecordReader in(bytes, "note", 2, "an earlier version");
  for (const auto number : numbers) BOOST_TEST(in.number() == number);
}

BOOST_AUTO_TEST_CASE(a_manifest_comes_back_whole_and_shares_the_start_of_its_paths) {
  const std::string top(200, 'd');
  auto file = detail::make_content(EntryKind::file, 0640);
  file.set_bytes(1ULL << 40U, {1, 2, 3});
  file.mark = detail::Mark::foreign;
  const detail::Manifest entries{
      {.path = top, .content = detail::make_content(EntryKind::directory, 0750)},
      {.path = top + "/a\n\xff", .content = file, .mtime = -5, .stamp = UINT64_MAX},
      {.path = top + "/ab", .content = detail::make_content(EntryKind::symlink, 0, 7), .mtime = 9},
      {.path = "gone"}};
  RecordWriter out("note", 1);
  out.manifest(entries);
  const auto bytes = std::move(out).finish();
  BOOST_TEST(bytes.size() < 2 * top.size());

  const auto read = RecordReader(bytes, "note", 1, "note").manifest();
  const auto fields = [](const detail::Entry& e) {
    const auto& c = e.content;
    return std::tuple(e.path, e.mtime, e.stamp, c.kind, c.mode, c.mark, c.size, c.hashed, c.digest);
  };
  BOOST_TEST(std::ranges::equal(read, entries, {}, fields, fields));
}

BOOST_AUTO_TEST_CASE(any_cut_and_any_changed_bit_is_refused) {
  const auto bytes = record_of("\5hello");
  BOOST_TEST(RecordReader(bytes, "note", 1, "note").text() == "hello");
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    check_refused(bytes.substr(0, at), [](RecordReader&) {});
    for (unsigned bit = 0; bit < 8; ++bit) {
      auto changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ (1U << bit));
      check_refused(changed, [](RecordReader&) {}, "");
    }
  }
}

BOOST_AUTO_TEST_CASE(another_kind_is_damage_and_a_later_version_is_named_as_such) {
  check_refused(record_of("", "sandsync other 1\n"), [](RecordReader&) {});
  check_refused(record_of("", "sandsync note 2\n"), [](RecordReader&) {}, "newer release");
}

BOOST_AUTO_TEST_CASE(fields_that_no_writer_makes_are_refused_despite_their_checksum) {
  check_refused(record_of(""), &RecordReader::number);
  check_refused(record_of(std::string(10, '\x80') + "\1"), &RecordReader::number);
  check_refused(record_of("\6hello"), &RecordReader::text);
  check_refused(record_of("\xff\xff\xff\xff\x7f"), &RecordReader::texts);
  check_refused(record_of("\x40\0\0\0\0"s), &RecordReader::content);
  check_refused(record_of("\1\0\x40\0\0"s), &RecordReader::content);
  check_refused(record_of("\1\0\0\0\1short"s), &RecordReader::content);
  check_refused(record_of("\1\5\1a\1\0\0\0\0\0\0"s), &RecordReader::manifest);
}

BOOST_AUTO_TEST_CASE(a_journal_tells_a_time_of_zero_from_none) {
  const detail::Journal journal{.id = "id",
                                .actions = {{.path = "a", .offset = 7, .mtime = 0}, {.path = "b"}},
                                .attachment = "more\0"s};
  const auto read = detail::Journal::parse(journal.serialize(), "journal");
  BOOST_TEST(read.id + read.attachment == "idmore\0"s);
  BOOST_TEST_REQUIRE(read.actions.size() == 2U);
  BOOST_TEST((read.actions[0].offset == 7 && read.actions[0].mtime == 0));
  BOOST_TEST((read.actions[1].path == "b" && !read.actions[1].mtime));
}

BOOST_AUTO_TEST_SUITE_END()
