#pragma once

#include "archive_targets.hpp"
#include "sandsync/detail/channel/base64/job.hpp"
#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/channel/framing.hpp"
#include "sandsync/detail/endpoint/local/marker.hpp"
#include "sandsync/detail/endpoint/shell/listing.hpp"
#include "sandsync/detail/git/repo/sandbox_status.hpp"
#include "sandsync/detail/inbound/unpack.hpp"

namespace sandsync::fuzz {

inline Inputs frame_seeds() { return {"banner\n~#n begin;body ~#~#n end 0;\nerrors\n"}; }

inline void read_marks(std::string_view input) {
  std::size_t body_size = 0;
  MarkedStream("n", [&](std::string_view bytes) { body_size += bytes.size(); }).write(input);
  require(body_size <= input.size(), "a frame lies within the output");
  require_any_division(input, [&](std::size_t piece) {
    std::string again;
    MarkReader reader("n");
    const auto on_bytes = [&](std::string_view bytes) { again += bytes; };
    const auto on_mark = [&](std::string_view words) {
      again.append("~#n ").append(words).append(";");
    };
    in_pieces(input, piece, [&](std::string_view part) { reader.write(part, on_bytes, on_mark); });
    require(input.starts_with(again), "marks and bytes make up the output");
    return again;
  });
}

inline Inputs probe_seeds() {
  return {"stdin arrives\r\ntools sh tar gnu-tar\r\nanswer base64\r\nYQ==\r\n",
          "tools find\nanswer raw\nx"};
}

inline void read_probe(std::string_view input) {
  for (const auto& name : parse_probe(input).value_or(ProbeResult{}).tools.names) {
    require(name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos,
            "a tool's name is safe in a script");
  }
}

inline Inputs job_report_seeds() { return {"0 3 3 1 1\noute", "running 9 0 0 0\n"}; }

inline void read_job_report(std::string_view input) {
  const TransitCheck check(Tools{});
  parse_report(input, check);
  report_is_short(input);
  const auto report =
      parse_report("report " + check.of(input) + "\n" + base64_encode(input), check);
  require(!report || input.ends_with(report->out + report->err), "a report ends with its output");
}

inline Inputs listing_seeds() {
  std::string records =
      "#full|-rw-r--r-- 4 1600000000.5 ./a|drwxr-xr-x ./d|g./gone|xd ./pruned|!a warning|"
      "lrwxrwxrwx 1 1600000000 7 2020-09-13 12:26:40.25 ./l|dangling ./e|unreadable ./u/|#listing "
      "3|#hashes|";
  std::replace(records.begin(), records.end(), '|', '\0');
  const auto digest = to_hex(sha256("a"));
  return {records + digest + "  ./a\n=\n" + digest +
          "  0.a\n 0a 3d 3d 3e 20 30 2e 61 20 3c 3d 3d 0a 61\n#\n"};
}

inline void read_listing(std::string_view input) {
  require_any_division(input, [&](std::size_t piece) {
    std::string seen;
    ListingReader reply({}, [&](const ListedEntry& listed) {
      const auto& entry = listed.entry;
      seen += entry.path + std::to_string(entry.content.size) + std::to_string(entry.mtime);
    });
    reply.skips_overlong = input.size() % 2 == 0;
    in_pieces(input, piece, [&](std::string_view part) { reply.write(part); });
    return seen + std::to_string(reply.listing()) + std::to_string(reply.digests.size()) +
           std::to_string(std::move(reply.blocks).finish()[0].starts.size());
  });
}

inline Inputs sandbox_marker_seeds() { return {"token 3\n", "token 12\n2 c b a\nrest"}; }

inline void read_sandbox_marker(std::string_view input) {
  FoundMarker found;
  found.add_copy(input);
  require(input.starts_with(found.token), "a marker starts with its token");
  if (found.token.empty()) return;
  const auto before = found;
  found.add_copy(found.token + "x 99\n2 step\n");
  require(found.count == before.count && found.steps == before.steps,
          "a copy with another token counts for nothing");
}

inline Inputs git_status_seeds() {
  std::string reply =
      "has 0a\nhead 0a refs/heads/main\nmidway\ntag 2c refs/tags/v\nbusy refs/heads/c\ntip 1b "
      "refs/heads/b\nbroken-tip\n|A|d/a||";
  std::replace(reply.begin(), reply.end(), '|', '\0');
  return {reply};
}

inline void read_git_status(std::string_view input) {
  static const TempDir scratch;
  require_any_division(input, [&](std::size_t piece) {
    detail::git::SandboxRepoStatusReader reader(scratch.path(), 2, {.max_path_length = 16});
    in_pieces(input, piece, [&](std::string_view part) { reader.write(part); });
    std::string seen;
    for (const auto& commit : reader.status().commits()) seen += commit;
    require(seen.find_first_not_of("0123456789abcdef") == std::string::npos, "an id is hex");
    for (const auto& path : reader.status().staged) seen += path;
    return seen;
  });
}

inline Inputs path_seeds() { return {"./a//b/c", "d/.git/config"}; }

inline void read_path(std::string_view input) {
  const auto path = admit_path(input, {});
  require(!path.starts_with('/') && normal_path(path) == path, "an admitted path stays inside");
}

}  // namespace sandsync::fuzz
