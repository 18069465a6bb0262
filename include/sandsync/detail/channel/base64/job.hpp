#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/channel/base64/call_sizer.hpp"
#include "sandsync/detail/channel/base64/job_report.hpp"
#include "sandsync/detail/channel/probed_channel.hpp"
#include "sandsync/detail/scripts/step_scripts.hpp"
#include "sandsync/detail/scripts/workspace_scripts.hpp"

namespace sandsync::detail {

/// A job's directory vanished, or its process died without a status.
struct JobLost : std::exception {};

struct JobSpec {
  std::string owner{};
  std::string scratch{};  ///< Empty for the sandbox's temporary directory.
  Tools tools{};
  Codecs codecs{};
  std::string staleness_check{};
  std::stop_token stop{};
};

/// What to ask of a job's next report.
struct JobQuery {
  std::uint64_t out = 0;  ///< How much of each stream the host has.
  std::uint64_t err = 0;
  Duration wait{};
  std::size_t most = SIZE_MAX;
};

/// The end of a payload that has not been sent yet.
struct PayloadTail {
  std::uint64_t offset = 0;
  std::string bytes{};
};

/// The calls about one job in the sandbox (see job_scripts.hpp). Each is safe to repeat.
class Job {
 public:
  Job(CallSizer& calls, JobSpec spec) : calls_(calls), spec_(std::move(spec)), check_(spec_.tools) {
    prelude_ = spec_.scratch.empty() ? std::string(find_temp_script)
                                     : in_ascii(assign("ss_base", spec_.scratch));
    prelude_ += "ss_id=" + id_ + " ss_umask=$(umask)\numask 077\n";
    prelude_ += "ss_dir=$ss_base/sandsync-job-" + spec_.owner + "-$ss_id\n";
    prelude_ += "ss_new=$ss_dir/new$ss_nonce\n" + check_.script();
  }

  [[nodiscard]] const JobSpec& spec() const { return spec_; }
  [[nodiscard]] const TransitCheck& check() const { return check_; }
  [[nodiscard]] TextClient& client() const { return calls_.client(); }

  /// Lines for the start of the job's script, which clear away what earlier jobs left.
  [[nodiscard]] std::string sweep() const {
    if (spec_.owner.empty()) return std::string(sweep_old_script);
    return std::string(alive_script).append(sweep_owner_script);
  }

  /// How many bytes one `put` call carries.
  [[nodiscard]] std::size_t piece_size() const {
    return room(client().sizes(), opening().size()).bytes;
  }

  /// Stores part of the payload, in as many pieces as it takes.
  void put(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
      std::string_view piece;
      const auto build = [&](const CallSizes& sizes) {
        const auto space = room(sizes, opening().size());
        piece = bytes.substr(0, std::max<std::size_t>(space.bytes, 100));
        return carry(offset, piece, space.on_input);
      };
      calls_.call(build, expect_stored, spec_.stop);
      offset += piece.size();
      bytes.remove_prefix(piece.size());
    }
  }

  /// Creates the job's directory, and returns its path.
  std::string open() {
    const auto answer = ask(opening() + "printf %s \"$ss_dir\" | base64");
    const auto path = base64_decode(answer);
    if (!path || !absolute_path_fault(*path).empty() || !path->ends_with(id_)) {
      throw Error(Errc::corrupt_data, "the sandbox did not name its directory for transfers");
    }
    return *path;
  }

  /// Makes the file `upload` in the job's directory the whole payload, if it has this digest.
  void adopt_upload(std::string_view digest) {
    expect_stored(ask(prelude_ +
                      "ss_new=$ss_dir/upload\n[ -f \"$ss_new\" ] && chmod 600 \"$ss_new\"\n" +
                      name_piece(0, digest).append(keep_piece_script)));
  }

  /// The digest of all that the job printed.
  std::string digest_of_out() {
    const auto answer = ask(prelude_ + "ss_digest \"$ss_dir/out\"; echo \"$ss_is\"");
    std::string_view text = answer;
    return std::string(take_line(text));
  }

  /// Sends the rest of the payload, starts the job unless it has started, and reports. A job that
  /// fits in this call both ways also removes itself in it, so it must be safe to run again. With
  /// an empty `tail` nothing is created, so a job whose claim was deleted cannot start twice.
  JobReport start(PayloadTail tail, std::size_t script_size, const JobQuery& query) {
    const auto launch = launch_script(tail.offset + tail.bytes.size(), script_size);
    bool tidy = false;
    auto report = report_from([&](const CallSizes& sizes) {
      const auto rest = launch + report_lines(query, sizes, tail.offset == 0);
      const auto space = room(sizes, opening().size() + rest.size());
      if (tail.bytes.size() > space.bytes) {
        put(tail.offset, tail.bytes);
        tail = {.offset = tail.offset + tail.bytes.size()};
        throw LimitLowered();
      }
      tidy = tail.offset == 0;
      auto call = tail.bytes.empty() ? TextCall{.script = prelude_}
                                     : carry(tail.offset, tail.bytes, space.on_input);
      call.script += rest;
      call.waits = true;
      return call;
    });
    removed_ = tidy && report.status == 0 && report.out.size() == report.out_size &&
               report.err.size() == report.err_size;
    return report;
  }

  JobReport poll(const JobQuery& query) {
    return report_from([&](const CallSizes& sizes) {
      return TextCall{.script = prelude_ + report_lines(query, sizes, false),
                      .waits = query.wait > Duration::zero()};
    });
  }

  /// How many bytes one report carries: base64 in lines that may end in CRLF, beside a banner.
  [[nodiscard]] static std::size_t report_size(const CallSizes& sizes) {
    return std::max<std::size_t>(sizes.output / 10 * 7, 500) - 400;
  }

  /// Ends the job's processes and keeps its output. Like `discard`, it works after a stop.
  void end() { ask(prelude_ + halt_lines(), {}); }

  /// Ends the job and removes it. If that fails, a later job does it.
  void discard(bool insist) noexcept {
    if (std::exchange(removed_, true)) return;
    try {
      const auto script = prelude_ + halt_lines() + "rm -rf \"$ss_dir\"";
      if (insist) {
        ask(script, {});
      } else {
        client().attempt(script, {}, {});
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  struct Room {
    std::size_t bytes = 0;
    bool on_input = false;
  };

  static std::string halt_lines() {
    return std::string(alive_script).append(end_script).append(halt_script) +
           "ss_halt \"$ss_dir\"\n";
  }

  static void expect_stored(std::string_view answer) {
    const auto word = take_line(answer);
    if (word == "stale") throw StaleFacts();
    if (word == "damaged") {
      throw Error(Errc::corrupt_data, "an upload was damaged on its way to the sandbox");
    }
  }

  /// For payload, in a call whose other lines take `used` bytes.
  static Room room(const CallSizes& sizes, std::size_t used) {
    constexpr std::size_t variables = 160;
    used += TextClient::frame_overhead + decode_piece_script.size() + keep_piece_script.size() +
            variables;
    if (used > sizes.command) return {};
    return {std::max(sizes.command - used, sizes.input) / 4 * 3,
            sizes.input > sizes.command - used};
  }

  static std::string name_piece(std::uint64_t offset, std::string_view digest) {
    const auto digits = std::to_string(offset);
    return "ss_piece=in" + std::string(15 - digits.size(), '0') + digits + " " +
           assign("ss_want", digest);
  }

  [[nodiscard]] std::string opening() const {
    auto script = prelude_;
    if (!spec_.staleness_check.empty()) script += "ss_stale() { echo stale; }\n";
    return script.append(spec_.staleness_check).append(open_job_script);
  }

  /// Input is read by its length, because its end may never come.
  [[nodiscard]] TextCall carry(std::uint64_t offset, std::string_view piece, bool on_input) const {
    TextCall call{.script = opening() + name_piece(offset, check_.of(piece))};
    auto text = base64_encode(piece);
    if (on_input) {
      call.script += "ss_text() { head -c " + std::to_string(text.size()) + "; }\n";
      call.input = std::move(text);
    } else {
      call.script += "ss_text() { printf %s " + text + "; }\n";
    }
    call.script.append(decode_piece_script).append(keep_piece_script);
    return call;
  }

  [[nodiscard]] std::string launch_script(std::uint64_t payload_size,
                                          std::size_t script_size) const {
    const char* apart = spec_.tools.has("setsid") ? "exec setsid" : "ss_apart";
    return std::string(spec_.tools.has("setsid") ? "" : apart_script) + "ss_start() { " + apart +
           " sh -c " + shell_quote(boot_script) + R"( sh "$ss_dir" "$ss_umask" )" +
           std::to_string(payload_size) + " " + std::to_string(script_size) + " " +
           shell_quote(spec_.codecs.decompress) + "; }\n" + std::string(start_job_script);
  }

  static std::string report_lines(const JobQuery& query, const CallSizes& sizes, bool tidy) {
    return "ss_wait=" + std::to_string((std::min(query.wait, sizes.wait).count() + 9) / 10) +
           " ss_room=" + std::to_string(std::min(query.most, report_size(sizes))) +
           " ss_out=" + std::to_string(query.out) + " ss_err=" + std::to_string(query.err) +
           (tidy ? " ss_tidy=0\n" : " ss_tidy=\n") +
           std::string(alive_script).append(await_job_script).append(report_script);
  }

  JobReport report_from(const CallSizer::Build& build) {
    std::optional<JobReport> report;
    const auto accept = [&](std::string_view answer) {
      expect_stored(answer);
      if (answer.starts_with("missing")) throw JobLost();
      report = parse_report(answer, check_);
      if (report) return;
      if (report_is_short(answer)) throw ReplyCut(answer.size());
      throw Error(Errc::corrupt_data, "a reply was damaged on its way from the sandbox");
    };
    calls_.call(build, accept, spec_.stop);
    return std::move(*report);
  }

  std::string ask(const std::string& script) { return ask(script, spec_.stop); }

  std::string ask(const std::string& script, const std::stop_token& stop) {
    std::string answer;
    client().with_retries(
        stop, [&](unsigned /*failures*/) { answer = client().attempt(script, {}, stop); });
    if (answer.starts_with("stale")) throw StaleFacts();
    return answer;
  }

  CallSizer& calls_;
  JobSpec spec_;
  TransitCheck check_;
  std::string id_ = random_id();
  std::string prelude_;
  bool removed_ = false;
};

}  // namespace sandsync::detail
