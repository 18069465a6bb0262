#pragma once

#include <libssh2.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sandsync/detail/ssh/agent.hpp"
#include "sandsync/detail/ssh/config.hpp"
#include "sandsync/detail/ssh/format.hpp"
#include "sandsync/detail/ssh/session.hpp"

namespace sandsync::detail {

/// Proves who the user is, by each means in turn. Keys go out without first asking which methods
/// the server has, which saves a round trip.
class SshLogin {
 public:
  SshLogin(SshLoop& loop, SshSession& session, const SshOptions& options,
           SshClock::time_point deadline)
      : loop_(loop),
        session_(session),
        options_(options),
        deadline_(deadline),
        user_(options.user.empty() ? local_account().name : options.user) {}

  /// Throws `auth_failed` with what became of each means.
  void run() {
    for (const auto& key : options_.keys) identities_.push_back(load_identity(key));
    // Servers allow few attempts, so those that will probably fail go last.
    std::stable_partition(identities_.begin(), identities_.end(), [](const auto& identity) {
      return !identity.rsa || libssh2_has_rsa_sha2();
    });
    if (!try_keys(false) && !try_agent() && !try_keys(true) && !try_the_rest()) give_up();
  }

 private:
  static constexpr int prompts = 3;

  [[noreturn]] void give_up() const {
    throw Error(Errc::auth_failed,
                "cannot log in to " + in_quotes(options_.host) + " as " + in_quotes(user_),
                {.problems = problems_});
  }

  void note(const std::string& message) {
    if (problems_.empty() || problems_.back().message != message) {
      problems_.push_back({.message = message});
    }
  }

  void note_refusal(const std::string& name, bool rsa) {
    note(name + " was refused" +
         (rsa && !libssh2_has_rsa_sha2()
              ? " (it is an RSA key, which libssh2 1.10 can use only with SHA-1, and OpenSSH 8.8 "
                "and later refuse that: use the system's ssh through SshOptions::client, or build "
                "with libssh2 1.11)"
              : ""));
  }

  template <class Call>
  int attempt(Call call) {
    const int result = session_.complete(deadline_, call);
    if (!session_.disconnect_reason()) return result;
    note(session_.last_error());
    give_up();
  }

  std::optional<std::string> ask(const SshPrompt& prompt, const std::string& text) {
    if (!prompt) return std::nullopt;
    const auto start = SshClock::now();
    auto reply = prompt(printable(text));
    deadline_ += SshClock::now() - start;
    return reply;
  }

  bool try_keys(bool with_prompt) {
    return std::ranges::any_of(identities_, [&](const auto& identity) {
      return (identity.encrypted && !identity.passphrase) == with_prompt && try_key(identity);
    });
  }

  bool try_key(const SshIdentity& identity) {
    const auto& key = identity.private_key;
    if (key.empty()) {
      note(identity.name + " holds no private key");
      return false;
    }
    if (refused_.contains(identity.public_key)) return false;
    const bool prompting = identity.encrypted && !identity.passphrase;
    for (int turn = 0; turn < (prompting ? prompts : 1); ++turn) {
      // Never null, or OpenSSL would ask on the terminal.
      const auto passphrase =
          prompting ? ask(options_.ask_passphrase, "Passphrase for " + identity.name + ": ")
                    : identity.passphrase.value_or("");
      if (!passphrase) {
        note(identity.name + " needs a passphrase");
        return false;
      }
      const int result = attempt([&] {
        return ::libssh2_userauth_publickey_frommemory(session_.get(), user_.data(), user_.size(),
                                                       nullptr, 0, key.data(), key.size(),
                                                       passphrase->c_str());
      });
      if (result == 0) return true;
      if (result == LIBSSH2_ERROR_AUTHENTICATION_FAILED ||
          result == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED) {
        note_refusal(identity.name, identity.rsa);
        if (!identity.public_key.empty()) refused_.insert(identity.public_key);
        return false;
      }
      note(identity.encrypted ? "the passphrase does not open " + identity.name
                              : "libssh2 cannot read " + identity.name);
    }
    return false;
  }

  bool try_agent() {
    const auto socket =
        options_.agent_socket.empty() ? environment("SSH_AUTH_SOCK") : options_.agent_socket;
    if (!options_.use_agent || socket.empty()) return false;
    std::optional<SshAgent> agent;
    std::vector<std::string> keys;
    try {
      // A silent agent must leave time for the other means.
      const auto agent_deadline = SshClock::now() + (deadline_ - SshClock::now()) / 4;
      keys = agent.emplace(loop_, socket, agent_deadline).public_keys(agent_deadline);
    } catch (const std::exception& error) {
      note("the agent at " + in_quotes(socket) + " cannot be used: " + error.what());
      return false;
    }
    const auto others = std::stable_partition(keys.begin(), keys.end(), [&](const auto& key) {
      return std::ranges::count(identities_, key, &SshIdentity::public_key) != 0;
    });
    if (options_.listed_keys_only) keys.erase(others, keys.end());
    if (keys.empty()) note("the agent has no key to offer");
    return std::ranges::any_of(keys, [&](const auto& key) { return try_agent_key(*agent, key); });
  }

  static int on_sign(LIBSSH2_SESSION* /*session*/, unsigned char** signature, std::size_t* size,
                     const unsigned char* request, std::size_t request_size, void** abstract) {
    auto& session = SshSession::of(abstract);
    *size = 0;
    session.guard([&] {
      const auto bytes = session.answer({reinterpret_cast<const char*>(request), request_size});
      if (!bytes.empty()) *signature = reinterpret_cast<unsigned char*>(session.give(bytes));
      *size = bytes.size();
    });
    return *size != 0 ? 0 : -1;
  }

  bool try_agent_key(SshAgent& agent, const std::string& key) {
    if (refused_.contains(key)) return false;
    bool was_wanted = false;  // Then it is the agent that failed, and the key's file may not.
    session_.answer = [&](std::string_view request) {
      was_wanted = true;
      return agent.sign(key, request, deadline_);
    };
    const int result = attempt([&] {
      return ::libssh2_userauth_publickey(
          session_.get(), user_.c_str(), reinterpret_cast<const unsigned char*>(key.data()),
          key.size(), on_sign, ::libssh2_session_abstract(session_.get()));
    });
    if (result == 0) return true;
    if (!was_wanted) refused_.insert(key);
    note_refusal("the agent's key " + ssh_fingerprint(key), ssh_key_type(key) == "ssh-rsa");
    return false;
  }

  bool try_the_rest() {
    std::string methods;
    attempt([&] {
      const char* list = ::libssh2_userauth_list(session_.get(), user_.data(), length_of(user_));
      if (list != nullptr) methods = list;
      if (list != nullptr || ::libssh2_userauth_authenticated(session_.get()) != 0) return 0;
      return ::libssh2_session_last_errno(session_.get());
    });
    if (::libssh2_userauth_authenticated(session_.get()) != 0) return true;
    if (options_.ask_password && methods.find("password") != std::string::npos) {
      if (try_password()) return true;
    } else if (options_.ask_password && methods.find("keyboard-interactive") != std::string::npos) {
      if (try_questions()) return true;
    }
    if (problems_.empty()) note("there is no key or password to offer");
    note("the server accepts " + methods.substr(0, 200));
    return false;
  }

  bool try_password() {
    for (int turn = 0; turn < prompts; ++turn) {
      const auto password =
          ask(options_.ask_password, "Password for " + user_ + "@" + options_.host + ": ");
      if (!password) return false;
      const int result = attempt([&] {
        return ::libssh2_userauth_password_ex(session_.get(), user_.data(), length_of(user_),
                                              password->data(), length_of(*password), nullptr);
      });
      if (result == 0) return true;
      note("the password was refused");
    }
    return false;
  }

  static void on_questions(const char* /*title*/, int /*title_size*/, const char* /*instruction*/,
                           int /*instruction_size*/, int count,
                           const LIBSSH2_USERAUTH_KBDINT_PROMPT* questions,
                           LIBSSH2_USERAUTH_KBDINT_RESPONSE* answers, void** abstract) {
    auto& session = SshSession::of(abstract);
    session.guard([&] {
      for (int at = 0; at < count; ++at) {
        const auto answer = session.answer(
            {reinterpret_cast<const char*>(questions[at].text), questions[at].length});
        answers[at] = {.text = session.give(answer), .length = length_of(answer)};
      }
    });
  }

  bool try_questions() {
    bool declined = false;
    session_.answer = [&](std::string_view question) {
      // The prefix keeps a server from posing as this machine's request for a passphrase.
      const auto text = "(" + user_ + "@" + options_.host + ") " + std::string(question);
      const auto answer = declined ? std::nullopt : ask(options_.ask_password, text);
      declined = !answer;
      return answer.value_or("");
    };
    for (int turn = 0; turn < prompts && !declined; ++turn) {
      const int result = attempt([&] {
        return ::libssh2_userauth_keyboard_interactive_ex(session_.get(), user_.data(),
                                                          length_of(user_), on_questions);
      });
      if (result == 0) return true;
      note("the answers were refused");
    }
    return false;
  }

  static unsigned length_of(const std::string& text) { return static_cast<unsigned>(text.size()); }

  SshLoop& loop_;
  SshSession& session_;
  const SshOptions& options_;
  SshClock::time_point deadline_;
  std::string user_;
  std::vector<SshIdentity> identities_;
  std::set<std::string> refused_;  ///< Public keys. A server allows few attempts.
  std::vector<Problem> problems_;
};

}  // namespace sandsync::detail
