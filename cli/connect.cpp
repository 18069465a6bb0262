#include "connect.hpp"

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "http_target.hpp"
#include "sandboxes.hpp"
#include "sandsync/store.hpp"
#include "session.hpp"
#include "split_words.hpp"
#include "ssh_target.hpp"

namespace sandsync::cli {
namespace {

Transport with_via(const Session& session, const Transport& transport) {
  const auto& address = session.arguments.store.via;
  if (address.empty()) return transport;
  // A fleet shares its connections to the store, and gives each warning once.
  static const auto location = open_store(address);
  const auto warn = [&console = session.console](const std::string& text) {
    static std::mutex mutex;
    static std::set<std::string> given;
    const std::lock_guard lock(mutex);
    if (given.insert(text).second) console.say("warning: " + with_flag_names(text));
  };
  return via(transport, location, {.on_warning = warn});
}

RunnerLimits declared_limits(const ChannelArguments& channel) {
  return {.has_stdin = channel.no_stdin ? std::optional(false) : std::nullopt,
          .max_command_bytes = channel.max_command_bytes,
          .max_input_bytes = channel.max_input_bytes,
          .max_output_bytes = channel.max_output_bytes,
          .max_call_time = channel.max_call_time,
          .max_concurrent_calls = channel.parallel_calls};
}

TransportOptions transport_options(const ChannelArguments& channel) {
  TransportOptions options{.call_timeout = channel.timeout, .limits = declared_limits(channel)};
  if (channel.retries) options.retries = *channel.retries;
  if (channel.compression == "zstd") options.compression = Compression::zstd;
  if (channel.compression == "gzip") options.compression = Compression::gzip;
  if (channel.compression == "none") options.compression = Compression::none;
  return options;
}

Connection connect_by_prefix(const ChannelArguments& channel, const Sandbox& sandbox) {
  const auto options = transport_options(channel);
  return connect_by_process(
      {.prefix = sandbox.prefix,
       .limits = options.limits,
       .terminal_prefix = split_words(channel.tty_exec),
       .cwd = channel.exec_dir},
      {.is_local = sandbox.target.scheme == Scheme::local, .is_binary = channel.binary}, options);
}

Connection connect_by_ssh(const Session& session, const Target& target) {
  const auto& arguments = session.arguments;
  const auto runner = std::make_shared<DeferredSsh>(session, target);
  // One login overlaps the host's scan. A fleet's logins wait their turn, and some commands need
  // none.
  if (!is_fleet(arguments) && !is_offline(arguments.verb) && !arguments.stage.dry_run)
    runner->open();
  return connection(StreamTransport(runner, transport_options(arguments.channel)), runner);
}

Connection connect_by_http(const Session& session, const Sandbox& sandbox) {
  const auto runner = std::make_shared<DeferredWorktree>(session, sandbox.target);
  const auto options = transport_options(session.arguments.channel);
  auto made = connection(Base64TarTransport(runner, options), runner);
  made.path = worktree_dir(session.arguments, sandbox, *runner);
  return made;
}

Connection connect_directly(const Session& session, const Sandbox& sandbox) {
  const auto& target = sandbox.target;
  if (target.scheme == Scheme::http) return connect_by_http(session, sandbox);
  auto made = target.scheme == Scheme::ssh ? connect_by_ssh(session, target)
                                           : connect_by_prefix(session.arguments.channel, sandbox);
  made.path = target.path;
  return made;
}

}  // namespace

Connection connect(const Session& session, const Sandbox& sandbox) {
  auto made = connect_directly(session, sandbox);
  made.transport = with_via(session, made.transport);
  return made;
}

}  // namespace sandsync::cli
