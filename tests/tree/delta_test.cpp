#include "sandsync/detail/tree/delta.hpp"

#include <random>

#include "sandsync/detail/os/dir.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(delta)
using namespace sandsync;
using namespace sandsync::detail;

std::string noise(std::mt19937& chance, std::size_t size, unsigned letters = 256) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(chance() % letters);
  return bytes;
}

/// What the receiver builds, taking from `now` only what the delta says is new.
std::string built(const Delta& delta, const std::string& old, const std::string& now) {
  std::string bytes;
  for (const auto& [size, old_offset] : delta.pieces)
    bytes += old_offset ? old.substr(*old_offset, size) : now.substr(bytes.size(), size);
  return bytes;
}

HashedVersion hashed(const std::string& bytes, std::uint64_t block) {
  BlockHasher hasher(block);
  hasher.update(bytes);
  return {bytes.size(), block, hasher.finish()};
}

/// The deltas by both versions' bytes, by the old one's digests, and by the new one's.
std::array<Delta, 3> deltas(const std::string& old, const std::string& now, std::uint64_t block) {
  const TempDir temp;
  const auto folder = Dir::open(temp.path());
  folder.write("old", old);
  folder.write("now", now);
  const auto old_file = folder.open_file("old").value();
  const auto new_file = folder.open_file("now").value();
  const auto [offset, size] = seam_of(hashed(now, block), old.size());
  const auto seam = sha256(size == 0 ? "" : now.substr(offset, size));
  return {delta_between(old, now),
          delta_between(hashed(old, block), OpenVersion{&new_file.fd, "now", now.size()}),
          delta_between(OpenVersion{&old_file.fd, "old", old.size()}, hashed(now, block), seam)};
}

BOOST_AUTO_TEST_CASE(any_edits_give_the_new_version_back) {
  std::mt19937 chance(1);  // NOLINT(cert-msc*)
  for (unsigned round = 0; round < 60; ++round) {
    const auto old = noise(chance, chance() % 40'000, round % 3 == 0 ? 1 : 256);
    auto now = old;
    for (auto edits = chance() % 4; edits > 0; --edits)
      now.replace(chance() % (now.size() + 1), chance() % 3000, noise(chance, chance() % 3000));
    for (const auto& delta : deltas(old, now, 1 + chance() % 9000))
      BOOST_TEST((built(delta, old, now) == now), "in round " << round);
  }
}

BOOST_AUTO_TEST_CASE(an_append_costs_itself_and_another_edit_at_most_its_block) {
  std::mt19937 chance(2);  // NOLINT(cert-msc*)
  const auto old = noise(chance, 100'500);
  for (const auto& delta : deltas(old, old + "more", 1000)) BOOST_TEST(delta.new_bytes() == 4U);
  for (const auto& now : {old.substr(0, 30'100) + "more" + old.substr(30'100),
                          old.substr(0, 30'100) + old.substr(30'200), "more" + old}) {
    const auto [exact, sent, fetched] = deltas(old, now, 1000);
    BOOST_TEST(exact.new_bytes() <= 4U);
    BOOST_TEST(sent.new_bytes() <= 1004U);
    BOOST_TEST(fetched.new_bytes() == 1000U);
  }
}

BOOST_AUTO_TEST_CASE(first_bytes_find_moved_blocks_and_false_ones_do_no_harm) {
  std::mt19937 chance(4);  // NOLINT(cert-msc*)
  constexpr std::size_t block = 32 * 1024;
  const auto old = noise(chance, 6 * block);
  const auto now = "first" + old.substr(0, 100'000) + "middle" + old.substr(100'000) + "last";
  const TempDir temp;
  Dir::open(temp.path()).write("old", old);
  const auto file = Dir::open(temp.path()).open_file("old").value();
  const auto new_bytes = [&](const std::function<std::string(std::size_t)>& start_at) {
    auto version = hashed(now, block);
    for (std::size_t at = 0; at < now.size(); at += block) version.starts.push_back(start_at(at));
    const auto delta = delta_between(OpenVersion{&file.fd, "old", old.size()}, version, Digest{});
    BOOST_TEST((built(delta, old, now) == now));
    return delta.new_bytes();
  };
  BOOST_TEST(new_bytes([&](std::size_t at) { return now.substr(at, 48); }) == 2 * block + 15);
  BOOST_TEST(new_bytes([&](std::size_t) { return old.substr(7, 48); }) == now.size());
  BOOST_TEST(new_bytes([&](std::size_t) { return ""; }) <= now.size());
}

BOOST_AUTO_TEST_CASE(with_both_versions_moved_parts_cost_nothing) {
  std::mt19937 chance(3);  // NOLINT(cert-msc*)
  const auto a = noise(chance, 20'001);
  const auto b = noise(chance, 30'002);
  const auto c = noise(chance, 25'003);
  const auto delta = delta_between(a + b + c, c + "1" + a + "22" + b);
  BOOST_TEST(delta.new_bytes() == 3U);
  BOOST_TEST(delta.pieces.size() == 5U);
}

BOOST_AUTO_TEST_SUITE_END()
