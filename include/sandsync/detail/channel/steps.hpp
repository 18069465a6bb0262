#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/codec.hpp"
#include "sandsync/detail/channel/exchange.hpp"
#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/channel/turns.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/detail/scripts/step.sh.hpp"

// Steps become one script, and that script's output becomes their replies.
namespace sandsync::detail {

inline void check_exchange(const Exchange& exchange) {
  if (!is_alphanumeric(exchange.owner)) {
    fail(Errc::invalid_argument, exchange.owner, "is not made of letters and digits");
  }
  const auto check_path = [](std::string_view path) {
    const auto fault = absolute_path_fault(path);
    if (!fault.empty()) fail(Errc::invalid_argument, path, fault);
  };
  if (!exchange.scratch.empty()) check_path(exchange.scratch);
  std::ranges::for_each(exchange.turn_places, check_path);
  for (const auto& step : exchange.steps) {
    if (step.upload && step.script.empty()) check_path(step.upload->path);
  }
}

inline std::string step_body(const Step& step, std::string_view owner) {
  if (!step.script.empty()) return step.script;
  if (!step.upload) return ":";
  const Script::Words arguments{step.upload->path, to_octal(step.upload->mode, 4),
                                std::string(owner)};
  return Script().run(sh::step::ss_receive_file, arguments).text();
}

/// Adds steps to a script that has called `ss_begin_steps`. `upload_of(N)` is a script that prints
/// the upload of step N.
inline Script& add_steps(Script& script, std::span<const Step> steps, std::string_view owner,
                         const Codecs& codecs,
                         const std::function<Script(std::size_t)>& upload_of) {
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const auto& step = steps[at];
    if (step.upload) script.define(sh::step::receive).define("ss_upload", upload_of(at).text());
    script.define("ss_next", step_body(step, owner))
        .run(sh::step::ss_step, with_words_of(step.open_reply ? codecs.compress : "", {"ss_next"}));
  }
  return script;
}

/// Compresses a whole upload into `out`.
inline void produce_compressed(const Upload& upload, Codec codec, const Sink& out,
                               const std::stop_token& stop) {
  Compressor compressor(codec, out);
  upload.produce([&](std::string_view bytes) {
    throw_if_stopped(stop);
    compressor.write(bytes);
  });
  compressor.finish();
}

/// Reads the output of steps, and passes each reply to its step.
class StepReader {
 public:
  StepReader(std::string_view nonce, std::span<const Step> steps, Codec codec)
      : steps_(steps), codec_(codec), marks_(nonce) {}

  void write(std::string_view bytes) {
    const auto on_bytes = [this](auto text) { reply_ ? reply_->write(text) : note(text); };
    marks_.write(bytes, on_bytes, [this](auto words) { on_mark(words); });
  }

  /// Takes what the steps printed on standard error.
  void note(std::string_view bytes) {
    constexpr std::size_t most = std::size_t{256} << 20U;
    noted_ += bytes.size();
    if (noted_ > most) {
      throw Error(Errc::limit_exceeded, "the sandbox keeps printing something other than a reply");
    }
    keep_tail(output_, bytes);
  }

  [[nodiscard]] std::size_t succeeded() const { return succeeded_; }
  [[nodiscard]] const std::string& output() const { return output_; }
  void throw_if_failed() const {
    if (!failure_) return;
    throw Error(Errc::sandbox_failed,
                "a step failed in the sandbox with status " + std::to_string(*failure_),
                {.output = output_, .status = failure_});
  }

 private:
  void on_mark(std::string_view words) {
    const auto name = take_until(words, ' ');
    if (name == "stale") throw StaleFacts();
    if (name == "late") throw Overtaken(words);
    if (name == "step" && !open_ && !failure_ && succeeded_ < steps_.size()) {
      open_ = true;
      if (const auto& open = steps_[succeeded_].open_reply) reply_.emplace(codec_, open());
    } else if (name == "end" && open_) {
      end_step(words);
    } else {
      throw Error(Errc::corrupt_data, "the sandbox's reply is out of order");
    }
  }

  /// A step that was killed has no status, and one whose compressor failed has two.
  void end_step(std::string_view statuses) {
    if (statuses == "0") {
      if (reply_) reply_->finish();
      ++succeeded_;
    } else {
      const int first = parse_number<int>(take_until(statuses, '\n')).value_or(137);
      failure_ = first != 0 ? first : 125;
    }
    open_ = false;
    reply_.reset();
  }

  std::span<const Step> steps_;
  Codec codec_;
  MarkReader marks_;
  std::optional<Decompressor> reply_;
  std::size_t succeeded_ = 0;
  std::size_t noted_ = 0;
  std::optional<int> failure_;
  std::string output_;
  bool open_ = false;
};

}  // namespace sandsync::detail
