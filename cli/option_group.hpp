#pragma once

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "arguments.hpp"
#include "values.hpp"

namespace sandsync::cli {

struct Parser : CLI::App {
  std::map<std::string, Words> choices;  ///< By an option's name, for completion.
};

/// Declares options under one heading of the help. Each takes exactly one word, as text, so that
/// none swallows an operand and CLI11 converts nothing. The last of a repeated option counts.
class OptionGroup {
 public:
  /// An option's names, what its value is called, and its help.
  struct Spec {
    const char* names;
    const char* value;
    const char* help;
  };

  OptionGroup(Parser& app, const char* heading) : app_(app), heading_(heading) {}

  void flag(const char* names, const char* help, bool& value) {
    app_.add_flag_callback(
            names, [&value] { value = true; }, help)
        ->disable_flag_override()
        ->group(heading_);
  }

  template <class Text>
  void text(const Spec& spec, Text& value) {
    add(spec, [&value](Word, Word word) { value = word; });
  }

  void list(const Spec& spec, Words& values) {
    add(spec, [&values](Word, Word word) { values.push_back(word); });
  }

  void pairs(const Spec& spec, Pairs& values) {
    add(spec, [&values, form = spec.value](Word name, Word word) {
      values.push_back(pair_value(name, word, form));
    });
  }

  void choice(const Spec& spec, Words choices, std::string& value) {
    app_.choices[spec.names] = choices;
    add(spec, [&value, choices = std::move(choices)](Word name, Word word) {
      if (std::find(choices.begin(), choices.end(), word) == choices.end()) {
        std::string wanted;
        for (const auto& choice : choices) wanted += (wanted.empty() ? "one of " : ", ") + choice;
        refuse_value(name, word, wanted);
      }
      value = word;
    });
  }

  template <class Size>
  void size(const Spec& spec, Size& value) {
    add(spec, [&value](Word name, Word word) { value = size_value(name, word); });
  }

  void duration(const Spec& spec, std::optional<Duration>& value) {
    add(spec, [&value](Word name, Word word) { value = duration_value(name, word); });
  }

  template <class Count>
  void count(const Spec& spec, unsigned least, unsigned most, Count& value) {
    add(spec, [&value, least, most](Word name, Word word) {
      value = static_cast<unsigned>(count_value(name, word, least, most));
    });
  }

  void revision(const Spec& spec, std::optional<RevisionNumber>& value) {
    add(spec, [&value](Word name, Word word) { value = revision_value(name, word); });
  }

 private:
  using Word = const std::string&;

  void add(const Spec& spec, std::function<void(Word name, Word word)> take) {
    const std::string names = spec.names;
    const auto each = [&app = app_, take = std::move(take),
                       name = names.substr(names.rfind(',') + 1),
                       value = spec.value](const CLI::results_t& words) {
      for (const auto& word : words) {
        // An unset shell variable must not turn `--to-dir "$X"` into a plain restore.
        if (word.empty()) refuse(name + " needs " + value + ", and got an empty word");
        if (word.starts_with("--") && app.get_option_no_throw(word) != nullptr) {
          refuse(name + " needs " + value + ", and got the option " + word);
        }
        take(name, word);
      }
      return true;
    };
    app_.add_option(names, each, spec.help)
        ->type_name(spec.value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->group(heading_);
  }

  Parser& app_;
  const char* heading_;
};

}  // namespace sandsync::cli
