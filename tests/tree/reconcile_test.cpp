#include "sandsync/detail/tree/reconcile.hpp"

#include "sandsync/detail/archive/digest.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(reconciling)
using namespace sandsync;
using namespace sandsync::detail;

Content file(std::string_view bytes, unsigned mode = 0644) {
  auto content = make_content(EntryKind::file, mode);
  content.set_bytes(bytes.size(), sha256(bytes));
  return content;
}

const Content none{};
const Content directory{.kind = EntryKind::directory, .mode = 0755};
const Content special{.kind = EntryKind::special};

/// "+path" for a write, "-path" for a deletion, and "!path" for a clash, followed by its losers.
std::string plan(const std::vector<Versions>& versions, Winner winner = Winner::receiver) {
  const auto outcome = reconcile(versions, winner);
  std::string text;
  for (const auto& write : outcome.writes) {
    text += (write.content.exists() ? " +" : " -") + versions[write.index].path;
  }
  for (const auto& clash : outcome.clashes) {
    text += " !" + versions[clash.index].path;
    for (const auto loser : clash.losers) text += "," + versions[loser].path;
  }
  return text.empty() ? text : text.substr(1);
}

BOOST_AUTO_TEST_CASE(a_change_on_one_side_is_taken_and_the_same_change_on_both_is_none) {
  BOOST_TEST(plan({{"a", file("0"), file("1"), file("0")}}) == "+a");
  BOOST_TEST(plan({{"a", file("0"), none, file("0")}}) == "-a");
  BOOST_TEST(plan({{"a", file("0"), file("0"), file("1")}}) == "");
  BOOST_TEST(plan({{"a", file("0"), file("1"), file("1")}}) == "");
}

BOOST_AUTO_TEST_CASE(different_changes_clash_and_the_loser_is_named) {
  const std::vector<Versions> edits{{"a", file("0"), file("1"), file("2")}};
  BOOST_TEST(plan(edits) == "!a,a");
  BOOST_TEST(plan(edits, Winner::sender) == "+a !a");
  BOOST_TEST(plan({{"a", file("0"), none, file("2")}}) == "!a");
  BOOST_TEST(plan({{"a", file("0"), file("0", 0755), file("0", 0600)}}) == "!a,a");
}

BOOST_AUTO_TEST_CASE(a_mode_and_an_edit_combine) {
  const std::vector<Versions> versions{{"a", file("0"), file("0", 0755), file("1")}};
  BOOST_TEST(same(reconcile(versions, Winner::receiver).writes.at(0).content, file("1", 0755)));
}

BOOST_AUTO_TEST_CASE(bytes_that_were_not_read_combine_with_nothing) {
  BOOST_TEST(plan({{"a", file("0"), file("0", 0755), make_content(EntryKind::file, 0644, 9)}}) ==
             "!a,a");
}

BOOST_AUTO_TEST_CASE(a_deleted_directory_stays_for_what_the_receiver_put_in_it) {
  const Versions gone{"d", directory, none, directory};
  const Versions old{"d/a", file("0"), none, file("0")};
  BOOST_TEST(plan({gone, old}) == "-d -d/a");
  BOOST_TEST(plan({gone, old, {"d/b", none, none, file("1")}}, Winner::sender) == "-d/a");
}

BOOST_AUTO_TEST_CASE(a_directory_that_loses_to_a_file_loses_with_its_contents) {
  BOOST_TEST(plan({{"d", none, directory, file("1")}, {"d/a", none, file("2"), none}}) ==
             "!d,d,d/a");
}

BOOST_AUTO_TEST_CASE(what_cannot_be_read_is_never_replaced_or_deleted) {
  BOOST_TEST(plan({{"a", file("0"), file("1"), special}}, Winner::sender) == "!a,a");
  BOOST_TEST(plan({{"a", file("0"), none, special}}, Winner::sender) == "");
}

BOOST_AUTO_TEST_SUITE_END()
