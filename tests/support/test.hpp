#pragma once

#include <sys/wait.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <random>
#include <sstream>
#include <string>

#include "sandsync/detail/os/temp.hpp"
#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/protocol/error.hpp"
#include "support/not_run.hpp"

namespace sandsync {

/// Lets BOOST_TEST print a code.
inline std::ostream& operator<<(std::ostream& stream, Errc code) {
  return stream << to_string(code);
}

}  // namespace sandsync

namespace sandsync::test {

using detail::TempDir;

/// Runs a bash script in `directory`; returns its status and its output without final newlines.
inline std::pair<int, std::string> try_sh(const std::string& directory, const std::string& script) {
  const auto command = "cd " + shell_quote(directory) + " && exec bash -ec " + shell_quote(script);
  FILE* pipe = ::popen(command.c_str(), "re");
  if (pipe == nullptr) detail::fail_io("run", script);
  std::string output;
  std::array<char, 4096> buffer{};
  while (const auto count = std::fread(buffer.data(), 1, buffer.size(), pipe)) {
    output.append(buffer.data(), count);
  }
  const int status = ::pclose(pipe);
  output.erase(output.find_last_not_of('\n') + 1);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), output};
}

/// As `try_sh`, for a script that must succeed.
inline std::string sh(const std::string& directory, const std::string& script) {
  auto [status, output] = try_sh(directory, script);
  BOOST_REQUIRE_MESSAGE(status == 0, "status " << status << " from: " << script << "\n" << output);
  return output;
}

inline void write_file(const std::string& path, std::string_view content) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  std::ofstream file(path, std::ios::binary);
  BOOST_REQUIRE_MESSAGE(file << content << std::flush, "cannot write " << path);
}

inline std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  BOOST_REQUIRE_MESSAGE(file.is_open(), "cannot read " << path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

inline std::string random_bytes(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string bytes(size + 8, '\0');
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

/// The `Error` that `action` must throw.
inline Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  BOOST_FAIL("no error was thrown");
  std::abort();
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Use as `if (!have_tool("busybox")) return;`.
inline bool have_tool(const std::string& program) {
  return available(try_sh("/", "PATH=$PATH:/usr/sbin; command -v " + program).first == 0, program);
}

}  // namespace sandsync::test
