#include "sandsync/detail/archive/checksum.hpp"

#include "sandsync/detail/archive/digest.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(checksums)
using namespace sandsync::detail;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(each_sum_is_what_its_program_prints) {
  const TempDir temp;
  for (const auto& [kind, program] :
       {std::pair{ChecksumKind::md5, "md5sum"}, std::pair{ChecksumKind::sha256, "sha256sum"},
        std::pair{ChecksumKind::cksum, "cksum"}}) {
    Checksum sum(kind);
    for (const std::size_t size : {0U, 1U, 9U, 256U, 70'001U}) {
      const auto bytes = random_bytes(size, size);
      sandsync::test::write_file(temp / "in", bytes);
      sum.update(bytes.substr(0, size / 3));
      sum.update(bytes.substr(size / 3));
      BOOST_TEST(sum.finish() == sh(temp.path(), std::string(program) + " in | cut -d' ' -f1"));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_digest_is_exactly_sixty_four_hex_digits) {
  const std::string hex = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  BOOST_TEST(to_hex(sha256("abc")) == hex);
  BOOST_CHECK(parse_digest(hex) == sha256("abc"));
  for (const auto& text : {hex.substr(2), hex + "00", "zz" + hex.substr(2), "-1" + hex.substr(2)}) {
    BOOST_TEST(!parse_digest(text), text);
  }
}

BOOST_AUTO_TEST_SUITE_END()
