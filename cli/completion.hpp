#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "help.hpp"
#include "sandsync/protocol/shell.hpp"
#include "text.hpp"

// Completion scripts, made from the commands and their options.
namespace sandsync::cli {

using Commands = std::span<const CommandHelp>;

inline bool takes_path(const OptionHelp& option) {
  const Words names{"FILE", "KEY", "DIR", "SUBDIR", "SUBTREE", "PATH", "GLOB", "PATTERN"};
  return std::ranges::count(names, option.value) != 0;
}

/// The first clause of its description.
inline std::string summary_of(const VerbHelp& verb) {
  return std::string(verb.description.substr(0, verb.description.find_first_of(",.:\n")));
}

/// The commands' first words, each with its summary.
inline Pairs first_words(Commands commands) {
  Pairs words;
  for (const auto& [verb, options] : commands) {
    const std::string word(verb.name.substr(0, verb.name.find(' ')));
    if (words.empty() || words.back().first != word) words.emplace_back(word, summary_of(verb));
  }
  return words;
}

inline std::string bash_completion(Commands commands) {
  std::string names = "help";
  for (const auto& [word, summary] : first_words(commands)) names += " " + word;
  std::string options;
  std::string values;
  for (const auto& [verb, all] : commands) {
    const auto name = shell_quote(verb.name);
    options += "    " + name + ") words='";
    Words paths;
    Words texts;
    for (const auto& option : all) {
      options += option.name + " ";
      auto pattern = name + ":" + option.name +
                     (option.letter.empty() ? "" : "|" + name + ":" + option.letter);
      if (!option.choices.empty()) {
        values += "    " + pattern + ") words='" + joined(option.choices) + "' ;;\n";
      } else if (!option.value.empty()) {
        (takes_path(option) ? paths : texts).push_back(std::move(pattern));
      }
    }
    options += "' ;;\n";
    if (!paths.empty()) values += "    " + joined(paths, "|") + ") return 0 ;;\n";
    if (!texts.empty()) values += "    " + joined(texts, "|") + ") words=' ' ;;\n";
  }
  return R"sh(_sandsync() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} verb=${COMP_WORDS[1]}
  local words='' at
  COMPREPLY=()
  for ((at = 1; at < COMP_CWORD; at++)); do
    if [[ ${COMP_WORDS[at]} == -- ]]; then return 0; fi
  done
  if [[ $word == = ]]; then word=''; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if [[ $verb == state ]] && ((COMP_CWORD > 2)); then verb="state ${COMP_WORDS[2]}"; fi
  case $verb:$before in
    help:help) words=')sh" +
         names + R"sh(' ;;
    state:state) words='list remove' ;;
    completion:completion) words='bash zsh fish' ;;
)sh" + values +
         R"sh(  esac
  if ((COMP_CWORD == 1)); then words=')sh" +
         names + R"sh( --help --version'; fi
  if [[ -z $words && $word == -* ]]; then case $verb in
)sh" + options +
         R"sh(  esac; fi
  if [[ -z $words ]]; then return 0; fi
  compopt +o default 2>/dev/null || :
  COMPREPLY=($(compgen -W "$words" -- "$word" || :))
}
complete -o default -F _sandsync sandsync
)sh";
}

/// An option as `_arguments` takes it.
inline std::string zsh_spec(const OptionHelp& option, const std::string& name) {
  const auto escaped = [](const std::string& text) {
    std::string safe;
    for (const char byte : text)
      safe.append(byte == '[' || byte == ']' || byte == ':' ? "\\" : "") += byte;
    return safe;
  };
  const auto help = "[" + escaped(option.help) + "]";
  if (option.value.empty()) return shell_quote(name + help);
  std::string action = takes_path(option) ? "_files" : " ";
  if (!option.choices.empty()) action = "(" + joined(option.choices) + ")";
  return shell_quote("*" + name + (name == option.name ? "=" : "+") + help + ":" +
                     escaped(option.value) + ":" + action);
}

inline std::string zsh_completion(Commands commands) {
  std::string names;
  for (const auto& [word, summary] : first_words(commands))
    names += "    " + shell_quote(word + ":" + summary) + "\n";
  std::string cases;
  for (const auto& [verb, options] : commands) {
    cases += "    " + shell_quote(verb.name) + ") _arguments -S";
    for (const auto& option : options) {
      cases += " \\\n      " + zsh_spec(option, option.name);
      if (!option.letter.empty()) cases += " " + zsh_spec(option, option.letter);
    }
    cases +=
        verb.verb == Verb::completion ? " '1:shell:(bash zsh fish)' ;;\n" : " '*:path:_files' ;;\n";
  }
  return R"sh(#compdef sandsync
_sandsync() {
  local verb=$words[2]
  local -a verbs=(
)sh" + names +
         R"sh(  )
  if ((CURRENT == 2)) || [[ $verb == help ]]; then _describe command verbs; return; fi
  if [[ $verb == state ]]; then
    if ((CURRENT == 3)); then compadd list remove; return; fi
    verb="state $words[3]"
    shift words; ((CURRENT--))
  fi
  shift words; ((CURRENT--))
  case $verb in
)sh" + cases +
         R"sh(  esac
}
if [[ $funcstack[1] == _sandsync ]]; then _sandsync "$@"; else compdef _sandsync sandsync; fi
)sh";
}

inline std::string fish_completion(Commands commands) {
  std::string text = R"sh(function __sandsync_is
    set -l words (commandline -opc)
    not contains -- -- $words; and string match -q -- "$argv *" "$words[2..] "
end
function __sandsync_at
    set -l words (commandline -opc)
    set -e words[1]
    test "$words" = "$argv"
end
complete -c sandsync -n '__sandsync_at state' -f -a 'list remove'
complete -c sandsync -n '__sandsync_at completion' -f -a 'bash zsh fish'
)sh";
  for (const auto& [word, summary] : first_words(commands)) {
    text += "complete -c sandsync -n '__sandsync_at; or __sandsync_at help' -f -a " + word +
            " -d " + shell_quote(summary) + "\n";
  }
  for (const auto& [verb, options] : commands) {
    for (const auto& option : options) {
      text += "complete -c sandsync -n '__sandsync_is " + std::string(verb.name) + "' -l " +
              option.name.substr(2);
      if (!option.letter.empty()) text += " -s " + option.letter.substr(1);
      if (!option.value.empty()) text += takes_path(option) ? " -r" : " -x";
      if (!option.choices.empty()) text += " -a '" + joined(option.choices) + "'";
      text += " -d " + shell_quote(option.help) + "\n";
    }
  }
  return text;
}

}  // namespace sandsync::cli
