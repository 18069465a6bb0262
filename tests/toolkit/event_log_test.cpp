#include "sandsync/detail/manager/event_log.hpp"

#include "toolkit/scene.hpp"

BOOST_AUTO_TEST_SUITE(event_stream)
using namespace sandsync;
using namespace sandsync::test;
using namespace std::chrono_literals;

struct Logged {
  TempDir top;
  detail::Dir directory = detail::Dir::open(top.path());
};

BOOST_FIXTURE_TEST_CASE(every_kind_of_event_is_read_back_as_it_was_written, Logged) {
  std::string written;
  detail::EventLog log(directory,
                       [&](const Event& event) { written += json::write(event) + "\n"; });
  log.append({.time = std::chrono::system_clock::time_point(5s),
              .owner = "o",
              .sandbox_id = "s",
              .what = StateChanged{SandboxState::lost, "why"}});
  BOOST_TEST(written == R"({"version":1,"sequence":1,"time_ms":5000,"owner":"o","sandbox_id":"s",)"
                        R"("type":"state","state":"lost","reason":"why"})"
                        "\n");
  log.append({.what = CommandStarted{"u", "echo \n\xFF"}});
  log.append({.what = CommandFinished{CommandOutcome::timeout, 124, 7ms, "e"}});
  log.append({.what = Restored{3,
                               {{"p\xFF", "r", "k", true, ConflictCode::head_moved}},
                               {{"s", "r", SkipCode::too_large}}}});
  log.append({.what = ProgressEvent{9, Phase::finalize, "l", TransferProgress{1, 2}}});
  std::string read;
  for (const auto& event : read_events(top.path())) read += json::write(event) + "\n";
  BOOST_TEST(read == written);
  BOOST_TEST(read_file(top / "events.jsonl") == written);
}

BOOST_FIXTURE_TEST_CASE(a_code_that_is_absent_or_from_a_later_release_reads_as_unknown, Logged) {
  write_file(
      top / "events.jsonl",
      R"({"version":1,"sequence":1,"time_ms":0,"owner":"o","sandbox_id":"s",)"
      R"("type":"restored","changes":0,"warnings":[],)"
      R"("conflicts":[{"path":"c","reason":"r","settled":false}],"skipped":[)"
      R"({"path":"a","reason":"r"},{"path":"b","code":"new"},{"path":"c","code":"ignored"}]})"
      "\n");
  const auto restored = std::get<Restored>(read_events(top.path()).at(0).what);
  BOOST_TEST(to_string(restored.conflicts.at(0).code) == "unknown");
  std::string codes;
  for (const auto& skip : restored.skipped) codes.append(to_string(skip.code)).append(" ");
  BOOST_TEST(codes == "unknown unknown ignored ");
}

BOOST_FIXTURE_TEST_CASE(reading_resumes_from_any_cursor, Logged) {
  detail::EventLog log(directory, {});
  BOOST_TEST(read_events(top.path()).empty());
  for (std::size_t n = 0; n < 40; ++n) log.append({.owner = std::string(n * n * 37 % 3000, 'x')});
  for (std::uint64_t cursor = 0; cursor < 40; ++cursor) {
    const auto events = read_events(top.path(), cursor, 3);
    BOOST_TEST(events.size() == std::min<std::uint64_t>(3, 40 - cursor));
    BOOST_TEST(events.at(0).sequence == cursor + 1);
  }
  BOOST_TEST(read_events(top.path(), 40).empty());
}

BOOST_FIXTURE_TEST_CASE(a_torn_line_or_a_full_disk_leaves_no_gap, Logged) {
  detail::EventLog(directory, {}).append({});
  sh(top.path(), R"(printf '{"version":1,"seq' >>events.jsonl)");
  BOOST_TEST(read_events(top.path()).size() == 1U);
  detail::EventLog log(directory, {});
  detail::fault_hook = [](const char*) { return ENOSPC; };
  log.append({});
  const auto refusal = log.flush();
  detail::fault_hook = nullptr;
  BOOST_TEST(refusal.value().errc() == Errc::io_error);
  BOOST_TEST(!log.flush());
  BOOST_TEST(read_events(top.path()).at(1).sequence == 2U);
}

BOOST_FIXTURE_TEST_CASE(events_from_a_newer_release_are_refused, Logged) {
  write_file(top / "events.jsonl", "{\"version\":2}\n");
  BOOST_TEST(contains(error_of([&] { read_events(top.path()); }).what(), "newer release"));
}

BOOST_AUTO_TEST_SUITE_END()
