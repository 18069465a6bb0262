#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "help.hpp"
#include "text.hpp"

// The manual page, made from the help.
namespace sandsync::cli {

/// Lines of text that roff shows as they are typed.
inline std::string roff(std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    lines += "\\&";
    for (const char byte : take_until(text, '\n')) {
      switch (byte) {
        case '\\': lines += "\\e"; break;
        case '-': lines += "\\-"; break;
        case '\'': lines += "\\(aq"; break;
        case '~': lines += "\\(ti"; break;
        default: lines += byte;
      }
    }
    lines += "\n";
  }
  return lines;
}

inline std::string roff_block(std::string_view text) { return ".PP\n.nf\n" + roff(text) + ".fi\n"; }

/// Each option once, under its heading.
inline std::string manual_options(std::span<const CommandHelp> commands) {
  Words groups;
  std::vector<OptionHelp> options;
  for (const auto& command : commands) {
    for (const auto& option : command.options) {
      if (std::ranges::count(groups, option.group) == 0) groups.push_back(option.group);
      if (std::ranges::count(options, option) == 0) options.push_back(option);
    }
  }
  std::string text;
  for (const auto& group : groups) {
    text += ".SS\n" + roff(group);
    for (const auto& option : options) {
      if (option.group != group) continue;
      Words takers;
      for (const auto& [verb, all] : commands) {
        if (std::ranges::count(all, option) != 0) takers.emplace_back(verb.name);
      }
      text += ".TP\n.B " +
              roff((option.letter.empty() ? "" : option.letter + ", ") + option.name + " " +
                   option.value) +
              roff(option.help);
      if (takers.size() <= commands.size() / 2 + 2) text += roff("(" + joined(takers, ", ") + ")");
    }
  }
  return text;
}

inline std::string manual_page(std::span<const CommandHelp> commands, const std::string& version) {
  std::string text = R"(.TH SANDSYNC 1 "" "sandsync )" + version + R"(" "User Commands"
.nh
.ad l
.SH NAME
sandsync \- move a workspace into a sandbox, and bring its work back
.SH SYNOPSIS
.nf
)";
  for (const auto& command : commands) text += roff(usage_of(command.verb));
  text += ".fi\n.SH DESCRIPTION\n" + roff(overview.substr(0, overview.find('\n'))) +
          roff(short_form_help) + roff_block(target_help) + ".SH COMMANDS\n";
  for (const auto& [verb, options] : commands)
    text += ".SS\n" + roff(usage_of(verb)) + roff(verb.description) + roff_block(verb.examples);
  return text + ".SH OPTIONS\nDefaults are in square brackets.\n" + manual_options(commands) +
         R"(.SH EXIT STATUS
0 done; 1 failed, nothing lost; 2 wrong usage; 3 conflicts.
The status of run is that of its command, or 125 when the sync failed.
.SH FILES
.TP
.I $XDG_STATE_HOME/sandsync
Saved state and revisions; by default under \(ti/.local/state.
.TP
.I .sandsyncignore
In DIR: patterns that neither travel nor get deleted, in gitignore syntax.
)";
}

}  // namespace sandsync::cli
