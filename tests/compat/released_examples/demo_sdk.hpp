#pragma once

#include <filesystem>
#include <fstream>
#include <iostream>
#include <sandsync/sandsync.hpp>
#include <sstream>
#include <string>

// A stand-in for a sandbox provider's SDK, so that the examples run anywhere. Its sandbox is this
// machine.
struct Sdk {
  struct Reply {
    int code;
    std::string out;
    std::string err;
  };

  [[nodiscard]] Reply exec(const std::string& command) const {
    const auto result = shell.exec({.command = command});
    return {result.status, result.out, result.err};
  }

  static void copy_file(const std::string& from, const std::string& to) {
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing);
  }

  std::string id = "demo";
  std::string home = std::filesystem::absolute("sandbox");
  sandsync::ProcessRunner shell;
};

inline void write_file(const std::filesystem::path& path, const std::string& content) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << content;
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}
