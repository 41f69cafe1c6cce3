#include "wrapper/options.hpp"

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "wrapper/environment.hpp"

namespace whittle::wrapper {
namespace {

/// The file that the environment names, or else the nearest one in the current folder or above it.
std::optional<std::filesystem::path> options_file() {
  if (const std::string named = variable("WHITTLE_CONFIG"); !named.empty()) return std::filesystem::absolute(named);
  for (std::filesystem::path folder = std::filesystem::current_path();; folder = folder.parent_path()) {
    if (std::error_code hidden; std::filesystem::exists(folder / ".whittle", hidden)) return folder / ".whittle";
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

/// The words of the lines that are no comment. The files that they name are sought beside this one.
Command read_options(const std::filesystem::path& file) {
  const std::string text = read_text(file);
  Command words;
  for (const std::string& line : split(without_byte_order_mark(text), "\r\n")) {
    if (!trim(line).starts_with('#')) std::ranges::copy(split_words(line), std::back_inserter(words));
  }
  for (size_t i = 0; i < words.size(); ++i) {
    for (const std::string option : {"--spec", "--profile", "--rules"}) {
      if (i > 0 && words[i - 1] == option) words[i] = file.parent_path() / words[i];
      if (words[i].starts_with(option + '='))
        words[i] = option + '=' + (file.parent_path() / words[i].substr(option.size() + 1)).string();
    }
  }
  return words;
}

}  // namespace

Command options_for(const Invocation& invocation) {
  bool is_for_size = false;
  for (const std::string& option : invocation.compiler_options) {
    if (option.starts_with("-O")) is_for_size = option == "-Os" || option == "-Oz";
  }
  Command options{"--goal", is_for_size ? "size" : "speed", "--constant-time", "-j", "1"};
  if (const auto file = options_file()) std::ranges::copy(read_options(*file), std::back_inserter(options));
  std::ranges::copy(split_words(variable("WHITTLE_FLAGS")), std::back_inserter(options));
  return options;
}

}  // namespace whittle::wrapper
