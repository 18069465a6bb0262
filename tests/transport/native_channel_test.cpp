#include "transport/channel_fixture.hpp"

BOOST_FIXTURE_TEST_SUITE(native_channel, sandsync::test::ChannelFixture)

using namespace sandsync;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(all_exchanges_go_in_one_call_as_one_operation_each) {
  const auto provider = std::make_shared<FakeOperationProvider>();
  provider->declared.tools = {{"tar", "gzip"}};
  auto history = upload_of("history ", box + "/run/history");
  history.access = Access::read_write;
  history.writable_path = box;
  std::string first;
  std::string second;
  const std::vector<detail::Exchange> exchanges{
      {.owner = "same",
       .scratch = scratch,
       .steps = {{.script = in_box("receive cat >log"), .upload = history},
                 {.script = in_box("receive cat >>log; cat log"),
                  .upload = upload_of("files", box + "/run/files"),
                  .open_reply = reply_into(first)}}},
      {.owner = "same",
       .scratch = scratch,
       .steps = {{.upload = upload_of("helper", box + "/run/helper")},
                 {.script = in_box("cat run/helper"), .open_reply = reply_into(second)}},
       .commands = {{.command = "true # verbatim", .cwd = box}}}};
  detail::make_native_channel(detail::native_adapter(provider), options)->exchange(exchanges, {});

  BOOST_TEST(first + "," + second == "history files,helper");
  BOOST_TEST(provider->calls->execs.empty());
  BOOST_TEST(provider->calls->sync_outs.size() == 1U);
  BOOST_TEST_REQUIRE(provider->calls->sync_ins.size() == 1U);
  const auto& operations = provider->calls->sync_ins[0];
  BOOST_TEST_REQUIRE(operations.size() == 2U);
  BOOST_TEST(operations[0].id != operations[1].id);
  BOOST_TEST(detail::from_hex(operations[0].id).has_value());
  BOOST_TEST_REQUIRE(operations[0].files.size() == 2U);
  BOOST_TEST(operations[0].files[0].target_path == history.path);
  BOOST_TEST(writable_set(operations) == std::vector{box});
  BOOST_TEST(operations[0].post_upload.size() == 2U);
  BOOST_TEST(operations[1].post_upload.back().command == "true # verbatim");
  BOOST_TEST(sh(box, "ls run") == "helper");
  BOOST_TEST(!std::filesystem::exists(operations[0].files[0].source_path));
}

/// Passes each call's operations to a hook first.
struct Hooked : FakeOperationProvider {
  std::function<void(const ProviderCalls::Operations&)> hook;

  SyncResult sync_in(const ProviderCalls::Operations& operations) const {
    hook(operations);
    return FakeOperationProvider::sync_in(operations);
  }
};

BOOST_AUTO_TEST_CASE(files_on_the_host_are_private_and_a_damaged_one_is_never_applied) {
  const auto provider = std::make_shared<Hooked>();
  provider->hook = [](const ProviderCalls::Operations& operations) {
    const auto& source = operations.at(0).files.at(0).source_path;
    BOOST_TEST(sh("/", "stat -c %a " + source + " $(dirname " + source + ")") == "600\n700");
    write_file(source, "abd");
  };
  options.compression = Compression::none;
  const auto error = error_of([&] {
    exchange(*detail::make_native_channel(detail::native_adapter(provider), options),
             {{.script = in_box("receive cat >file"), .upload = upload_of("abc")}});
  });
  BOOST_TEST(contains(error.what(), "damaged"));
  BOOST_TEST(read_file(box + "/file") == "");
}

BOOST_AUTO_TEST_CASE(a_lost_call_is_repeated_only_when_it_holds_no_command) {
  const auto provider = std::make_shared<Hooked>();
  unsigned calls = 0;
  provider->hook = [&](const ProviderCalls::Operations& /*operations*/) {
    if (++calls == 1) throw std::runtime_error("connection reset");
  };
  const auto channel = detail::make_native_channel(detail::native_adapter(provider), options);
  round_trip(*channel, 10);
  BOOST_TEST(calls == 2U);
  calls = 0;
  const auto error = error_of([&] { exchange(*channel, {}, {{.command = "true"}}); });
  BOOST_TEST(error.errc() == Errc::outcome_unknown);
  BOOST_TEST(calls == 1U);
}

BOOST_AUTO_TEST_CASE(large_data_goes_through_a_providers_upload_and_download) {
  const auto provider = std::make_shared<FakeFileProvider>();
  round_trip(*detail::make_native_channel(detail::native_adapter(provider), options), 1'000'000);
  BOOST_TEST(provider->calls->uploads.size() == 1U);
  BOOST_TEST(provider->calls->downloads.size() == 1U);
  for (const auto& command : provider->calls->execs) BOOST_TEST(command.size() < 5000U);
}

BOOST_AUTO_TEST_CASE(no_file_is_larger_than_the_provider_declares) {
  struct Limited : FakeFileProvider {
    void upload(const std::string& from, const std::string& to) const {
      BOOST_TEST(std::filesystem::file_size(from) <= *declared.max_file_bytes);
      FakeFileProvider::upload(from, to);
    }
    void download(const std::string& from, const std::string& to) const {
      BOOST_TEST(std::filesystem::file_size(from) <= *declared.max_file_bytes);
      FakeFileProvider::download(from, to);
    }
  };
  const auto provider = std::make_shared<Limited>();
  provider->declared.max_file_bytes = 300'000;
  round_trip(*detail::make_native_channel(detail::native_adapter(provider), options), 1'000'000);
  BOOST_TEST(provider->calls->uploads.size() == 4U);
  BOOST_TEST(provider->calls->downloads.size() >= 3U);
  BOOST_TEST(litter() == "");
}

BOOST_AUTO_TEST_CASE(a_provider_may_copy_files_in_one_direction_alone) {
  for (const bool uploads : {true, false}) {
    const auto provider = std::make_shared<FakeFileProvider>();
    auto adapter = detail::native_adapter(provider);
    (uploads ? adapter.files.download : adapter.files.upload) = nullptr;
    round_trip(*detail::make_native_channel(adapter, options), 1'000'000);
    BOOST_TEST(provider->calls->uploads.size() == (uploads ? 1U : 0U));
    BOOST_TEST(provider->calls->downloads.size() == (uploads ? 0U : 1U));
  }
}

BOOST_AUTO_TEST_CASE(a_download_that_is_a_link_is_not_followed) {
  struct Linking : FakeFileProvider {
    static void download(const std::string& from, const std::string& to) {
      std::filesystem::create_symlink(from, to);
    }
  };
  const auto channel =
      detail::make_native_channel(detail::native_adapter(std::make_shared<Linking>()), options);
  BOOST_TEST(contains(error_of([&] { round_trip(*channel); }).what(), "regular file"));
}

BOOST_AUTO_TEST_SUITE_END()
