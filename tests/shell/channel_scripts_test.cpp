#include "sandsync/detail/scripts/copy.hpp"
#include "sandsync/detail/scripts/git_scripts.hpp"
#include "sandsync/detail/scripts/workspace_scripts.hpp"
#include "transport/channel_fixture.hpp"

BOOST_FIXTURE_TEST_SUITE(channel_scripts, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::detail;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(every_script_passes_shellcheck) {
  if (!have_tool("shellcheck")) return;
  const auto frame = framed("nonce", ":");
  unsigned count = 0;
  for (const auto script : {std::string_view(frame),
                            find_tools_script,
                            find_stdin_script,
                            answer_script,
                            check_tools_script,
                            step_script,
                            receive_script,
                            read_blocks_script,
                            land_script,
                            apart_script,
                            alive_script,
                            end_script,
                            run_script,
                            script_from_input,
                            find_temp_script,
                            digest_script,
                            adler32_script,
                            open_job_script,
                            decode_piece_script,
                            keep_piece_script,
                            boot_script,
                            start_job_script,
                            await_job_script,
                            report_script,
                            halt_script,
                            sweep_owner_script,
                            sweep_old_script,
                            steps_job_script,
                            command_job_script,
                            begin_operation_script,
                            check_upload_script,
                            operation_step_script,
                            scripts::workspace_prelude,
                            scripts::inspect,
                            scripts::gnu_listing,
                            scripts::portable_listing,
                            scripts::listing_tools,
                            scripts::reading_tools,
                            scripts::check,
                            scripts::claim,
                            scripts::fill,
                            scripts::survey,
                            scripts::query,
                            scripts::deliver,
                            git_scripts::prelude,
                            git_scripts::rations,
                            git_scripts::unpack,
                            git_scripts::install,
                            git_scripts::adopt,
                            git_scripts::update,
                            git_scripts::look,
                            fence_script,
                            place_script,
                            list_script}) {
    write_file(temp + "/" + std::to_string(++count), script);
  }
  // Each is a fragment: other fragments set and use its variables, and write the file it sources.
  // -nt and -ef (SC3013) work in dash, BusyBox and bash.
  sh(temp, "shellcheck --shell=sh --exclude=SC2154,SC2034,SC1091,SC3013 --format=gcc *");
}

BOOST_AUTO_TEST_SUITE_END()
