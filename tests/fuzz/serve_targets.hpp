#pragma once

#include "../../cli/serve/lines.hpp"
#include "../../cli/serve/message.hpp"
#include "../../cli/serve/read_options.hpp"
#include "target.hpp"

namespace sandsync::fuzz {

inline Inputs message_seeds() {
  return {
      R"({"jsonrpc":"2.0","id":1,"error":{"message":"no","data":{"code":"not_started"}}})"
      "\r\n\n",
      R"({"jsonrpc":"2.0","id":"a","method":"m","params":{"exclude_base64":["/w=="],)"
      R"("from_revision":"start","on_conflict":"host","limits":{"max_files":1},"timeout_ms":5,)"
      R"("env":[{"name":"A","value":"b"}],"keys":[{"file":"k"}],"stage":{"git_depth":0},)"
      R"("assets":[{"key":"k","restore":true,"helpers":[{"name":"h","content":"","mode":384}]}]}})"};
}

inline void read_every_option(const detail::JsonValue& value) {
  using namespace serve;
  Params params(value);
  read_transport_options(params);
  read_ssh_changes(params);
  read_run_options(params);
  read_copy_options(params);
  read_list_options(params);
  read_roots(params);
  read_workspace_options(params);
  read_stage_options(params, {});
  read_watch_options(params, {});
  read_diff_options(params);
  read_rewind_options(params);
  read_resolve_options(params);
}

inline void read_messages(std::string_view input) {
  constexpr std::size_t longest = 600;
  const auto split = [&](std::size_t piece_size) {
    std::vector<std::optional<std::string>> lines;
    serve::LineSplitter splitter(longest, [&](auto line) { lines.emplace_back(line); });
    in_pieces(input, piece_size, [&](std::string_view bytes) { splitter.add(bytes); });
    splitter.end_line();
    return lines;
  };
  require_any_division(input, split);
  for (const auto& line : split(input.size() + 1)) {
    if (!line) continue;
    require(line->size() <= longest, "no line is longer than the limit");
    serve::Message message(*line);
    read_every_option(message.top.optional("params"));
    const auto error = serve::read_error(message.top.optional("error"), "exec");
    const auto reply = serve::error_message(message.id, serve::Fault::failed, error);
    require(reply.find('\n') == std::string::npos, "a message is one line");
    require(serve::Message(reply).id == message.id, "a response has the id of its request");
  }
}

}  // namespace sandsync::fuzz
