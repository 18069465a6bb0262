#include <algorithm>
#include <string>

#include "arguments.hpp"
#include "completion.hpp"
#include "help.hpp"
#include "manual.hpp"
#include "options.hpp"
#include "recall.hpp"

namespace sandsync::cli {
namespace {

using WordSpan = std::span<const std::string>;

/// What a harness needs to get its report even when the rest of the line is wrong.
OutputArguments glimpse_output(WordSpan words) {
  OutputArguments output;
  for (std::size_t at = 0; at < words.size() && words[at] != "--"; ++at) {
    std::string_view word = words[at];
    const auto name = take_until(word, '=');
    if (name == "--json") output.json = true;
    if (name != "--report") continue;
    const bool is_next = word.empty() && at + 1 < words.size() && !words[at + 1].starts_with('-');
    output.report = is_next ? words[at + 1] : std::string(word);
  }
  return output;
}

/// Removes the command's name from `words`.
const VerbHelp& take_verb(WordSpan& words) {
  std::string name = words.front();
  words = words.subspan(1);
  if (name == "state") {
    const bool named = !words.empty() && !words.front().starts_with('-');
    name += " " + (named ? words.front() : "list");
    words = words.subspan(named ? 1 : 0);
  }
  for (const auto& verb : verbs) {
    if (verb.name == name) return verb;
  }
  refuse(in_quotes(name) + " is not a command; 'sandsync --help' lists them");
}

/// The parser of a command's options, which fills `arguments`.
void set_up(Parser& app, Arguments& arguments) {
  app.set_help_flag();
  app.allow_extras();
  add_options(app, arguments);
}

std::string help_text(const VerbHelp& verb) {
  Arguments unused{.verb = verb.verb};
  Parser app;
  set_up(app, unused);
  CLI::Formatter formatter;
  formatter.column_width(31);
  const bool has_target = verb.operands.find("TARGET") != std::string_view::npos;
  auto groups = formatter.make_groups(&app, CLI::AppFormatMode::Normal);
  for (std::size_t at = 0; (at = groups.find("\n\n\n", at)) != std::string::npos;)
    groups.erase(at, 1);
  return "Usage: " + usage_of(verb) + "\n\n" + std::string(verb.description) + "\n\nExamples:\n" +
         std::string(verb.examples) + "\n" + (has_target ? "\n" + std::string(target_help) : "") +
         (is_on_workspace(verb.verb) ? "\n" + std::string(short_form_help) : "") + groups;
}

[[noreturn]] void refuse_usage(const VerbHelp& verb, const std::string& cause) {
  refuse(cause + "; usage: " + usage_of(verb));
}

[[noreturn]] void refuse_terminal_flag(const std::string& word) {
  refuse(word +
         " is not an option; 'run --tty' gives the command a terminal, and 'run --stdin' passes "
         "input on");
}

/// The parser would take -it for a key file named t.
void check_for_terminal_flag(const CLI::App& app, WordSpan words) {
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (words[at] == "-it") refuse_terminal_flag(words[at]);
    const auto* option = words[at].starts_with('-') ? app.get_option_no_throw(words[at]) : nullptr;
    if (option != nullptr && option->get_expected_min() != 0) ++at;
  }
}

/// What CLI11 left over, none of which may look like an option.
Words operands_of(const CLI::App& app, const VerbHelp& verb) {
  auto operands = app.remaining();
  for (const auto& word : operands) {
    if (word.size() < 2 || word[0] != '-') continue;
    const std::string name(verb.name);
    if (verb.verb == Verb::run && operands.size() > 2 && &word > &operands[2]) break;
    if (word == "-t" || word == "-ti") refuse_terminal_flag(word);
    refuse(name + " has no option " + in_quotes(word.substr(0, word.find('='))) + "; 'sandsync " +
           name + " --help' lists them");
  }
  return operands;
}

void assign_operands(const VerbHelp& verb, Words operands, Arguments& arguments) {
  using enum Verb;
  if (verb.verb == state_remove) {
    arguments.state.entries = std::move(operands);
    return;
  }
  const bool alone = is_any(verb.verb, {doctor, state_list});
  const std::size_t most = alone ? 1 : 2;
  const bool last_is_optional = verb.verb == state_list || !arguments.targets_file.empty();
  if (operands.size() + (last_is_optional ? 1 : 0) < most) {
    refuse_usage(verb, "an operand is missing");
  }
  if (operands.size() > most && !is_any(verb.verb, {stage, diff, restore})) {
    refuse_usage(verb, verb.verb == run && arguments.run.command.empty()
                           ? "the command must follow '--'"
                           : in_quotes(operands[most]) + " is one operand too many");
  }
  if (verb.verb == pull) std::swap(operands[0], operands[1]);
  if (verb.verb != doctor && !operands.empty()) {
    arguments.path = operands.front();
    operands.erase(operands.begin());
  }
  arguments.targets = std::move(operands);
}

void check_combinations(const VerbHelp& verb, const Arguments& arguments) {
  const auto exclusive = [](bool first, bool second, const std::string& names) {
    if (first && second) refuse(names + " cannot be used together");
  };
  const auto& restore = arguments.restore;
  exclusive(arguments.replace, arguments.stage.attach, "--replace and --attach");
  exclusive(!restore.to_dir.empty(), !restore.to_ref.empty(), "--to-dir and --to-ref");
  exclusive(!restore.to_dir.empty(), arguments.run.checkpoint.has_value(),
            "--to-dir and --checkpoint");
  exclusive(arguments.run.watch, arguments.run.checkpoint.has_value(), "--watch and --checkpoint");
  exclusive(arguments.run.watch, !restore.to_dir.empty(), "--watch and --to-dir");
  exclusive(arguments.run.watch, !restore.to_ref.empty(), "--watch and --to-ref");
  exclusive(arguments.run.input || arguments.run.tty, reads_a_file_from_stdin(arguments),
            std::string(arguments.run.tty ? "--tty" : "--stdin") + " and the file '-'");
  exclusive(arguments.channel.binary, arguments.channel.no_stdin, "--binary and --no-stdin");
  if (verb.verb == Verb::run && arguments.run.command.empty()) {
    refuse_usage(verb, "the command is missing");
  }
  exclusive(arguments.stage.from.has_value(), arguments.stage.assets_only,
            "--from and --assets-only");
  if (verb.verb == Verb::rewind && !restore.revision) refuse_usage(verb, "--to is missing");
  if (verb.verb == Verb::resolve && restore.take.empty()) refuse_usage(verb, "--take is missing");
  if (verb.verb == Verb::apply && arguments.source_roots.empty()) {
    refuse_usage(verb, "--source-root is missing");
  }
  for (const auto& [name, value] : arguments.run.env) {
    if (leading_identifier(name) != name || (name[0] >= '0' && name[0] <= '9')) {
      refuse_value("--env", name, "a valid variable name");
    }
  }
}

/// Of an option that is given twice with one value, the later is kept.
Pairs shared_options(const CLI::App& app) {
  Pairs given;
  for (const CLI::Option* option : app.get_options()) {
    const auto name = option->get_name();
    const auto& group = option->get_group();
    if (name != "--state" && name != "--runtime-dir" && group != "SSH" &&
        group != "Reaching the sandbox" && !group.starts_with("What PREFIX")) {
      continue;
    }
    for (const auto& value : option->results()) {
      const std::pair one(name, option->get_expected_min() != 0 ? value : "");
      std::erase(given, one);
      given.push_back(one);
    }
  }
  return given;
}

/// CLI11 wants the words last first.
void run_parser(CLI::App& app, const VerbHelp& verb, WordSpan words) {
  try {
    app.parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    throw;
  } catch (const CLI::ParseError& error) {
    const std::string text = error.what();
    auto cause = text;
    if (text.ends_with(" missing")) cause = text.substr(0, text.find(':')) + " needs a value";
    if (text.ends_with(" override"))
      cause = "--" + text.substr(0, text.find(' ')) + " takes no value";
    refuse(cause + "; see 'sandsync " + std::string(verb.name) + " --help'");
  }
}

std::vector<CommandHelp> every_command() {
  std::vector<CommandHelp> commands;
  for (const auto& verb : verbs) {
    Arguments unused{.verb = verb.verb};
    Parser app;
    set_up(app, unused);
    auto& options = commands.emplace_back(CommandHelp{.verb = verb}).options;
    for (const CLI::Option* option : app.get_options()) {
      const auto& letters = option->get_snames();
      options.push_back({.name = option->get_name(),
                         .letter = letters.empty() ? "" : "-" + letters.front(),
                         .value = option->get_expected_min() == 0 ? "" : option->get_type_name(),
                         .help = option->get_description(),
                         .group = option->get_group(),
                         .choices = app.choices[option->get_name()]});
    }
  }
  return commands;
}

std::string generated_text(const VerbHelp& verb, const Words& operands) {
  if (verb.verb == Verb::manual) {
    if (!operands.empty()) refuse_usage(verb, "it takes no operand");
    return manual_page(every_command(), SANDSYNC_VERSION);
  }
  if (operands == Words{"bash"}) return bash_completion(every_command());
  if (operands == Words{"zsh"}) return zsh_completion(every_command());
  if (operands == Words{"fish"}) return fish_completion(every_command());
  refuse_usage(verb, "name one of the three shells");
}

/// Sets `arguments` afresh from the options, and returns the operands. Throws `CallForHelp`.
Words read_options(const VerbHelp& verb, WordSpan words, Arguments& arguments) {
  arguments = {.verb = verb.verb, .output = arguments.output};
  Parser app;
  set_up(app, arguments);

  // What follows `--` never meets the parser, so that it stays text.
  const auto dashes = std::find(words.begin(), words.end(), "--");
  const Words tail(dashes + (dashes != words.end() ? 1 : 0), words.end());
  check_for_terminal_flag(app, {words.begin(), dashes});
  run_parser(app, verb, {words.begin(), dashes});
  arguments.shared_options = shared_options(app);
  auto operands = operands_of(app, verb);
  auto& rest = verb.verb == Verb::run ? arguments.run.command : operands;
  rest.insert(rest.end(), tail.begin(), tail.end());
  if (std::ranges::count(operands, "") != 0) refuse_usage(verb, "an operand is empty");
  return operands;
}

/// Reads the options again, after those that a stage remembered, and returns DIR and TARGET.
Words recall_operands(const VerbHelp& verb, WordSpan words, const Words& operands,
                      Arguments& arguments) {
  if (verb.verb == Verb::run && !operands.empty() && arguments.run.command.empty())
    refuse_usage(verb, "the command must follow '--'");
  const auto saved = recall_sandbox(arguments, operands.empty() ? "" : operands.front());
  if (!saved) {
    refuse_usage(verb, "an operand is missing, and no stage from " +
                           (operands.empty() ? "here" : in_quotes(operands.front())) + " is known");
  }
  Words all(saved->connection.begin() + 1, saved->connection.end());
  // Most prefixes work from anywhere, and nothing at the root is the sandbox's.
  const auto start = std::ranges::find(all, "--exec-dir");
  if (all.end() - start > 1 && ::access(start[1].c_str(), X_OK) != 0) start[1] = "/";
  all.insert(all.end(), {"--id", saved->sandbox_id});
  all.insert(all.end(), words.begin(), words.end());
  read_options(verb, all, arguments);
  arguments.is_recalled = true;
  return {saved->host_dir, saved->connection.front()};
}

std::optional<std::string> parse_verb(WordSpan words, Arguments& arguments, bool wants_help) {
  const auto& verb = take_verb(words);
  arguments.verb = verb.verb;
  if (wants_help) return help_text(verb);
  Words operands;
  try {
    operands = read_options(verb, words, arguments);
  } catch (const CLI::CallForHelp&) {
    return help_text(verb);
  }
  if (is_any(verb.verb, {Verb::completion, Verb::manual})) return generated_text(verb, operands);
  if (verb.verb == Verb::serve) {
    if (!operands.empty()) refuse_usage(verb, "it takes no operand");
    if (!arguments.stdio) refuse_usage(verb, "--stdio is missing");
    return std::nullopt;
  }
  if (is_on_workspace(verb.verb) && operands.size() < 2 && arguments.targets_file.empty())
    operands = recall_operands(verb, words, operands, arguments);
  assign_operands(verb, std::move(operands), arguments);
  check_combinations(verb, arguments);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> parse(WordSpan words, Arguments& arguments) {
  arguments.output = glimpse_output(words);
  if (words.empty()) refuse("no command was given; 'sandsync --help' lists them");
  const auto& first = words.front();
  if (first == "--version" || first == "-V") return "sandsync " SANDSYNC_VERSION "\n";
  const bool wants_help = first == "--help" || first == "-h" || first == "help";
  if (wants_help && words.size() == 1) return std::string(overview);
  if (!wants_help && first.starts_with('-')) {
    refuse("options go after the command, as in 'sandsync stage DIR TARGET " + first + "'");
  }
  return parse_verb(words.subspan(wants_help ? 1 : 0), arguments, wants_help);
}

}  // namespace sandsync::cli
