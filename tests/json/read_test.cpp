#include "sandsync/json.hpp"
#include "support/windows_text.hpp"

BOOST_AUTO_TEST_SUITE(json_reading)
using namespace sandsync;
using namespace sandsync::test;

constexpr const char* every_field = R"([{
  "operationId": "café",
  "files": [{"sourcePath": "/h/a", "targetPath": "/w/a", "kind": "directory", "mode": 384,
             "exclude": ["*.log"], "followSymlinks": true, "access": "rw", "writablePath": "/w"},
            {"sourcePath": "/h/b", "targetPath": "/w/b", "mode": null}],
  "postUploadCommands": [{"command": "make", "cwd": "/w", "timeoutMs": 1500.0}]
}]
)";

std::string with_mode(const std::string& mode) {
  return R"([{"files": [{"sourcePath": "/a", "targetPath": "/b", "mode": )" + mode + "}]}]";
}

Error refusal(const std::string& text) {
  auto error = error_of([&] { (void)json::read_operations(text); });
  BOOST_TEST(error.errc() == Errc::invalid_argument);
  return error;
}

BOOST_AUTO_TEST_CASE(every_field_is_read_and_absent_ones_get_defaults) {
  const auto operation = json::read_operations(every_field).at(0);
  BOOST_TEST(operation.id == "café");
  const auto& full = operation.files.at(0);
  BOOST_TEST(full.source_path == "/h/a");
  BOOST_TEST(full.target_path == "/w/a");
  BOOST_CHECK(full.kind == Kind::directory && full.access == Access::read_write);
  BOOST_CHECK(full.mode == 0600 && full.follow_symlinks && full.writable_path == "/w");
  BOOST_TEST(full.exclude == std::vector<std::string>{"*.log"});
  const auto& bare = operation.files.at(1);
  BOOST_CHECK(bare.kind == Kind::file && bare.access == Access::read_only);
  BOOST_CHECK(!bare.mode && !bare.follow_symlinks && !bare.writable_path && !bare.merge);
  const auto& command = operation.post_upload.at(0);
  BOOST_CHECK(command.command == "make" && command.cwd == "/w");
  BOOST_CHECK(command.timeout == std::chrono::milliseconds(1500));
}

BOOST_AUTO_TEST_CASE(a_file_saved_on_windows_reads_like_a_clean_one) {
  const auto clean = json::write(json::read_operations(every_field));
  for (const auto& saved : saved_on_windows(every_field)) {
    BOOST_TEST(json::write(json::read_operations(saved)) == clean);
  }
}

BOOST_AUTO_TEST_CASE(a_mode_is_a_decimal_number_or_an_octal_string) {
  for (const char* mode : {"420", R"("644")", R"("0644")", R"("0o644")"}) {
    BOOST_TEST(json::read_operations(with_mode(mode)).at(0).files.at(0).mode.value() == 0644);
  }
  for (const char* mode : {"644", "-1", "1.5", "true", R"("")", R"("0999")", R"("4755")"}) {
    BOOST_TEST(refusal(with_mode(mode)).details().problems.at(0).path == "[0].files[0].mode");
  }
}

BOOST_AUTO_TEST_CASE(every_wrong_or_unknown_field_is_named_with_its_position) {
  const auto error = refusal(R"([{}, {
    "operationId": "a", "operationId": "b",
    "files": [{"source_path": "/a", "targetPath": 7, "kind": "dir"}, "x"],
    "postUploadCommands": [{"command": "true", "timeoutMs": 0}]}])");
  std::vector<std::string> messages;
  for (const auto& problem : error.details().problems) messages.push_back(problem.message);
  const std::vector<std::string> expected{
      "[1].operationId is given twice",
      "[1].files[0].sourcePath is missing",
      "[1].files[0].targetPath must be a string",
      R"([1].files[0].kind must be "file" or "directory")",
      "[1].files[0].source_path is not a known field (is it 'sourcePath'?)",
      "[1].files[1] must be an object",
      "[1].postUploadCommands[0].timeoutMs must be from 1 to 1000000000000"};
  BOOST_TEST(messages == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(text_that_is_not_a_json_array_is_refused) {
  BOOST_TEST(contains(refusal("").what(), "is empty"));
  BOOST_TEST(contains(refusal("{}").what(), "the top level must be an array"));
  for (const auto& text : std::vector<std::string>{
           "[{]", "[] []", "[\"\xFF\"]", std::string(5000, '[') + std::string(5000, ']')}) {
    BOOST_TEST(contains(refusal(text).what(), "is not valid JSON"));
  }
}

BOOST_AUTO_TEST_CASE(problems_past_a_hundred_are_only_counted) {
  std::string text = "[0";
  for (int count = 1; count < 150; ++count) text += ",0";
  const auto error = refusal(text + "]");
  BOOST_TEST(error.details().problems.size() == 101U);
  BOOST_TEST(error.details().problems.back().message == "and 50 more");
}

BOOST_AUTO_TEST_CASE(paths_of_any_bytes_survive_writing_and_reading) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const auto bytes = random_bytes(seed % 10, seed);
    const std::vector<SandboxSyncOperation> written{
        {.files = {{.source_path = bytes, .exclude = {"a", bytes}, .merge = true}},
         .post_upload = {{.command = bytes}}}};
    const auto operation = json::read_operations(json::write(written)).at(0);
    BOOST_TEST(operation.files.at(0).source_path == bytes);
    BOOST_TEST(operation.files.at(0).exclude == written[0].files[0].exclude);
    BOOST_TEST(operation.files.at(0).merge);
    BOOST_TEST(operation.post_upload.at(0).command == bytes);
  }
}

BOOST_AUTO_TEST_SUITE_END()
