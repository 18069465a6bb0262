#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "sandsync/detail/base/text.hpp"
#include "sandsync/detail/os/pipe.hpp"
#include "sandsync/detail/os/terminal.hpp"
#include "sandsync/protocol/runner.hpp"

#ifndef __GLIBC__
extern "C" char** environ;
#endif

namespace sandsync::detail {

struct ProcessSpec {
  std::vector<std::string> argv{};  ///< The first word is looked up in the host's `PATH`.
  std::optional<std::string> cwd{};
  Environment env{};  ///< Added to the host's environment; the last value of a name counts.
  std::function<bool(std::string_view name)> drop_env{};  ///< Which inherited variables to drop.
  std::optional<Duration> timeout{};
  std::stop_token stop{};
  std::string terminal{};  ///< If set, its standard streams and the terminal of its own session.
};

inline std::vector<std::string> child_environment(const ProcessSpec& spec) {
  const auto set_from = [&](Environment::const_iterator first, std::string_view name) {
    return std::any_of(first, spec.env.end(), [&](const auto& set) { return set.first == name; });
  };
  std::vector<std::string> entries;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    const auto name = take_until(text, '=');
    if (set_from(spec.env.begin(), name) || (spec.drop_env && spec.drop_env(name))) continue;
    entries.emplace_back(*entry);
  }
  for (auto set = spec.env.begin(); set != spec.env.end(); ++set) {
    if (!set_from(set + 1, set->first)) entries.push_back(set->first + "=" + set->second);
  }
  return entries;
}

/// The null-terminated array that `exec` takes. It points into `words`.
inline std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (auto& word : words) {
    if (word.find('\0') != std::string::npos) {
      throw Error(Errc::invalid_argument, "a program's argument or variable contains a NUL byte");
    }
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// A program could not be started.
struct SpawnError : Error {
  SpawnError(const ProcessSpec& spec, int number)
      : Error(Errc::not_started,
              "cannot run " + in_quotes(spec.argv[0]) +
                  (spec.cwd ? " in " + in_quotes(*spec.cwd) : "") + ": " +
                  std::generic_category().message(number),
              {.path = spec.argv[0]}),
        is_missing(number == ENOENT) {}

  bool is_missing;  ///< Otherwise this machine is short of something, or refuses.
};

/// A child's standard input, output and error; -1 stands for `/dev/null`.
using StandardFds = std::array<int, 3>;

/// Starts a process in a group of its own, with default signal handling and only three descriptors.
inline pid_t spawn(const ProcessSpec& spec, const StandardFds& fds) {
  if (spec.argv.empty()) throw Error(Errc::invalid_argument, "there is no program to run");
  auto words = spec.argv;
  auto variables = child_environment(spec);
  const auto argv = c_strings(words);
  const auto envp = c_strings(variables);

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawnattr_init(&attributes);
  int error = 0;
  const auto note = [&](int result) { error = error != 0 ? error : result; };
  const bool has_terminal = !spec.terminal.empty();
  if (has_terminal) {
    note(::posix_spawn_file_actions_addopen(&actions, 0, spec.terminal.c_str(), O_RDWR, 0));
    for (const int target : {1, 2}) note(::posix_spawn_file_actions_adddup2(&actions, 0, target));
  }
  for (int target = 0; target < 3 && !has_terminal; ++target) {
    note(fds[target] >= 0
             ? ::posix_spawn_file_actions_adddup2(&actions, fds[target], target)
             : ::posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0));
  }
  if (spec.cwd) note(::posix_spawn_file_actions_addchdir_np(&actions, spec.cwd->c_str()));
  int flags = (has_terminal ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP) | POSIX_SPAWN_SETSIGDEF |
              POSIX_SPAWN_SETSIGMASK;
#if defined(POSIX_SPAWN_CLOEXEC_DEFAULT)
  flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
#elif defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)
  note(::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1));
#endif
  sigset_t signals;
  sigemptyset(&signals);
  note(::posix_spawnattr_setsigmask(&attributes, &signals));
  sigfillset(&signals);
  note(::posix_spawnattr_setsigdefault(&attributes, &signals));
  note(::posix_spawnattr_setflags(&attributes, static_cast<short>(flags)));
  pid_t pid = 0;
  if (error == 0) {
    error = ::posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  throw SpawnError(spec, error);
}

/// Owns a child process. Unless it was reaped, destruction ends its whole process group.
class Child {
 public:
  Child(const ProcessSpec& spec, const StandardFds& fds) : pid_(spawn(spec, fds)) {
    try {
      watcher_ = std::jthread([this] { watch(); });
    } catch (...) {
      end();
      throw;
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(); }

  /// Readable once the child has exited.
  [[nodiscard]] int exited_fd() const { return exited_.fd(); }

  /// For when it has shown that it has no more questions. It can still ask for the terminal again.
  void take_terminal_back() noexcept { terminal_.end(); }

  /// The exit status, or nothing when the host program collected it first.
  std::optional<int> reap() noexcept {
    if (watcher_.joinable()) watcher_.join();
    int status = 0;
    pid_t result = 0;
    while ((result = ::waitpid(pid_, &status, 0)) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    if (result < 0) return std::nullopt;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }

  /// Asks the group to end, and kills it when its leader has gone or after a short grace.
  void end() noexcept {
    if (pid_ == 0) return;
    constexpr int grace_ms = 300;
    ::kill(-pid_, SIGTERM);
    ::kill(-pid_, SIGCONT);
    pollfd exit{.fd = exited_.fd(), .events = POLLIN, .revents = 0};
    ::poll(&exit, 1, grace_ms);
    ::kill(-pid_, SIGKILL);
    ::kill(pid_, SIGKILL);  // It may have left the group.
    reap();
  }

 private:
  /// Waits for its exit. Meanwhile it gets the terminal whenever it has stopped for want of that,
  /// and the keys that interrupt or suspend it there reach this process too.
  void watch() noexcept {
    for (;;) {
      siginfo_t info{};
      // WNOWAIT leaves a zombie, so the group's id cannot be reused while we may still signal it.
      if (::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WSTOPPED | WNOWAIT) != 0 &&
          errno == EINTR)
        continue;
      if (info.si_code != CLD_STOPPED) {
        if (terminal_.end() && info.si_code == CLD_KILLED && info.si_status == SIGINT)
          ::kill(0, SIGINT);
        return exited_.raise();
      }
      const bool is_suspended = info.si_status == SIGTSTP && terminal_.end();
      if (is_suspended) ::kill(0, SIGTSTP);
      const bool asks = info.si_status == SIGTTIN || info.si_status == SIGTTOU;
      if (is_suspended || (asks && terminal_.begin(pid_))) {
        ::kill(-pid_, SIGCONT);
      } else {
        // As a job in the background does, so that its shell tells the user.
        if (asks && TerminalLoan::is_in_background()) ::kill(0, info.si_status);
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
    }
  }

  TerminalLoan terminal_;
  PollFlag exited_;
  pid_t pid_;
  std::jthread watcher_;
};

}  // namespace sandsync::detail
