#include "support/compiler_options.hpp"

#include <array>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace whittle {
namespace {

/// The next word is the value of such an option, even if it starts with a dash, as in `-Xlinker -melf32`.
constexpr std::array kTakeNextWord{
    "-o",       "-I",       "-L",       "-B",        "-MF",      "-MT",           "-MQ",
    "-include", "-imacros", "-isystem", "-dumpbase", "-dumpdir", "-dumpbase-ext", "-Xlinker"};

void open_response_files(const Command& words, int depth, Command& opened) {
  constexpr int kDeepest = 32;
  for (const std::string& word : words) {
    if (!word.starts_with('@') || !std::filesystem::is_regular_file(word.substr(1))) {
      opened.push_back(word);
    } else if (depth == kDeepest) {
      fail("{}: response files name one another without end", word);
    } else {
      open_response_files(split_words(read_text(word.substr(1))), depth + 1, opened);
    }
  }
}

bool bears_on_code(const std::string& option) {
  // This one names a temporary file, so no two links would have the same options.
  if (option.starts_with("-fresolution=")) return false;
  return option.starts_with("-m") || option.starts_with("-f") || option.starts_with("-O") ||
         contains(std::array{"-p", "-pg", "--profile", "-EB", "-EL"}, option);
}

}  // namespace

Command with_response_files_opened(const Command& words) {
  Command opened;
  open_response_files(words, 0, opened);
  return opened;
}

Command code_options(const Command& words) {
  const Command all = with_response_files_opened(words);
  Command options;
  const auto add_for_assembler = [&](const Command& passed) {
    for (const std::string& word : with_response_files_opened(passed)) {
      if (word.starts_with('-')) options.push_back("-Wa," + word);
    }
  };
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& word = all[i];
    const bool has_next = i + 1 < all.size();
    if (contains(kTakeNextWord, word)) {
      ++i;
    } else if (word == "-Xassembler" && has_next) {
      add_for_assembler({all[++i]});
    } else if (word.starts_with("-Wa,")) {
      add_for_assembler(split(word.substr(4), ","));
    } else if (word.starts_with("-Wp,")) {
      // The preprocessor is part of the compiler proper, which obeys any option that it gets this way.
      std::ranges::copy_if(split(word, ","), std::back_inserter(options), bears_on_code);
    } else if ((word == "-Xclang" || word == "-mllvm") && has_next) {
      options.push_back(word + '=' + all[++i]);
    } else if (word.starts_with("-Xclang=") || bears_on_code(word)) {
      options.push_back(word);
    }
  }
  return options;
}

std::string optimization_level(const Command& options) {
  std::string level = "-O0";
  for (const std::string& option : options) {
    if (option.starts_with("-O")) level = option;
  }
  return level;
}

}  // namespace whittle
