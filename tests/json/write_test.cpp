#include "sandsync/json/write.hpp"

#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(json_writing)
using namespace sandsync;
using namespace sandsync::test;

std::string jq(const std::string& text, const std::string& filter) {
  const TempDir temp;
  write_file(temp / "in", text);
  return sh(temp.path(), "jq -c " + shell_quote(filter) + " in");
}

BOOST_AUTO_TEST_CASE(a_result_has_the_spelling_that_providers_use) {
  BOOST_TEST(
      json::write(SyncResult{{{.id = "a", .files_transferred = 2, .bytes_transferred = 3}}}) ==
      R"({"operations":[{"operationId":"a","filesTransferred":2,"bytesTransferred":3}]})");
}

BOOST_AUTO_TEST_CASE(a_report_has_every_documented_field) {
  if (!have_tool("jq")) return;
  const Report report{
      .added = {{.path = "a"}},
      .modified = {{.path = "m"}},
      .deleted = {{.path = "d"}},
      .conflicts = {{.path = "c", .kept_at = "k", .code = ConflictCode::both_created}},
      .skipped = {{.path = "s", .reason = "why", .code = SkipCode::unsafe_link}},
      .traffic = {.bytes_sent = 1, .bytes_received = 2, .calls = 3},
      .git = GitReport{.base = "b", .head = "h", .branch = "x", .refs_kept = {"r"}}};
  const auto text = json::write(report);
  BOOST_TEST(jq(text, "[(.added, .modified, .deleted, .conflicts, .skipped)[].path]") ==
             R"(["a","m","d","c","s"])");
  BOOST_TEST(jq(text, "[.bytes_sent, .bytes_received, .calls, .conflicts[0].kept_at, .error]") ==
             R"([1,2,3,"k",null])");
  BOOST_TEST(jq(text, "[(.conflicts, .skipped)[].code]") == R"(["both_created","unsafe_link"])");
  BOOST_TEST(jq(text, ".git | [.base, .head, .branch, .refs_kept]") == R"(["b","h","x",["r"]])");
}

BOOST_AUTO_TEST_CASE(an_error_comes_with_what_was_done_before_it) {
  if (!have_tool("jq")) return;
  const Error error(Errc::command_failed, "it failed",
                    {.path = "p", .output = "out", .status = 7, .report = {.added = {{"a"}}}});
  BOOST_TEST(
      jq(json::write(error), "[.added[0].path, (.error | .code, .message, .path, .status)]") ==
      R"(["a","command_failed","it failed: out","p",7])");
}

BOOST_AUTO_TEST_CASE(a_caller_can_put_its_own_fields_beside_the_librarys) {
  json::Writer writer;
  writer.begin_object().field("task", 7).field("ok", true).field("name", "x").fields(SyncResult{});
  BOOST_TEST(writer.key("none").null().end().take() ==
             R"({"task":7,"ok":true,"name":"x","operations":[],"none":null})");
  BOOST_TEST(writer.begin_array().end().take() == "[]");
}

BOOST_AUTO_TEST_CASE(a_name_cannot_reach_the_terminal_or_break_the_encoding) {
  const auto written = [](const std::string& path) {
    return json::write(Report{.added = {{.path = path}}});
  };
  BOOST_TEST(contains(written("\"\\\n\x1B[2J\x7F\xC2\x9Bé"),
                      R"({"path":"\"\\\n\u001b[2J\u007f\u009bé","kind")"));
  BOOST_TEST(contains(written("a\xFF"), "{\"path\":\"a\xEF\xBF\xBD\",\"path_base64\":\"Yf8=\""));
}

BOOST_AUTO_TEST_CASE(a_byte_is_escaped_wherever_it_stands_in_a_long_text) {
  for (const auto& [raw, escaped] : std::map<std::string, std::string>{{"\"", "\\\""},
                                                                       {"\\", "\\\\"},
                                                                       {"\n", "\\n"},
                                                                       {"\x7f", "\\u007f"},
                                                                       {"\xff", "\uFFFD"}}) {
    for (std::size_t at = 0; at <= 140; ++at) {
      const auto placed = [&](const std::string& part) {
        return std::string(140, 'a').insert(at, part);
      };
      BOOST_TEST(json::Writer().value(std::string_view(placed(raw))).take() ==
                 '"' + placed(escaped) + '"');
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
