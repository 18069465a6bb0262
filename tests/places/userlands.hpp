#pragma once

#include "sandsync/sandsync.hpp"
#include "support/staged.hpp"

namespace sandsync::test {

/// A PATH for a sandbox, which starts with links to this machine's basic programs.
class Userland {
 public:
  /// `changes` runs in that directory. There `refusing NAME PATTERN` makes a program refuse each
  /// argument that matches, and `use NAME PROGRAM` puts another in its place.
  explicit Userland(const std::string& changes) {
    sh(bin_.path(), R"sh(chmod 755 .
      for name in sh tar find stat sort uniq comm tr sed grep cut xargs dd head tail wc cmp readlink \
        cksum base64 gzip openssl cat cp mv rm mkdir rmdir chmod chown touch ls ln sleep df env mktemp; do
        ln -s "$(type -P $name)" .
      done
      use() { ln -sf "$(type -P "$2")" "./$1"; }
      refusing() {
        real=$(type -P "$1") && rm "$1"
        printf '#!/bin/sh\nfor word; do case $word in %s) echo "%s: illegal option $word" >&2; exit 1 ;; esac; done\nexec %s "$@"\n' \
          "$2" "$1" "$real" >"$1"
        chmod 755 "$1"
      }
      )sh" + changes);
  }

  /// As FreeBSD and macOS have them.
  static Userland bsd() {
    return Userland("use tar bsdtar; use stat " +
                    shell_quote(SANDSYNC_SOURCE_DIR "/tests/places/bsd_stat.py") + R"sh(
      refusing find '-printf | -ignore_readdir_race | --*'; refusing comm -z; refusing uniq -z
      refusing touch '@*'; refusing head 0)sh");
  }

  [[nodiscard]] ProcessRunner runner() const {
    return ProcessRunner({.prefix = {"env", "PATH=" + bin_.path()}});
  }

 private:
  TempDir bin_;
};

/// Two turns, with every kind of change in each direction.
inline void check_turns(const Staged& staged) {
  staged.host(
      "mkdir -p gone/deep; echo 0 | tee a b gone/deep/c; head -c 300000 /dev/urandom >f; echo n "
      ">$'new\\nline'");
  staged.stage();
  staged.check_same();
  staged.box(
      "echo 1 >a; rm -r gone; chmod 755 b; ln -s a link; head -c 300000 /dev/urandom >g; echo 1 "
      ">$'\\xff'; truncate -s 1M holes");
  BOOST_TEST(summary(staged.restore()) ==
             "+g +holes +link +\xff ~a ~b -gone -gone/deep -gone/deep/c");
  staged.host("cp f copy; touch -d 2001-02-03 copy; echo 2 >>a; rm $'new\\nline'; chmod 600 g");
  BOOST_TEST(summary(staged.stage()) == "+copy ~a ~g -new\nline");
  BOOST_TEST(staged.box("date -r copy +%F") == "2001-02-03");
  BOOST_TEST(summary(staged.restore()) == "");
  staged.check_same();
}

}  // namespace sandsync::test
