#pragma once

#include "../../cli/secrets.hpp"
#include "../../cli/split_words.hpp"
#include "archive_targets.hpp"
#include "sandsync/detail/git/repo/lfs.hpp"
#include "sandsync/detail/git/repo/pack_check.hpp"
#include "sandsync/detail/ignore/exclude_file.hpp"
#include "sandsync/detail/ignore/prune.hpp"
#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/detail/ssh/known_hosts.hpp"
#include "sandsync/detail/store/aws_profile.hpp"
#include "sandsync/detail/store/s3_xml.hpp"
#include "sandsync/detail/tree/journal.hpp"
#include "sandsync/detail/tree/state.hpp"
#include "sandsync/json.hpp"

namespace sandsync::fuzz {

/// The path of a temporary file that holds `bytes` until the next call.
inline std::string in_a_file(std::string_view bytes) {
  static const TempDir directory;
  auto path = directory / "input";
  write_all(Fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)), bytes, path);
  return path;
}

/// A record's checksum is added afterwards, or no mutation would get past it.
template <class Record>
std::string without_checksum(const Record& record) {
  const auto bytes = record.serialize();
  return bytes.substr(0, bytes.size() - record_checksum("").size());
}

template <class Record>
void read_record(std::string_view input) {
  const auto saved = Record::parse(std::string(input) + record_checksum(input), "file").serialize();
  require(Record::parse(saved, "file").serialize() == saved, "a record reads as it was written");
}

inline void read_aws_file(std::string_view input) {
  for (const auto& [section, settings] : parse_aws_file(input, "file")) {
    for (const auto& [name, value] : settings)
      require(value == without_blanks(value) && value.find('\n') == value.npos,
              "a value is one trimmed line");
  }
}

inline Inputs aws_file_seeds() {
  return {"[default]\nregion = a\n# b\n[profile \"c d\"]\r\ns3 =\r\n  endpoint_url = http://e\r\n"};
}

inline Content some_content() {
  return {.kind = EntryKind::file, .hashed = true, .mode = 0644, .size = 1, .digest = sha256("a")};
}

inline Inputs journal_seeds() {
  return {without_checksum(
      Journal{.id = "id", .actions = {{.path = "a", .after = some_content(), .mtime = 1}}})};
}

inline Inputs state_seeds() {
  const Manifest entries{{.path = "d/a", .content = some_content()}, {.path = "d/b"}};
  State state{.marker = {.token = "token", .listing = 2},
              .selection = {.exclude = {"*.log"}},
              .baseline = entries,
              .pending = entries};
  state.rules = {.inner = {{"d", Patterns({"*.o"})}},
                 .outer = {{"", Patterns({"x"}, true)}, {"d", {}}}};
  state.ignore_texts[sha256("a")] = "build/\n";
  state.blocks[sha256("a")] = {sha256("block")};
  return {without_checksum(state)};
}

inline Inputs pattern_seeds() {
  return {"build/a.o\n*.o\n!keep.o\nbuild/\n!x\n",
          "src/a.o\n*.o\n!/src/**/k?ep[[:digit:]a-f]\r\nbuild/ \n\\#x",
          std::string("a\n\xFF\xFE"
                      "a\0\n\0",
                      8)};
}

/// The first line is a path, and the rest an ignore file.
inline void read_patterns(std::string_view input) {
  const auto path = normal_path("./" + std::string(take_until(input, '\n'))).value_or("a");
  const Patterns patterns(pattern_lines(input));
  require(!patterns.covers(path, true) || patterns.covers(path + "/x", false),
          "an ignored directory hides what it holds");
  std::size_t size = 0;
  for (const auto& word : prune_tests({{"", patterns}}, {path}, {})) size += word.size() + 1;
  require(size <= 8192, "the tests for find fit in 8 KB");
  const auto lines = parse_exclude_file(input).value_or(std::vector<std::string>());
  const std::vector<std::string> before{"*.o", "!keep.o", "build/"};
  require(releases_excluded(before, lines) || !Patterns(before).covers(path, false) ||
              Patterns(lines).covers(path, false),
          "an exclude file that is let through keeps home all that the old one did");
}

inline Inputs operation_seeds() {
  const std::vector<SandboxSyncOperation> operations{
      {.id = "id",
       .files = {{.source_path = "/\xFF", .target_path = "/b", .mode = 0600, .exclude = {"*.o"}}},
       .post_upload = {{.command = "make", .cwd = "/b", .timeout = Duration(5)}}}};
  return {json::write(operations), "\xEF\xBB\xBF" + json::write(operations)};
}

inline void read_operations(std::string_view input) {
  const auto text = json::write(json::read_operations(input));
  require(is_utf8(text), "what is written is UTF-8");
  require(json::write(json::read_operations(text)) == text, "operations read as they were written");
}

inline Inputs word_seeds() { return {R"(docker exec -i 'a b' "c\"$" d\ e)"}; }

inline void read_words(std::string_view input) {
  const auto words = cli::split_words(input);
  std::string line;
  for (const auto& word : words) line += shell_quote(word) + " ";
  require(cli::split_words(line) == words, "splitting undoes quoting");
}

inline Inputs secret_seeds() {
  return {"env A=b API_KEY=c", "--token d", "-H Authorization: e", "URL=ssh://f:g@host/h", "sk-i"};
}

inline void read_secrets(std::string_view input) {
  const std::string word(input);
  const cli::Words words{word, word + " TOKEN=x" + word, "--password", "x" + word};
  const auto masked = cli::without_secrets(words);
  require(masked[0] == word || masked[0].starts_with("secret-"), "a word stays, or goes whole");
  require(masked[1].starts_with("secret-"), "no text around a setting hides it");
  require(masked[3].starts_with("secret-"), "the value of a secret option is masked");
}

inline std::string some_host_key() { return ssh_string("ssh-ed25519") + ssh_string("key"); }

inline Inputs known_hosts_seeds() {
  const auto key = " ssh-ed25519 " + base64_encode(some_host_key()) + "\n";
  return {"# comment\n|1|c2FsdA==|aGFzaA==" + key + "@revoked [b]:2" + key + "@cert-authority *" +
          key + "b?x,*,!other" + key};
}

inline void read_known_hosts(std::string_view input) {
  const SshOptions options{.host = "box", .known_hosts_files = {in_a_file(input)}};
  HostTrust(options).check(some_host_key());
  require(input.find("ssh-ed25519") != std::string_view::npos, "only a listed key is trusted");
}

inline Inputs xml_seeds() { return {"<R><Contents><Key>a&amp;&#x41;&#66;</Key></Contents></R>"}; }

inline void read_xml(std::string_view input) {
  require(element_text(xml_element("Key", input), "Key") == input, "reading undoes escaping");
  while (const auto item = take_element(input, "Contents")) {
    require(element_text(*item, "Key").size() <= item->size(), "an entity does not expand");
  }
}

inline Inputs lfs_pointer_seeds() {
  return {"version https://git-lfs.github.com/spec/v1\noid sha256:" + std::string(64, 'a') +
          "\nsize 12\n"};
}

inline void read_lfs_pointer(std::string_view input) {
  const auto object = detail::git::parse_lfs_pointer(input);
  if (!object) return;
  const auto path = detail::git::lfs_object_path(*object);
  require(path.size() == 78 && detail::normal_path(path) == path, "it lies in the store");
}

inline Inputs pack_seeds() {
  const std::string header("PACK\0\0\0\2\0\0\0\2", 12);
  // zlib's stored form of the two bytes 1, 1: as a blob, and as a delta's two sizes.
  const std::string stream("\x78\x01\x01\x02\x00\xFD\xFF\x01\x01\x00\x05\x00\x03", 13);
  return {header + '\x32' + stream + "\x62\x0E" + stream};
}

inline void read_pack(std::string_view input) {
  const Fd file(::open(in_a_file(input).c_str(), O_RDONLY | O_CLOEXEC));
  require(detail::git::PackCheck(file, 20, {}).run() < input.size(), "each object takes room");
}

}  // namespace sandsync::fuzz
