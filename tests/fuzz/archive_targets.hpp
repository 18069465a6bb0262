#pragma once

#include "sandsync/detail/archive/base64.hpp"
#include "sandsync/detail/archive/codec.hpp"
#include "sandsync/detail/archive/tar_reader.hpp"
#include "sandsync/detail/archive/tar_writer.hpp"
#include "target.hpp"

namespace sandsync::fuzz {
using namespace detail;

inline std::string tar_member(TarEntry entry, std::string_view content = {}) {
  std::string bytes;
  entry.size = content.size();
  append_tar_header(bytes, entry);
  return bytes.append(content).append(tar_padding(content.size()), '\0');
}

inline Inputs tar_seeds() {
  const std::string end(2 * tar_block_size, '\0');
  const std::string records = "12 path=d/p\n13 mtime=1.5\n9 size=1\n";
  std::string pax;
  TarHeaderWriter(pax, 'x').seal(0644, static_cast<std::int64_t>(records.size()), 0);
  pax.append(records).append(tar_padding(records.size()), '\0');
  return {tar_member({.path = "d", .kind = TarKind::directory}) +
              tar_member({.path = "d/f"}, "text") +
              tar_member({.path = "h", .kind = TarKind::hard_link, .link = "d/f"}) + end,
          tar_member({.path = std::string(200, 'n'),
                      .kind = TarKind::symlink,
                      .mtime = -1,
                      .link = std::string(200, 't')}) +
              end,
          pax + tar_member({.path = "short"}, "x") + end};
}

/// Mends the checksum of whatever looks like a header, or no mutation would get past it.
inline std::string with_tar_checksums(std::string_view input) {
  std::string bytes(input);
  for (std::size_t at = 0; at + tar_block_size <= bytes.size(); at += tar_block_size) {
    if (bytes.compare(at + tar_field::magic.offset, 5, "ustar") != 0) continue;
    const auto sum = static_cast<unsigned>(tar_checksum(&bytes[at]));
    std::snprintf(&bytes[at + tar_field::checksum.offset], tar_field::checksum.size, "%07o", sum);
  }
  return bytes;
}

inline std::string rewritten_tar(std::string_view bytes, std::size_t piece) {
  std::string out;
  std::uint64_t left = 0;
  const auto begin = [&](const TarEntry& entry) {
    require(!entry.path.empty() && (entry.path + entry.link).find('\0') == std::string::npos,
            "an entry has a name without NUL");
    append_tar_header(out, entry);
    left = entry.size;
  };
  const auto data = [&](std::string_view content) {
    out += content;
    left -= content.size();
  };
  const auto end = [&] {
    require(left == 0, "an entry has as many bytes as it says");
    out.append(tar_padding(out.size()), '\0');
  };
  TarReader reader({begin, data, end});
  in_pieces(bytes, piece, [&](std::string_view part) { reader.write(part); });
  reader.finish();
  out += tar_end();
  return out;
}

inline void read_tar(std::string_view input) {
  const auto bytes = with_tar_checksums(input);
  require_any_division(bytes, [&](std::size_t piece) { return rewritten_tar(bytes, piece); });
}

inline Inputs base64_seeds() {
  return {base64_encode("seven b") + "\r\n" + base64_encode("more.")};
}

inline void read_base64(std::string_view input) {
  require(base64_decode(base64_encode(input)) == input, "decoding undoes encoding");
  const auto bytes = base64_decode(input);
  require(!bytes || bytes->size() <= input.size() / 4 * 3, "four digits give at most three bytes");
}

template <class Stream>
std::string through(Codec codec, std::string_view bytes, std::size_t piece = 4096) {
  std::string result;
  Stream stream(codec, [&](std::string_view out) {
    require(out.size() <= codec_piece_size, "output comes in small pieces");
    if (result.size() > 1 << 20) throw Error(Errc::limit_exceeded, "a bomb");
    result += out;
  });
  in_pieces(bytes, piece, [&](std::string_view part) { stream.write(part); });
  stream.finish();
  return result;
}

template <Codec codec>
Inputs codec_seeds() {
  return {through<Compressor>(codec, "") + through<Compressor>(codec, "some text, some text"),
          through<Compressor>(codec, std::string(300'000, 'x'))};
}

template <Codec codec>
void read_compressed(std::string_view input) {
  through<Decompressor>(codec, input, 1 + input.size() % 97);
}

}  // namespace sandsync::fuzz
