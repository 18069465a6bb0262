#include "sandsync/workspace/workspace.hpp"
#include "support/every_transport.hpp"
#include "support/staged.hpp"

// Files that the receiver builds from what it already has.
BOOST_AUTO_TEST_SUITE(shortcuts)
using namespace sandsync;
using namespace sandsync::test;

const std::string odd_file = "f='a \"b'\\''\n\\c'\n";
const std::string append_line = odd_file + R"(echo more >> "$f")";
const std::string insert_line = odd_file + R"(
  { head -c 300000 "$f"; echo inserted; tail -c +300001 "$f"; } > new; mv new "$f")";
const std::string delete_line = odd_file + R"(
  { head -c 500000 "$f"; tail -c +500101 "$f"; } > new; mv new "$f")";
const std::string megabyte = odd_file + R"(head -c 1000000 /dev/urandom > "$f")";

/// A sandbox whose `program` is a script, in which `$real` is the true one.
struct WithProgram {
  TempDir bin;
  Transport transport = StreamTransport(
      ProcessRunner({.prefix = {"sh", "-c", "PATH=$0:$PATH exec \"$@\"", bin.path()}}));

  void replace(const std::string& program, const std::string& script) const {
    sh(bin.path(), "printf '#!/bin/sh\\nreal=%s\\n%s\\n' \"$(command -v " + program + ")\" " +
                       shell_quote(script) + " > " + program + "; chmod 755 " + program);
  }
};

BOOST_AUTO_TEST_CASE(a_small_edit_of_a_mid_sized_file_is_small_both_ways) {
  std::vector<Transport> transports{OnStream().make()};
  if (OnBusyBox::present()) transports.push_back(OnBusyBox().make());
  for (const auto& transport : transports) {
    const Staged w(transport, megabyte);
    w.stage();
    for (const auto& edit : {append_line, insert_line, delete_line}) {
      w.host(edit);
      const auto sent = w.stage();
      BOOST_TEST(bytes_of(sent) < 20'000U);
      BOOST_TEST(sent.traffic.calls == 1U);
      w.check_same();
      w.box(edit);
      const auto fetched = w.restore();
      BOOST_TEST(bytes_of(fetched) < (edit == append_line ? 50'000U : 140'000U));
      BOOST_TEST(fetched.traffic.calls == 3U);
      w.check_same();
    }
  }
}

BOOST_AUTO_TEST_CASE(without_revisions_appends_and_edits_of_large_files_are_still_small) {
  Staged w(OnStream().make(), megabyte + "; head -c 9000000 /dev/urandom > big");
  w.options.revisions.off = true;
  w.stage();
  w.host(append_line + "; { head -c 3000000 big; echo x; tail -c +3000001 big; } > n; mv n big");
  BOOST_TEST(bytes_of(w.stage()) < 2'200'000U);
  w.check_same();
}

BOOST_AUTO_TEST_CASE(a_patch_that_comes_out_wrong_is_replaced_by_the_whole_file) {
  const WithProgram sandbox;
  const Staged w(sandbox.transport, megabyte);
  w.stage();
  sandbox.replace("head", R"("$real" "$@" | tr a b)");
  w.host(insert_line);
  BOOST_TEST(bytes_of(w.stage()) > 1'000'000U);
  w.check_same();
  w.box(insert_line);
  BOOST_TEST(bytes_of(w.restore()) > 1'000'000U);
  w.check_same();
}

BOOST_AUTO_TEST_CASE(a_patch_gives_the_sandboxs_version_although_the_hosts_has_changed) {
  const Staged w(OnStream().make(), "head -c 1000000 /dev/urandom > f");
  w.stage();
  w.box("echo box >> f");
  w.host("echo host | dd of=f bs=1 seek=400000 conv=notrunc status=none; cp f ../mine");
  const auto report = w.restore();
  BOOST_TEST(bytes_of(report) < 140'000U);
  BOOST_TEST(paths_in(report.conflicts) == "f");
  w.sides.sh("cmp mine host/f; cmp box/f host/f.*");
}

BOOST_AUTO_TEST_CASE(distant_insertions_and_swaps_come_back_small) {
  std::vector<Transport> transports{OnStream().make()};
  if (OnBusyBox::present()) transports.push_back(OnBusyBox().make());
  for (const auto& transport : transports) {
    const Staged w(transport, "for f in a b c; do head -c 800000 /dev/urandom | base64 > $f; done");
    w.stage();
    w.box("sed -i -e '1i first' -e '7000i middle' -e '$a last' a; mv b x; mv c b; mv x c");
    BOOST_TEST(bytes_of(w.restore()) < 250'000U);
    w.check_same();
  }
}

BOOST_AUTO_TEST_CASE(a_block_that_cannot_be_read_is_not_taken_for_an_earlier_one) {
  const WithProgram sandbox;
  const Staged w(sandbox.transport, "truncate -s 140M f");
  w.stage();
  sandbox.replace("dd", R"(case $* in *' skip=512 '*) exit 1 ;; esac; exec "$real" "$@")");
  w.box("echo edit | dd of=f bs=1 seek=17000000 conv=notrunc status=none");
  BOOST_TEST(summary(w.restore()) == "~f");
  w.sides.sh("cmp host/f box/f");
}

BOOST_AUTO_TEST_CASE(a_patch_fills_no_holes) {
  const Staged w(OnStream().make(), "truncate -s 3M f; echo x >> f");
  w.stage();
  for (const char* edit :
       {"echo x | dd of=f bs=1 seek=1000000 conv=notrunc status=none", "truncate -s 5M f"}) {
    w.host(edit);
    w.stage();
    w.check_same();
    BOOST_TEST(std::stoi(w.box("du -k f")) < 200);
  }
}

const std::string many_directories = R"(
  for n in $(seq 60); do mkdir d$n; seq $n 500 > d$n/a; seq $n 900 > d$n/b; done; chmod 755 d1/b)";
const std::string change_each = R"(
  for d in d*; do echo edit >> $d/a; mv $d/b "$d/b moved"; done; cp 'd2/b moved' d3/copy
  chmod 600 'd4/b moved'; touch -d 2001-02-03 'd5/b moved')";

BOOST_AUTO_TEST_CASE(changes_in_many_directories_take_few_processes) {
  const WithProgram sandbox;
  const Staged w(sandbox.transport, many_directories);
  w.stage();
  for (const char* program : {"mv", "cp"})
    sandbox.replace(program, R"(echo >> "${0%/*}/log"; exec "$real" "$@")");
  w.host(change_each);
  w.stage();
  w.check_same();
  BOOST_TEST(std::stoi(sh(sandbox.bin.path(), "wc -l < log")) < 12);
  BOOST_TEST(w.box("find d* -type f -links +1; date -r 'd5/b moved' +%Y") == "2001");
  const auto report = w.restore();
  BOOST_TEST(summary(report) == "");
  BOOST_TEST(report.traffic.calls == 1U);
}

BOOST_AUTO_TEST_CASE(changes_in_many_directories_need_neither_gnu_tools_nor_hard_links) {
  const WithProgram linkless;
  linkless.replace("cp", R"([ "$1" != -lf ] && exec "$real" "$@")");
  linkless.replace("tar", R"sh(case $(readlink /proc/$$/fd/0) in */links) exit 2 ;; esac
    exec "$real" "$@")sh");
  std::vector<Transport> transports{linkless.transport};
  if (OnBusyBox::present()) transports.push_back(OnBusyBox().make());
  for (const auto& transport : transports) {
    const Staged w(transport, many_directories);
    w.stage();
    w.host(change_each);
    w.stage();
    w.check_same();
    BOOST_TEST(summary(w.restore()) == "");
  }
}

BOOST_AUTO_TEST_SUITE_END()
