// Holds one transport open, as a harness does. Each line of input is a verb, a host directory, a
// sandbox directory and a state directory; each answer is calls, bytes sent and bytes received.
// With `login HOST CONFIG`, it only logs in.
#include <filesystem>
#include <iostream>
#include <sandsync/sandsync.hpp>
#include <sandsync/ssh.hpp>
#include <string>
#include <vector>

namespace {

struct FileCopier {
  static sandsync::ExecResult exec(const sandsync::ExecRequest& request) {
    return sandsync::ProcessRunner().exec(request);
  }
  static void upload(const std::string& from, const std::string& to) {
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing);
  }
  static void download(const std::string& from, const std::string& to) { upload(from, to); }
};

sandsync::Transport transport_for(const std::vector<std::string>& words) {
  const auto& kind = words.at(0);
  if (kind == "local") return sandsync::LocalTransport();
  if (kind == "stream") return sandsync::StreamTransport(sandsync::ProcessRunner());
  if (kind == "base64") return sandsync::Base64TarTransport(sandsync::ProcessRunner());
  if (kind == "native") return sandsync::NativeTransport(FileCopier{});
  return sandsync::SshTransport(sandsync::resolve_ssh(kind, {.config_file = words.at(1)}));
}

int log_in(const std::string& host, const std::string& config_file) {
  sandsync::SshRunner runner(sandsync::resolve_ssh(host, {.config_file = config_file}));
  return runner.exec({.command = ":"}).status;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "login") return log_in(words.at(1), words.at(2));
  const auto transport = transport_for(words);
  transport.run(":");
  std::cout << "ready\n" << std::flush;
  sandsync::WorkspaceOptions where;
  for (std::string verb;
       std::cin >> verb >> where.host_dir >> where.sandbox_dir >> where.state_dir;) {
    sandsync::Workspace workspace(transport, where);
    const auto [sent, received, calls] =
        (verb == "stage" ? workspace.stage() : workspace.restore()).traffic;
    std::cout << calls << ' ' << sent << ' ' << received << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
