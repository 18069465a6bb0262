#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include "sandsync/detail/channel/base64/job_feed.hpp"
#include "sandsync/detail/channel/base64/job_transfer.hpp"
#include "sandsync/detail/channel/running_command.hpp"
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
                                       const Sink& out) {
  const auto& spec = job.spec();
  std::uint64_t size = 0;
  const Sink counted = [&](std::string_view bytes) {
    size += bytes.size();
    out(bytes);
  };
  auto body = job.begin_script().run(sh::step::ss_begin_steps, {job.id()});
  add_steps(body, steps, spec.owner, spec.codecs, [&](std::size_t at) {
    const auto offset = size;
    produce_compressed(*steps[at].upload, spec.codecs.upload, counted, spec.stop);
    const Script::Words range{std::to_string(offset), std::to_string(size - offset)};
    return Script()
        .assume(sh::job::ss_payload)
        .run(sh::job::ss_upload_from_payload, with_words_of(spec.codecs.decompress, range));
  });
  const auto script =
      compressed(Script().define("ss_steps", body.text()).run(sh::job::ss_job_steps, {"ss_steps"}),
                 spec.codecs.upload);
  out(script);
  return script.size();
}

/// Throws `JobLost` when the steps must be sent again.
inline void run_steps(Job& job, std::span<const Step> steps, const FileCalls& files) {
  std::size_t script_size = 0;
  auto tail = send_payload(
      job, [&](const Sink& out) { script_size = write_steps_payload(job, steps, out); }, files);
  StepReader reader(job.id(), steps, job.spec().codecs.reply);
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
              {.output = reader.output()});
}

/// A user's command, detached and polled, so that it survives any one call.
class CommandJob {
 public:
  CommandJob(Job& job, const RunOptions& options)
      : job_(job),
        options_(options),
        running_(job.id(), options),
        follower_([this](std::string_view bytes) { running_.write_out(bytes); },
                  [this](std::string_view bytes) { running_.write_err(bytes); }) {}

  /// The job's directory is made apart from the start, which then cannot bring back a job that the
  /// command deleted. If it was reserved, the command goes with the start.
  void store(const std::string& command) {
    auto body = job_.begin_script();
    running_.add_to(body, command, sh::input::ss_pass_feed);
    auto script = compressed(
        Script().define("ss_command", body.text()).run(sh::job::ss_job_command, {"ss_command"}),
        job_.spec().codecs.upload);
    script_size_ = script.size();
    if (job_.is_reserved()) {
      unsent_ = {.bytes = std::move(script)};
      return;
    }
    job_.put(0, script);
    unsent_ = {.offset = script_size_};
  }

  RunResult run(const std::string& command) {
    try {
      follow();
      return running_.take_result();
    } catch (const JobLost&) {
      throw unknown_outcome(command,
                            {Errc::outcome_unknown,
                             "its process or its record is gone, or the disk for that is full"});
    } catch (const Error& error) {
      if (!is_transient(error) || running_.is_delivering() || (feed_ && feed_->has_failed())) throw;
      throw unknown_outcome(command, error);
    }
  }

 private:
  void follow() {
    if (options_.input) feed_.emplace(job_, options_.input);
    auto report = job_.start(unsent_, script_size_, query(next_wait()));
    for (take(report); !running_.has_all_output(); take(report)) {
      if (running_.time_left() <= Duration::zero()) return end_overdue();
      if (feed_ && !report.status) feed_->advance();
      report = job_.poll(query(follower_.has_all(report) ? next_wait() : Duration()));
    }
  }

  void end_overdue() {
    job_.end();
    const auto last = job_.poll(query({}));
    for (take(last); !follower_.has_all(last);) take(job_.poll(query({})));
  }

  void take(const JobReport& report) {
    const bool has_output = !report.out.empty() || !report.err.empty();
    if (has_output) poll_wait_ = shortest_wait;
    follower_.take(report);
    // The last marks follow the status within moments, unless they could not be stored.
    constexpr unsigned most_empty = 8;
    if (!report.status || has_output) return;
    if (running_.was_refused() || ++empty_after_end_ == most_empty) throw JobLost();
    pause_for(Duration(10U << empty_after_end_), options_.stop);
  }

  /// A report need be no larger than the spool.
  [[nodiscard]] JobQuery query(Duration wait) const {
    auto next = follower_.query(wait, std::size_t{1} << 20U);
    next.frees_delivered = true;
    return next;
  }

  /// Polls are frequent while there is output to show, and rarer while there is none.
  Duration next_wait() {
    constexpr Duration longest = std::chrono::seconds(2);
    auto wait = options_.on_out || options_.on_err ? poll_wait_ : longest;
    if (feed_) wait = std::min(wait, feed_->next_wait());
    poll_wait_ = std::min(poll_wait_ * 2, longest);
    return std::clamp(running_.time_left(), Duration::zero(), wait);
  }

  static constexpr Duration shortest_wait{250};

  Job& job_;
  const RunOptions& options_;
  RunningCommand running_;
  JobFollower follower_;
  std::optional<JobFeed> feed_;
  std::size_t script_size_ = 0;
  PayloadTail unsent_;
  Duration poll_wait_ = std::chrono::seconds(1);  // So that a short command needs no poll.
  unsigned empty_after_end_ = 0;
};

}  // namespace sandsync::detail
