#include "sandsync/detail/os/process.hpp"

#include <latch>

#include "sandsync/detail/os/parallel.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(processes_and_threads)
using namespace sandsync;
using namespace sandsync::test;
using detail::ProcessSpec;

struct Ran {
  std::string out;
  std::string err;
  int status = 0;

  explicit Ran(const ProcessSpec& spec, const Source& input = {}) {
    status = detail::run_process(spec, {.input = input,
                                        .out = [&](std::string_view bytes) { out += bytes; },
                                        .err = [&](std::string_view bytes) { err += bytes; }});
  }
};

BOOST_AUTO_TEST_CASE(more_than_a_pipe_holds_flows_in_and_out_at_once) {
  const auto bytes = random_bytes(5 << 20, 2);
  const Ran ran({.argv = {"sh", "-c", "tee /dev/stderr; exit 3"}}, detail::source_of(bytes));
  BOOST_TEST((ran.out == bytes && ran.err == bytes));
  BOOST_TEST(ran.status == 3);
}

BOOST_AUTO_TEST_CASE(a_child_may_leave_endless_input_unread) {
  const Ran ran({.argv = {"head", "-c", "2"}}, [](std::span<char> buffer) {
    std::ranges::fill(buffer, 'y');
    return buffer.size();
  });
  BOOST_TEST(ran.out == "yy");
}

BOOST_AUTO_TEST_CASE(a_signal_is_reported_as_a_shell_would) {
  BOOST_TEST(Ran({.argv = {"sh", "-c", "kill -TERM $$"}}).status == 128 + SIGTERM);
}

BOOST_AUTO_TEST_CASE(a_child_gets_its_directory_and_variables_and_no_other_descriptor) {
  const detail::Fd inheritable(::fcntl(STDERR_FILENO, F_DUPFD, 100));
  const auto leaked = "test -e /dev/fd/" + std::to_string(inheritable.get());
  const Ran ran({.argv = {"/bin/sh", "-c", "echo $PWD $A ${HOME-dropped}; " + leaked},
                 .cwd = "/usr",
                 .env = {{"A", "first"}, {"A", "last"}},
                 .drop_env = [](std::string_view name) { return name == "HOME"; }});
  BOOST_TEST(ran.out == "/usr last dropped\n");
  BOOST_TEST(ran.status == 1);
}

BOOST_AUTO_TEST_CASE(what_cannot_start_says_so) {
  const auto failure = [](const ProcessSpec& spec) {
    return error_of([&] { const Ran ran(spec); }).errc();
  };
  BOOST_TEST(failure({.argv = {"no-such-program"}}) == Errc::not_started);
  BOOST_TEST(failure({.argv = {"true"}, .cwd = "/no/such/directory"}) == Errc::not_started);
  BOOST_TEST(failure({.argv = {"echo", {"a\0b", 3}}}) == Errc::invalid_argument);
  BOOST_TEST(failure({}) == Errc::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_stop_ends_the_whole_process_group) {
  const TempDir top;
  const std::stop_source stop;
  const ProcessSpec spec{.argv = {"sh", "-c", "flock lock sh -c 'echo held; sleep 600' & wait"},
                         .cwd = top.path(),
                         .stop = stop.get_token()};
  const ExecStreams streams{.out = [&](std::string_view) { stop.request_stop(); }};
  BOOST_TEST(error_of([&] { detail::run_process(spec, streams); }).errc() == Errc::cancelled);
  sh(top.path(), "flock -w 60 lock true");
}

BOOST_AUTO_TEST_CASE(a_timeout_ends_a_child) {
  const ProcessSpec spec{.argv = {"sleep", "600"}, .timeout = Duration(50)};
  BOOST_TEST(error_of([&] { const Ran ran(spec); }).errc() == Errc::timed_out);
}

BOOST_AUTO_TEST_CASE(input_that_fails_does_not_look_complete_to_the_child) {
  const TempDir top;
  const ProcessSpec spec{.argv = {"sh", "-c", "cat; touch whole"}, .cwd = top.path()};
  const Source broken = [](std::span<char>) -> std::size_t { throw Error(Errc::io_error, "cut"); };
  BOOST_TEST(error_of([&] { const Ran ran(spec, broken); }).errc() == Errc::io_error);
  BOOST_TEST(sh(top.path(), "ls") == "");
}

BOOST_AUTO_TEST_CASE(a_background_grandchild_that_holds_the_output_is_not_waited_for) {
  const Ran ran({.argv = {"sh", "-c", "sleep 600 & echo $!"}, .timeout = std::chrono::minutes(1)});
  BOOST_TEST(::kill(std::stoi(ran.out), SIGKILL) == 0);
}

BOOST_AUTO_TEST_CASE(runs_cover_each_index_once) {
  for (const std::size_t count : {0, 1, 7, 10'001}) {
    std::vector<std::atomic<int>> visits(count);
    detail::parallel_runs(count, [&](std::size_t first, std::size_t last) {
      while (first < last) ++visits.at(first++);
    });
    BOOST_TEST(std::ranges::all_of(visits, [](const auto& one) { return one == 1; }));
  }
}

BOOST_AUTO_TEST_CASE(tasks_overlap_and_a_failure_stops_those_that_have_not_begun) {
  std::latch both(2);
  std::atomic<int> begun = 0;
  const auto task = [&](std::size_t index) {
    ++begun;
    if (index < 2) both.arrive_and_wait();
    throw Error(Errc::busy, "failed");
  };
  BOOST_TEST(error_of([&] { detail::parallel_for(100, task, 2); }).errc() == Errc::busy);
  BOOST_TEST(begun == 2);
}

BOOST_AUTO_TEST_SUITE_END()
