#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "sandsync/detail/scripts/script.hpp"
#include "sandsync/protocol/provider.hpp"
#include "sandsync/transport/process_runner.hpp"

// Providers whose sandbox is this machine. Copies share one record of calls.
namespace sandsync::test {

struct ProviderCalls {
  using Operations = std::vector<SandboxSyncOperation>;

  std::mutex mutex;
  std::vector<std::string> execs;      ///< Commands.
  std::vector<std::string> uploads;    ///< Paths in the sandbox.
  std::vector<std::string> downloads;  ///< Paths in the sandbox.
  std::vector<Operations> sync_ins;
  std::vector<Operations> sync_outs;
};

struct RecordingRunner {
  RunnerLimits declared{};
  std::shared_ptr<ProviderCalls> calls = std::make_shared<ProviderCalls>();

  [[nodiscard]] RunnerLimits limits() const { return declared; }

  ExecResult exec(const ExecRequest& request) const {
    record(calls->execs, request.command);
    return ProcessRunner().exec(request);
  }

  template <class T>
  void record(std::vector<T>& list, const T& call) const {
    const std::lock_guard lock(calls->mutex);
    list.push_back(call);
  }
};

struct FakeFileProvider : RecordingRunner {
  void upload(const std::string& from, const std::string& to) const {
    record(calls->uploads, to);
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing);
  }

  void download(const std::string& from, const std::string& to) const {
    record(calls->downloads, from);
    std::filesystem::copy_file(from, to, std::filesystem::copy_options::overwrite_existing);
  }
};

/// Copies with `cp` and `tar`. Its excludes are tar's, which agree with gitignore on simple
/// patterns.
struct FakeOperationProvider : RecordingRunner {
  SyncResult sync_in(const ProviderCalls::Operations& operations) const {
    record(calls->sync_ins, operations);
    return carry_out(operations);
  }

  SyncResult sync_out(const ProviderCalls::Operations& operations) const {
    record(calls->sync_outs, operations);
    return carry_out(operations);
  }

 private:
  static SyncResult carry_out(const ProviderCalls::Operations& operations) {
    SyncResult result;
    for (const auto& operation : operations) {
      auto& totals = result.operations.emplace_back(OperationResult{.id = operation.id});
      for (const auto& file : operation.files) copy(file, totals);
      for (const auto& [command, cwd, timeout] : operation.post_upload) {
        const auto done =
            ProcessRunner().exec({.command = command, .cwd = cwd, .timeout = timeout});
        if (done.status == 0) continue;
        throw Error(Errc::command_failed,
                    "a command failed with status " + std::to_string(done.status),
                    {.output = done.out + done.err, .status = done.status});
      }
    }
    return result;
  }

  static void copy(const FileMapping& file, OperationResult& totals) {
    namespace fs = std::filesystem;
    const auto fresh = file.target_path + ".provider-part";
    fs::create_directories(fs::path(fresh).parent_path());
    const auto count = [&](const fs::path& path) {
      ++totals.files_transferred;
      totals.bytes_transferred += fs::file_size(path);
    };
    if (file.kind == Kind::file) {
      fs::copy_file(file.source_path, fresh, fs::copy_options::overwrite_existing);
      count(fresh);
    } else {
      copy_tree(file, fresh);
      for (const auto& entry : fs::recursive_directory_iterator(fresh)) {
        if (fs::is_regular_file(entry.symlink_status())) count(entry.path());
      }
      if (file.merge) {
        copy_tree({.source_path = fresh}, file.target_path);
        fs::remove_all(fresh);
        return;
      }
      fs::remove_all(file.target_path);
    }
    if (file.mode) fs::permissions(fresh, static_cast<fs::perms>(*file.mode));
    fs::rename(fresh, file.target_path);
  }

  static void copy_tree(const FileMapping& file, const std::string& to) {
    std::string pack = file.follow_symlinks ? "tar -chf -" : "tar -cf -";
    for (const auto& pattern : file.exclude) {
      pack += " --exclude=" + shell_quote(pattern.substr(0, pattern.find_last_not_of('/') + 1));
    }
    const auto done = ProcessRunner().exec(
        {.command = "cd " + shell_quote(file.source_path) + " && mkdir -p " + shell_quote(to) +
                    " && " + pack + " . | tar -xpf - -C " + shell_quote(to)});
    if (done.status != 0) throw std::runtime_error(done.err);
  }
};

static_assert(FileProvider<FakeFileProvider> && OperationProvider<FakeOperationProvider>);

}  // namespace sandsync::test
