#include "sandsync/detail/os/file.hpp"

#include "sandsync/detail/os/dir.hpp"
#include "support/two_sides.hpp"

BOOST_AUTO_TEST_SUITE(open_files)
using namespace sandsync;
using namespace sandsync::test;

struct Scratch {
  TempDir top;
  detail::Dir root = detail::Dir::open(top.path());
};

BOOST_FIXTURE_TEST_CASE(a_range_is_read_or_copied_up_to_the_end_of_the_file, Scratch) {
  const auto bytes = random_bytes(700'000, 1);
  write_file(top / "from", bytes);
  const auto from = root.open_file("from").value().fd;
  for (const auto& [offset, size] : std::vector<std::pair<std::size_t, std::size_t>>{
           {0, 0}, {0, 700'000}, {1, 300'000}, {600'000, 500'000}, {700'000, 1}}) {
    const auto expected = bytes.substr(offset, size);
    std::string read;
    const Sink collect = [&](std::string_view piece) { read += piece; };
    BOOST_TEST(detail::read_range(from, offset, size, "from", collect) == expected.size());
    BOOST_TEST((read == expected));

    root.remove_file("to");
    const auto to = root.create_file("to");
    detail::write_all(to, "start", "to");
    BOOST_TEST(detail::copy_range(from, offset, size, to, "to") == expected.size());
    BOOST_TEST((read_file(top / "to") == "start" + expected));
  }
}

BOOST_FIXTURE_TEST_CASE(times_before_1970_and_fractions_are_kept_and_setuid_is_not_seen, Scratch) {
  const auto file = root.create_file("file");
  detail::set_mtime(file, -1'500'000'000, "file");
  BOOST_TEST(sh(top.path(), "chmod 6751 file; TZ=UTC stat -c %y file") ==
             "1969-12-31 23:59:58.500000000 +0000");
  BOOST_TEST(root.status("file").mtime == -1'500'000'000);
  BOOST_TEST(root.status("file").mtime_seconds() == -2);
  BOOST_TEST(root.status("file").mode == 0751);
}

BOOST_AUTO_TEST_CASE(a_timestamp_without_a_fraction_stays_young_for_longer) {
  constexpr auto second = detail::nanoseconds_per_second;
  const auto last_whole = detail::now_nanoseconds() / second * second;
  BOOST_TEST(detail::is_young(last_whole));
  BOOST_TEST(!detail::is_young(last_whole - second / 2));
  BOOST_TEST(!detail::is_young(last_whole - 3 * second));
}

BOOST_FIXTURE_TEST_CASE(a_batch_syncs_each_file_once_and_many_files_with_few_calls, Scratch) {
  const auto syncs_exactly = [&](int files, int calls) {
    const auto flush = [&] {
      detail::SyncBatch batch;
      for (int n = 0; n < 2 * files; ++n) {
        write_file(top / std::to_string(n % files), "x");
        batch.add(root.open_file(std::to_string(n % files)).value().fd, "file");
      }
      batch.flush();
    };
    {
      const FailingCalls last("sync", EIO, calls);
      BOOST_TEST(error_of(flush).errc() == Errc::io_error);
    }
    const FailingCalls one_more("sync", EIO, calls + 1);
    BOOST_CHECK_NO_THROW(flush());
  };
  syncs_exactly(3, 3);
  syncs_exactly(300, 96);
}

BOOST_AUTO_TEST_CASE(a_full_disk_is_no_refusal_of_one_path) {
  BOOST_TEST(detail::IoError("write", "a", EACCES).is_refusal());
  BOOST_TEST(detail::IoError("write", "a", ENAMETOOLONG).is_refusal());
  BOOST_TEST(!detail::IoError("write", "a", ENOSPC).is_refusal());
  BOOST_TEST(!detail::IoError("write", "a", EIO).is_refusal());
  BOOST_TEST(detail::IoError("read", "a", ENOENT).errc() == Errc::not_found);
}

BOOST_FIXTURE_TEST_CASE(a_descriptor_is_closed_once_by_its_last_owner, Scratch) {
  auto first = root.create_file("first");
  auto second = root.create_file("second");
  const int replaced = first.get();
  const int moved = second.get();
  first = std::move(second);
  BOOST_TEST(::fcntl(replaced, F_GETFD) == -1);
  BOOST_TEST(::fcntl(moved, F_GETFD) == FD_CLOEXEC);
  first.reset();
  BOOST_TEST(::fcntl(moved, F_GETFD) == -1);
}

BOOST_AUTO_TEST_SUITE_END()
