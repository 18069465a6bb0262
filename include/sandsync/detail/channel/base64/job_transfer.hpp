#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "sandsync/detail/channel/base64/job.hpp"
#include "sandsync/detail/channel/host_spool.hpp"
#include "sandsync/detail/channel/producer_thread.hpp"
#include "sandsync/detail/os/parallel.hpp"

// Moves what is too large for the call that starts a job: in chunks, or as a provider's file.
namespace sandsync::detail {

/// A provider that copies files gets anything larger than this as one.
inline constexpr std::size_t largest_inline_file = 32 * 1024;

/// Each chunk in flight is held twice, as bytes and as text.
inline std::size_t chunks_in_flight(const RunnerClient& client) {
  return std::clamp(client.limits().max_concurrent_calls.value_or(1), 1U, 3U);
}

/// Cuts a payload into chunks while it is being produced.
class PayloadReader {
 public:
  PayloadReader(const Producer& produce, std::stop_token stop)
      : stop_(std::move(stop)), producer_(produce) {}

  /// Gives `size` bytes, or nothing once fewer are left. Those become the tail.
  std::optional<PayloadTail> next(std::size_t size) {
    const std::lock_guard lock(mutex_);
    if (ended_) return std::nullopt;
    std::string bytes;
    bytes.reserve(size);
    for (std::size_t filled = 0; filled < size && !ended_;) {
      bytes.resize(std::min(size, filled + 64 * 1024));
      const auto count = producer_.read(std::span(bytes).subspan(filled), stop_);
      bytes.resize(filled += count);
      ended_ = count == 0;
    }
    if (ended_) {
      tail_.bytes = std::move(bytes);
      return std::nullopt;
    }
    return PayloadTail{std::exchange(tail_.offset, tail_.offset + size), std::move(bytes)};
  }

  void abandon() {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }

  PayloadTail take_tail() { return std::exchange(tail_, {}); }

 private:
  std::stop_token stop_;
  std::mutex mutex_;
  PayloadTail tail_;
  bool ended_ = false;
  ProducerThread producer_;
};

inline PayloadTail send_chunks(Job& job, PayloadReader& payload) {
  const auto next = [&] { return payload.next(std::max<std::size_t>(job.piece_size(), 100)); };
  auto first = next();
  if (!first) return payload.take_tail();
  if (!job.client().has_stdin()) job.client().probe({}, job.spec().stop);
  const auto work = [&](std::size_t worker) {
    try {
      for (auto chunk = worker == 0 ? std::move(first) : next(); chunk; chunk = next()) {
        job.put(chunk->offset, std::exchange(chunk->bytes, {}));
      }
    } catch (...) {
      payload.abandon();
      throw;
    }
  };
  parallel_for(chunks_in_flight(job.client()), work, chunks_in_flight(job.client()));
  return payload.take_tail();
}

inline std::size_t largest_file(const RunnerClient& client) {
  return std::max<std::size_t>(client.limits().max_file_bytes.value_or(SIZE_MAX), 1);
}

/// Uploads the file `spool` as the part of the payload that starts at `offset`.
inline void send_file(Job& job, const std::string& spool, std::uint64_t offset,
                      const FileCalls& files) {
  std::uint64_t size = 0;
  const auto digest = job.check().of([&](const Sink& sink) { size = read_spool(spool, sink); });
  const auto target = job.upload_path(offset);
  job.client().with_retries(job.spec().stop, [&](unsigned /*failures*/) {
    job.client().call(job.spec().stop, [&] { files.upload(spool, target, job.spec().stop); });
    job.client().count(size, 0);
    job.adopt_upload(offset, digest);
  });
}

inline PayloadTail send_files(Job& job, PayloadReader& payload, const FileCalls& files) {
  auto first = payload.next(largest_inline_file);
  if (!first) return payload.take_tail();
  auto unsent = std::move(first->bytes);
  const auto write_part = [&](const Sink& out) {
    for (auto room = largest_file(job.client()); room != 0 && !unsent.empty();) {
      const auto size = std::min(room, unsent.size());
      out(std::string_view(unsent).substr(0, size));
      room -= size;
      if (!unsent.erase(0, size).empty()) continue;
      auto chunk = payload.next(256 * 1024);
      unsent = chunk ? std::move(chunk->bytes) : payload.take_tail().bytes;
    }
  };
  std::uint64_t offset = 0;
  while (!unsent.empty()) {
    const TempDir folder;
    const auto size = write_spool(folder / "upload", write_part);
    send_file(job, folder / "upload", offset, files);
    offset += size;
  }
  return {.offset = offset};
}

/// Sends all of a payload but its tail.
inline PayloadTail send_payload(Job& job, const Producer& produce, const FileCalls& files) {
  PayloadReader payload(produce, job.spec().stop);
  return files.upload ? send_files(job, payload, files) : send_chunks(job, payload);
}

inline std::string fetch_range(Job& job, JobQuery query) {
  std::string bytes;
  while (query.most != 0) {
    auto report = job.poll(query);
    if (report.out.empty() || report.out.size() > query.most) throw JobLost();
    query.out += report.out.size();
    query.most -= report.out.size();
    bytes = bytes.empty() ? std::move(report.out) : bytes + report.out;
  }
  return bytes;
}

inline void fetch_chunks(Job& job, JobQuery had, std::uint64_t size, const Sink& sink) {
  while (had.out < size) {
    std::vector<JobQuery> queries;
    while (had.out < size && queries.size() < chunks_in_flight(job.client())) {
      // A reply is held four times over on its way in, so overlapping ones share one allowance.
      const auto allowance = (std::size_t{4} << 20U) / chunks_in_flight(job.client());
      had.most = std::min<std::uint64_t>(
          {size - had.out, allowance, Job::report_size(job.client().sizes())});
      queries.push_back(had);
      had.out += had.most;
    }
    std::vector<std::string> chunks(queries.size());
    const auto fetch = [&](std::size_t at) { chunks[at] = fetch_range(job, queries[at]); };
    parallel_for(queries.size(), fetch, queries.size());
    for (const auto& chunk : chunks) sink(chunk);
  }
}

/// Downloads a file of the job's that has `size` bytes, and passes it on from `offset`.
inline void fetch_file(Job& job, const std::function<JobFile()>& prepare, std::uint64_t size,
                       std::uint64_t offset, const Sink& sink, const FileCalls& files) {
  std::optional<TempDir> folder;
  job.client().with_retries(job.spec().stop, [&](unsigned /*failures*/) {
    const auto source = prepare();
    const auto spool = folder.emplace() / "reply";
    job.client().call(job.spec().stop,
                      [&] { files.download(source.path, spool, job.spec().stop); });
    std::uint64_t got = 0;
    const auto digest = job.check().of([&](const Sink& sum) { got = read_spool(spool, sum); });
    job.client().count(0, got);
    if (got != size || digest != source.digest) {
      throw Error(Errc::corrupt_data, "a download was damaged on its way from the sandbox");
    }
  });
  read_spool(*folder / "reply", sink, offset);
}

inline void fetch_files(Job& job, std::uint64_t had, std::uint64_t size, const Sink& sink,
                        const FileCalls& files) {
  const auto most = largest_file(job.client());
  if (size <= most) return fetch_file(job, [&] { return job.output(); }, size, had, sink, files);
  for (; had < size; had += most) {
    const auto count = std::min<std::uint64_t>(most, size - had);
    fetch_file(job, [&] { return job.cut_output(had, count); }, count, 0, sink, files);
  }
}

/// Follows a job through its reports, passing its output on.
class JobFollower {
 public:
  JobFollower(Sink out, Sink err) : out_(std::move(out)), err_(std::move(err)) {}

  void take(const JobReport& report) {
    // A process that is just starting can look gone for a moment.
    gone_ = report.gone && report.out.empty() && report.err.empty() ? gone_ + 1 : 0;
    const bool backlog = had_.out < report.out_size || had_.err < report.err_size;
    if (gone_ == 3 || (backlog && report.out.empty() && report.err.empty())) throw JobLost();
    out_(report.out);
    err_(report.err);
    had_.out += report.out.size();
    had_.err += report.err.size();
  }

  [[nodiscard]] bool has_all(const JobReport& report) const {
    return had_.out >= report.out_size && had_.err >= report.err_size;
  }

  [[nodiscard]] JobQuery query(Duration wait, std::size_t most = SIZE_MAX) const {
    return {.out = had_.out, .err = had_.err, .wait = wait, .most = most};
  }

  /// Fetches the rest of what `last` said that there is.
  void finish(Job& job, const JobReport& last, const FileCalls& files) {
    while (had_.err < last.err_size) {
      const auto report = job.poll(query({}));
      if (report.err.empty()) throw JobLost();
      take(report);
    }
    if (had_.out >= last.out_size) return;
    if (files.download) {
      fetch_files(job, had_.out, last.out_size, out_, files);
    } else {
      fetch_chunks(job, had_, last.out_size, out_);
    }
  }

 private:
  Sink out_;
  Sink err_;
  JobQuery had_;
  unsigned gone_ = 0;
};

}  // namespace sandsync::detail
