// docs/tutorial.md is run as it stands: its files are saved, and its commands must print what it shows.

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_replace.h>

#include "common/test.hpp"
#include "support/text.hpp"

namespace whittle::test {
namespace {

using Lines = std::vector<std::string>;

/// The lines that are not blank, with single spaces between their words.
Lines plain_lines(std::string_view text) {
  Lines lines;
  for (const std::string& line : split(text, "\n")) {
    if (!trim(line).empty()) lines.push_back(fmt::to_string(fmt::join(split(line, " \t"), " ")));
  }
  return lines;
}

/// `...` stands for any lines if it is a line of its own, and otherwise for any text.
bool shows(std::span<const std::string> shown, std::span<const std::string> printed) {
  if (shown.empty()) return printed.empty();
  if (shown[0] == "...")
    return shows(shown.subspan(1), printed) || (!printed.empty() && shows(shown, printed.subspan(1)));
  static const std::regex special(R"([\^$.|?*+()\[\]{}\\])");
  const std::regex pattern(absl::StrReplaceAll(std::regex_replace(shown[0], special, R"(\$&)"), {{R"(\.\.\.)", ".*"}}));
  return !printed.empty() && std::regex_match(printed[0], pattern) && shows(shown.subspan(1), printed.subspan(1));
}

Lines words_of(const std::string& command) {
  static const std::regex word("'([^']*)'|([^ ]+)");
  Lines words;
  for (std::sregex_iterator match(command.begin(), command.end(), word); match != std::sregex_iterator(); ++match)
    words.push_back((*match).str(1) + (*match).str(2));
  return words;
}

void run_command(const std::string& session) {
  const Lines lines = plain_lines(session);
  const Outcome outcome = whittle(words_of(lines.at(0)));
  INFO("$ whittle " << session << "prints:\n" << outcome.out << outcome.errors);
  CHECK(shows(std::span(lines).subspan(1), plain_lines(outcome.status == 2 ? outcome.errors : outcome.out)));
}

}  // namespace

TEST_CASE("the tutorial's commands print what it shows") {
  const std::vector<std::string> parts = absl::StrSplit(read_text(source_path("docs/tutorial.md")), "```");
  const ScratchFolder scratch;
  const absl::Cleanup go_back = [before = std::filesystem::current_path()] { std::filesystem::current_path(before); };
  std::filesystem::current_path(scratch / ".");
  int commands = 0;
  for (size_t i = 1; i < parts.size(); i += 2) {
    const std::string body = parts[i].substr(parts[i].find('\n') + 1);
    if (!parts[i].starts_with("console")) {
      REQUIRE(body.starts_with("# "));
      scratch.write(body.substr(2, body.find('\n') - 2), body);
      continue;
    }
    for (const absl::string_view session : absl::StrSplit(body, "$ whittle ", absl::SkipEmpty())) {
      run_command(std::string(session));
      ++commands;
    }
  }
  CHECK(commands >= 9);
}

}  // namespace whittle::test
