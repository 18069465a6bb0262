#pragma once

#include <string>
#include <vector>

#include "support/test.hpp"

namespace sandsync::test {

/// UTF-8 text as Notepad and PowerShell save it: with CRLF, and with each byte-order mark.
inline std::vector<std::string> saved_on_windows(const std::string& text) {
  const TempDir temp;
  write_file(temp / "clean", text);
  sh(temp.path(), R"(
    sed 's/$/\r/' clean >crlf
    { printf '\357\273\277'; cat crlf; } >UTF-8
    for code in UTF-16LE UTF-16BE; do iconv -f UTF-8 -t $code UTF-8 >$code; done)");
  return {read_file(temp / "crlf"), read_file(temp / "UTF-8"), read_file(temp / "UTF-16LE"),
          read_file(temp / "UTF-16BE")};
}

}  // namespace sandsync::test
