#include "toolkit/scene.hpp"

BOOST_AUTO_TEST_SUITE(locations)
using namespace sandsync;
using namespace sandsync::test;

struct Places : ToolkitScene {
  Places() {
    sh(host, "mkdir here; touch here/h");
    sh(root, "for n in 0 1 2; do mkdir s$n; touch s$n/$n; done");
  }

  [[nodiscard]] std::string files_at(const std::vector<std::string>& candidates) const {
    return files_in(LocalDirectory(resolve_location(candidates, context)).path());
  }

  LocationContext context{.sandbox = sandbox,
                          .metadata = R"({"path": "here", "map": {"a": "1", "d/b": "2"}, "none": [],
                                          "bad": {"../x": ""}, "number": 7, "others": ["s1"],
                                          "repo_snapshots": ["s0", {"path": "/workspace/s1"}, "s2"]})",
                          .host_dir = host};
};

BOOST_FIXTURE_TEST_CASE(each_source_resolves_and_can_be_copied_into_a_sandbox, Places) {
  const std::vector<std::pair<std::string, std::string>> cases{{"here", "h"},
                                                               {"local:" + host + "/here", "h"},
                                                               {"sandbox:/workspace/s1", "1"},
                                                               {"metadata:path", "h"},
                                                               {"metadata:map", "a d/b"},
                                                               {"snapshot:", "2"},
                                                               {"snapshot:[first]", "0"},
                                                               {"snapshot:repo_snapshots[1]", "1"},
                                                               {"snapshot:others[last]", "1"}};
  for (const auto& [text, files] : cases) {
    BOOST_TEST(files_at({text}) == files);
    copy_to_sandbox(resolve_location({text}, context), sandbox, "copy", {.replace = true});
    BOOST_TEST(files_in(root + "/copy") == files);
  }
  context.default_source = LocationSource::sandbox;
  BOOST_TEST(files_at({"s0"}) == "0");
}

BOOST_FIXTURE_TEST_CASE(the_first_that_resolves_wins_and_a_failure_lists_every_attempt, Places) {
  std::vector<std::string> misses{
      "nowhere",      "here/h",          "sandbox:no",   "sandbox:/etc",  "metadata:absent",
      "metadata:bad", "metadata:number", "snapshot:[3]", "snapshot:none", "snapshot:map"};
  const auto error = error_of([&] { resolve_location(misses, context); });
  BOOST_TEST(error.errc() == Errc::not_found);
  BOOST_TEST(error.details().problems.size() == misses.size());
  BOOST_TEST(contains(error.what(), "snapshot:[3] ('repo_snapshots' has 3 entries)"));
  misses.insert(misses.end(), {"sandbox:s1", "here"});
  BOOST_TEST(resolve_location(misses, context).text == "sandbox:s1");
}

BOOST_FIXTURE_TEST_CASE(a_mistake_or_an_unreachable_sandbox_is_not_a_miss, Places) {
  for (const auto* text : {"", "local:", "snapshot:[-1]", "snapshot:k[1", "snapshot:k[]"}) {
    BOOST_TEST(code_of_failure([&] { return files_at({"here", text}); }) == Errc::invalid_argument);
  }
  context.sandbox.emplace(StreamTransport(ProcessRunner({.prefix = {"false"}})), sandbox.options());
  BOOST_TEST(code_of_failure([&] { return files_at({"sandbox:s0", "here"}); }) != Errc::not_found);
  context.metadata = "[]";
  BOOST_TEST(code_of_failure([&] { return files_at({"here"}); }) == Errc::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(a_local_directory_removes_only_what_it_made, Places) {
  const auto path_of = [&](const std::string& text) {
    return std::string(LocalDirectory(resolve_location({text}, context)).path());
  };
  BOOST_TEST(std::filesystem::equivalent(path_of("metadata:path"), host + "/here"));
  BOOST_TEST(!std::filesystem::exists(path_of("metadata:map")));
  BOOST_TEST(!std::filesystem::exists(path_of("sandbox:s0")));
  BOOST_TEST(files_in(root + "/s0") == "0");
}

BOOST_AUTO_TEST_SUITE_END()
