#include "sandsync/detail/archive/codec.hpp"

#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(codecs)
using namespace sandsync;
using namespace sandsync::detail;
using namespace sandsync::test;

template <class Stream>
std::string through(Codec codec, std::string_view bytes, std::size_t piece = 100'000) {
  std::string result;
  Stream stream(codec, [&](std::string_view out) { result += out; });
  for (std::size_t at = 0; at < bytes.size(); at += piece) stream.write(bytes.substr(at, piece));
  stream.finish();
  return result;
}

std::string through_program(const std::string& command, std::string_view bytes) {
  const TempDir temp;
  test::write_file(temp / "in", bytes);
  sh(temp.path(), "cat in | " + command + " >out");
  return test::read_file(temp / "out");
}

/// Text and noise in turn, since gzip stores the one and deflates the other.
std::string mixed_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    for (int line = 0; line < 3000; ++line) bytes += "a line that comes round again and again\n";
    bytes += random_bytes(90'000, bytes.size());
  }
  bytes.resize(size);
  return bytes;
}

Errc refusal(Codec codec, std::string_view bytes) {
  return error_of([&] { through<Decompressor>(codec, bytes); }).errc();
}

struct Program {
  Codec codec;
  std::string command;

  [[nodiscard]] bool present() const { return have_tool(command.substr(0, command.find(' '))); }
};

std::vector<Program> programs() {
  return {{Codec::gzip, "gzip"}, {Codec::gzip, "busybox gzip"}, {Codec::zstd, "zstd -q"}};
}

BOOST_AUTO_TEST_CASE(the_real_programs_read_what_is_compressed) {
  for (const auto& program : programs()) {
    if (!program.present()) continue;
    for (const std::size_t size : {0U, 1U, 524'287U, 524'288U, 524'289U, 4'000'000U}) {
      const auto bytes = mixed_bytes(size);
      const auto packed = through<Compressor>(program.codec, bytes);
      BOOST_TEST_INFO(program.command << " of " << size);
      BOOST_CHECK(through_program(program.command + " -dc", packed) == bytes);
      if (size > 1) BOOST_TEST(packed.size() < size * 2 / 3);
    }
  }
}

BOOST_AUTO_TEST_CASE(what_the_real_programs_compress_is_read_in_pieces_of_any_size) {
  for (const auto& program : programs()) {
    if (!program.present()) continue;
    for (const std::size_t size : {0U, 1U, 131'072U, 600'000U}) {
      const auto bytes = mixed_bytes(size);
      const auto packed = through_program(program.command + " -c", bytes);
      for (const std::size_t piece : {13U, 1'000'000U}) {
        BOOST_TEST_INFO(program.command << " of " << size);
        BOOST_CHECK(through<Decompressor>(program.codec, packed + packed, piece) == bytes + bytes);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(data_that_is_cut_short_damaged_or_followed_by_more_is_refused) {
  for (const auto codec : {Codec::gzip, Codec::zstd}) {
    auto packed = through<Compressor>(codec, random_bytes(100, 1));
    for (std::size_t length = 0; length < packed.size(); ++length) {
      BOOST_TEST(refusal(codec, packed.substr(0, length)) == Errc::corrupt_data);
    }
    BOOST_TEST(refusal(codec, packed + "a login banner") == Errc::corrupt_data);
    packed[50] ^= 1;
    BOOST_TEST(refusal(codec, packed) == Errc::corrupt_data);
  }
}

BOOST_AUTO_TEST_CASE(zstd_without_workers_writes_one_frame_too) {
  for (const std::size_t size : {0U, 524'288U, 524'289U, 4'000'000U}) {
    const auto bytes = mixed_bytes(size);
    std::string packed;
    const Sink keep = [&](std::string_view piece) { packed += piece; };
    ZstdCompressor compressor(0);
    compressor.write(bytes, keep);
    compressor.finish(keep);
    BOOST_CHECK(through<Decompressor>(Codec::zstd, packed) == bytes);
    BOOST_TEST(::ZSTD_findFrameCompressedSize(packed.data(), packed.size()) == packed.size());
  }
}

BOOST_AUTO_TEST_CASE(only_zeros_may_pad_gzip_data) {
  const auto padded = through<Compressor>(Codec::gzip, "text") + std::string(999, '\0');
  BOOST_TEST(through<Decompressor>(Codec::gzip, padded, 100) == "text");
  BOOST_TEST(refusal(Codec::gzip, padded + "x") == Errc::corrupt_data);
}

BOOST_AUTO_TEST_CASE(a_sink_can_stop_a_bomb_after_one_piece) {
  for (const auto codec : {Codec::gzip, Codec::zstd}) {
    const auto bomb = through<Compressor>(codec, std::string(32 << 20, '\0'));
    std::size_t seen = 0;
    Decompressor stream(codec, [&](std::string_view piece) {
      seen += piece.size();
      throw Error(Errc::limit_exceeded, "too much");
    });
    BOOST_TEST(error_of([&] { stream.write(bomb); }).errc() == Errc::limit_exceeded);
    BOOST_TEST(error_of([&] { stream.write(bomb); }).errc() == Errc::corrupt_data);
    BOOST_TEST(seen <= codec_piece_size);
  }
}

BOOST_AUTO_TEST_CASE(a_zstd_frame_cannot_claim_a_large_window) {
  if (!have_tool("zstd")) return;
  const auto packed = through_program("zstd -qc --long=27", mixed_bytes(300'000));
  BOOST_TEST(refusal(Codec::zstd, packed) == Errc::limit_exceeded);
}

BOOST_AUTO_TEST_CASE(a_sink_that_fails_ends_the_compressing_threads) {
  const auto bytes = mixed_bytes(12'000'000);
  for (const auto codec : {Codec::gzip, Codec::zstd}) {
    const auto error = error_of([&] {
      Compressor stream(codec, [](std::string_view) { throw Error(Errc::cancelled, "stop"); });
      stream.write(bytes);
      stream.finish();
    });
    BOOST_TEST(error.errc() == Errc::cancelled);
  }
}

BOOST_AUTO_TEST_SUITE_END()
