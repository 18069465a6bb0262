#pragma once

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/channel/run_output.hpp"
#include "sandsync/detail/endpoint/endpoint.hpp"
#include "sandsync/detail/endpoint/local/workspace.hpp"
#include "sandsync/detail/inbound/unpack.hpp"

namespace sandsync::detail {

/// Whether the filesystem of a directory, or of its nearest existing ancestor, shares blocks.
inline std::string reflink_support(const std::string& path) {
  const auto directory = nearest_directory(resolve_path(path));
  if (::access(directory.c_str(), W_OK) != 0) return "unknown: the directory is not writable";
  const TempDir scratch(directory);
  const Dir inside = Dir::open(scratch.path());
  const Fd original = inside.create_file("original");
  write_all(original, std::string(4096, 'x'), scratch.path());
  return inside.clone_file(original, "copy") ? "yes" : "no";
}

/// A sandbox whose files are on this machine, and are touched directly.
class LocalEndpoint final : public Endpoint {
 public:
  using Endpoint::Endpoint;

  std::vector<PathState> inspect(const SandboxRoots& roots, const std::vector<std::string>& paths,
                                 const std::stop_token& /*stop*/) override {
    return HostRoots(roots.roots).inspect(paths);
  }

  Scan list(const ListRequest& request) override {
    const HostRoots roots(request.roots.roots);
    PathFilter filter(request.filter);
    const auto is_shallow = [&](const std::string& directory, std::size_t /*names*/) {
      return request.max_depth == 0 || depth_of(directory) < request.max_depth;
    };
    return Scanner(roots.open(roots.resolve(request.path)), filter, request.stop, is_shallow).run();
  }

  void upload(const UploadRequest& request) override {
    const HostRoots roots(request.roots.roots);
    const auto locate = [&, &top = request.roots.roots](const std::string& path) {
      if (!request.roots.strict) return roots.resolve(path);
      return join_path(resolve_path(top.at(0)), relative_to(path, top.at(0)));
    };
    const auto parent_of = [&](const std::string& path) {
      return roots.make(locate(std::string(parent_path(path))));
    };
    for (auto& item : request.items) {
      if (item.archive.empty()) {
        place(item, roots, locate(item.target), request.control);
        continue;
      }
      const auto parent = parent_of(item.target);
      const auto name = base_name(item.target);
      if (parent.status(name).kind != EntryKind::directory) parent.remove_file(name);
      set_mode(parent.make(name, 0700).fd(), item.new_mode(), item.target);
      write_file(parent_of(item.archive), item.archive, 0600,
                 [&](const Sink& out) { item.source.pack_archive(out, request.control); });
    }
    for (const auto& file : request.files) {
      write_file(parent_of(file.path), file.path, file.mode,
                 [&](const Sink& out) { out(file.content); });
    }
    for (const auto& command : request.commands) {
      if (command.cwd) locate(*command.cwd);
    }
    run_commands(request.commands, std::bind_front(&Channel::run, channel.get()),
                 request.control.stop);
  }

  Download download(const DownloadRequest& request, Spool& spool) override {
    const HostRoots roots(request.roots.roots);
    auto source = request.kind == Kind::file
                      ? SourceTree::file(roots, request.path, CopyItem::file_name)
                      : SourceTree::directory(roots, request.path, request.filter,
                                              request.follow_links, request.control.stop);
    Unpacker unpacker(spool, request.limits);
    source.pack("", [&](std::string_view bytes) { unpacker.write(bytes); }, request.control);
    return {
        .entries = unpacker.take(), .skipped = source.skipped(), .directory_mode = source.mode()};
  }

  std::unique_ptr<SandboxWorkspace> open_workspace(const Dir& folder,
                                                   const WorkspaceOptions& options,
                                                   const std::stop_token& stop) override {
    return std::make_unique<LocalWorkspace>(folder, options, stop);
  }

  Diagnosis diagnose(const std::string& directory, const std::stop_token& /*stop*/) override {
    Diagnosis diagnosis{
        .facts = {{"transport", "local"}, {"copying threads", std::to_string(worker_count())}}};
    if (!directory.empty()) diagnosis.facts.emplace_back("reflinks", reflink_support(directory));
    return diagnosis;
  }

  [[nodiscard]] std::optional<std::string> host_path(const std::string& path) const override {
    return resolve_path(path);
  }

  std::optional<SyncResult> hand_over(const std::vector<SandboxSyncOperation>& /*operations*/,
                                      const std::stop_token& /*stop*/) override {
    return std::nullopt;
  }

  [[nodiscard]] std::shared_ptr<Endpoint> through(
      std::shared_ptr<Channel> /*other*/) const override {
    return nullptr;
  }

 private:
  static void write_file(const Dir& parent, const std::string& path, Mode mode,
                         const Producer& produce) {
    parent.remove_tree(base_name(path));
    const Fd file = parent.create_file(base_name(path));
    produce([&](std::string_view bytes) { write_all(file, bytes, path); });
    set_mode(file, mode, path);
  }
};

}  // namespace sandsync::detail
