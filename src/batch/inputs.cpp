#include "batch/inputs.hpp"

#include <fnmatch.h>

#include <nlohmann/json.hpp>

#include "support/files.hpp"
#include "support/text.hpp"
#include "toolchain/compiler.hpp"

namespace whittle::batch {
namespace fs = std::filesystem;
namespace {

std::optional<Unit::Kind> kind_of_source(const fs::path& path) {
  const std::string extension = path.extension();
  if (toolchain::is_compiled_source(path)) return Unit::Kind::Compiled;
  if (extension == ".S") return Unit::Kind::Preprocessed;
  if (extension == ".s") return Unit::Kind::Assembly;
  return std::nullopt;
}

/// Drops the source, and the options that only say what to write and where.
Command flags_for_code(std::span<const std::string> words, const fs::path& folder, const fs::path& source) {
  Command flags;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (contains(std::array{"-o", "-MF", "-MT", "-MQ", "-MJ"}, word)) {
      ++i;
    } else if (word != "-c" && word != "-S" && word != "--" && !word.starts_with("-M") && !word.starts_with("-o") &&
               !word.starts_with("-Wp,-M") && !word.starts_with("-save-temps") &&
               (folder / word).lexically_normal() != source) {
      flags.push_back(word);
    }
  }
  return flags;
}

class Finder {
 public:
  Finder(const fs::path& folder, const Group& group) : folder_(folder), group_(group) {}

  void add_matches(const Item& pattern) {
    where_ = pattern.where;
    const std::vector<fs::path> files = matching_files(folder_, pattern.text);
    if (files.empty() && fs::is_directory(folder_ / pattern.text))
      fail("'{}' is a folder; for its files, write '{}'", pattern.text, (fs::path(pattern.text) / "**/*.c").string());
    if (files.empty()) fail("no file matches '{}'", pattern.text);
    size_t understood = 0;
    for (const fs::path& file : files) understood += add_file(file.lexically_normal()) ? 1 : 0;
    if (understood == 0)
      fail("'{}' is not C, C++, assembly, an ELF file, an archive or a compile_commands.json", files[0].string());
  }

  std::vector<Input> inputs;

 private:
  bool is_excluded(const std::string& name) const {
    return std::ranges::any_of(group_.exclude, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
             fnmatch(pattern.c_str(), fs::path(name).filename().c_str(), 0) == 0;
    });
  }

  /// An archive may have two members of one name, and a build may compile a file twice.
  void add(Input input) {
    if (is_excluded(input.name)) return;
    if (const int count = ++counts_[input.name]; count > 1) input.name += fmt::format(" #{}", count);
    inputs.push_back(std::move(input));
  }

  /// Returns whether the file is of a kind that a job accepts.
  bool add_file(const fs::path& file) {
    if (is_excluded(file) || seen_.contains(file)) return true;
    if (const std::optional<Unit::Kind> kind = kind_of_source(file)) {
      add({.name = file, .where = where_, .kind = *kind, .path = file});
    } else if (file.extension() == ".json") {
      add_commands(file);
    } else if (contains(std::array{".o", ".a", ".elf"}, file.extension()) || elf::has_signature(folder_ / file)) {
      add_elf(file);
    } else {
      return false;
    }
    seen_.insert(file);
    return true;
  }

  void add_elf(const fs::path& file) {
    const auto elf = std::make_shared<const elf::File>(elf::read_file(folder_ / file));
    if (!elf->is_archive) {
      add({.name = file, .where = where_, .kind = Unit::Kind::Elf, .path = file, .elf = elf});
      return;
    }
    for (const elf::Object& object : elf->objects) {
      const auto has_code = [](const elf::Section& section) { return section.is_code && section.size > 0; };
      const auto is_wanted = [&](const elf::Symbol& symbol) {
        return symbol.home == elf::Symbol::Home::Section && group_.options.wants(symbol.name);
      };
      if (std::ranges::none_of(object.sections, has_code) || std::ranges::none_of(object.symbols, is_wanted)) continue;
      add({.name = file.string() + object.name.substr(elf->path.size()),
           .where = where_,
           .kind = Unit::Kind::Member,
           .path = file,
           .elf = elf,
           .member = object.bytes});
    }
  }

  void add_commands(const fs::path& file) try {
    const nlohmann::json entries = nlohmann::json::parse(read_text(folder_ / file));
    if (!entries.is_array() || entries.empty()) fail("{}: expected a list of compile commands", file.string());
    for (const nlohmann::json& entry : entries) {
      const fs::path directory = (folder_ / file).parent_path() / entry.at("directory").get<std::string>();
      const fs::path source = (directory / entry.at("file").get<std::string>()).lexically_normal();
      const Command words = entry.contains("arguments") ? entry.at("arguments").get<Command>()
                                                        : split_words(entry.at("command").get<std::string>());
      const std::optional<Unit::Kind> kind = kind_of_source(source);
      if (!kind) continue;
      if (words.empty()) fail("{}: the command for {} is empty", file.string(), source.string());
      // A launcher, such as ccache, stands before the compiler.
      const auto first_flag = std::find_if(words.begin() + 1, words.end(), [&](const std::string& word) {
        return word.starts_with('-') || word.starts_with('@') || (directory / word).lexically_normal() == source;
      });
      add({.name = source.lexically_proximate(folder_),
           .where = where_,
           .kind = *kind,
           .folder = directory.lexically_normal().lexically_proximate(folder_),
           .path = entry.at("file"),
           .compiler = {words.begin(), first_flag},
           .flags = flags_for_code({first_flag, words.end()}, directory, source)});
    }
  } catch (const nlohmann::json::exception& error) {
    const std::string_view text = error.what();
    fail("{}: not a list of compile commands:{}", file.string(), text.substr(text.find(']') + 1));
  }

  const fs::path& folder_;
  const Group& group_;
  Location where_;
  std::set<fs::path> seen_;
  std::map<std::string, int> counts_;
};

}  // namespace

std::vector<Input> find_inputs(const fs::path& job_folder, const Group& group, Mistakes& mistakes) {
  Finder finder(job_folder, group);
  for (const Item& pattern : group.inputs) mistakes.attempt(pattern.where, [&] { finder.add_matches(pattern); });
  return std::move(finder.inputs);
}

Command portable(const Command& flags) {
  Command kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    const auto starts = [&](std::string_view start) { return flag.starts_with(start); };
    if (flag == "-target" || flag == "-G" || flag == "-mllvm") {
      ++i;
    } else if (std::ranges::none_of(std::array{"-m", "--target", "-EB", "-EL", "-G", "-ffixed-", "-Wa,"}, starts)) {
      kept.push_back(flag);
    }
  }
  return kept;
}

}  // namespace whittle::batch
