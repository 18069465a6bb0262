#include "sandsync/detail/channel/framing.hpp"

#include "sandsync/detail/channel/base64/job.hpp"
#include "sandsync/detail/channel/facts.hpp"
#include "sandsync/detail/scripts/escape.hpp"
#include "sandsync/transport/process_runner.hpp"
#include "support/test.hpp"

BOOST_AUTO_TEST_SUITE(framing)

using namespace sandsync;
using namespace sandsync::detail;
using namespace sandsync::test;

BOOST_AUTO_TEST_CASE(marks_are_found_wherever_the_output_is_split) {
  const std::string_view output = "a~#no~~#nonce one 1;b;~#other x;~#nonce two;c";
  for (std::size_t size = 1; size <= output.size(); ++size) {
    std::string seen;
    MarkReader reader("nonce");
    const auto on_bytes = [&](std::string_view bytes) { seen += bytes; };
    const auto on_mark = [&](std::string_view words) {
      seen.append("[").append(words).append("]");
    };
    for (std::size_t at = 0; at < output.size(); at += size) {
      reader.write(output.substr(at, size), on_bytes, on_mark);
    }
    BOOST_TEST(seen == "a~#no~[one 1]b;~#other x;[two]c");
  }
}

BOOST_AUTO_TEST_CASE(a_commands_output_is_what_lies_between_its_marks) {
  const std::string payload = "a~#m~~#ma\nb~";
  const auto stream = "hello~~#mark begin 42;" + payload + "~#mark end 7;late";
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    std::string passed;
    MarkedStream marked("mark", [&](auto bytes) { passed += bytes; });
    for (std::size_t at = 0; at < stream.size(); at += piece)
      marked.write(stream.substr(at, piece));
    BOOST_TEST(passed == payload);
    BOOST_TEST(marked.noise() == "hello~late");
    BOOST_TEST((marked.process() == 42 && marked.status() == 7));
  }
}

BOOST_AUTO_TEST_CASE(a_mark_that_never_ends_is_refused) {
  const auto output = "~#nonce " + std::string(1000, 'x');
  BOOST_TEST(error_of([&] { MarkedStream("nonce", {}).write(output); }).errc() ==
             Errc::corrupt_data);
}

BOOST_AUTO_TEST_CASE(a_frame_keeps_errors_out_of_its_body) {
  const auto script = framed("nonce", "echo body; echo why >&2; exit 3");
  std::string body;
  MarkedStream frame("nonce", [&](auto bytes) { body += bytes; });
  frame.write(script + ProcessRunner().exec({.command = script}).out);
  BOOST_TEST((frame.has_begun() && frame.status() == 1));
  BOOST_TEST(body == "body\n");
  BOOST_TEST(frame.noise().ends_with("why\n"));
}

BOOST_AUTO_TEST_CASE(every_byte_survives_quoting_and_the_trip_through_ascii) {
  std::string text;
  for (int byte = 1; byte < 256; ++byte) text += static_cast<char>(byte);
  const auto script = in_ascii("printf %s " + shell_quote(text));
  BOOST_TEST(std::all_of(script.begin(), script.end(),
                         [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  BOOST_TEST((ProcessRunner().exec({.command = script}).out == text));
  BOOST_TEST(error_of([] { shell_quote({"a\0b", 3}); }).errc() == Errc::invalid_argument);
}

BOOST_AUTO_TEST_CASE(every_byte_survives_as_a_word_of_a_command_line) {
  std::vector<std::string> words{"printf", "<%s>", ""};
  std::string expected = "<>";
  for (int byte = 1; byte < 256; ++byte) {
    expected += "<" + words.emplace_back(1, static_cast<char>(byte)) + ">";
  }
  BOOST_TEST((ProcessRunner().exec({.command = command_line(words)}).out == expected));
}

BOOST_AUTO_TEST_CASE(a_report_whose_numbers_do_not_add_up_is_refused) {
  const TransitCheck check(Tools{{"cksum"}});
  const auto parse = [&](const std::string& bytes) {
    return parse_report("report " + check.of(bytes) + "\r\n" + base64_encode(bytes), check);
  };
  BOOST_TEST(parse("3 9 2 1 1\nabc").value().err == "c");
  for (const auto* bad :
       {"3 9 4 1 1\nabc", "3 9 2 1 2\nabc", "odd 9 2 1 1\nabc", "3 -1 0 0 0\n", ""}) {
    BOOST_TEST(!parse(bad).has_value(), bad);
  }
}

BOOST_AUTO_TEST_CASE(only_known_tools_and_sane_limits_are_recalled) {
  const auto facts = parse_facts("channel 1\ntools tar $(x) tar zstd\noutput 1\ncommand 9000\n");
  BOOST_TEST(to_text(facts.value()) == "channel 1\ntools tar zstd\ncommand 9000\n");
  BOOST_TEST(!parse_facts("channel 2\ntools tar\n").has_value());
}

BOOST_AUTO_TEST_SUITE_END()
