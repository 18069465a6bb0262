#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sandsync/detail/archive/codec.hpp"
#include "sandsync/detail/channel/probe.hpp"
#include "sandsync/transport/options.hpp"

namespace sandsync::detail {

/// What a channel found out by trying. Whatever the runner declares comes before it.
struct Facts {
  std::optional<Tools> tools{};
  std::optional<bool> has_stdin{};
  std::optional<std::size_t> max_command{};
  std::optional<std::size_t> max_input{};
  std::optional<std::size_t> max_output{};
  std::optional<std::size_t> max_call_ms{};
  bool recalled = false;  ///< From saved state, so the sandbox may have changed since.
};

/// The sandbox lacks a program that saved state said it has. No step has begun.
struct StaleFacts : std::exception {};

/// No limit that is found by trying goes below this.
inline constexpr std::size_t least_limit = 1000;

inline constexpr std::string_view facts_version = "channel 1";

inline std::string to_text(const Facts& facts) {
  if (!facts.tools) return {};
  std::string text = std::string(facts_version) + "\ntools";
  for (const auto& name : facts.tools->names) text += " " + name;
  const auto add = [&](std::string_view name, const auto& value) {
    if (value) text.append("\n").append(name).append(" ").append(std::to_string(*value));
  };
  add("stdin", facts.has_stdin);
  add("command", facts.max_command);
  add("input", facts.max_input);
  add("output", facts.max_output);
  add("call-ms", facts.max_call_ms);
  return text + "\n";
}

inline std::optional<Facts> parse_facts(std::string_view text) {
  if (take_line(text) != facts_version) return std::nullopt;
  Facts facts{.recalled = true};
  while (!text.empty()) {
    auto value = take_line(text);
    const auto name = take_until(value, ' ');
    const auto number = parse_number<std::size_t>(value);
    if (name == "tools") facts.tools = parse_tools(value);
    if (name == "stdin" && number) facts.has_stdin = *number != 0;
    if (!number || *number < least_limit) continue;
    if (name == "command") facts.max_command = number;
    if (name == "input") facts.max_input = number;
    if (name == "output") facts.max_output = number;
    if (name == "call-ms") facts.max_call_ms = number;
  }
  return facts.tools ? std::optional(std::move(facts)) : std::nullopt;
}

/// The formats of both directions, and the sandbox's commands for them.
struct Codecs {
  Codec upload = Codec::none;
  Codec reply = Codec::none;
  std::string_view decompress = "cat";
  std::string_view compress = "cat";
};

inline Codecs choose_codecs(const Tools& tools, Compression wish) {
  if (wish == Compression::none) return {};
  if (wish != Compression::gzip && tools.has("zstd")) {
    return {Codec::zstd, Codec::zstd, "zstd -dcq", "zstd -cq -3 -T2"};
  }
  if (tools.has("gzip")) return {Codec::gzip, Codec::gzip, "gzip -dc", "gzip -c1"};
  if (tools.has("gunzip")) return {.upload = Codec::gzip, .decompress = "gunzip -c"};
  return {};
}

inline std::string codec_name(Codec codec) {
  if (codec == Codec::none) return "none";
  return codec == Codec::zstd ? "zstd" : "gzip";
}

}  // namespace sandsync::detail
