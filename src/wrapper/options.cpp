#include "wrapper/options.hpp"

#include <absl/strings/str_replace.h>

#include "support/compiler_options.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "wrapper/environment.hpp"
#include "wrapper/lto.hpp"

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

/// The level at which the code was compiled. In a link, that is the level of the objects; where they differ, any that
/// is optimized makes the whole so, and the link's own level is preferred.
std::string level_of(const Invocation& invocation, const std::vector<Command>& lto_objects) {
  const std::string own = optimization_level(invocation.compiler_options);
  Command levels;
  std::ranges::transform(lto_objects, std::back_inserter(levels), optimization_level);
  if (!std::ranges::all_of(levels, is_debug_level)) std::erase_if(levels, is_debug_level);
  return levels.empty() || contains(levels, own) ? own : levels[0];
}

/// One word that `split_words` takes apart again.
std::string as_one_word(const Command& words) {
  std::string text;
  for (const std::string& word : words) text += fmt::format(" '{}'", absl::StrReplaceAll(word, {{"'", "'\\''"}}));
  return text;
}

}  // namespace

Command options_for(const Invocation& invocation) {
  const std::vector<Command> lto_objects = lto_object_options(invocation);
  const std::string level = level_of(invocation, lto_objects);
  Command options{"--level=" + level, "--goal", level == "-Os" || level == "-Oz" ? "size" : "speed"};
  for (const Command& object : lto_objects) options.insert(options.end(), {"--lto-object", as_one_word(object)});
  if (const auto file = options_file()) std::ranges::copy(read_options(*file), std::back_inserter(options));
  std::ranges::copy(split_words(variable("WHITTLE_FLAGS")), std::back_inserter(options));
  return options;
}

}  // namespace whittle::wrapper
