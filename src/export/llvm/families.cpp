#include "export/llvm/families.hpp"

#include <absl/strings/str_replace.h>

#include <regex>

#include "support/text.hpp"

namespace whittle::exporter::llvm {
namespace {

constexpr const char* kBetweenSides = ",\n  ";
/// In a result, an operator with this prefix is a transform of a number, and no instruction.
constexpr const char* kOwnPrefix = "whittle_";

std::string without_name(const Pattern& pattern) {
  return absl::StrReplaceAll(pattern.own_records + pattern.predicates + pattern.source + pattern.result,
                             {{pattern.name, ""}});
}

}  // namespace

std::vector<Families::Word> Families::words_of(const Pattern& pattern) const {
  // The operator of a DAG, or a condition code.
  static const std::regex kWord(R"(\((\w+) |\b(SET[A-Z]+)\b)");
  const std::string text = pattern.source + kBetweenSides + pattern.result;
  std::vector<Word> words;
  size_t end = 0;
  for (std::sregex_iterator found(text.begin(), text.end(), kWord); found != std::sregex_iterator(); ++found) {
    const bool is_operator = (*found)[1].matched;
    const std::string word = found->str(is_operator ? 1 : 2);
    const auto start = static_cast<size_t>(found->position(is_operator ? 1 : 2));
    const bool is_in_result = start > pattern.source.size();
    if (word == type_ || (is_in_result && word.starts_with(kOwnPrefix))) continue;
    const char* const operator_kind = is_in_result ? "Instruction insn" : "SDPatternOperator op";
    words.push_back(
        {.text = word, .kind = is_operator ? operator_kind : "CondCode cc", .before = text.substr(end, start - end)});
    end = start + word.size();
  }
  words.push_back({.before = text.substr(end)});
  return words;
}

void Families::add(const Pattern& pattern, const std::string& heading) {
  for (Family& family : families_) {
    const auto same = std::ranges::find(family, without_name(pattern),
                                        [](const Member& member) { return without_name(member.pattern); });
    if (same == family.end()) continue;
    same->headings += heading;
    return;
  }
  fragments_.insert(pattern.fragments.begin(), pattern.fragments.end());
  Member member{.pattern = pattern, .words = words_of(pattern), .headings = heading};
  const auto kin = std::ranges::find_if(families_, [&](const Family& family) {
    return pattern.own_records.empty() && family[0].pattern.own_records.empty() &&
           std::ranges::equal(family[0].words, member.words,
                              [](const Word& a, const Word& b) { return a.kind == b.kind && a.before == b.before; });
  });
  (kin == families_.end() ? families_.emplace_back() : *kin).push_back(std::move(member));
}

std::string Families::records_of(const Family& family) {
  const Member& first = family[0];
  std::string body;
  std::vector<std::string> parameters;
  std::vector<std::vector<std::string>> arguments(family.size());
  for (size_t i = 0; i < first.words.size(); ++i) {
    const Word& word = first.words[i];
    body += word.before;
    if (std::ranges::all_of(family, [&](const Member& member) { return member.words[i].text == word.text; })) {
      body += word.text;
      continue;
    }
    const std::string& parameter = parameters.emplace_back(word.kind + std::to_string(parameters.size()));
    body += parameter.substr(parameter.find(' ') + 1);
    for (size_t member = 0; member < family.size(); ++member) arguments[member].push_back(family[member].words[i].text);
  }
  const std::string pat = fmt::format("Pat<\n  {}>;\n", body);
  const std::string name = first.pattern.name + "_family";
  std::string text;
  if (!parameters.empty()) text = fmt::format("\nclass {}<{}> : {}", name, fmt::join(parameters, ", "), pat);
  for (size_t i = 0; i < family.size(); ++i) {
    const Pattern& pattern = family[i].pattern;
    text += fmt::format("\n{}{}let Predicates = [{}] in\ndef {} : {}", family[i].headings, pattern.own_records,
                        pattern.predicates, pattern.name,
                        parameters.empty() ? pat : fmt::format("{}<{}>;\n", name, fmt::join(arguments[i], ", ")));
  }
  return text;
}

std::string Families::records() const {
  std::string text = fmt::to_string(fmt::join(fragments_, ""));
  for (const Family& family : families_) text += records_of(family);
  return text;
}

}  // namespace whittle::exporter::llvm
