#include "serve.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <list>
#include <memory>
#include <string>
#include <utility>

#include "../interrupts.hpp"
#include "lines.hpp"
#include "transport_methods.hpp"
#include "workspace_methods.hpp"

namespace sandsync::serve {
namespace {

/// Cancels the calls that use a transport or a workspace. The last of them lets go of it.
Work close_work(const Request& request) {
  auto& engine = request.engine;
  const auto handle = request.handle("handle");
  std::shared_ptr<void> closed = engine.workspaces.remove(handle);
  if (!closed) closed = engine.transports.remove(handle);
  if (!closed)
    throw Error(Errc::invalid_argument, "no handle " + std::to_string(handle) + " is open");
  engine.client.give_up([&](const Call& call) { return call.uses(handle); });
  return [closed](json::Writer& /*json*/) {};  // Ending a connection takes a while.
}

/// Takes each line from the client, and starts a thread for each call.
class Server {
 public:
  explicit Server(Outbox& outbox) : outbox_(outbox) {
    methods_.merge(transport_methods());
    methods_.merge(workspace_methods());
    methods_.emplace("close", close_work);
  }

  void take(std::optional<std::string_view> line) {
    auto fault = Fault::not_json;
    std::shared_ptr<Message> message;
    try {
      if (!line) throw Error(Errc::limit_exceeded, "a message is longer than 64 MiB");
      message = std::make_shared<Message>(*line);
      fault = Fault::not_a_message;
      message->document.throw_if_failed();
      message->method ? take_request(*message, fault) : take_answer(message);
    } catch (const std::exception&) {
      const auto error = cli::thrown_error();
      // An answer's id is one of ours, which the client must not take for one of its own.
      const bool is_request = message && message->method;
      if (!is_request) client_.fail_questions(error);
      outbox_.add(error_message(is_request ? message->id : std::nullopt, fault, error));
    }
  }

  /// Cancels everything. False if something is still going on at the deadline.
  [[nodiscard]] bool ends_by(std::chrono::steady_clock::time_point deadline) {
    client_.hang_up();
    for (const auto& thread : threads_) {
      if (thread.wait_until(deadline) != std::future_status::ready) return false;
    }
    return outbox_.empties_by(deadline);
  }

 private:
  void take_answer(const std::shared_ptr<Message>& message) {
    const auto* id = message->id ? std::get_if<std::int64_t>(&*message->id) : nullptr;
    if (id == nullptr || !client_.take_answer(*id, message))
      throw Error(Errc::invalid_argument, "the message has no method, and answers no question");
  }

  /// `fault` says what kind of failure an exception stands for.
  void take_request(Message& message, Fault& fault) {
    const auto name = message.method.value_or("");
    if (name == "cancel") {
      fault = Fault::wrong_params;
      return cancel(message);
    }
    if (!message.id) cli::fail(Errc::invalid_argument, name, "needs an id");
    if (name != "initialize" && !is_initialized_)
      throw Error(Errc::invalid_argument, "the first call must be 'initialize'");
    fault = Fault::no_such_method;
    if (name != "initialize" && !methods_.contains(name))
      cli::fail(Errc::invalid_argument, name, "is not a method");
    fault = Fault::wrong_params;
    if (name == "initialize") return initialize(*message.id, message);

    const auto call = std::make_shared<Call>(Call{.id = *message.id, .method = name});
    const auto given = message.top.optional("params");
    detail::JsonDocument none("{}", "the call of " + name);
    auto work = [&] {
      Params params(given.present() ? given : none.root());
      return methods_.at(name)({engine_, *call, params});
    }();
    none.throw_if_failed();
    try {
      message.document.throw_if_failed();
    } catch (const Error& error) {
      throw Error(error.errc(), "the call of " + name + " is not valid", error.details());
    }
    fault = Fault::failed;
    start(call, std::move(work));
  }

  void initialize(const Id& id, Message& message) {
    const auto asked = message.top.optional("params").object().optional("protocol").whole_number();
    if (asked != protocol_version) {
      throw Error(Errc::invalid_argument, "params.protocol must be " +
                                              std::to_string(protocol_version) +
                                              ", the one version that this engine speaks");
    }
    is_initialized_ = true;
    outbox_.add(result_message(id, [](json::Writer& json) {
      json.field("protocol", protocol_version).field("version", SANDSYNC_VERSION);
      json.field("max_message_bytes", longest_received);
    }));
  }

  /// The call may have ended meanwhile, which is no fault.
  void cancel(Message& message) {
    const auto id = read_id(message.top.required("params").object().required("id"));
    message.document.throw_if_failed();
    client_.cancel([&](const Call& call) { return call.id == id; });
    if (message.id) outbox_.add(result_message(*message.id, [](json::Writer& /*json*/) {}));
  }

  void start(const std::shared_ptr<Call>& call, Work work) {
    threads_.remove_if([](const auto& thread) {
      return thread.wait_for(Duration::zero()) == std::future_status::ready;
    });
    client_.begin(call);
    try {
      threads_.push_back(
          std::async(std::launch::async, &Server::carry_out, this, call, std::move(work)));
    } catch (const std::exception&) {
      client_.finish(call, error_message(call->id, Fault::failed, cli::thrown_error()));
    }
  }

  void carry_out(const std::shared_ptr<Call>& call, Work work) {
    call_of_thread = call.get();
    std::string response;
    try {
      response = result_message(call->id, work);
    } catch (const std::exception&) {
      response = error_message(call->id, Fault::failed, cli::thrown_error());
    }
    if (response.size() > longest_sent) {
      response = error_message(
          call->id, Fault::failed,
          {Errc::limit_exceeded, "the call has ended, but its result is longer than 256 MiB"});
    }
    work = nullptr;  // So that what was closed is gone by the time of the response.
    client_.finish(call, std::move(response));
  }

  Outbox& outbox_;
  Client client_{outbox_};
  Engine engine_{client_};
  Methods methods_;
  bool is_initialized_ = false;
  std::list<std::future<void>> threads_;
};

/// Moves a standard stream out of the reach of the programs that we start.
int set_aside(int fd, int stand_in) {
  const int moved = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved < 0 || ::dup2(stand_in, fd) < 0) throw cli::io_error("take over", "a standard stream");
#ifdef F_SETPIPE_SZ
  ::fcntl(moved, F_SETPIPE_SZ, 1 << 20);  // Only for speed, so it may fail.
#endif
  return moved;
}

}  // namespace

int serve_stdio() {
  const cli::Fd nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const cli::Fd in(set_aside(STDIN_FILENO, nothing ? nothing.get() : STDERR_FILENO));
  const cli::Fd out(set_aside(STDOUT_FILENO, STDERR_FILENO));
  const cli::Interrupts interrupts;
  std::stop_source ending;
  const std::stop_callback on_signal(interrupts.first(), [&] { ending.request_stop(); });

  Outbox outbox(out.get(), ending);
  Server server(outbox);
  LineSplitter lines(longest_received, [&](auto line) { server.take(line); });
  try {
    while (!ending.stop_requested()) {
      outbox.wait_for_room(ending.get_token());
      const auto bytes = cli::read_some(in.get(), "standard input", ending.get_token());
      if (bytes.empty()) break;
      lines.add(bytes);
    }
    if (!ending.stop_requested()) lines.end_line();
  } catch (const Error& error) {
    if (!ending.stop_requested()) outbox.add(error_message({}, Fault::not_a_message, error));
  }
  // Whatever is cut short here is finished or taken back by the next command, as after a crash.
  if (!server.ends_by(std::chrono::steady_clock::now() + std::chrono::seconds(15))) ::_exit(1);
  return interrupts.signal() == 0 ? 0 : 128 + interrupts.signal();
}

}  // namespace sandsync::serve
