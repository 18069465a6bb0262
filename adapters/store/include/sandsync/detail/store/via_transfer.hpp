#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/os/fifo_mutex.hpp"
#include "sandsync/detail/store/secrets.hpp"
#include "sandsync/detail/store/via_step.hpp"
#include "sandsync/detail/tree/spool.hpp"
#include "sandsync/store/store.hpp"

// The host's end of a transfer through a store.
namespace sandsync::detail {

/// The sole right, in this process, to write a key. Sandboxes that are staged at the same time
/// wait for one upload, and then find it there. Two keys seldom share a mutex, and then take turns.
inline FifoMutex::Lock claim_key(const std::string& key, const std::stop_token& stop) {
  static std::array<FifoMutex, 256> mutexes;
  return mutexes.at(std::hash<std::string>()(key) % mutexes.size()).lock(stop);
}

/// One upload, produced once: as it is while small, and otherwise compressed in a temporary file,
/// because its name depends on all of it.
class ViaUpload {
 public:
  ViaUpload(const Upload& upload, const ViaTools& tools, std::size_t inline_bytes,
            const std::stop_token& stop) {
    Checksum sum(tools.checksum);
    const bool sum_is_name = tools.checksum == ChecksumKind::sha256;
    const Sink save = [&](std::string_view bytes) {
      spool_->append(bytes);
      if (!sum_is_name) sum.update(bytes);
    };
    std::optional<Compressor> compressor;
    upload.produce([&](std::string_view bytes) {
      throw_if_stopped(stop);
      if (!compressor && bytes.size() <= inline_bytes - small_.size()) {
        small_ += bytes;
        return;
      }
      if (!compressor) {
        // The file loses its name at once, so that nothing is left of it after a crash.
        spool_.emplace(Dir::open(TempDir().path()));
        compressor.emplace(tools.codecs.upload, save).write(std::exchange(small_, {}));
      }
      compressor->write(bytes);
    });
    if (!compressor) return;
    compressor->finish();
    spool_->end(content_);
    sum_ = sum_is_name ? to_hex(content_.digest) : sum.finish();
  }

  [[nodiscard]] bool is_small() const { return !spool_; }
  [[nodiscard]] const std::string& small() const { return small_; }
  [[nodiscard]] const std::string& sum() const { return sum_; }

  /// Puts it in the store unless it is there, or in any case with `again`. Returns its key.
  [[nodiscard]] std::string publish(const StoreLocation& location, bool again,
                                    const std::stop_token& stop) {
    auto key = location.key("via/sha256/" + to_hex(content_.digest));
    const auto claim = claim_key(key, stop);
    if (again || location.store.size_of(key, stop) != content_.size) {
      location.store.put(key, [&](const Sink& sink) { spool_->read(content_, sink); }, stop);
    }
    return key;
  }

 private:
  std::string small_;
  std::optional<Spool> spool_;
  Content content_;
  std::string sum_;
};

/// Reads what `ss_via_reply` prints, and gives the step its reply from there or from the store.
class ViaReply {
 public:
  ViaReply(const StoreLocation& location, const ViaTools& tools, std::stop_token stop)
      : store_(location.store),
        prefix_(location.key("via/replies/" + random_id())),
        tools_(tools),
        stop_(std::move(stop)) {}

  [[nodiscard]] std::string key() const { return prefix_ + "/reply"; }
  /// Whether it was large, and the sandbox could not put it in the store.
  [[nodiscard]] bool was_refused() const { return line_ == "refused\n"; }

  void open(Sink sink) {
    line_.clear();
    body_.emplace(tools_.codecs.reply, std::move(sink));
  }

  void write(std::string_view bytes) {
    if (!line_.ends_with('\n')) {
      const auto end = bytes.find('\n');
      const auto part = bytes.substr(0, end == std::string_view::npos ? end : end + 1);
      if (line_.size() + part.size() > longest_line) refuse();
      line_ += part;
      bytes.remove_prefix(part.size());
      if (line_.ends_with('\n') && !is_inline()) download();
    }
    if (bytes.empty()) return;
    if (!is_inline()) refuse();
    body().write(bytes);
  }

  void finish() {
    if (!line_.ends_with('\n')) refuse();
    body().finish();
  }

  /// Deletes the object, if the sandbox spoke of one.
  void discard() {
    if (std::exchange(stored_, false)) store_.delete_prefix(prefix_, stop_);
  }

 private:
  static constexpr std::size_t longest_line = 128;

  [[noreturn]] static void refuse() {
    throw Error(Errc::corrupt_data, "the sandbox did not say where its reply is");
  }

  [[nodiscard]] bool is_inline() const { return line_ == "small\n" || was_refused(); }

  Decompressor& body() {
    if (!body_) refuse();
    return *body_;
  }

  void download() {
    std::string_view words = line_;
    if (take_until(words, ' ') != "stored") refuse();
    const auto size = parse_number<std::uint64_t>(take_until(words, ' '));
    if (!size) refuse();
    stored_ = true;
    const auto damaged = [&] { fail(Errc::corrupt_data, key(), "is not what the sandbox sent"); };
    Checksum sum(tools_.checksum);
    std::uint64_t received = 0;
    const auto take = [&](std::string_view bytes) {
      received += bytes.size();
      if (received > *size) damaged();
      sum.update(bytes);
      body().write(bytes);
    };
    store_.get(key(), take, stop_);
    if (received != *size || sum.finish() != take_until(words, '\n')) damaged();
  }

  Store store_;
  std::string prefix_;
  ViaTools tools_;
  std::stop_token stop_;
  std::string line_;
  std::optional<Decompressor> body_;
  bool stored_ = false;
};

/// Takes presigned URLs out of errors: a provider may quote the command, and a tool its argument.
class UrlCensor {
 public:
  void add(const std::string& url) {
    secrets_.push_back(url);
    // A quotation may be cut short or escaped, so each long run of the query is hidden too.
    for (auto at = url.find('?'); at != std::string::npos;) {
      const auto end = url.find_first_of("&=%", ++at);
      if (auto run = url.substr(at, end - at); run.size() >= 12) secrets_.push_back(std::move(run));
      at = end;
    }
  }

  [[nodiscard]] Error clean(const Error& error) const {
    if (secrets_.empty()) return error;
    auto details = error.details();
    details.output = clean(std::move(details.output));
    for (auto& problem : details.problems) problem.message = clean(std::move(problem.message));
    return {error.errc(), clean(error.message()), std::move(details)};
  }

 private:
  /// A channel that carries only text sends its scripts in base64, so long runs of that go too.
  [[nodiscard]] std::string clean(std::string text) const {
    return hide_runs(hide_secrets(std::move(text), secrets_), base64_digits, 128);
  }

  std::vector<std::string> secrets_;
};

}  // namespace sandsync::detail
