#pragma once

#include <filesystem>
#include <optional>
#include <sandsync/toolkit.hpp>
#include <string>
#include <vector>

namespace sandsync::test {

/// A provider whose sandboxes are the directories in `parent`.
inline SandboxFactory directory_factory(const std::filesystem::path& parent) {
  namespace fs = std::filesystem;
  const auto top = fs::absolute(parent);
  const auto open = [=](const std::string& id) {
    return Sandbox<>(LocalTransport(), {.root = top / id});
  };
  const auto create = [=](const SandboxSpec& spec) {
    fs::create_directories(top / spec.id);
    return open(spec.id);
  };
  const auto find = [=](const std::string& id) {
    return fs::exists(top / id) ? std::optional(open(id)) : std::nullopt;
  };
  const auto stop = [=](const std::string& id) { fs::remove_all(top / id); };
  const auto list = [=] {
    std::vector<std::string> ids;
    for (const auto& entry : fs::directory_iterator(top)) ids.push_back(entry.path().filename());
    return ids;
  };
  return {.create = create, .find = find, .stop = stop, .list = list};
}

}  // namespace sandsync::test
