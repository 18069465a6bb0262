#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "sandsync/detail/channel/probed_channel.hpp"
#include "sandsync/detail/channel/producer_thread.hpp"
#include "sandsync/detail/channel/steps.hpp"
#include "sandsync/detail/channel/stream/stream_run.hpp"

namespace sandsync::detail {

/// An upload in the form that `ss_upload_from_blocks` reads: plain bytes have no end of their own,
/// and a decompressor waits for that of its input.
inline void produce_blocks(const Upload& upload, Codec codec, const Sink& out,
                           const std::stop_token& stop) {
  std::string block;
  const auto flush = [&] {
    out(std::to_string(block.size()) + "\n");
    out(block);
    block.clear();
  };
  const Sink gather = [&](std::string_view bytes) {
    while (fill_from(block, std::size_t{2} << 20U, bytes)) flush();
  };
  produce_compressed(upload, codec, gather, stop);
  if (!block.empty()) flush();
  flush();
}

/// Moves raw bytes through the standard streams of a call.
class StreamChannel final : public ProbedChannel {
 public:
  StreamChannel(AnyRunner runner, TransportOptions options)
      : ProbedChannel(std::move(runner), std::move(options), false) {}

  void exchange(std::span<const Exchange> exchanges, std::stop_token stop) override {
    std::for_each(exchanges.begin(), exchanges.end(), check_exchange);
    for (const auto& exchange : exchanges) {
      Lane lane(client().turns(), exchange);
      PendingSteps pending{.left = exchange.steps, .owner = exchange.owner, .lane = &lane};
      while (!pending.left.empty()) {
        with_tools(stop, [&](const Tools& tools) { advance(pending, tools, stop); });
      }
      close(lane, stop);
      // In calls of their own, so that a lost upload can be repeated and a command never is.
      run_commands(exchange.commands, std::bind_front(&Channel::run, this), stop);
    }
  }

 private:
  struct PendingSteps {
    std::span<const Step> left;
    std::string_view owner;
    Lane* lane;
  };

  RunResult run_without_terminal(const std::string& setup, const std::string& command,
                                 const RunOptions& options) override {
    if (options.input) with_tools(options.stop, [&](const Tools& tools) { require_input(tools); });
    return StreamRun(client(), options).run(setup, command);
  }

  void require_stdin() {
    if (client().has_stdin().value_or(true)) return;
    if (client().facts().recalled) throw StaleFacts();
    throw Error(Errc::invalid_argument,
                "standard input does not reach the sandbox, and a stream transport needs it");
  }

  void require_input(const Tools& tools) {
    require_stdin();
    if (!tools.has("dd") && client().facts().recalled) throw StaleFacts();
    require_tool(tools, "dd");
  }

  void describe(const Tools& /*tools*/, Diagnosis& diagnosis) override {
    diagnosis.facts.emplace_back("transport", "stream");
    const bool has_stdin = client().has_stdin().value_or(true);
    diagnosis.facts.emplace_back("standard input", has_stdin ? "yes" : "no");
    if (has_stdin && client().facts().input_is_endless) {
      diagnosis.advice.emplace_back("Pass the end of standard input on: uploads would be faster.");
    }
    if (!has_stdin) diagnosis.advice.emplace_back("Pass standard input on: uploads need it.");
  }

  /// A call has one input, so it takes the steps before the second upload.
  static std::span<const Step> one_calls_worth(std::span<const Step> steps) {
    unsigned uploads = 0;
    const auto second = [&](const Step& step) { return step.upload && ++uploads == 2; };
    return {steps.begin(), std::ranges::find_if(steps, second)};
  }

  Codecs codecs_for(const Tools& tools) {
    const auto codecs = choose_codecs(tools, client().options().compression);
    if (codecs.upload != Codec::none || tools.has("dd")) return codecs;
    return choose_codecs(tools, Compression::automatic);
  }

  void advance(PendingSteps& pending, const Tools& tools, const std::stop_token& stop) {
    for (Retries retries(client().options(), stop);;) {
      try {
        const auto lost = attempt(pending, tools, stop);
        if (!lost || pending.left.empty()) return;
        retries.after(*lost);
      } catch (const Overtaken& refusal) {
        pending.lane->note(refusal);
      }
    }
  }

  /// Returns why the call was lost, if it was.
  std::optional<Error> attempt(PendingSteps& pending, const Tools& tools,
                               const std::stop_token& stop) {
    const auto steps = one_calls_worth(pending.left);
    const auto codecs = codecs_for(tools);
    const auto nonce = random_id();
    StepReader reader(nonce, steps, codecs.reply);
    ExecStreams streams{.out = [&](std::string_view bytes) { reader.write(bytes); },
                        .err = [&](std::string_view bytes) { reader.note(bytes); }};
    std::optional<ProducerThread> producer;
    for (const auto& step : steps) {
      if (!step.upload) continue;
      producer.emplace(producer_of(*step.upload, tools, codecs.upload, stop));
      streams.input = [&](std::span<char> buffer) { return producer->read(buffer, stop); };
    }
    const auto outcome = stream_call(client(), nonce,
                                     {.command = script_of(steps, pending, codecs, nonce),
                                      .timeout = client().options().call_timeout,
                                      .stop = stop},
                                     streams);
    reader.throw_if_failed();
    pending.left = pending.left.subspan(reader.succeeded());
    if (reader.succeeded() == steps.size()) return std::nullopt;
    return outcome.lost.value_or(no_reply(outcome.status, reader.output()));
  }

  bool in_blocks(Codec codec) { return codec == Codec::none || client().facts().input_is_endless; }

  Producer producer_of(const Upload& upload, const Tools& tools, Codec codec,
                       const std::stop_token& stop) {
    require_stdin();
    if (in_blocks(codec)) {
      require_tool(tools, "dd");
      return [&upload, codec, stop](const Sink& out) { produce_blocks(upload, codec, out, stop); };
    }
    return
        [&upload, codec, stop](const Sink& out) { produce_compressed(upload, codec, out, stop); };
  }

  [[nodiscard]] std::string script_of(std::span<const Step> steps, const PendingSteps& pending,
                                      const Codecs& codecs, const std::string& nonce) {
    auto script = Script().run(sh::step::ss_begin_steps, {nonce});
    const auto programs = unconfirmed_programs();
    if (!programs.empty()) script.run(sh::probe::ss_check_tools, programs);
    const auto upload = [&](std::size_t /*step*/) {
      if (codecs.upload == Codec::none) return Script().run(sh::stream::ss_upload_from_blocks);
      return Script().run(in_blocks(codecs.upload) ? sh::stream::ss_decompress_blocks
                                                   : sh::stream::ss_upload_from_input,
                          with_words_of(codecs.decompress));
    };
    pending.lane->take_turn(script.run(sh::stream::ss_open_stream), nonce);
    return add_steps(script, steps, pending.owner, codecs, upload).text();
  }
};

/// `runner` must have streams.
inline std::shared_ptr<Channel> make_stream_channel(AnyRunner runner,
                                                    TransportOptions options = {}) {
  if (!runner.has_streams()) {
    throw Error(Errc::invalid_argument, "a stream transport needs a runner with exec_stream");
  }
  return std::make_shared<StreamChannel>(std::move(runner), std::move(options));
}

}  // namespace sandsync::detail
