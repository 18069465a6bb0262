#include "sandsync/detail/archive/base64.hpp"

#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(base64_text)
using namespace sandsync::detail;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(it_agrees_with_the_base64_program) {
  const TempDir temp;
  for (const std::size_t size : {0U, 1U, 2U, 3U, 57U, 58U, 10'001U, 3'200'000U}) {
    const auto bytes = random_bytes(size, size);
    sandsync::test::write_file(temp / "in", bytes);
    BOOST_CHECK(base64_encode(bytes) == sh(temp.path(), "base64 -w0 in"));
    BOOST_CHECK(base64_decode(sh(temp.path(), "base64 in")) == bytes);
    BOOST_CHECK(base64_decode(sh(temp.path(), R"(base64 -w7 in | sed 's/$/\r/')")) == bytes);
  }
}

BOOST_AUTO_TEST_CASE(padded_pieces_may_follow_each_other) {
  BOOST_TEST(base64_decode("YQ==YmM=ZGVm").value() == "abcdef");
}

BOOST_AUTO_TEST_CASE(stray_bytes_and_short_groups_are_refused) {
  for (const char* text : {"Y", "YQ", "YQ=", "Y===", "====", "YQ=Q", "YW Jj", "YWJ\xFF", "YWJj!"}) {
    BOOST_TEST(!base64_decode(text), text);
  }
}

BOOST_AUTO_TEST_SUITE_END()
