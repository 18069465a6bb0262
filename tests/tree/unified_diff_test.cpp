#include "sandsync/detail/tree/unified_diff.hpp"

#include <map>

#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(unified_diffs)
using namespace sandsync;
using namespace sandsync::detail;
using namespace sandsync::test;
using Edits = std::map<std::string, std::pair<PatchSide, PatchSide>>;

PatchSide text(const std::string& content, Mode mode = 0644) {
  return {.kind = EntryKind::file, .mode = mode, .content = content};
}

PatchSide link_to(const std::string& target) {
  return {.kind = EntryKind::symlink, .content = target};
}

void put(const std::string& path, const PatchSide& side) {
  if (side.kind == EntryKind::symlink) std::filesystem::create_symlink(side.content, path);
  if (side.kind != EntryKind::file) return;
  test::write_file(path, side.content);
  std::filesystem::permissions(path, static_cast<std::filesystem::perms>(side.mode));
}

/// Requires that `git apply` turns one tree into the other.
void check_git_applies(const Edits& edits) {
  if (!have_tool("git")) return;
  const TempDir temp;
  test::sh(temp.path(), "mkdir before after");
  std::string patch;
  for (const auto& [path, sides] : edits) {
    put(temp / ("before/" + path), sides.first);
    put(temp / ("after/" + path), sides.second);
    patch += file_patch(path, sides.first, sides.second);
  }
  test::write_file(temp / "patch", patch);
  test::sh(temp.path(), R"(
    export GIT_CONFIG_GLOBAL=/dev/null GIT_CEILING_DIRECTORIES=$PWD
    cp -a before work
    git -C work apply --whitespace=nowarn ../patch 2>&1
    git diff --no-index --exit-code work after)");
}

BOOST_AUTO_TEST_CASE(git_applies_every_kind_of_change) {
  const auto binary = random_bytes(5000, 1) + '\0';
  Edits edits{{"added", {{}, text("new\n", 0755)}},
              {"added empty", {{}, text("")}},
              {"deleted", {text("old\n"), {}}},
              {"deleted empty", {text(""), {}}},
              {"emptied", {text("old\n"), text("")}},
              {"mode", {text("same\n"), text("same\n", 0755)}},
              {"mode and text", {text("a\n", 0755), text("b\n")}},
              {"loses newline", {text("a\nb\n"), text("a\nb")}},
              {"gains newline", {text("a\nb"), text("a\nb\nc\n")}},
              {"crlf", {text("a\r\nb\r\n"), text("a\r\nc\r\n")}},
              {"looks like a patch", {text("-- a/x\n"), text("++ b/x\n@@ -1 +1 @@\n")}},
              {"binary", {text(binary), text(binary + "more")}},
              {"new binary", {{}, text(binary)}},
              {"old binary", {text(binary), {}}},
              {"link", {link_to("a"), link_to("b")}},
              {"to link", {text("a\n"), link_to("b")}},
              {"from link", {link_to("a"), text("b\n")}}};
  for (const char* name :
       {"d/e/f", "tab\t", "line\nbreak", "\"q\"", "a\\b", "\xC3\xA9 \xFF", "z "}) {
    edits[name] = {text("a\n"), text("b\n")};
  }
  check_git_applies(edits);
}

BOOST_AUTO_TEST_CASE(git_applies_random_edits_of_repetitive_text) {
  std::mt19937 random(1);
  const auto line = [&] { return std::to_string(random() % 6) + "\n"; };
  Edits edits;
  for (int round = 0; round < 100; ++round) {
    // The first has more edits than the search for a shortest diff will try.
    const auto length = round == 0 ? 4000 : random() % 60;
    const auto rarity = round == 0 ? 3 : 2 + random() % 20;
    std::string before;
    std::string after;
    for (std::size_t at = 0; at < length; ++at) {
      const auto shared = line();
      before += shared;
      if (random() % rarity != 0) after += shared;
      if (random() % rarity == 0) after += line();
    }
    edits[std::to_string(round)] = {text(before), text(after)};
  }
  check_git_applies(edits);
}

BOOST_AUTO_TEST_CASE(a_small_edit_reads_exactly_as_git_writes_it) {
  if (!have_tool("git")) return;
  const TempDir temp;
  const auto by_git = test::sh(temp.path(), R"(
    export GIT_CONFIG_GLOBAL=/dev/null
    git init -q; seq 40 | tee old >f; git add f
    sed -i '2d; 9s/$/x/; 30a added' f
    git diff --full-index)");
  const auto before = text(test::read_file(temp / "old"));
  BOOST_TEST(file_patch("f", before, text(test::read_file(temp / "f"))) == by_git + "\n");
}

BOOST_AUTO_TEST_CASE(what_git_does_not_track_gives_no_patch) {
  BOOST_TEST(file_patch("f", text("a", 0600), text("a", 0644)).empty());
  BOOST_TEST(file_patch("d", {}, {.kind = EntryKind::directory}).empty());
}

BOOST_AUTO_TEST_SUITE_END()
