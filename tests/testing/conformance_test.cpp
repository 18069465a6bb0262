#include "sandsync/testing/conformance.hpp"

#include <filesystem>

#include "sandsync/detail/os/parallel.hpp"
#include "sandsync/transport/make_transport.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(conformance)

using namespace sandsync;
using namespace sandsync::test;
using Request = const ExecRequest&;
using Streams = const ExecStreams&;
using Path = const std::string&;

const ProcessRunner shell;

/// An adapter made of functions, each of which is right until a test replaces it.
struct TextAdapter {
  std::function<ExecResult(Request)> exec = [](Request request) { return shell.exec(request); };
  RunnerLimits declared{};

  [[nodiscard]] RunnerLimits limits() const { return declared; }
};

struct StreamAdapter : TextAdapter {
  std::function<int(Request, Streams)> exec_stream = [](Request request, Streams streams) {
    return shell.exec_stream(request, streams);
  };
};

void copy(Path from, Path to) {
  std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing);
}

struct FileAdapter : TextAdapter {
  std::function<void(Path, Path)> upload = copy;
  std::function<void(Path, Path)> download = copy;
};

std::string joined(const std::vector<std::string>& names) {
  std::string text;
  for (const auto& name : names) text += (text.empty() ? "" : " ") + name;
  return text;
}

/// Checks adapters side by side, since each check of one spends seconds asleep.
class Trials {
 public:
  template <class Adapter>
  void add(std::string failures, Adapter adapter, Duration patience = std::chrono::seconds(60)) {
    trials_.push_back({std::move(failures), [=](Path dir) mutable {
                         return testing::check_runner(adapter, {dir, patience});
                       }});
  }

  void add_transport(std::string failures, const Transport& transport) {
    trials_.push_back({std::move(failures),
                       [=](Path dir) { return testing::check_transport(transport, {dir}); }});
  }

  void run() {
    const TempDir sandbox;
    std::vector<testing::ConformanceReport> reports(trials_.size());
    const auto check = [&](std::size_t at) {
      reports[at] = trials_[at].check(sandbox / ("it's $new " + std::to_string(at)));
    };
    detail::parallel_for(trials_.size(), check, trials_.size());
    for (std::size_t at = 0; at < trials_.size(); ++at) {
      BOOST_TEST(joined(reports[at].failures()) == trials_[at].failures,
                 "expected '" << trials_[at].failures << "' to fail:\n"
                              << to_string(reports[at]));
    }
    BOOST_TEST(sh(sandbox.path(), "ls -A") == "");
  }

 private:
  struct Trial {
    std::string failures;
    std::function<testing::ConformanceReport(Path)> check;
  };
  std::vector<Trial> trials_;
};

/// Wraps each command in a script, which finds it in `$1`.
TextAdapter wrapped(const std::string& script, RunnerLimits declared = {}) {
  const auto exec = [script](ExecRequest request) {
    request.command = "set -- " + shell_quote(request.command) + "\n" + script;
    return shell.exec(request);
  };
  return {exec, std::move(declared)};
}

BOOST_AUTO_TEST_CASE(sound_adapters_pass_whatever_their_quirks) {
  const RunnerLimits honest{.has_stdin = true,
                            .max_command_bytes = 60'000,
                            .max_output_bytes = 100'000,
                            .max_concurrent_calls = 4,
                            .tools = {{"tar", "find"}}};
  const auto noisy = wrapped(R"(echo Welcome; out=$(sh -c "$1" 2>&1 </dev/null); status=$?
                                printf '%s\n' "$out" | sed 's/$/\r/'; echo logout; exit $status)");
  Trials trials;
  trials.add("", StreamAdapter{{.declared = honest}});
  trials.add("", FileAdapter());
  trials.add("", noisy);
  trials.add_transport("", make_transport(noisy));
  trials.add_transport("", make_transport(StreamAdapter()));
  trials.add_transport("", make_transport(FileAdapter()));
  trials.add_transport("", LocalTransport());
  trials.run();
}

BOOST_AUTO_TEST_CASE(each_broken_exec_fails_the_requirement_that_it_breaks) {
  Trials trials;
  trials.add("runner.output", wrapped(R"(echo "$1")"));
  trials.add("runner.output", TextAdapter{[](Request) -> ExecResult { throw 42; }});
  trials.add("runner.verbatim", wrapped(R"sh(sh -c "$(printf %s "$1" | tr '\n' ' ')")sh"));
  trials.add("runner.exit-status runner.killed", wrapped(R"(sh -c "$1"; true)"));
  trials.add("runner.exit-status", wrapped(R"(sh -c "$1" || exit 1)"));
  trials.add("runner.killed", wrapped(R"(sh -c "$1"; s=$?; test $s = 137 || exit $s)"));
  trials.add("runner.waits", wrapped(R"(sh -c "${1%%sleep*}")"));
  trials.add("runner.at-most-once", wrapped(R"(sh -c "$1" || sh -c "$1")"));
  trials.add("runner.same-files", wrapped(R"(eval "${1%cat kept}")"));
  trials.add("runner.exit-status", TextAdapter{[](Request request) {
               auto result = shell.exec(request);
               if (result.status != 0) throw std::runtime_error("the command failed");
               return result;
             }});
  trials.run();
}

BOOST_AUTO_TEST_CASE(a_declaration_that_is_not_true_fails) {
  Trials trials;
  trials.add("limits.input", wrapped(R"(sh -c "$1" </dev/null)", {.has_stdin = true}));
  trials.add("limits.command-size",
             wrapped(R"(test ${#1} -lt 5000 && sh -c "$1")", {.max_command_bytes = 9000}));
  trials.add("limits.output-size",
             wrapped(R"(out=$(sh -c "$1"); s=$?; printf %.5000s "$out"; exit $s)",
                     {.max_output_bytes = 9000}));
  trials.add("limits.tools", TextAdapter{.declared = {.tools = {{"tar", "no-such-tool"}}}});
  const auto one_at_a_time = [busy = std::make_shared<std::atomic<int>>()](Request request) {
    const bool alone = ++*busy == 1;
    const auto result = shell.exec(request);
    --*busy;
    return alone ? result : ExecResult{.out = "<0>"};
  };
  trials.add("limits.overlap", TextAdapter{one_at_a_time, {.max_concurrent_calls = 8}});
  trials.run();
}

StreamAdapter stream_with(const std::function<void(ExecRequest&, ExecStreams&)>& fault) {
  return {{}, [fault](ExecRequest request, ExecStreams streams) {
            fault(request, streams);
            return shell.exec_stream(request, streams);
          }};
}

BOOST_AUTO_TEST_CASE(each_broken_stream_fails_the_requirement_that_it_breaks) {
  Trials trials;
  trials.add("stream.separate",
             stream_with([](auto&, auto& streams) { streams.err = streams.out; }));
  trials.add("stream.end-of-input", stream_with([](auto& request, auto&) {
               request.command = "exec </dev/null; " + request.command;
               if (contains(request.command, "head")) request.command = "sleep 60";
             }));
  trials.add("stream.bytes", stream_with([](auto&, auto& streams) {
               if (!streams.out) return;
               streams.out = [out = streams.out](std::string_view bytes) {
                 out(bytes.substr(0, bytes.find('\0')));
               };
             }));
  trials.add("stream.exceptions", StreamAdapter{{}, [](Request request, Streams streams) {
                                                  try {
                                                    return shell.exec_stream(request, streams);
                                                  } catch (const std::exception&) {
                                                    return 1;
                                                  }
                                                }});
  const auto holds_output = stream_with([](auto& request, auto&) {
    if (contains(request.command, "sleep")) request.command = "echo $(" + request.command + ")";
  });
  trials.add("stream.live", holds_output, std::chrono::seconds(6));
  trials.run();
}

BOOST_AUTO_TEST_CASE(each_broken_file_call_fails_the_requirement_that_it_breaks) {
  const auto via = [](const std::string& script) {
    return [script](Path from, Path to) {
      const auto variables = detail::assign("from", from) + detail::assign("to", to);
      if (shell.exec({.command = variables + script}).status != 0) throw std::runtime_error("no");
    };
  };
  const auto as_text = via(R"(tr -d '\r' < "$from" > "$to")");
  Trials trials;
  trials.add("files.upload files.bytes", FileAdapter{{}, via(R"(cat "$from" >> "$to")")});
  trials.add("files.bytes", FileAdapter{{}, copy, as_text});
  trials.add("files.failure", FileAdapter{{}, copy, via(R"(cp "$from" "$to" || true)")});
  trials.run();
}

/// Takes whole operations, and passes a changed copy of them to a transport that is right.
struct OperationAdapter : TextAdapter {
  using Operations = std::vector<SandboxSyncOperation>;
  std::function<void(SandboxSyncOperation&)> fault;

  [[nodiscard]] SyncResult sync_in(Operations operations) const {
    for (auto& operation : operations) {
      if (operation.id == "check") fault(operation);
    }
    return LocalTransport().sync_in(confine(operations, {{"/"}, {"/"}}));
  }
  [[nodiscard]] static SyncResult sync_out(const Operations& operations) {
    return LocalTransport().sync_out(confine<Direction::out>(operations, {{"/"}, {"/"}}));
  }
};

BOOST_AUTO_TEST_CASE(a_provider_that_bends_operations_fails_through_its_transport) {
  Trials trials;
  const auto add = [&](const char* failures, void (*fault)(SandboxSyncOperation&)) {
    trials.add_transport(failures, make_transport(OperationAdapter{{}, fault}));
  };
  add("", [](auto&) {});
  add("transport.file", [](auto& operation) { operation.files[0].mode.reset(); });
  add("transport.directory", [](auto& operation) { operation.files[0].exclude.clear(); });
  add("transport.replace", [](auto& operation) { operation.files[0].merge = true; });
  add("transport.commands", [](auto& operation) {
    std::reverse(operation.post_upload.begin(), operation.post_upload.end());
  });
  trials.run();
}

BOOST_AUTO_TEST_CASE(a_finding_says_why_in_text_that_is_safe_for_a_terminal) {
  auto adapter = wrapped(R"(printf '\033[2J')");
  const auto text = to_string(testing::check_runner(adapter));
  BOOST_TEST(text.starts_with("FAILED   runner.output: "), text);
  BOOST_TEST(contains(text, "expected 'answer-42', got '\\x1b[2J'"), text);
}

BOOST_AUTO_TEST_CASE(a_stop_request_ends_the_checks_and_still_cleans_up) {
  const TempDir sandbox;
  std::stop_source stop;
  TextAdapter adapter{[&](Request request) {
    if (contains(request.command, "sleep")) stop.request_stop();
    return shell.exec(request);
  }};
  const auto error = error_of([&] {
    std::ignore =
        testing::check_runner(adapter, {.sandbox_dir = sandbox.path(), .stop = stop.get_token()});
  });
  BOOST_TEST(error.errc() == Errc::cancelled);
  BOOST_TEST(sh(sandbox.path(), "ls -A") == "");
}

BOOST_AUTO_TEST_SUITE_END()
