#include <csignal>
#include <mutex>

#include "support/hindered.hpp"
#include "support/model.hpp"

BOOST_AUTO_TEST_SUITE(interruptions)
using namespace sandsync;
using namespace sandsync::test;

enum class Verb : std::uint8_t { first_stage, stage, restore, replace, rewind };

/// A workspace on which a command has every kind of change to make.
struct Ready {
  Model model;
  Verb verb;

  Ready(const Transport& transport, Verb next) : model(transport), verb(next) {
    for (const char* path : {"edited", "gone", "mode", "to-dir", "tree/a", "tree/b", "idle"}) {
      model.write(Model::host, path);
    }
    if (verb == Verb::first_stage) return;
    model.must([&] { return model.staged.stage(); });
    const auto side = verb == Verb::stage || verb == Verb::rewind ? Model::host : Model::box;
    const auto first = model.tree(Model::host);
    model.write(side, "edited");
    model.write(side, "new/deep/file");
    model.write(side, "to-dir/file");
    model.link(side, "tree");
    model.remove(side, "gone");
    model.toggle_mode(side, "mode");
    if (side == Model::box) model.expect_nothing_exact();
    const bool goes_back = verb == Verb::replace || verb == Verb::rewind;
    if (goes_back) model.expect_displacement();
    expected = goes_back ? first : model.tree(side);
  }

  Report command() const {
    if (verb == Verb::rewind) return model.staged.workspace().rewind({.to = start_revision});
    return verb == Verb::restore ? model.staged.restore()
                                 : model.staged.stage({.replace = verb == Verb::replace});
  }

  /// The command, run again, must finish the job.
  void recover() {
    model.must([&] { return command(); });
    model.check_alike();
    BOOST_REQUIRE(expected.empty() || model.tree(Model::host) == expected);
    BOOST_TEST_REQUIRE(summary(model.staged.restore()) == "");
  }

  Model::Tree expected{};
};

constexpr std::array verbs{Verb::first_stage, Verb::stage, Verb::restore};

/// Disturbs a command at its host operation `nth`, and checks the outcome. Returns the last
/// operation that it could have disturbed, which is less than `nth` if the command ended too soon.
using Disturb = std::function<int(Ready&, int nth)>;

/// The number of operations varies a little, with timing. So a command that ends too soon proves
/// nothing, and is tried again at its last operation; one that ends far too soon is a failure.
void disturb_near(const Hindered& way, Verb verb, int wanted, const Disturb& disturb) {
  const int earliest = std::max(1, wanted - std::max(10, wanted / 5));
  for (int nth = wanted; nth >= earliest;) {
    BOOST_TEST_CONTEXT("command " << static_cast<int>(verb) << ", operation " << nth) {
      Ready ready(way.transport, verb);
      const int reached = disturb(ready, nth);
      if (reached >= nth) return;
      nth = reached;
    }
  }
  BOOST_FAIL("command " << static_cast<int>(verb) << " was never disturbed near " << wanted);
}

/// Disturbs each command at `samples` of its host operations, spread evenly, or with
/// SANDSYNC_EVERY_OPERATION=1 at all of them.
void for_host_operations(const Hindered& way, int samples, bool displacing,
                         const Disturb& disturb) {
  std::vector<Verb> all(verbs.begin(), verbs.end());
  // A rewind makes no call, and what a replacement adds to a stage is on the host.
  if (displacing && way.is_local()) all.insert(all.end(), {Verb::replace, Verb::rewind});
  if (displacing && way.name == "stream") all.push_back(Verb::replace);
  for (const auto verb : all) {
    const Ready counted(way.transport, verb);
    {
      const HostOperations counter([](int, std::string_view) { return 0; });
      counted.command();
    }
    const int total = HostOperations::count();
    BOOST_TEST_REQUIRE(total >= samples);
    const int steps = setting("SANDSYNC_EVERY_OPERATION", 0) == 1 ? total : samples;
    for (int step = 1; step <= steps; ++step)
      disturb_near(way, verb, total * step / steps, disturb);
  }
}

BOOST_AUTO_TEST_CASE(the_next_command_finishes_the_job_whichever_host_operation_fails) {
  on_every_hindered({.with_variants = false}, [](Hindered& way) {
    for_host_operations(way, way.is_local() ? 60 : 3, true, [](Ready& ready, int nth) {
      ready.model.attempt([&] {
        const HostOperations faults([&](int number, std::string_view) {
          return number == nth ? ENOSPC : number > nth && nth % 2 == 0 ? EIO : 0;
        });
        return ready.command();
      });
      ready.recover();
      return HostOperations::count();
    });
  });
}

/// Runs the command in a process that is killed at operation `nth`. Returns how far it came.
int kill_at(const Ready& ready, int nth) {
  const auto count_file = ready.model.staged.sides.top / "operations";
  const pid_t child = ::fork();
  BOOST_REQUIRE(child >= 0);
  if (child == 0) {
    const HostOperations faults(
        [&](int number, std::string_view) { return number == nth ? std::raise(SIGKILL) : 0; });
    try {
      ready.command();
    } catch (...) {
      ::_exit(1);
    }
    std::ofstream(count_file) << HostOperations::count();
    ::_exit(0);
  }
  int status = 0;
  BOOST_REQUIRE(::waitpid(child, &status, 0) == child);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) return nth;
  BOOST_TEST_REQUIRE(status == 0);
  const int reached = std::stoi(read_file(count_file));
  BOOST_REQUIRE_MESSAGE(reached < nth, "the process outlived its kill");
  return reached;
}

BOOST_AUTO_TEST_CASE(the_next_command_finishes_the_job_wherever_a_process_is_killed) {
  on_every_hindered({.with_variants = false}, [](Hindered& way) {
    for_host_operations(way, way.is_local() ? 30 : 3, true, [](Ready& ready, int nth) {
      ready.model.before_command();
      const int reached = kill_at(ready, nth);
      ready.model.check();
      ready.recover();
      return reached;
    });
  });
}

BOOST_AUTO_TEST_CASE(a_restore_that_has_begun_to_write_is_finished_without_the_sandbox) {
  on_every_hindered({}, [](Hindered& way) {
    Ready ready(way.transport, Verb::restore);
    const auto failure = ready.model.attempt([&] {
      const FailingCalls faults("symlink", EIO);
      return ready.command();
    });
    BOOST_REQUIRE(failure && ready.model.tree(Model::host) != ready.expected);
    ready.model.staged.sides.sh("rm -r box");
    BOOST_TEST(error_of([&] { ready.command(); }).errc() == Errc::sandbox_lost);
    BOOST_TEST((ready.model.tree(Model::host) == ready.expected));
  });
}

/// Calls `body` with call 1, 2, ... of each command, until it has no such call.
void for_calls(Hindered& way, const std::function<void(Ready&, unsigned)>& body) {
  for (const auto verb : verbs) {
    for (unsigned nth = 1; !way.is_local(); ++nth) {
      Ready ready(way.transport, verb);
      BOOST_TEST_CONTEXT("command " << static_cast<int>(verb) << ", call " << nth) {
        body(ready, nth);
      }
      const bool reached = way.runner.calls() >= nth;
      way.runner.reset();
      ready.model.must([&] { return verb == Verb::first_stage ? ready.command() : Report{}; });
      ready.model.settle();
      if (!reached) break;
    }
  }
}

BOOST_AUTO_TEST_CASE(both_sides_end_up_right_whichever_call_is_lost) {
  for (const unsigned retries : {0U, 2U}) {
    on_every_hindered({.retries = retries, .with_variants = false}, [&](Hindered& way) {
      for (const auto loss : {testing::Loss::request, testing::Loss::reply}) {
        if (retries != 0 && loss == testing::Loss::request) continue;
        for_calls(way, [&](Ready& ready, unsigned nth) {
          way.runner.reset({.fail_call = nth, .loss = loss});
          const auto failure = ready.model.attempt([&] { return ready.command(); });
          BOOST_TEST((!failure || retries == 0), (failure ? failure->what() : ""));
        });
      }
    });
  }
}

/// Both sides edit what the command is moving, and what it is not.
void interfere(Ready& ready) {
  auto& model = ready.model;
  model.write(Model::host, "edited");
  model.write(Model::host, "appeared");
  model.remove(Model::host, "mode");
  if (ready.verb == Verb::first_stage) return;
  for (const char* path : {"edited", "gone", "idle"}) model.write(Model::box, path);
}

BOOST_AUTO_TEST_CASE(an_edit_between_any_two_calls_fails_nothing_and_is_kept) {
  on_every_hindered({.with_variants = false}, [](Hindered& way) {
    for_calls(way, [&](Ready& ready, unsigned nth) {
      way.runner.reset({.after_call = [&](std::uint64_t number) {
        if (number != nth) return;
        interfere(ready);
        if (ready.verb != Verb::first_stage) ready.model.remove(Model::box, "new");
      }});
      ready.model.must([&] { return ready.command(); });
    });
  });
}

BOOST_AUTO_TEST_CASE(an_edit_between_two_host_operations_fails_nothing_and_is_kept) {
  on_every_hindered({.with_variants = false}, [](Hindered& way) {
    for_host_operations(way, way.is_local() ? 30 : 8, false, [&](Ready& ready, int nth) {
      std::mutex mutex;
      int last_chance = 0;
      ready.model.expect_torn_reads();
      ready.model.must([&] {
        const HostOperations edits([&](int number, std::string_view name) {
          // No check can come between a file's last check and its replacement.
          if (name == "rename" || name == "unlink") return 0;
          const std::lock_guard lock(mutex);
          if (last_chance < nth && number >= nth) interfere(ready);
          last_chance = std::max(last_chance, number);
          return 0;
        });
        return ready.command();
      });
      ready.model.settle();
      BOOST_TEST(ready.model.tree(Model::box).contains("appeared") == (last_chance >= nth));
      return last_chance;
    });
  });
}

BOOST_AUTO_TEST_CASE(an_edit_within_one_tick_of_a_coarse_clock_is_seen) {
  struct CoarseHost {
    CoarseHost() { detail::timestamp_grain = detail::nanoseconds_per_second; }
    ~CoarseHost() { detail::timestamp_grain = 1; }
  } const coarse_host;
  on_every_hindered({.environment = {"LD_PRELOAD=" SANDSYNC_COARSE_CLOCK}}, [](Hindered& way) {
    const auto listed =
        way.runner.exec({.command = "find /dev/null /tmp -maxdepth 0 -exec stat -c %z {} +"});
    BOOST_REQUIRE_MESSAGE(contains(listed.out, ".000000000"), listed.out << listed.err);
    Model model(way.transport);
    model.write(Model::host, "a");
    model.write(Model::host, "b");
    model.must([&] { return model.staged.stage(); });
    for (int round = 0; round < 2; ++round) {
      model.write(Model::host,
                  "c");  // Takes the longer version, so that the others keep their size.
      model.write(Model::host, "a");
      model.write(Model::box, "b");
      model.settle();
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()
