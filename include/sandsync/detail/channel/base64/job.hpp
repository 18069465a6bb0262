#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/channel/base64/call_sizer.hpp"
#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/channel/probed_channel.hpp"
#include "sandsync/detail/channel/transit_check.hpp"
#include "sandsync/detail/scripts/input.sh.hpp"
#include "sandsync/detail/scripts/job.sh.hpp"

namespace sandsync::detail {

/// A job's directory vanished, or its process died without a status.
struct JobLost : std::exception {};

struct JobSpec {
  std::string owner{};
  std::string scratch{};  ///< Empty for the sandbox's temporary directory.
  std::string spare{};    ///< Where no temporary directory can be written.
  Tools tools{};
  Codecs codecs{};
  Script::Words unconfirmed_programs{};
  Lane* lane = nullptr;
  std::stop_token stop{};
  std::string reserved_id{};  ///< Of a directory that an earlier call made, and no later one may.
};

/// The start of a call about the job with this id.
inline Script select_job(const JobSpec& spec, const std::string& id) {
  const auto& select = spec.scratch.empty() ? sh::job::ss_job_in_temp : sh::job::ss_job;
  Script::Words words{std::string(select.name), spec.owner + "-" + id,
                      TransitCheck(spec.tools).program()};
  if (!spec.scratch.empty()) words.insert(words.begin() + 1, spec.scratch);
  if (spec.scratch.empty() && !spec.spare.empty()) words.push_back(spec.spare);
  // Only this line may need escaping, which would make the size of a whole call hard to predict.
  return Script().assume(sh::frame::ss_mark).define(select).add(in_ascii(command_line(words)));
}

/// What to ask of a job's next report.
struct JobQuery {
  std::uint64_t out = 0;  ///< How much of each stream the host has.
  std::uint64_t err = 0;
  Duration wait{};
  std::size_t most = SIZE_MAX;
  bool frees_delivered = false;  ///< No later query asks for what comes before.
};

/// One answer of `ss_report`.
struct JobReport {
  bool gone = false;  ///< No status, and no process that could still write one.
  std::optional<int> status{};
  std::uint64_t out_size = 0;
  std::uint64_t err_size = 0;
  std::string out{};
  std::string err{};
};

/// Gives nothing for a report that is damaged.
inline std::optional<JobReport> parse_report(std::string_view text, const TransitCheck& check) {
  const auto heading = take_line(text);
  const auto decoded = base64_decode(text);
  if (!decoded || heading != "report " + check.of(*decoded)) return std::nullopt;
  std::string_view bytes = *decoded;
  auto fields = take_until(bytes, '\n');
  const auto state = take_until(fields, ' ');
  const auto number = [&] { return parse_number<std::uint64_t>(take_until(fields, ' ')); };
  const auto out_size = number();
  const auto out_count = number();
  const auto err_size = number();
  const auto err_count = number();
  const auto status = parse_number<int>(state);
  if (!out_size || !out_count || !err_size || *out_count > bytes.size() ||
      err_count != bytes.size() - *out_count ||
      (!status && state != "running" && state != "gone")) {
    return std::nullopt;
  }
  return JobReport{.gone = state == "gone",
                   .status = status,
                   .out_size = *out_size,
                   .err_size = *err_size,
                   .out = std::string(bytes.substr(0, *out_count)),
                   .err = std::string(bytes.substr(*out_count))};
}

/// Whether a damaged report is much shorter than it says, as when a provider drops its middle.
inline bool report_is_short(std::string_view text) {
  auto heading = take_line(text);
  take_until(heading, ' ');
  return parse_number<std::size_t>(take_until(heading, ' ')).value_or(0) / 3 > text.size() / 4;
}

/// The end of a payload that has not been sent yet.
struct PayloadTail {
  std::uint64_t offset = 0;
  std::string bytes{};
};

/// A file in a job's directory, for a provider to download.
struct JobFile {
  std::string path{};
  std::string digest{};
};

/// The calls about one job in the sandbox (see scripts/job.sh). Each is safe to repeat.
class Job {
 public:
  Job(CallSizer& calls, JobSpec spec)
      : calls_(calls),
        spec_(std::move(spec)),
        check_(spec_.tools),
        id_(is_reserved() ? spec_.reserved_id : random_id()),
        selected_(select_job(spec_, id_)) {}

  [[nodiscard]] bool is_reserved() const { return !spec_.reserved_id.empty(); }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const JobSpec& spec() const { return spec_; }
  [[nodiscard]] const TransitCheck& check() const { return check_; }
  [[nodiscard]] TextClient& client() const { return calls_.client(); }

  /// The start of the job's work, which takes its turn and clears away what earlier jobs left.
  [[nodiscard]] Script begin_script() const {
    Script script;
    return spec_.lane->take_turn(script, id_)
        .run(spec_.owner.empty() ? sh::job::ss_remove_abandoned_jobs
                                 : sh::job::ss_remove_earlier_jobs);
  }

  /// How many bytes one `put` call carries.
  [[nodiscard]] std::size_t piece_size() const { return room(client().sizes(), created()).bytes; }

  /// Stores part of the payload, in as many pieces as it takes.
  void put(std::uint64_t offset, std::string_view bytes) {
    while (!bytes.empty()) {
      std::string_view piece;
      const auto build = [&](const CallSizes& sizes) {
        const auto space = room(sizes, created());
        piece = bytes.substr(0, std::max<std::size_t>(space.bytes, 100));
        auto script = created();
        auto input = add_piece(script, sh::job::ss_put, piece_name(offset), piece, space.on_input);
        return TextCall{script.text(), std::move(input)};
      };
      calls_.call(build, expect_stored, spec_.stop);
      offset += piece.size();
      bytes.remove_prefix(piece.size());
    }
  }

  struct Fed {
    std::size_t bytes = 0;
    unsigned waiting = 0;  ///< Pieces that the command has yet to be given.
  };

  /// Stores as much of a started command's input as one call carries.
  Fed feed(std::uint64_t offset, std::string_view bytes) {
    constexpr std::uint64_t so_that_they_sort = 1'000'000'000'000'000;
    Fed fed;
    const auto build = [&](const CallSizes& sizes) {
      auto script = selected().define(sh::input::ss_feed);
      const auto space = room(sizes, script);
      const auto piece = bytes.substr(0, std::max<std::size_t>(space.bytes, 100));
      fed.bytes = piece.size();
      auto input =
          add_piece(script, sh::input::ss_feed, "feed" + std::to_string(so_that_they_sort + offset),
                    piece, space.on_input);
      return TextCall{script.text(), std::move(input)};
    };
    calls_.call(
        build, [&](std::string_view answer) { fed.waiting = waiting_in(answer); }, spec_.stop);
    return fed;
  }

  unsigned count_feed() {
    unsigned waiting = 0;
    const auto build = [&](const CallSizes& /*sizes*/) {
      return TextCall{.script = selected().run(sh::input::ss_count_feed).text()};
    };
    calls_.call(build, [&](std::string_view answer) { waiting = waiting_in(answer); }, spec_.stop);
    return waiting;
  }

  void end_feed() {
    if (client().ask(selected().run(sh::input::ss_end_feed), spec_.stop).starts_with("missing"))
      throw JobLost();
  }

  /// Where a provider is to put the part of the payload that starts at `offset`.
  std::string upload_path(std::uint64_t offset) {
    return directory() + "/upload-" + piece_name(offset);
  }

  /// Makes that file part of the payload, if it has this digest.
  void adopt_upload(std::uint64_t offset, const std::string& digest) {
    expect_stored(client().ask(
        selected().run(sh::job::ss_keep_uploaded_file, {piece_name(offset), digest}), spec_.stop));
  }

  /// The file with all that the job printed.
  JobFile output() { return described("out", selected()); }

  /// Copies part of that to a file of its own, and removes the one before.
  JobFile cut_output(std::uint64_t offset, std::uint64_t count) {
    const auto start = std::to_string(offset);
    return described("part" + start,
                     selected().run(sh::job::ss_cut_output, {start, std::to_string(count)}));
  }

  /// Sends the rest of the payload, starts the job unless it has started, and reports. A job that
  /// fits in this call both ways also removes itself in it, so it must be safe to run again. With
  /// an empty `tail` or a reserved directory nothing is created, so a job that was deleted cannot
  /// start twice.
  JobReport start(PayloadTail tail, std::size_t script_size, const JobQuery& query) {
    const auto payload_size = tail.offset + tail.bytes.size();
    bool removes_itself = false;
    auto report = report_from([&](const CallSizes& sizes) {
      removes_itself = tail.offset == 0 && !is_reserved();
      const auto add_rest = [&](Script script) {
        return add_report(add_start(script, payload_size, script_size), query, sizes,
                          removes_itself);
      };
      const auto space = room(sizes, add_rest(created()));
      if (tail.bytes.size() > space.bytes) {
        put(tail.offset, tail.bytes);
        tail = {.offset = tail.offset + tail.bytes.size()};
        throw LimitLowered();
      }
      if (tail.bytes.empty()) return TextCall{.script = add_rest(selected()).text(), .waits = true};
      auto script = created();
      auto input =
          add_piece(script, sh::job::ss_put, piece_name(tail.offset), tail.bytes, space.on_input);
      return TextCall{add_rest(std::move(script)).text(), std::move(input), true};
    });
    removed_ = removes_itself && report.status == 0 && report.out.size() == report.out_size &&
               report.err.size() == report.err_size;
    return report;
  }

  JobReport poll(const JobQuery& query) {
    return report_from([&](const CallSizes& sizes) {
      auto script = selected();
      if (query.frees_delivered) {
        script.run(sh::job::ss_drop_delivered, {"out", std::to_string(query.out)})
            .run(sh::job::ss_drop_delivered, {"err", std::to_string(query.err)});
      }
      return TextCall{.script = add_report(script, query, sizes, false).text(),
                      .waits = query.wait > Duration::zero()};
    });
  }

  /// How many bytes one report carries: base64 in lines that may end in CRLF, beside a banner.
  [[nodiscard]] static std::size_t report_size(const CallSizes& sizes) {
    return std::max<std::size_t>(sizes.output / 10 * 7, 500) - 400;
  }

  /// Ends the job's processes and keeps its output.
  void end() { client().ask(selected().run(sh::job::ss_halt), spec_.stop); }

  /// In place of `discard`: gives the script that does it, for a later call.
  Script leave() {
    removed_ = true;
    return selected().run(sh::job::ss_discard);
  }

  /// Ends the job and removes it, also after a stop. If that fails, a later job does it.
  void discard(bool with_retries) noexcept {
    if (std::exchange(removed_, true)) return;
    try {
      const auto script = selected().run(sh::job::ss_discard);
      const auto grace = client().grace_after(spec_.stop);
      if (with_retries) {
        client().ask(script, grace.token());
      } else {
        client().attempt(script.text(), {}, grace.token());
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  struct Room {
    std::size_t bytes = 0;
    bool on_input = false;
  };

  /// The first call creates it.
  const std::string& directory() {
    if (!directory_.empty()) return directory_;
    const auto answer = client().ask(created().run(sh::job::ss_print_directory), spec_.stop);
    const auto path = base64_decode(answer);
    if (!path || !absolute_path_fault(*path).empty() || !path->ends_with(id_)) {
      throw Error(Errc::corrupt_data, "the sandbox did not name its directory for transfers");
    }
    return directory_ = *path;
  }

  JobFile described(const std::string& name, Script maker) {
    const auto path = join_path(directory(), name);
    const auto answer = client().ask(maker.run(sh::job::ss_print_digest, {name}), spec_.stop);
    std::string_view text = answer;
    return {path, std::string(take_line(text))};
  }

  static void expect_stored(std::string_view answer) {
    if (take_line(answer) != "damaged") return;
    throw Error(Errc::corrupt_data, "an upload was damaged on its way to the sandbox");
  }

  static unsigned waiting_in(std::string_view answer) {
    expect_stored(answer);
    auto line = take_line(answer);
    const auto word = take_until(line, ' ');
    if (word == "missing") throw JobLost();
    const auto count = parse_number<unsigned>(line);
    if (word == "waiting" && count) return *count;
    throw Error(Errc::corrupt_data, "a reply was damaged on its way from the sandbox");
  }

  /// For payload, in a call that holds `script` too. A long command also needs a few quotes.
  static Room room(const CallSizes& sizes, Script script) {
    constexpr std::size_t put_arguments = 150;
    const auto used = TextClient::command_size(script.define(sh::job::ss_put).text(), sizes) +
                      put_arguments + sizes.command / 4096;
    if (used > sizes.command) return {};
    return {std::max(sizes.command - used, sizes.input) / 4 * 3,
            sizes.input > sizes.command - used};
  }

  static std::string piece_name(std::uint64_t offset) {
    const auto digits = std::to_string(offset);
    return "in" + std::string(15 - digits.size(), '0') + digits;
  }

  /// The start of a call about this job.
  [[nodiscard]] Script selected() const { return selected_; }

  /// The start of a call that may be the first.
  [[nodiscard]] Script created() const {
    auto script = selected();
    if (is_reserved()) return script.run(sh::job::ss_require_reservation);
    const auto& programs = spec_.unconfirmed_programs;
    if (!programs.empty()) script.run(sh::probe::ss_check_tools, programs);
    return script.run(sh::job::ss_create);
  }

  /// Returns the call's input. That is read by its length, because its end may never come.
  std::string add_piece(Script& script, const ShellFunction& store, const std::string& name,
                        std::string_view piece, bool on_input) const {
    auto text = base64_encode(piece);
    Script::Words words{name, check_.of(piece)};
    if (on_input) {
      words.insert(words.end(), {"head", "-c", std::to_string(text.size())});
    } else {
      words.insert(words.end(), {"printf", "%s", std::exchange(text, {})});
    }
    script.run(store, std::move(words));
    return text;
  }

  Script& add_start(Script& script, std::uint64_t payload_size, std::size_t script_size) const {
    const bool has_setsid = spec_.tools.has("setsid");
    if (!has_setsid) script.define(sh::process::ss_in_new_group);
    return script.run(sh::job::ss_start,
                      {has_setsid ? "setsid" : "ss_in_new_group", as_program(sh::job::ss_boot),
                       std::to_string(payload_size), std::to_string(script_size),
                       std::string(spec_.codecs.decompress)});
  }

  static Script& add_report(Script& script, const JobQuery& query, const CallSizes& sizes,
                            bool removes_itself) {
    return script.run(
        sh::job::ss_report,
        {std::to_string((std::min(query.wait, sizes.wait).count() + 9) / 10),
         std::to_string(std::min(query.most, report_size(sizes))), std::to_string(query.out),
         std::to_string(query.err), removes_itself ? "0" : ""});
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

  CallSizer& calls_;
  JobSpec spec_;
  TransitCheck check_;
  std::string id_;
  Script selected_;
  std::string directory_;
  bool removed_ = false;
};

}  // namespace sandsync::detail
