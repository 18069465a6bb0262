#pragma once

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>

#include "flag_names.hpp"
#include "sandboxes.hpp"
#include "sandsync/protocol/shell.hpp"

// The library's warnings advise calls, such as Workspace::rewind({.to = 3, .only = {"a"}}). The
// command's user gets a line to paste.
namespace sandsync::cli {

inline bool is_plain_word(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char byte) {
    const char letter = static_cast<char>(byte | 0x20);
    return (letter >= 'a' && letter <= 'z') || (byte >= '-' && byte <= ':') || byte == '_' ||
           byte == '@' || byte == '=';
  });
}

/// One more word of a shell's line, with the space before it.
inline std::string as_word(std::string_view word) {
  return " " + (is_plain_word(word) ? std::string(word) : shell_quote(word));
}

/// The operands and options that name this workspace and reach this sandbox.
inline std::string sandbox_words(const Arguments& arguments, const Sandbox& sandbox) {
  const auto operand = [](const std::string& path) {
    return path.starts_with('-') ? "./" + path : path;
  };
  Words words{operand(arguments.path)};
  if (std::ranges::count(arguments.targets, sandbox.target.text) != 0) {
    words.push_back(operand(sandbox.target.text));
    if (!arguments.id.empty()) words.insert(words.end(), {"--id", arguments.id});
  } else {
    words.insert(words.end(), {"--targets", arguments.targets_file, "--id", sandbox.name});
  }
  for (const auto& [name, value] : arguments.shared_options) {
    words.push_back(name);
    if (!value.empty()) words.push_back(value);
  }
  std::string line;
  for (const auto& word : words) line += as_word(word);
  return line;
}

/// Takes a C++ string, whose only escapes are `\\` and three octal digits, off the front of `text`.
inline std::string take_string(std::string_view& text) {
  text.remove_prefix(1);
  auto literal = take_until(text, '"');
  std::string value(take_until(literal, '\\'));
  while (!literal.empty()) {
    const std::size_t length =
        literal.starts_with('\\') ? 1 : std::min<std::size_t>(3, literal.size());
    unsigned code = '\\';
    const auto digits = literal.substr(0, length);
    std::from_chars(digits.data(), digits.data() + digits.size(), code, 8);
    literal.remove_prefix(length);
    value.append(1, static_cast<char>(code)).append(take_until(literal, '\\'));
  }
  return value;
}

/// The flags for what is between a call's braces.
inline std::string flags_for(std::string_view members) {
  std::string flags;
  std::string flag;
  while (!members.empty()) {
    if (members.starts_with('"')) {
      flags += flag + as_word(take_string(members));
    } else if (members.starts_with('.')) {
      flag = as_word("--" + std::string(take_until(members, ' ').substr(1)));
    } else if (const auto digits = members.substr(0, members.find_first_not_of("0123456789"));
               !digits.empty()) {
      flags += flag + as_word(digits);
      members.remove_prefix(digits.size());
    } else {
      members.remove_prefix(1);
    }
  }
  return flags;
}

/// Advice comes after the paths that a warning quotes, so it is looked for from the end, and no
/// further back than a quote.
inline std::string with_command_lines(std::string warning, const std::string& sandbox) {
  constexpr std::string_view start = "Workspace::";
  std::string shown;
  for (auto at = warning.rfind(start); at != std::string::npos; at = warning.rfind(start)) {
    const auto call = std::string_view(warning).substr(at + start.size());
    const auto verb = leading_identifier(call);
    const auto end = call.find("})");
    const bool is_call = call.substr(verb.size()).starts_with("({") && end != call.npos &&
                         call.find('\'') == call.npos;
    if (!is_call) break;
    const auto flags = flags_for(call.substr(verb.size() + 2, end - verb.size() - 2));
    shown.insert(0, "`sandsync " + std::string(verb) + sandbox + flags + "`" +
                        std::string(call.substr(end + 2)));
    warning.resize(at);
  }
  return warning + shown;
}

/// A report in the command's words.
inline Report for_command(Report report, const Arguments& arguments, const Sandbox& sandbox) {
  report = with_flag_names(std::move(report));
  for (auto& warning : report.warnings)
    warning = with_command_lines(std::move(warning), sandbox_words(arguments, sandbox));
  return report;
}

inline Error for_command(const Error& error, const Arguments& arguments, const Sandbox& sandbox) {
  auto details = error.details();
  details.report = for_command(std::move(details.report), arguments, sandbox);
  return {error.errc(), error.message(), std::move(details)};
}

/// Makes one call on a workspace, and puts its report, or its error's, in the command's words.
template <class Call>
Report in_commands_words(const Arguments& arguments, const Sandbox& sandbox, Call call) {
  try {
    return for_command(call(), arguments, sandbox);
  } catch (const Error& error) {
    throw for_command(error, arguments, sandbox);
  }
}

}  // namespace sandsync::cli
