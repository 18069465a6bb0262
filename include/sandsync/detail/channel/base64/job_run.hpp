#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include "sandsync/detail/channel/base64/job_transfer.hpp"
#include "sandsync/detail/channel/run_output.hpp"
#include "sandsync/detail/channel/steps.hpp"
#include "sandsync/detail/scripts/command.hpp"

// The two kinds of job: an exchange's steps, and a user's command.
namespace sandsync::detail {

inline std::string compressed(const Script& script, Codec codec) {
  std::string packed;
  produce_compressed({.produce = [&](const Sink& out) { out(script.text()); }}, codec,
                     [&](std::string_view piece) { packed += piece; }, {});
  return packed;
}

/// Writes each upload and then the job's script, whose size it returns.
inline std::size_t write_steps_payload(const Job& job, std::span<const Step> steps,
                                       const std::string& nonce, const Sink& out) {
  const auto& spec = job.spec();
  std::uint64_t size = 0;
  const Sink counted = [&](std::string_view bytes) {
    size += bytes.size();
    out(bytes);
  };
  auto body = Script().run(sh::step::ss_begin_steps, {nonce});
  add_steps(body, steps, spec.owner, spec.codecs, [&](std::size_t at) {
    const auto offset = size;
    produce_compressed(*steps[at].upload, spec.codecs.upload, counted, spec.stop);
    const Script::Words range{std::to_string(offset), std::to_string(size - offset)};
    return Script()
        .assume(sh::job::ss_payload)
        .run(sh::job::ss_upload_from_payload, with_words_of(spec.codecs.decompress, range));
  });
  const auto script = compressed(
      job.begin_script().define("ss_steps", body.text()).run(sh::job::ss_job_steps, {"ss_steps"}),
      spec.codecs.upload);
  out(script);
  return script.size();
}

/// Throws `JobLost` when the steps must be sent again.
inline void run_steps(Job& job, std::span<const Step> steps, const FileCalls& files) {
  const auto nonce = random_id();
  std::size_t script_size = 0;
  auto tail = send_payload(
      job, [&](const Sink& out) { script_size = write_steps_payload(job, steps, nonce, out); },
      files);
  StepReader reader(nonce, steps, job.spec().codecs.reply);
  JobFollower follower([&](std::string_view bytes) { reader.write(bytes); },
                       [&](std::string_view bytes) { reader.note(bytes); });
  const auto query = [&] {
    return follower.query(std::chrono::hours(1), files.download ? largest_inline_file : SIZE_MAX);
  };
  auto report = job.start(std::move(tail), script_size, query());
  for (follower.take(report); !report.status; follower.take(report)) report = job.poll(query());
  follower.finish(job, report, files);
  reader.throw_if_failed();
  if (reader.succeeded() == steps.size()) return;
  throw Error(Errc::sandbox_failed, "the sandbox could not store its reply; its disk may be full",
              {.output = reader.output(), .status = report.status});
}

/// A user's command, detached and polled, so that it survives any one call.
class CommandJob {
 public:
  CommandJob(Job& job, const RunOptions& options)
      : job_(job),
        options_(options),
        output_(options),
        follower_([this](std::string_view bytes) { output_.out.write(bytes); },
                  [this](std::string_view bytes) { output_.err.write(bytes); }) {}

  RunResult run(const std::string& command) {
    const auto whole = enter(options_.cwd, options_.env) + command;
    const auto script = compressed(job_.begin_script().run(sh::job::ss_job_command, {whole}),
                                   job_.spec().codecs.upload);
    // Stored apart from the start, which then cannot bring back a job that the command deleted.
    job_.put(0, script);
    try {
      return output_.result(follow(script.size()));
    } catch (const JobLost&) {
      throw unknown_outcome(command, {Errc::outcome_unknown, "its process or its record is gone"});
    } catch (const Error& error) {
      if (!is_transient(error) || delivering_) throw;
      throw unknown_outcome(command, error);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// Gives no status after a timeout.
  std::optional<int> follow(std::size_t script_size) {
    started_ = Clock::now();
    auto report = job_.start({.offset = script_size}, script_size, follower_.query(next_wait()));
    for (take(report); !report.status && time_left() > Duration::zero(); take(report)) {
      report = job_.poll(follower_.query(follower_.has_all(report) ? next_wait() : Duration()));
    }
    const auto status = report.status;
    if (!status) {
      job_.end();
      report = job_.poll(follower_.query({}));
      take(report);
    }
    follower_.finish(job_, report, {});
    return status;
  }

  void take(const JobReport& report) {
    if (!report.out.empty() || !report.err.empty()) poll_wait_ = shortest_wait;
    delivering_ = true;
    follower_.take(report);
    delivering_ = false;
  }

  [[nodiscard]] Duration time_left() const {
    if (!options_.timeout) return Duration::max();
    return *options_.timeout - std::chrono::floor<Duration>(Clock::now() - started_);
  }

  /// Polls are frequent while there is output to show, and rarer while there is none.
  Duration next_wait() {
    constexpr Duration longest = std::chrono::seconds(2);
    const auto wait = options_.on_out || options_.on_err ? poll_wait_ : longest;
    poll_wait_ = std::min(poll_wait_ * 2, longest);
    return std::clamp(time_left(), Duration::zero(), wait);
  }

  static constexpr Duration shortest_wait{250};

  Job& job_;
  const RunOptions& options_;
  RunOutput output_;
  JobFollower follower_;
  Clock::time_point started_;
  Duration poll_wait_ = shortest_wait;
  bool delivering_ = false;  // An error is then the user's own, from one of their sinks.
};

}  // namespace sandsync::detail
