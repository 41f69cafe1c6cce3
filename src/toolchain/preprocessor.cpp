#include "toolchain/preprocessor.hpp"

#include "asm/read/split_functions.hpp"
#include "support/text.hpp"

namespace whittle::toolchain {
namespace {

/// What the last `-x` option says.
std::string language_of(const Build& build) {
  std::string language;
  for (const Command& words : {build.compiler, build.flags}) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (words[i].starts_with("-x"))
        language = words[i] == "-x" && i + 1 < words.size() ? words[++i] : words[i].substr(2);
    }
  }
  return language;
}

/// A line that starts with `#`.
struct HashLine {
  int number = 0;
  std::string keyword;
  std::string rest;       ///< Without comments.
  bool is_tight = false;  ///< Whether the keyword follows the `#` at once, as it seldom does in a comment.
};

/// Those outside block comments and outside the inline assembly of a compiler, which has been preprocessed already.
std::vector<HashLine> hash_lines(const std::string& text) {
  std::vector<HashLine> lines;
  bool is_in_comment = false;
  bool is_inline = false;
  int number = 0;
  for (const absl::string_view whole : absl::StrSplit(text, '\n')) {
    ++number;
    const std::string_view line = trim({whole.data(), whole.size()});
    if (is_in_comment || !line.starts_with('#')) {
      const size_t open = line.rfind("/*");
      const size_t close = line.rfind("*/");
      if (close != std::string_view::npos) is_in_comment = false;
      if (open != std::string_view::npos && (close == std::string_view::npos || close < open) &&
          line.find_first_of("\"@#") > open && line.find("//") >= open)
        is_in_comment = true;
      continue;
    }
    const std::string_view body = trim(line.substr(1));
    if (body == "APP" || body == "NO_APP") is_inline = body == "APP";
    const std::string_view keyword = leading(body, is_word);
    if (is_inline || keyword.empty()) continue;
    std::string_view rest = body.substr(keyword.size());
    rest = rest.substr(0, std::min(rest.find("/*"), rest.find("//")));
    lines.push_back({.number = number,
                     .keyword = std::string(keyword),
                     .rest = std::string(trim(rest)),
                     .is_tight = is_word(line[1])});
  }
  return lines;
}

/// Whether two names or numbers follow each other, as they do in "x is zero" and in no expression.
bool is_prose(const std::string& text) {
  static const std::regex prose(R"(.*\b(?!defined\b)\w+\s+\w.*)");
  return matches(text, prose);
}

/// Tells directives from comments that start with the same word, such as "# if x is zero".
class DirectiveFinder {
 public:
  explicit DirectiveFinder(const assembly::Module& module) : module_(module), lines_(hash_lines(module.source.text)) {}

  const HashLine* first() const {
    for (const HashLine& line : lines_) {
      if (is_inclusion(line) || is_definition(line) || is_condition(line)) return &line;
    }
    return nullptr;
  }

 private:
  static bool is_inclusion(const HashLine& line) {
    static const std::regex file(R"("[^"]+"|<[^>]+>)");
    return line.keyword == "include" && matches(line.rest, file);
  }

  bool is_definition(const HashLine& line) const {
    const std::string name(leading(line.rest, is_word));
    if (line.keyword != "define" || name.empty() || is_digit(name[0])) return false;
    if (line.is_tight && looks_like_macro(name)) return true;
    const bool has_parameters = line.rest.substr(name.size()).starts_with('(');
    const bool is_plausible = line.is_tight || has_parameters || !is_prose(line.rest.substr(name.size()));
    return is_plausible && is_used(name) && !is_defined(name) && (line.is_tight || !is_register(name));
  }

  /// The preprocessor refuses a condition that is not closed.
  bool is_condition(const HashLine& line) const {
    const auto closes = [&](const HashLine& other) {
      return other.number > line.number && other.keyword == "endif" && (other.is_tight || other.rest.empty());
    };
    if (!contains(std::array{"if", "ifdef", "ifndef"}, line.keyword) || line.rest.empty() || is_prose(line.rest) ||
        std::ranges::none_of(lines_, closes))
      return false;
    const auto is_for_preprocessor = [&](std::string_view name) {
      return is_digit(name[0]) || name == "defined" || (looks_like_macro(name) && !is_register(name));
    };
    return line.is_tight || line.keyword != "if" ||
           std::ranges::all_of(assembly::names_in(line.rest), is_for_preprocessor);
  }

  static bool looks_like_macro(std::string_view name) {
    return name.starts_with('_') || std::ranges::none_of(name, absl::ascii_islower);
  }

  bool is_register(std::string_view name) const {
    return name.starts_with('$') || module_.target.isa->find_register(name).has_value();
  }

  bool is_used(const std::string& name) const {
    return std::ranges::any_of(module_.source.statements, [&](const assembly::Statement& statement) {
      return statement.name == lower(name) || contains(assembly::names_in(statement.rest), name);
    });
  }

  bool is_defined(const std::string& name) const {
    using enum assembly::Statement::Kind;
    return std::ranges::any_of(module_.source.statements, [&](const assembly::Statement& statement) {
      return (statement.kind == Label || statement.kind == Assignment) && statement.name == name;
    });
  }

  const assembly::Module& module_;
  std::vector<HashLine> lines_;
};

}  // namespace

bool is_preprocessed(const std::string& path, const Build& build) {
  return path.ends_with(".S") ||
         (path.ends_with(".s") && build.assembler.empty() && language_of(build) == "assembler-with-cpp");
}

void check_needs_no_preprocessor(const assembly::Module& module, const Build& build) {
  if (!build.assembler.empty() || language_of(build) == "assembler") return;
  const DirectiveFinder finder(module);
  if (const HashLine* const line = finder.first()) {
    fail_at(
        {.file = module.source.file, .line = line->number},
        "'#{} {:.40}' is for the C preprocessor, which a .s file does not go through; rename the file to .S, or end "
        "the command with '-- -x assembler-with-cpp'. If it is a comment, end the command with '-- -x assembler'",
        line->keyword, line->rest);
  }
}

}  // namespace whittle::toolchain
