// whittle manual: the man page and the shell's completion, both made from the definition of the command line.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <ostream>

#include "cli/job.hpp"
#include "isa/catalog.hpp"

namespace whittle::cli {
namespace {

/// A command and those below it, each with the words that call it.
std::vector<std::pair<std::string, const Usage*>> flattened(const Usage& usage, const std::string& words) {
  std::vector<std::pair<std::string, const Usage*>> all{{words, &usage}};
  for (const Usage& below : usage.commands)
    std::ranges::copy(flattened(below, words + ' ' + below.name), std::back_inserter(all));
  return all;
}

std::string roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", " "}});
}

std::string man_section(const std::string& words, const Usage& command) {
  std::string text = fmt::format(".SS {}\n{}.\n", roff(words + command.operands), roff(command.description));
  for (const Usage::Option& option : command.options) {
    const std::string value = option.choices.empty() ? option.value : fmt::to_string(fmt::join(option.choices, "|"));
    text += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", roff(fmt::to_string(fmt::join(option.names, ", "))),
                        value.empty() ? "" : " \\fI" + roff(value) + "\\fR", roff(option.description));
  }
  return text;
}

std::string man_page(const Usage& root) {
  std::string text = fmt::format(R"(.TH WHITTLE 1 "" "whittle {}"
.SH NAME
whittle \- a superoptimizer for in\-order cores
.SH SYNOPSIS
.B whittle
.I COMMAND
[\fIOPTION\fR...] [\fIINPUT\fR...] [\fB\-\-\fR \fICOMPILER FLAGS\fR]
.SH DESCRIPTION
{}
.PP
{}
.SH COMMANDS
)",
                                 WHITTLE_VERSION, roff(root.description), roff(root.footer));
  for (const auto& [words, command] : flattened(root, root.name)) {
    if (command->commands.empty()) text += man_section(words, *command);
  }
  return text + R"man(.SH ENVIRONMENT
These are for the wrapper that \fBgcc \-B"$(whittle wrapper)"\fR puts into a build.
.TP
.B WHITTLE_CONFIG
A file of options, in place of the nearest \fI.whittle\fR in the current folder or above it.
.TP
.B WHITTLE_FLAGS
More options, which override those of the file.
.TP
.B WHITTLE_CACHE
The folder of the cache, in place of \fI~/.cache/whittle\fR.
.TP
.B WHITTLE_AS
The real assembler, in place of the one that the compiler would run.
.SH SEE ALSO
The manual, in \fIshare/doc/whittle\fR under the installation's prefix.
)man";
}

/// The cases for the words that may follow a command or one of its options. With no words, bash offers files.
std::string completion_cases(const std::string& words, const Usage& command) {
  std::string text;
  std::vector<std::string> names{"--help"};
  for (const Usage::Option& option : command.options) {
    std::ranges::copy(option.names, std::back_inserter(names));
    std::string values = fmt::to_string(fmt::join(option.choices, " "));
    if (option.value == "TARGET") values = "$(\"$1\" manual targets 2>/dev/null)";
    if (values.empty()) continue;
    for (const std::string& name : option.names)
      text += fmt::format("    '{}:{}:'*) words=\"{}\" ;;\n", words, name, values);
  }
  text += fmt::format("    '{}:'*:-*) words='{}' ;;\n", words, fmt::join(names, " "));
  names.clear();
  for (const Usage& below : command.commands) names.push_back(below.name);
  return names.empty() ? text : text + fmt::format("    '{}:'*) words='{}' ;;\n", words, fmt::join(names, " "));
}

std::string bash_completion(const Usage& root) {
  std::string cases;
  std::vector<std::string> commands;
  for (const auto& [words, command] : flattened(root, root.name)) {
    cases += completion_cases(words, *command);
    commands.push_back('\'' + words + '\'');
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_whittle() {{
  local command=whittle word words=
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in
      {}) command+=" $word" ;;
    esac
  done
  case "$command:$3:$2" in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _whittle whittle
)sh",
                     fmt::join(commands, " | "), cases);
}

}  // namespace

ExitStatus show_manual(const Arguments& arguments, const Console& console) {
  const std::string& kind = arguments.inputs.at(0);
  if (kind == "targets") {
    console.out << fmt::format("{}\n", fmt::join(isa::Catalog().targets(), "\n"));
  } else {
    console.out << (kind == "man" ? man_page(usage()) : bash_completion(usage()));
  }
  return kDone;
}

}  // namespace whittle::cli
