// One libFuzzer program for every parser; scripts/fuzz runs it. SANDSYNC_FUZZ_TARGET chooses the
// parser, and without it the program lists them. SANDSYNC_FUZZ_SEEDS is a directory for the seeds.
#include <array>
#include <cstdint>
#include <fstream>

#include "archive_targets.hpp"
#include "file_targets.hpp"
#include "reply_targets.hpp"
#include "revision_targets.hpp"
#include "serve_targets.hpp"

namespace {
using namespace sandsync::fuzz;

constexpr auto targets = std::to_array<Target>({
    {"tar", read_tar, tar_seeds},
    {"base64", read_base64, base64_seeds},
    {"gzip", read_compressed<Codec::gzip>, codec_seeds<Codec::gzip>},
    {"zstd", read_compressed<Codec::zstd>, codec_seeds<Codec::zstd>},
    {"framing", read_marks, frame_seeds},
    {"probe", read_probe, probe_seeds},
    {"job_report", read_job_report, job_report_seeds},
    {"listing", read_listing, listing_seeds},
    {"sandbox_marker", read_sandbox_marker, sandbox_marker_seeds},
    {"git_status", read_git_status, git_status_seeds},
    {"path", read_path, path_seeds},
    {"journal", read_record<Journal>, journal_seeds},
    {"state", read_record<sandsync::detail::State>, state_seeds},
    {"revision", read_record<revisions::Header>, revision_seeds},
    {"revision_summary", read_record<revisions::Summary>, summary_seeds},
    {"revision_index", read_index, index_seeds},
    {"conflicts", read_record<workspace::OpenConflicts>, conflict_seeds},
    {"markers", read_markers, marker_seeds},
    {"advice", read_advice, advice_seeds},
    {"patterns", read_patterns, pattern_seeds},
    {"operations", read_operations, operation_seeds},
    {"messages", read_messages, message_seeds},
    {"words", read_words, word_seeds},
    {"secrets", read_secrets, secret_seeds},
    {"known_hosts", read_known_hosts, known_hosts_seeds},
    {"aws_profile", read_aws_file, aws_file_seeds},
    {"s3_xml", read_xml, xml_seeds},
    {"git_pack", read_pack, pack_seeds},
    {"lfs_pointer", read_lfs_pointer, lfs_pointer_seeds},
});

const Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const auto name = environment("SANDSYNC_FUZZ_TARGET");
  for (const auto& target : targets) {
    if (target.name == name) chosen = &target;
    if (name.empty()) std::puts(std::string(target.name).c_str());
  }
  if (name.empty()) std::exit(0);  // NOLINT(concurrency-mt-unsafe): no thread has started
  require(chosen != nullptr, "SANDSYNC_FUZZ_TARGET names a target");

  const auto directory = environment("SANDSYNC_FUZZ_SEEDS");
  int count = 0;
  for (const auto& seed : chosen->seeds()) {
    chosen->run(seed);
    if (!directory.empty()) std::ofstream(directory + "/seed-" + std::to_string(++count)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen->run({reinterpret_cast<const char*>(data), size});
  } catch (const sandsync::Error& error) {
    require(sandsync::printable(error.what()) == error.what(), "a message is safe for a terminal");
  }
  return 0;
}
